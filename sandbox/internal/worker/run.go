package worker

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// A run is the event loop of one script, and of the scripts nested in its calls.
// They share the worker, and so its limits, but no JavaScript object: a nested
// script's result goes to the parent. Only the main goroutine uses a run.
type run struct {
	parent    *parent
	watchdog  *watchdog
	stopwatch *stopwatch
	top       *script
	nested    []nestedScript // those that haven't ended, oldest first
	launched  []launched     // oldest first, until their callers have their outcomes
	forTop    []answer       // what the frame in hand has given the top script

	handled int  // frames that woke this run
	retire  bool // a script's outcome asked for it
}

type nestedScript struct {
	*script
	id int // chosen by the parent
}

func newRun(p *parent, limits wire.Limits, w *watchdog) *run {
	top := newScript(p, limits, &stopwatch{})
	top.readings = &p.readings
	top.logs = new(wire.NewLogBudget(limits.Logs))
	top.calls.traffic = &traffic{parent: p, inFlight: map[int]*call{}}
	top.installTools()
	return &run{parent: p, watchdog: w, stopwatch: top.stopwatch, top: top}
}

// execute runs the script in a Run frame, and returns the run's last frame.
func (r *run) execute(start wire.Frame) wire.Frame {
	copy(r.top.seed[:], start.Part(2))
	r.top.checkOnly = start.Number == wire.Checking
	r.parent.readings = readings{earlier: start.Part(3), mismatch: r.clocksDiverged}
	if start.Number == wire.Replaying {
		r.watchdog.allowCPU(2 * r.top.limits.CPU) // this machine may be slower than the last
	} else {
		r.stopwatch.start = time.Now()
	}
	end := r.top.advance(func() error { return r.top.start(start.Part(0), start.Part(1), wire.Frame{Parts: start.Parts[4:]}) })
	for end == nil {
		end = r.handle(r.wait())
	}
	number := r.handled
	if end.retire || r.retire {
		number = wire.Retire
	}
	return end.frame(wire.Return, wire.Fail, number)
}

func (r *run) clocksDiverged() {
	r.parent.failAndExit(wire.Diverged("the script read the clock at other points than before"))
}

func (o *outcome) frame(returned, failed wire.Kind, number int) wire.Frame {
	if o.failure != nil {
		return o.failure.Frame(failed, number)
	}
	return wire.Frame{Kind: returned, Number: number, Parts: o.value.Parts()}
}

// wait tells the parent when the next timer is due, and sleeps until a frame comes.
func (r *run) wait() wire.Frame {
	now := r.stopwatch.elapsed()
	soonest := r.top.timers.next(now)
	consider := func(s *script) {
		if next := s.timers.next(now); s.end == nil && next > 0 && (soonest == 0 || next < soonest) {
			soonest = next
		}
	}
	for _, n := range r.nested {
		consider(n.script)
	}
	for _, l := range r.launched {
		consider(l.script)
	}
	r.parent.send(wire.DurationFrame(wire.Idle, r.handled, soonest, r.watchdog.cpuLeft()))
	r.watchdog.set(waiting)
	f := <-r.parent.frames
	r.watchdog.set(computing)
	r.watchdog.receive(f)
	r.handled++
	return f
}

// handle acts on a frame and fires the timers that are due. It returns the top
// script's outcome, or nil if that hasn't ended.
func (r *run) handle(f wire.Frame) *outcome {
	switch f.Kind {
	case wire.Delay:
		r.stopwatch.start = r.stopwatch.start.Add(f.Duration(0))
		return nil
	case wire.Abandon:
		return &outcome{}
	case wire.Live:
		if r.parent.readings.anyLeft() {
			r.clocksDiverged()
		}
		*r.stopwatch = stopwatch{start: time.Now(), base: max(r.stopwatch.base, f.Duration(0))}
		r.watchdog.allowCPU(min(f.Duration(1), r.top.limits.CPU))
		return nil
	case wire.Resolve, wire.Reject:
		r.deliver(answer{r.top.calls.take(f.Number), f})
	case wire.Launch:
		r.launch(r.top.calls.take(f.Number), f)
	case wire.Nest:
		n := nestedScript{newScript(r.parent, r.top.limits, r.stopwatch), f.Number}
		n.checkOnly = f.Part(2) != nil
		_, _ = rand.Read(n.seed[:]) // never fails
		if ended := r.advanceNested(n, func() error { return n.start(f.Part(0), f.Part(1), wire.Frame{}) }); !ended {
			r.nested = append(r.nested, n)
		}
	}
	r.nested = slices.DeleteFunc(r.nested, func(n nestedScript) bool {
		return n.timers.anyDue(r.stopwatch.elapsed()) && r.advanceNested(n, n.fireTimers)
	})
	r.advanceLaunched()
	answers := r.forTop
	r.forTop = nil
	return r.top.advance(func() error {
		for _, a := range answers {
			if err := r.top.runTask(a.settle); err != nil {
				return err
			}
		}
		return r.top.fireTimers()
	})
}

// advanceNested does some of a nested script's work, and sends its outcome if it ends.
func (r *run) advanceNested(n nestedScript, work func() error) (ended bool) {
	end := n.advance(work)
	if end == nil {
		return false
	}
	r.retire = r.retire || end.retire
	r.parent.send(end.frame(wire.NestedReturn, wire.NestedFail, n.id))
	return true
}
