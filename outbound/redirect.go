package outbound

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/flow"
)

const maxRedirects = 10

var errRedirectLoop = fmt.Errorf("stopped after %d redirects", maxRedirects)

// An exchange is one hop's request and its unread response.
type exchange struct {
	sent       *http.Request
	resp       *http.Response
	url        *url.URL // as asked for, before credentials
	hop        *hop
	redirected bool
}

// follow sends a request and the redirects that it leads to.
func (c *Client) follow(ctx context.Context, req Request, authorize bool) (*exchange, error) {
	for hops := 0; ; hops++ {
		last, err := c.send(ctx, req, authorize)
		if err != nil {
			if hops > 0 {
				return nil, afterRedirect(err, req)
			}
			return nil, err
		}
		next, ok := redirected(req, last)
		last.redirected = hops > 0
		if !ok {
			return last, nil
		}
		discard(last.resp)
		if hops == maxRedirects {
			return nil, &NetworkError{Origin: Origin(req.URL), MayHaveArrived: true, Err: errRedirectLoop}
		}
		if req.CheckRedirect != nil {
			if err := req.CheckRedirect(next); err != nil {
				return nil, afterRedirect(err, req)
			}
		}
		if Origin(next.URL) != Origin(req.URL) {
			if err := c.leaveOrigin(&next); err != nil {
				return nil, afterRedirect(err, req)
			}
			authorize = false // another origin must not steer a credential, even back home
		}
		req, ctx = next, WithGate(ctx, nil) // the request has left, so it is too late to stop it
	}
}

// afterRedirect records that the first request did arrive, whatever became of a later one.
func afterRedirect(err error, req Request) error {
	if failure, ok := errors.AsType[*NetworkError](err); ok {
		err = failure.Err
	}
	return &NetworkError{Origin: Origin(req.URL), MayHaveArrived: true, Err: fmt.Errorf("following a redirect: %w", err)}
}

// send makes one hop.
func (c *Client) send(ctx context.Context, req Request, authorize bool) (*exchange, error) {
	origin := Origin(req.URL)
	if !isHTTP(req.URL) {
		return nil, &BlockedError{Origin: origin, Reason: "only http and https URLs can be fetched"}
	}
	if ctx.Err() != nil {
		return nil, &NetworkError{Origin: origin, Err: context.Cause(ctx)}
	}
	ctx, meter := takeMeter(flow.With(ctx, nil)) // the Authorizer's own requests are not the call's
	h := &hop{named: c.Named != nil && c.Named(origin), publicOnly: req.PublicOnly, once: !req.Safe}
	target := *req.URL
	target.User, target.Fragment, target.RawFragment = nil, "", ""
	out := (&http.Request{
		Method: req.Method, URL: &target, Host: target.Host, Header: req.Header.Clone(),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}).WithContext(context.WithValue(ctx, hopKey{}, h))
	if out.Header == nil {
		out.Header = http.Header{}
	}
	if out.Header.Get("User-Agent") == "" {
		out.Header.Set("User-Agent", cmp.Or(c.UserAgent, "dotcall"))
	}
	if out.Header.Get("Range") == "" { // part of a gzip stream can't be inflated
		out.Header.Set("Accept-Encoding", "gzip")
	}
	if len(req.Body) > 0 {
		out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(req.Body)), int64(len(req.Body))
	}
	if authorize && c.Authorizer != nil {
		if err := c.Authorizer.Authorize(out); err != nil {
			return nil, err
		}
	}
	if err := CheckGate(ctx, origin); err != nil {
		return nil, err
	}
	resp, err := c.fetch(out, authorize, meter) //nolint:bodyclose // the exchange's receiver closes it
	if _, blocked := errors.AsType[*BlockedError](err); blocked {
		return nil, err
	}
	if err != nil {
		return nil, &NetworkError{Origin: origin, MayHaveArrived: h.mayHaveArrived(), Err: c.masked(err)}
	}
	return &exchange{sent: out, resp: resp, url: req.URL, hop: h}, nil
}

// redirected returns the request that a response asks for, if it may be made.
// Otherwise the redirect itself is the answer.
func redirected(req Request, last *exchange) (Request, bool) {
	status, location := last.resp.StatusCode, last.resp.Header.Get("Location")
	keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if location == "" || !keepsMethod && (status < http.StatusMovedPermanently || status > http.StatusSeeOther) {
		return req, false
	}
	target, err := req.URL.Parse(location)
	if err != nil {
		return req, false
	}
	next := req
	// A name that only the proxy can resolve may lead to itself, but to nothing else that is private.
	trusted := last.hop.private.Load() || last.hop.unresolved && Origin(target) == Origin(req.URL)
	next.URL, next.PublicOnly = target, req.PublicOnly || !trusted
	// A 302 to the same path is a move (to https, say), not the result of a
	// write. Turning it into a GET would pass off a read as the write's success.
	showsResult := status == http.StatusSeeOther || status == http.StatusFound && req.Method == http.MethodPost &&
		strings.TrimSuffix(target.Path, "/") != strings.TrimSuffix(req.URL.Path, "/")
	switch {
	case req.Method == http.MethodGet && len(req.Body) == 0, req.Method == http.MethodHead:
		return next, true
	case showsResult:
		next.Method, next.Body, next.Header = http.MethodGet, nil, req.Header.Clone()
		next.Header.Del("Content-Type")
		return next, true
	}
	// A body was approved for one origin, and goes to no other.
	return next, (keepsMethod || req.Safe) && Origin(target) == Origin(req.URL)
}

// leaveOrigin strips what was meant for the first origin alone: its headers,
// and any secret that the server copied into the redirect.
func (c *Client) leaveOrigin(req *Request) error {
	kept := http.Header{}
	for _, name := range []string{"Accept", "Accept-Language", "Range"} {
		if values := req.Header.Values(name); len(values) > 0 {
			kept[name] = values
		}
	}
	req.Header = kept
	if req.URL = c.withoutSecrets(req.URL); c.holdsSecret(req.URL.String()) {
		return &BlockedError{Origin: c.mask(Origin(req.URL)), Reason: "the redirect would carry a secret to another origin"}
	}
	return nil
}

// withoutSecrets drops a URL's user, and the parameters that hold a secret.
func (c *Client) withoutSecrets(u *url.URL) *url.URL {
	clean := *u
	clean.User = nil
	clean.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), c.holdsSecret), "&")
	return &clean
}

func (c *Client) holdsSecret(text string) bool { return c.mask(text) != text }

func (c *Client) mask(text string) string {
	if c.Authorizer == nil {
		return text
	}
	return string(c.Authorizer.Mask([]byte(text)))
}

// masked guards against errors that quote the URL or a malformed answer.
func (c *Client) masked(err error) error {
	if text := c.mask(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// discard reads a little of a body, so that its connection can be used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10)
	resp.Body.Close()
}
