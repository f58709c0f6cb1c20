package health

import (
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	cluster := postgrestest.Start(t)
	address := cluster.NewDatabase(t)
	parsed, err := url.Parse(address)
	ok(t, err)
	name := parsed.Path[1:]
	admin, err := sql.Open("pgx", cluster.NewDatabase(t))
	ok(t, err)
	defer admin.Close()
	run := func(statement string) {
		t.Helper()
		_, err := admin.Exec(statement)
		ok(t, err)
	}
	s := newShop(t, "DOTCALL_DATABASE="+address)
	backup, served := s.Run("backup", "-"), s.Serve()
	client := served.Connect(harness.ClientOptions{})

	t.Log("it turns read-only, as after a failover to a standby")
	run(`ALTER DATABASE ` + name + ` SET default_transaction_read_only = on`)
	run(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '` + name + `'`)
	awaitReadiness(t, served, "the database is read-only")
	s.wantRefused(client, "read-only", "primary")
	wantFailure(t, s.Home, "doctor", "fail  data", "read-only")
	run(`ALTER DATABASE ` + name + ` RESET default_transaction_read_only`)
	s.wantRecovered(served, client)

	t.Log("a process is stopped in a transaction")
	holder := beginRestore(s)
	harness.Eventually(t, "the restore has waited for its input for a while", func() (waits bool) {
		ok(t, admin.QueryRow(`SELECT COUNT(*) > 0 FROM pg_stat_activity WHERE state = 'idle in transaction' AND state_change < now() - interval '7s'`).Scan(&waits))
		return waits
	})
	ok(t, holder.Signal(syscall.SIGSTOP))
	wantFailure(t, s.Home, "doctor", "fail  data", fmt.Sprint("dotcall, process ", holder.Pid), "pg_terminate_backend")
	ok(t, holder.Kill())
	s.wantRecovered(served, client)

	t.Log("it is dropped, made again and restored")
	run(`DROP DATABASE ` + name + ` WITH (FORCE)`)
	awaitReadiness(t, served, gone)
	s.wantRefused(client, "not in PostgreSQL", "restore a backup")
	run(`CREATE DATABASE ` + name)
	s.wantRefused(client, "not in PostgreSQL")
	s.Pipe(backup, "restore", "-")
	s.wantRecovered(served, client)
	if password, _ := parsed.User.Password(); strings.Contains(served.Stderr.String(), password) {
		t.Error("the log has the password")
	}
}
