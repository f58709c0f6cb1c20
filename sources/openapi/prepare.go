package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

// A call is one prepared request.
type call struct {
	source  *source
	id      string // the tool's
	op      *operation
	opts    sources.Options
	request outbound.Request
	outline func() []byte
	sent    []sources.Member // the arguments, after conversion
	adapter adapt.Adapter    // also collects the call's warnings
	bare    *exchange.Bare   // set if no document describes the call
}

func (s *source) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	op, err := s.operation(tool)
	if err != nil {
		return nil, err
	}
	if op.server.err != nil {
		return nil, sources.Errorf(sources.SourceError, "there is no server to call: %v. %s", op.server.err, needsBaseURL).With(hint.SetBaseURL, "")
	}
	c := &call{source: s, id: s.namespace + "." + tool.Name, op: op, opts: opts, adapter: adapt.Adapter{Type: s.Type}}
	return c.prepare(tool, args)
}

func (c *call) prepare(tool sources.Tool, args sources.Value) (*sources.Call, error) {
	op, opts := c.op, c.opts
	if err := c.build(args); err != nil {
		if _, named := errors.AsType[*sources.Error](err); named {
			return nil, err
		}
		return nil, sources.Errorf(sources.ArgumentError, "%v", err)
	}
	overridden := overridesMethod(c.request) || bodyOverridesMethod(args)
	if opts.All && (overridden || !mayPage(tool, op.plan)) {
		return nil, sources.Errorf(sources.ArgumentError, "{all: true} would repeat a request that may change something. Leave it out")
	}
	c.request.Safe = tool.ReadOnly && !overridden
	prepared := &sources.Call{
		Method: op.Method, URL: c.request.URL.String(), ReadOnly: c.request.Safe,
		Warnings: c.adapter.Warnings, Preview: c.preview, Invoke: c.invoke, Arguments: c.arguments, PathArguments: op.pathArguments(),
	}
	// With one key for every page, each would get the first page's answer.
	if op.keyHeader != "" && c.request.Header.Get(op.keyHeader) == "" && !opts.All {
		prepared.SetIdempotencyKey = func(key string) { c.request.Header.Set(op.keyHeader, key) }
	}
	return prepared, nil
}

func bodyOverridesMethod(args sources.Value) bool {
	body, _ := args.Get(bodyArgument)
	return slices.ContainsFunc(body.Members, func(m sources.Member) bool { return m.Name == "_method" })
}

func (c *call) warn(format string, args ...any) {
	c.adapter.Warnings = append(c.adapter.Warnings, fmt.Sprintf(format, args...))
}

func (c *call) build(args sources.Value) error {
	b := wire.Builder{Header: http.Header{"Accept": {c.op.accept}}, NoEmptyPath: c.op.Method == http.MethodDelete}
	if err := c.addParams(&b, args); err != nil {
		return err
	}
	body, err := c.encodeBody(args, b.Header)
	if err != nil {
		return err
	}
	if isBodiless(c.op.Method) && spec.FormatOf(body.ContentType) == spec.Form { // where a browser puts a GET's form
		b.AddQuery(string(body.Data))
		body = wire.Body{}
	}
	template := c.op.Template
	if media, uploads := c.media(args); uploads {
		template = *c.op.Upload
		if body, err = c.encodeUpload(&b, body, media); err != nil {
			return err
		}
	}
	target, err := b.Finish(c.op.server.url, template)
	if err != nil {
		return err
	}
	c.request, c.outline = outbound.Request{Method: c.op.Method, URL: target, Header: b.Header, Body: body.Data}, body.Outline
	if err := exchange.Apply(c.request, c.opts, c.source.credentials); err != nil {
		return err
	}
	if body.ContentType != "" {
		c.request.Header.Set("Content-Type", body.ContentType)
	}
	c.warnOfUnsent()
	return nil
}

