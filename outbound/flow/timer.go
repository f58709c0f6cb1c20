package flow

import (
	"sync"
	"time"
)

// A Timer enforces a time limit, and can be paused.
type Timer struct {
	mu     sync.Mutex // guards the fields below
	timer  *time.Timer
	left   time.Duration // at the time since
	since  time.Time
	paused int // pauses that have had no resume yet
}

func startTimer(limit time.Duration, expire func()) *Timer {
	return &Timer{timer: time.AfterFunc(limit, expire), left: limit, since: time.Now()}
}

// Pause stops the timer until each Pause has been followed by a Resume.
func (t *Timer) Pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused++
	if t.paused == 1 {
		t.timer.Stop()
		t.left -= time.Since(t.since)
	}
}

// Resume undoes one Pause.
func (t *Timer) Resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.paused--
	if t.paused == 0 {
		t.since = time.Now()
		t.timer.Reset(t.left)
	}
}

// Remaining returns the time that is left.
func (t *Timer) Remaining() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.paused > 0 {
		return t.left
	}
	return t.left - time.Since(t.since)
}

// A stopwatch adds up the time in which some start has had no stop.
type stopwatch struct {
	mu     sync.Mutex // guards the fields below
	starts int
	since  time.Time
	total  time.Duration // up to since
}

func (s *stopwatch) start() { s.change(+1) }

func (s *stopwatch) stop() { s.change(-1) }

func (s *stopwatch) read() time.Duration { return s.change(0) }

func (s *stopwatch) change(by int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.starts > 0 {
		s.total += now.Sub(s.since)
	}
	s.starts, s.since = s.starts+by, now
	return s.total
}
