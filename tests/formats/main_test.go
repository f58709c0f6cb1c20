// Package formats tests the documents that are converted to OpenAPI: Google's Discovery format and Postman collections.
package formats

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// An api is a source on a loopback server, which keeps the last request.
type api struct {
	*harness.Client
	home  *harness.Home
	added harness.Output
	t     *testing.T

	mu   sync.Mutex // guards last
	last string
}

// add pipes in a file from testdata as the source w, with the server's URL in place of ORIGIN.
func add(t *testing.T, file string, flags ...string) *api {
	a := &api{home: harness.NewHome(t), t: t}
	server := httptest.NewServer(http.HandlerFunc(a.serve))
	t.Cleanup(server.Close)
	document, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	a.home.Pipe("the-owners-own-key", "secret", "set", "own")
	text := strings.NewReplacer("ORIGIN", server.URL, "HOST", server.Listener.Addr().String()).Replace(string(document))
	if a.added = a.home.Try(text, append([]string{"source", "add", "w", "-"}, flags...)...); a.added.Code != 0 {
		t.Fatal(a.added.Stderr)
	}
	a.Client, _ = a.home.Stdio(harness.Accepting())
	return a
}

func (a *api) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var headers strings.Builder
	_ = r.Header.Write(&headers)
	a.mu.Lock()
	a.last = strings.ReplaceAll(r.Method+" "+r.RequestURI+"\n"+headers.String()+"\n"+string(body), "\r", "")
	a.mu.Unlock()
	if r.URL.Query().Get("alt") == "media" {
		w.Header().Set("Content-Type", "image/png")
		_, _ = w.Write([]byte{0x89, 0xff, 0})
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"id":"1"}`)
}

// wantSent makes a call, and checks the request's first line and some of its text. It returns the request.
func (a *api) wantSent(call, line string, parts ...string) string {
	a.t.Helper()
	a.Value("return await tools.w." + call)
	a.mu.Lock()
	defer a.mu.Unlock()
	if first, _, _ := strings.Cut(a.last, "\n"); first != line {
		a.t.Errorf("%s sent %s\nwant %s", call, first, line)
	}
	harness.WantWords(a.t, a.last, parts...)
	return a.last
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	for document, want := range map[string]string{
		`{"kind":"discovery#directoryList","items":[]}`:                                           "discoveryRestUrl",
		`{"discoveryVersion":"v1","methods":{"get":{}}}`:                                          "no httpMethod",
		`{"order":[],"requests":[{"headers":"Authorization: hunter2"}]}`:                          "version 1",
		`{"name":"prod","values":[{"key":"token","value":"hunter2"}]}`:                            "Postman environment",
		`{"info":{"_postman_id":"1"},"auth":"hunter2"}`:                                           `no list of "item"`,
		`{"info":{},"item":[{"name":"Empty","request":{}}]}`:                                      "Empty: it has no URL",
		`{"info":{},"item":[` + strings.Repeat(`{"item":[`, 99) + strings.Repeat("]}", 99) + "]}": "nested more than",
	} {
		out := home.Try(document, "source", "add", "w", "-")
		if out.Code != 1 || !strings.Contains(out.Stderr, want) || strings.Contains(out.Stderr, "hunter2") {
			t.Errorf("%.80s gave %s\nwant %q", document, out.Stderr, want)
		}
	}
}