// warnOfUnsent names what the document or the options hold that has no place in the request.
func (c *call) warnOfUnsent() {
	for _, p := range c.op.Unplaced {
		if !sets(c.opts.Query, p.Name) && !sets(c.opts.Headers, p.Name) {
			c.warn("the document requires %s in %q, but the request has no such place for it, so it was not sent. Pass it with the option query or headers", p.Name, p.In)
		}
	}
	for _, option := range c.opts.Query {
		c.warnOfEmptyLists(option.Name, option.Value)
	}
	if c.opts.Select != "" {
		c.warn("the option select is only for GraphQL, and had no effect. Leave it out")
	}
}

func sets(option []sources.Member, name string) bool {
	return slices.ContainsFunc(option, func(m sources.Member) bool { return m.Name == name && m.Value.Kind != sources.Null })
}

// warnOfEmptyLists covers what a query or a form can't express. Without its filter, a call may act on everything.
func (c *call) warnOfEmptyLists(name string, value sources.Value) {
	if isEmptyList(value) {
		c.warn("%s is an empty list, so nothing was sent for it, and the API may act as if it had been left out", name)
	}
	if slices.ContainsFunc(value.Items, func(item sources.Value) bool { return item.Kind == sources.Null }) {
		c.warn("%s has an item that is null, which can't be sent there. Filter the list first", name)
	}
	for _, member := range value.Members {
		c.warnOfEmptyLists(name+"."+member.Name, member.Value)
	}
}

func (c *call) addParams(b *wire.Builder, args sources.Value) error {
	for _, in := range c.op.inputs {
		value, _ := args.Get(in.argument)
		if value.Kind == sources.Null {
			value = in.fallback
		} else if in.In == "query" && sets(c.opts.Query, in.Name) || in.In == "header" && sets(c.opts.Headers, in.Name) {
			c.warn("the argument %s was not sent, because an option of the same name replaces it. Pass only one", in.argument)
		}
		if value.Kind == sources.Null {
			continue
		}
		value, err := c.adapter.Value(in.argument, value, in.schema)
		if err != nil {
			return err
		}
		if in.ContentType == "" {
			c.warnOfEmptyLists(in.argument, value)
		}
		c.noteSent(in, value)
		if err := b.Add(in.Param, value); err != nil {
			return fmt.Errorf("the argument %s %w", in.argument, err)
		}
	}
	// Only with validate: false can there be others. Dropping a misspelt filter would widen what a call does.
	for _, member := range args.Members {
		known := slices.ContainsFunc(c.op.inputs, func(in input) bool { return in.argument == member.Name })
		known = known || member.Name == mediaArgument && c.op.Upload != nil
		if !known && member.Name != bodyArgument && member.Value.Kind != sources.Null {
			return fmt.Errorf("the document doesn't say where %q goes. Send it with the option query or headers, or inside body", member.Name)
		}
	}
	return nil
}

func (c *call) preview() string {
	shown := c.request
	if c.outline != nil {
		shown.Body = c.outline()
	}
	if c.opts.All {
		return exchange.Preview(shown) + "\n\n(and the same for each further page)"
	}
	return exchange.Preview(shown)
}

func (c *call) invoke(ctx context.Context, observer sources.Observer) (*sources.Result, error) {
	var resp *outbound.Response
	var result *sources.Result
	var err error
	if c.bare != nil {
		c.request.CheckRedirect = func(next outbound.Request) error { return c.checkRedirect(ctx, observer, next) }
	}
	if c.opts.All {
		resp, result, err = c.sendAll(ctx, observer)
	} else {
		resp, result, err = c.send(ctx, c.request)
		if err == nil && !c.request.Safe {
			result.Refusal = exchange.Refusal(result.JSON, c.request.Body)
		}
	}
	if err == nil && c.opts.Response {
		return exchange.Envelope(resp, result), nil
	}
	return result, err
}

func (c *call) send(ctx context.Context, req outbound.Request) (*outbound.Response, *sources.Result, error) {
	resp, err := c.source.client.Do(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	if !exchange.OK(resp) {
		return resp, nil, exchange.Failure(c.source.namespace, req, resp)
	}
	declared := c.op.responses
	onlyJSON := len(declared) > 0 && declared[len(declared)-1].Format == spec.JSON && req.Header.Get("Accept") == c.op.accept
	return resp, exchange.Decode(resp, onlyJSON || c.opts.All), nil
}
