package meaning

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestASmallSourceIsFoundByMeaningAtOnce(t *testing.T) {
	t.Parallel()
	plain := harness.Embed(t, server.Options{}).Connect(t, harness.Accepting())
	client := harness.Embed(t, server.Options{Model: townModel(t)}).Connect(t, harness.Accepting())
	plain.AddSource("town", town(20))
	client.AddSource("town", town(20))

	wantHits(t, plain, "drizzle", "")
	wantHits(t, client, "drizzle", "forecast")
	wantHits(t, client, "lasagna", "recipe visit")
	wantHits(t, client, strings.Repeat("so ", 30)+"drizzle", "forecast")
	wantHits(t, client, "zebra", "")
	wantHits(t, client, "poodle", "visit demolish") // the delete is nearer in meaning
	for _, literal := range []string{"find a recipe", "delete a kennel", "GET /kennel", "town.t.visit"} {
		wantHits(t, client, literal, hits(plain, literal))
	}
	if found := client.Search(harness.Args{"query": "poodle", "method": "GET"}); found.Total != 1 {
		t.Errorf("got %s", harness.JSON(found))
	}
}

func TestMeaningShowsNoDeniedTool(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "DOTCALL_MODEL="+townModel(t))
	addTown(t, home, 0)
	home.Run("policy", "set", "town.t.recipe", "deny")
	client, _ := home.Stdio(harness.ClientOptions{})
	wantHits(t, client, "lasagna", "visit")
}

func TestASavedScriptIsFoundByMeaning(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "DOTCALL_MODEL="+townModel(t))
	home.Run("script", "add", "morning", write(t, filepath.Join(t.TempDir(), "s.js"), "return 1"), "--description", "Reads the forecast")
	harness.WantWords(t, home.Run("search", "umbrella"), "executor.saved.morning")
}

// holdIndexing acts as another process that is indexing the town.
func holdIndexing(t *testing.T, home *harness.Home) (release func() error) {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(home.Dir, "vectors"), 0o700); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(filepath.Join(home.Dir, "vectors", "town.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { lock.Close() })
	return lock.Unlock
}

func TestALargeSourceIsIndexedInTheBackgroundOnce(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "DOTCALL_MODEL="+townModel(t))
	release := holdIndexing(t, home)
	addTown(t, home, 600)
	client, _ := home.Stdio(harness.ClientOptions{})
	wantHits(t, client, "weather", "forecast")
	wantHits(t, client, "drizzle", "")
	harness.WantWords(t, home.Try("", "search", "weather").Stderr, "604 tools", "dotcall model index")

	if err := release(); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "a hit by meaning", func() bool { return hits(client, "drizzle") == "forecast" })
	holdIndexing(t, home)
	if out := home.Try("", "search", "drizzle"); out.Stderr != "" {
		t.Errorf("the next process said %q", out.Stderr)
	} else {
		harness.WantWords(t, out.Stdout, "town.t.forecast")
	}
}

func TestStoredVectorsAreOnlyACache(t *testing.T) {
	t.Parallel()
	home, model := harness.NewHome(t), "--model="+townModel(t)
	addTown(t, home, 10)
	file := filepath.Join(home.Dir, "vectors", "town.vectors")
	indexAndFind := func(model, want string) {
		t.Helper()
		home.Run("model", "index", model)
		harness.WantWords(t, home.Run("search", "drizzle", "--limit=1", model), want)
	}
	indexAndFind(model, "town.t.forecast")
	indexAndFind("--model="+tinyModel(t, "recipe drizzle", "forecast", "kennel"), "town.t.recipe")
	indexAndFind(model, "town.t.forecast")

	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	clear(data[16:32]) // the first tool's vector
	write(t, file, string(data))
	indexAndFind(model, "town.t.forecast")
	write(t, file, "x")
	indexAndFind(model, "town.t.forecast")

	home.Run("source", "remove", "town")
	home.Run("model", "index", model)
	if _, err := os.Stat(file); err == nil {
		t.Error("the vectors outlived their source")
	}
}
