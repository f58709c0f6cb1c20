package outbound_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/outboundtest"
)

type fetcherFunc func(*http.Request) (*http.Response, error)

func (f fetcherFunc) Fetch(r *http.Request) (*http.Response, error) { return f(r) }

// A token authorizes every request that it is asked to, so any restraint is the Client's.
type token struct{ renewals int }

func (k *token) Authorize(r *http.Request) error {
	r.Header.Set("Authorization", "hunter"+strconv.Itoa(k.renewals))
	return nil
}

func (k *token) Renew(*http.Request) bool { k.renewals++; return true }

func (k *token) Mask(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte("hunter"), []byte("*"))
}

func summary(spy *outboundtest.Spy) (lines []string) {
	for _, r := range spy.Requests() {
		line := fmt.Sprintln(r.Method, r.URL, string(r.Body), r.Header.Get("Authorization"), r.Header.Get("X-Tenant"))
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestRetries(t *testing.T) {
	for _, test := range []struct {
		name, method string
		status       int
		retryAfter   string
		want         int
		least, most  time.Duration
	}{
		{"an outage", "GET", 503, "", 3, 300 * time.Millisecond, 901 * time.Millisecond},
		{"Retry-After in seconds", "GET", 429, "7", 3, 14 * time.Second, 14 * time.Second},
		{"Retry-After as a date", "GET", 429, "Sat, 01 Jan 2000 00:00:09 GMT", 3, 9 * time.Second, 10 * time.Second},
		{"Retry-After past the limit", "GET", 429, "1e300", 1, 0, 0},
		{"Retry-After that means nothing", "GET", 429, "NaN", 3, 300 * time.Millisecond, time.Second},
		{"the caller's mistake", "GET", 404, "", 1, 0, 0},
		{"a write", "POST", 503, "1", 1, 0, 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				spy, start := &outboundtest.Spy{}, time.Now()
				spy.Handle("/", func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Retry-After", test.retryAfter)
					w.WriteHeader(test.status)
				})
				resp, err := (&outbound.Client{Fetcher: spy}).Do(t.Context(), request(test.method, "https://api.test/", ""))
				if took := time.Since(start); err != nil || resp.Status != test.status || len(spy.Requests()) != test.want || took < test.least || took > test.most {
					t.Errorf("%d requests in %v: %v, %v", len(spy.Requests()), took, resp, err)
				}
			})
		})
	}
}

func TestFailureOfAnotherFetcherMayHaveArrivedAndIsMasked(t *testing.T) {
	calls := 0
	c := &outbound.Client{Authorizer: &token{}, Fetcher: fetcherFunc(func(r *http.Request) (*http.Response, error) {
		calls++
		return nil, errors.New("malformed answer: " + r.Header.Get("Authorization"))
	})}
	_, err := c.Do(t.Context(), request(http.MethodPost, "https://api.test/", "{}"))
	if !mayHaveArrived(t, err) || calls != 1 || strings.Contains(err.Error(), "hunter") {
		t.Errorf("%d calls: %v", calls, err)
	}
}

func TestRedirects(t *testing.T) {
	for _, test := range []struct {
		name, method string
		status       int
		location     string
		want         []string // after the first request
	}{
		{"same origin", "GET", 301, "/b", []string{"GET https://api.test/b hunter0 acme"}},
		{"another origin", "GET", 302, "https://other.test/b", []string{"GET https://other.test/b"}},
		{"another port", "GET", 307, "https://api.test:444/b", []string{"GET https://api.test:444/b"}},
		{"down to http", "GET", 302, "http://api.test/b", []string{"GET http://api.test/b"}},
		{"and back home", "GET", 302, "https://other.test/back", []string{"GET https://other.test/back", "GET https://api.test/b"}},
		{"a secret copied into the query", "GET", 302, "https://u:p@other.test/b?a=1&key=hunter0&z=%2f", []string{"GET https://other.test/b?a=1&z=%2f"}},
		{"a secret copied into the path", "GET", 302, "https://other.test/hunter0", nil},
		{"a write's result", "POST", 303, "/b", []string{"GET https://api.test/b hunter0 acme"}},
		{"a write that moved", "POST", 308, "/b", []string{"POST https://api.test/b {} hunter0 acme"}},
		{"a write that moved away", "POST", 307, "https://other.test/b", nil},
		{"a write that would become a read", "POST", 301, "/b", nil},
		{"a write that gains a slash", "POST", 302, "/a/", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			spy := &outboundtest.Spy{}
			spy.Handle("/a", http.RedirectHandler(test.location, test.status).ServeHTTP)
			spy.Handle("/back", http.RedirectHandler("https://api.test/b", http.StatusFound).ServeHTTP)
			req := request(test.method, "https://api.test/a", map[string]string{"POST": "{}"}[test.method])
			req.Header.Set("X-Tenant", "acme")
			resp, err := (&outbound.Client{Fetcher: spy, Authorizer: &token{}}).Do(t.Context(), req)
			if got := summary(spy)[1:]; !slices.Equal(got, test.want) {
				t.Errorf("sent %q, want %q", got, test.want)
			}
			if test.want == nil && !isBlocked(err) && resp.Status != test.status {
				t.Errorf("got status %d, want the redirect itself", resp.Status)
			}
		})
	}
}

