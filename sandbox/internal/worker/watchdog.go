package worker

import (
	"runtime"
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
	// largeInput is the JSON from which what a run leaves behind is collected at once.
	largeInput = 256 << 10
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
	live       int64 // at the last check
	collector  collector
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
	w := &watchdog{limits: limits, parent: p, collector: collector{limit: limits.Memory}}
	w.collector.pace(0)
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

// receive makes room for what the run is about to decode.
func (w *watchdog) receive(f wire.Frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.collector.received += int64(f.Size())
	w.collector.pace(w.live)
}

// tidy collects what a run with much data has left, while nearly nothing is live and that costs little.
// The next run then reuses pages that the system has mapped already.
func (w *watchdog) tidy() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.collector.received >= largeInput {
		w.live = 0
		go runtime.GC()
	}
	w.collector.received = 0
	w.collector.pace(w.live)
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
	w.live = int64(w.memory[2].Value.Uint64())
	w.collector.pace(w.live)
	w.cpuSeen = w.cpu()
	switch {
	case memory > w.limits.Memory, w.live > w.collector.share(livePercent):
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
