package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
)

// ambiguousAfterCancel is how long after a cancellation a question may still come from the cancelled call.
const ambiguousAfterCancel = time.Minute

// A pendingCall is a tool call that waits for its answer.
type pendingCall struct {
	ctx      context.Context
	observer sources.Observer // nil when nobody listens
	timer    *callTimer
}

// A callTable routes a session's progress notifications and questions to the calls that they belong to.
type callTable struct {
	mu             sync.Mutex // guards the fields below
	pending        map[string]*pendingCall
	count          int
	ambiguousUntil time.Time
}

func (c *callTable) add(f *pendingCall) (token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	token = "call-" + strconv.Itoa(c.count)
	c.pending[token] = f
	return token
}

// remove ends a call. One that was abandoned may still be running on the server.
func (c *callTable) remove(token string, abandoned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, token)
	if abandoned {
		c.ambiguousUntil = time.Now().Add(ambiguousAfterCancel)
	}
}

// find returns the call with a token, or nil. For an empty token it returns a call only if no other can be meant.
func (c *callTable) find(token string) *pendingCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token == "" && len(c.pending) == 1 && time.Now().After(c.ambiguousUntil) {
		for _, only := range c.pending {
			return only
		}
	}
	return c.pending[token]
}

func (c *callTable) progress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	token, _ := req.Params.ProgressToken.(string)
	f := c.find(token)
	if token == "" || f == nil || f.observer == nil {
		return
	}
	amount := strconv.FormatFloat(req.Params.Progress, 'f', -1, 64)
	if req.Params.Total > 0 {
		amount += "/" + strconv.FormatFloat(req.Params.Total, 'f', -1, 64)
	}
	f.observer.Progress(strings.TrimSpace(amount + " " + req.Params.Message))
}

// hasReference finds what MCP doesn't allow in a form. Checking an answer would follow a cycle until the process ends.
func hasReference(v sources.Value) bool {
	return slices.ContainsFunc(v.Items, hasReference) || slices.ContainsFunc(v.Members, func(m sources.Member) bool {
		return strings.EqualFold(m.Name, "$ref") || strings.EqualFold(m.Name, "$dynamicRef") || hasReference(m.Value)
	})
}

// ask passes a question to the person behind its call. If it can't tell whose
// the question is, it cancels it: the wrong person must never see it.
func (c *callTable) ask(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	cancelled := &sdk.ElicitResult{Action: "cancel"}
	token := traceFrom(ctx).token // from 2026-07-28 on, a question is part of the call's result
	if token == "" {
		token, _ = req.Params.Meta[callKey].(string)
	}
	var question struct {
		Mode    string          `json:"mode"`
		Message string          `json:"message"`
		Schema  json.RawMessage `json:"requestedSchema"`
	}
	f := c.find(token)
	if f == nil || f.observer == nil || unwrap(req.Params.Meta, &question) != nil || question.Mode == "url" {
		return cancelled, nil
	}
	if !bytes.HasPrefix(question.Schema, []byte("{")) {
		question.Schema = []byte(`{"type":"object","properties":{}}`)
	}
	if form, err := sources.ParseValue(question.Schema); err != nil || hasReference(form) {
		return cancelled, nil
	}
	f.timer.pause()
	defer f.timer.resume()
	asking, withdraw := context.WithCancel(f.ctx)
	defer withdraw()
	defer context.AfterFunc(ctx, withdraw)()
	answer, err := f.observer.Ask(asking, question.Message, question.Schema)
	if refusal, ok := errors.AsType[*sources.Error](err); ok && refusal.Name == sources.DeniedError {
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	if err != nil || answer == nil {
		return cancelled, nil // the server isn't told why there is no answer
	}
	accepted := &sdk.ElicitResult{Action: "accept"}
	if err := json.Unmarshal(answer, &accepted.Content); err != nil {
		return nil, fmt.Errorf("the answer is not an object: %w", err)
	}
	return accepted, nil
}
