package results_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, folder string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		got[entry.Name()] = string(data)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOutKeepsEveryFileInsideItsFolder(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	out := home.Try("", "run", "--out", "new/out", "-e", `
		const names = ["../../up.txt", "C:\\dir\\win.txt", "..", ".profile", "NUL.txt", "a\n\u202eb", "é".repeat(300) + ".csv", "up.txt"];
		return {named: names.map((name, i) => new File([String(i)], name)), "../chart": new Blob(["png"], {type: "image/png"})}`)
	wantFolder(t, filepath.Join(home.Dir, "new", "out"), map[string]string{
		"up.txt": "0", "win.txt": "1", "named-2.bin": "2", "_.profile": "3", "_NUL.txt": "4", "a__b": "5",
		strings.Repeat("é", 73) + ".csv": "6", "up-2.txt": "7", "_.._chart.png": "png",
	})
	harness.WantWords(t, out.Stderr, "Wrote "+filepath.Join("new", "out", "win.txt")+" (1 B).", "up-2.txt (1 B), since up.txt exists.")
	harness.WantWords(t, out.Stdout, `"named"`)
}

func TestOutOverwritesNothing(t *testing.T) {
	t.Parallel()
	home, folder := harness.NewHome(t), t.TempDir()
	write(t, filepath.Join(folder, "result.txt"), "mine")
	harness.WantWords(t, home.Run("run", "--out", folder, "-e", `return new Blob(["new"], {type: "text/plain"})`), `"size": 3`)
	wantFolder(t, folder, map[string]string{"result.txt": "mine", "result-2.txt": "new"})
	harness.WantWords(t, home.Try("", "run", "--out", folder, "-e", "return 1").Stderr, "no files")
}

func TestOutIsCheckedBeforeTheRun(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Run("source", "add", "shop", api.ShopURL())
	write(t, filepath.Join(home.Dir, "taken"), "")
	out := home.Try("", "call", "shop.orders.delete", `{"id": "1"}`, "--yes", "--out", "taken")
	if out.Code == 0 || !strings.Contains(out.Stderr, "nothing was run") {
		t.Errorf("got %+v", out)
	}
	harness.WantSent(t, api.Spy)
}

func TestWithoutOutTheFilesAreMentioned(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	harness.WantWords(t, home.Try("", "run", "-e", `return {a: new Blob(["x"])}`).Stderr, "1 file, which --out FOLDER saves")
	if got := home.Run("run", "-e", `return new Blob(["x"])`); got != "x" {
		t.Errorf("a pipe got %q", got)
	}
}
