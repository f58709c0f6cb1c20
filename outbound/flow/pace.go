package flow

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// longestPause bounds how long one refusal stops the calls of other runs, since its limit may be that of one route.
	longestPause = 5 * time.Second
	// firstGuess is the pause after a refusal that names no time. It doubles until a request is accepted.
	firstGuess = 100 * time.Millisecond
	// hopeless is how long a source may refuse everything before each call is left to get its own answer.
	hopeless = 10 * time.Second
	// calm is how long after the last refusal the pace ends.
	calm = 30 * time.Second

	firstWindow, leastWindow = 16, 2
	// placeTime is how long a request without an answer keeps its place in the window.
	placeTime = time.Second
	firstGap  = 10 * time.Millisecond
	// spareAttempts is how many refusals a call may be excused.
	spareAttempts = 8

	waitingNote = "waiting for the source's rate limit"
)

// A pace slows down all the requests that share a rate limit. It does nothing until one is refused.
//
// A refusal stops them for as long as it asks, and begins a round. In each round half as many go at once
// as in the last, so that few are refused together. They also leave a little apart, for a limit that
// allows no bursts. Each request that is accepted eases both.
type pace struct {
	places slots // the window; its limit is 0 in a pause

	mu           sync.Mutex // guards what follows, and pacing; taken before places.mu
	window       float64
	gap          time.Duration
	nextStart    time.Time
	pausedUntil  time.Time
	askedUntil   map[*Run]time.Time // of the runs that were refused
	guess        time.Duration
	roundBegan   time.Time
	accepted     int // in this round
	lastAccepted time.Time
	lastRefused  time.Time
	refusedSince time.Time // zero once a request is accepted
}

// pacing is a call's part in a pace.
type pacing struct {
	place   atomic.Pointer[ticket]
	sentAt  time.Time
	excused int
}

func (p *pace) isOn() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.lastRefused.IsZero() && time.Since(p.lastRefused) < calm && !p.isHopeless()
}

func (p *pace) isIdleSince(t time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastAccepted.Before(t) && p.lastRefused.Before(t)
}

// AwaitPace waits until the call's next request may leave. It fails only when ctx ends.
func (c *Call) AwaitPace(ctx context.Context) error {
	if c == nil {
		return nil
	}
	for p := c.pace; c.place.Load() == nil && p.isOn(); {
		if own, shared := p.pausesOf(c.run); own > max(shared, 0) {
			c.progress(waitingNote)
			sleep(ctx, own)
		}
		place := p.places.join(c)
		if place.ready != nil {
			c.progress(waitingNote)
			select {
			case <-place.ready:
			case <-ctx.Done():
			}
		}
		if ctx.Err() == nil {
			sleep(ctx, p.takeStart())
		}
		if ctx.Err() != nil {
			place.leave()
			return context.Cause(ctx)
		}
		if own, _ := p.pausesOf(c.run); own > 0 { // other runs keep their places, or a route that is always refused could starve them
			place.leave()
			continue
		}
		c.place.Store(place)
		time.AfterFunc(placeTime, place.leave)
	}
	c.pace.mu.Lock()
	defer c.pace.mu.Unlock()
	c.sentAt = time.Now()
	return nil
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func (c *Call) leavePace() { c.place.Swap(nil).leave() }

// takeStart returns how long a request must wait to keep its distance from the last.
func (p *pace) takeStart() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait := max(0, time.Until(p.nextStart))
	p.nextStart = time.Now().Add(wait + p.gap)
	return wait
}

// pausesOf returns what is left of the wait that a run was asked for, and of the pause for all.
func (p *pace) pausesOf(run *Run) (own, shared time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	return p.askedUntil[run].Sub(now), p.pausedUntil.Sub(now)
}

// Accepted notes that a request met no rate limit.
func (c *Call) Accepted() {
	if c == nil {
		return
	}
	defer c.leavePace()
	p := c.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastAccepted, p.refusedSince = time.Now(), time.Time{}
	p.accepted++
	if p.window > 0 {
		p.window, p.gap, p.guess = p.window+1/p.window, p.gap-p.gap/100, 0
		p.setPlaces()
	}
}

// Refused notes that a request met a rate limit, which asked for a wait or named none. It reports whether that
// is excused, and so costs the call no attempt: the source is accepting others, so this call's turn will come.
func (c *Call) Refused(wait time.Duration) (excused bool) {
	if c == nil {
		return false
	}
	defer c.leavePace()
	if timer := c.timer.Load(); timer != nil && wait > timer.Remaining() {
		return false // no call could wait it out, so each may as well hear it from the source
	}
	p, now := c.pace, time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if !c.sentAt.Before(p.roundBegan) { // or else it left together with the one that began this round
		p.beginRound(now, wait)
	}
	p.lastRefused, p.refusedSince = now, cmp.Or(p.refusedSince, now)
	maps.DeleteFunc(p.askedUntil, func(_ *Run, until time.Time) bool { return until.Before(now) })
	if until := now.Add(cmp.Or(wait, p.guess)); until.After(p.askedUntil[c.run]) {
		p.askedUntil[c.run] = until
	}
	if until := now.Add(min(cmp.Or(wait, p.guess), longestPause)); until.After(p.pausedUntil) && !p.isHopeless() {
		p.pausedUntil = until
		time.AfterFunc(until.Sub(now), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.setPlaces()
		})
	}
	p.setPlaces()

	since := c.made
	if wait == 0 { // the usual pauses between attempts may all fall within one second's limit
		since = since.Add(-time.Second)
	}
	if c.excused == spareAttempts || p.lastAccepted.Before(since) {
		return false
	}
	c.excused++
	return true
}

// The methods below need p.mu held.

func (p *pace) isHopeless() bool {
	return !p.refusedSince.IsZero() && p.lastRefused.Sub(p.refusedSince) >= hopeless
}

func (p *pace) beginRound(now time.Time, wait time.Duration) {
	if now.Sub(p.lastRefused) >= calm {
		p.window, p.gap, p.guess, p.refusedSince = firstWindow, 0, 0, time.Time{}
	} else {
		p.window = max(p.window/2, leastWindow)
	}
	p.guess = min(max(2*p.guess, firstGuess), longestPause)
	if p.accepted > 0 { // where bursts are allowed, the gaps cost at most a quarter of a pause
		affordable := min(cmp.Or(wait, time.Second), longestPause) / time.Duration(4*p.accepted)
		p.gap = max(p.gap, min(max(2*p.gap, firstGap), affordable))
	}
	p.roundBegan, p.accepted = now, 0
}

func (p *pace) setPlaces() {
	switch {
	case time.Now().Before(p.pausedUntil):
		p.places.setLimit(0)
	case p.isHopeless():
		p.places.setLimit(DefaultAtOnce)
	default:
		p.places.setLimit(int(p.window))
	}
}
