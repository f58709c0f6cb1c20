package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// abandonTime is how long an idle worker has to give up its run.
const abandonTime = time.Second

// A run is the parent's side of one script.
//
// The goroutine in execute reads the worker's frames. Everything else that can
// end a run (the time limit, cancellation, another limit) calls stop, which
// kills the worker, unless it is parked, and so unblocks every read and write.
type run struct {
	pool   *Pool
	worker *process
	host   Host
	limits wire.Limits
	tape   *Tape
	tasks  sync.WaitGroup // goroutines that use the host

	nestedRoom *semaphore.Weighted // bytes that nested scripts may take; see runNested

	// Only the goroutine in execute uses these.
	logs        wire.LogBudget
	calls       int
	hasTools    bool
	standInUsed func(string, int)

	// mu guards the fields below. Take it before Pool.mu or process.mu.
	mu          sync.Mutex
	replay      *replay // nil once the run is live; the goroutine in execute may read it without mu
	cpuLeft     time.Duration
	stopped     *Error      // why stop was called, if it was
	lateKill    *time.Timer // for a worker that was asked to abandon the run, and doesn't
	inFlight    map[*Call]*callState
	argBytes    int        // of the calls in flight
	deliveries  []delivery // oldest first
	cancelCalls context.CancelFunc
	callsDone   <-chan struct{}              // closed by cancelCalls
	nested      map[int]chan<- nestedOutcome // by id, until the worker reports their end
	lastNested  int
	programs    programs
	schedule
}

func newRun(pool *Pool, worker *process, host Host) *run {
	return &run{
		pool: pool, worker: worker, host: host, limits: pool.limits,
		logs:       wire.NewLogBudget(pool.limits.Logs),
		inFlight:   map[*Call]*callState{},
		nested:     map[int]chan<- nestedOutcome{},
		nestedRoom: semaphore.NewWeighted(pool.limits.Memory / nestedShare),
	}
}

// execute runs the script and gives the worker back to the pool.
func (r *run) execute(ctx context.Context, s Script) (Value, *Error) {
	if s.Timeout > 0 {
		r.limits.Time = min(r.limits.Time, s.Timeout)
	}
	r.hasTools, r.standInUsed = len(s.Spec) == 0, s.StandInUsed
	callCtx, cancelCalls := context.WithCancel(ctx)
	r.mu.Lock()
	start := r.startFrame(s)
	r.cancelCalls, r.callsDone, r.cpuLeft = cancelCalls, callCtx.Done(), r.limits.CPU
	if r.replay != nil {
		r.startTimeLimit(r.pool.limits.Time + r.limits.CPU) // only so that no replay can hang
	} else {
		r.startTimeLimit(r.limits.Time)
	}
	r.noteBudget()
	r.mu.Unlock()
	defer context.AfterFunc(ctx, func() { r.stop(cancelled(ctx)) })()

	began := time.Now()
	r.pool.watch(r)
	defer r.tape.joinPool(&r.pool.tapeBytes)()

	r.worker.send(start)
	last, err := r.serve(callCtx)
	var value Value
	var failure *Error
	if err == nil {
		value, failure, err = r.outcome(last)
	}
	if err != nil {
		failure = r.workerFailure(err)
	} else if short := r.leftOver(); short != nil && (failure == nil || failure.LimitName() == "") {
		value, failure = Value{}, short
	}

	stopped, alive := r.end()
	cancelCalls()
	isLean := r.pool.unwatch(r, time.Since(began))
	// A worker that hasn't read all that was sent to it might never do so.
	r.pool.release(r.worker, err == nil && alive && last.Number == r.sent && isLean)
	r.tasks.Wait()
	if stopped != nil {
		return Value{}, stopped
	}
	return value, failure
}

