package sandbox

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// tapeFormat changes whenever a tape of an earlier version would be misread.
const tapeFormat = 1

// A tape is a list of frames of these kinds. They are stored, so the numbers never change.
const (
	tapeBegin    wire.Kind = 1 // number: tapeFormat; the seed
	tapeCall     wire.Kind = 2 // a digest of the call
	tapeResolve  wire.Kind = 3 // as wire.Resolve
	tapeReject   wire.Kind = 4 // as wire.Reject
	tapeWake     wire.Kind = 5
	tapeKeys     wire.Kind = 6 // the prefix, and the names as JSON
	tapeReadings wire.Kind = 7 // as wire.Readings
	tapeBudget   wire.Kind = 8 // number: the limit on calls; time used, time left, CPU time left
	tapeLaunch   wire.Kind = 9 // as wire.Launch
)

var answerKinds = map[wire.Kind]wire.Kind{tapeResolve: wire.Resolve, tapeReject: wire.Reject, tapeLaunch: wire.Launch}

// entryBytes is about what an entry takes in memory beside its parts.
const entryBytes = 100

// The tapes of a pool's runs may together hold poolTapes times the limit of one in memory.
// Past that, one that grows is given up, unless it has less than smallTape.
const (
	poolTapes = 4
	smallTape = 1 << 20
)

// A Tape records all that a script was told: the seed of its random numbers, its
// readings of the clock, and each answer and timer in the order of delivery. A
// script is a function of its code and of those, so a run that is given the tape
// of an earlier one is rebuilt up to its end, and goes on from there.
//
// During that replay, the Host gets the logs again, and nothing else. Each call must
// equal the recorded one. The calls that had no answer then go to the Host again, under the same Seq.
//
// A Tape serves one run, and is safe for concurrent use.
//
// Deprecated: for use inside dotcall only.
type Tape struct {
	limit   int64
	earlier *replay // nil unless a script had begun; the run takes it

	mu           sync.Mutex // guards what follows; no other lock is taken under it
	unsaved      []wire.Frame
	saved        int // entries that have left unsaved
	size         int64
	unsavedBytes int64
	budget       budget
	poolBytes    *atomic.Int64 // while its run lasts; it includes unsavedBytes
	crowdedOut   bool
}

// A budget is what a run has left of its limits.
type budget struct {
	calls                       int // in all
	timeUsed, timeLeft, cpuLeft time.Duration
}

// NewTape returns a tape that holds up to limit bytes, and starts with the pieces that [Tape.Unsaved] gave, if any.
//
// Deprecated: for use inside dotcall only.
func NewTape(limit int64, pieces ...[]byte) (*Tape, error) {
	t := &Tape{limit: limit}
	if len(pieces) == 0 {
		return t, nil
	}
	all := slices.Concat(pieces...)
	reader := wire.NewReader(bytes.NewReader(all), int64(len(all)))
	for f, err := reader.Read(); !errors.Is(err, io.EOF); f, err = reader.Read() {
		if err == nil {
			err = t.load(f)
		}
		if err != nil {
			return nil, (*Error)(wire.Diverged(err.Error()))
		}
		if f.Kind != tapeBudget {
			t.size += int64(f.Size()) + entryBytes
		}
	}
	return t, nil
}

func (t *Tape) load(f wire.Frame) error {
	r := t.earlier
	switch {
	case f.Kind == tapeBegin && f.Number != tapeFormat:
		return fmt.Errorf("the log has format %d, and this dotcall reads format %d", f.Number, tapeFormat)
	case f.Kind == tapeBegin && r == nil && len(f.Part(0)) == wire.SeedSize:
		t.earlier = &replay{seed: f.Part(0), settled: map[int]bool{}}
	case r == nil:
		return errors.New("the log has no beginning")
	case f.Kind == tapeCall:
		r.calls = append(r.calls, f.Part(0))
	case answerKinds[f.Kind] != 0 && f.Number >= 1 && f.Number <= len(r.calls) && !r.settled[f.Number]:
		f.Kind = answerKinds[f.Kind]
		r.inputs, r.settled[f.Number] = append(r.inputs, f), true
	case f.Kind == tapeWake:
		r.inputs = append(r.inputs, wire.Frame{Kind: wire.Wake})
	case f.Kind == tapeKeys:
		r.keys = append(r.keys, f)
	case f.Kind == tapeReadings:
		r.readings = append(r.readings, f.Part(0)...)
	case f.Kind == tapeBudget:
		t.budget = budget{f.Number, f.Duration(0), f.Duration(1), f.Duration(2)}
		r.budget = t.budget
	default:
		return fmt.Errorf("the log has an entry of kind %d that can't be read", f.Kind)
	}
	return nil
}

