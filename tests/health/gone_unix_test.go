//go:build unix

package health

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

const gone = "the data was deleted or replaced"

func TestNoWriteLeavesWhileTheDataIsGone(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"folder": "", "database": "dotcall.db", "log": "dotcall.db-wal"} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			served := s.Serve()
			client := served.Connect(harness.ClientOptions{})
			s.wantRecovered(served, client)
			path, away := filepath.Join(s.Dir, file), filepath.Join(t.TempDir(), "away")
			ok(t, os.Rename(path, away))
			s.wantRefused(client, "was deleted or moved", "Put it back")
			awaitReadiness(t, served, gone)
			harness.Eventually(t, "the log names the folder", func() bool { return strings.Contains(served.Stderr.String(), s.Dir) })
			ok(t, os.Rename(away, path))
			s.wantRecovered(served, client)
		})
	}
}

func TestARunUnderWayStopsWritingWhenTheFolderIsDeleted(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.api.Handle("GET /orders", func(http.ResponseWriter, *http.Request) {
		if err := os.RemoveAll(s.Dir); err != nil {
			t.Error(err)
		}
	})
	run := s.Serve().Connect(harness.ClientOptions{}).Execute(`await tools.shop.orders.list(); ` + deleteOrder)
	harness.WantWords(t, run.String(), "failed", "was deleted")
	harness.WantSent(t, s.api.Spy, "GET /orders")
	if _, err := os.Stat(s.Dir); !os.IsNotExist(err) {
		t.Errorf("the folder was made again: %v", err)
	}
}

func TestAServerLeavesReplacedDataAlone(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{"folder": "", "database": "dotcall.db"} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			backup, old := s.Run("backup", "-"), s.Serve()
			client := old.Connect(harness.ClientOptions{})
			s.wantRecovered(old, client)
			ok(t, os.RemoveAll(filepath.Join(s.Dir, file)))
			ok(t, os.MkdirAll(s.Dir, 0o700))
			s.Pipe(backup, "restore", "-")
			served := s.Serve()
			awaitReadiness(t, old, gone)
			s.wantRefused(client, "was replaced", "start dotcall again")

			s.Run("policy", "set", "shop.orders.get", "deny") // this is only in the new log
			ok(t, old.Process.Signal(syscall.SIGTERM))
			_ = old.Wait() // it may say what it couldn't store
			s.wantRecovered(served, served.Connect(harness.ClientOptions{}))
			harness.WantWords(t, s.Run("policy", "list")+s.Run("doctor"), "shop.orders.get", "ok    data")
		})
	}
}
