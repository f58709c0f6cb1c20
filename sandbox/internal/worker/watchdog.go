package worker

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

const (
	checkInterval = 5 * time.Millisecond
	// heavyCPU is the processor time after which a run's worker is replaced.
	// Starting another costs little by comparison.
	heavyCPU = 2 * time.Second
	// softPercent of the memory limit is where the collector starts to run often.
	softPercent = 85
	// livePercent of it may be live data. With more, a script would spend its time collecting.
	livePercent = 70
)

// A watchdog enforces the CPU and memory limits from outside the runtime, since
// goja can't interrupt a built-in. It makes no checks while the script waits.
type watchdog struct {
	limits wire.Limits
	parent *parent

	mu         sync.Mutex // guards the fields below, which tick uses on the timer's goroutine
	activity   activity
	timer      *time.Timer
	timerSet   bool
	heavy      bool // this run has used enough for the worker to be replaced
	cpuAtStart time.Duration
	cpuSeen    time.Duration // at the last check
	cpuEnd     time.Duration // the process's CPU time at which the run has used its limit
	memory     [3]metrics.Sample
}

// An activity is what the worker is doing. A run starts as computing, and then
// alternates between that and waiting.
type activity int

const (
	betweenRuns activity = iota
	computing
	waiting
)

func newWatchdog(limits wire.Limits, p *parent) *watchdog {
	// Collect rarely while memory is plentiful, and often near the limit, so that
	// ordinary garbage doesn't pass it. Large buffers that are never written cost no time to make,
	// and can outrun a collector that waits for a core. Collecting with the script stopped would cure
	// that, but a runaway would then collect until its CPU limit; one thread would slow every call.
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
	w.heavy, w.cpuAtStart = false, w.cpu()
	w.cpuSeen, w.cpuEnd = w.cpuAtStart, w.cpuAtStart+w.limits.CPU
	w.mu.Unlock()
	w.set(computing)
}

// allowCPU replaces what is left of the run's CPU limit.
func (w *watchdog) allowCPU(left time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cpuSeen = w.cpu()
	w.cpuEnd = w.cpuSeen + left
}

// cpuLeft goes by the last check, which spares each call a system call.
func (w *watchdog) cpuLeft() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cpuEnd - w.cpuSeen
}

// endRun reports whether the run was heavy enough for the worker to be replaced.
func (w *watchdog) endRun() (heavy bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check()
	w.timer.Stop()
	w.activity, w.timerSet = betweenRuns, false
	return w.heavy
}

func (w *watchdog) set(a activity) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.activity = a
	// Waiting doesn't stop the timer, so that many short bursts of work are checked too.
	if a == computing && !w.timerSet {
		w.timerSet = true
		w.timer.Reset(checkInterval)
	}
}

func (w *watchdog) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.activity == betweenRuns {
		return
	}
	w.check()
	w.timerSet = w.activity == computing
	if w.timerSet {
		w.timer.Reset(checkInterval)
	}
}

func (w *watchdog) check() {
	metrics.Read(w.memory[:])
	memory := int64(w.memory[0].Value.Uint64() - w.memory[1].Value.Uint64())
	live := int64(w.memory[2].Value.Uint64())
	w.cpuSeen = w.cpu()
	switch {
	case memory > w.limits.Memory, live > w.limits.Memory/100*livePercent:
		w.parent.failAndExit(w.limits.Exceeded(wire.LimitMemory))
	case w.cpuSeen > w.cpuEnd:
		w.parent.failAndExit(w.limits.Exceeded(wire.LimitCPU))
	}
	w.heavy = w.heavy || memory > w.limits.Memory/2 || w.cpuSeen-w.cpuAtStart > heavyCPU
}

func (w *watchdog) cpu() time.Duration {
	used, err := cpuTime()
	if err != nil {
		w.parent.failAndExit(&wire.Failure{Name: "InterruptedError", Message: "the CPU limit can't be enforced here: " + err.Error()})
	}
	return used
}
