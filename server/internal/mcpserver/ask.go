package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	// From this protocol version on, a server asks by answering "input required", and the client calls again.
	retryProtocol = "2026-07-28"
	// maxRounds stays under the nine or ten at which clients give up on a call.
	maxRounds = 8

	// A question holds so many calls, to so many tools, that its summary can name each tool.
	maxInQuestion, maxTools = 500, 12
	questionLength          = 3000
	// wholeLength is for a question that may not be shortened, such as one with code. It goes alone.
	wholeLength = 30_000
	seeWhole    = " `dotcall approve` and the console show it whole."
	questionKey = "approval"
	spanField   = "scope"
	// stateLife outlasts an approval, so that a late answer still finds its run.
	stateLife = 24 * time.Hour
)

// A question is what the client was asked.
type question struct {
	RunID     string   `json:"runId"`
	Approvals []string `json:"approvals"`
	Upstream  bool     `json:"upstream"` // it is a source's own question
	Rounds    int      `json:"rounds"`
	Connect   bool     `json:"connect,omitempty"` // it only offered a link
}

func (r *request) hasForms() bool {
	capabilities := r.req.ClientCapabilities()
	if r.opts.Mode != Elicit || capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil
}

// forClient leaves out the approvals for which no answer of the client counts.
func forClient(pending []runs.Approval) []runs.Approval {
	return slices.DeleteFunc(slices.Clone(pending), func(a runs.Approval) bool { return a.ByOther })
}

func (r *request) opensLinks() bool {
	capabilities := r.req.ClientCapabilities()
	return r.opts.Mode == Elicit && capabilities != nil && capabilities.Elicitation != nil && capabilities.Elicitation.URL != nil
}

// askable also leaves out those that the client has no way to show. A link is never put in a form.
func (r *request) askable(pending []runs.Approval) []runs.Approval {
	forms, links := r.hasForms(), r.opensLinks()
	return slices.DeleteFunc(forClient(pending), func(a runs.Approval) bool { return a.Link == "" && !forms || a.Link != "" && !links })
}

// linkNote tells the agent what to do about the first link among the approvals, if there is one.
func linkNote(pending []runs.Approval) string {
	i := slices.IndexFunc(pending, func(a runs.Approval) bool { return a.Link != "" })
	if i < 0 {
		return ""
	}
	return "The server behind " + pending[i].Tool + " asks the user to open " + pending[i].Link + " in their browser. " +
		"Show them the whole link and who asks, and don't open it yourself. That call goes on once they approve. "
}

func (r *request) canAsk(pending []runs.Approval) bool {
	if pending = r.askable(pending); len(pending) == 0 {
		return false
	}
	tooLong := pending[0].Whole && isShortened(runs.Wording(pending[:1], wholeLength))
	return !r.gaveUp && r.rounds < maxRounds && !tooLong
}

func isShortened(message string) bool { return strings.HasSuffix(message, "shortened.") }

func (r *request) asksByRetry() bool { return r.req.ProtocolVersion() >= retryProtocol }

// compose puts the writes that wait together into one question. An upstream's own goes alone.
func (r *request) compose(run *runs.Run) (question, *mcp.ElicitParams) {
	q, pending := question{RunID: run.RunID, Rounds: r.rounds + 1}, r.askable(run.Pending)
	if a := pending[0]; a.Link != "" {
		q.Approvals, q.Upstream = []string{a.ID}, true
		params := &mcp.ElicitParams{Mode: "url", URL: a.Link, Message: a.Tool + " asks:\n" + toolsproxy.VisibleLines(a.Action) + "\n\n" + a.Link + "\n" + a.Reason}
		if !r.asksByRetry() {
			params.ElicitationID = a.ID
		}
		return q, params
	}
	if a := pending[0]; a.Form != nil {
		q.Approvals, q.Upstream = []string{a.ID}, true
		return q, &mcp.ElicitParams{Mode: "form", Message: a.Tool + " asks:\n" + toolsproxy.VisibleLines(a.Action), RequestedSchema: a.Form}
	}
	tools := map[string]bool{}
	batch := slices.DeleteFunc(slices.Clone(pending), func(a runs.Approval) bool {
		alone := a.Form != nil || a.Whole
		if !alone && len(tools) < maxTools {
			tools[a.Tool] = true
		}
		return alone || !tools[a.Tool]
	})
	batch, length := batch[:min(len(batch), maxInQuestion)], questionLength-len(seeWhole)
	if pending[0].Whole {
		batch, length = pending[:1], wholeLength
	}
	q.Approvals = idsOf(batch)
	values, names := `"once","run"`, `"Once","This tool, for this run"`
	if r.actor().MaySaveRules() && !slices.ContainsFunc(batch, func(a runs.Approval) bool { return a.Narrow == "" }) {
		values, names = values+`,"caller"`, names+`,"This tool, for this caller, with these path arguments"`
	}
	if r.actor().MaySaveRules() {
		values, names = values+`,"always"`, names+`,"This tool, always, for every caller"`
	}
	message := runs.Wording(batch, length)
	if isShortened(message) {
		message += seeWhole
	}
	return q, &mcp.ElicitParams{Mode: "form", Message: message, RequestedSchema: json.RawMessage(
		`{"type":"object","properties":{"` + spanField + `":{"type":"string","title":"Allow","enum":[` + values + `],"enumNames":[` + names + `],"default":"once"}}}`)}
}

