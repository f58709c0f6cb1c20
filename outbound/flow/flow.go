// Package flow keeps one run or one caller from taking a source, or the server's memory, from the others.
//
// A [Call] passes three controls, always in this order:
//
//	slots   how many calls a source has in flight        slots.go
//	pace    when a request may leave under a rate limit  pace.go
//	room    how many bytes of responses are in memory    room.go
//
// The first two waits count against the call's time. The third doesn't, since it is dotcall that holds the response up.
//
// A Call travels in its context. All its methods work on nil, which stands for a request that no script made.
//
// Deprecated: for use inside dotcall only.
//
// The package joins dotcall's own packages, which have no internal folder in common. A program that embeds dotcall has no use for it.
package flow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultAtOnce is how many calls a source has in flight, unless it says otherwise.
const DefaultAtOnce = 128

// The errors of a call whose time ran out before it was sent.
var (
	ErrNoSlot      = errors.New("the source had no free slot")
	ErrRateLimited = errors.New("the source's rate limit held it back")
)

// A Control holds what the runs of one process share. It is safe for concurrent use.
type Control struct {
	room *room

	mu      sync.Mutex // guards what follows, and each source's lastCall
	sources map[string]*source
	paces   map[paceKey]*pace
	swept   time.Time
}

type source struct {
	slots    slots
	heldUp   stopwatch // runs while a call that has one of the slots waits for room
	lastCall time.Time
}

type paceKey struct{ source, holder string }

// New returns a Control for a server whose scripts may take so much memory, and whose responses are at most so large.
func New(memory, response int64) *Control {
	return &Control{room: newRoom(memory, response), sources: map[string]*source{}, paces: map[paceKey]*pace{}}
}

// A Run is one script's part of a [Control].
type Run struct {
	control *Control
	caller  string
	isOwner bool
	bytes   pool // guarded by room.mu
}

// NewRun returns the part of a caller's run. The owner is often the only caller, so no slots are kept back from them until another has come.
func (c *Control) NewRun(caller string, isOwner bool) *Run {
	return &Run{control: c, caller: caller, isOwner: isOwner}
}

// A Target is where a call goes.
type Target struct {
	Source string
	// Holder says whose credentials the call has, if each caller has their own. Their rate limit is then their own too.
	Holder string
	AtOnce int
}

// A Call is one call of a run to a source.
type Call struct {
	run      *Run
	source   *source
	pace     *pace
	atOnce   int
	made     time.Time
	progress func(string)

	slot   *ticket
	waited time.Duration // before it was sent
	timer  atomic.Pointer[Timer]
	pacing
	holding
}

// NewCall returns a call that holds nothing yet. progress is told when it waits for a rate limit.
func (r *Run) NewCall(to Target, progress func(string)) *Call {
	control, key, now := r.control, paceKey{to.Source, to.Holder}, time.Now()
	control.mu.Lock()
	defer control.mu.Unlock()
	control.sweep(now)
	if control.sources[to.Source] == nil {
		control.sources[to.Source] = &source{}
	}
	if control.paces[key] == nil {
		control.paces[key] = &pace{askedUntil: map[*Run]time.Time{}}
	}
	c := &Call{run: r, source: control.sources[to.Source], pace: control.paces[key], atOnce: to.AtOnce, made: now, progress: progress}
	c.source.lastCall = now
	return c
}

// sweep forgets the sources and holders that are out of use. It needs c.mu held.
func (c *Control) sweep(now time.Time) {
	const unused = time.Hour
	if now.Sub(c.swept) < unused {
		return
	}
	c.swept = now
	maps.DeleteFunc(c.sources, func(_ string, s *source) bool { return now.Sub(s.lastCall) > unused && s.slots.isIdle() })
	maps.DeleteFunc(c.paces, func(_ paceKey, p *pace) bool { return p.isIdleSince(now.Add(-unused)) })
}

type callKey struct{}

// With returns a context that carries the call, or none if that is nil.
func With(ctx context.Context, c *Call) context.Context { return context.WithValue(ctx, callKey{}, c) }

// From returns the context's call, or nil.
func From(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Enter waits until the call may be sent, for at most patience, and reports whether it had to.
// It fails with [ErrNoSlot], [ErrRateLimited] or the context's cause. Either way, [Call.Leave] follows.
func (c *Call) Enter(ctx context.Context, patience time.Duration) (queued bool, err error) {
	if c == nil {
		return false, nil
	}
	c.source.slots.setLimit(c.atOnce)
	if c.slot = c.source.slots.join(c); c.slot.ready != nil {
		queued = true
		if err := c.awaitSlot(ctx, patience); err != nil {
			return true, err
		}
	}
	if !c.pace.isOn() {
		return queued, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience-c.waited, ErrRateLimited)
	defer cancel()
	began := time.Now()
	err = c.AwaitPace(ctx)
	c.waited += time.Since(began)
	return true, err
}

// awaitSlot doesn't count the time in which slots were held by responses that waited for room.
func (c *Call) awaitSlot(ctx context.Context, patience time.Duration) error {
	const leastSleep = 50 * time.Millisecond
	began, heldUp := time.Now(), c.source.heldUp.read()
	count := func() { c.waited = max(0, time.Since(began)-(c.source.heldUp.read()-heldUp)) }
	defer count()
	for ; c.waited < patience; count() {
		select {
		case <-c.slot.ready:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(max(patience-c.waited, leastSleep)):
		}
	}
	if c.pace.isOn() { // that is why the slots stay taken
		return ErrRateLimited
	}
	return ErrNoSlot
}

// Leave gives back the call's slot. Its bytes stay counted until [Call.Close].
func (c *Call) Leave() {
	if c != nil {
		c.leavePace()
		c.slot.leave()
	}
}

// WaitNote is a clause for the error of a call that ran out of time, if [Call.Enter] took a part of that.
func (c *Call) WaitNote() string {
	const noticeable = 100 * time.Millisecond
	if c == nil || c.waited < noticeable {
		return ""
	}
	return fmt.Sprintf(", of which the call waited %v for its turn at the source", c.waited.Round(noticeable))
}

// StartTimer starts the time limit of the call, or of one of its pages. The first has less, by what the call has waited.
// The timer stands still while the call waits for room.
func (c *Call) StartTimer(limit time.Duration, expire func()) *Timer {
	if c == nil {
		return startTimer(limit, expire)
	}
	if c.timer.Load() == nil {
		limit -= c.waited
	}
	timer := startTimer(limit, expire)
	c.timer.Store(timer)
	return timer
}
