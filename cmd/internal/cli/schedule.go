package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func (a *app) scheduleCommand() *cobra.Command {
	change := func(verb, short, past string, do func(context.Context, string) error) *cobra.Command {
		return &cobra.Command{
			Use: verb + " NAME", Short: short, Example: "  dotcall schedule " + verb + " nightly", Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				if err := do(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{strings.ToLower(past): args[0]}, "%s the schedule %s.", past, args[0])
			}),
		}
	}
	return group("schedule", "Have dotcall serve run saved scripts at set times", `  dotcall schedule add nightly triage --cron '0 3 * * *' --timezone Europe/Berlin
  dotcall schedule list`,
		a.scheduleAddCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the schedules, with their next and last runs", Example: `  dotcall schedule list`,
			Args: cobra.NoArgs, RunE: a.withServer(a.listSchedules),
		},
		&cobra.Command{
			Use: "run NAME", Short: "Run a schedule now, in this command, and print its result", Example: `  dotcall schedule run nightly`,
			Args: cobra.ExactArgs(1), RunE: a.withServer(a.runSchedule),
		},
		change("pause", "Stop a schedule from starting runs", "Paused", func(ctx context.Context, name string) error { return a.admin().PauseSchedule(ctx, name, true) }),
		change("resume", "Let a paused schedule start runs again", "Resumed", func(ctx context.Context, name string) error {
			defer a.warnIfUnserved(ctx)
			return a.admin().PauseSchedule(ctx, name, false)
		}),
		change("remove", "Remove a schedule, and stop its run", "Removed", func(ctx context.Context, name string) error { return a.admin().RemoveSchedule(ctx, name) }),
	)
}

func (a *app) scheduleAddCommand() *cobra.Command {
	var s admin.Schedule
	var input string
	cmd := &cobra.Command{
		Use: "add NAME SCRIPT --cron EXPRESSION", Short: "Add a schedule, or replace the settings of one",
		Example: `  dotcall schedule add nightly triage --cron '0 3 * * *' --timezone Europe/Berlin --input '{"days": 30}'
  dotcall schedule add watch checkStock --cron '@every 15m'`,
		Args: cobra.ExactArgs(2),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			if s.Cron == "" {
				return usageErrorf(`say when it runs, like --cron '0 3 * * *'`)
			}
			value, err := a.readJSON("the contents of --input", input, true)
			if err != nil {
				return err
			}
			s.Name, s.Script, s.Input = args[0], strings.TrimPrefix(args[1], "executor.saved."), value.JSON()
			if s, err = a.admin().AddSchedule(ctx, s); err != nil {
				return err
			}
			a.warnIfUnserved(ctx)
			return a.report(s, "%s runs %s. Next: %s.", s.Name, s.Script, nextText(s))
		}),
	}
	f := cmd.Flags()
	f.StringVar(&s.Cron, "cron", "", "when it runs: an `expression` of five fields, @daily and the like, or @every 15m")
	f.StringVar(&s.Timezone, "timezone", "", "the `zone` of those times, like Europe/Berlin (default UTC)")
	f.StringVar(&input, "input", "{}", "the script's input, as `JSON` or @FILE")
	f.Var(duration(&s.ApprovalTime), "approval-time", "how long a write outside the grant waits (default 7d)")
	return cmd
}

func (a *app) warnIfUnserved(ctx context.Context) {
	if served, err := a.srv.IsServed(ctx); err == nil && !served {
		a.warnf("no server is up, and schedules run only under one. Start `dotcall serve`")
	}
}

func inZone(s admin.Schedule, t time.Time) string {
	if zone, err := time.LoadLocation(s.Timezone); err == nil {
		t = t.In(zone)
	}
	return t.Format(time.DateTime + " MST")
}

func nextText(s admin.Schedule) string {
	if s.Paused {
		return "paused"
	}
	return inZone(s, s.Next)
}

func (a *app) listSchedules(ctx context.Context, _ []string) error {
	schedules, err := a.admin().Schedules(ctx)
	if err != nil {
		return err
	}
	if len(schedules) > 0 {
		a.warnIfUnserved(ctx)
	}
	return printList(a, schedules, "There are no schedules. Add one with `dotcall schedule add`.", "SCHEDULE\tSCRIPT\tCRON\tNEXT\tLAST\tNOTE", func(s admin.Schedule) []string {
		last := "never"
		if s.Last.ID != "" {
			last = fmt.Sprintf("%s %s %s", inZone(s, s.Last.Started), s.Last.Status, s.Last.ID)
		}
		return []string{s.Name, s.Script, s.Cron, nextText(s), last, cmp.Or(s.Last.Trouble, s.Gap.String())}
	})
}

// runSchedule leaves a write outside the grant waiting, as a run at its due time would.
func (a *app) runSchedule(ctx context.Context, args []string) error {
	s, err := a.admin().RunSchedule(ctx, args[0])
	if err != nil {
		return err
	}
	busy := a.showProgress("Running")
	run, err := a.srv.Runs().Await(ctx, s.Caller(), s.Last.ID, runs.Watch{Until: runs.AnyPending, Progress: busy.set})
	busy.stop()
	switch {
	case err != nil:
		return err
	case run.Status.Finished():
		if err := a.admin().SettleSchedule(ctx, s.Name); err != nil {
			a.warnf("%v", err)
		}
		return a.printRun(ctx, s.Caller(), run, false, nil)
	case len(run.Pending) == 0:
		return ctx.Err()
	}
	if err := a.showRun(run, false); err != nil {
		return err
	}
	return exitError{exitNotApproved, fmt.Errorf("%s waits for approval of %s. Answer with `dotcall approve`", run.RunID, run.Pending[0].Headline())}
}
