package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// noRun is also the answer for another caller's run, which must not show that it exists.
func noRun(id string) error {
	return sources.Errorf(sources.ArgumentError, "you have no run %q. Pass the runId that execute returned; old runs are dropped in time", cut(id, 80))
}

// stored reads a run, as interrupted if its process has died.
func (m *Manager) stored(ctx context.Context, id string) (Record, error) {
	record, err := m.opts.Store.Run(ctx, id)
	if errors.Is(err, ErrNotFound) {
		time.Sleep(pollInterval) // it may be in another process's next batch
		record, err = m.opts.Store.Run(ctx, id)
	}
	if errors.Is(err, ErrNotFound) {
		return record, notFound("run", id, "runs")
	}
	if err != nil || record.Status.Finished() {
		return record, err
	}
	if err := m.closeOrphans(ctx); err != nil {
		return record, err
	}
	return m.opts.Store.Run(ctx, id)
}

func (m *Manager) storedFor(ctx context.Context, caller toolsproxy.Caller, id string) (Record, error) {
	record, err := m.stored(ctx, id)
	if errors.Is(err, ErrNotFound) || err == nil && !record.belongsTo(caller) {
		return Record{}, noRun(id)
	}
	if record.DeletedBy != "" {
		return Record{}, sources.Errorf(sources.ArgumentError, "run %s was deleted by %s", id, record.DeletedBy)
	}
	if err == nil {
		err = m.reveal(ctx, &record)
	}
	return record, err
}

// Result returns the whole result of one of the caller's completed runs.
func (m *Manager) Result(ctx context.Context, caller toolsproxy.Caller, id string) (sandbox.Value, error) {
	_ = m.journal.Flush() // what is stored can still be read
	record, err := m.storedFor(ctx, caller, id)
	switch {
	case err != nil:
		return sandbox.Value{}, err
	case record.Status != Completed:
		return sandbox.Value{}, sources.Errorf(sources.ArgumentError, "run %s has no result: it is %s. resume shows how it stands", id, record.Status)
	case record.Whole != nil:
		return *record.Whole, nil
	case slices.Contains(record.Reply.Warnings, wholeDropped):
		return sandbox.Value{}, sources.Errorf(sources.ArgumentError, "run %s: %s", id, wholeDropped)
	case record.Reply.Result == nil:
		return sandbox.Value{JSON: []byte("null")}, nil
	}
	return sandbox.Value{JSON: record.Reply.Result}, nil
}

// List returns runs of all callers, for the owner.
func (m *Manager) List(ctx context.Context, filter Filter) ([]Summary, error) {
	if err := filter.Check(); err != nil {
		return nil, err
	}
	_ = m.journal.Flush() // what is stored can still be read
	if err := m.closeOrphans(ctx); err != nil {
		return nil, err
	}
	return m.opts.Store.Runs(ctx, filter)
}

// Report returns any caller's run with its calls, for the owner.
func (m *Manager) Report(ctx context.Context, id string) (*Report, error) {
	_ = m.journal.Flush() // what is stored can still be read
	record, err := m.stored(ctx, id)
	if err != nil {
		return nil, err
	}
	report := &Report{Record: record}
	if report.Calls, err = m.opts.Store.Calls(ctx, id); err != nil {
		return nil, err
	}
	report.Approvals, err = m.opts.Store.Approvals(ctx, id)
	for i := range report.Approvals {
		report.Approvals[i].Sealed = ""
	}
	return report, err
}

// Delete removes an ended run with its calls and approvals. Its line in the list stays, and says who did.
func (m *Manager) Delete(ctx context.Context, actor toolsproxy.Actor, id string) error {
	if actor.Agent != nil {
		return sources.Errorf(sources.DeniedError, "only a person can delete a run")
	}
	if err := m.journal.Flush(); err != nil { // or its rows could come back
		return err
	}
	record, err := m.storedAs(ctx, actor, id)
	switch {
	case err != nil, record.DeletedBy != "":
		return err
	case !actor.Is(toolsproxy.AdminRole):
		return toolsproxy.Forbidden("only an admin can delete a run, since the journal is the record of what was done")
	case !record.Status.Finished():
		return sources.Errorf(sources.ArgumentError, "run %s is %s, so it was not deleted. Stop it first", id, record.Status)
	}
	left := Record{Summary: record.Summary, Reply: &Run{Status: record.Reply.Status, RunID: id}}
	left.DeletedBy, left.Deleted, left.Error = cmp.Or(actor.Name, "the owner"), time.Now().UTC(), ""
	left.Excerpt = "(deleted by " + left.DeletedBy + ")"
	return m.logs.Erase(ctx, left)
}
