// Package mcpserver is the MCP front: three tools, on stdio or HTTP.
//
// It holds no state of its own. A request starts or finds a run, follows it
// for a while, and carries its questions to the client and the answers back.
package mcpserver

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Mode says how a person is asked.
type Mode string

// The modes.
const (
	Elicit Mode = "elicit" // through the client where it can, else by pausing
	Pause  Mode = "pause"  // always by pausing
	Client Mode = "client" // by pausing; resume may approve
)

// A Store keeps the state of a question between two requests, which may reach different replicas.
type Store interface {
	IssueTicket(ctx context.Context, purpose string, state any, life time.Duration) (string, error)
	TakeTicket(ctx context.Context, purpose, ticket string, state any) (found bool, err error)
	// ConsoleURL returns the URL of a server that is up, or "".
	ConsoleURL(context.Context) (string, error)
}

// Options are the parts of a [Server]. All are required.
type Options struct {
	Runs    *runs.Manager
	Proxy   *toolsproxy.Proxy
	Store   Store
	Logger  *slog.Logger
	Version string
	Mode    Mode
	// Wait is how long one call may take before it answers running or paused.
	Wait time.Duration
	// Wording words the next step in an error for an agent.
	Wording hint.Wording
}

// A Server is the MCP server.
type Server struct {
	*mcp.Server
	opts Options
}

// Local is the caller on stdio, in memory, and on HTTP without authentication.
func Local() toolsproxy.Caller { return toolsproxy.Unrestricted(toolsproxy.Owner) }

// New returns a server with its three tools.
func New(opts Options) *Server {
	s := &Server{opts: opts}
	s.Server = mcp.NewServer(&mcp.Implementation{Name: "dotcall", Version: opts.Version}, &mcp.ServerOptions{
		// The list names the sources, which change, and differ by caller.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	s.AddReceivingMiddleware(s.survivePanics, s.fitTools)
	s.AddTool(executeTool(), withEarlyHeaders(s.execute))
	s.AddTool(resumeTool(), withEarlyHeaders(s.resume))
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "images", Description: "The images in a run's result", URITemplate: imagePrefix + "{runId}"}, s.readImages)
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "files", Description: "A file in a run's result, counted from 0", URITemplate: filePrefix + "{runId}/{index}"}, s.readFile)
	s.SourcesChanged()
	return s
}

// SourcesChanged tells the clients to list the tools again.
func (s *Server) SourcesChanged() { s.AddTool(searchTool(), withEarlyHeaders(s.search)) }

func (s *Server) survivePanics(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if p := recover(); p != nil {
				s.opts.Logger.Error("a handler panicked", "method", method, "panic", p, "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "dotcall failed inside " + method + ", which is a bug in dotcall: its log has the details"}
			}
		}()
		return next(ctx, method, req)
	}
}

const callerKey = "caller"

func callerOf(req mcp.Request) (toolsproxy.Caller, error) {
	extra := req.GetExtra()
	if extra == nil || extra.Header == nil {
		return Local(), nil
	}
	if extra.TokenInfo != nil {
		if caller, ok := extra.TokenInfo.Extra[callerKey].(toolsproxy.Caller); ok {
			return caller, nil
		}
	}
	return toolsproxy.Caller{}, errors.New("this HTTP request has no caller: serve dotcall through its own handler, which authenticates")
}
