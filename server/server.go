// Package server assembles dotcall, and serves it on stdio, on HTTP or in memory.
//
// A program that embeds it must call [sandbox.RunWorker] first thing in main,
// or in TestMain, because scripts run in copies of the program.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/server/internal/mcpserver"
	"github.com/dotcall/dotcall/server/internal/metrics"
	"github.com/dotcall/dotcall/server/internal/notify"
	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/server/internal/tracing"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Server is one dotcall. Several can share a data folder or a database.
type Server struct {
	opts    Options
	store   *store.Store
	vault   *credentials.Vault
	pool    *sandbox.Pool
	catalog *sources.Catalog
	proxy   *toolsproxy.Proxy
	runs    *runs.Manager
	admin   *admin.Admin
	mcp     *mcpserver.Server
	tracer  *tracing.Tracer                 // nil unless traces are on
	metrics atomic.Pointer[metrics.Metrics] // nil until HTTP is served

	notifier *notify.Notifier // nil unless there is a URL

	readiness atomic.Pointer[string] // the last answer of /readyz

	serving, scheduling sync.Once
	scheduler           atomic.Pointer[context.CancelFunc] // it stops the starting of scheduled runs
	closeMu             sync.Mutex                         // guards closers
	closers             []func() error                     // they undo what New did, last first
}

