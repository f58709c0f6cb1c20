// Package graphql makes GraphQL APIs into sources.
//
// A schema, from introspection or from SDL, is stored as one JSON document. Each
// root field is a tool. A call is built as a syntax tree with that one root
// field, validated against the schema, and only then printed, so no text from a
// script is ever pasted into a query: arguments travel as variables, and the
// option select is parsed by itself.
//
//	kind.go, sdl.go, introspection.go   loading; stored.go for a schema that was exported
//	types.go                            a tool's types
//	selection.go, operation.go          what a call asks for
//	source.go, pages.go                 sending it
package graphql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/prose"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/internal/textfile"
)

// New returns the kind "graphql".
func New() sources.Kind { return kind{} }

type kind struct{}

func (kind) Name() string { return "graphql" }

func (kind) Load(ctx context.Context, in sources.LoadInput) (*sources.Content, error) {
	s, err := readSchema(ctx, in)
	if err != nil {
		return nil, err
	}
	content, err := s.content(in.Previous)
	if err != nil {
		return nil, err
	}
	address, err := endpoint(in.Config)
	if err != nil {
		return nil, err
	}
	content.Origins = []string{outbound.Origin(address)}
	return content, nil
}

func (kind) Open(in sources.OpenInput) (sources.Source, error) {
	address, err := endpoint(in.Config)
	if err != nil {
		return nil, err
	}
	return &source{
		config: in.Config, client: in.Client, url: address,
		api: sync.OnceValues(func() (*api, error) { return readAPI(in) }),
	}, nil
}

func endpoint(config sources.Config) (*url.URL, error) {
	address, err := parseURL(cmp.Or(config.BaseURL, config.Location))
	if err != nil && config.BaseURL == "" {
		return nil, sources.Errorf(sources.SourceError, "a GraphQL schema doesn't say where its server is. Give the endpoint too, such as https://api.example.com/graphql").With(hint.SetBaseURL, "")
	}
	return address, err
}

func parseURL(text string) (*url.URL, error) {
	address, err := exchange.ParseURL(text)
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "%v", err)
	}
	address.User = nil // it is never sent, so it is never shown
	return address, nil
}

func readSchema(ctx context.Context, in sources.LoadInput) (*schema, error) {
	if in.Stored != nil {
		s := &schema{}
		return s, rawjson.Unmarshal(in.Stored, s)
	}
	if in.Document != nil {
		return parseDocument(in.Document, "")
	}
	location, err := parseURL(cmp.Or(in.Config.Location, in.Config.BaseURL))
	if err != nil {
		return nil, err
	}
	if address, err := endpoint(in.Config); err != nil || *address == *location {
		return introspect(ctx, in, location)
	}
	// With an endpoint beside it, the location is a file, or another server with the same schema.
	s, err := fetchDocument(ctx, in.Client, location)
	if err != nil {
		if s, again := introspect(ctx, in, location); again == nil {
			return s, nil
		}
	}
	return s, err
}

func fetchDocument(ctx context.Context, client *outbound.Client, location *url.URL) (*schema, error) {
	resp, err := client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: location, Safe: true, Document: true})
	if err != nil {
		return nil, err
	}
	if !exchange.OK(resp) {
		return nil, sources.Errorf(sources.SourceError, "can't fetch the GraphQL schema: %s answered %d %s. Check the location",
			outbound.Origin(location), resp.Status, http.StatusText(resp.Status))
	}
	return parseDocument(resp.Body, resp.Header.Get("Content-Type"))
}

func parseDocument(data []byte, contentType string) (*schema, error) {
	s, err := readText(data, contentType, func(text []byte) (*schema, error) {
		if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			return parseJSON(text)
		}
		return parseSDL(string(text))
	})
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "the document is no GraphQL schema: %v. Give SDL, or the JSON result of an introspection query", err)
	}
	return s, nil
}

func readText(data []byte, contentType string, parse func([]byte) (*schema, error)) (*schema, error) {
	s, warning, err := textfile.ReadDocument(data, contentType, parse)
	if warning != "" {
		s.warnings = []string{"in the schema, " + warning}
	}
	return s, err
}

