// Package bounds tests, on the built binary, that one run or one caller can't take the server's memory, or a source, from the others.
package bounds

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestMain(m *testing.M) {
	if os.Getenv("AS_PROGRAM") != "" {
		_ = mcpServer(large).Run(context.Background(), &mcp.StdioTransport{}) // it ends when dotcall hangs up
		return
	}
	harness.Main(m)
}

// mcpServer has one tool, get, which only reads.
func mcpServer(text func() string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "texts", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "get", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text()}}}, nil
		})
	return server
}

func mcpHandler(text func() string) http.Handler {
	server := mcpServer(text)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// newHome has limits that a loaded machine doesn't reach, and an execute that soon says that its script is running.
func newHome(t *testing.T) *harness.Home {
	return harness.NewHome(t, "DOTCALL_LIMIT_UPSTREAM_TIME=5m", "DOTCALL_LIMIT_CPU=2m", "DOTCALL_LIMIT_WAIT=300ms")
}

// addShop adds [harness.Shop] as shop, with a handler that may stream.
func addShop(t *testing.T, home *harness.Home, handler http.HandlerFunc, flags ...string) {
	url := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/shop.yaml" {
			fmt.Fprint(w, harness.Shop("http://"+r.Host))
			return
		}
		handler(w, r)
	}))
	home.Run(append([]string{"source", "add", "shop", url + "/shop.yaml"}, flags...)...)
}

func caller(t *testing.T, home *harness.Home, served *harness.Served, name string) *harness.Client {
	return harness.ConnectHTTP(t, served.URL, strings.TrimSpace(home.Run("token", "create", name)), harness.Accepting())
}

// end follows a run to its end, which its own time limit bounds.
func end(client *harness.Client, run harness.Run) harness.Run {
	for !run.Status.Finished() {
		run = client.Resume(run.RunID)
	}
	return run
}

func wantResult(t *testing.T, client *harness.Client, run harness.Run, want string) {
	t.Helper()
	if run = end(client, run); run.Status != runs.Completed || string(run.Result) != want {
		t.Errorf("got %v, want %s", run, want)
	}
}

func want(t *testing.T, client *harness.Client, code, result string) {
	t.Helper()
	wantResult(t, client, client.Execute(code), result)
}

// many is an expression that makes n calls at once, and gives how many there were.
func many(n int, call string) string {
	return fmt.Sprintf(`Promise.all(Array.from({length: %d}, () => %s)).then((all) => all.length)`, n, call)
}

// A gate holds requests until it is opened.
type gate struct {
	held   atomic.Int64
	opened chan struct{}
	open   func()
}

func newGate() *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) hold(r *http.Request) {
	g.held.Add(1)
	select {
	case <-g.opened:
	case <-r.Context().Done():
	}
}

func (g *gate) await(t *testing.T, n int64) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(n, " requests are held"), func() bool { return g.held.Load() >= n })
}
