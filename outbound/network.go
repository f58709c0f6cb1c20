package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"github.com/dotcall/dotcall/outbound/flow"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"time"
)

// streamBuffer is what HTTP/2 holds of a response that waits for room. The default would be four times as much.
const streamBuffer = 1 << 20

// FetcherOptions configure the real Fetcher. The zero value works.
type FetcherOptions struct {
	// RootCAs replaces the system's certificate authorities.
	RootCAs *x509.CertPool
	// Proxy picks a proxy for a request. The default reads HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy func(*http.Request) (*url.URL, error)
}

// NewFetcher returns the Fetcher that uses the network. It reaches loopback
// and private addresses only for an origin that the [Client] says a person
// named, and link-local and cloud metadata addresses never.
func NewFetcher(opts FetcherOptions) Fetcher {
	dialer := &net.Dialer{Timeout: 30 * time.Second}
	return newNetwork(opts, guard{lookup: net.DefaultResolver.LookupNetIP, dial: dialer.DialContext})
}

// network keeps three pools, so that a connection opened under one request's
// permission is never lent to a request that lacks it.
type network struct {
	guard                   guard
	proxy                   func(*http.Request) (*url.URL, error)
	strict, named, viaProxy *http.Transport
}

func newNetwork(opts FetcherOptions, g guard) *network {
	n := &network{guard: g, proxy: opts.Proxy}
	if n.proxy == nil {
		n.proxy = http.ProxyFromEnvironment
	}
	n.strict = newTransport(opts.RootCAs, g.dialChecked)
	n.named = newTransport(opts.RootCAs, g.dialChecked)
	n.viaProxy = newTransport(opts.RootCAs, g.dial) // the operator named the proxy itself
	return n
}

var errNotResent = errors.New("the connection closed before an answer came")

func newTransport(roots *x509.CertPool, dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		// net/http quietly resends a GET, or anything with an Idempotency-Key,
		// when a reused connection breaks. It asks for the proxy before each
		// try, which is the one place where that can be stopped.
		Proxy: func(req *http.Request) (*url.URL, error) {
			h := hopFrom(req.Context())
			if h.once && h.wrote.Load() {
				return nil, errNotResent
			}
			return h.proxy, nil
		},
		DialContext:            dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second, MaxReceiveBufferPerStream: streamBuffer},
		DisableCompression:     true, // the Client inflates, within its limit
		MaxIdleConns:           4 * flow.DefaultAtOnce,
		MaxIdleConnsPerHost:    flow.DefaultAtOnce,
		IdleConnTimeout:        50 * time.Second,
		TLSHandshakeTimeout:    15 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

func (n *network) Fetch(req *http.Request) (*http.Response, error) {
	h := hopFrom(req.Context())
	h.watched.Store(true)
	resp, err := n.fetch(req, h)
	if blocked, ok := errors.AsType[*BlockedError](err); ok {
		return nil, &BlockedError{Origin: Origin(req.URL), Reason: blocked.Reason, Hint: blocked.Hint}
	}
	return resp, err
}

func (n *network) fetch(req *http.Request, h *hop) (*http.Response, error) {
	transport, err := n.pick(req, h)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(context.WithValue(req.Context(), hopKey{}, h))
	trace := &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			// HTTP/2 resends a request with no body when the server resets its stream.
			if h.once && h.wrote.Load() {
				stop(errNotResent)
			}
			if err := CheckGate(ctx, ""); err != nil {
				stop(err)
				if secure, ok := info.Conn.(*tls.Conn); !ok || secure.ConnectionState().NegotiatedProtocol != "h2" {
					info.Conn.Close() // HTTP/1 would write the request before it looks at ctx
				}
				return
			}
			h.connected.Store(true)
			if addr, ok := info.Conn.RemoteAddr().(*net.TCPAddr); ok && h.proxy == nil {
				h.private.Store(classify(addr.AddrPort().Addr()) == private)
			}
		},
		// WroteHeaders would be too late: under HTTP/2 it follows the flush.
		WroteHeaderField: func(string, []string) { h.wrote.Store(true) },
	}
	resp, err := transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil {
		if ctx.Err() != nil {
			// net/http may still be writing, on another goroutine.
			h.wrote.CompareAndSwap(false, h.connected.Load())
			err = context.Cause(ctx)
		}
		stop(nil)
		return nil, err
	}
	resp.Body = &stoppingBody{resp.Body, stop}
	return resp, nil
}

// pick asks for the proxy only once, so that the pool that dials unchecked is never used without one.
func (n *network) pick(req *http.Request, h *hop) (_ *http.Transport, err error) {
	switch h.proxy, err = n.proxy(req); {
	case err != nil:
		return nil, err
	case h.proxy != nil:
		return n.viaProxy, n.guard.checkProxied(req.Context(), hostname(req.URL), h)
	case h.mayBePrivate():
		return n.named, nil
	}
	return n.strict, nil
}

// A stoppingBody releases its request's context when it is closed.
type stoppingBody struct {
	io.ReadCloser
	stop context.CancelCauseFunc
}

func (b *stoppingBody) Close() error {
	defer b.stop(nil)
	return b.ReadCloser.Close()
}

// Close drops the idle connections.
func (n *network) Close() error {
	for _, transport := range []*http.Transport{n.strict, n.named, n.viaProxy} {
		transport.CloseIdleConnections()
	}
	return nil
}
