package httpapi

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestADescriptionIsFoundShownAndExported(t *testing.T) {
	a := newAPI(t, "/v1")
	a.home.Run("source", "add", "shop", a.ShopURL())
	a.home.Run("source", "set", "raw", "--description", "Rainfall by weather station")
	if found := a.Search(harness.Args{"query": "read the rainfall"}); len(found.Items) == 0 || found.Items[0].ID != "raw.get" || !strings.Contains(found.Items[0].Summary, "Rainfall") {
		t.Errorf("found %s", harness.JSON(found))
	}
	file, other := filepath.Join(t.TempDir(), "setup.yaml"), harness.NewHome(t)
	if err := os.WriteFile(file, []byte(a.home.Run("export")), 0o600); err != nil {
		t.Fatal(err)
	}
	other.Pipe(key, "secret", "set", "key")
	other.Run("apply", file)
	harness.WantWords(t, other.Run("search"), "Rainfall by weather station")
	harness.WantWords(t, other.Try("", "source", "set", "raw", "--description", "a\nb").Stderr, "one line")

	a.Reset()
	a.JSON("HEAD /v1", http.StatusUnauthorized, nil)
	a.home.Run("source", "remove", "shop")
	harness.WantWords(t, a.home.Try("", "doctor").Stdout, "401")
	harness.WantSent(t, a.Spy, "HEAD /v1")
}

func TestAScriptAddsASourceButCannotWidenOne(t *testing.T) {
	e, client := embed(t, "https://api.example/v1")
	client.Value(`await tools.executor.http.addSource({namespace: "more", url: "https://more.example/api"}); await tools.more.get({path: "/a"})`)
	harness.WantWords(t, client.Questions()[0], "https://more.example/api")
	harness.WantSent(t, e.Spy, "GET /api/a")
	client.WantError(`await tools.executor.http.addSource({namespace: "raw", url: "https://api.example"})`, "DeniedError", "another base URL")
	client.WantError(`await tools.executor.http.addSource({namespace: "keyed", url: "https://api.example/?key=1"})`, "SourceError", "query")
}

func TestADocumentIsLookedForInTheUsualPlaces(t *testing.T) {
	t.Parallel()
	home, up := harness.NewHome(t), harness.NewUpstream(t)
	up.Handle("/", http.NotFound)
	add := func(wantCode int, path string, words ...string) {
		t.Helper()
		out := home.Try("", "source", "add", "shop", up.URL+path)
		if out.Code != wantCode {
			t.Fatalf("adding %s: %+v", path, out)
		}
		harness.WantWords(t, out.Stdout+out.Stderr, words...)
	}
	add(1, "/api", "usual places", "--kind http")
	up.Handle("/swagger.json", harness.ServeText(harness.Shop("https://other.example")))
	add(1, "/api", up.URL+"/swagger.json", "https://other.example")
	up.Handle("/api/openapi.yaml", harness.ServeText(harness.Shop(up.URL)))
	up.Handle("/api/broken.yaml", harness.ServeText("openapi: ["))
	add(1, "/api/broken.yaml", "broken.yaml")
	add(0, "/api", "Added shop (openapi)", up.URL+"/api/openapi.yaml was taken")
	add(0, "/api/missing.json", up.URL+"/api/openapi.yaml was taken")
	home.Run("source", "refresh", "shop")
}

type ownKind struct{ sources.Kind }

func (ownKind) Name() string { return "http" }

func (ownKind) Load(context.Context, sources.LoadInput) (*sources.Content, error) {
	return &sources.Content{Title: "The program's own", Document: []byte("{}")}, nil
}

func (ownKind) Open(sources.OpenInput) (sources.Source, error) { return nil, nil }

func TestAProgramsOwnKindNamedHTTPWins(t *testing.T) {
	t.Parallel()
	e := harness.Embed(t, server.Options{Kinds: []sources.Kind{ownKind{}}})
	add(t, e, sources.Config{Namespace: "own", Location: "https://api.example"}, "")
	if entry, err := e.Admin().Source(t.Context(), "own"); err != nil || entry.Title != "The program's own" {
		t.Errorf("got %+v, %v", entry, err)
	}
}
