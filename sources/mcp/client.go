package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
)

// A Server says where an MCP server is: at a URL, or else in a local program.
type Server struct {
	URL    string
	Header http.Header
	// Fetcher replaces the real network, as in a test.
	Fetcher outbound.Fetcher

	// Command is a program and its arguments. It gets Env, PATH and HOME, and no other variables.
	Command []string
	Env     map[string]string
}

// A Client calls the tools of one server. It is safe for concurrent use.
type Client struct{ upstream *upstream }

// A Tool is one of a server's tools.
type Tool struct {
	Name, Description         string
	InputSchema, OutputSchema json.RawMessage
	ReadOnly                  bool
}

// An Error is any failure of [Connect] or a [Client].
type Error struct {
	// Name is the sort of failure: [sources.ToolError] when the tool or the server
	// said no, [sources.NetworkError], [sources.LimitError] for a timeout, and so on.
	Name sources.ErrorName
	// Details is the value that a failed tool returned, or the JSON-RPC error.
	Details json.RawMessage
	// MayHaveArrived says that a call got no answer but may have taken effect.
	MayHaveArrived bool
	Err            error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Connect opens a session with a server, and starts it if it is local.
func Connect(ctx context.Context, server Server, opts Options) (*Client, error) {
	config := sources.Config{Location: server.URL, Command: server.Command, Env: server.Env}
	address, err := endpoint(config)
	if err != nil {
		return nil, newError(&failure{err: err})
	}
	var link sources.Link
	if address != nil {
		if server.Fetcher == nil {
			server.Fetcher = outbound.NewFetcher(outbound.FetcherOptions{})
		}
		named := func(origin string) bool { return origin == outbound.Origin(address) }
		link.Client = &outbound.Client{Fetcher: server.Fetcher, Named: named}
	}
	u := newUpstream(opts, config, address, newSettings(opts, config, link, nil))
	u.header = server.Header.Clone()
	if _, fail := u.readInfo(ctx, false); fail != nil {
		u.close()
		return nil, newError(fail)
	}
	return &Client{upstream: u}, nil
}

// Tools reads all pages of the server's list of tools.
func (c *Client) Tools(ctx context.Context) ([]Tool, error) {
	found, fail := c.upstream.readInfo(ctx, false)
	if fail != nil {
		return nil, newError(fail)
	}
	tools := make([]Tool, len(found.listing.tools))
	for i, d := range found.listing.tools {
		tools[i] = Tool{
			Name: d.Name, Description: cmp.Or(d.Description, d.Title), ReadOnly: d.readOnly(),
			InputSchema: []byte(d.InputSchema.Clone()), OutputSchema: []byte(d.OutputSchema.Clone()),
		}
	}
	return tools, nil
}

// Call calls a tool by its name on the server. The arguments are nil, or
// anything that encoding/json writes as an object. The result's JSON is the
// structured content, else the JSON in the text, else the text as a string.
//
// A failure of the transport or the protocol gets three attempts, but a call
// that may have arrived is repeated only if its tool is read-only or idempotent.
func (c *Client) Call(ctx context.Context, tool string, args any) (*sources.Result, error) {
	data, err := json.Marshal(args)
	if string(data) == "null" {
		data = []byte("{}")
	}
	if err == nil && data[0] != '{' {
		err = errors.New("they must be an object")
	}
	if err != nil {
		return nil, newError(failf(sources.ArgumentError, "the arguments for %s can't be sent: %v", tool, err))
	}
	use := &call{name: tool, args: data, checkTools: func(live *listing) (bool, *failure) {
		d := live.byName[tool]
		return d != nil && d.repeatable(), nil
	}}
	result, fail := c.upstream.call(ctx, use)
	if fail != nil {
		return nil, newError(fail)
	}
	value := result.value()
	value.Warnings = use.warnings.list()
	return value, nil
}

// Close ends the calls in flight and the session, and a local program with all that it started.
func (c *Client) Close() error {
	c.upstream.close()
	return nil
}

func newError(fail *failure) *Error {
	e := &Error{Name: sources.NetworkError, Err: fail.toError(true)}
	if named, ok := errors.AsType[*sources.Error](e.Err); ok {
		e.Name, e.Details = named.Name, named.Details
	} else if _, ok := errors.AsType[*outbound.BlockedError](e.Err); ok {
		e.Name = sources.DeniedError
	} else if _, ok := errors.AsType[*outbound.LimitError](e.Err); ok {
		e.Name = sources.LimitError
	} else if errors.Is(e.Err, context.Canceled) {
		e.Name = sources.InterruptedError
	}
	e.MayHaveArrived = fail.arrived && e.Name != sources.ToolError
	return e
}
