package openapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/paging"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

// A call is one prepared request.
type call struct {
	client  *outbound.Client
	op      *operation
	opts    sources.Options
	request outbound.Request
	outline func() []byte
}

func (s *source) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	op, err := s.operation(tool)
	if err != nil {
		return nil, err
	}
	if op.server.err != nil {
		return nil, sources.Errorf(sources.SourceError, "there is no server to call: %v. %s", op.server.err, needsBaseURL)
	}
	c := &call{client: s.client, op: op, opts: opts}
	if err := s.build(c, args); err != nil {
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
	return &sources.Call{Method: op.Method, URL: c.request.URL.String(), ReadOnly: c.request.Safe, Preview: c.preview, Invoke: c.invoke}, nil
}

// mayPage allows reads, and the POSTs that search or list.
func mayPage(tool sources.Tool, plan paging.Plan) bool {
	return tool.ReadOnly || tool.Method == http.MethodPost && plan.Likely() && !saysItChanges(tool.Name, tool.Path)
}

func bodyOverridesMethod(args sources.Value) bool {
	body, _ := args.Get(bodyArgument)
	return slices.ContainsFunc(body.Members, func(m sources.Member) bool { return m.Name == "_method" })
}

func (s *source) build(c *call, args sources.Value) error {
	var b wire.Builder
	b.Header().Set("Accept", c.op.accept)
	if err := c.op.addParams(&b, args); err != nil {
		return err
	}
	body, err := s.encodeBody(c, args, b.Header())
	if err != nil {
		return err
	}
	if isBodiless(c.op.Method) && spec.FormatOf(body.ContentType) == spec.Form { // where a browser puts a GET's form
		b.AddQuery(string(body.Data))
		body = wire.Body{}
	}
	target, err := b.URL(c.op.server.url, c.op.Template)
	if err != nil {
		return err
	}
	c.request, c.outline = outbound.Request{Method: c.op.Method, URL: target, Header: b.Header(), Body: body.Data}, body.Outline
	if err := exchange.Apply(&c.request, c.opts, s.credentials); err != nil {
		return err
	}
	if body.ContentType != "" {
		c.request.Header.Set("Content-Type", body.ContentType)
	}
	return nil
}

func (op *operation) addParams(b *wire.Builder, args sources.Value) error {
	for _, in := range op.inputs {
		value, _ := args.Get(in.argument)
		if value.Kind == sources.Null {
			value = in.fallback
		}
		if value.Kind == sources.Null {
			continue
		}
		if err := b.Add(in.Param, value); err != nil {
			return fmt.Errorf("the argument %s %w", in.argument, err)
		}
	}
	// Only with validate: false can there be others. Dropping a misspelt filter would widen what a call does.
	for _, member := range args.Members {
		known := slices.ContainsFunc(op.inputs, func(in input) bool { return in.argument == member.Name })
		if !known && member.Name != bodyArgument && member.Value.Kind != sources.Null {
			return fmt.Errorf("the document doesn't say where %q goes. Send it with the option query or headers, or inside body", member.Name)
		}
	}
	return nil
}

func (s *source) encodeBody(c *call, args sources.Value, header http.Header) (wire.Body, error) {
	value, given := args.Get(bodyArgument)
	if !given || slices.ContainsFunc(c.op.inputs, func(in input) bool { return in.argument == bodyArgument }) {
		return wire.Body{}, nil
	}
	contentType := header.Get("Content-Type")
	for _, member := range c.opts.Headers {
		if strings.EqualFold(member.Name, "Content-Type") {
			contentType = member.Value.Text
		}
	}
	media := chooseMedia(c.op.media, contentType, value)
	if value.Kind == sources.Null && (media.Format != spec.JSON || isBodiless(c.op.Method)) {
		return wire.Body{}, nil
	}
	body, err := wire.EncodeBody(media, value, s.reader)
	if err != nil {
		return wire.Body{}, fmt.Errorf("the argument body %w", err)
	}
	return body, nil
}

// chooseMedia takes the Content-Type that the script set, or else the first declared one that suits the value.
func chooseMedia(declared []wire.Media, contentType string, value sources.Value) wire.Media {
	if len(declared) == 0 {
		declared = []wire.Media{{Media: spec.Media{Format: spec.Anything}, Text: true}}
	}
	first := func(tests ...func(wire.Media) bool) wire.Media {
		for _, test := range tests {
			if i := slices.IndexFunc(declared, test); i >= 0 {
				return declared[i]
			}
		}
		return declared[0]
	}
	named := func(name string) func(wire.Media) bool {
		return func(m wire.Media) bool { return exchange.MediaType(m.ContentType) == exchange.MediaType(name) }
	}
	isRaw := func(m wire.Media) bool { return m.Format >= spec.Anything && m.Format != spec.XML }
	switch {
	case contentType != "":
		media := first(named(contentType))
		media.ContentType, media.Format = contentType, spec.FormatOf(contentType)
		return media
	case value.Kind == sources.Bytes:
		return first(named(value.Blob.Type), named("application/octet-stream"), isRaw)
	case value.Kind == sources.String && !declared[0].Text:
		return first(func(m wire.Media) bool { return isRaw(m) && m.Format != spec.Anything })
	case len(declared) > 1 && wire.HasBytes(value):
		return first(func(m wire.Media) bool { return m.Format == spec.Multipart })
	}
	return declared[0]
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
	if c.opts.All {
		resp, result, err = c.sendAll(ctx, observer)
	} else {
		resp, result, err = c.send(ctx, c.request)
	}
	if err == nil && c.opts.Response {
		return exchange.Envelope(resp, result), nil
	}
	return result, err
}

func (c *call) send(ctx context.Context, req outbound.Request) (*outbound.Response, *sources.Result, error) {
	resp, err := c.client.Do(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	if !exchange.OK(resp) {
		return nil, nil, exchange.Failure(req, resp)
	}
	declared := c.op.Responses
	onlyJSON := len(declared) > 0 && declared[len(declared)-1].Format == spec.JSON && req.Header.Get("Accept") == c.op.accept
	return resp, exchange.Decode(resp, onlyJSON || c.opts.All), nil
}

func (c *call) sendAll(ctx context.Context, observer sources.Observer) (*outbound.Response, *sources.Result, error) {
	plan := c.op.plan
	for _, member := range c.opts.Query {
		plan.Fields = append(slices.Clip(plan.Fields), paging.Field{Name: member.Name, In: "query"})
	}
	pages := 0
	limits := paging.Limits{Items: c.opts.MaxItems, Bytes: c.client.Limits.OrDefault().Response}
	resp, items, err := paging.All(c.request, plan, limits, func(req outbound.Request) (*outbound.Response, []byte, error) {
		if pages++; pages > 1 {
			if err := observer.Request(); err != nil {
				return nil, nil, err
			}
			observer.Progress(fmt.Sprintf("reading page %d", pages))
		}
		resp, result, err := c.send(ctx, req)
		if err != nil {
			return nil, nil, err
		}
		if len(result.Blobs) > 0 {
			return nil, nil, sources.Errorf(sources.SourceError, "{all: true} can't join pages of %s. Call the tool without it", result.Blobs[0].Type)
		}
		return resp, result.JSON, nil
	})
	if err != nil {
		return nil, nil, err
	}
	return resp, &sources.Result{JSON: items, Status: resp.Status}, nil
}
