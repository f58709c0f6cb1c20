package sandbox

import (
	"sync"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// A runState says what a run's worker is doing.
//
//	running -> idle     the worker has handled every frame that was sent
//	idle    -> parked   every call in flight waits for a person
//	idle    -> running  a frame is sent: an answer, a due timer or a nested script
//	parked  -> running  a call is unparked, or a frame is sent
//	any     -> ended    the script ends, or stop is called
type runState int

const (
	stateRunning runState = iota
	stateIdle
	stateParked
	stateEnded
)

// schedule holds a run's state and timers.
//
// A worker acts only when it gets a frame, and then reports how many frames it
// has handled. Even its timers wait for a Wake frame. So the parent knows
// exactly when the script is idle, and pauses its timers by sending no Wake.
type schedule struct {
	state       runState
	sent        int // frames that woke the worker
	parkedCalls int
	parkedAt    time.Time

	timeLimit *time.Timer
	deadline  time.Time   // of timeLimit
	wake      *time.Timer // for the script's next timer
}

func (r *run) park(call *Call) (unpark func()) {
	r.changeParks(call, +1)
	return sync.OnceFunc(func() { r.changeParks(call, -1) })
}

func (r *run) changeParks(call *Call, by int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.inFlight[call]
	if state == nil || r.state == stateEnded {
		return
	}
	state.parks += by
	switch {
	case by > 0 && state.parks == 1:
		r.parkedCalls++
		r.parkIfWaiting()
	case state.parks == 0:
		r.parkedCalls--
		if r.state == stateParked {
			r.resume()
			go r.worker.flush()
		}
	}
}

// workerIdle notes that the worker has handled so many frames, and has a
// timer due after next, if that is positive.
func (r *run) workerIdle(handled int, next, cpuLeft time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cpuLeft = min(r.cpuLeft, cpuLeft)
	r.noteBudget()
	r.noteDelivered(handled)
	if r.state != stateRunning || handled != r.sent {
		return
	}
	r.state = stateIdle
	if next > 0 {
		r.wake = time.AfterFunc(next, func() {
			defer r.worker.flush()
			r.mu.Lock()
			defer r.mu.Unlock()
			if r.sent == handled && r.state == stateIdle {
				r.wakeWith(wire.Frame{Kind: wire.Wake})
			}
		})
	}
	r.parkIfWaiting()
}

// The methods below need r.mu held.

func (r *run) parkIfWaiting() {
	if r.state != stateIdle || r.parkedCalls == 0 || r.parkedCalls < len(r.inFlight) {
		return
	}
	if !r.pool.park() {
		r.stopLocked((*Error)(wire.TooManyParked(r.pool.options.Parked)))
		return
	}
	r.noteBudget()
	r.state, r.parkedAt = stateParked, time.Now()
	r.timeLimit.Stop()
	r.cancelWake()
	r.tasks.Go(r.host.Parked)
}

func (r *run) setEnded() {
	r.noteBudget()
	if r.state == stateParked {
		r.pool.unpark()
	}
	r.state = stateEnded
	r.noteDelivered(r.sent)
	r.timeLimit.Stop()
	r.cancelWake()
}

func (r *run) cancelWake() {
	if r.wake != nil {
		r.wake.Stop()
		r.wake = nil
	}
}

// resume restarts a parked run's time limit, and delays the script's timers by
// as long as it was parked.
func (r *run) resume() {
	r.state = stateRunning
	r.pool.unpark()
	r.startTimeLimit(r.deadline.Sub(r.parkedAt))
	r.wakeWith(wire.DurationFrame(wire.Delay, 0, time.Since(r.parkedAt)))
}

// wakeWith queues a frame for the worker to act on. The caller then calls
// flush, without r.mu.
func (r *run) wakeWith(f wire.Frame) {
	if r.state == stateEnded {
		return
	}
	if r.state == stateParked {
		r.resume()
	}
	r.cancelWake()
	r.state = stateRunning
	r.sent++
	r.tape.addInput(f)
	r.worker.enqueue(f)
}
