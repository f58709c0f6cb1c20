package mcp

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
)

// A session is one connection to a server, from its handshake to its end.
type session struct {
	server  *upstream
	ctx     context.Context // ends with the session
	end     context.CancelCauseFunc
	sdk     *sdk.ClientSession
	process *process // nil for a remote server
	calls   callTable
	backlog *backlog // nil if each answer has a stream of its own

	listing     atomic.Pointer[listing]
	listingLock *semaphore.Weighted       // held while the list is being read
	changes     atomic.Int64              // counts the events that invalidate the listing
	listStalled atomic.Pointer[time.Time] // when a call last gave up waiting for the list
	retired     atomic.Bool
}

// dial finds the transport and protocol version that the server speaks.
func (u *upstream) dial(ctx context.Context) (*session, *failure) {
	if u.url == nil {
		// Some programs hang or exit on a request that they don't know, so the old handshake goes first.
		s, fail := u.dialLocal(ctx, lastInitializeVersion)
		if fail != nil && isNamed(fail, sources.ToolError) {
			return u.dialLocal(ctx, "")
		}
		return s, fail
	}
	s, fail := u.dialRemote(ctx, false)
	if fail == nil || !fail.tryOlder {
		return s, fail
	}
	s, older := u.dialRemote(ctx, true)
	if older == nil || fail.status == 0 || isNamed(older, sources.AuthError) {
		return s, older
	}
	return nil, fail
}

func isNamed(err error, name sources.ErrorName) bool {
	named, ok := errors.AsType[*sources.Error](err)
	return ok && named.Name == name
}

func (u *upstream) newSession() (*session, *requestTrace) {
	ctx, t := startTrace(u.ctx, "")
	return &session{server: u, ctx: ctx, end: t.cancel, calls: callTable{pending: map[string]*pendingCall{}}, listingLock: semaphore.NewWeighted(1)}, t
}

func (u *upstream) dialRemote(ctx context.Context, legacy bool) (*session, *failure) {
	s, t := u.newSession()
	if legacy {
		s.backlog = newBacklog()
	}
	client := &http.Client{Transport: &remote{server: u, backlog: s.backlog, origin: outbound.Origin(u.url), legacy: legacy, onReconnect: s.invalidateListing}}
	endpoint := *u.url
	endpoint.User = nil // http.Client would turn it into a header
	// The outbound.Client bounds each event.
	if legacy {
		return s.connect(ctx, t, &sdk.SSEClientTransport{Endpoint: endpoint.String(), HTTPClient: client, MaxEventSize: math.MaxInt32}, lastInitializeVersion)
	}
	return s.connect(ctx, t, &sdk.StreamableClientTransport{Endpoint: endpoint.String(), HTTPClient: client, MaxEventSize: math.MaxInt32}, "")
}

func (u *upstream) dialLocal(ctx context.Context, version string) (*session, *failure) {
	env, err := u.link().Environ(ctx)
	if err != nil {
		return nil, &failure{err: err}
	}
	var secrets []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); value != "" && u.config.SecretEnv[name] != "" {
			secrets = append(secrets, value)
		}
	}
	// Starting the program would report a missing folder as a missing program.
	if info, err := os.Stat(u.config.Dir); u.config.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, &failure{err: sources.Errorf(sources.SourceError, "the program's working folder %s doesn't exist. Make it, or change the source's cwd", u.config.Dir)}
	}
	p, err := startProcess(u.config.Dir, u.config.Command, env, secrets, int(u.limits().Response))
	if err != nil {
		return nil, &failure{err: err}
	}
	u.process.Store(p)
	s, t := u.newSession()
	s.process, s.backlog = p, p.backlog
	return s.connect(ctx, t, p, version)
}

