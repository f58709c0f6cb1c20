package worker

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

const (
	checkEvery = 5 * time.Millisecond
	// heavyCPU is the processor time after which a fresh worker costs nothing
	// by comparison.
	heavyCPU = 2 * time.Second
	// Of the memory limit: where the collector starts to work hard, and how much
	// may be live. Past that a script would only crawl to the limit, collecting.
	softPercent = 85
	livePercent = 70
)

// A watchdog enforces the CPU and memory limits from outside the runtime, since
// goja can't interrupt a built-in. It sleeps while the script does.
type watchdog struct {
	limits wire.Limits
	parent *parent

	mu                   sync.Mutex
	timer                *time.Timer
	running, busy, armed bool
	heavy                bool // during this run
	cpuAtStart           time.Duration
	memory               [3]metrics.Sample
}

func newWatchdog(limits wire.Limits, p *parent) *watchdog {
	// Collect rarely while memory is plentiful, and hard near the limit, so that
	// garbage alone never passes it.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(limits.Memory / 100 * softPercent)
	w := &watchdog{limits: limits, parent: p}
	w.memory[0].Name = "/memory/classes/total:bytes"
	w.memory[1].Name = "/memory/classes/heap/released:bytes"
	w.memory[2].Name = "/gc/heap/live:bytes"
	w.timer = time.AfterFunc(time.Hour, w.tick)
	w.timer.Stop()
	return w
}

func (w *watchdog) beginRun() {
	w.mu.Lock()
	w.running, w.heavy, w.cpuAtStart = true, false, w.cpu()
	w.mu.Unlock()
	w.setBusy(true)
}

// endRun reports whether the run was heavy enough to retire the worker.
func (w *watchdog) endRun() (heavy bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check()
	w.timer.Stop()
	w.running, w.busy, w.armed = false, false, false
	return w.heavy
}

func (w *watchdog) setBusy(busy bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The timer is left to run out, so that many short turns are checked too.
	if w.busy = busy; busy && !w.armed {
		w.armed = true
		w.timer.Reset(checkEvery)
	}
}

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.running {
		return
	}
	w.check()
	if w.armed = w.busy; w.armed {
		w.timer.Reset(checkEvery)
	}
}

func (w *watchdog) check() {
	metrics.Read(w.memory[:])
	memory := int64(w.memory[0].Value.Uint64() - w.memory[1].Value.Uint64())
	live := int64(w.memory[2].Value.Uint64())
	cpu := w.cpu() - w.cpuAtStart
	switch {
	case memory > w.limits.Memory, live > w.limits.Memory/100*livePercent:
		w.parent.die(w.limits.Exceeded(wire.LimitMemory))
	case cpu > w.limits.CPU:
		w.parent.die(w.limits.Exceeded(wire.LimitCPU))
	}
	w.heavy = w.heavy || memory > w.limits.Memory/2 || cpu > heavyCPU
}

func (w *watchdog) cpu() time.Duration {
	used, err := cpuTime()
	if err != nil {
		w.parent.die(&wire.Failure{Name: "InterruptedError", Message: "the CPU limit can't be enforced here: " + err.Error()})
	}
	return used
}
