package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// runFlags are what run and call share.
type runFlags struct {
	yes, dryRun, plan bool
	from, input, out  string
	files             []string
	generated         bool // the code is ours, so its line numbers would tell nothing
}

// addTo takes the name of what --input and --file fill in.
func (f *runFlags) addTo(cmd *cobra.Command, filled string) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "approve every write without asking")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "make the reads, and only list the writes")
	cmd.Flags().BoolVar(&f.plan, "plan", false, "a dry run in which each write gives a stand-in for its answer")
	cmd.Flags().StringVar(&f.from, "from", "", "continue the ended run with this `id`, and repeat none of its writes")
	cmd.Flags().StringVar(&f.input, "input", "", filled+", as `JSON`, @FILE, or - for standard input")
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "put a file in "+filled+", as `ARGUMENT=PATH` (repeatable)")
	cmd.Flags().StringVar(&f.out, "out", "", "save the result's files in this `folder`")
}

func (a *app) runCommand() *cobra.Command {
	var code string
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [FILE | -e CODE]",
		Short: "Run a script, and print its result",
		Example: `  dotcall run --demo -e 'return await tools.demo.books.list()'
  dotcall run report.js --dry-run
  dotcall run report.js --input '{"year": 2026}' --file sales=sales.csv --out reports
  dotcall run mended.js --from run_7hq2m4x9w3n5r8t6v2yb
  echo 'return 1 + 1' | dotcall run`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			if code != "" && len(args) > 0 {
				return usageErrorf("give a file or -e, not both")
			}
			if err := checkStdin(code == "" && append(args, "-")[0] == "-", flags.input, flags.files); err != nil {
				return err
			}
			script, err := a.readScript(code, args, flags.from != "")
			if err != nil {
				return err
			}
			input, err := a.readScriptInput(flags)
			if err != nil {
				return err
			}
			return a.runScript(ctx, script, input, flags)
		}),
	}
	cmd.Flags().StringVarP(&code, "eval", "e", "", "the script's `code`")
	flags.addTo(cmd, "the script's input")
	return cmd
}

// readScript returns "" where a run that continues another is given no code, and so takes that run's.
func (a *app) readScript(code string, args []string, continues bool) (string, error) {
	switch {
	case code != "":
		_, err := decodeText("the code", []byte(code))
		return code, err
	case len(args) == 0 && a.interactive() && continues:
		return "", nil
	case len(args) == 0 && a.interactive():
		return "", usageErrorf("give a file, or the code with -e")
	}
	path := append(args, "-")[0]
	data, err := a.readText(path, a.maxScript())
	switch {
	case err != nil || len(bytes.TrimSpace(data)) > 0:
		return string(data), err
	case len(args) == 0 && continues:
		return "", nil
	}
	return "", usageErrorf("%s is empty, so there is nothing to run", inputName(path))
}

// readScriptInput gives undefined without --input and --file.
func (a *app) readScriptInput(flags runFlags) (sandbox.Value, error) {
	if flags.input == "" && len(flags.files) == 0 {
		return sandbox.Value{}, nil
	}
	value, err := a.readJSON("the contents of --input", cmp.Or(flags.input, "{}"), len(flags.files) > 0)
	if err != nil {
		return sandbox.Value{}, err
	}
	return a.withFiles(value, flags.files)
}

// maxScript stops an endless input. The limit on code itself comes later, with its own error.
func (a *app) maxScript() int64 { return max(64<<20, 4*a.options.Limits.Script.Code) }

func (a *app) runScript(ctx context.Context, code string, input sandbox.Value, flags runFlags) error {
	var folder *os.Root
	if flags.out != "" {
		var err error
		if folder, err = openOutFolder(flags.out); err != nil {
			return err
		}
		defer folder.Close()
	}
	manager, caller := a.srv.Runs(), server.LocalCaller()
	id, err := manager.Start(ctx, runs.Request{Caller: caller, Code: code, Input: input, From: flags.from, DryRun: flags.dryRun, Plan: flags.plan, Wording: server.ForCommandLine})
	if err != nil {
		return err
	}
	// Stopping the run, and not leaving it, is what lists the writes that it made.
	var stopped error
	for waiting, until := ctx, runs.AnyPending; ; {
		busy := a.showProgress("Running")
		run, err := manager.Await(waiting, caller, id, runs.Watch{Until: until, Progress: busy.set})
		busy.stop()
		if err != nil {
			return err
		}
		if run.Status.Finished() {
			if flags.generated && run.Error != nil {
				failure := *run.Error
				failure.Message = strings.Replace(failure.Message, "the option {validate: false}", "--no-validate", 1)
				failure.Line, run.Error = 0, &failure
			}
			saveErr := a.saveFiles(folder, run) // first, since a closed pipe ends the process
			return cmp.Or(a.printRun(context.WithoutCancel(ctx), caller, run, folder != nil, stopped), saveErr)
		}
		if stopped = ctx.Err(); stopped == nil {
			until, stopped = a.answerOrWait(ctx, run.Pending, flags.yes)
		}
		if stopped != nil {
			waiting, until = context.WithoutCancel(ctx), func([]runs.Approval) bool { return false }
			if err := manager.Cancel(waiting, id); err != nil {
				return err
			}
		}
	}
}