// Unanswered lists the calls that go to the Host again after the replay, by Seq. Ask before the run starts.
func (t *Tape) Unanswered() (calls []int) {
	if t.earlier == nil {
		return nil
	}
	for i := range t.earlier.calls {
		if !t.earlier.settled[i+1] {
			calls = append(calls, i+1)
		}
	}
	return calls
}

// Size returns the bytes that are not saved yet, and false once the tape has passed its limit and is of no more use.
func (t *Tape) Size() (unsaved int64, whole bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unsavedBytes, t.size <= t.limit
}

// Unsaved returns the piece that follows those that are saved, and false as [Tape.Size] does.
// Once it is stored, call saved, which frees its memory.
func (t *Tape) Unsaved() (piece []byte, saved func(), whole bool) {
	t.mu.Lock()
	entries, b, size, whole := slices.Clone(t.unsaved), t.budget, t.unsavedBytes, t.size <= t.limit
	end := t.saved + len(entries)
	t.mu.Unlock()
	if b != (budget{}) { // or else no script has begun
		entries = append(entries, wire.DurationFrame(tapeBudget, b.calls, b.timeUsed, b.timeLeft, b.cpuLeft))
	}
	out := bytes.NewBuffer(make([]byte, 0, size+entryBytes))
	_ = wire.NewWriter(out).Send(entries...) // a buffer takes everything
	return out.Bytes(), func() { t.dropUpTo(end) }, whole
}

func (t *Tape) dropUpTo(end int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	n := max(0, min(end-t.saved, len(t.unsaved)))
	for _, f := range t.unsaved[:n] {
		t.hold(-int64(f.Size()) - entryBytes)
	}
	t.unsaved, t.saved = slices.Delete(t.unsaved, 0, n), t.saved+n
}

// CrowdedOut reports whether the tape was given up for want of memory, and not at its own limit.
func (t *Tape) CrowdedOut() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.crowdedOut
}

// hold counts more bytes in memory, or fewer, and returns those of the whole pool. It needs t.mu held.
func (t *Tape) hold(more int64) (inPool int64) {
	t.unsavedBytes += more
	if t.poolBytes == nil {
		return 0
	}
	return t.poolBytes.Add(more)
}

// The methods below do nothing on a nil Tape.

func (t *Tape) joinPool(poolBytes *atomic.Int64) (leave func()) {
	if t == nil {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.poolBytes = poolBytes
	poolBytes.Add(t.unsavedBytes)
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.poolBytes = nil
		poolBytes.Add(-t.unsavedBytes)
	}
}

func (t *Tape) add(kind wire.Kind, number int, parts ...[]byte) {
	if t == nil {
		return
	}
	f := wire.Frame{Kind: kind, Number: number, Parts: parts}
	size := int64(f.Size()) + entryBytes
	t.mu.Lock()
	defer t.mu.Unlock()
	t.size += size
	if inPool := t.hold(size); t.size <= t.limit && inPool/poolTapes > t.limit && t.unsavedBytes > smallTape {
		t.size, t.crowdedOut = t.limit+1, true
	}
	if t.size > t.limit {
		t.hold(-t.unsavedBytes)
		t.unsaved = nil
		return
	}
	t.unsaved = append(t.unsaved, f)
}

// addInput records a frame that wakes the worker.
func (t *Tape) addInput(f wire.Frame) {
	switch f.Kind {
	case wire.Resolve:
		t.add(tapeResolve, f.Number, f.Parts...)
	case wire.Reject:
		t.add(tapeReject, f.Number, f.Parts...)
	case wire.Launch:
		t.add(tapeLaunch, f.Number, f.Parts...)
	case wire.Wake, wire.Nest: // a nested script isn't replayed, but its start lets timers fire
		t.add(tapeWake, 0)
	}
}

func (t *Tape) setBudget(b budget) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.budget = b
	}
}

func digestOf(call wire.Frame) []byte {
	h := sha256.New()
	for _, part := range call.Parts {
		h.Write(binary.AppendUvarint(nil, uint64(len(part))))
		h.Write(part)
	}
	return h.Sum(nil)
}
