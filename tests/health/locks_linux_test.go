package health

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// beginRestore starts a restore that stays in its transaction, since the end of its input never comes.
func beginRestore(s shop) *os.Process {
	backup, cmd := s.Run("backup", "-"), s.Command("restore", "-", "--replace")
	input, err := cmd.StdinPipe()
	ok(s.t, err)
	ok(s.t, cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // it may have been killed already
	_, err = io.WriteString(input, backup)
	ok(s.t, err)
	return cmd.Process
}

func TestAStoppedWriterIsNamed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	served := s.Serve()
	client, db := served.Connect(harness.ClientOptions{}), s.Database()
	holder := beginRestore(s)
	harness.Eventually(t, "the restore has the lock", func() bool {
		_, err := db.Exec(`PRAGMA busy_timeout = 1000; UPDATE revision SET n = n`)
		return err != nil
	})
	ok(t, holder.Signal(syscall.SIGSTOP))
	words := []string{fmt.Sprintf("process %d (dotcall)", holder.Pid), "is stopped", fmt.Sprint("kill -CONT ", holder.Pid)}
	awaitReadiness(t, served, "another process holds a lock on the database")
	s.wantRefused(client, words...)
	wantFailure(t, s.Home, "policy set shop.* deny", words...)
	wantFailure(t, s.Home, "doctor", words...)
	ok(t, holder.Kill())
	s.wantRecovered(served, client)
}

func TestAStoppedApplyIsNamed(t *testing.T) {
	t.Parallel()
	s, asked := newShop(t), make(chan struct{}, 10)
	s.api.Handle("GET /slow.yaml", func(_ http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		<-r.Context().Done()
	})
	for file, location := range map[string]string{"slow.yaml": s.api.URL + "/slow.yaml", "quick.yaml": s.api.ShopURL()} {
		ok(t, os.WriteFile(filepath.Join(s.Dir, file), []byte("sources:\n  other:\n    location: "+location), 0o600))
	}
	holder := s.Command("apply", "slow.yaml")
	ok(t, holder.Start())
	harness.Eventually(t, "the document is asked for", func() bool { return len(asked) > 0 })
	ok(t, holder.Process.Signal(syscall.SIGSTOP))
	for _, command := range []string{"apply quick.yaml", "doctor"} {
		wantFailure(t, s.Home, command, "is stopped", fmt.Sprint("kill -CONT ", holder.Process.Pid))
	}
	ok(t, holder.Process.Kill())
	_ = holder.Wait() // killed
	s.Run("apply", "quick.yaml")
}
