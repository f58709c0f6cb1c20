// Package team tests what a shared server adds: replicas on PostgreSQL, callers
// and their limits, a proxy in front, and what an operator sees. Tests that
// need PostgreSQL, nginx or Node skip without it.
package team

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestMain(m *testing.M) { harness.Main(m) }

// key is the DOTCALL_KEY of these tests, and of the data folder in testdata.
const key = "ZG90Y2FsbCB0ZXN0IGtleSwgbm90IGEgc2VjcmV0ISE="

// shopHome returns a data folder with the shop as a source, and the shop.
func shopHome(t *testing.T, env ...string) (*harness.Home, *harness.Upstream) {
	t.Helper()
	home, api := harness.NewHome(t, env...), harness.NewUpstream(t)
	home.Run("source", "add", "shop", api.ShopURL())
	return home, api
}

func newToken(home *harness.Home, name string, flags ...string) string {
	return strings.TrimSpace(home.Run(append([]string{"token", "create", name}, flags...)...))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// connectVia attaches a client whose requests, with their token, go to next.
func connectVia(t *testing.T, url, token string, opts harness.ClientOptions, next roundTripper) *harness.Client {
	t.Helper()
	send := roundTripper(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
		return next(req)
	})
	return harness.Connect(t, &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: send}, MaxRetries: -1}, opts)
}

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, via http.RoundTripper, req *http.Request) answer {
	t.Helper()
	resp, err := via.RoundTrip(req)
	ok(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	ok(t, err)
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func get(t *testing.T, url, token string) answer {
	t.Helper()
	return getVia(t, http.DefaultTransport, url, token)
}

func getVia(t *testing.T, via http.RoundTripper, url, token string) answer {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	ok(t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return send(t, via, req)
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A gate holds the requests of one route until it is opened.
type gate struct {
	arrived chan struct{}
	open    func()
}

func hold(t *testing.T, api *harness.Upstream, pattern string) gate {
	opened := make(chan struct{})
	g := gate{make(chan struct{}, 1000), sync.OnceFunc(func() { close(opened) })}
	t.Cleanup(g.open)
	api.Handle(pattern, func(w http.ResponseWriter, r *http.Request) {
		g.arrived <- struct{}{}
		select {
		case <-opened:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusNoContent)
	})
	return g
}

// shortWait makes execute answer soon that a script is running.
const shortWait = "DOTCALL_LIMIT_WAIT=300ms"

// until follows a run until it has the status, or has ended otherwise.
func until(t *testing.T, client *harness.Client, run harness.Run, status runs.Status) harness.Run {
	t.Helper()
	harness.Eventually(t, "the run is "+string(status), func() bool {
		if run.Status != status && !run.Status.Finished() {
			run = client.Resume(run.RunID)
		}
		return run.Status == status || run.Status.Finished()
	})
	if run.Status != status {
		t.Fatalf("got %v, want it %s", run, status)
	}
	return run
}

// finish runs a script to the status, however long that takes.
func finish(t *testing.T, client *harness.Client, code string, status runs.Status) harness.Run {
	t.Helper()
	return until(t, client, client.Execute(code), status)
}

func wantWrites(t *testing.T, run harness.Run, name string, outcomes ...string) {
	t.Helper()
	var got []string
	for _, write := range run.Writes {
		got = append(got, string(write.Outcome))
	}
	if run.ErrorName() != name || strings.Join(got, " ") != strings.Join(outcomes, " ") {
		t.Errorf("got %v, want a %s and writes that are %v", run, name, outcomes)
	}
}
