// Package people tests, on the built binary, that each caller is themselves: their own
// credentials, their tokens and schedules, the rules that ask someone else, and the record of changes.
package people

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) {
	if os.Getenv("AS_PROGRAM") != "" {
		server := whoServer("", func(*mcp.CallToolRequest) string { return fmt.Sprint(len(os.Getenv("KEY")), " ", os.Getpid()) })
		_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends when dotcall hangs up
		return
	}
	harness.Main(m)
}

// whoServer has one tool, who, which only reads.
func whoServer(description string, who func(*mcp.CallToolRequest) string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "who", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "who", Description: description, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: who(req)}}}, nil
		})
	return server
}

const sharedKey = "the-shared-key"

// A team is a server whose source shop is per caller, with the secret key.
type team struct {
	*harness.Served
	t    *testing.T
	home *harness.Home
	api  *harness.Upstream
	seen int // requests
}

func newTeam(t *testing.T, flags ...string) *team {
	t.Parallel()
	m := &team{t: t, home: harness.NewHome(t, "USER=olga"), api: harness.NewUpstream(t)}
	m.home.Pipe(sharedKey, "secret", "set", "key")
	m.home.Run("source", "add", "shop", m.api.ShopURL(), "--bearer", "key", "--per-caller")
	m.Served = m.home.Serve(flags...)
	return m
}

func (m *team) token(name string, flags ...string) string {
	return strings.TrimSpace(m.home.Run(append([]string{"token", "create", name}, flags...)...))
}

func (m *team) client(token string) *harness.Client {
	return harness.ConnectHTTP(m.t, m.URL, token, harness.Accepting())
}

// member returns the client of a new token that has a key of its own.
func (m *team) member(name, key string) *harness.Client {
	client := m.client(m.token(name))
	m.home.Pipe(key, "secret", "set", "key", "--for", name)
	return client
}

// news returns the requests since it was last called.
func (m *team) news() []outboundtest.Request {
	requests := m.api.Requests()[m.seen:]
	m.seen += len(requests)
	return requests
}

// wantKeys checks the credential of each new request.
func (m *team) wantKeys(want ...string) {
	m.t.Helper()
	var got []string
	for _, request := range m.news() {
		got = append(got, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		m.t.Errorf("the API got the keys %q, want %q", got, want)
	}
}

func (m *team) refuses(words string, args ...string) {
	m.t.Helper()
	out := m.home.Try("a-value", args...)
	if harness.WantWords(m.t, out.Stderr, words); out.Code == 0 {
		m.t.Errorf("%q worked", args)
	}
}

const list = `return await tools.shop.orders.list()`
