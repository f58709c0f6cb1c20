package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
)

// A question is a form to fill in, or a link to open.
type question struct {
	Mode    string          `json:"mode"`
	Message string          `json:"message"`
	Schema  json.RawMessage `json:"requestedSchema"`
	URL     string          `json:"url"`
}

var errNoAnswer = errors.New("no answer")

// ask passes a question to the person behind its call. If it can't tell whose
// the question is, it cancels it: the wrong person must never see it.
func (c *callTable) ask(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	token := traceFrom(ctx).token // from 2026-07-28 on, a question is part of the call's result
	if token == "" {
		token, _ = req.Params.Meta[callKey].(string)
	}
	var q question
	f := c.find(token)
	switch {
	case f == nil || unwrap(req.Params.Meta, &q) != nil:
	case q.Mode == "url":
		action, trouble := f.askToOpen(ctx, q)
		f.warnings.add(trouble)
		return &sdk.ElicitResult{Action: action}, nil
	case f.observer != nil:
		return f.askForm(ctx, q)
	}
	return &sdk.ElicitResult{Action: "cancel"}, nil
}

func (f *pendingCall) askForm(ctx context.Context, q question) (*sdk.ElicitResult, error) {
	if !bytes.HasPrefix(q.Schema, []byte("{")) {
		q.Schema = []byte(`{"type":"object","properties":{}}`)
	}
	form, err := sources.ParseValue(q.Schema)
	if err != nil || hasReference(form) {
		return &sdk.ElicitResult{Action: "cancel"}, nil
	}
	var answer json.RawMessage
	result := &sdk.ElicitResult{Action: f.await(ctx, func(ctx context.Context) (err error) {
		if answer, err = f.observer.Ask(ctx, q.Message, q.Schema); err == nil && answer == nil {
			return errNoAnswer
		}
		return err
	})}
	if result.Action != "accept" {
		return result, nil
	}
	given, err := sources.ParseValue(answer)
	if err != nil || given.Kind != sources.Object {
		return nil, errors.New("the answer is not an object")
	}
	result.Content = withDefaults(given, form)
	return result, nil
}

// withDefaults gives each field that an answer leaves out the default that its form showed.
func withDefaults(answer, form sources.Value) map[string]any {
	content := map[string]any{}
	fields, _ := form.Get("properties")
	for _, field := range fields.Members {
		if value, _ := field.Value.Get("default"); value.Kind != sources.Null {
			content[field.Name] = json.RawMessage(value.JSON())
		}
	}
	for _, given := range answer.Members {
		content[given.Name] = json.RawMessage(given.Value.JSON())
	}
	return content
}

// await stops the call's clock while a person is asked, and returns the action
// that the server is told. That doesn't say why there is no answer.
func (f *pendingCall) await(ctx context.Context, ask func(context.Context) error) (action string) {
	f.timer.Pause()
	defer f.timer.Resume()
	asking, withdraw := context.WithCancel(f.ctx)
	defer withdraw()
	defer context.AfterFunc(ctx, withdraw)()
	switch err := ask(asking); {
	case err == nil:
		return "accept"
	case isNamed(err, sources.DeniedError):
		return "decline"
	}
	return "cancel"
}

// hasReference finds what MCP doesn't allow in a form. Checking an answer would follow a cycle until the process ends.
func hasReference(v sources.Value) bool {
	return slices.ContainsFunc(v.Items, hasReference) || slices.ContainsFunc(v.Members, func(m sources.Member) bool {
		return strings.EqualFold(m.Name, "$ref") || strings.EqualFold(m.Name, "$dynamicRef") || hasReference(m.Value)
	})
}
