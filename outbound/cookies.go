package outbound

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

type jarKey struct{}

// WithCookies makes the requests under ctx keep cookies in jar and send them back. Like credentials, they
// stay out of a request that was redirected to another origin. They never replace a cookie that a request has.
//
// Deprecated: for use inside dotcall only.
func WithCookies(ctx context.Context, jar http.CookieJar) context.Context {
	return context.WithValue(ctx, jarKey{}, jar)
}

// fetch makes one hop, with the cookies of its context if it is authorized.
func (c *Client) fetch(req *http.Request, authorized bool, meter *Meter) (*http.Response, error) {
	jar, _ := req.Context().Value(jarKey{}).(http.CookieJar)
	if jar == nil || !authorized {
		return meter.fetch(c.Fetcher, req)
	}
	req = req.Clone(req.Context()) // the Authorizer compares the original with the credentials that it has
	own := strings.Split(strings.Join(req.Header.Values("Cookie"), ";"), ";")
	for _, cookie := range jar.Cookies(req.URL) {
		if !slices.ContainsFunc(own, func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return strings.EqualFold(strings.TrimSpace(name), cookie.Name) // some servers ignore the case
		}) {
			req.AddCookie(cookie)
		}
	}
	resp, err := meter.fetch(c.Fetcher, req)
	if err == nil {
		jar.SetCookies(req.URL, resp.Cookies())
	}
	return resp, err
}
