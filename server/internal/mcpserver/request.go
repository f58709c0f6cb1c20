package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A request is one execute or resume call, which follows a run for a while. The run can outlive it.
type request struct {
	*Server
	req    *mcp.CallToolRequest
	caller toolsproxy.Caller
	runID  string

	resuming  bool
	impatient bool // a pending approval ends the wait, even one that the caller knows of
	gaveUp    bool // the client was asked and gave no answer
	offered   bool // the client was given a connect link
	rounds    int
	note      string
	progress  float64
}

// follow stays with the run until it ends, needs what the client can't give, or the wait is over.
func (r *request) follow(requestCtx context.Context) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithTimeout(requestCtx, r.opts.Wait)
	defer cancel()
	for {
		run, err := r.opts.Runs.Await(ctx, r.caller, r.runID, runs.Watch{Until: r.hasNews, Progress: r.reporter(requestCtx)})
		switch {
		case err != nil:
			return nil, err
		case run.Status.Finished():
			return r.finish(ctx, run)
		case requestCtx.Err() != nil:
			return nil, r.abandon(requestCtx, run)
		case run.Status == runs.Running:
			run.Next = fmt.Sprintf("The script is still running. Call resume with {\"runId\": %q} to collect it.", run.RunID)
			return replyRun(r.req, run)
		case !r.canAsk(run.Pending) || r.tooLateToAsk(ctx):
			return r.pause(requestCtx, run)
		case r.asksByRetry():
			return r.askByRetry(ctx, run)
		}
		if err := r.askNow(ctx, run); err != nil {
			return nil, err
		}
	}
}

// hasNews lets a resume wait for a person, unless there is a question to put or to report.
func (r *request) hasNews(pending []runs.Approval) bool {
	if !r.resuming || r.impatient || r.gaveUp || r.canAsk(pending) {
		return len(pending) > 0
	}
	return slices.ContainsFunc(pending, func(a runs.Approval) bool { return !a.Reported })
}

// tooLateToAsk spares a person a question that would vanish before they had read it.
func (r *request) tooLateToAsk(ctx context.Context) bool {
	deadline, _ := ctx.Deadline()
	return !r.asksByRetry() && time.Until(deadline) < r.opts.Wait/10
}

// abandon handles a cancelled request. That stops the script, except where the
// request only waited for a person, who may still want to answer.
func (r *request) abandon(requestCtx context.Context, run *runs.Run) error {
	if !r.resuming || run.Status == runs.Running {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(requestCtx), 5*time.Second)
		defer cancel()
		if err := r.opts.Runs.Cancel(ctx, r.runID); err != nil {
			return err
		}
	}
	return requestCtx.Err()
}

func (r *request) reporter(ctx context.Context) func(string) {
	token := r.req.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	return func(message string) {
		r.progress++
		_ = r.req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: r.progress, Message: message}) // the reply doesn't depend on it
	}
}

// pause tells the agent what waits, and how a person answers it.
func (r *request) pause(ctx context.Context, run *runs.Run) (*mcp.CallToolResult, error) {
	const listed = 5
	r.opts.Runs.MarkReported(ctx, run)
	r.note += linkNote(run.Pending)
	command, askable := "dotcall approve", len(forClient(run.Pending)) > 0
	if len(run.Pending) <= listed {
		command += " " + strings.Join(idsOf(run.Pending), " ")
	}
	if r.opts.Mode == Client && askable {
		run.Next = r.note + fmt.Sprintf("What is in approvals has not been sent. To ask the user, call resume with {\"runId\": %q, \"approve\": [the approval ids]}.", run.RunID)
		return replyRun(r.req, run)
	}
	step := "run `" + command + "` in their own terminal"
	if url, err := r.opts.Store.ConsoleURL(ctx); err == nil && url != "" {
		step = "open " + url + "/approvals/" + run.Pending[0].ID + " or " + step
	}
	if !askable {
		step = "have someone else, who is an approver, " + step
	}
	run.Next = r.note + fmt.Sprintf("What is in approvals has not been sent: it waits for a person. Ask the user to %s. Then call resume with {\"runId\": %q}.", step, run.RunID)
	if len(r.askable(run.Pending)) > 0 {
		run.Next += " Or call resume now, which asks them here again."
	}
	return replyRun(r.req, run)
}

// decide passes on the client's decision about those of the run's pending approvals that it names.
func (r *request) decide(ctx context.Context, ids []string, d runs.Decision) error {
	run, err := r.opts.Runs.Await(ctx, r.caller, r.runID, runs.Watch{})
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(run.Pending, func(a runs.Approval) bool { return !slices.Contains(ids, a.ID) })
	if len(named) == 0 {
		return nil
	}
	_, err = r.opts.Runs.DecideAs(ctx, r.actor(), named, d)
	if err != nil && toolsproxy.Classify(err).Name == sources.ArgumentError { // the run still waits for an answer that fits
		r.gaveUp, r.note = true, err.Error()+". "
		return nil
	}
	return err
}

func (r *request) actor() toolsproxy.Actor {
	return toolsproxy.Actor{Name: "the MCP client of " + r.caller.Name, Agent: &r.caller}
}

func idsOf(approvals []runs.Approval) []string {
	ids := make([]string, len(approvals))
	for i, a := range approvals {
		ids[i] = a.ID
	}
	return ids
}
