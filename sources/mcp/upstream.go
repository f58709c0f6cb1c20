package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

const (
	defaultTimeout = 30 * time.Second
	// startFactor times the timeout is allowed for a start, which may have to download the server.
	startFactor = 4
	// closeWait bounds the wait for a remote server to hear that its session is over.
	closeWait = 2 * time.Second
	// reloadPause is the least time between reloads, for a server that announces changes constantly.
	reloadPause = time.Second
)

// An upstream is one server, and keeps at most one session with it in use.
type upstream struct {
	opts    Options
	config  sources.Config
	url     *url.URL    // nil for a local program
	header  http.Header // for a Client only: a source's headers are its outbound.Client's
	cookies *cookieJar  // nil for a local program

	ctx      context.Context
	cancel   context.CancelCauseFunc
	settings atomic.Pointer[settings]
	process  atomic.Pointer[process] // the one started last
	running  sync.WaitGroup

	mu          sync.Mutex // guards the fields below, and keeps a start from following close
	session     *session
	pendingDial *pendingDial
	reloading   bool
	lastReload  time.Time
}

// settings are what an upstream uses of the source that last called it.
type settings struct {
	link    sources.Link
	timeout time.Duration
	reload  func() // may be nil
}

// A pendingDial is a session being opened, which all callers wait for together.
type pendingDial struct {
	done    chan struct{}
	session *session
	failure *failure
}

func newUpstream(opts Options, config sources.Config, endpoint *url.URL, o *settings) *upstream {
	u := &upstream{opts: opts, config: config, url: endpoint}
	u.ctx, u.cancel = context.WithCancelCause(context.Background())
	u.settings.Store(o)
	if endpoint != nil {
		u.cookies = newCookieJar(endpoint)
	}
	return u
}

func newSettings(opts Options, config sources.Config, link sources.Link, reload func()) *settings {
	if link.Environ == nil {
		link.Environ = func(context.Context) (env []string, _ error) {
			for name, value := range config.Env {
				env = append(env, name+"="+value)
			}
			return env, nil
		}
	}
	return &settings{link: link, timeout: cmp.Or(config.Timeout, opts.Timeout, defaultTimeout), reload: reload}
}

// endpoint returns the URL of a remote server, and nil for a local one.
func endpoint(config sources.Config) (*url.URL, error) {
	if len(config.Command) > 0 {
		return nil, nil
	}
	address, err := exchange.ParseURL(strings.TrimSpace(cmp.Or(config.BaseURL, config.Location)))
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "an MCP server needs a command or a URL, and %v", err)
	}
	return address, nil
}

func (u *upstream) link() sources.Link { return u.settings.Load().link }

func (u *upstream) limits() outbound.Limits {
	if client := u.link().Client; client != nil {
		return client.Limits.OrDefault()
	}
	return outbound.Limits{}.OrDefault()
}

// String names the server in errors.
func (u *upstream) String() string {
	if u.url != nil {
		return outbound.Origin(u.url)
	}
	return fmt.Sprintf("the MCP server %q", cmp.Or(u.config.Namespace, u.config.Command[0]))
}

// current returns the kept session, and starts one if there is none.
func (u *upstream) current(ctx context.Context) (*session, *failure) {
	u.mu.Lock()
	s, d := u.session, u.pendingDial
	if s == nil && d == nil && u.ctx.Err() == nil {
		d = &pendingDial{done: make(chan struct{})}
		u.pendingDial = d
		u.running.Go(func() { u.start(d) })
	}
	u.mu.Unlock()
	switch {
	case s != nil:
		return s, nil
	case d == nil:
		return nil, u.interruption(u.ctx)
	}
	select {
	case <-d.done:
		return d.session, d.failure
	case <-ctx.Done():
		return nil, u.interruption(ctx)
	}
}

// startLimit is the time allowed for opening a session.
func (u *upstream) startLimit() time.Duration {
	if u.url == nil {
		return startFactor * max(u.settings.Load().timeout, defaultTimeout)
	}
	return u.settings.Load().timeout
}

// start opens a session. It goes on if the first caller gives up, so that a slow start serves the next one.
func (u *upstream) start(d *pendingDial) {
	limit := u.startLimit()
	ctx, cancel := context.WithTimeoutCause(u.ctx, limit, u.timedOut(limit, ""))
	defer cancel()
	d.session, d.failure = u.dial(ctx)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pendingDial = nil
	if d.session != nil && !d.session.retired.Load() {
		u.session = d.session
	}
	close(d.done)
}

func (u *upstream) forget(s *session) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.session == s {
		u.session = nil
	}
}

func (u *upstream) connected() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.session != nil
}

func (u *upstream) timedOut(limit time.Duration, note string) *failure {
	err := sources.Errorf(sources.LimitError, "%s took longer than the limit of %v%s.", u, limit, note).With(hint.RaiseLimit, "mcp-time")
	if p := u.process.Load(); p != nil && !u.connected() {
		err.Message += " It hasn't finished starting." + p.output.quote()
	}
	err.Limit = "mcp-timeout"
	return &failure{err: err}
}

// reload asks for the source to be loaded again, at most once in each reloadPause.
func (u *upstream) reload() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.reloading {
		return
	}
	u.reloading = true
	time.AfterFunc(time.Until(u.lastReload.Add(reloadPause)), func() {
		u.mu.Lock()
		u.reloading, u.lastReload = false, time.Now()
		u.mu.Unlock()
		if reload := u.settings.Load().reload; reload != nil && u.ctx.Err() == nil {
			reload()
		}
	})
}

// close ends the calls in flight, the session and the program.
func (u *upstream) close() {
	u.mu.Lock()
	u.cancel(failf(sources.InterruptedError, "the connection to %s was closed, because its source changed or dotcall is stopping", u))
	u.mu.Unlock()
	ended := make(chan struct{})
	go func() {
		u.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(closeWait):
	}
}
