package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// closeOrphans ends the runs that no process will go on with.
func (m *Manager) closeOrphans(ctx context.Context) error {
	ids, err := m.opts.Store.Orphans(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		record, err := m.opts.Store.Run(ctx, id)
		if err == nil {
			err = m.closeOrphan(ctx, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) closeOrphan(ctx context.Context, record Record) error {
	asked, err := m.opts.Store.Approvals(ctx, record.ID)
	if err != nil {
		return err
	}
	expired := slices.DeleteFunc(asked, func(a Approval) bool { return a.Decision != nil || time.Now().Before(a.Expires) })
	if len(expired) == 0 || record.Lease.Cancelled || !record.Lease.Kept {
		return m.closeRun(ctx, record, sources.Errorf(sources.InterruptedError, "%s", record.Lease.whyLost()))
	}
	if _, err := m.opts.Store.Decide(ctx, idsOf(expired), Decision{Ruling: Expired, At: time.Now().UTC()}); err != nil {
		return err
	}
	a := expired[0]
	return m.closeRun(ctx, record, expiry(a.Tool, a.Expires.Sub(a.Created)))
}

func (l Lease) whyLost() string {
	switch {
	case l.Cancelled:
		return "the run was stopped: " + errCancelled.Error()
	case !l.Kept:
		return "the dotcall process that ran this script stopped before it finished"
	case l.Crashes > MaxTakeovers:
		return fmt.Sprintf("%d dotcall processes in turn stopped while they ran this script, so it was not started again", l.Crashes)
	}
	return "the run could have gone on, but no dotcall process took it up in time"
}

// closeRun ends a run that is asleep, with the writes that it had made. If it has been woken since it was read, nothing changes.
func (m *Manager) closeRun(ctx context.Context, record Record, why error) error {
	if record.Status.Finished() {
		return nil
	}
	calls, err := m.opts.Store.Calls(ctx, record.ID)
	if err != nil {
		return err
	}
	asked, err := m.opts.Store.Approvals(ctx, record.ID)
	if err != nil {
		return err
	}
	var noted warnings
	made := map[int]bool{}
	for _, call := range calls {
		noted.add(call.Tool, call.Warnings...)
		made[call.Seq] = true
	}
	var waited []RunCall
	for _, a := range asked {
		if !made[a.Seq] {
			made[a.Seq] = true
			calls, waited = append(calls, neverSent(a)), append(waited, RunCall{RunID: record.ID, Life: record.Lease.Life, CallRecord: neverSent(a)})
		}
	}
	_ = m.reveal(ctx, &record) // without the key, the run is closed without its code and logs
	record.Calls, record.Reply.Warnings = len(calls), noted.list()
	writes := slices.DeleteFunc(calls, func(c toolsproxy.CallRecord) bool { return !c.Write })
	record.finish(ending{err: why, writes: writes, mask: m.opts.Vault, wording: m.opts.Wording})
	m.wordings.Delete(record.ID)
	if err := m.journal.Commit(entryOf(Batch{Runs: []Record{m.hide(record)}, Calls: waited, Durable: record.Lease.Kept})); err != nil {
		return err
	}
	if m.opts.OnRun != nil {
		m.opts.OnRun(record.Summary)
	}
	return nil
}

// neverSent returns the record of a call that was still waiting when its run went to sleep.
func neverSent(a Approval) toolsproxy.CallRecord {
	call := toolsproxy.CallRecord{
		Seq: a.Seq, Tool: a.Tool, Method: a.Method, URL: a.URL, Arguments: a.Arguments, Options: a.Options, Write: a.Write, Sensitive: a.Sensitive,
		Decision: toolsproxy.Unanswered, DecidedBy: "the end of the run", Outcome: toolsproxy.Skipped, Started: a.Created,
	}
	switch d := a.Decision; {
	case d == nil:
	case d.Ruling == Closed:
		call.DecidedBy = cmp.Or(d.By, call.DecidedBy)
	case d.Ruling == Expired:
		call.DecidedBy = "expiry"
	case d.Ruling == Approved:
		call.Decision, call.DecidedBy = "approved", d.By
	default:
		call.Decision, call.DecidedBy = "denied", d.By
	}
	return fit(call)
}
