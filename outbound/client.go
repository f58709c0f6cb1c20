package outbound

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound/flow"
)

// Limits bound one upstream call. A zero field takes its default.
type Limits struct {
	Time     time.Duration // all attempts and the body; 30 s
	Response int64         // bytes after decompression; 32 MiB
	Document int64         // bytes of an API document with its $refs; 128 MiB
	Attempts int           // 3
}

// OrDefault returns l with its zero fields filled in.
func (l Limits) OrDefault() Limits {
	return Limits{
		Time:     cmp.Or(l.Time, 30*time.Second),
		Response: cmp.Or(l.Response, 32<<20),
		Document: cmp.Or(l.Document, 128<<20),
		Attempts: cmp.Or(l.Attempts, 3),
	}
}

// An Authorizer holds one source's credentials.
type Authorizer interface {
	// Authorize adds the credentials that belong to the request's origin,
	// replacing what stands in their place. It is called for every hop.
	Authorize(*http.Request) error
	// Renew is told that an authorized request got a 401. It reports whether
	// the next request would carry something new.
	Renew(*http.Request) bool
	// Mask hides the secrets in text. It doesn't change its argument.
	Mask(text []byte) []byte
}

// A Client makes one source's requests. Its fields must not change after first use.
type Client struct {
	Fetcher    Fetcher
	Authorizer Authorizer // optional
	// Named reports whether a person named the origin, which lets it be a
	// loopback or private address. Nil names none.
	Named     func(origin string) bool
	Limits    Limits
	UserAgent string
	// DocumentOrigin is an origin whose documents are fetched with credentials from the start.
	DocumentOrigin string

	once  sync.Once
	slots chan struct{} // for the requests that no script made, since a call has its slot already
}

// A Request is one call, before credentials.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte

	// Safe says that the request changes nothing, so it may be repeated.
	Safe bool
	// PublicOnly keeps the request off private addresses, even named ones. Set
	// it when a response that wasn't [Response.Private] supplied the URL.
	PublicOnly bool
	// Document marks the fetch of an API document. It gets the document size
	// limit and four times as long. A document is often hosted by a third
	// party, so credentials go only after a 401 or 403 without them.
	Document bool
	// CheckRedirect, if set, is asked before a redirect is followed. It refuses with a [*BlockedError].
	CheckRedirect func(next Request) error
}

// A Response is the last answer to a [Request], of any status.
type Response struct {
	Status  int
	Header  http.Header
	Body    []byte   // decompressed
	URL     *url.URL // after redirects, without credentials
	Private bool     // it came from a loopback or private address
	Partial bool     // it is a stream that was still open at the deadline
}

var errDeadline = errors.New("upstream time limit")

// Do sends a request and reads the whole answer. It follows redirects, and
// repeats a request that is safe or was never sent. It fails with a
// [*BlockedError], [*NetworkError] or [*LimitError], or the Authorizer's error.
func (c *Client) Do(ctx context.Context, req Request) (*Response, error) {
	call := flow.From(ctx)
	if call == nil {
		c.once.Do(func() { c.slots = make(chan struct{}, flow.DefaultAtOnce) })
		select {
		case c.slots <- struct{}{}:
			defer func() { <-c.slots }()
		case <-ctx.Done():
			return nil, &NetworkError{Origin: Origin(req.URL), Err: context.Cause(ctx)}
		}
	}
	limit := c.Limits.OrDefault().Time
	if req.Document {
		limit *= 4
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := call.StartTimer(limit, func() { cancel(errDeadline) })
	defer timer.Pause()

	authorize := !req.Document || Origin(req.URL) == c.DocumentOrigin
	resp, err := c.retry(ctx, req, authorize, timer)
	if err == nil && !authorize && c.Authorizer != nil &&
		(resp.Status == http.StatusUnauthorized || resp.Status == http.StatusForbidden) {
		resp, err = c.retry(ctx, req, true, timer)
	}
	if failure, ok := err.(*NetworkError); ok && timedOut(ctx) { //nolint:errorlint // one inside an Authorizer's error is about another request
		return nil, &LimitError{Limit: "upstream-time", MayHaveArrived: failure.MayHaveArrived, Message: fmt.Sprintf(
			"%s took longer than the limit of %v%s. %s", failure.Origin, limit, call.WaitNote(), arrival(failure.MayHaveArrived))}
	}
	return resp, err
}

func timedOut(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errDeadline) }

// attempt makes one try at a request and reads its answer.
func (c *Client) attempt(ctx context.Context, req Request, authorize bool) (*Response, *http.Request, error) {
	last, err := c.follow(ctx, req, authorize)
	if err != nil {
		return nil, nil, err
	}
	defer last.resp.Body.Close()
	resp := &Response{Status: last.resp.StatusCode, Header: last.resp.Header, URL: last.url, Private: last.hop.private.Load()}
	if last.redirected {
		resp.URL = c.withoutSecrets(last.url)
	}
	if req.Document && mediaType(resp.Header) == "text/event-stream" {
		return resp, last.sent, nil // it is no document, and may never end
	}
	resp.Body, err = readBody(ctx, last.resp, c.sizeLimit(req.Document))
	if _, tooLarge := errors.AsType[*LimitError](err); tooLarge {
		return nil, nil, err
	}
	if resp.Partial = err != nil && timedOut(ctx) && isStream(resp.Header); err != nil && !resp.Partial {
		return nil, nil, &NetworkError{Origin: Origin(last.url), MayHaveArrived: true, Err: fmt.Errorf("reading the response: %w", c.masked(err))}
	}
	return resp, last.sent, nil
}

// RoundTrip lets libraries that want an [http.Client] use this one.
// It adds credentials, follows redirects and bounds the body (for an event
// stream, each event). Deadlines and retries are the caller's.
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	req := Request{Method: cmp.Or(r.Method, http.MethodGet), URL: r.URL, Header: r.Header}
	req.Safe = req.Method == http.MethodGet || req.Method == http.MethodHead
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if req.Body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	last, err := c.follow(r.Context(), req, true)
	// A 401 is a refusal to act, so the request can go again with a new token.
	// After a redirect it isn't: the first request may have been acted on.
	if err == nil && c.renewed(last.resp.StatusCode, last.sent) && (req.Safe || !last.redirected) {
		discard(last.resp)
		last, err = c.follow(r.Context(), req, true)
	}
	if err != nil {
		return nil, err
	}
	body, err := openBody(r.Context(), last.resp, c.sizeLimit(false))
	if err != nil {
		last.resp.Body.Close()
		return nil, err
	}
	last.resp.Body, last.resp.Request = body, r
	return last.resp, nil
}

// HTTPClient wraps [Client.RoundTrip] and leaves redirects to it.
func (c *Client) HTTPClient() *http.Client {
	return &http.Client{Transport: c, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (c *Client) renewed(status int, sent *http.Request) bool {
	return status == http.StatusUnauthorized && c.Authorizer != nil && c.Authorizer.Renew(sent)
}
