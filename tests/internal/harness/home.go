package harness

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Token is the DOTCALL_TOKEN of a [Home].
const Token = "a-token-that-only-tests-use"

// A Home is a data folder, in which the built binary is run.
type Home struct {
	Dir string
	// Env is the binary's whole environment. Later entries win.
	Env []string
	t   testing.TB
}

// NewHome makes an empty data folder.
func NewHome(t testing.TB, env ...string) *Home {
	dir := t.TempDir()
	return &Home{Dir: dir, t: t, Env: append([]string{
		"DOTCALL_DATA=" + dir, "DOTCALL_TOKEN=" + Token, "HOME=" + dir, "PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
	}, env...)}
}

// Command prepares the binary, which is killed at the end of the test at the latest.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	h.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, Binary(h.t), args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = h.Env, h.Dir, 5*time.Second
	return cmd
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Try runs a command to its end, with text on its standard input.
func (h *Home) Try(stdin string, args ...string) Output {
	h.t.Helper()
	var stdout, stderr strings.Builder
	cmd := h.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		h.t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Pipe runs a command that must succeed, and returns its standard output.
func (h *Home) Pipe(stdin string, args ...string) string {
	h.t.Helper()
	out := h.Try(stdin, args...)
	if out.Code != 0 {
		h.t.Fatalf("dotcall %s: exit %d\n%s%s", strings.Join(args, " "), out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Run is Pipe with no input.
func (h *Home) Run(args ...string) string {
	h.t.Helper()
	return h.Pipe("", args...)
}

// Database opens the SQLite file, for a test that needs to get in dotcall's way.
func (h *Home) Database() *sql.DB {
	h.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(h.Dir, "dotcall.db")+"?_pragma=busy_timeout(10000)")
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { db.Close() })
	return db
}

// Age makes every stored run older.
func (h *Home) Age(by time.Duration) {
	h.t.Helper()
	db := h.Database()
	for _, update := range []string{`UPDATE runs SET started = started - $1`, `UPDATE calls SET started = started - $1`, `UPDATE call_texts SET began = began - $1`} {
		if _, err := db.Exec(update, by.Microseconds()); err != nil {
			h.t.Fatal(err)
		}
	}
}

// Stdio starts dotcall mcp and connects a client to it.
func (h *Home) Stdio(opts ClientOptions, flags ...string) (*Client, *os.Process) {
	h.t.Helper()
	cmd := h.Command(append([]string{"mcp"}, flags...)...)
	client := Connect(h.t, &mcp.CommandTransport{Command: cmd}, opts)
	return client, cmd.Process
}

// Served is a running dotcall serve.
type Served struct {
	URL     string // without /mcp
	Process *os.Process
	Stderr  *Buffer
	// Wait waits for the process to end.
	Wait func() error
	t    testing.TB
}

// Serve starts dotcall serve on a free loopback port.
func (h *Home) Serve(flags ...string) *Served {
	h.t.Helper()
	cmd := h.Command(append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	s := &Served{Stderr: &Buffer{}, Wait: sync.OnceValue(cmd.Wait), t: h.t}
	cmd.Stderr = s.Stderr
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	s.Process = cmd.Process
	h.t.Cleanup(func() {
		_ = s.Process.Kill() // it may have ended already
		_ = s.Wait()         // killed, as asked
	})
	listening := regexp.MustCompile(`listen(?:=|":")([\d.]+:\d+)`)
	Eventually(h.t, "dotcall serve listens", func() bool {
		log := s.Stderr.String()
		if strings.HasPrefix(log, "dotcall: ") || strings.Contains(log, "\ndotcall: ") {
			h.t.Fatal(log)
		}
		if match := listening.FindStringSubmatch(log); match != nil {
			s.URL = "http://" + match[1]
		}
		return s.URL != ""
	})
	return s
}

// Connect attaches a client that sends [Token].
func (s *Served) Connect(opts ClientOptions) *Client {
	s.t.Helper()
	return ConnectHTTP(s.t, s.URL, Token, opts)
}

// ConnectHTTP attaches a client to the server at a URL.
func ConnectHTTP(t testing.TB, url, token string, opts ClientOptions) *Client {
	t.Helper()
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return Connect(t, &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer{token, transport}}, MaxRetries: -1}, opts)
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(req)
}

// A Buffer can be read while a process writes to it.
type Buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
