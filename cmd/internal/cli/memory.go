package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// tendMemory suits the collector to a server with a small heap that works in
// bursts: it collects seldom during one, and gives the memory back after it.
func tendMemory(ctx context.Context) (stop func()) {
	const (
		// The collector runs when the heap has doubled. Ballast counts towards
		// that, and takes no memory because it is never touched. Without it, a
		// whole execute of a trivial script takes 19% longer on average, and 9% at the median.
		ballastSize  = 16 << 20
		quiet        = 256 << 10 // bytes allocated between two looks
		worthFreeing = 4 << 20
	)
	ctx, stop = context.WithCancel(ctx)
	if os.Getenv("GOGC") == "" {
		trimHeadroom(ctx, usualPercent)
	}
	go func() {
		defer runtime.KeepAlive(make([]byte, ballastSize))
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for last, freed := uint64(0), uint64(ballastSize); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			metrics.Read(sample)
			allocated := sample[0].Value.Uint64()
			if allocated-last < quiet && allocated-freed > worthFreeing {
				runtime.GC() // a sync.Pool lets go only at the second collection
				debug.FreeOSMemory()
				freed = allocated
			}
			last = allocated
		}
	}()
	return stop
}

// usualPercent is Go's own setting: the heap may double between two collections.
const usualPercent = 100

// trimHeadroom lowers that while the heap is mostly large responses. They hold no
// pointers, so collecting costs little, and a doubling would cost hundreds of megabytes.
func trimHeadroom(ctx context.Context, percent int) {
	const leastHeadroom, leastPercent = 48 << 20, 20
	runtime.AddCleanup(new(*byte), func(struct{}) { // after the next collection
		if ctx.Err() != nil {
			debug.SetGCPercent(usualPercent)
			return
		}
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(samples)
		live, withPointers := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
		next := int(min(max(100*max(2*withPointers, leastHeadroom)/live, leastPercent), usualPercent))
		if next != percent {
			debug.SetGCPercent(next)
		}
		trimHeadroom(ctx, next)
	}, struct{}{})
}
