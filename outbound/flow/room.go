package flow

import (
	"context"
	"sync"
	"sync/atomic"
)

// FreeBytes of each call's responses are not counted, so a small one never waits.
const FreeBytes = 64 << 10

const (
	runShare    = 4 // a run may have one part in so many of the pool
	lanesPerRun = 2 // one to arrive while the script reads the other
)

// room bounds the responses that are in memory, from their first bytes until their scripts have them.
//
// Responses take bytes from a pool as they arrive. Those of unknown size could fill it
// with halves, of which none can finish. So one that finds no bytes takes a lane instead,
// in which it may have any size. A call in a lane waits for no other, and so there is no deadlock.
type room struct {
	size  int64 // of the pool
	lanes slots

	mu       sync.Mutex // guards what follows, and Run.bytes and holding; taken before lanes.mu
	all      pool
	byCaller map[string]int64
}

// A pool counts the bytes in use.
type pool struct {
	used  int64
	freed chan struct{} // if someone waits, closed when used falls
}

// holding is what a call has of the room.
type holding struct {
	size   atomic.Int64 // what it has asked for
	pooled int64
	lane   *ticket
	closed bool
}

func newRoom(memory, response int64) *room {
	r := &room{size: min(max(memory/8, 16<<20), 128<<20), byCaller: map[string]int64{}}
	r.lanes.perRun, r.lanes.limit = lanesPerRun, int(min(max(memory/4/response, 2), 6))
	return r
}

// Grow waits until there is room for n more bytes of the call's responses. It fails only when ctx ends.
func (c *Call) Grow(ctx context.Context, n int64) error {
	if c == nil || c.size.Add(n) <= FreeBytes {
		return nil
	}
	room := c.run.control.room
	freed := room.take(c, nil)
	if freed == nil {
		return nil
	}
	lane := room.lanes.join(c)
	if lane.ready == nil {
		room.take(c, lane)
		return nil
	}
	if timer := c.timer.Load(); timer != nil {
		timer.Pause()
		defer timer.Resume()
	}
	c.source.heldUp.start()
	defer c.source.heldUp.stop()
	for ; freed != nil && ctx.Err() == nil; freed = room.take(c, nil) {
		select {
		case <-lane.ready:
			room.take(c, lane)
			return nil
		case <-freed:
		case <-ctx.Done():
		}
	}
	lane.leave()
	return context.Cause(ctx)
}

// Cover is [Call.Grow] up to a total, for an answer that may not have been counted on its way.
func (c *Call) Cover(ctx context.Context, total int64) error {
	if c == nil || total <= c.size.Load() {
		return nil
	}
	return c.Grow(ctx, total-c.size.Load())
}

// HasGrown reports whether the call may hold any room.
func (c *Call) HasGrown() bool { return c != nil && c.size.Load() > FreeBytes }

// Shrink gives back the call's room, before a wait that may be long.
func (c *Call) Shrink() { c.giveBack(false) }

// Close gives back the call's room for good. What a source's session reads later under its context is not counted.
func (c *Call) Close() { c.giveBack(true) }

func (c *Call) giveBack(closed bool) {
	if c == nil {
		return
	}
	r := c.run.control.room
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setPooled(c, 0)
	c.lane.leave()
	c.lane, c.closed = nil, c.closed || closed
	c.size.Store(0)
}

// take finds room for all that a call has asked for: in a lane if it is given one, or else in the pool.
// If there is none, it returns a channel that says when to try again.
func (r *room) take(c *Call, lane *ticket) (freed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	size, ofCaller := c.size.Load(), r.byCaller[c.run.caller]
	switch more := size - c.pooled; {
	case c.closed || c.lane != nil:
		lane.leave()
	case lane != nil:
		c.lane = lane
		r.setPooled(c, 0)
	case c.run.bytes.used+more > r.size/runShare:
		return c.run.bytes.wait()
	case ofCaller+more > share(r.size-(r.all.used-ofCaller)):
		return r.all.wait()
	default:
		r.setPooled(c, size)
	}
	return nil
}

// The methods below need r.mu held.

func (r *room) setPooled(c *Call, size int64) {
	more := size - c.pooled
	if more == 0 {
		return
	}
	c.pooled = size
	c.run.bytes.add(more)
	r.all.add(more)
	r.byCaller[c.run.caller] += more
	if r.byCaller[c.run.caller] == 0 {
		delete(r.byCaller, c.run.caller)
	}
}

func (p *pool) add(n int64) {
	p.used += n
	if n < 0 && p.freed != nil {
		close(p.freed)
		p.freed = nil
	}
}

func (p *pool) wait() <-chan struct{} {
	if p.freed == nil {
		p.freed = make(chan struct{})
	}
	return p.freed
}