// answerOrWait answers a question, and returns what to wait for next. One that only someone else can approve is left to them.
func (a *app) answerOrWait(ctx context.Context, pending []runs.Approval, yes bool) (until func([]runs.Approval) bool, err error) {
	if i := slices.IndexFunc(pending, func(p runs.Approval) bool { return !p.ByOther }); i >= 0 {
		return runs.AnyPending, a.answer(ctx, pending[i], yes)
	}
	if !yes && !a.interactive() {
		return nil, exitError{exitNotApproved, fmt.Errorf("%s needs someone else's approval, so it was not sent. Pass --yes to wait for that", pending[0].Headline())}
	}
	a.notef("%s waits for someone else to approve it in the console, as %s.\n", pending[0].Headline(), pending[0].ID)
	return func(now []runs.Approval) bool {
		return slices.ContainsFunc(now, func(p runs.Approval) bool {
			return !slices.ContainsFunc(pending, func(told runs.Approval) bool { return told.ID == p.ID })
		})
	}, nil
}

func (a *app) answer(ctx context.Context, approval runs.Approval, yes bool) error {
	actor, d := a.actor(), runs.Decision{Ruling: runs.Approved, Span: runs.ForRun}
	switch {
	case a.interactive() && (!yes || approval.Form != nil):
		var err error
		if d, err = a.confirm(ctx, approval, false); err != nil {
			return err
		}
	case !yes && approval.Link != "":
		return exitError{exitNotApproved, fmt.Errorf("there is no terminal to ask on, so run this in one. %s", approval.Headline())}
	case !yes && approval.Reason != "":
		return exitError{exitNotApproved, fmt.Errorf("%s needs approval, and there is no terminal to ask on, so it was not sent. %s Pass --yes to approve", approval.Headline(), approval.Reason)}
	case !yes:
		return exitError{exitNotApproved, fmt.Errorf("%s needs approval, and there is no terminal to ask on, so it was not sent. Pass --yes to approve, or --dry-run to see the writes", approval.Headline())}
	default:
		actor.Name += " with --yes"
		if approval.Form != nil {
			d.Ruling = runs.Denied // --yes can't fill in a form
		}
	}
	decided, err := a.srv.Runs().DecideAs(ctx, actor, []runs.Approval{approval}, d)
	if err != nil && toolsproxy.Classify(err).Name == sources.ArgumentError {
		a.warnf("%v", err) // it still waits, so it is asked again
		return nil
	}
	if err == nil && len(decided) == 0 && !yes {
		a.warnf("%s had expired or was decided elsewhere, so your answer didn't count", approval.ID)
	}
	return err
}

// printRun prints a finished run, and returns its error, or why it was stopped.
func (a *app) printRun(ctx context.Context, caller toolsproxy.Caller, run *runs.Run, saved bool, stopped error) error {
	if run.Status == runs.Completed && len(run.Truncated) > 0 { // a person or a pipe can take all of it
		whole, err := a.srv.Runs().Result(ctx, caller, run.RunID)
		if err != nil {
			return err
		}
		run.Result, run.Truncated, run.Next = whole.JSON, nil, ""
	}
	if err := a.showRun(run, saved); err != nil || run.Error == nil {
		return err
	}
	if stopped != nil {
		return stopped
	}
	var failure error = &sources.Error{Name: sources.ErrorName(run.Error.Name), Message: run.Error.Error()}
	if run.Error.Line > 0 {
		failure = fmt.Errorf("line %d: %w", run.Error.Line, failure)
	}
	if run.Error.Name == string(sources.DeniedError) {
		return exitError{exitNotApproved, failure}
	}
	return failure
}

// showRun writes the bytes of a result that is one Blob, unless --out has saved them.
func (a *app) showRun(run *runs.Run, saved bool) error {
	if a.json {
		return a.printJSON(run)
	}
	for _, line := range run.Logs {
		a.notef("%s\n", line)
	}
	for _, warning := range run.Warnings {
		a.warnf("%s", warning)
	}
	for _, write := range run.Writes {
		outcome := string(write.Outcome)
		if write.Reused != "" {
			outcome = toolsproxy.Reused
		}
		a.notef("write %s: %s %s\n", outcome, write.Tool, write.Arguments)
	}
	if run.Error != nil && run.Next != "" {
		a.notef("%s\n", run.Next)
	}
	if run.Result == nil {
		return nil
	}
	if isOneBlob(run) && !saved {
		if _, shown := terminalOf(a.Stdout); !shown {
			_, err := a.Stdout.Write(run.Blobs[0].Data)
			return err
		}
		a.notef("The result is bytes. To save them, add > FILE or --out FOLDER.\n")
	}
	return a.printJSON(run.Result)
}
