package runs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

// pollInterval bounds the delay when [Store.Changed] misses a change.
const pollInterval = 100 * time.Millisecond

var errClosedElsewhere = errors.New("the run was closed by another process, which had lost sight of this one")

// watch brings other processes' decisions to the runs in this one. It rests while there are none.
func (m *Manager) watch(ctx context.Context) {
	for {
		changed := m.opts.Store.Changed()
		var poll <-chan time.Time
		wake := m.watchNow
		if watched := m.watched(); len(watched) > 0 {
			m.deliver(ctx, watched)
			poll, wake = time.After(pollInterval), nil
		} else {
			changed = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-changed:
		case <-poll:
		}
	}
}

func (m *Manager) watched() []*activeRun {
	return slices.DeleteFunc(m.locals(), func(r *activeRun) bool {
		phase, _ := r.status()
		return phase > state.Leaving || !r.recorder.hasRow.Load()
	})
}

func (m *Manager) deliver(ctx context.Context, watched []*activeRun) {
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	signals, err := m.opts.Store.Signals(ctx)
	if err != nil {
		return // the next poll tries again
	}
	for _, r := range watched {
		signal, unfinished := signals[r.id]
		switch {
		case !unfinished:
			r.cancel(errClosedElsewhere) // or it has just ended, and this does nothing
		case signal.Cancel:
			r.cancel(errCancelled)
		case signal.Decisions != r.decisions && r.approvals.Collect() == nil:
			r.decisions = signal.Decisions
		}
	}
}
