package httpapi

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

type source struct {
	in          sources.OpenInput
	base        *url.URL
	prepare     exchange.BarePreparer
	description *sources.Description // of every tool
}

func (*source) Type(string) *sources.Schema { return nil }

func (s *source) Describe(sources.Tool) (*sources.Description, error) { return s.description, nil }

func (s *source) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	if err := checkArguments(args); err != nil {
		return nil, err
	}
	get := func(name string) sources.Value {
		value, _ := args.Get(name)
		return value
	}
	path, query, err := s.split(get("path").Text)
	if err != nil {
		return nil, sources.Errorf(sources.ArgumentError, "the path can't be used: %v", err)
	}
	opts.Query, opts.Headers = slices.Concat(get("query").Members, opts.Query), slices.Concat(get("headers").Members, opts.Headers)
	body := get("body")
	call, err := s.prepare(s.in, exchange.Bare{
		Tool: tool, Base: s.base, Path: path, Query: query, Body: keepJSONText(body, opts.Headers), Options: opts, Check: s.check,
		Arguments: func(req outbound.Request) sources.Value { return s.arguments(req, opts, body) },
	})
	if err != nil {
		return nil, err
	}
	call.PathArguments = []string{"path"}
	if prefix := s.basePath(); prefix != "" && strings.HasPrefix(path, prefix+"/") {
		call.Warnings = append(call.Warnings, fmt.Sprintf("the base URL ends in %s already, so the request has that twice. Leave it out of path", prefix))
	}
	return call, nil
}

// checkArguments repeats what matters of the usual check, which a script can turn off.
func checkArguments(args sources.Value) error {
	if path, _ := args.Get("path"); path.Kind != sources.String {
		return sources.Errorf(sources.ArgumentError, `path must be a string, like "/items"`)
	}
	for _, member := range args.Members {
		switch kind := member.Value.Kind; {
		case member.Name == "path", member.Name == "body", kind == sources.Null:
		case member.Name != "query" && member.Name != "headers":
			return sources.Errorf(sources.ArgumentError, "there is no argument %q. Put it in query, headers or body", member.Name)
		case kind != sources.Object:
			return sources.Errorf(sources.ArgumentError, "%s must be an object of names and values", member.Name)
		}
	}
	return nil
}

// keepJSONText keeps the result of JSON.stringify from being encoded a second time.
func keepJSONText(body sources.Value, headers []sources.Member) sources.Value {
	saysJSON := func(header sources.Member) bool {
		return strings.EqualFold(header.Name, "Content-Type") && exchange.IsJSON(exchange.MediaType(header.Value.Text))
	}
	if body.Kind == sources.String && slices.ContainsFunc(headers, saysJSON) && rawjson.IsValid([]byte(body.Text)) {
		return sources.Value{Kind: sources.Bytes, Blob: &sources.Blob{Data: []byte(body.Text)}}
	}
	return body
}

// check is passed by every request to the source's origin, whether a script, a next link or a redirect chose it.
func (s *source) check(req outbound.Request) error {
	if _, err := s.relative(req.URL); err != nil {
		return sources.Errorf(sources.DeniedError, "the API points to a path that this source may not call: %v", err)
	}
	return checkMethod(req)
}

// AllTools lists the tools as they were before include and exclude.
func (s *source) AllTools(*sources.Entry, []sources.Tool) ([]sources.Tool, error) {
	return listTools(s.in.Config, s.base), nil
}

// Routes returns the origin and the escaped paths that a tool can reach, with {} for any text.
func (s *source) Routes(sources.Tool) (origin string, templates []string, err error) {
	return outbound.Origin(s.base), []string{s.basePath(), s.basePath() + "/{}"}, nil
}
