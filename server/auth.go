package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// authenticate says who sent a request, or returns the HTTP error that it gets.
func (s *Server) authenticate(c echo.Context, opts HTTPOptions) (toolsproxy.Caller, error) {
	r := c.Request()
	if opts.NoAuth && cameOnLoopback(r) {
		return LocalCaller(), nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return toolsproxy.Caller{}, unauthorized(c, "", "send a token as Authorization: Bearer TOKEN. `dotcall token create` makes one")
	}
	if opts.Token != "" && sameToken(token, opts.Token) {
		return toolsproxy.Unrestricted("env:DOTCALL_TOKEN"), nil
	}
	caller, err := s.admin.Authenticate(r.Context(), token)
	if errors.Is(err, admin.ErrBadToken) {
		return caller, unauthorized(c, `, error="invalid_token"`, err.Error()+". `dotcall token create` makes a new one")
	}
	if err != nil {
		s.opts.Logger.Warn("a token couldn't be checked", "error", err)
		c.Response().Header().Set("Retry-After", "2")
		return caller, echo.NewHTTPError(http.StatusServiceUnavailable, "the token can't be checked, because the database doesn't answer")
	}
	return caller, nil
}

func unauthorized(c echo.Context, params, message string) error {
	c.Response().Header().Set("WWW-Authenticate", `Bearer realm="dotcall"`+params)
	return echo.NewHTTPError(http.StatusUnauthorized, message)
}

// sameToken compares hashes, so that its time gives away neither content nor length.
func sameToken(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}