// askNow asks inside the request, and stops asking if a person answers elsewhere.
func (r *request) askNow(ctx context.Context, run *runs.Run) error {
	q, params := r.compose(run)
	asking, stop := context.WithCancel(ctx)
	defer stop()
	// Any change makes the question stale: part of it is no longer the client's to answer.
	stale := func(pending []runs.Approval) bool {
		open := idsOf(pending)
		return slices.ContainsFunc(q.Approvals, func(id string) bool { return !slices.Contains(open, id) })
	}
	settled := make(chan bool, 1)
	go func() {
		defer stop()
		now, err := r.opts.Runs.Await(asking, r.caller, r.runID, runs.Watch{Until: stale}) // follow reads the run again, and reports any error
		settled <- err == nil && stale(now.Pending)
	}()
	answer, err := r.req.Session.Elicit(asking, params)
	stop()
	if elsewhere := <-settled; err != nil {
		r.gaveUp = !elsewhere
		return nil
	}
	return r.apply(context.WithoutCancel(ctx), q, answer)
}

// askByRetry ends the request with the question. The state is a ticket: random,
// good once, and good only for this caller.
func (r *request) askByRetry(ctx context.Context, run *runs.Run) (*mcp.CallToolResult, error) {
	q, params := r.compose(run)
	return r.inputRequired(ctx, q, params)
}

func (r *request) inputRequired(ctx context.Context, q question, params *mcp.ElicitParams) (*mcp.CallToolResult, error) {
	ticket, err := r.opts.Store.IssueTicket(context.WithoutCancel(ctx), r.ticketPurpose(), q, stateLife)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: params}, RequestState: ticket}, nil
}

func (r *request) ticketPurpose() string { return "question for " + r.caller.Key() }

func (r *request) takeAnswer(ctx context.Context) error {
	var q question
	found, err := r.opts.Store.TakeTicket(ctx, r.ticketPurpose(), r.req.Params.RequestState, &q)
	if err != nil {
		return err
	}
	if !found {
		return sources.Errorf(sources.ArgumentError, "this answer's requestState is unknown or was already used, so it approved nothing and the script was not run again. `dotcall runs` shows what became of the run")
	}
	r.runID, r.rounds, r.offered = q.RunID, q.Rounds, q.Connect
	if q.Connect {
		return nil
	}
	answer, _ := r.req.Params.InputResponses[questionKey].(*mcp.ElicitResult)
	return r.apply(ctx, q, answer)
}

// apply turns an answer into a decision. Anything but a clear yes or no leaves the run paused.
func (r *request) apply(ctx context.Context, q question, answer *mcp.ElicitResult) error {
	switch {
	case answer != nil && answer.Action == "decline":
		return r.decide(ctx, q.Approvals, runs.Decision{Ruling: runs.Declined})
	case answer != nil && answer.Action == "cancel" && q.Upstream:
		return r.decide(ctx, q.Approvals, runs.Decision{Ruling: runs.Closed})
	case answer == nil || answer.Action != "accept":
		r.gaveUp = true
		return nil
	}
	d := runs.Decision{Ruling: runs.Approved}
	switch span, _ := answer.Content[spanField].(string); {
	case q.Upstream && answer.Content != nil:
		d.Form, _ = json.Marshal(answer.Content) // it came from JSON
	case span == string(runs.Always), span == string(runs.ForRun), span == string(runs.ForCaller):
		d.Span = runs.Span(span)
	}
	return r.decide(ctx, q.Approvals, d)
}
