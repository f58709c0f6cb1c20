package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"time"
)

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
	direct := func(*http.Request) (*url.URL, error) { return nil, nil }
	n.strict = newTransport(opts.RootCAs, g.dialChecked, direct)
	n.named = newTransport(opts.RootCAs, g.dialChecked, direct)
	n.viaProxy = newTransport(opts.RootCAs, g.dial, n.proxy) // the operator named the proxy itself
	return n
}

var errNotResent = errors.New("the connection closed before an answer came")

func newTransport(roots *x509.CertPool, dial func(context.Context, string, string) (net.Conn, error), proxy func(*http.Request) (*url.URL, error)) *http.Transport {
	return &http.Transport{
		// net/http quietly resends a GET, or anything with an Idempotency-Key,
		// when a reused connection breaks. It asks for the proxy before each
		// try, which is the one place where that can be stopped.
		Proxy: func(req *http.Request) (*url.URL, error) {
			if h := hopFrom(req.Context()); h.once && h.wrote.Load() {
				return nil, errNotResent
			}
			return proxy(req)
		},
		DialContext:            dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
		DisableCompression:     true, // the Client inflates, within its limit
		MaxIdleConns:           4 * maxInFlight,
		MaxIdleConnsPerHost:    maxInFlight,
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
		return nil, &BlockedError{Origin: Origin(req.URL), Reason: blocked.Reason}
	}
	return resp, err
}

func (n *network) fetch(req *http.Request, h *hop) (*http.Response, error) {
	ctx := context.WithValue(req.Context(), hopKey{}, h)
	proxy, err := n.proxy(req)
	if err != nil {
		return nil, err
	}
	trace := &httptrace.ClientTrace{WroteHeaders: func() { h.wrote.Store(true) }}
	transport := n.strict
	switch {
	case proxy != nil:
		if err := n.guard.checkProxied(ctx, hostname(req.URL), h); err != nil {
			return nil, err
		}
		transport = n.viaProxy
	case h.mayBePrivate():
		transport = n.named
		trace.GotConn = func(info httptrace.GotConnInfo) {
			addr, ok := info.Conn.RemoteAddr().(*net.TCPAddr)
			h.private.Store(ok && classify(addr.AddrPort().Addr()) == private)
		}
	}
	return transport.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, trace)))
}

// Close drops the idle connections.
func (n *network) Close() error {
	for _, transport := range []*http.Transport{n.strict, n.named, n.viaProxy} {
		transport.CloseIdleConnections()
	}
	return nil
}
