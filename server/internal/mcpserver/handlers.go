package mcpserver

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func (s *Server) search(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	caller, err := callerOf(req)
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, caller, req.Params.Arguments)
	if err != nil {
		return reply(struct {
			toolsproxy.Found
			Error *runs.Failure `json:"error"`
		}{toolsproxy.Found{Items: []toolsproxy.Item{}}, s.refused(err).Error}, true)
	}
	return reply(found, false)
}

func (s *Server) find(ctx context.Context, caller toolsproxy.Caller, arguments []byte) (*toolsproxy.Found, error) {
	input, err := toolsproxy.ParseSearch(unquote(arguments))
	if err != nil {
		return nil, err
	}
	if input.Code != "" { // it can take long, and can't be resumed
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.opts.Wait, errors.New("the search took longer than one call may. A person can raise the limit with --limit-wait"))
		defer cancel()
	}
	return s.opts.Runs.Search(ctx, caller, input)
}

func (s *Server) refused(err error) *runs.Run {
	run := runs.Refused(err)
	run.Error.Message = s.opts.Wording.AddSteps(run.Error.Message, err)
	return run
}

func (s *Server) execute(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return s.serveRun(ctx, req, func(r *request) (err error) {
		var input struct {
			Code      string  `json:"code"`
			TimeoutMs float64 `json:"timeoutMs"`
			DryRun    bool    `json:"dryRun"`
			Plan      bool    `json:"plan"`
			From      string  `json:"from"`
		}
		const usage = "execute takes {code: string, timeoutMs?: number, dryRun?: boolean, plan?: boolean, from?: string}"
		if err := decodeArguments(req, &input, usage); err != nil {
			return err
		}
		if strings.TrimSpace(input.Code) == "" {
			input.Code = ""
		}
		if input.Code == "" && input.From == "" {
			return sources.Errorf(sources.ArgumentError, `code is missing. %s, like {"code": "return 1 + 1"}`, usage)
		}
		if input.TimeoutMs < 0 {
			return sources.Errorf(sources.ArgumentError, "timeoutMs is negative: pass a number of milliseconds, or leave it out")
		}
		timeout := time.Duration(math.Ceil(min(input.TimeoutMs, 1e12))) * time.Millisecond
		r.runID, err = s.opts.Runs.Start(ctx, runs.Request{Caller: r.caller, Code: input.Code, From: input.From, Timeout: timeout, DryRun: input.DryRun, Plan: input.Plan})
		return err
	})
}

func (s *Server) resume(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return s.serveRun(ctx, req, func(r *request) error {
		var input struct {
			RunID   string   `json:"runId"`
			Approve []string `json:"approve"`
		}
		const usage = "resume takes {runId: string, approve?: string[]}"
		if err := decodeArguments(req, &input, usage); err != nil {
			return err
		}
		if input.RunID == "" {
			return sources.Errorf(sources.ArgumentError, "runId is missing. %s", usage)
		}
		r.runID, r.resuming = input.RunID, true
		if len(input.Approve) == 0 {
			return nil
		}
		r.impatient = true
		if s.opts.Mode != Client {
			r.note = "approve was ignored: here only a person can approve. "
			return nil
		}
		return r.decide(ctx, input.Approve, runs.Decision{Ruling: runs.Approved})
	})
}

// serveRun is the frame of both execute and resume. begin names the run, unless
// the request is the client's return with an answer, which must start nothing again.
func (s *Server) serveRun(ctx context.Context, req *mcp.CallToolRequest, begin func(*request) error) (*mcp.CallToolResult, error) {
	caller, err := callerOf(req)
	if err != nil {
		return nil, err
	}
	r := &request{Server: s, req: req, caller: caller}
	if req.Params.RequestState != "" {
		err = r.takeAnswer(ctx)
	} else {
		err = begin(r)
	}
	var result *mcp.CallToolResult
	if err == nil {
		result, err = r.follow(ctx)
	}
	if err != nil {
		run := s.refused(err)
		if _, known := errors.AsType[*sources.Error](err); !known && r.runID != "" {
			run.Next = "This failure is dotcall's, and says nothing of the run. Call resume again; don't run the script again."
		}
		run.RunID = r.runID
		return replyRun(req, run)
	}
	return result, nil
}

// reply gives the same JSON as text and as structured content, since clients show one or the other.
func reply(value any, isError bool) (*mcp.CallToolResult, error) {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsonv1.OmitEmptyWithLegacySemantics(true))
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{
		Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}, StructuredContent: jsontext.Value(data), IsError: isError,
	}, nil
}
