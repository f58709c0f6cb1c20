package console

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A verdict is how an approval ended, and what became of its call. The zero value says that it still waits.
type verdict struct {
	Ruling runs.Ruling `json:"ruling"`
	Text   string      `json:"text"`
	// Outcome is a word or two, in the colour of Tone. Only a call that is done is good.
	Outcome string `json:"outcome"`
	Tone    string `json:"tone"`
	Error   string `json:"error"`
	// Open says that the outcome may still change.
	Open bool `json:"open"`
}

func (req *request) verdictOf(a runs.Approval) verdict {
	d := a.Decision
	if d == nil && time.Now().Before(a.Expires) {
		return verdict{}
	} else if d == nil {
		d = &runs.Decision{Ruling: runs.Expired}
	}
	v := verdict{Ruling: d.Ruling, Outcome: string(d.Ruling), Text: map[runs.Ruling]string{
		runs.Approved: "Approved", runs.Denied: "Denied", runs.Declined: "Declined",
		runs.Expired: "Expired before anyone answered", runs.Closed: "Closed before anyone answered",
	}[d.Ruling]}
	if d.Ruling == runs.Approved && a.Form != nil {
		v.Text = "Answered"
	}
	v.Text += map[runs.Span]string{runs.ForRun: " for the run", runs.ForCaller: " for this caller and path", runs.Always: " for good"}[d.Span]
	if d.By != "" {
		v.Text += " by " + d.By
	}
	if d.Ruling != runs.Approved {
		return v
	}
	if report, err := req.outcomes(a.RunID); err != nil {
		v.Outcome, v.Tone, v.Error, v.Open = "unknown", "warn", "The journal can't be read: "+req.explain(err), true
	} else {
		v.setOutcome(report, a.Seq)
	}
	return v
}

func (v *verdict) setOutcome(report *runs.Report, seq int) {
	call := toolsproxy.CallRecord{Outcome: toolsproxy.Skipped}
	if i := slices.IndexFunc(report.Calls, func(c toolsproxy.CallRecord) bool { return c.Seq == seq }); i >= 0 {
		call = report.Calls[i]
	}
	goesOn := !report.Status.Finished()
	v.Error = call.Error
	switch {
	case call.Outcome == toolsproxy.Done:
		v.Outcome, v.Tone = "done", "good"
	case call.Outcome == toolsproxy.Failed:
		v.Outcome, v.Tone = "failed", "bad"
		if call.Status >= 400 {
			v.Outcome = fmt.Sprint("failed, ", call.Status)
		}
	case goesOn && call.Error == "":
		v.Outcome, v.Open = "under way", true
	case call.Outcome == toolsproxy.Unknown: // the run's next life may send it again
		v.Outcome, v.Tone, v.Open, v.Error = "unknown", "warn", goesOn, "It was sent, and may have taken effect. "+call.Error
	default:
		v.Outcome, v.Tone, v.Open = "never sent", "warn", goesOn
		if failure := report.Reply.Error; v.Error == "" && failure != nil {
			v.Error = failure.Error()
		}
	}
}

// outcomes reads a run once in a request, however many of its approvals a page shows.
func (req *request) outcomes(runID string) (*runs.Report, error) {
	if report := req.reports[runID]; report != nil {
		return report, nil
	}
	report, err := req.journal.Report(req.ctx, runID)
	if err != nil {
		return nil, err
	}
	if req.reports == nil {
		req.reports = map[string]*runs.Report{}
	}
	req.reports[runID] = report
	return report, nil
}

// waiting tells the script what waits, and what became of the approvals that it asks about.
func (req *request) waiting() error {
	pending, err := req.journal.Pending(req.ctx)
	if err != nil {
		return err
	}
	answer := struct {
		IDs     []string           `json:"ids"`
		Runs    map[string]string  `json:"runs"` // by the id of an approval
		Settled map[string]verdict `json:"settled"`
		// A page that was open while its person signed in again goes on with these.
		Who   string `json:"who"`
		Proof string `json:"proof"`
	}{[]string{}, map[string]string{}, map[string]verdict{}, req.session.Who(), req.session.Proof}
	for _, a := range pending {
		answer.IDs, answer.Runs[a.ID] = append(answer.IDs, a.ID), a.RunID
	}
	for _, id := range req.r.URL.Query()["shown"] {
		if answer.Runs[id] != "" {
			continue
		}
		a, err := req.journal.Approval(req.ctx, id)
		if errors.Is(err, runs.ErrNotFound) {
			answer.Settled[id] = verdict{Ruling: runs.Closed, Text: "No longer in the journal", Outcome: "gone"}
		} else if err != nil {
			return err
		} else if verdict := req.verdictOf(a); verdict.Ruling != "" {
			answer.Settled[id] = verdict
		}
	}
	return req.sendJSON(answer)
}
