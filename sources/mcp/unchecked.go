package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
)

// A call goes ahead when the list of tools can't be read. Its tool's definition is then unchecked:
// the call is sent only once, and a script is told if it was allowed as a read.

// listStallPause is how long calls go without the list after it took too long, so that each doesn't wait again.
const listStallPause = time.Minute

// toolsForCall is [session.tools] within a part of a call's time.
func (s *session) toolsForCall(ctx context.Context, limit time.Duration) (*listing, *failure) {
	if l := s.freshListing(); l != nil {
		return l, nil
	}
	slow := failf(sources.LimitError, "it took too long")
	if stalled := s.listStalled.Load(); stalled != nil && time.Since(*stalled) < listStallPause {
		return nil, slow
	}
	listing, cancel := context.WithTimeoutCause(ctx, limit, slow)
	defer cancel()
	l, fail := s.tools(listing, false)
	if fail != nil && listing.Err() != nil && ctx.Err() == nil {
		s.listStalled.Store(new(time.Now()))
	}
	return l, fail
}

// uncheckedWarning leaves out the server's own words, which may be long.
func uncheckedWarning(cause *failure) string {
	reason := "no usable answer"
	switch {
	case cause.status != 0:
		reason = fmt.Sprintf("HTTP %d", cause.status)
	case cause.wire != nil:
		reason = fmt.Sprintf("error %d", cause.code())
	case isNamed(cause, sources.LimitError):
		reason = "it took too long"
	}
	return "the server's list of tools couldn't be read (" + reason + "), so this ran as a read on the guess that the tool's definition hasn't changed"
}

type storedToolsKey struct{}

// assumeTools gives the SDK the stored tools in place of the list, since it copies arguments into headers as their schemas say.
func (s *session) assumeTools(ctx context.Context, stored *listing) {
	var tools []*sdk.Tool
	for _, d := range stored.tools {
		if bytes.Contains(d.InputSchema, []byte(`"x-mcp-header"`)) {
			tools = append(tools, &sdk.Tool{Name: d.Name, InputSchema: json.RawMessage(d.InputSchema)})
		}
	}
	if tools != nil {
		_, _ = s.sdk.ListTools(context.WithValue(ctx, storedToolsKey{}, tools), &sdk.ListToolsParams{}) // answerFromStore can't fail
	}
}

// answerFromStore answers the request of [session.assumeTools], which is never sent.
func answerFromStore(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if tools, ok := ctx.Value(storedToolsKey{}).([]*sdk.Tool); ok {
			return &sdk.ListToolsResult{Tools: tools}, nil
		}
		return next(ctx, method, req)
	}
}
