package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func (a *app) showReport(ctx context.Context, id string) error {
	r, err := a.srv.Runs().Report(ctx, id)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(r)
	}
	a.printf("%s, %s, by %s, started %s", r.ID, r.Status, toolsproxy.Visible(r.Caller), r.Started.Local().Format(time.DateTime))
	if !r.Finished.IsZero() {
		a.printf(", took %v", r.Finished.Sub(r.Started).Round(time.Millisecond))
	}
	if r.DeletedBy != "" {
		a.printf(", deleted by %s on %s", toolsproxy.Visible(r.DeletedBy), r.Deleted.Local().Format(time.DateTime))
	}
	if r.From != "" {
		a.printf(", continuing %s", r.From)
	}
	if r.Script != "" {
		a.printf(", running %s", r.Script)
	}
	section := func(title, text string) {
		if text != "" {
			a.printf("\n%s\n%s\n", title, indent(text))
		}
	}
	a.printf("\n")
	section("Code", r.Code)
	section("Input", r.Input)
	section("Logs", strings.Join(r.Reply.Logs, "\n"))
	section("Warnings", strings.Join(r.Reply.Warnings, "\n"))
	section("Result", string(r.Reply.Result))
	if r.Reply.Error != nil {
		section("Error", r.Reply.Error.Error())
	}
	answers, err := a.srv.Runs().As(a.actor()).Answers(ctx, id, r.Calls)
	if err != nil {
		return err
	}
	var calls, waiting []string
	for _, call := range r.Calls {
		calls = append(calls, callText(call, answers[call.Seq]))
	}
	for _, approval := range r.Approvals {
		if approval.Decision == nil {
			waiting = append(waiting, approval.ID+"  "+approval.Headline())
		}
		if approval.Decision == nil && !approval.DataFrom.IsZero() {
			waiting = append(waiting, "  "+dataAge(approval))
		}
	}
	section("Calls", strings.Join(calls, "\n"))
	section("Waiting for `dotcall approve`", strings.Join(waiting, "\n"))
	return nil
}

func callText(c toolsproxy.CallRecord, answer runs.Answer) string {
	facts := []string{string(c.Outcome)}
	if c.Status != 0 {
		facts = append(facts, "HTTP "+strconv.Itoa(c.Status))
	}
	if c.Took > 0 {
		facts = append(facts, (c.Took - c.Asked).Round(100*time.Microsecond).String(), humanize.IBytes(uint64(c.Bytes)))
	}
	if c.Pages > 0 {
		facts = append(facts, fmt.Sprint(c.Pages, " pages"))
	}
	if c.Retries > 0 {
		facts = append(facts, english.Plural(c.Retries, "retry", "retries"))
	}
	if c.Rule != "" && c.DecidedBy != "rule "+c.Rule && c.DecidedBy != "" {
		facts = append(facts, "asked by rule "+c.Rule)
	}
	if c.Decision == toolsproxy.Unanswered {
		facts = append(facts, "unanswered until "+c.DecidedBy)
	} else if c.DecidedBy != "" {
		facts = append(facts, c.Decision+" by "+c.DecidedBy)
	} else if c.Decision != "" {
		facts = append(facts, c.Decision)
	}
	if c.Launched != "" {
		facts = append(facts, "started "+c.Launched)
	}
	if c.Within != "" {
		facts = append(facts, "made by "+c.Within)
	}
	if c.Repeats != "" {
		facts = append(facts, "the same as "+c.Repeats)
	}
	lines := []string{fmt.Sprintf("%d. %s: %s", c.Seq, c.Tool, strings.Join(facts, ", ")), c.Method + " " + c.URL, string(c.Arguments), c.Error}
	switch {
	case answer.Missing != "":
		lines = append(lines, "answer: "+answer.Missing)
	case answer.Shortened:
		lines = append(lines, "answer, shortened: "+string(answer.JSON))
	case answer.JSON != nil:
		lines = append(lines, "answer: "+strings.TrimSpace(string(answer.JSON)))
	}
	lines = slices.DeleteFunc(append(lines, c.Warnings...), func(line string) bool { return strings.TrimSpace(line) == "" || line == "{}" })
	for i, line := range lines {
		lines[i] = toolsproxy.Visible(line)
	}
	return strings.Join(lines, "\n   ")
}
