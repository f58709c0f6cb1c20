package meaning

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func wantFailure(t *testing.T, out harness.Output, code int, words ...string) {
	t.Helper()
	if out.Code != code {
		t.Errorf("got %+v, want the code %d", out, code)
	}
	harness.WantWords(t, out.Stderr, words...)
}

func TestAFolderThatIsNoModel(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, with, 1) }
	}
	for _, c := range []struct {
		file, want string
		change     func(string) string
	}{
		{"config.json", `model_type is "gpt2"`, replace("bert", "gpt2")},
		{"config.json", "out of range", replace(`"num_attention_heads":1`, `"num_attention_heads":0`)},
		{"config.json", "multiples of 16", replace(`"num_attention_heads":1`, `"num_attention_heads":2`)},
		{"config.json", "no tensor encoder.layer.1", replace(`"num_hidden_layers":1`, `"num_hidden_layers":2`)},
		{"vocab.txt", "more tokens", replace("recipe", "one\ntwo")},
		{"vocab.txt", "[CLS]", replace("[CLS]", "<s>")},
		{"vocab.txt", "uncased", replace("recipe", "A")},
		{"model.safetensors", "F16", func(text string) string { return strings.ReplaceAll(text, "F32", "F16") }},
		{"model.safetensors", "cut short", func(text string) string { return text[:len(text)-1] }},
		{"model.safetensors", "Git LFS", func(string) string { return "version https://git-lfs.github.com/spec/v1\n" }},
	} {
		folder := townModel(t)
		data, err := os.ReadFile(filepath.Join(folder, c.file))
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(folder, c.file), c.change(string(data)))
		wantFailure(t, home.Try("", "search", "x", "--model", folder), 1, folder, c.want, "dotcall model pull")
	}
	wantFailure(t, home.Try("", "search", "x", "--model", t.TempDir()), 1, "config.json")
	wantFailure(t, home.Try("", "model", "index"), 1, "there is no model")
}

func TestTheModelInTheDataFolder(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	folder := filepath.Join(home.Dir, "model")
	if err := os.CopyFS(folder, os.DirFS(townModel(t))); err != nil {
		t.Fatal(err)
	}
	addTown(t, home, 0)
	harness.WantWords(t, home.Run("search", "drizzle"), "town.t.forecast")

	write(t, filepath.Join(folder, "model.safetensors"), "")
	out := home.Try("", "search", "weather")
	harness.WantWords(t, out.Stdout, "town.t.forecast")
	harness.WantWords(t, out.Stderr, "words alone", "dotcall model pull")

	harness.WantWords(t, home.Run("model", "remove"), "Removed")
	harness.WantWords(t, home.Run("model", "remove"), "no model")
	for _, name := range []string{"model", "vectors"} {
		if _, err := os.Stat(filepath.Join(home.Dir, name)); err == nil {
			t.Errorf("%s is still there", name)
		}
	}
}

// mirror serves a folder as every repository.
func mirror(t *testing.T, folder string) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, os.DirFS(folder), path.Base(r.URL.Path))
	}))
	t.Cleanup(server.Close)
	return server
}

func TestPullRefusesWhatItCantCheck(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "DOTCALL_HUB="+mirror(t, townModel(t)).URL)
	wantFailure(t, home.Try("", "model", "pull"), 1, "config.json", "checksum is wrong", "Nothing was changed")
	wantFailure(t, home.Try("", "model", "pull", "someone/other"), 2, "all-MiniLM-L6-v2", "--model FOLDER")
	wantFailure(t, home.Try("", "model", "pull", "--hub", "mirror"), 2, "--hub")
	harness.WantWords(t, home.Run("model", "remove"), "no model")
}

func TestPullTheRealModel(t *testing.T) {
	t.Parallel()
	pulled := os.Getenv("DOTCALL_TEST_MODEL")
	if pulled == "" {
		t.Skip("DOTCALL_TEST_MODEL doesn't name the folder that `dotcall model pull` prints")
	}
	hub := mirror(t, pulled)
	home := harness.NewHome(t, "DOTCALL_HUB="+hub.URL)
	addTown(t, home, 10)
	want := filepath.Join(home.Dir, "model") + "\n"
	if got := home.Run("model", "pull"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	harness.WantWords(t, home.Run("search", "--limit=1", "how do I cook lasagna"), "town.t.recipe")
	hub.Close()
	if got := home.Run("model", "pull", "sentence-transformers/all-MiniLM-L6-v2"); got != want {
		t.Errorf("the second pull gave %q", got)
	}
}
