package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// sqlite has one writer and a few readers. File locks stand in for a server:
// the system frees them when a process dies, and not when a laptop sleeps.
type sqlite struct {
	reads, writes *sql.DB
	locks         string
	revisionQuery *sql.Stmt
	aliveLock     *flock.Flock
	owesWipe      atomic.Bool
}

func (s *Store) openSQLite(ctx context.Context, dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, "dotcall.db"))
	if err != nil {
		return err
	}
	e := &sqlite{locks: filepath.Join(filepath.Dir(path), "locks")}
	if err := errors.Join(os.MkdirAll(e.locks, 0o700), createPrivate(path)); err != nil {
		return hint.With(fmt.Errorf("the data folder can't be used: %w", err), hint.PickData, "data")
	}
	dsn := func(options string) string {
		u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(10000)&" + options}
		return u.String()
	}
	if e.reads, err = sql.Open("sqlite", dsn("_pragma=query_only(1)&_pragma=cache_size(-512)")); err != nil {
		return err
	}
	if e.writes, err = sql.Open("sqlite", dsn("_txlock=immediate&_pragma=secure_delete(1)&_pragma=journal_size_limit(8388608)")); err != nil {
		return errors.Join(err, e.reads.Close())
	}
	e.reads.SetMaxOpenConns(4)
	e.reads.SetMaxIdleConns(4)
	e.writes.SetMaxOpenConns(1)
	s.db, s.engine, s.positionOf = e.reads, e, "instr"
	if err := s.migrate(ctx, goose.DialectSQLite3, e.writes, func() error { return e.useWAL(ctx) }); err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	e.revisionQuery, err = e.reads.PrepareContext(ctx, `SELECT n FROM revision`)
	return err
}

// createPrivate makes the file ourselves, since SQLite would let others read
// it. An existing one isn't opened: closing it would drop this process's locks on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// useWAL tries a few times, because this one statement doesn't wait for a reader in another process.
func (e *sqlite) useWAL(ctx context.Context) (err error) {
	for range 50 {
		if _, err = e.writes.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err == nil || !strings.Contains(err.Error(), "SQLITE_BUSY") {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func (e *sqlite) begin(ctx context.Context, durable bool) (*transaction, error) {
	// NORMAL survives a killed process; only FULL survives a power cut.
	if durable {
		return beginOn(ctx, e, e.writes, `PRAGMA synchronous = FULL`)
	}
	return beginOn(ctx, e, e.writes, `PRAGMA synchronous = NORMAL`)
}

func (e *sqlite) execEach(ctx context.Context, tx *transaction, query string, rows [][]any) error {
	statement, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	for _, row := range rows {
		if _, err := statement.ExecContext(ctx, row...); err != nil {
			return err
		}
	}
	return nil
}

func (e *sqlite) announce(context.Context, *transaction) error { return nil }

// wipe empties the write-ahead log; secure_delete has zeroed the old rows in the pages themselves.
// A long reader, such as a backup, prevents that, so it is tried again after later writes.
func (e *sqlite) wipe(ctx context.Context, wanted bool) {
	if !wanted && !e.owesWipe.Load() {
		return
	}
	wait := 0
	if wanted {
		wait = 1000
	}
	e.owesWipe.Store(true)
	conn, err := e.writes.Conn(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	defer conn.ExecContext(context.WithoutCancel(ctx), `PRAGMA busy_timeout = 10000`) //nolint:errcheck // it touches no file
	var busy, pages, moved int
	if _, err := conn.ExecContext(ctx, fmt.Sprint(`PRAGMA busy_timeout = `, wait)); err == nil {
		err = conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved)
		e.owesWipe.Store(err != nil || busy != 0)
	}
}

func (e *sqlite) revision(context.Context) (n int64, err error) {
	// A reader never waits under WAL, and a context would cost two goroutines.
	err = e.revisionQuery.QueryRow().Scan(&n)
	return n, err
}

func (e *sqlite) lock(ctx context.Context, name string) (func(), error) {
	sum := sha256.Sum256([]byte(name))
	lock := flock.New(filepath.Join(e.locks, hex.EncodeToString(sum[:8])))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

func (e *sqlite) processLock(process string) *flock.Flock {
	return flock.New(filepath.Join(e.locks, "process-"+filepath.Base(process)))
}

func (e *sqlite) join(_ context.Context, process string) error {
	if e.aliveLock == nil {
		e.aliveLock = e.processLock(process)
	}
	return e.aliveLock.Lock()
}

func (e *sqlite) alive(_ context.Context, process string, _ time.Time) (bool, error) {
	lock := e.processLock(process)
	free, err := lock.TryRLock()
	if err != nil || !free {
		return true, err
	}
	lock.Close()
	_ = os.Remove(lock.Path()) // another process may have been quicker
	return false, nil
}

func (e *sqlite) close() error {
	if e.aliveLock != nil {
		e.aliveLock.Close()
		_ = os.Remove(e.aliveLock.Path()) // as in alive
	}
	return errors.Join(e.reads.Close(), e.writes.Close())
}
