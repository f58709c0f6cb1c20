package team

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const secretValue = "the-shop's-secret-value"

// keyedHome has the shop with a secret, sealed with a key file.
func keyedHome(t *testing.T, env ...string) (*harness.Home, *harness.Upstream) {
	t.Helper()
	home, api := harness.NewHome(t, env...), harness.NewUpstream(t)
	home.Pipe(secretValue, "secret", "set", "key")
	home.Run("source", "add", "shop", api.ShopURL(), "--bearer", "key")
	return home, api
}

// testMove goes from SQLite to PostgreSQL and back, each time from under a running server.
func testMove(t *testing.T, cluster *postgrestest.Cluster) {
	from, api := keyedHome(t, "DOTCALL_KEY="+key)
	from.Run("policy", "set", "shop.orders.get", "deny")
	from.Run("policy", "set", "shop.orders.delete", "allow")
	token := newToken(from, "ci")
	client := harness.ConnectHTTP(t, from.Serve().URL, token, harness.ClientOptions{})
	done := client.Execute(`return "x".repeat(100_000)`)
	paused := client.Execute(`await tools.shop.orders.delete({id: 1}); await tools.shop.orders.create({body: {}})`)

	for _, database := range []string{cluster.NewDatabase(t), ""} {
		to := harness.NewHome(t, "DOTCALL_KEY="+key, "DOTCALL_DATABASE="+database)
		to.Pipe(from.Run("backup", "-"), "restore", "-")
		client := harness.ConnectHTTP(t, to.Serve().URL, token, harness.ClientOptions{})
		api.Reset()
		client.Value(`await tools.shop.orders.list()`)
		harness.WantWords(t, api.Requests()[0].Header.Get("Authorization"), secretValue)
		client.WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError")
		client.Want(`return (await tools.executor.runs.result({runId: "`+done.RunID+`"})).length`, "100000")
		from = to
	}
	api.Reset()
	from.Run("approve", paused.Approvals[0].ID, "--yes")
	until(t, harness.ConnectHTTP(t, from.Serve().URL, token, harness.ClientOptions{}), paused, runs.Completed)
	harness.WantSent(t, api.Spy, "POST /orders")
}

func TestABackupFileIsPrivateAndHasNoKey(t *testing.T) {
	t.Parallel()
	from, api := keyedHome(t)
	file := filepath.Join(t.TempDir(), "monday.dotcall")
	made := from.Try("", "backup", file)
	harness.WantWords(t, made.Stdout+made.Stderr, "1 source", "key is not in the backup", filepath.Join(from.Dir, "key"))
	info, err := os.Stat(file)
	if ok(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}

	to := harness.NewHome(t)
	restored := to.Try("", "restore", file)
	harness.WantWords(t, restored.Stdout+restored.Stderr, "Restored 1 source", "can't be opened yet")
	if out := to.Try("", "call", "shop.orders.list"); out.Code == 0 {
		t.Errorf("without the key, a call gave %+v", out)
	}
	harness.WantSent(t, api.Spy)
	harness.WantWords(t, to.Serve().Stderr.String(), "secrets can't be opened")
	original, err := os.ReadFile(filepath.Join(from.Dir, "key"))
	ok(t, err)
	ok(t, os.WriteFile(filepath.Join(to.Dir, "key"), original, 0o600))
	to.Run("call", "shop.orders.list")
	harness.WantWords(t, api.Requests()[0].Header.Get("Authorization"), secretValue)
}

func TestBackupAndRestoreOverwriteNothingUnasked(t *testing.T) {
	t.Parallel()
	home, _ := shopHome(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "monday.dotcall")
	home.Run("backup", file)
	whole, err := os.ReadFile(file)
	ok(t, err)
	home.Run("policy", "set", "shop.*", "deny")
	for _, tc := range []struct {
		stdin string
		args  []string
		want  string
	}{
		{"", []string{"backup", file}, "--replace"},
		{"", []string{"backup", dir, "--replace"}, "not a plain file"},
		{"", []string{"backup", filepath.Join(dir, "no", "folder")}, "can't be written"},
		{"", []string{"restore", file}, "--replace"},
		{"", []string{"restore", filepath.Join(dir, "tuesday")}, "tuesday"},
		{"", []string{"restore", filepath.Join(home.Dir, "dotcall.db"), "--replace"}, "not a file that `dotcall backup` made"},
		{string(whole[:len(whole)-1]), []string{"restore", "-", "--replace"}, "cut short"},
	} {
		if out := home.Try(tc.stdin, tc.args...); out.Code == 0 || !strings.Contains(out.Stderr, tc.want) {
			t.Errorf("%v gave %+v, want %q", tc.args, out, tc.want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
	client := home.Serve().Connect(harness.ClientOptions{})
	client.WantError(`await tools.shop.orders.list()`, "DeniedError")
	home.Run("restore", file, "--replace")
	client.Value(`await tools.shop.orders.list()`)
	home.Run("backup", file, "--replace")
}
