package worker

import (
	"encoding/binary"
	"time"
)

// A stopwatch is the clock of a run's timers. It leaves out the time that the run was parked.
type stopwatch struct {
	start time.Time // zero during a replay, in which no time passes
	base  time.Duration
}

func (w *stopwatch) elapsed() time.Duration {
	if w.start.IsZero() {
		return w.base
	}
	return w.base + time.Since(w.start)
}

// A dial is one of the two clocks that a script reads.
type dial uint64

const (
	wallDial  dial = iota // milliseconds since 1970, for Date
	timerDial             // the stopwatch
)

// A reading is a value that a dial gave some times in a row.
type reading struct {
	dial  dial
	times uint64
	value int64
}

// readings make a script's clocks repeatable. They give the values of an earlier
// run until those are used up, and note every value from there on. A clock that
// stood still between frames would need no notes, but would hang a loop that waits for it.
type readings struct {
	earlier []byte  // encoded
	next    reading // the first that is left of earlier
	fresh   []byte  // encoded, and not sent yet
	last    reading // not yet in fresh
	// mismatch is called if the script reads another dial than it did before.
	mismatch func()
}

// read returns the value that the script gets, given the dial's value now.
func (r *readings) read(d dial, now int64) int64 {
	if r.anyLeft() {
		if r.next.dial != d {
			r.mismatch()
		}
		r.next.times--
		return r.next.value
	}
	if r.last.dial != d || r.last.value != now {
		r.encodeLast()
	}
	r.last = reading{d, r.last.times + 1, now}
	return now
}

func (r *readings) anyLeft() bool {
	if r.next.times == 0 && len(r.earlier) > 0 {
		head, n := binary.Uvarint(r.earlier)
		value, m := binary.Varint(r.earlier[max(n, 0):])
		if n <= 0 || m <= 0 {
			r.mismatch()
		}
		r.next, r.earlier = reading{dial(head & 1), head >> 1, value}, r.earlier[n+m:]
	}
	return r.next.times > 0
}

func (r *readings) encodeLast() {
	if r.last.times > 0 {
		r.fresh = binary.AppendVarint(binary.AppendUvarint(r.fresh, r.last.times<<1|uint64(r.last.dial)), r.last.value)
	}
	r.last.times = 0
}

// take returns the values that were noted since the last call.
func (r *readings) take() []byte {
	r.encodeLast()
	fresh := r.fresh
	r.fresh = nil
	return fresh
}

// read is how a script learns the time. A nested one is never replayed, so it has no readings.
func (s *script) read(d dial, now int64) int64 {
	const sendAt = 64 << 10
	if s.readings == nil {
		return now
	}
	if len(s.readings.fresh) > sendAt {
		s.parent.bufferReadings()
	}
	return s.readings.read(d, now)
}

func (s *script) wallTime() time.Time {
	return time.UnixMilli(s.read(wallDial, time.Now().UnixMilli()))
}

func (s *script) timerTime() time.Duration {
	now := time.Duration(s.read(timerDial, int64(s.stopwatch.elapsed())))
	if s.stopwatch.start.IsZero() {
		s.stopwatch.base = now
	}
	return now
}
