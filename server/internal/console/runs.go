package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	runsPerPage  = 50
	callsPerPage = 200
)

type runList struct {
	Filter runs.Filter
	// Since and Until are as they were typed, and End is what Until means.
	Since, Until string
	End          time.Time
	// Filtered says that a filter is set, and Searched that it reads the calls, which is too much work to repeat every second.
	Filtered, Searched bool

	Sources []toolsproxy.SourceInfo
	Runs    []runs.Summary
	Older   string
}

// SourceIsGone says that the filter names a source that isn't among the choices. The overview links to removed ones too.
func (l runList) SourceIsGone() bool {
	return l.Filter.Source != "" && !slices.ContainsFunc(l.Sources, func(s toolsproxy.SourceInfo) bool { return s.Namespace == l.Filter.Source })
}

func (req *request) runs() (err error) {
	list := runList{Since: req.query("since"), Until: req.query("until"), Filter: runs.Filter{
		Find: req.query("find"), Tool: req.query("tool"), Writes: req.query("writes") != "",
		Status: runs.Status(req.query("status")), Source: req.query("source"), Caller: req.query("caller"),
	}}
	if list.Sources, err = req.Proxy.Sources(req.ctx, req.caller()); err != nil {
		return err
	}
	f := &list.Filter
	if err := cmp.Or(f.SetPeriod(list.Since, list.Until, time.Now()), f.Check()); err != nil {
		return req.retry(err, func(req *request) error { return req.show("runs", "Runs", list) })
	}
	list.End, list.Filtered, list.Searched = f.Before, *f != runs.Filter{}, f.Find != "" || f.Tool != "" || f.Writes
	if before, err := strconv.ParseInt(req.query("before"), 10, 64); err == nil {
		f.Before = time.UnixMicro(before)
	}
	f.Limit = runsPerPage + 1
	if list.Runs, err = req.journal.List(req.ctx, list.Filter); err != nil {
		return err
	}
	if len(list.Runs) > runsPerPage { // the next page starts at the run that this one leaves out
		list.Older = req.linkWith("before", fmt.Sprint(list.Runs[runsPerPage].Started.UnixMicro()+1))
		list.Runs = list.Runs[:runsPerPage]
	}
	return req.show("runs", "Runs", list)
}

// A runView is one run as a page shows it.
type runView struct {
	*runs.Report
	Proof      string
	Cards      []card
	Took       time.Duration
	Bars       []bar
	Pager      pager
	Logs       string
	Files      []runs.File
	FailedLine int
	Details    json.RawMessage // the error's own fields
}

func (req *request) viewRun(id string) (*runView, error) {
	report, err := req.journal.Report(req.ctx, id)
	if err != nil {
		return nil, err
	}
	waiting := slices.DeleteFunc(slices.Clone(report.Approvals), func(a runs.Approval) bool { return a.Decision != nil })
	for i, a := range waiting {
		if a.Sensitive { // a report doesn't show what is asked
			if waiting[i], err = req.journal.Approval(req.ctx, a.ID); err != nil {
				return nil, err
			}
		}
	}
	view := &runView{
		Report: report, Proof: req.session.Proof, Cards: req.cards(waiting), Pager: req.pager(callsPerPage, len(report.Calls)),
		Took: lengthOf(report), Logs: strings.Join(report.Reply.Logs, "\n"), Files: filesOf(report),
	}
	calls := report.Calls[view.Pager.First-1 : view.Pager.Last]
	answers, err := req.journal.Answers(req.ctx, id, calls)
	if err != nil {
		return nil, err
	}
	view.Bars = waterfall(calls, answers, report.Started, view.Took)
	if failure := report.Reply.Error; failure != nil {
		view.FailedLine = failure.Line
		if len(failure.Fields) > 0 {
			view.Details, err = json.Marshal(failure.Fields)
		}
	}
	return view, err
}

// lengthOf measures an unfinished run to the end of its calls, so that its page stays the same while nothing happens.
func lengthOf(report *runs.Report) (length time.Duration) {
	if report.Status.Finished() {
		length = report.Finished.Sub(report.Started)
	}
	for _, call := range report.Calls {
		length = max(length, call.Started.Sub(report.Started)+call.Waited+call.Took)
	}
	return length
}

func (req *request) run() error {
	view, err := req.viewRun(req.r.PathValue("id"))
	if err != nil {
		return err
	}
	view.Pager = view.Pager.at("/runs/" + url.PathEscape(view.ID))
	return req.show("run", "Run", view)
}

func (req *request) exportRun() error {
	report, err := req.journal.Report(req.ctx, req.r.PathValue("id"))
	if err != nil {
		return err
	}
	export := struct {
		*runs.Report
		Whole json.RawMessage `json:"wholeResult,omitempty"`
	}{Report: report}
	if report.Whole != nil {
		export.Whole = report.Whole.JSON
	}
	req.w.Header().Set("Content-Disposition", `attachment; filename="`+report.ID+`.json"`)
	return req.sendJSON(export)
}

func (req *request) cancelRun() error {
	id := req.r.PathValue("id")
	if err := req.journal.Cancel(req.ctx, id); err != nil {
		return err
	}
	return req.done("/runs/"+url.PathEscape(id), "Asked the run to stop.")
}

func (req *request) deleteRun() error {
	id := req.r.PathValue("id")
	if err := req.Runs.Delete(req.ctx, req.actor, id); err != nil {
		return err
	}
	return req.done("/runs/"+url.PathEscape(id), "Deleted the run.")
}
