package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/dotcall/dotcall/outbound"
)

// HTTPOptions configure the HTTP front. With the zero value, only stored tokens are accepted.
type HTTPOptions struct {
	// Token is a bearer token that is accepted beside the stored ones, with no limit on its scope.
	Token string
	// MetricsToken opens /metrics, and nothing else. Token opens it too.
	MetricsToken string
	OIDC         OIDC
	// NoAuth opens /mcp, and nothing else, to requests on loopback.
	NoAuth bool
	// AllowOrigins are the web origins whose pages may call /mcp.
	AllowOrigins []string
	// PublicURL is the origin under which clients reach the server, if that is not its own address.
	PublicURL string
	// CertFile and KeyFile, in PEM, make [Server.Serve] speak TLS. They are read again when they change.
	CertFile, KeyFile string
	// SessionIdle is how long an unused session is kept; 30 minutes.
	SessionIdle time.Duration
	// Grace is how long [Server.Serve] lets runs finish once its context has ended; 25 seconds.
	Grace time.Duration
}

func (o HTTPOptions) checked() (HTTPOptions, error) {
	const minToken = 16
	o.SessionIdle, o.Grace = cmp.Or(o.SessionIdle, 30*time.Minute), cmp.Or(o.Grace, 25*time.Second)
	for name, token := range map[string]string{"DOTCALL_TOKEN": o.Token, "DOTCALL_METRICS_TOKEN": o.MetricsToken} {
		if token != "" && (len(token) < minToken || strings.ContainsAny(token, " \t\r\n")) {
			return o, fmt.Errorf("%s must have at least %d characters and no spaces. `openssl rand -hex 32` makes one", name, minToken)
		}
	}
	var origins []string
	for _, text := range o.AllowOrigins {
		origin, err := outbound.ParseOrigin(text)
		if err != nil {
			return o, fmt.Errorf("--allow-origin: %w", err)
		}
		origins = append(origins, origin)
	}
	o.AllowOrigins = origins
	if o.PublicURL == "" {
		return o, nil
	}
	if o.NoAuth {
		return o, errors.New("--no-auth is for loopback only, so it can't go with --public-url")
	}
	if u, err := url.Parse(o.PublicURL); err == nil && u.Host != "" && !slices.Contains([]string{"", "/", "/mcp"}, u.Path) {
		return o, fmt.Errorf("--public-url has the path %s, but dotcall needs a host or port of its own, like https://dotcall.example.com", u.Path)
	}
	var err error
	if o.PublicURL, err = outbound.ParseOrigin(o.PublicURL); err != nil {
		return o, fmt.Errorf("--public-url: %w", err)
	}
	return o, nil
}

// Handler returns the routes: the console, /mcp, /healthz, /readyz and /metrics. From then on, the server runs the schedules.
func (s *Server) Handler(opts HTTPOptions) (http.Handler, error) {
	opts, err := opts.checked()
	if err != nil {
		return nil, err
	}
	auth, err := s.newAuthenticator(opts)
	if err != nil {
		return nil, err
	}
	s.serving.Do(s.startServing)
	s.startMetrics()
	s.runs.ActAsServer()
	s.scheduling.Do(s.startScheduling)
	e := echo.New()
	e.Logger.SetOutput(slog.NewLogLogger(s.opts.Logger.Handler(), slog.LevelWarn).Writer())
	e.Pre(refuseForeignHosts(opts))

	serveMCP := s.mcp.HTTP(opts.SessionIdle, s.opts.Limits.maxMessage())
	e.Any("/mcp", func(c echo.Context) error {
		caller, err := auth.authenticate(c)
		if err != nil {
			return err
		}
		c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds a question back
		serveMCP(c.Response(), c.Request(), caller)
		return nil
	}, crossOrigin(opts))
	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/readyz", s.ready)
	e.GET("/metrics", auth.serveMetrics)
	auth.publishMetadata(e)
	pages, err := s.consoleHandler(opts, auth.issuer)
	if err != nil {
		return nil, err
	}
	e.RouteNotFound("/*", echo.WrapHandler(pages))
	return e, nil
}

// Serve serves [Server.Handler] on a listener. When ctx ends it takes no new
// connections, lets the runs finish and their replies leave, and returns.
func (s *Server) Serve(ctx context.Context, listener net.Listener, opts HTTPOptions) error {
	defer listener.Close()
	opts, err := opts.checked()
	if err != nil {
		return err
	}
	if opts.NoAuth && !isLoopback(listener.Addr()) {
		return fmt.Errorf("--no-auth is accepted on loopback only, and %s is not. Listen on 127.0.0.1, or use a token", listener.Addr())
	}
	secure, err := tlsConfig(opts, s.opts.Logger)
	if err != nil {
		return err
	}
	handler, err := s.Handler(opts)
	if err != nil {
		return err
	}
	base := cmp.Or(opts.PublicURL, ownURL(listener.Addr(), secure != nil))
	if err := s.store.Advertise(ctx, base); err != nil {
		return err
	}
	s.warnAboutKey(ctx)
	s.opts.Logger.Info("serving", "mcp", base+"/mcp", "listen", listener.Addr().String())
	srv := &http.Server{
		Handler: handler, TLSConfig: secure, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.opts.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if secure != nil {
			failed <- srv.ServeTLS(listener, "", "")
			return
		}
		failed <- srv.Serve(listener)
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.opts.Logger.Info("draining", "grace", opts.Grace)
	closing, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		s.drain(opts.Grace)
		time.Sleep(100 * time.Millisecond) // closing a session drops a reply that hasn't been written
		s.mcp.CloseSessions()
		time.AfterFunc(2*time.Second, stop)
	}()
	_ = srv.Shutdown(closing) // what is still open after that is closed below
	s.drain(opts.Grace)       // a run can outlast every request
	return srv.Close()
}

// warnAboutKey tells the operator now what a caller would otherwise find out later.
func (s *Server) warnAboutKey(ctx context.Context) {
	if err := s.vault.Check(ctx); err != nil {
		s.opts.Logger.Warn("the stored secrets can't be opened", "error", err)
	} else if s.opts.Database != "" && s.opts.Key == "" {
		s.opts.Logger.Warn("DOTCALL_KEY is not set, so secrets are sealed with this machine's key file. Give every replica the same key")
	}
}

func ownURL(addr net.Addr, secure bool) string {
	scheme := "http"
	if secure {
		scheme = "https"
	}
	if tcp, ok := addr.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("%s://127.0.0.1:%d", scheme, tcp.Port)
	}
	return scheme + "://" + addr.String()
}