func TestRedirectLoopEnds(t *testing.T) {
	spy := &outboundtest.Spy{}
	spy.Handle("/", http.RedirectHandler("/", http.StatusFound).ServeHTTP)
	if _, err := get(t, &outbound.Client{Fetcher: spy}, "https://api.test/"); !mayHaveArrived(t, err) || len(spy.Requests()) != 11 {
		t.Errorf("%d requests: %v", len(spy.Requests()), err)
	}
}

func TestResponseURLHoldsNoSecret(t *testing.T) {
	spy := &outboundtest.Spy{}
	spy.Handle("/a", http.RedirectHandler("/b?key=hunter0&page=2", http.StatusFound).ServeHTTP)
	resp, err := get(t, &outbound.Client{Fetcher: spy, Authorizer: &token{}}, "https://api.test/a")
	if err != nil || resp.URL.String() != "https://api.test/b?page=2" {
		t.Error(resp, err)
	}
}

func TestUnauthorized(t *testing.T) {
	for _, test := range []struct {
		name, method, path  string
		document, roundTrip bool
		want                []string
	}{
		{name: "a read goes again once", method: "GET", path: "/no", want: []string{"GET /no hunter0", "GET /no hunter1"}},
		{name: "a write doesn't", method: "POST", path: "/no", want: []string{"POST /no hunter0"}},
		{name: "an open document gets no credentials", method: "GET", path: "/yes", document: true, want: []string{"GET /yes"}},
		{name: "a closed one does", method: "GET", path: "/no", document: true, want: []string{"GET /no", "GET /no hunter0", "GET /no hunter1"}},
		{name: "a library's refused POST", method: "POST", path: "/no", roundTrip: true, want: []string{"POST /no hunter0", "POST /no hunter1"}},
		{name: "a library's accepted POST", method: "POST", path: "/done", roundTrip: true, want: []string{"POST /done hunter0", "GET /no hunter0"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			spy := &outboundtest.Spy{}
			spy.JSON("/no", http.StatusUnauthorized, nil)
			spy.Handle("/done", http.RedirectHandler("/no", http.StatusSeeOther).ServeHTTP)
			c, req := &outbound.Client{Fetcher: spy, Authorizer: &token{}}, request(test.method, "https://api.test"+test.path, "")
			if req.Document = test.document; test.roundTrip {
				resp, err := c.HTTPClient().Post(req.URL.String(), "", nil)
				if err != nil {
					t.Fatal(err)
				}
				resp.Body.Close()
			} else if _, err := c.Do(t.Context(), req); err != nil {
				t.Fatal(err)
			}
			if got := strings.ReplaceAll(strings.Join(summary(spy), ", "), "https://api.test", ""); got != strings.Join(test.want, ", ") {
				t.Errorf("sent %q, want %q", got, test.want)
			}
		})
	}
}

func TestRequestsInFlightAreCapped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		c := &outbound.Client{Fetcher: fetcherFunc(func(*http.Request) (*http.Response, error) {
			started.Add(1)
			time.Sleep(20 * time.Second) // the wait for a slot doesn't count against the limit of 30 s
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(""))}, nil
		})}
		var calls sync.WaitGroup
		for range 300 {
			calls.Go(func() {
				if _, err := get(t, c, "https://api.test/"); err != nil {
					t.Error(err)
				}
			})
		}
		if synctest.Wait(); started.Load() != 128 {
			t.Errorf("%d requests at once, want 128", started.Load())
		}
		calls.Wait()
	})
}
