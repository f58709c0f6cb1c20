// Package httpapi is the kind of source for an API that has no document: a
// base URL, and one tool for each method.
//
// It keeps a call under the base URL (path.go) and to its tool's method (fields.go), and
// says what conditions see (arguments.go). The OpenAPI kind builds and sends the request.
package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/prose"
)

// New returns the kind named "http".
//
// Deprecated: for use inside dotcall only.
func New(prepare exchange.BarePreparer) sources.Kind { return kind{prepare} }

type kind struct{ prepare exchange.BarePreparer }

func (kind) Name() string { return "http" }

// TakesBaseURL tells package admin that any URL loads, so the kind must never be guessed.
func (kind) TakesBaseURL() bool { return true }

// Load sends nothing: many APIs have no route at their base URL.
func (kind) Load(_ context.Context, in sources.LoadInput) (*sources.Content, error) {
	base, err := baseURL(in.Config)
	if err != nil {
		return nil, err
	}
	content := &sources.Content{Title: "The HTTP API at " + base.String(), Tools: listTools(in.Config, base), Origins: []string{outbound.Origin(base)}}
	content.Document, err = json.Marshal(struct {
		BaseURL string         `json:"baseUrl"`
		Tools   []sources.Tool `json:"tools"`
	}{base.String(), content.Tools})
	return content, err
}

func (k kind) Open(in sources.OpenInput) (sources.Source, error) {
	base, err := baseURL(in.Config)
	if err != nil {
		return nil, err
	}
	return &source{in: in, base: base, prepare: k.prepare, description: describe(in.Config, base)}, nil
}

func baseURL(config sources.Config) (*url.URL, error) {
	base, err := exchange.ParseURL(config.Location)
	if err == nil && config.BaseURL != "" {
		base, err = exchange.ParseURL(config.BaseURL)
	}
	switch {
	case err != nil:
		return nil, sources.Errorf(sources.SourceError, "an http source takes the API's base URL, like https://api.example.com/v1, and no file, text or command")
	case base.RawQuery != "" || base.Fragment != "":
		return nil, sources.Errorf(sources.SourceError, "a base URL can't have a query or a fragment. If that holds a key, store it as a secret, and give the source an API key in the query")
	case checkSegments(base.EscapedPath()) != nil:
		return nil, sources.Errorf(sources.SourceError, `a base URL can't have a control character, or a segment such as "..". Write its path out`)
	}
	return base, nil
}

func listTools(config sources.Config, base *url.URL) (tools []sources.Tool) {
	for _, t := range []struct{ method, verb string }{
		{http.MethodGet, "Read"}, {http.MethodHead, "Only the headers of"}, {http.MethodPost, "Send to"},
		{http.MethodPut, "Replace"}, {http.MethodPatch, "Update"}, {http.MethodDelete, "Delete"},
	} {
		summary := t.verb + " any path under " + base.String()
		if config.Description != "" {
			summary = t.verb + " any path: " + config.Description
		}
		name := strings.ToLower(t.method)
		tools = append(tools, sources.Tool{
			Name: name, Key: name, Method: t.method, Path: "/{path}", Summary: prose.Line(summary), Digest: base.String(),
			ReadOnly: t.method == http.MethodGet || t.method == http.MethodHead, Text: sources.Text{Description: config.Description},
		})
	}
	return tools
}

func describe(config sources.Config, base *url.URL) *sources.Description {
	const usage = "This API has no document, so take its routes from what you know of it. {all: true} follows next links; " +
		"if the API pages by a parameter, name that in query, like {page: 1} or {cursor: null}."
	object := func(description string) *sources.Schema {
		return &sources.Schema{Types: []string{"object"}, Additional: &sources.Schema{}, Description: description}
	}
	return &sources.Description{
		Text: strings.TrimSpace(usage + " " + config.Description), Varies: true,
		Input: &sources.Schema{Types: []string{"object"}, Closed: true, Required: []string{"path"}, Properties: []sources.Property{
			{Name: "path", Schema: &sources.Schema{Types: []string{"string"}, Description: "What follows " + strings.TrimRight(base.String(), "/") + ", or a whole URL under it. Use encodeURIComponent on each value in it"}},
			{Name: "query", Schema: object("A list repeats its name")},
			{Name: "headers", Schema: object("")},
			{Name: "body", Schema: &sources.Schema{Description: "An object goes as JSON, or as multipart if it holds a File; a string or a Blob goes as it is. For a form, set Content-Type in headers"}},
		}},
	}
}
