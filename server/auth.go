package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/time/rate"

	"github.com/dotcall/dotcall/server/internal/oidc"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// OIDC lets the JWTs of one issuer open /mcp, and its users the console. The zero value accepts none.
type OIDC struct {
	// Issuer and Audience must be a token's iss and one of its aud.
	Issuer, Audience string
	// Grant lists the scopes that every caller has, whatever its token says:
	// "dotcall:write", "dotcall:sources" and "dotcall:rules". Without any, a caller only reads.
	Grant []string
	// ClientID, if set, lets people sign in to the console. A public client has no ClientSecret.
	ClientID, ClientSecret string
	// RoleClaim is where "dotcall:admin" and "dotcall:approver" are looked for; "roles".
	RoleClaim string
}

const (
	metadataPath = "/.well-known/oauth-protected-resource"
	lookUpTime   = 10 * time.Second
)

// An authenticator says who sent a request.
type authenticator struct {
	server   *Server
	opts     HTTPOptions
	issuer   *oidc.Verifier // nil without OIDC
	warnings rate.Sometimes // an outage fails every request, and needs only a line now and then
}

func (s *Server) newAuthenticator(opts HTTPOptions) (a *authenticator, err error) {
	a = &authenticator{server: s, opts: opts, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	if o := opts.OIDC; o.Issuer+o.Audience+o.ClientID+o.RoleClaim != "" || len(o.Grant) > 0 {
		if opts.NoAuth {
			return nil, errors.New("--no-auth asks for no token, so it can't go with --oidc-issuer")
		}
		a.issuer, err = oidc.New(oidc.Options{
			Issuer: o.Issuer, Audience: o.Audience, Grant: o.Grant, ClientID: o.ClientID, ClientSecret: o.ClientSecret, RoleClaim: o.RoleClaim, Client: s.serviceClient(o.Issuer),
		})
	}
	return a, err
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// authenticate returns the caller, or the HTTP error that the request gets.
func (a *authenticator) authenticate(c echo.Context) (toolsproxy.Caller, error) {
	token := bearerToken(c.Request())
	switch {
	case a.opts.NoAuth && cameOnLoopback(c.Request()) && !wasForwarded(c.Request()):
		return LocalCaller(), nil
	case token == "":
		return toolsproxy.Caller{}, a.unauthorized(c, "missing", "send a token as Authorization: Bearer TOKEN. `dotcall token create` makes one")
	case sameToken(token, a.opts.Token):
		return toolsproxy.Unrestricted("env:DOTCALL_TOKEN"), nil
	case a.issuer != nil && strings.Count(token, ".") == 2:
		return a.fromIssuer(c, token)
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), lookUpTime)
	defer cancel()
	caller, err := a.server.admin.Authenticate(ctx, token)
	if errors.Is(err, admin.ErrBadToken) {
		return caller, a.unauthorized(c, "invalid", err.Error()+". `dotcall token create` makes a new one")
	}
	if err != nil {
		return caller, a.unavailable(c, "the database", err)
	}
	return caller, nil
}

func (a *authenticator) fromIssuer(c echo.Context, token string) (toolsproxy.Caller, error) {
	caller, err := a.issuer.Caller(c.Request().Context(), token)
	if errors.Is(err, oidc.ErrUnavailable) {
		return caller, a.unavailable(c, "the issuer", err)
	}
	if err != nil {
		return caller, a.unauthorized(c, "invalid", err.Error()+". Sign in again")
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), lookUpTime)
	defer cancel()
	if err := a.server.admin.CheckPerson(ctx, caller.Person); errors.Is(err, admin.ErrRemoved) {
		return caller, echo.NewHTTPError(http.StatusForbidden, err.Error()+". Ask an admin") // not a 401, since a new token wouldn't help
	} else if err != nil {
		return caller, a.unavailable(c, "the database", err)
	}
	return caller, nil
}

// unauthorized refuses a token that is "missing" or "invalid".
func (a *authenticator) unauthorized(c echo.Context, token, message string) error {
	challenge := `Bearer realm="dotcall"`
	if token == "invalid" {
		challenge += `, error="invalid_token"`
	}
	if a.issuer != nil {
		challenge += fmt.Sprintf(", resource_metadata=%q", a.base(c.Request())+metadataPath+"/mcp")
	}
	a.server.metrics.Load().Unauthorized(token)
	c.Response().Header().Set("WWW-Authenticate", challenge)
	return echo.NewHTTPError(http.StatusUnauthorized, message)
}

// unavailable is not a 401, on which a client would throw a good token away.
func (a *authenticator) unavailable(c echo.Context, who string, err error) error {
	if c.Request().Context().Err() == nil {
		a.warnings.Do(func() { a.server.opts.Logger.Warn("a token couldn't be checked", "error", err) })
	}
	c.Response().Header().Set("Retry-After", "5")
	return echo.NewHTTPError(http.StatusServiceUnavailable, "the token can't be checked, because "+who+" doesn't answer as it should. The server's log says why")
}

// base is the origin under which the client sees the server. X-Forwarded headers are anyone's to send, so they don't count.
func (a *authenticator) base(r *http.Request) string {
	if r.TLS != nil {
		return cmp.Or(a.opts.PublicURL, "https://"+r.Host)
	}
	return cmp.Or(a.opts.PublicURL, "http://"+r.Host)
}

// publishMetadata tells clients, those in a browser too, where to get a token (RFC 9728).
func (a *authenticator) publishMetadata(e *echo.Echo) {
	if a.issuer == nil {
		return
	}
	for _, resource := range []string{"", "/mcp"} {
		e.Match([]string{http.MethodGet, http.MethodOptions}, metadataPath+resource, func(c echo.Context) error {
			header := c.Response().Header()
			header.Set("Access-Control-Allow-Origin", "*")
			header.Set("Access-Control-Allow-Headers", "*")
			return c.JSON(http.StatusOK, oauthex.ProtectedResourceMetadata{
				Resource: a.base(c.Request()) + resource, ResourceName: "dotcall",
				AuthorizationServers: []string{a.opts.OIDC.Issuer}, BearerMethodsSupported: []string{"header"}, ScopesSupported: a.issuer.Wanted(),
			})
		})
	}
}

// serveMetrics is for the operator. An agent's token doesn't open it, since it names sources outside any scope.
func (a *authenticator) serveMetrics(c echo.Context) error {
	if token := bearerToken(c.Request()); !sameToken(token, a.opts.MetricsToken) && !sameToken(token, a.opts.Token) {
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="dotcall metrics"`)
		return echo.NewHTTPError(http.StatusUnauthorized, "start dotcall with DOTCALL_METRICS_TOKEN set, and send that as Authorization: Bearer TOKEN")
	}
	a.server.metrics.Load().ServeHTTP(c.Response(), c.Request())
	return nil
}

// sameToken compares hashes, so that its time gives away neither content nor length. No token equals one that isn't set.
func sameToken(sent, want string) bool {
	x, y := sha256.Sum256([]byte(sent)), sha256.Sum256([]byte(want))
	return want != "" && subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
