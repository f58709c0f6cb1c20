package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

const (
	// wakeAtOnce bounds the runs that are woken in one look, and those that may then be waiting for a worker.
	wakeAtOnce = 32
	// sweepInterval is how often a server looks for the runs of dead processes.
	sweepInterval = 500 * time.Millisecond
)

// ActAsServer makes this process go on with the runs that have none, and lets others go on with all of its own.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) ActAsServer() {
	m.isServer.Store(true)
	notify(m.wakeNow)
}

// Continue goes on with a run that has a new decision and no process, for a process that is about to end.
// It returns the run when that has ended or is asleep again, when w says so, or when ctx ends. It returns nil if there was nothing to do.
//
// w.Until and [Run.Pending] get only the approvals that the run can't sleep on, and that this process must therefore wait for.
func (m *Manager) Continue(ctx context.Context, id string, wording hint.Wording, w Watch) (run *Run, err error) {
	for ctx.Err() == nil {
		r := m.local(id)
		if r == nil {
			record, err := m.stored(ctx, id)
			if err == nil {
				r, err = m.wake(ctx, record, wording)
			}
			if r == nil {
				return run, err
			}
		}
		r.noIdling.Store(true)
		holding := func(pending []Approval) []Approval {
			return slices.DeleteFunc(slices.Clone(pending), func(a Approval) bool { return a.Form == nil && r.canLeave() })
		}
		if run = r.await(ctx, Watch{Until: func(pending []Approval) bool { return w.Until(holding(pending)) }, Progress: w.Progress}); run != nil {
			run.Pending = holding(run.Pending)
			break
		}
		if run, err = m.readRun(ctx, r.req.Caller, id, false); err != nil {
			break
		}
		run.Pending = nil
	}
	return run, err
}

// wakeLoop wakes the runs that are due. It rests while none of its own is asleep, unless this is a server.
func (m *Manager) wakeLoop(ctx context.Context) {
	locked := map[string]bool{} // those whose key this process lacks
	var changed <-chan struct{}
	var poll <-chan time.Time
	for swept := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-m.wakeNow:
		case <-changed:
		case <-poll:
		}
		changed, poll = m.opts.Store.Changed(), time.After(pollInterval)
		hasOwn, server := m.wakeDue(ctx, true, locked), m.isServer.Load()
		if server && time.Since(swept) >= sweepInterval {
			swept = time.Now()
			m.sweep(ctx)
		}
		if server {
			m.wakeDue(ctx, false, locked)
		}
		switch {
		case hasOwn:
		case server:
			poll = time.After(sweepInterval)
		default:
			changed, poll = nil, nil
		}
	}
}

func (m *Manager) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	_ = m.closeOrphans(ctx) // the next look tries again
}

// wakeDue wakes some of this process's runs, or of those without one, and reports whether any may be left asleep.
func (m *Manager) wakeDue(ctx context.Context, own bool, locked map[string]bool) bool {
	if m.isDraining() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, storeTime)
	defer cancel()
	sleepers, err := m.logs.Sleepers(ctx, own, wakeAtOnce+len(locked))
	toClose := false
	for _, s := range sleepers {
		if s.DueAt.After(time.Now()) || m.isBusy() {
			break
		}
		if locked[s.RunID] {
			continue
		}
		record, err := m.opts.Store.Run(ctx, s.RunID)
		if err == nil {
			toClose = toClose || !record.Lease.Due
			_, err = m.wake(ctx, record, nil)
		}
		if isKeyError(err) {
			locked[s.RunID] = true
			m.opts.Logger.Warn("a run can't go on in this process", "run", s.RunID, "error", err)
		}
	}
	if toClose {
		m.sweep(ctx)
	}
	return err != nil || len(sleepers) > 0
}

// wake rebuilds a run that is due. It returns nil if another process was quicker, if there
// is no room for it now, or if it can never go on, in which case it is closed.
func (m *Manager) wake(ctx context.Context, record Record, wording hint.Wording) (*activeRun, error) {
	if !record.Lease.Due || m.isBusy() {
		return nil, nil
	}
	m.waking.Lock()
	defer m.waking.Unlock()
	if m.isDraining() || m.local(record.ID) != nil {
		return nil, nil
	}
	turn, err := m.quota.Admit(record.CallerID)
	if err != nil {
		return nil, nil
	}
	r, err := m.rebuild(ctx, record)
	if lost, ok := errors.AsType[lostRun](err); ok {
		err = m.closeRun(ctx, record, sources.Errorf(sources.InterruptedError, "%s", toolsproxy.Classify(lost.error).Message))
	}
	if r == nil || !m.claim(ctx, record) {
		turn.Follow(state.Ended)
		return nil, err
	}
	if own, found := m.wordings.LoadAndDelete(r.id); found {
		wording = own.(hint.Wording)
	}
	if wording != nil {
		r.req.Wording, r.session.Wording = wording, wording
	}
	m.mu.Lock()
	r.turn, m.active[r.id] = turn, r
	m.running.Add(1)
	m.mu.Unlock()
	notify(m.watchNow)
	go r.run()
	return r, nil
}

func (m *Manager) isBusy() bool {
	return m.opts.Pool.Stats().Queued >= min(wakeAtOnce, cmp.Or(m.opts.Quota.Queue, wakeAtOnce))
}

func (m *Manager) claim(ctx context.Context, record Record) bool {
	won, err := m.logs.Claim(ctx, record.ID, record.Lease.Life)
	if err != nil { // it may have been stored all the same, and no script would be there
		back := Checkpoint{RunID: record.ID, Life: record.Lease.Life + 1, Keep: true, Sleep: true, stored: func() { notify(m.wakeNow) }}
		m.journal.Add(entry{Size: rowSize, AddTo: func(b *Batch) { b.Checkpoints = append(b.Checkpoints, back) }})
	}
	return won && err == nil
}
