package outbound_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dotcall/dotcall/outbound"
)

// An internet is a fake resolver and dialer. Whatever address is dialled, the
// connection goes to the test's own server on loopback.
type internet struct {
	server *httptest.Server
	opts   outbound.FetcherOptions

	mu      sync.Mutex
	answers map[string][]string // each look-up takes the next; the last one stays
	dialled []string
}

func newInternet(t *testing.T, handler http.HandlerFunc) *internet {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return internetOf(server)
}

func internetOf(server *httptest.Server) *internet {
	return &internet{
		server: server,
		opts:   outbound.FetcherOptions{Proxy: func(*http.Request) (*url.URL, error) { return nil, nil }},
		answers: map[string][]string{
			"api.test": {"203.0.113.1"}, "other.test": {"203.0.113.2"}, "example.com": {"203.0.113.3"},
			"intranet.test": {"10.0.0.1"}, "wiki.test": {"10.0.0.2"}, "cloud.test": {"169.254.169.254"},
		},
	}
}

func (n *internet) lookup(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	answers := n.answers[host]
	if len(answers) == 0 {
		return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
	}
	if len(answers) > 1 {
		n.answers[host] = answers[1:]
	}
	for text := range strings.FieldsSeq(answers[0]) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

// deadAddress refuses connections.
const deadAddress = "203.0.113.99"

func (n *internet) dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	n.dialled = append(n.dialled, address)
	n.mu.Unlock()
	if strings.HasPrefix(address, deadAddress) {
		return nil, errors.New("connection refused")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", n.server.Listener.Addr().String())
}

func (n *internet) dials() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.dialled)
}

func (n *internet) client(t *testing.T, named bool) *outbound.Client {
	fetcher := outbound.NewFetcherOn(n.opts, n.lookup, n.dial)
	t.Cleanup(func() { fetcher.(io.Closer).Close() })
	return &outbound.Client{Fetcher: fetcher, Named: func(string) bool { return named }}
}

func request(method, rawURL, body string) outbound.Request {
	u, err := url.Parse(rawURL)
	if err != nil {
		panic(err)
	}
	return outbound.Request{Method: method, URL: u, Header: http.Header{}, Body: []byte(body), Safe: method == http.MethodGet}
}

func get(t *testing.T, c *outbound.Client, rawURL string) (*outbound.Response, error) {
	return c.Do(t.Context(), request(http.MethodGet, rawURL, ""))
}

func isBlocked(err error) bool {
	_, ok := errors.AsType[*outbound.BlockedError](err)
	return ok
}

// redirectTo sends a request wherever its parameter "to" says.
func redirectTo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
	}
}
