package runs

import (
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

const (
	// idleTime is how long a paused run keeps its worker, which spares a quick answer the replay.
	idleTime = 2 * time.Second
	// maxIdle is how many may do so at once. Any more give theirs up as soon as they have asked.
	maxIdle = 32
)

// errLeft stops a script that will be rebuilt.
var errLeft = errors.New("the run went to sleep")

// A standing is what becomes of a run without its process: see [Checkpoint].
type standing struct {
	keep    bool
	awaited int
}

// A departure is how a run stood when it began to leave, since stopping its script withdraws its questions.
type departure struct {
	standing
	pending []Approval
}

// standing needs r.mu held. A run that waits for a person is kept by any process, and any other only by a server.
func (r *activeRun) standing() standing {
	if r.phase == state.Leaving {
		return r.left.standing
	}
	open, server := r.approvals.Open(), r.m.isServer.Load()
	paused := open.Count > open.InWrite // a question in the middle of a write ends with its connection
	if paused && (!server || r.phase == state.Paused && open.InWrite == 0) && r.asking >= open.Count {
		return standing{true, open.Count}
	}
	return standing{keep: paused || server}
}

// canLeave reports whether the run could be rebuilt.
func (r *activeRun) canLeave() bool { return r.req.Turn == nil && r.recorder.checkLog() == nil }

// leaveIf begins to leave, and reports whether it did. The condition is called with r.mu held.
func (r *activeRun) leaveIf(condition func(standing) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.standing()
	if !r.phase.Active() || !condition(now) {
		return false
	}
	r.left = departure{now, r.ownApprovals(r.approvals.Pending())}
	r.applyLocked(state.Leave)
	return true
}

// sleepWhenIdle has a paused run give up its worker, unless an answer comes first.
func (r *activeRun) sleepWhenIdle() {
	wait := idleTime
	if r.noIdling.Load() || r.m.opts.Pool.Stats().Parked > maxIdle {
		wait = 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phase != state.Paused {
		return
	}
	if r.idle != nil {
		r.idle.Stop()
	}
	r.idle = time.AfterFunc(wait, func() {
		idle := func(s standing) bool { // an upstream that asks holds its call open, and would have to ask again
			open := r.approvals.Open()
			return r.phase == state.Paused && s.awaited == r.asking && s.awaited > 0 && len(r.sending) == 0 && open.Upstream == 0
		}
		if r.canLeave() && r.leaveIf(idle) {
			r.cancel(errLeft)
		}
	})
}

// handOver puts a run to sleep because its process is ending, if it is one that is kept.
// Its writes in flight may finish until ctx ends. It reports whether the run is leaving.
func (r *activeRun) handOver(ctx context.Context) bool {
	r.mu.Lock()
	keep, leaving := r.standing().keep, r.phase == state.Leaving
	r.mu.Unlock()
	if leaving || !keep || !r.canLeave() || !r.leaveIf(func(s standing) bool { return s.keep }) {
		phase, _ := r.status()
		return phase == state.Leaving
	}
	go func() {
		defer r.cancel(errLeft)
		for ctx.Err() == nil {
			r.mu.Lock()
			sending, changed := len(r.sending), r.changed
			r.mu.Unlock()
			if sending == 0 {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return true
}

// goesToSleep reports whether the script's error ends only this life of the run.
func (r *activeRun) goesToSleep(err error) bool {
	failure, _ := errors.AsType[*sandbox.Error](err)
	switch {
	case failure == nil:
		return false
	case r.life > 0 && failure.LimitName() == "busy" && failure.Line == 0: // it found no worker, and can try again
		left := r.leaveIf(func(standing) bool { return true })
		r.mu.Lock()
		defer r.mu.Unlock()
		r.left.standing = standing{keep: true}
		return left
	}
	return r.hasLeft() && failure.Name == string(sources.InterruptedError) && r.recorder.checkLog() == nil
}

func (r *activeRun) hasLeft() bool { return errors.Is(context.Cause(r.ctx), errLeft) }

// beginWrite counts a write as in flight. In a run that is leaving it fails, once the script has been stopped.
func (r *activeRun) beginWrite(ctx context.Context, seq int) error {
	r.mu.Lock()
	leaving := r.phase == state.Leaving
	if !leaving {
		if r.sending == nil {
			r.sending = map[int]bool{}
		}
		r.sending[seq] = true
	}
	r.mu.Unlock()
	if leaving {
		<-ctx.Done()
		return context.Cause(ctx)
	}
	return nil
}

func (r *activeRun) endWrite(seq int) (wasInFlight bool) {
	r.mu.Lock()
	wasInFlight = r.sending[seq]
	delete(r.sending, seq)
	leaving := r.phase == state.Leaving
	r.mu.Unlock()
	if leaving {
		r.notify()
	}
	return wasInFlight
}
