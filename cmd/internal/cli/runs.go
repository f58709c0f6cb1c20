package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func (a *app) runsCommand() *cobra.Command {
	var filter runs.Filter
	var since, until string
	var follow, export, cancel, remove bool
	cmd := &cobra.Command{
		Use:   "runs [RUN_ID]",
		Short: "List runs, or show one with all its calls",
		Example: `  dotcall runs --status failed
  dotcall runs --find CUST-1042 --writes --since 7d
  dotcall runs run_7hq2m4x9w3n5r8t6v2yb
  dotcall runs --follow
  dotcall runs --export > journal.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			statuses := []runs.Status{"", runs.Running, runs.Paused, runs.Completed, runs.Failed, runs.Interrupted}
			badFilter := cmp.Or(filter.SetPeriod(since, until, time.Now()), filter.Check())
			switch {
			case badFilter != nil:
				return usageErrorf("%v", badFilter)
			case !slices.Contains(statuses, filter.Status):
				return usageErrorf("--status is %q: use running, paused, completed, failed or interrupted", filter.Status)
			case filter.Limit < 1:
				return usageErrorf("--limit is %d: use a number from 1 up", filter.Limit)
			case (cancel || remove) && len(args) == 0:
				return usageErrorf("--cancel and --delete need a run's id")
			case remove:
				if err := a.srv.Runs().Delete(ctx, a.actor(), args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"deleted": args[0]}, "Deleted %s. Its line in the list stays, and says who did.", args[0])
			case cancel:
				if err := a.srv.Runs().Cancel(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"cancelled": args[0]}, "Asked %s to stop.", args[0])
			case len(args) == 1:
				return a.showReport(ctx, args[0])
			case follow:
				return a.followRuns(ctx, filter, export)
			case export:
				return a.exportRuns(ctx, filter)
			}
			list, err := a.srv.Runs().List(ctx, filter)
			if err != nil {
				return err
			}
			return printList(a, list, "There are no such runs yet.", "RUN\tSTARTED\tSTATUS\tCALLER\tCALLS\tWRITES\tWHAT", a.runRows(list))
		}),
	}
	f := cmd.Flags()
	f.StringVar((*string)(&filter.Status), "status", "", "only runs that are running, paused, completed, failed or interrupted")
	f.StringVar(&filter.Caller, "caller", "", "only this caller's runs")
	f.StringVar(&filter.Source, "source", "", "only runs that called this source")
	f.StringVar(&filter.Find, "find", "", "only runs with this text in a call's arguments or URL")
	f.StringVar(&filter.Tool, "tool", "", "only runs that called a tool with this pattern, like shop.orders.*")
	f.BoolVar(&filter.Writes, "writes", false, "only runs that wrote; --find and --tool then look at writes alone")
	f.StringVar(&since, "since", "", "only runs that started since then, like 2h, 7d or 2026-03-31")
	f.StringVar(&until, "until", "", "only runs that started until then")
	f.IntVar(&filter.Limit, "limit", 20, "how many runs to list")
	f.BoolVarP(&follow, "follow", "f", false, "print each run as it ends")
	f.BoolVar(&export, "export", false, "print every run with its calls, as JSON lines")
	f.BoolVar(&cancel, "cancel", false, "stop the run")
	f.BoolVar(&remove, "delete", false, "remove the run, and leave a record of who did")
	cmd.MarkFlagsMutuallyExclusive("cancel", "delete")
	return cmd
}

const excerptWidth = 50

// runRows gives the last column what room a terminal has left, so that a run keeps to one line.
func (a *app) runRows(list []runs.Summary) func(runs.Summary) []string {
	room := excerptWidth
	if width := widthOf(a.Stdout); width > 0 {
		widths := []int{len("RUN"), len("STARTED"), len("STATUS"), len("CALLER"), len("CALLS"), len("WRITES")}
		for _, run := range list {
			for i, cell := range runRow(run, 1)[:len(widths)] {
				widths[i] = max(widths[i], len(cell))
			}
		}
		for _, column := range widths {
			width -= column + 2
		}
		room = max(width, len("WHAT"))
	}
	return func(run runs.Summary) []string { return runRow(run, room) }
}

// runRow ends with what the run wrote, or else with its code.
func runRow(r runs.Summary, room int) []string {
	what := []rune(cmp.Or(r.Wrote.Text, r.Excerpt))
	if len(what) > room {
		what = append(what[:room-1], '…')
	}
	return []string{r.ID, r.Started.Local().Format(time.DateTime), string(r.Status), r.Caller, strconv.Itoa(r.Calls), strconv.Itoa(r.Wrote.Count), string(what)}
}

// eachRun goes through all the runs that a filter picks, newest first.
func (a *app) eachRun(ctx context.Context, filter runs.Filter, visit func(runs.Summary) error) error {
	filter.Limit = 500
	for seen := map[string]bool{}; ; {
		page, err := a.srv.Runs().List(ctx, filter)
		if err != nil {
			return err
		}
		last := map[string]bool{}
		for _, run := range page {
			last[run.ID] = true
			if !seen[run.ID] {
				if err := visit(run); err != nil {
					return err
				}
			}
		}
		if len(page) < filter.Limit {
			return nil
		}
		// Pages overlap by a moment, so that runs which started together aren't lost between two.
		seen, filter.Before = last, page[len(page)-1].Started.Add(time.Microsecond)
	}
}

func (a *app) exportRuns(ctx context.Context, filter runs.Filter) error {
	return a.eachRun(ctx, filter, func(run runs.Summary) error { return a.exportRun(ctx, run.ID) })
}

func (a *app) exportRun(ctx context.Context, id string) error {
	report, err := a.srv.Runs().Report(ctx, id)
	if err != nil {
		return err
	}
	return a.encodeJSON(report, "")
}

func (a *app) followRuns(ctx context.Context, filter runs.Filter, export bool) error {
	// A run reaches the store a moment after it ends, so each look goes back a little.
	const overlap = 10 * time.Second
	began, printed := time.Now(), map[string]bool{}
	for filter.FinishedAfter = began; ctx.Err() == nil; {
		now, current := time.Now(), map[string]bool{}
		var fresh []runs.Summary
		err := a.eachRun(ctx, filter, func(run runs.Summary) error {
			current[run.ID] = true
			if !printed[run.ID] {
				fresh = append(fresh, run)
			}
			return nil
		})
		for _, run := range slices.Backward(fresh) {
			err = cmp.Or(err, a.printFollowed(ctx, run, export))
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		printed = current
		if now.Sub(began) > overlap {
			filter.FinishedAfter = now.Add(-overlap)
		}
		select {
		case <-ctx.Done():
		case <-time.After(300 * time.Millisecond):
		}
	}
	return nil
}

func (a *app) printFollowed(ctx context.Context, run runs.Summary, export bool) error {
	switch {
	case export:
		return a.exportRun(ctx, run.ID)
	case a.json:
		return a.encodeJSON(run, "")
	}
	a.printf("%s\n", toolsproxy.Visible(strings.Join(runRow(run, excerptWidth), "  ")))
	return nil
}
