package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

const progressInterval = 2 * time.Second

// A Watch says what [Manager.Await] waits for, besides the end of the run.
type Watch struct {
	// Until is given the pending approvals, perhaps none, and ends the wait by returning true. Nil doesn't wait.
	Until func(pending []Approval) bool
	// Progress, if set, hears how the run is going every few seconds.
	Progress func(message string)
}

// AnyPending is a [Watch.Until] that waits for a question.
func AnyPending(pending []Approval) bool { return len(pending) > 0 }

// Await returns the caller's run when it has finished, when w says so, or as it stands when ctx ends.
// While it waits, it goes on with a run that has something to do and no process.
func (m *Manager) Await(ctx context.Context, caller toolsproxy.Caller, id string, w Watch) (*Run, error) {
	waits := w.Until != nil
	if !waits {
		w.Until = func([]Approval) bool { return true }
	}
	for told := time.Now(); ; {
		if r := m.local(id); r != nil {
			if r.req.Caller.Key() != caller.Key() {
				return nil, noRun(id)
			}
			if run := r.await(ctx, w); run != nil {
				return run, nil
			}
		}
		changed := m.opts.Store.Changed()
		run, err := m.readRun(ctx, caller, id, waits)
		if err == nil && !run.Status.Finished() && m.local(id) != nil {
			continue // it was woken
		}
		if _, final := errors.AsType[*sources.Error](err); final || isKeyError(err) || ctx.Err() != nil || m.isDraining() ||
			err == nil && (run.Status.Finished() || w.Until(run.Pending)) {
			return run, err
		}
		if w.Progress != nil && time.Since(told) > progressInterval {
			told = time.Now()
			w.Progress("still going")
		}
		select {
		case <-changed:
		case <-time.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

// await follows one life of a run. It returns nil once only the store knows how the run stands.
func (r *activeRun) await(ctx context.Context, w Watch) *Run {
	if len(r.approvals.Pending()) > 0 {
		_ = r.approvals.Collect() // another process may have decided them a moment ago
	}
	var tick <-chan time.Time
	if w.Progress != nil {
		tick = time.Tick(progressInterval)
	}
	for told := ""; ; {
		phase, pending, changed := r.view()
		switch phase {
		case state.Gone:
			return nil
		case state.Ended:
			reply := *r.reply
			return &reply
		}
		_, reply, progress := r.recorder.soFar()
		if w.Progress != nil && progress != told {
			told = progress
			w.Progress(progress)
		}
		// A process that is ending doesn't wait for a store that is down.
		if phase.Active() && w.Until(pending) || ctx.Err() != nil || !phase.Active() && r.m.isDraining() && r.m.JournalError() != nil {
			r.recorder.share()
			return unfinished(reply, pending)
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-tick:
			summary, _, _ := r.recorder.soFar()
			w.Progress(fmt.Sprintf("%v so far, %d calls", time.Since(summary.Started).Round(time.Second), summary.Calls))
		}
	}
}

// view returns the phase and the pending approvals at one moment.
func (r *activeRun) view() (phase state.Phase, pending []Approval, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.phase == state.Leaving {
		return r.phase, slices.Clone(r.left.pending), r.changed
	}
	return r.phase, r.ownApprovals(r.approvals.Pending()), r.changed
}

// readRun reads a run that has finished, is asleep or is in another process.
func (m *Manager) readRun(ctx context.Context, caller toolsproxy.Caller, id string, wake bool) (*Run, error) {
	ctx, cancel := detached(ctx)
	defer cancel()
	record, err := m.storedFor(ctx, caller, id)
	if err == nil && wake && record.Lease.Due {
		if _, err = m.wake(ctx, record, nil); err == nil {
			record, err = m.storedFor(ctx, caller, id)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case record.Status.Finished():
		if record.Whole != nil {
			record.Reply.Blobs = record.Whole.Blobs
		}
		return record.Reply, nil
	}
	approvals, err := m.approvalsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	return unfinished(record.Reply, slices.DeleteFunc(approvals, func(a Approval) bool { return a.Decision != nil || time.Now().After(a.Expires) })), nil
}
