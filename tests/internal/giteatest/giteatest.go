// Package giteatest starts a throw-away Gitea for a test.
package giteatest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// User is the administrator whose token a [Server] has.
const User = "owner"

// PageSize is the most items that a [Server] puts on a page.
const PageSize = 5

// A Server listens on a loopback port until the end of its test.
type Server struct {
	// URL is where it listens. From [Start], its ROOT_URL has another scheme, host and prefix, as behind a proxy.
	URL   string
	Token string
	// Database is its SQLite file, for what its API can't do.
	Database string
}

const settings = `
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = %d
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// Start makes and starts a server. It skips the test unless gitea is on PATH.
func Start(t testing.TB) *Server {
	t.Helper()
	return start(t, "https://gitea.invalid/git/")
}

// StartDirect is [Start] for a server whose links name the address that it listens on.
func StartDirect(t testing.TB) *Server {
	t.Helper()
	return start(t, "")
}

func start(t testing.TB, rootURL string) *Server {
	t.Helper()
	dir := install(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	config := filepath.Join(dir, "app.ini")
	if err := os.WriteFile(config, fmt.Appendf(nil, settings, listener.Addr().(*net.TCPAddr).Port, cmp.Or(rootURL, "http://"+listener.Addr().String()), PageSize), 0o600); err != nil {
		t.Fatal(err)
	}
	asOwner := owner(t, dir, config)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "gitea"), append([]string{"--work-path", dir, "--config", config}, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "USER=gitea"}
		asOwner(cmd)
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args[0], err, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("migrate")
	run("admin", "user", "create", "--admin", "--username", User, "--password", rand.Text(), "--email", User+"@example.com", "--must-change-password=false")
	s := &Server{URL: "http://" + listener.Addr().String(), Token: run("admin", "user", "generate-access-token", "--username", User, "--scopes", "all", "--raw")}

	s.Database = filepath.Join(dir, "data", "gitea.db")
	web, log, ended := command("web"), &harness.Buffer{}, make(chan struct{})
	web.Stdout, web.Stderr = log, log
	if err := web.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = web.Wait() // the end of the test kills it
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	harness.Eventually(t, "Gitea listens", func() bool {
		select {
		case <-ended:
			t.Fatalf("Gitea stopped:\n%s", log)
		default:
		}
		conn, err := net.Dial("tcp", listener.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return s
}

// install copies gitea into a new folder, since the user that it runs as may not be able to reach the original.
func install(t testing.TB) (dir string) {
	t.Helper()
	program, err := exec.LookPath("gitea")
	if err != nil {
		t.Skip("Gitea is not installed: gitea is not on PATH")
	}
	dir, err = os.MkdirTemp("", "dotcall-gitea-") // another user can't enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // it is under the temporary folder either way
	// A child that this process forks while the copy is open would keep it from being run, so cp writes it.
	if out, err := exec.CommandContext(t.Context(), "cp", program, filepath.Join(dir, "gitea")).CombinedOutput(); err != nil {
		t.Fatalf("copying gitea: %v\n%s", err, out)
	}
	return dir
}

// Do sends a JSON body, or none, straight to a path of the server. It returns the body of a success.
func (s *Server) Do(t testing.TB, method, path, body string) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Authorization": {"token " + s.Token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode/100 != 2 {
		t.Fatalf("%s %s: %s %s, %v", method, path, resp.Status, data, err)
	}
	return data
}

// Get decodes the answer to a GET.
func Get[T any](t testing.TB, s *Server, path string) (value T) {
	t.Helper()
	if err := json.Unmarshal(s.Do(t, http.MethodGet, path, ""), &value); err != nil {
		t.Fatal(err)
	}
	return value
}