func introspect(ctx context.Context, in sources.LoadInput, address *url.URL) (*schema, error) {
	req := newRequest(address, true)
	req.Body = requestBody(withDeprecatedInputs(introspectionQuery), "IntrospectionQuery", nil)
	resp, err := in.Client.Do(ctx, req)
	if err == nil && refusesQuery(resp) {
		req.Body = requestBody(introspectionQuery, "IntrospectionQuery", nil)
		resp, err = in.Client.Do(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	if resp.Status == http.StatusUnauthorized {
		return nil, exchange.AuthFailure(in.Config.Namespace, req, resp)
	}
	s, err := readText(resp.Body, resp.Header.Get("Content-Type"), parseIntrospection)
	if err == nil {
		return s, nil
	}
	if s != nil { // it is a schema, but its names aren't text
		return nil, sources.Errorf(sources.SourceError, "the schema from %s can't be used: %v", outbound.Origin(address), err)
	}
	const advice = "give its schema as a file and the endpoint as its base URL"
	if answer := parseAnswer(resp); answer != nil && len(answer.errors) > 0 {
		return nil, sources.Errorf(sources.SourceError, "%s refused the introspection query: %s. If introspection is turned off, %s", outbound.Origin(address), answer.summary(), advice).With(hint.SetBaseURL, "")
	}
	return nil, sources.Errorf(sources.SourceError, "%s didn't answer as a GraphQL server: it gave %d %s with %d bytes of %q. Check the endpoint, which often ends in /graphql, or %s",
		outbound.Origin(address), resp.Status, http.StatusText(resp.Status), len(resp.Body), exchange.MediaType(resp.Header.Get("Content-Type")), advice).With(hint.SetBaseURL, "")
}

// refusesQuery tells a query that the server doesn't understand from an outage or a missing login,
// after which asking for less would only lose arguments.
func refusesQuery(resp *outbound.Response) bool {
	if exchange.OK(resp) {
		answer := parseAnswer(resp)
		return answer != nil && len(answer.errors) > 0
	}
	return resp.Status == http.StatusBadRequest || resp.Status == http.StatusUnprocessableEntity || resp.Status == http.StatusInternalServerError
}

func (s *schema) content(previous []sources.Tool) (*sources.Content, error) {
	content := &sources.Content{Title: prose.Summary(s.Description), Warnings: s.warnings}
	missing, lost := s.dropUnresolved()
	if len(missing) > 0 {
		content.Warnings = append(content.Warnings, "the schema uses types that it doesn't define, so the fields that need them are left out: "+strings.Join(missing, ", "))
	}
	for _, name := range lost {
		content.Skipped = append(content.Skipped, sources.Skipped{Operation: name, Reason: "its name is invalid, or it needs a type that the schema doesn't define"})
	}
	if subscriptions := s.Types[s.subscription]; subscriptions != nil {
		for _, f := range subscriptions.Fields {
			content.Skipped = append(content.Skipped, sources.Skipped{Operation: "subscription." + f.Name, Reason: "a subscription has no end, so it can't be a call"})
		}
	}
	content.Tools = append(s.tools(ast.Query), s.tools(ast.Mutation)...)
	if len(content.Tools) == 0 {
		return nil, sources.Errorf(sources.SourceError, "the document has no GraphQL query or mutation to call. %s",
			strings.Join(append(content.Warnings, "Give the whole schema, with its Query type"), ". "))
	}
	nameTools(content.Tools, previous)
	var err error
	content.Document, err = rawjson.Marshal(s)
	return content, err
}

// tools returns the tools of one root type, without their names.
func (s *schema) tools(operation ast.Operation) (tools []sources.Tool) {
	root := s.Types[s.root(operation)]
	if root == nil {
		return nil
	}
	for _, f := range root.Fields {
		definition, _ := rawjson.Marshal(f) // only strings
		sum := sha256.Sum256(definition)
		tool := sources.Tool{
			Key: fmt.Sprintf("%s.%s", operation, f.Name), Digest: hex.EncodeToString(sum[:16]),
			Summary: prose.Summary(f.Description), Deprecated: f.Deprecated != "", ReadOnly: operation == ast.Query,
			Text: sources.Text{Description: f.Description, Tags: []string{f.Type.name()}},
		}
		for _, arg := range f.Args {
			tool.Text.Params = append(tool.Text.Params, arg.Name)
		}
		if operation == ast.Mutation {
			tool.Text.States = s.statesOf(f)
		}
		tools = append(tools, tool)
	}
	return tools
}

// nameTools keeps the names from before a refresh. In a clash, a field whose own name is the wanted one wins.
func nameTools(tools, previous []sources.Tool) {
	names, kept := ident.Set{}, map[string]string{}
	for _, tool := range previous {
		kept[tool.Key] = names.Claim(tool.Name)
	}
	for _, exactOnly := range []bool{true, false} {
		for i := range tools {
			tool := &tools[i]
			operation, fieldName, _ := strings.Cut(tool.Key, ".")
			wanted := operation + "." + cmp.Or(ident.Camel(fieldName), "field")
			if tool.Name = cmp.Or(tool.Name, kept[tool.Key]); tool.Name == "" && (wanted == tool.Key || !exactOnly) {
				tool.Name = names.Claim(wanted)
			}
			if tool.Name != "" && tool.Name != wanted {
				tool.Aliases = []string{wanted}
			}
		}
	}
}
