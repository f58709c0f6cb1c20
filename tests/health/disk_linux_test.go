package health

import (
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

const full = "the database's disk is full"

func TestAFileSizeLimitIsAFullDisk(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	served := s.Serve()
	client := served.Connect(harness.ClientOptions{})
	s.wantRecovered(served, client)
	var usual unix.Rlimit
	ok(t, unix.Prlimit(served.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	ok(t, unix.Prlimit(served.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: usual.Max}, nil))
	awaitReadiness(t, served, full)
	s.wantRefused(client, "is full", "ulimit -f")
	ok(t, unix.Prlimit(served.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil))
	s.wantRecovered(served, client)

	doctor := exec.Command("sh", "-c", `ulimit -f 8 && exec "$0" doctor`, harness.Binary(t))
	doctor.Env = s.Env
	out, _ := doctor.CombinedOutput() // its words tell
	harness.WantWords(t, string(out), "fail", "is full", "Raise that limit")

	// There is room, but not for the response that is stored with the write, so it is the commit that fails.
	log, err := os.Stat(filepath.Join(s.Dir, "dotcall.db-wal"))
	ok(t, err)
	noise := make([]byte, 2<<20)
	rand.Read(noise)
	s.api.Reset()
	s.api.JSON("GET /orders", http.StatusOK, noise)
	ok(t, unix.Prlimit(served.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(log.Size()) + 400<<10, Max: usual.Max}, nil))
	client.WantError(`await tools.shop.orders.list(); `+deleteOrder, "DeniedError", "is full")
	harness.WantSent(t, s.api.Spy, "GET /orders")
}

func TestASmallDiskFillsAndIsMountedReadOnly(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("this user can't mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { ok(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	filler := filepath.Join(dir, "filler")
	fill := func() {
		if os.WriteFile(filler, make([]byte, 8<<20), 0o600) == nil {
			t.Fatal("the disk isn't full")
		}
	}
	s := newShop(t, "DOTCALL_DATA="+dir)
	harness.WantWords(t, s.Run("doctor"), "warn  data", "nearly full")
	fill()
	wantFailure(t, s.Home, "doctor", "fail", "the disk of "+dir+" is full", "Free some space")
	wantFailure(t, s.Home, "runs --data "+filepath.Join(dir, "other"), "is full")
	ok(t, os.Remove(filler))

	served := s.Serve()
	client := served.Connect(harness.ClientOptions{})
	fill()
	awaitReadiness(t, served, full) // though nothing has failed yet
	s.wantRefused(client, "is full", "Free some space")
	wantFailure(t, s.Home, "doctor", "fail  data", "is full")
	ok(t, os.Remove(filler))
	s.wantRecovered(served, client)

	ok(t, served.Process.Signal(syscall.SIGTERM))
	ok(t, served.Wait())
	harness.Eventually(t, "the disk is read-only", func() bool { return unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, "") == nil })
	for _, command := range []string{"doctor", "runs", "serve --listen 127.0.0.1:0"} {
		wantFailure(t, s.Home, command, dir+" is on a read-only file system", "--data")
	}
}

func TestAReadOnlyFolderIsNamed(t *testing.T) {
	t.Parallel()
	// Root may write anywhere, so it runs dotcall as another user, who can't enter t.TempDir.
	top, err := os.MkdirTemp("", "dotcall-read-only-")
	ok(t, err)
	data, binary := filepath.Join(top, "data"), filepath.Join(top, "dotcall")
	t.Cleanup(func() { ok(t, os.RemoveAll(top)) })
	ok(t, exec.Command("cp", harness.Binary(t), binary).Run()) // a file that we had open for writing could be busy in a fork
	var user syscall.SysProcAttr
	if os.Geteuid() == 0 {
		const nobody = 65534
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		ok(t, os.Chown(top, nobody, nobody))
		ok(t, os.Chown(binary, nobody, nobody))
	}
	try := func(args string) string {
		cmd := exec.CommandContext(t.Context(), binary, strings.Fields(args)...)
		cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{"DOTCALL_DATA=" + data, "DOTCALL_TOKEN=" + harness.Token}, top, &user
		out, _ := cmd.CombinedOutput() // its words tell
		return string(out)
	}
	for _, path := range []string{top, data, filepath.Join(data, "dotcall.db")} { // the first has no data folder yet
		ok(t, os.Chmod(path, 0o500))
		for _, command := range []string{"doctor", "policy set shop.* deny", "serve --listen 127.0.0.1:0"} {
			harness.WantWords(t, try(command), path+" is read-only for this user", "--data")
		}
		ok(t, exec.Command("chmod", "-R", "u+w", top).Run())
		harness.WantWords(t, try("doctor"), "SQLite in")
	}
}

func TestANetworkFolderIsWarnedOf(t *testing.T) {
	t.Parallel()
	// The mount table lists this mirror of a local folder as it would a folder that is reached over SSH.
	dir := t.TempDir()
	if out, err := exec.Command("bindfs", "--no-allow-other", "-o", "subtype=sshfs", t.TempDir(), dir).CombinedOutput(); err != nil {
		t.Skipf("this needs bindfs and FUSE: %v\n%s", err, out)
	}
	t.Cleanup(func() { ok(t, exec.Command("fusermount", "-uz", dir).Run()) })
	home := harness.NewHome(t, "DOTCALL_DATA="+dir)
	words := []string{dir + " is on a network file system (sshfs)", "local disk", "PostgreSQL"}
	harness.WantWords(t, home.Try("", "runs").Stderr, words...)
	harness.WantWords(t, home.Serve().Stderr.String(), words...)
	harness.WantWords(t, home.Run("doctor"), append(words, "warn  data")...)
}
