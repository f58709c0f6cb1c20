package worker

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

type timer struct {
	id     int64
	due    time.Duration // on the stopwatch
	period time.Duration // zero unless it repeats
	fire   func()
	index  int // in the heap
}

// timers is a heap, soonest first and then oldest first.
type timers struct {
	heap   []*timer
	byID   map[int64]*timer
	lastID int64
}

func (t *timers) Len() int { return len(t.heap) }

func (t *timers) Less(i, j int) bool {
	a, b := t.heap[i], t.heap[j]
	return a.due < b.due || a.due == b.due && a.id < b.id
}

func (t *timers) Swap(i, j int) {
	t.heap[i], t.heap[j] = t.heap[j], t.heap[i]
	t.heap[i].index, t.heap[j].index = i, j
}

func (t *timers) Push(x any) {
	added := x.(*timer)
	added.index = len(t.heap)
	t.heap = append(t.heap, added)
	t.byID[added.id] = added
}

func (t *timers) Pop() any {
	last := len(t.heap) - 1
	removed := t.heap[last]
	t.heap = slices.Delete(t.heap, last, last+1)
	delete(t.byID, removed.id)
	return removed
}

// next returns the time until the next timer, which is positive, or 0 for none.
func (t *timers) next(now time.Duration) time.Duration {
	if len(t.heap) == 0 {
		return 0
	}
	return max(1, t.heap[0].due-now)
}

func (t *timers) anyDue(now time.Duration) bool { return len(t.heap) > 0 && t.heap[0].due <= now }

func (t *timers) hasTimeout() bool {
	return slices.ContainsFunc(t.heap, func(p *timer) bool { return p.period == 0 })
}

func (t *timers) hasTimeoutBy(end time.Duration) bool {
	return slices.ContainsFunc(t.heap, func(p *timer) bool { return p.period == 0 && p.due <= end })
}

func (s *script) installTimers() {
	s.timers.byID = map[int64]*timer{}
	global := s.VM.GlobalObject()
	s.Method(global, "setTimeout", func(call goja.FunctionCall) goja.Value { return s.setTimer(call, false) })
	s.Method(global, "setInterval", func(call goja.FunctionCall) goja.Value { return s.setTimer(call, true) })
	s.Method(global, "clearTimeout", s.clearTimer)
	s.Method(global, "clearInterval", s.clearTimer)
}

func (s *script) setTimer(call goja.FunctionCall, repeats bool) goja.Value {
	callback := jsvalue.Func(call.Argument(0))
	if callback == nil {
		panic(s.VM.NewTypeError("a timer needs a function. To wait, write await new Promise(r => setTimeout(r, ms))"))
	}
	delay := time.Millisecond
	if ms := call.Argument(1).ToFloat(); ms > 1 {
		delay = time.Duration(min(ms, math.MaxInt32) * float64(time.Millisecond))
	}
	arguments := slices.Clone(call.Arguments[min(2, len(call.Arguments)):])
	s.timers.lastID++
	added := &timer{id: s.timers.lastID, due: s.timerTime() + delay, fire: func() { jsvalue.Call(callback, goja.Undefined(), arguments...) }}
	if repeats {
		added.period = delay
	}
	heap.Push(&s.timers, added)
	return s.VM.ToValue(added.id)
}

func (s *script) clearTimer(call goja.FunctionCall) goja.Value {
	if pending := s.timers.byID[call.Argument(0).ToInteger()]; pending != nil {
		heap.Remove(&s.timers, pending.index)
	}
	return goja.Undefined()
}

// fireTimers runs the timers that are due now, each with its promise jobs.
func (s *script) fireTimers() error {
	if s.timers.Len() == 0 {
		return nil // without a reading of the clock, which would have to be kept
	}
	for now := s.timerTime(); s.timers.anyDue(now); {
		due := s.timers.heap[0]
		if due.period > 0 {
			due.due = now + due.period
			heap.Fix(&s.timers, 0)
		} else {
			heap.Pop(&s.timers)
		}
		if err := s.runTask(due.fire); err != nil {
			return err
		}
	}
	return nil
}
