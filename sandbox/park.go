package sandbox

import (
	"sync"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// parking is the part of a run that decides whether it waits for a person.
//
// A worker acts only when a frame wakes it, and then reports how many frames it
// has dealt with. Even its timers wait for a Wake from here. So the parent
// knows exactly when the script is idle, and stops its timers by staying silent.
type parking struct {
	sent        int  // frames that woke the worker
	idle        bool // the worker has dealt with them all
	parkedCalls int

	clock    *time.Timer // the time limit
	deadline time.Time
	wake     *time.Timer // the script's next timer

	parked   bool
	parkedAt time.Time
}

func (r *run) park(call *Call) (unpark func()) {
	r.changeParks(call, +1)
	return sync.OnceFunc(func() { r.changeParks(call, -1) })
}

func (r *run) changeParks(call *Call, by int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.inFlight[call]
	if state == nil || r.ended {
		return
	}
	state.parks += by
	switch {
	case by > 0 && state.parks == 1:
		r.parkedCalls++
		r.parkIfWaiting()
	case state.parks == 0:
		r.parkedCalls--
		if r.parked {
			r.resume()
			go r.worker.flush()
		}
	}
}

// workerIdle notes that the worker has dealt with so many frames, and has a
// timer due after next, if that is positive.
func (r *run) workerIdle(handled int, next time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.idle || handled != r.sent {
		return
	}
	r.idle = true
	if next > 0 {
		r.wake = time.AfterFunc(next, func() {
			defer r.worker.flush()
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.sent == handled && !r.parked {
				r.wakeWith(wire.Frame{Kind: wire.Wake})
			}
		})
	}
	r.parkIfWaiting()
}

// The methods below need r.mu held.

func (r *run) parkIfWaiting() {
	if r.parked || !r.idle || r.parkedCalls == 0 || r.parkedCalls < len(r.inFlight) {
		return
	}
	if !r.pool.park() {
		r.stopLocked((*Error)(wire.TooManyParked(r.pool.options.Parked)))
		return
	}
	r.parked, r.parkedAt = true, time.Now()
	r.clock.Stop()
	r.cancelWake()
	r.tasks.Go(r.host.Parked)
}

func (r *run) cancelWake() {
	if r.wake != nil {
		r.wake.Stop()
		r.wake = nil
	}
}

// resume starts the clock again if the run was parked, and puts the script's
// timers back by as long.
func (r *run) resume() {
	if !r.parked {
		return
	}
	r.parked = false
	r.pool.unpark()
	r.startClock(r.deadline.Sub(r.parkedAt))
	r.wakeWith(wire.DurationFrame(wire.Shift, 0, time.Since(r.parkedAt)))
}

// wakeWith queues a frame for the worker to act on. The caller then calls
// flush, without r.mu.
func (r *run) wakeWith(f wire.Frame) {
	if r.ended {
		return
	}
	r.resume()
	r.cancelWake()
	r.idle = false
	r.sent++
	r.worker.post(f)
}
