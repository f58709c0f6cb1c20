package sandbox

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// callState is a run's record of a call in flight.
type callState struct {
	size  int // bytes of its arguments
	parks int // calls of Park not yet undone
}

// startCall checks a call from the worker and hands it to the host.
func (r *run) startCall(ctx context.Context, f wire.Frame) error {
	args, argsErr := f.CheckedValue(1)
	options, optionsErr := f.CheckedValue(3)
	if err := errors.Join(argsErr, optionsErr); err != nil {
		return err
	}
	if len(f.Part(0)) > wire.MaxID {
		return errors.New("a call's id is too long")
	}
	r.calls++
	call := &Call{ID: validText(f.Part(0)), Seq: r.calls, Args: valueFromWire(args), Options: valueFromWire(options), run: r}
	callCtx, err := r.place(ctx, call, f.Number)
	if err != nil || r.noteCall(call, f) {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteBudget()
	switch {
	case r.state == stateEnded:
	case r.state != stateRunning:
		return errors.New("a call came from an idle worker")
	case r.calls > r.limits.Calls:
		r.stopLocked((*Error)(r.limits.Exceeded(wire.LimitCalls)))
	case r.argBytes+f.Size() > wire.MaxArguments:
		return errors.New("too many bytes of arguments are in flight")
	default:
		r.argBytes += f.Size()
		r.inFlight[call] = &callState{size: f.Size()}
		seq := call.Seq // the host may write to call
		start := func() {
			reply := r.perform(callCtx, call, seq)
			if ctx.Err() != nil {
				// The call saw the cancellation first. The script must not catch it.
				r.stop(cancelled(ctx))
			}
			r.finishCall(call, reply)
		}
		if r.replay != nil {
			r.replay.held = append(r.replay.held, start)
		} else {
			r.tasks.Go(start)
		}
	}
	return nil
}

// perform makes the call and returns the frame that settles it.
func (r *run) perform(ctx context.Context, call *Call, seq int) (reply wire.Frame) {
	defer func() {
		// The call has a goroutine of its own, where a panic would end the server.
		if cause := recover(); cause != nil {
			r.pool.options.Logger.Error("a call panicked", "tool", call.ID, "panic", cause, "stack", string(debug.Stack()))
			reply = rejection(seq, fmt.Errorf("an internal error broke the call to %s; see the server's log", call.ID))
		}
	}()
	value, err := r.host.Call(ctx, call)
	if err != nil {
		return rejection(seq, err)
	}
	if p := value.Program; p != nil {
		return wire.Frame{Kind: wire.Launch, Number: seq, Parts: slices.Concat([][]byte{[]byte(p.Code), []byte(p.Label)}, p.Input.toWire().Parts(), p.Previous.toWire().Parts())}
	}
	reply = wire.Frame{Kind: wire.Resolve, Number: seq, Parts: value.toWire().Parts()}
	if value.StandIn {
		reply.Parts = append(reply.Parts, []byte{1})
	}
	return reply
}

func rejection(seq int, err error) wire.Frame {
	thrown, ok := errors.AsType[*Error](err)
	if !ok {
		thrown = &Error{Name: "Error", Message: err.Error()}
	}
	return (*wire.Failure)(thrown).Frame(wire.Reject, seq)
}

func (r *run) finishCall(call *Call, reply wire.Frame) {
	defer r.worker.flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.inFlight[call]
	delete(r.inFlight, call)
	r.argBytes -= state.size
	if state.parks > 0 {
		r.parkedCalls--
	}
	r.noteAnswer(reply)
	r.wakeWith(reply)
	if call.delivered != nil {
		r.deliveries = append(r.deliveries, delivery{r.sent, call.delivered})
	}
	if r.state == stateEnded {
		r.noteDelivered(r.sent)
	}
}

// A delivery is an answer that the worker has yet to handle, and that its host waits for.
type delivery struct {
	frame int // its number among the frames that woke the worker
	done  func()
}

// noteDelivered follows the news that the worker has handled so many frames. It needs r.mu held.
func (r *run) noteDelivered(handled int) {
	for len(r.deliveries) > 0 && r.deliveries[0].frame <= handled {
		r.deliveries[0].done()
		r.deliveries = r.deliveries[1:]
	}
}
