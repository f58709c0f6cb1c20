package openapi

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

// This file gives conditions the arguments as they are sent.

// noteSent keeps a parameter, after conversion.
func (c *call) noteSent(in input, value sources.Value) {
	if !isEmptyList(value) || in.ContentType != "" {
		c.sent = append(c.sent, sources.Member{Name: in.argument, Value: value})
	}
	// An object in the query may be written as its bare members, which can then stand for other parameters.
	if in.In == "query" && in.ContentType == "" && in.Style != "deepObject" {
		c.sent = slices.Concat(c.sent, value.Members, value.Members)
	}
}

func isEmptyList(v sources.Value) bool { return v.Kind == sources.Array && len(v.Items) == 0 }

// noteBody keeps the body, after conversion.
func (c *call) noteBody(media wire.Media, body sources.Value) {
	for _, field := range body.Members {
		// As in the query, an object in a form may be written as its bare members.
		if encoding := media.Encoding(field.Name); media.IsForm() && encoding.Style == openapi3.SerializationForm {
			body.Members = slices.Concat(body.Members, field.Value.Members, field.Value.Members)
		}
	}
	c.sent = append(c.sent, sources.Member{Name: bodyArgument, Value: body})
	if isBodiless(c.op.Method) { // a form then goes in the query
		c.sent = slices.Concat(c.sent, body.Members, body.Members)
	}
}

func (c *call) arguments() sources.Value {
	args := c.opts.Beside(sources.Value{Members: c.sent})
	for _, in := range c.op.inputs {
		options := slices.Concat(c.opts.Query, c.opts.Headers)
		options = slices.DeleteFunc(options, func(m sources.Member) bool { return !named(in.Name)(m) || m.Value.Kind == sources.Null })
		switch {
		case len(options) == 0:
		case len(options) == 1 && in.argument == in.Name && !isEmptyList(options[0].Value) &&
			(in.In == "query" && sets(c.opts.Query, in.Name) || in.In == "header" && sets(c.opts.Headers, in.Name)):
			// The option sets this very parameter, so it stands once.
			i := slices.IndexFunc(args.Members[len(c.sent):], named(in.Name)) + len(c.sent)
			args.Members = slices.Delete(args.Members, i, i+1)
		default: // it goes by the parameter's own name, which a clash may have kept the argument from having
			args.Members = uncertain(args.Members, in.argument)
		}
	}
	return args
}

func named(name string) func(sources.Member) bool {
	return func(m sources.Member) bool { return strings.EqualFold(m.Name, name) }
}

func uncertain(members []sources.Member, name string) []sources.Member {
	return append(members, sources.Member{Name: name}, sources.Member{Name: name})
}

func (op *operation) pathArguments() (names []string) {
	for _, in := range op.inputs {
		if in.In == "path" {
			names = append(names, in.argument)
		}
	}
	return names
}

// pageArguments returns the arguments with whatever a further page has changed.
func (c *call) pageArguments(page outbound.Request) sources.Value {
	if c.bare != nil {
		return c.bare.Arguments(page)
	}
	args := c.arguments()
	replace := func(place, name string, values []string) {
		for _, in := range c.op.inputs {
			if in.In == place && strings.EqualFold(in.Name, name) {
				name = in.argument
			}
		}
		args.Members = slices.DeleteFunc(args.Members, func(m sources.Member) bool { return m.Name == name })
		for _, text := range values {
			args.Members = append(args.Members, sources.Member{Name: name, Value: sources.Value{Kind: sources.String, Text: text}})
		}
	}
	for place, pair := range map[string][2]map[string][]string{"query": {c.request.URL.Query(), page.URL.Query()}, "header": {c.request.Header, page.Header}} {
		for _, values := range pair {
			for name := range values {
				if !slices.Equal(pair[0][name], pair[1][name]) {
					replace(place, name, pair[1][name])
				}
			}
		}
	}
	for _, name := range c.op.pathArguments() {
		_, inQuery := page.URL.Query()[name]
		if page.URL.Path != c.request.URL.Path || inQuery {
			args.Members = uncertain(args.Members, name)
		}
	}
	if !bytes.Equal(page.Body, c.request.Body) {
		body, err := sources.ParseValue(page.Body)
		args.Members = slices.DeleteFunc(args.Members, named(bodyArgument))
		args.Members = append(args.Members, sources.Member{Name: bodyArgument, Value: body})
		if err != nil {
			args.Members = uncertain(args.Members, bodyArgument)
		}
	}
	return args
}

// judgePage returns the request for a further page, if policy lets it go.
//
// Some APIs, GitHub's among them, link to the same list under another route, about which a condition
// knows nothing. If that is refused, the link's query is tried on the route that was allowed.
func (c *call) judgePage(ctx context.Context, observer sources.Observer, page outbound.Request) (_ outbound.Request, guessed bool, err error) {
	judge, ok := observer.(sources.PageJudge)
	if !ok {
		return page, false, nil
	}
	ask := func(page outbound.Request) error {
		return judge.JudgePage(ctx, page.URL.String(), func() sources.Value { return c.pageArguments(page) })
	}
	refusal := ask(page)
	was, now := strings.Split(c.request.URL.Path, "/"), strings.Split(page.URL.Path, "/")
	if refusal == nil || len(was) == len(now) || was[len(was)-1] != now[len(now)-1] || page.URL.RawQuery == "" {
		return page, false, refusal
	}
	own := *c.request.URL
	own.RawQuery, page.URL = page.URL.RawQuery, &own
	if ask(page) != nil {
		return page, false, refusal
	}
	return page, true, nil
}
