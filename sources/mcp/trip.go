package mcp

import (
	"context"
	"sync"
	"time"
)

// A trip is one attempt at a request. It rides in the context, past the SDK,
// so that the transport can say what became of it.
type trip struct {
	token  string // names a call in its progress and its questions
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	arrived bool
	failure *failure
}

type tripKey struct{}

func startTrip(ctx context.Context, token string) (context.Context, *trip) {
	t := &trip{token: token}
	ctx, t.cancel = context.WithCancelCause(ctx)
	return context.WithValue(ctx, tripKey{}, t), t
}

func tripFrom(ctx context.Context) *trip {
	if t, ok := ctx.Value(tripKey{}).(*trip); ok {
		return t
	}
	return &trip{cancel: func(error) {}}
}

// arrive notes that a tool call may have reached the server.
func (t *trip) arrive() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arrived = true
}

// record keeps the outcome of the trip's latest request, which is nil if it went well.
func (t *trip) record(fail *failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = fail
}

func (t *trip) abort(fail *failure) { t.cancel(fail) }

func (t *trip) outcome() (arrived bool, fail *failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.arrived, t.failure
}

// A clock is a time limit that stands still while a person is being asked.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer
	left   time.Duration
	since  time.Time
	paused int
}

func startClock(limit time.Duration, expire func()) *clock {
	return &clock{timer: time.AfterFunc(limit, expire), left: limit, since: time.Now()}
}

// pause stops the clock until each pause has been followed by a resume.
func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused++; c.paused == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused--; c.paused == 0 {
		c.since = time.Now()
		c.timer.Reset(c.left)
	}
}

func (c *clock) remaining() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused > 0 {
		return c.left
	}
	return c.left - time.Since(c.since)
}

// sleep reports whether it slept for the whole pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
