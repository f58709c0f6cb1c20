package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/dotcall/dotcall/outbound"
)

func isLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

func cameOnLoopback(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return isLoopback(local)
}

// wasForwarded reports whether a proxy or tunnel says that it brought the request from elsewhere.
func wasForwarded(r *http.Request) bool {
	return slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip"}, func(name string) bool { return r.Header.Get(name) != "" })
}

func hostnameOf(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}

// refuseForeignHosts stops DNS rebinding, in which a web page reaches a
// loopback server under the page's own name.
func refuseForeignHosts(opts HTTPOptions) echo.MiddlewareFunc {
	_, public, _ := strings.Cut(opts.PublicURL, "://")
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			host := hostnameOf(c.Request().Host)
			_, err := netip.ParseAddr(host) // an address can't be rebound
			if cameOnLoopback(c.Request()) && err != nil && host != "localhost" && host != hostnameOf(public) {
				return echo.NewHTTPError(http.StatusForbidden, "this Host is not the server's. Behind a proxy, start dotcall with --public-url")
			}
			return next(c)
		}
	}
}

// crossOrigin refuses requests from other sites' pages, and answers CORS for those that are allowed.
func crossOrigin(opts HTTPOptions) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			r, header := c.Request(), c.Response().Header()
			header.Add("Vary", "Origin")
			sent := r.Header.Get("Origin")
			if sent == "" {
				return next(c)
			}
			origin, err := outbound.ParseOrigin(sent)
			if _, host, _ := strings.Cut(origin, "://"); err == nil && (origin == opts.PublicURL || strings.EqualFold(host, r.Host)) {
				return next(c)
			}
			if err != nil || !slices.Contains(opts.AllowOrigins, origin) {
				return echo.NewHTTPError(http.StatusForbidden, "this Origin may not call the server. Start dotcall with --allow-origin to let it")
			}
			header.Set("Access-Control-Allow-Origin", sent)
			header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, Mcp-Protocol-Version, WWW-Authenticate, Retry-After")
			if r.Method != http.MethodOptions {
				return next(c)
			}
			header.Add("Vary", "Access-Control-Request-Headers")
			header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Max-Age", "600")
			return c.NoContent(http.StatusNoContent)
		}
	}
}
