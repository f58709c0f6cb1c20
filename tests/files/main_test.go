// Package files tests folder sources and the CSV global, with a real MCP client and the built binary.
package files

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A disk is a server with one folder as the source "disk".
type disk struct {
	*harness.Embedded
	dir string
	t   *testing.T
}

func newDisk(t *testing.T, opts server.Options) disk {
	t.Helper()
	t.Parallel()
	d := disk{harness.Embed(t, opts), t.TempDir(), t}
	_, err := d.Admin().AddSource(t.Context(), folderSource("disk", d.dir))
	ok(t, err)
	return d
}

func folderSource(namespace, dir string) admin.NewSource {
	return admin.NewSource{Config: sources.Config{Namespace: namespace, Kind: "folder", Location: dir}}
}

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) put(name, text string) {
	d.t.Helper()
	ok(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	ok(d.t, os.WriteFile(d.path(name), []byte(text), 0o600))
}

func wantFile(t *testing.T, path, text string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != text {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, text)
	}
}

func wantRefusal(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", words)
	}
	harness.WantWords(t, err.Error(), words...)
}

func wantExit(t *testing.T, out harness.Output, words ...string) {
	t.Helper()
	if out.Code == 0 {
		t.Errorf("the command succeeded: %s", out.Stdout)
	}
	harness.WantWords(t, out.Stdout+out.Stderr, words...)
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
