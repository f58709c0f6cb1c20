package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// finish replies with a run that has ended. If it failed for want of the caller's own credentials,
// a client that can open links is first offered the one to connect them. The reply has it too.
func (r *request) finish(ctx context.Context, run *runs.Run) (*mcp.CallToolResult, error) {
	params := r.connectOffer(ctx, run)
	switch {
	case params == nil:
	case r.asksByRetry():
		if result, err := r.inputRequired(ctx, question{RunID: run.RunID, Connect: true}, params); err == nil {
			return result, nil
		}
	default:
		params.ElicitationID = rand.Text()
		_, _ = r.req.Session.Elicit(ctx, params) // whatever the answer, the run has failed
	}
	return replyRun(r.req, run)
}

func (r *request) connectOffer(ctx context.Context, run *runs.Run) *mcp.ElicitParams {
	var link string
	if run.Error == nil || json.Unmarshal(run.Error.Fields["connectUrl"], &link) != nil || r.offered || r.rounds >= maxRounds || !r.opensLinks() {
		return nil
	}
	source := r.opts.Proxy.ConnectsTo(ctx, r.caller, link)
	if source == "" {
		return nil
	}
	return &mcp.ElicitParams{Mode: "url", URL: link, Message: "To use " + source + ", connect your own account in dotcall's console. Then have the script run again."}
}