// New opens the store, making it on first use. It starts no worker until it serves or runs a script.
func New(opts Options) (*Server, error) {
	opts.Limits, opts.Approvals = opts.Limits.orDefault(), cmp.Or(opts.Approvals, string(mcpserver.Elicit))
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{opts: opts}
	if err := s.assemble(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) assemble() (err error) {
	opts, limits := &s.opts, s.opts.Limits
	mode := mcpserver.Mode(opts.Approvals)
	if mode != mcpserver.Elicit && mode != mcpserver.Pause && mode != mcpserver.Client {
		return fmt.Errorf("--approvals is %q: use elicit, pause or client", mode)
	}
	if limits.CallerRate < 0 || limits.CallerRuns < 0 {
		return errors.New("a caller's limit is negative: give a positive value, or zero for the default")
	}
	kinds := s.kinds()
	if err := cmp.Or(checkAllowHosts(opts.AllowHosts), checkKinds(kinds)); err != nil {
		return err
	}
	if s.pool, err = sandbox.NewPool(sandbox.Options{
		Limits: limits.Script, Workers: limits.Workers, Queue: limits.Queue, Parked: maxParked, TotalMemory: limits.TotalMemory,
		RequireConfinement: opts.RequireConfinement, Logger: opts.Logger,
	}); err != nil {
		return err
	}
	s.onClose(s.pool.Close)
	if err := s.openStore(); err != nil {
		return err
	}
	if opts.Fetcher == nil {
		opts.Fetcher = outbound.NewFetcher(outbound.FetcherOptions{})
		if closer, ok := opts.Fetcher.(io.Closer); ok {
			s.onClose(closer.Close)
		}
	}
	if err := s.startTracing(); err != nil {
		return err
	}
	if err := s.startNotifying(); err != nil {
		return err
	}
	if s.vault, err = credentials.NewVault(credentials.Options{
		Store: s.store, Key: opts.Key, KeyFile: filepath.Join(opts.DataDir, "key"), Remote: opts.Database != "",
		Client: s.newClient(sources.Config{}), Getenv: os.Getenv,
	}); err != nil {
		return err
	}
	s.catalog = sources.NewCatalog(sources.CatalogOptions{
		Store: s.store, Kinds: kinds, Link: s.sharedLink, OwnLink: s.link, Vault: s.vault, Changed: s.vault.Forget,
		Reload: func(namespace string) {
			s.admin.As(toolsproxy.Actor{Name: "dotcall, since the source said that it had changed", Local: true, Wording: forAgent}).Reload(namespace)
		},
	})
	s.onClose(func() error { s.catalog.Close(); return nil })
	s.proxy = toolsproxy.New(toolsproxy.Options{
		Catalog: s.catalog, Rules: s.store, Vault: s.vault, Pool: s.pool,
		ReadOnly: opts.ReadOnly, Requests: limits.Script.Calls, AtOnce: limits.AtOnce, Shown: limits.Shown, Learn: !opts.DiscardResponses,
		Flow: flow.New(limits.TotalMemory, limits.Upstream.Response), CallTime: limits.Upstream.Time, MCPTime: limits.MCPTime,
	})
	s.onClose(func() error { s.proxy.Close(); return nil })
	if err := s.openModel(); err != nil {
		return err
	}
	var codeDelay time.Duration
	if opts.Database != "" { // PostgreSQL can't wipe a row
		codeDelay = 5 * time.Second
	}
	if opts.DiscardResponses {
		limits.Replay = 0
	}
	s.runs = runs.New(runs.Options{
		Proxy: s.proxy, Pool: s.pool, Store: s.store, Vault: s.vault, Logger: opts.Logger, ReplayBytes: limits.Replay,
		Shown: limits.Shown, ApprovalTime: limits.Approval, KeepBytes: limits.KeepBytes, Retention: s.retention, CodeDelay: codeDelay, Wording: forAgent,
		Quota: runs.Quota{
			Rate: limits.CallerRate, Runs: limits.CallerRuns, Workers: limits.Workers, Queue: limits.Queue, Parked: maxParked, Exempt: LocalCaller().Key(),
		},
		OnRun: s.runEnded, OnCall: s.callEnded, OnAsk: s.notifier.Asked, AroundCall: s.tracer.Call,
	})
	s.onClose(s.runs.Close)
	s.admin = admin.New(admin.Options{
		Store: s.store, Catalog: s.catalog, Vault: s.vault, Proxy: s.proxy, Runs: s.runs, Logger: opts.Logger, Client: s.newClient, Environ: s.sharedEnviron,
		Wording: forAgent, OnScheduleFailed: s.notifier.Failed,
	})
	s.onClose(func() error { s.admin.Close(); return nil })
	s.mcp = mcpserver.New(mcpserver.Options{
		Runs: s.runs, Proxy: s.proxy, Store: s.store, Logger: opts.Logger, Version: Version(), Mode: mode, Wait: limits.Wait, Wording: forAgent,
	})
	s.mcp.AddReceivingMiddleware(newSessionCap(limits).middleware)
	if s.tracer != nil {
		s.mcp.AddReceivingMiddleware(s.tracer.MCP)
	}
	return nil
}

func (s *Server) openStore() (err error) {
	if s.opts.DataDir == "" {
		if s.opts.DataDir, err = os.MkdirTemp("", "dotcall-"); err != nil {
			return err
		}
		s.onClose(func() error { return os.RemoveAll(s.opts.DataDir) })
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if s.store, err = store.Open(ctx, s.opts.DataDir, s.opts.Database); err != nil {
		return err
	}
	s.onClose(s.store.Close)
	for _, warning := range s.store.Warnings() {
		s.opts.Logger.Warn(warning)
	}
	return s.storeRetention(ctx)
}

func (s *Server) onClose(closer func() error) {
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	s.closers = append(s.closers, closer)
}

// Close stops the runs and the workers, and stores what is left of the journal.
func (s *Server) Close() (err error) {
	s.closeMu.Lock()
	defer s.closeMu.Unlock()
	for ; len(s.closers) > 0; s.closers = s.closers[:len(s.closers)-1] {
		err = errors.Join(err, s.closers[len(s.closers)-1]())
	}
	return err
}

// MCP returns the MCP server, to connect to a transport inside the program.
// Its client is the local caller. For HTTP, use [Server.Handler].
func (s *Server) MCP() *mcp.Server {
	s.serving.Do(s.startServing)
	return s.mcp.Server
}

// ServeStdio serves one client until in ends and every request has its reply, or until ctx ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	const grace = time.Second // an editor that sends SIGTERM soon sends SIGKILL
	s.serving.Do(s.startServing)
	return s.mcp.ServeStdio(ctx, in, out, int(s.opts.Limits.maxMessage()), func() { s.drain(grace) })
}

func (s *Server) drain(grace time.Duration) {
	if stop := s.scheduler.Load(); stop != nil {
		(*stop)()
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	s.runs.Drain(ctx)
}

// Runs starts, follows and decides runs.
func (s *Server) Runs() *runs.Manager { return s.runs }

// IsServed reports whether some process serves HTTP on the same data, and so goes on with the runs that have no process.
func (s *Server) IsServed(ctx context.Context) (bool, error) {
	url, err := s.store.ConsoleURL(ctx)
	return url != "", err
}

// Admin changes sources, secrets, policy and tokens, as a person.
func (s *Server) Admin() *admin.Admin { return s.admin }

// Proxy searches and describes tools.
func (s *Server) Proxy() *toolsproxy.Proxy { return s.proxy }

// LocalCaller is who the runs of stdio clients and of the command line belong to.
func LocalCaller() toolsproxy.Caller { return mcpserver.Local() }
