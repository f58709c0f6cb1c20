package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// This file holds all workers together to Options.TotalMemory. It asks the system, and not the workers, what they hold.

const (
	// fullPercent of the total is where runs are ended, since memory grows between two checks.
	fullPercent = 90
	// fastestGrowth is the bytes a millisecond that the time between checks allows for.
	fastestGrowth               = 8 << 20
	shortestCheck, longestCheck = 5 * time.Millisecond, 250 * time.Millisecond
	// A worker that is left with more than one part in leanShare of the total is replaced, or
	// else its next run might be taken for the largest. A run of less than quickRun leaves little.
	leanShare = 16
	quickRun  = 10 * time.Millisecond
)

func (p *Pool) watch(r *run) {
	if p.options.TotalMemory == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[r] = true
	p.scheduleCheck()
}

// unwatch reports whether the run's worker is small enough to be used again.
func (p *Pool) unwatch(r *run, took time.Duration) (isLean bool) {
	if p.options.TotalMemory == 0 {
		return true
	}
	p.mu.Lock()
	spared := p.running[r]
	delete(p.running, r)
	p.mu.Unlock()
	return spared && (took < quickRun || p.measure(r.worker) <= max(p.options.TotalMemory/leanShare, minMemory))
}

func (p *Pool) full() int64 { return p.options.TotalMemory / 100 * fullPercent }

// scheduleCheck looks sooner the less memory is left. It needs p.mu held.
func (p *Pool) scheduleCheck() {
	if !p.checkScheduled && len(p.running) > 0 {
		p.checkScheduled = true
		wait := time.Duration((p.full()-p.lastUsed)/fastestGrowth) * time.Millisecond
		time.AfterFunc(min(max(wait, shortestCheck), longestCheck), p.checkMemory)
	}
}

func (p *Pool) checkMemory() {
	p.mu.Lock()
	runs, idle := slices.Collect(maps.Keys(p.running)), slices.Clone(p.idle)
	p.mu.Unlock()
	sizes, used := map[*process]int64{}, int64(0)
	for _, worker := range idle {
		sizes[worker] = p.measure(worker)
	}
	for _, r := range runs {
		sizes[r.worker] = p.measure(r.worker)
	}
	for size := range maps.Values(sizes) {
		used += size
	}

	p.mu.Lock()
	for used > p.full() && len(p.idle) > 1 { // the last would only be started again
		used -= sizes[p.idle[0]]
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(sizes[b.worker], sizes[a.worker]) })
	var largest []*run
	for _, r := range runs {
		if used <= p.full() {
			break
		}
		used -= sizes[r.worker]
		if p.running[r] {
			delete(p.running, r)
			largest = append(largest, r)
		}
	}
	p.lastUsed, p.checkScheduled = used, false
	p.scheduleCheck()
	p.mu.Unlock()
	for _, r := range largest {
		r.stop((*Error)(wire.OutOfMemory(p.options.TotalMemory, sizes[r.worker], len(runs))))
	}
}

// measure returns the bytes that a worker holds, and 0 for one that has ended.
func (p *Pool) measure(worker *process) int64 {
	size, _ := residentBytes(worker.cmd.Process.Pid) // NewPool has seen that it works
	return size
}
