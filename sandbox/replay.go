package sandbox

import (
	"bytes"
	"crypto/rand"
	"fmt"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// replayAhead bounds the bytes that are sent ahead of the worker, since they count against its memory.
const replayAhead = 1 << 20

// A replay is what a tape holds of earlier runs, and how far it has been played.
// Only the goroutine in execute uses it.
type replay struct {
	seed, readings []byte
	inputs         []wire.Frame // those not sent yet
	keys           []wire.Frame // those not asked for yet
	calls          [][]byte     // digests
	settled        map[int]bool // the calls that inputs answers
	budget         budget

	ahead []int    // the size of each input that the worker has yet to handle
	held  []func() // they start the calls that have no recorded answer
}

// startFrame returns the frame that starts the script, and begins its tape or its replay.
func (r *run) startFrame(s Script) wire.Frame {
	f := wire.Frame{Kind: wire.Run, Parts: append([][]byte{[]byte(s.Code), s.Spec, nil, nil}, s.Input.toWire().Parts()...)}
	if r.tape = s.Tape; r.tape != nil && r.tape.earlier != nil {
		r.replay, r.tape.earlier = r.tape.earlier, nil
		b := r.replay.budget
		r.replay.inputs = append(r.replay.inputs, wire.DurationFrame(wire.Live, 0, b.timeUsed, b.cpuLeft))
		f.Number, f.Parts[2], f.Parts[3] = wire.Replaying, r.replay.seed, r.replay.readings
		return f
	}
	seed := make([]byte, wire.SeedSize)
	_, _ = rand.Read(seed) // never fails
	r.tape.add(tapeBegin, tapeFormat, seed)
	f.Parts[2] = seed
	return f
}

// noteCall records a call, or compares it with the record. It reports whether the replay has its answer.
func (r *run) noteCall(call *Call, f wire.Frame) (settled bool) {
	switch {
	case r.tape == nil:
	case r.replay == nil || call.Seq > len(r.replay.calls):
		r.tape.add(tapeCall, 0, digestOf(f))
	case !bytes.Equal(r.replay.calls[call.Seq-1], digestOf(f)):
		r.diverge(fmt.Sprintf("call %d, to %s, is not the one that the script made before", call.Seq, call.ID))
	default:
		return r.replay.settled[call.Seq]
	}
	return false
}

// replayKeys answers as the host did before, if it was asked before.
func (r *run) replayKeys(prefix string) (answer wire.Frame, found bool) {
	if r.replay == nil || len(r.replay.keys) == 0 {
		return answer, false
	}
	entry := r.replay.keys[0]
	r.replay.keys = r.replay.keys[1:]
	if string(entry.Part(0)) != prefix {
		r.diverge("the script listed other tools than before")
	}
	return wire.Frame{Kind: wire.Keys, Parts: [][]byte{entry.Part(1)}}, true
}

// play follows the worker's report that it has handled so many frames. It sends the next inputs, or ends the replay.
func (r *run) play(handled int) {
	defer r.worker.flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.replay
	p.ahead = p.ahead[max(0, min(len(p.ahead), len(p.ahead)-(r.sent-handled))):]
	bytesAhead := 0
	for _, size := range p.ahead {
		bytesAhead += size
	}
	if len(p.ahead) > wire.ReplayWindow/2 {
		return // so that frames go in batches
	}
	for len(p.inputs) > 0 && len(p.ahead) < wire.ReplayWindow && bytesAhead < replayAhead {
		f := p.inputs[0]
		p.inputs[0] = wire.Frame{}
		p.inputs, p.ahead, bytesAhead = p.inputs[1:], append(p.ahead, f.Size()), bytesAhead+f.Size()
		r.sent++
		r.noteAnswer(f)
		r.worker.enqueue(f)
	}
	if len(p.ahead) == 0 && r.state != stateEnded {
		r.goLive()
	}
}

// goLive ends the replay, whose time and CPU are not charged. It needs r.mu held.
func (r *run) goLive() {
	p := r.replay
	if failure := r.leftOver(); failure != nil {
		r.stopLocked(failure)
		return
	}
	r.replay = nil
	r.limits.Calls, r.limits.Time = min(r.limits.Calls, p.budget.calls), min(r.limits.Time, p.budget.timeUsed+p.budget.timeLeft)
	r.cpuLeft = min(r.limits.CPU, p.budget.cpuLeft)
	r.timeLimit.Stop()
	r.startTimeLimit(r.limits.Time - p.budget.timeUsed)
	if r.calls > r.limits.Calls {
		r.stopLocked((*Error)(r.limits.Exceeded(wire.LimitCalls)))
		return
	}
	for _, start := range p.held {
		r.tasks.Go(start)
	}
}

// leftOver returns an error if the script hasn't done all that the tape says it did.
func (r *run) leftOver() *Error {
	if r.replay != nil && (r.calls < len(r.replay.calls) || len(r.replay.keys) > 0) {
		return (*Error)(wire.Diverged("the script did less than before"))
	}
	return nil
}

func (r *run) diverge(how string) { r.stop((*Error)(wire.Diverged(how))) }
