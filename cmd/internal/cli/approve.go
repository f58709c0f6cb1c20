package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func (a *app) approveCommand() *cobra.Command {
	var yes, forRun, forCaller, always bool
	var answer string
	cmd := &cobra.Command{
		Use:   "approve [APPROVAL_ID...]",
		Short: "Approve writes that wait; with no id, go through them all",
		Long: `Approve writes that wait; with no id, go through them all.

If a run's process has ended and no server is up, the run goes on here.`,
		Example: `  dotcall approve
  dotcall approve ap_4xk2m7q9w3n5r8t6v2yb --for-run`,
		RunE: a.withServer(func(ctx context.Context, ids []string) error {
			d := runs.Decision{Ruling: runs.Approved, Span: runs.Once}
			switch {
			case forRun:
				d.Span = runs.ForRun
			case forCaller:
				d.Span = runs.ForCaller
			case always:
				d.Span = runs.Always
			}
			if answer != "" {
				d.Form = json.RawMessage(answer)
				if !isObject(d.Form) {
					return usageErrorf("--answer must be a JSON object")
				}
			}
			return a.decideEach(ctx, ids, d, yes)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask")
	cmd.Flags().BoolVar(&forRun, "for-run", false, "also approve this tool for the rest of its run")
	cmd.Flags().BoolVar(&forCaller, "for-caller", false, "also save a rule that allows this tool, for this caller, with these path arguments")
	cmd.Flags().BoolVar(&always, "always", false, "also save a rule that allows this tool, for every caller")
	cmd.Flags().StringVar(&answer, "answer", "", "the `JSON` answer to an upstream's own question")
	cmd.MarkFlagsMutuallyExclusive("for-run", "for-caller", "always")
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "deny [APPROVAL_ID...]",
		Short: "Deny writes that wait; with no id, go through them all",
		Example: `  dotcall deny ap_4xk2m7q9w3n5r8t6v2yb
  dotcall deny --yes`,
		RunE: a.withServer(func(ctx context.Context, ids []string) error {
			return a.decideEach(ctx, ids, runs.Decision{Ruling: runs.Denied}, yes || len(ids) > 0)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "don't ask")
	return cmd
}

// decideEach shows each approval, and decides it as given or as the person then says.
func (a *app) decideEach(ctx context.Context, ids []string, given runs.Decision, yes bool) error {
	approvals, err := a.findApprovals(ctx, ids)
	if err != nil {
		return err
	}
	if len(approvals) == 0 {
		return a.report([]runs.Approval{}, "Nothing waits for approval.")
	}
	if !yes && !a.interactive() {
		if err := a.showApprovals(approvals); err != nil {
			return err
		}
		return exitError{exitNotApproved, errors.New("nothing was decided: a person has to confirm this, so run it in a terminal")}
	}
	if len(ids) == 0 { // going through all, the owner's own are no reason to stop
		approvals = slices.DeleteFunc(approvals, func(approval runs.Approval) bool {
			err := runs.MayDecide(a.actor(), approval, given.Ruling)
			if err != nil {
				a.warnf("%s was skipped: %v", approval.ID, err)
			}
			return err != nil
		})
	}
	late, continued := make([]error, len(approvals)), map[string]bool{}
	for i, approval := range approvals {
		if approvals[i], late[i] = a.decideOne(ctx, approval.ID, given, yes); late[i] != nil && !errors.Is(late[i], errDecided) {
			return errors.Join(late[i], a.continueRuns(ctx, approvals[:i], continued))
		}
	}
	err = a.continueRuns(ctx, approvals, continued)
	for i, approval := range approvals {
		// Going through all, an earlier answer may have covered it. Or the same answer was given again, to go on with its run.
		if len(ids) > 0 && (!continued[approval.RunID] || approval.Decision == nil || approval.Decision.Ruling != given.Ruling) {
			err = errors.Join(err, late[i])
		}
	}
	if a.json {
		return errors.Join(a.printJSON(approvals), err)
	}
	return err
}

var errDecided = errors.New("it no longer waits, so nothing was changed")

func (a *app) decideOne(ctx context.Context, id string, d runs.Decision, yes bool) (runs.Approval, error) {
	manager := a.srv.Runs()
	approval, err := manager.Approval(ctx, id)
	if err != nil {
		return approval, err
	}
	if approval.Decision != nil {
		return approval, fmt.Errorf("%s was already %s: %w", id, approval.Decision.Ruling, errDecided)
	}
	if !yes {
		if d, err = a.confirmAs(ctx, approval, d); err != nil || d.Ruling == "" {
			return approval, err
		}
	}
	decided, err := manager.DecideAs(ctx, a.actor(), []runs.Approval{approval}, d)
	if err != nil {
		return approval, err
	}
	if len(decided) == 0 {
		return approval, fmt.Errorf("%s has expired or was just decided: %w", id, errDecided)
	}
	if !a.json {
		a.printf("%s %s: %s\n", d.Ruling, id, approval.Headline())
	}
	if !a.json && d.Span == runs.ForCaller && approval.Form == nil {
		a.printf("saved the rule: allow %s\n", toolsproxy.Visible(approval.NarrowRule().Name()))
	}
	return manager.Approval(ctx, id)
}

func (a *app) findApprovals(ctx context.Context, ids []string) ([]runs.Approval, error) {
	if len(ids) == 0 {
		return a.srv.Runs().Pending(ctx)
	}
	approvals := make([]runs.Approval, len(ids))
	for i, id := range ids {
		var err error
		if approvals[i], err = a.srv.Runs().Approval(ctx, id); err != nil {
			return nil, err
		}
	}
	return approvals, nil
}

func (a *app) showApprovals(approvals []runs.Approval) error {
	if a.json {
		return a.printJSON(approvals)
	}
	for _, approval := range approvals {
		a.printf("%s\n", approvalText(approval))
	}
	return nil
}

// approvalText shows all of an approval, with nothing shortened.
func approvalText(approval runs.Approval) string {
	text := fmt.Sprintf("%s\n  %s, in %s of %s\n", approval.Headline(), approval.ID, approval.RunID, toolsproxy.Visible(approval.Caller))
	if !approval.DataFrom.IsZero() {
		text += "  " + dataAge(approval) + "\n"
	}
	for _, caution := range approval.Cautions() {
		text += "  " + toolsproxy.Visible(caution) + "\n"
	}
	if approval.Link != "" {
		approval.Form = nil // it has no fields
	}
	for _, part := range []struct {
		label string
		value json.RawMessage
	}{{"arguments", approval.Arguments}, {"options", approval.Options}, {"it wants an answer like", approval.Form}} {
		var pretty bytes.Buffer
		if json.Indent(&pretty, part.value, "  ", "  ") == nil {
			text += fmt.Sprintf("  %s: %s\n", part.label, &pretty)
		}
	}
	if approval.Request != "" {
		text += "  request:\n" + indent(indent(approval.Request)) + "\n"
	}
	return text
}

func dataAge(approval runs.Approval) string {
	return fmt.Sprintf("the data behind it is up to %v old", max(time.Second, time.Since(approval.DataFrom).Round(time.Second)))
}

func (a *app) showQuestion(approval runs.Approval) {
	headline, rest, _ := strings.Cut(approvalText(approval), "\n")
	fmt.Fprintf(a.Stderr, "\n%s\n", a.paint(a.Stderr, bold, headline))
	a.notef("%s", rest)
}

// confirmAs asks before a decision that the command line already gave.
func (a *app) confirmAs(ctx context.Context, approval runs.Approval, given runs.Decision) (runs.Decision, error) {
	if given.Ruling == runs.Approved && given.Span == runs.Once && given.Form == nil {
		return a.confirm(ctx, approval, true)
	}
	question := "Approve it?"
	switch {
	case given.Ruling == runs.Denied:
		question = "Deny it?"
	case given.Span == runs.ForRun:
		question = "Approve it, and this tool for the rest of its run?"
	case given.Span == runs.Always:
		question = "Approve it, and this tool from now on, for every caller?"
	case given.Span == runs.ForCaller:
		question = "Approve it, and from now on " + toolsproxy.Visible(approval.NarrowRule().Name()) + "?"
	}
	a.showQuestion(approval)
	answer, err := a.prompt(ctx, question+" [y/N]")
	if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return runs.Decision{}, err
	}
	return given, err
}

// confirm shows an approval and asks for a decision. Where it may be skipped, an empty one means that.
func (a *app) confirm(ctx context.Context, approval runs.Approval, maySkip bool) (runs.Decision, error) {
	a.showQuestion(approval)
	question := "Approve? [y]es, [n]o, this tool for the [r]un, "
	spans := map[string]runs.Span{"y": runs.Once, "yes": runs.Once, "r": runs.ForRun, "run": runs.ForRun, "a": runs.Always, "always": runs.Always}
	if approval.Narrow != "" {
		question += "for this [c]aller with these path arguments, "
		spans["c"], spans["caller"] = runs.ForCaller, runs.ForCaller
	}
	question += "[a]lways for every caller"
	if approval.ByOther {
		question = "Approve? [y]es, [n]o, this tool for the [r]un"
	}
	if approval.Form != nil {
		question = "Type the answer as a JSON object, or [n]o"
	}
	if approval.Link != "" {
		question = "Open the link in your browser and finish there. Go on? [y]es, [n]o"
	}
	if maySkip {
		question += ", [s]kip"
	}
	for {
		answer, err := a.prompt(ctx, question+":")
		if err != nil {
			return runs.Decision{}, err
		}
		d := runs.Decision{Ruling: runs.Approved}
		switch word := strings.ToLower(answer); {
		case word == "n" || word == "no":
			d.Ruling = runs.Denied
		case maySkip && (word == "s" || word == "skip"):
			d.Ruling = ""
		case approval.Link != "" && spans[word] == runs.Once:
		case approval.Form != nil && isObject([]byte(answer)):
			d.Form = json.RawMessage(answer)
		case approval.Form == nil && spans[word] != "":
			d.Span = spans[word]
		default:
			continue
		}
		return d, nil
	}
}

func isObject(text []byte) bool {
	return json.Valid(text) && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}
