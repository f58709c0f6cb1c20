package runs

import (
	"context"
	"time"
)

// handOverTime is the part of a drain in which writes in flight may finish, and no others start.
const handOverTime = 5 * time.Second

// Drain refuses new runs and lets the others finish until ctx ends. A run that waits for a person goes to sleep
// at once, and under a server so does one that is still going near the end. The rest are stopped.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) Drain(ctx context.Context) {
	m.waking.Lock()
	m.mu.Lock()
	first := m.drain == nil
	m.drain = ctx
	m.mu.Unlock()
	m.waking.Unlock()
	for _, r := range m.locals() {
		if r.approvals.Open().Count > 0 && !r.handOver(ctx) {
			r.cancel(errShutdown)
		}
	}
	if first && m.isServer.Load() {
		briefly, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		_ = m.logs.Release(briefly) // or else others take them once this process has gone
		cancel()
	}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		defer time.AfterFunc(left-min(left/2, handOverTime), func() {
			for _, r := range m.locals() {
				r.handOver(ctx)
			}
		}).Stop()
	}
	defer context.AfterFunc(ctx, func() {
		for _, r := range m.locals() {
			if r.handOver(ctx) {
				r.cancel(errLeft)
			} else {
				r.cancel(errShutdown)
			}
		}
	})()
	m.running.Wait()
}