// serve answers the worker until it sends the run's last frame.
func (r *run) serve(ctx context.Context) (wire.Frame, error) {
	for {
		f, err := r.worker.reader.Read()
		if err != nil {
			return f, err
		}
		switch {
		case f.Kind == wire.Return, f.Kind == wire.Fail:
			return f, nil
		case f.Kind == wire.Log:
			for _, line := range r.logs.Admit(validText(f.Part(0))) {
				r.host.Log(line)
			}
		case f.Kind == wire.StandInUsed && r.standInUsed != nil:
			r.standInUsed(wire.Clip(validText(f.Part(0)), wire.MaxName), r.calls)
		case f.Kind == wire.Landed:
			r.land(f.Number)
		case f.Kind == wire.Readings:
			r.tape.add(tapeReadings, 0, f.Part(0))
		case f.Kind == wire.Idle:
			if r.replay != nil {
				r.play(f.Number)
			}
			if r.replay == nil {
				r.workerIdle(f.Number, f.Duration(0), f.Duration(1))
			}
		case f.Kind == wire.NestedReturn, f.Kind == wire.NestedFail:
			err = r.finishNested(f)
		case f.Kind == wire.Call && r.hasTools:
			err = r.startCall(ctx, f)
		case f.Kind == wire.ListKeys && r.hasTools && len(f.Part(0)) <= wire.MaxID:
			err = r.listKeys(ctx, validText(f.Part(0)))
		default:
			err = fmt.Errorf("unexpected frame of kind %d", f.Kind)
		}
		if err != nil {
			return f, err
		}
	}
}

func (r *run) listKeys(ctx context.Context, prefix string) error {
	// A correct worker waits for each answer. Unread ones would pile up here.
	if r.worker.hasQueued(wire.Keys) {
		return errors.New("keys were asked for twice at once")
	}
	answer, found := r.replayKeys(prefix)
	if !found {
		answer = wire.JSONFrame(wire.Keys, 0, r.host.Keys(ctx, prefix))
		if ctx.Err() != nil {
			r.stop(cancelled(ctx)) // the host may have given up, and its answer must not be recorded
			return nil
		}
		r.tape.add(tapeKeys, 0, []byte(prefix), answer.Part(0))
	}
	r.worker.send(answer)
	return nil
}

func validText(b []byte) string { return strings.ToValidUTF8(string(b), "\uFFFD") }

// outcome reads the frame that ends a script.
func (r *run) outcome(f wire.Frame) (Value, *Error, error) {
	if f.Kind == wire.Fail || f.Kind == wire.NestedFail {
		failure, err := f.Failure()
		return Value{}, (*Error)(failure), err
	}
	if int64(f.Size()) > r.limits.Result {
		return Value{}, nil, errors.New("a result is past the result limit")
	}
	value, err := f.CheckedValue(0)
	return valueFromWire(value), nil, err
}

// workerFailure returns the error for a worker that died or broke the protocol.
func (r *run) workerFailure(err error) *Error {
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		r.pool.options.Logger.Error("a worker broke the protocol", "error", err)
		return interrupted("the script's worker sent invalid data and was stopped: " + err.Error())
	}
	r.mu.Lock()
	stopped := r.stopped
	r.mu.Unlock()
	if stopped != nil {
		return stopped
	}
	r.worker.kill()
	<-r.worker.exited
	if r.pool.ctx.Err() != nil {
		return cancelled(r.pool.ctx)
	}
	if limit, ok := r.worker.fatalLimit(); ok {
		return (*Error)(r.limits.Exceeded(limit))
	}
	r.pool.options.Logger.Error("a worker died", "fate", r.worker.describeExit(), "stderr", r.worker.stderrStart)
	return interrupted("the script's worker died (" + r.worker.describeExit() + "); check what the run had done before you try again")
}

func (r *run) stop(why *Error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopLocked(why)
}

func (r *run) stopLocked(why *Error) {
	if r.state == stateEnded {
		return
	}
	if r.state == stateParked { // starting another worker would take a hundred times as long
		r.sent++
		r.worker.enqueue(wire.Frame{Kind: wire.Abandon})
		go r.worker.flush()
		r.lateKill = time.AfterFunc(abandonTime, r.worker.kill)
	} else {
		r.worker.kill()
	}
	r.setEnded()
	r.stopped = why
	r.cancelCalls()
}

// end makes every later event a no-op. It returns why the run was stopped, if
// it was, and whether its worker was spared.
func (r *run) end() (stopped *Error, alive bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setEnded()
	return r.stopped, r.stopped == nil || r.lateKill != nil && r.lateKill.Stop()
}

func (r *run) startTimeLimit(left time.Duration) {
	r.deadline = time.Now().Add(left)
	limits := r.limits
	r.timeLimit = time.AfterFunc(left, func() { r.stop((*Error)(limits.Exceeded(wire.LimitTime))) })
}

// noteBudget tells the tape what is left of the limits. It needs r.mu held.
func (r *run) noteBudget() {
	if r.tape != nil && r.replay == nil && r.state < stateParked {
		left := time.Until(r.deadline)
		r.tape.setBudget(budget{r.limits.Calls, r.limits.Time - left, left, r.cpuLeft})
	}
}
