// Package postgrestest starts a throw-away PostgreSQL cluster for a test.
//
// Deprecated: for use inside dotcall only.
package postgrestest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A Cluster listens on a loopback port, and is removed at the end of its test.
type Cluster struct {
	bin, dir, password string
	port               int
	// asOwner makes a command run as the cluster's owner.
	asOwner func(*exec.Cmd)
}

// Start makes and starts a cluster. It skips the test unless initdb is on PATH, or where Debian puts it.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{bin: findPrograms(t), password: rand.Text(), port: freePort(t)}
	var err error
	if c.dir, err = os.MkdirTemp("", "dotcall-postgres-"); err != nil { // another user can't enter t.TempDir
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(c.dir) }) // it is under the temporary folder either way
	if err := os.WriteFile(filepath.Join(c.dir, "password"), []byte(c.password), 0o644); err != nil {
		t.Fatal(err)
	}
	c.asOwner = owner(t, c.dir)
	c.must(t, "initdb", "--username=postgres", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	// In this file, ALTER SYSTEM can turn it on again.
	if err := os.WriteFile(filepath.Join(c.dir, "data", "postgresql.auto.conf"), []byte("fsync = off\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = c.run("pg_ctl", "stop", "--mode=immediate") }) // the test may have stopped it
	c.Resume(t)
	return c
}

// NewDatabase makes an empty database and returns its URL.
func (c *Cluster) NewDatabase(t testing.TB) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), c.url("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())
	name := "test_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return c.url(name)
}

// Crash stops the cluster without warning its clients.
func (c *Cluster) Crash(t testing.TB) {
	t.Helper()
	c.must(t, "pg_ctl", "stop", "--mode=immediate")
}

// Resume starts the cluster again, on the same port.
func (c *Cluster) Resume(t testing.TB) {
	t.Helper()
	c.must(t, "pg_ctl", "start", "--wait", "--log=log",
		fmt.Sprintf("--options=-p %d -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200", c.port))
}

func (c *Cluster) url(database string) string {
	return fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%d/%s?sslmode=disable", c.password, c.port, database)
}

func (c *Cluster) run(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(filepath.Join(c.bin, program), append(args, "--pgdata", filepath.Join(c.dir, "data"))...)
	cmd.Dir = c.dir
	c.asOwner(cmd)
	return cmd.CombinedOutput()
}

func (c *Cluster) must(t testing.TB, program string, args ...string) {
	t.Helper()
	if out, err := c.run(program, args...); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log")) // there may be none yet
		t.Fatalf("%s: %v\n%s%s", program, err, out, log)
	}
}

func findPrograms(t testing.TB) string {
	t.Helper()
	if path, err := exec.LookPath("initdb"); err == nil {
		return filepath.Dir(path)
	}
	paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if len(paths) == 0 {
		t.Skip("PostgreSQL is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
	}
	return filepath.Dir(paths[len(paths)-1])
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