// connect makes the handshake, which ctx limits. The session outlives ctx.
func (s *session) connect(ctx context.Context, t *requestTrace, transport sdk.Transport, version string) (*session, *failure) {
	questions := &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{}}
	client := sdk.NewClient(&sdk.Implementation{Name: "dotcall", Version: cmp.Or(s.server.opts.Version, "dev")}, &sdk.ClientOptions{
		Logger:                      s.server.opts.Logger,
		Capabilities:                &sdk.ClientCapabilities{Elicitation: questions}, // the default offers roots
		ElicitationHandler:          s.calls.ask,
		ProgressNotificationHandler: s.calls.progress,
		ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { s.toolsChanged() },
	})
	era := &probe{session: s, trace: t}
	client.AddSendingMiddleware(era.watch, answerFromStore)
	if s.backlog != nil {
		client.AddSendingMiddleware(s.backlog.hold)
	}
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	var err error
	if s.sdk, err = client.Connect(s.ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		fail := s.toFailure(s.ctx, t, err)
		if era.unsure != nil && isNamed(fail, sources.ToolError) {
			fail = era.unsure
		}
		s.end(nil)
		if s.process != nil {
			s.process.Close()
			if fail.stale {
				fail = failf(sources.SourceError, "%s didn't start: %s Check its command, arguments and environment", s.server, s.process.describeExit())
			}
		}
		fail.stale, fail.transient = false, fail.transient || fail.stale
		return nil, fail
	}
	s.server.running.Go(func() {
		_ = s.sdk.Wait() // the calls in flight report it
		s.retire()
		s.end(nil)
	})
	s.server.running.Go(func() {
		<-s.ctx.Done()
		s.retire()
		if s.process != nil { // a program that is stuck would keep the SDK waiting
			s.process.Close()
		}
	})
	return s, nil
}

// retire takes the session out of use, and closes it when its calls have ended.
func (s *session) retire() {
	if !s.retired.Swap(true) {
		s.server.forget(s)
		go s.sdk.Close()
	}
}

func (s *session) invalidateListing() { s.changes.Add(1) }

func (s *session) toolsChanged() {
	s.invalidateListing()
	s.server.reload()
}

// request sends one request with a trace. It retires the session if the failure shows that it is over.
func (s *session) request(ctx context.Context, token string, send func(context.Context) error) *failure {
	ctx, t := startTrace(ctx, token)
	defer t.cancel(nil)
	err := send(ctx)
	if err == nil {
		return nil
	}
	fail := s.toFailure(ctx, t, err)
	if fail.stale {
		s.retire()
	}
	return fail
}

// toFailure turns an error from the SDK into a new failure, which the caller may change.
func (s *session) toFailure(ctx context.Context, t *requestTrace, err error) *failure {
	fail := *s.cause(ctx, t.failure.Load(), err)
	fail.arrived = t.arrived.Load()
	return &fail
}

// cause finds the most exact account of what went wrong. The result may be shared.
func (s *session) cause(ctx context.Context, recorded *failure, err error) *failure {
	if ctx.Err() != nil {
		return s.server.interruption(ctx)
	}
	if recorded != nil {
		return recorded
	}
	if aborted, ok := errors.AsType[*failure](context.Cause(s.ctx)); ok {
		return aborted
	}
	if fail, ok := errors.AsType[*failure](err); ok {
		return fail
	}
	if tooLarge, ok := errors.AsType[*outbound.LimitError](err); ok {
		s.end(nil)
		return &failure{err: tooLarge}
	}
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return rpcFailure(&rpcError{Code: wire.Code, Message: wire.Message, Data: []byte(wire.Data)})
	}
	if s.process != nil && s.process.broken.Load() {
		s.process.Close()
		fail := failf(sources.NetworkError, "no answer from %s: %s It starts again at the next call", s.server, s.process.describeExit())
		fail.transient, fail.stale = true, true
		return fail
	}
	fail := failf(sources.NetworkError, "no usable answer from %s: %v", s.server, err)
	fail.transient, fail.stale = true, errors.Is(err, sdk.ErrConnectionClosed)
	return fail
}

// interruption says why a context ended.
func (u *upstream) interruption(ctx context.Context) *failure {
	cause := context.Cause(ctx)
	if fail, ok := errors.AsType[*failure](cause); ok {
		own := *fail
		return &own
	}
	return &failure{err: &outbound.NetworkError{Origin: u.String(), Err: cause}}
}
