package outbound_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"

	"github.com/dotcall/dotcall/outbound"
)

func mayHaveArrived(t *testing.T, err error) bool {
	t.Helper()
	failure, ok := errors.AsType[*outbound.NetworkError](err)
	if !ok {
		t.Fatalf("got %v, want a NetworkError", err)
	}
	return failure.MayHaveArrived
}

func TestWriteIsNotResentOnABrokenConnection(t *testing.T) {
	for _, test := range []struct{ name, method, body, header string }{
		{"with a body", http.MethodPost, "{}", ""},
		{"without one", http.MethodDelete, "", ""},
		{"with an idempotency key", http.MethodPost, "", "Idempotency-Key"},
		{"with a key and a body", http.MethodPut, "{}", "X-Idempotency-Key"},
		{"a GET that changes something", http.MethodGet, "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			var arrived atomic.Int32
			n := newInternet(t, func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/write" {
					arrived.Add(1)
					panic(http.ErrAbortHandler)
				}
			})
			c := n.client(t, false)
			if _, err := get(t, c, "http://api.test/warm"); err != nil {
				t.Fatal(err)
			}
			write := request(test.method, "http://api.test/write", test.body)
			if write.Safe = false; test.header != "" {
				write.Header.Set(test.header, "1")
			}
			if _, err := c.Do(t.Context(), write); !mayHaveArrived(t, err) || arrived.Load() != 1 {
				t.Errorf("arrived %d times: %v", arrived.Load(), err)
			}
		})
	}
}

// A resettingServer speaks just enough HTTP/2. A connection takes one request at a time.
// The first is answered on release, and each later one is counted and reset with a protocol error.
type resettingServer struct {
	busy, release chan struct{}
	reset         atomic.Int32
}

func (s *resettingServer) serve(_ *http.Server, conn *tls.Conn, _ http.Handler) {
	const statusOK = 0x88 // in HPACK's static table
	_, err := io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
	framer, opening := http2.NewFramer(conn, conn), 0
	for err = errors.Join(err, framer.WriteSettings(http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 1})); err == nil; {
		var frame http2.Frame
		if frame, err = framer.ReadFrame(); err != nil {
			return
		}
		switch h := frame.Header(); {
		case h.Type == http2.FrameHeaders && h.StreamID > 1:
			s.reset.Add(1)
			err = framer.WriteRSTStream(h.StreamID, http2.ErrCodeProtocol)
		case h.Type == http2.FrameHeaders, h.Type == http2.FrameSettings && h.Flags.Has(http2.FlagSettingsAck):
			if opening++; opening == 2 {
				s.busy <- struct{}{}
				<-s.release
				err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: []byte{statusOK}, EndHeaders: true, EndStream: true})
			}
		}
	}
}

func trust(n *internet) {
	n.opts.RootCAs = x509.NewCertPool()
	n.opts.RootCAs.AddCert(n.server.Certificate())
}

func TestWriteIsNotResentOnAResetHTTP2Stream(t *testing.T) {
	s := &resettingServer{busy: make(chan struct{}), release: make(chan struct{})}
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": s.serve}
	server.StartTLS()
	defer server.Close()
	defer server.CloseClientConnections()
	n := internetOf(server)
	trust(n)
	// net/http resends only if it has a second connection at hand.
	c := n.client(t, false)
	var warming sync.WaitGroup
	for range 2 {
		warming.Go(func() {
			if _, err := get(t, c, "https://example.com/warm"); err != nil {
				t.Error(err)
			}
		})
		<-s.busy
	}
	close(s.release)
	warming.Wait()
	_, err := c.Do(t.Context(), request(http.MethodPost, "https://example.com/charge", ""))
	if !mayHaveArrived(t, err) || s.reset.Load() != 1 {
		t.Errorf("arrived %d times: %v", s.reset.Load(), err)
	}
}

func TestWriteThatNeverLeftIsTriedAgain(t *testing.T) {
	n := newInternet(t, redirectTo)
	n.answers["api.test"] = []string{deadAddress, deadAddress, "203.0.113.1"}
	c := n.client(t, false)
	once := &outbound.Client{Fetcher: c.Fetcher, Limits: outbound.Limits{Attempts: 1}}
	if _, err := once.Do(t.Context(), request(http.MethodPost, "http://api.test/", "{}")); mayHaveArrived(t, err) {
		t.Errorf("a refused connection: %v", err)
	}
	if _, err := c.Do(t.Context(), request(http.MethodPost, "http://api.test/", "{}")); err != nil {
		t.Error(err)
	}
}

func TestCancelledWriteSaysWhetherItLeft(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := newInternet(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).client(t, false)
	for _, want := range []bool{true, false} {
		if _, err := c.Do(ctx, request(http.MethodDelete, "http://api.test/", "")); mayHaveArrived(t, err) != want || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want MayHaveArrived %v", err, want)
		}
	}
}

func TestPrivateCertificateAuthority(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	n := internetOf(server)
	n.opts.RootCAs = x509.NewCertPool()
	if _, err := get(t, n.client(t, false), "https://example.com/"); mayHaveArrived(t, err) || !strings.Contains(err.Error(), "certificate") || len(n.dials()) != 1 {
		t.Errorf("an unknown authority, after %d dials: %v", len(n.dials()), err)
	}
	trust(n)
	if resp, err := get(t, n.client(t, false), "https://example.com/"); err != nil || !bytes.Equal(resp.Body, []byte("HTTP/2.0")) {
		t.Errorf("a trusted authority: %v, %v", resp, err)
	}
	if _, err := get(t, n.client(t, false), "https://api.test/"); err == nil {
		t.Error("a certificate for another name was accepted")
	}
}
