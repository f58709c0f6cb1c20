package graphql

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

type source struct {
	config sources.Config
	client *outbound.Client
	url    *url.URL
	api    func() (*api, error)
}

func (s *source) Relink(link sources.Link) sources.Source {
	other := *s
	other.client = link.Client
	return &other
}

func (s *source) Describe(tool sources.Tool) (*sources.Description, error) {
	a, err := s.api()
	if err != nil {
		return nil, err
	}
	return a.descriptions.Get(tool.Key, a.describe)
}

func (s *source) Type(name string) *sources.Schema {
	a, err := s.api()
	if err != nil {
		return nil
	}
	shape, _ := a.namedSchemas.Get(name, a.namedSchema) // an unknown name gives nil
	return shape
}

func (s *source) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	a, err := s.api()
	if err != nil {
		return nil, err
	}
	kind, f, err := a.rootField(tool.Key)
	if err != nil {
		return nil, err
	}
	adapter := adapt.Adapter{Type: s.Type}
	if args, err = adapter.Value("", args, a.object(f.Args, true)); err != nil {
		return nil, err
	}
	op, err := a.newOperation(kind, f, args, opts.Select)
	if err != nil {
		return nil, err
	}
	c := &call{source: s, id: s.config.Namespace + "." + tool.Name, op: op, args: args, opts: opts, request: newRequest(s.url, tool.ReadOnly)}
	if opts.All {
		if c.paging, err = op.preparePaging(opts); err != nil {
			return nil, err
		}
	}
	if c.query, err = op.document(); err != nil {
		return nil, err
	}
	if err := applyOptions(c.request, opts, s.config); err != nil {
		return nil, err
	}
	c.request.Body = requestBody(c.query, f.Name, op.variables)
	return &sources.Call{
		Method: c.request.Method, URL: c.request.URL.String(), ReadOnly: tool.ReadOnly, Warnings: adapter.Warnings,
		Preview: func() string { return exchange.Preview(c.request) },
		Invoke:  c.invoke, Arguments: func() sources.Value { return c.arguments(args.Members) },
	}, nil
}

func newRequest(address *url.URL, safe bool) outbound.Request {
	return outbound.Request{Method: http.MethodPost, URL: new(*address), Safe: safe, Header: http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/graphql-response+json, application/json"},
	}}
}

// applyOptions adds the query and headers options. It refuses those
// with which a server would run another operation than the one in the body.
func applyOptions(req outbound.Request, opts sources.Options, config sources.Config) error {
	for _, parameter := range opts.Query {
		if carriesOperation(parameter.Name) {
			return sources.Errorf(sources.ArgumentError, "the option query can't set %q, which could replace the operation. Use the arguments and the option select", parameter.Name)
		}
	}
	for _, header := range opts.Headers {
		if http.CanonicalHeaderKey(header.Name) == "Content-Type" {
			return sources.Errorf(sources.ArgumentError, "the option headers can't set %q: a GraphQL request is JSON. Leave it out", header.Name)
		}
	}
	return exchange.Apply(req, opts, config.Credentials)
}

func carriesOperation(parameter string) bool {
	words := ident.Words(parameter)
	return len(words) > 0 && slices.Contains([]string{
		"query", "queryid", "mutation", "variables", "operation", "operationname", "operations", "extensions", "id", "doc", "document", "documentid", "hash", "json",
	}, words[0])
}

// A call is a prepared operation.
type call struct {
	source  *source
	id      string // the tool's
	op      *operation
	args    sources.Value
	opts    sources.Options
	query   string
	request outbound.Request
	paging  *paging // nil for one request
}

// arguments gives conditions the arguments. One whose name the option select also uses may not be the one that counts, so it stands twice.
func (c *call) arguments(members []sources.Member) sources.Value {
	var walk func(ast.SelectionSet)
	walk = func(set ast.SelectionSet) {
		for _, f := range fieldsIn(set) {
			for _, arg := range f.Arguments {
				if arg.Value.Kind != ast.Variable { // those are ours, for paging
					members = append(slices.Clip(members), sources.Member{Name: arg.Name}, sources.Member{Name: arg.Name})
				}
			}
			walk(f.SelectionSet)
		}
	}
	if c.opts.Select != "" {
		walk(c.op.root.SelectionSet)
	}
	return c.opts.Beside(sources.Value{Members: members})
}

func (c *call) invoke(ctx context.Context, observer sources.Observer) (*sources.Result, error) {
	read := c.readOne
	if c.paging != nil {
		read = c.readAll
	}
	resp, result, err := read(ctx, observer)
	if err == nil && c.opts.Response {
		return exchange.Envelope(resp, result), nil
	}
	return result, err
}

func (c *call) readOne(ctx context.Context, _ sources.Observer) (*outbound.Response, *sources.Result, error) {
	resp, a, err := c.send(ctx, c.request, nil)
	if err != nil {
		return nil, nil, err
	}
	result := &sources.Result{JSON: orNull(a.body.At("data", c.op.field.Name)), Status: resp.Status, Warnings: a.warnings}
	if !c.request.Safe {
		c.op.checkPayload(result)
	}
	return resp, result, nil
}

// send fails unless the answer has data and no errors. earlier are the items of the pages before this one.
func (c *call) send(ctx context.Context, req outbound.Request, earlier []rawjson.Value) (*outbound.Response, *answer, error) {
	resp, err := c.source.client.Do(ctx, req)
	if err != nil {
		return nil, nil, err
	}
	a := parseAnswer(resp)
	return resp, a, c.source.checkAnswer(req, resp, a, earlier)
}
