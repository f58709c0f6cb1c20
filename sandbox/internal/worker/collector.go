package worker

import (
	"runtime/debug"
)

// Shares of the memory limit, in percent.
const (
	// softPercent is where the collector starts to run often. The rest is for what is allocated meanwhile.
	softPercent = 85
	// Once crowdedPercent is live, a script needs most of that rest to get any work done between collections.
	crowdedPercent, crowdedSoftPercent = 65, 95
	// livePercent may be live data. With more, a script would spend its time collecting.
	livePercent = 85
	// garbagePercent may be garbage, while less than that is live.
	garbagePercent = 30
)

const (
	// usualGrowth is how many times the live data a small heap grows by between collections.
	usualGrowth = 4
	// smallestHeap is the least that Go takes to be live when it sets its goal.
	smallestHeap = 4 << 20
	// heapPerByte is about what a byte of JSON becomes, once it is decoded and worked on.
	heapPerByte = 32
)

// A collector paces Go's garbage collector: rarely while memory is plentiful, and often near the limit,
// so that ordinary garbage doesn't pass it.
//
// Large buffers that are never written cost no time to make, and can outrun a collector that waits
// for a core. Collecting with the script stopped would cure that, but a runaway would then collect
// until its CPU limit; one thread would slow every call.
type collector struct {
	limit int64
	// received counts the JSON that the run was given. Nearly all that decoding makes is live,
	// so a collection soon after would be wasted work.
	received int64

	percent, soft int64 // as they are set, since a change stops every thread
}

// pace sets when the next collection starts, given what the last one found to be live.
func (c *collector) pace(live int64) {
	base := max(live, smallestHeap)
	growth := min(max(usualGrowth*base, heapPerByte*c.received-live), max(c.share(garbagePercent), live))
	if percent := growth / base * 100; percent != c.percent {
		c.percent = percent
		debug.SetGCPercent(int(percent))
	}
	soft := c.share(softPercent)
	if live > c.share(crowdedPercent) {
		soft = c.share(crowdedSoftPercent)
	}
	if soft != c.soft {
		c.soft = soft
		debug.SetMemoryLimit(soft)
	}
}

func (c *collector) share(percent int64) int64 { return c.limit / 100 * percent }
