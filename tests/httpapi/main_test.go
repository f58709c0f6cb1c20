// Package httpapi tests sources of the kind http, with a real MCP client.
package httpapi

import (
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestMain(m *testing.M) { harness.Main(m) }

const key = "a-key-that-only-tests-use"

// An api is the built binary, with the source "raw" on a loopback server.
type api struct {
	*harness.Client
	*harness.Upstream
	home *harness.Home
}

func newAPI(t *testing.T, basePath string) api {
	t.Helper()
	t.Parallel()
	a := api{Upstream: harness.NewUpstream(t), home: harness.NewHome(t)}
	a.home.Pipe(key, "secret", "set", "key")
	a.home.Run("source", "add", "raw", a.URL+basePath, "--kind", "http", "--bearer", "key")
	a.Client, _ = a.home.Stdio(harness.Accepting())
	return a
}

// embed is for tests that need no socket. The source "raw" has the base URL given.
func embed(t *testing.T, base string) (*harness.Embedded, *harness.Client) {
	t.Helper()
	t.Parallel()
	e := harness.Embed(t, server.Options{})
	add(t, e, sources.Config{Namespace: "raw", Kind: "http", Location: base}, "")
	return e, e.Connect(t, harness.Accepting())
}

func add(t *testing.T, e *harness.Embedded, config sources.Config, document string) {
	t.Helper()
	source := admin.NewSource{Config: config}
	if document != "" {
		source.Document = []byte(document)
	}
	if _, err := e.Admin().AddSource(t.Context(), source); err != nil {
		t.Fatal(err)
	}
}

func redirectTo(location string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusFound)
	}
}
