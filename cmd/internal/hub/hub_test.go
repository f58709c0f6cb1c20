package hub_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/cmd/internal/hub"
	"github.com/dotcall/dotcall/outbound"
)

func modelOf(text string) hub.Model {
	file := func(name string) hub.File {
		return hub.File{Name: name, Size: int64(len(text)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
	}
	return hub.Model{Repository: "owner/tiny", Revision: "abc", Files: []hub.File{file("first"), file("weights")}}
}

// hubWith serves the first file itself, and redirects for the weights, as Hugging Face does.
func hubWith(t *testing.T, first string, weights http.HandlerFunc) hub.Hub {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/owner/tiny/resolve/abc/first", say(first))
	mux.Handle("/owner/tiny/resolve/abc/weights", http.RedirectHandler("/storage", http.StatusFound))
	mux.Handle("/storage", weights)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return hub.Hub{
		URL: address, Fetcher: outbound.NewFetcher(outbound.FetcherOptions{}), Patience: time.Minute, Progress: func(int64) {},
		Named: func(origin string) bool { return origin == server.URL },
	}
}

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

func TestPull(t *testing.T) {
	parent := t.TempDir()
	folder, old, next := filepath.Join(parent, "model"), modelOf("old"), modelOf("next")
	good, done := hubWith(t, "old", say("old")), int64(0)
	good.Progress = func(n int64) { done = n }
	if err := good.Pull(t.Context(), old, folder); err != nil || done != old.Size() || !old.IsIn(folder) || next.IsIn(folder) {
		t.Fatalf("got %v, after %d bytes", err, done)
	}

	stalling := hubWith(t, "next", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	stalling.Patience = 50 * time.Millisecond
	unnamed := hubWith(t, "next", say("next"))
	unnamed.Named = nil
	for _, c := range []struct {
		want string
		hub  hub.Hub
	}{
		{"checksum is wrong", hubWith(t, "next", say("nExt"))},
		{"checksum is wrong", hubWith(t, "next", say("nex"))},
		{"checksum is wrong", hubWith(t, "next", say("next and more"))},
		{"404 Not Found", hubWith(t, "next", http.NotFound)},
		{"nothing came for 50ms", stalling},
		{"private address", unnamed},
	} {
		err := c.hub.Pull(t.Context(), next, folder)
		if left, _ := os.ReadDir(parent); err == nil || !strings.Contains(err.Error(), c.want) || !old.IsIn(folder) || len(left) != 1 {
			t.Errorf("got %v and %v, want %q and the old model alone", err, left, c.want)
		}
	}

	if err := os.Mkdir(filepath.Join(parent, ".model-draft-1"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := hub.Remove(folder)
	if left, _ := os.ReadDir(parent); err != nil || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
