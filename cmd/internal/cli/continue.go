package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// continueRuns goes on with the runs of decided approvals, where no other process will. It notes them in continued.
func (a *app) continueRuns(ctx context.Context, approvals []runs.Approval, continued map[string]bool) error {
	served, err := a.srv.IsServed(context.WithoutCancel(ctx))
	if served || err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, approval := range approvals {
		if approval.Decision != nil && !seen[approval.RunID] {
			seen[approval.RunID] = true
			if ctx.Err() != nil {
				a.notef("%s is decided. If its process has ended, `dotcall approve %s` goes on with its run.\n", approval.ID, approval.ID)
			} else {
				err = errors.Join(err, a.continueRun(ctx, approval.RunID, continued))
			}
		}
	}
	return err
}

func (a *app) continueRun(ctx context.Context, id string, continued map[string]bool) error {
	told := map[string]bool{}
	isNew := func(question runs.Approval) bool { return !told[question.ID] }
	for {
		busy := a.showProgress("Going on with " + id)
		run, err := a.srv.Runs().Continue(ctx, id, server.ForCommandLine, runs.Watch{
			Until: func(pending []runs.Approval) bool { return slices.ContainsFunc(pending, isNew) }, Progress: busy.set,
		})
		busy.stop()
		if err != nil || run == nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		continued[id] = true
		i := slices.IndexFunc(run.Pending, isNew)
		switch {
		case i < 0:
			a.showContinued(run)
			return nil
		case a.interactive():
			if err := a.answer(ctx, run.Pending[i], false); err != nil {
				return err
			}
		default:
			told[run.Pending[i].ID] = true
			a.notef("%s waits here until someone answers %s, with `dotcall approve`.\n", id, run.Pending[i].ID)
		}
	}
}

func (a *app) showContinued(run *runs.Run) {
	switch run.Status {
	case runs.Completed:
		a.notef("%s had no process, so it went on here, and has completed.\n", run.RunID)
	case runs.Failed:
		a.notef("%s had no process, so it went on here, and has failed: %v\n", run.RunID, run.Error)
	default:
		a.notef("%s had no process, so it went on here. It waits for `dotcall approve` again.\n", run.RunID)
	}
}
