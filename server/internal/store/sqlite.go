package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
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
	modernc "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	// busyWait is how long a statement waits for another process. A write waits in slices of busySlice, and looks at who holds the lock in between.
	busyWait, busySlice = 10 * time.Second, time.Second

	processLockPrefix = "process-"
)

// sqlite has one writer and a few readers. File locks stand in for a server:
// the system frees them when a process dies, and not when a laptop sleeps.
type sqlite struct {
	*folder
	reads, reports, writes *sql.DB
	// anchor stays open, since the log is deleted when the last connection closes, and made anew by the next.
	anchor        *sql.Conn
	revisionQuery *sql.Stmt
	aliveLock     *flock.Flock
	owesWipe      atomic.Bool
}

func (s *Store) openSQLite(ctx context.Context, dir string) error {
	f, err := newFolder(dir)
	if err != nil {
		return err
	}
	if err := f.checkNotEmptied(); err != nil {
		return fmt.Errorf("opening %s: %w", f.database(), err)
	}
	if err := errors.Join(os.MkdirAll(f.locks(), 0o700), f.dropStrayLog(ctx), createPrivate(f.database())); err != nil {
		return cmp.Or(f.causeOf(err), hint.With(fmt.Errorf("the data folder can't be used: %w", err), hint.PickData, "data"))
	}
	const readOptions = "mode=rw&_pragma=query_only(1)&_pragma=cache_size(-512)"
	e := &sqlite{
		folder:  f,
		reads:   f.connect(readOptions, 5), // the anchor is one of them
		reports: f.connect(readOptions, reportConnections),
		writes:  f.connect("mode=rw&_txlock=immediate&_pragma=secure_delete(1)&_pragma=journal_size_limit(8388608)", 1),
	}
	s.db, s.reports, s.engine, s.positionOf = e.reads, e.reports, e, "instr"
	err = s.migrate(ctx, goose.DialectSQLite3, e.writes, func() error { return e.useWAL(ctx) })
	if err == nil {
		err = e.pinFiles(ctx)
	}
	if err == nil {
		e.revisionQuery, err = e.reads.PrepareContext(ctx, `SELECT n FROM revision`)
	}
	if err != nil {
		return fmt.Errorf("opening %s: %w", f.database(), e.explain(err))
	}
	return nil
}

// pinFiles keeps the files open from here on, and notes which they are.
func (e *sqlite) pinFiles(ctx context.Context) (err error) {
	if e.anchor, err = e.reads.Conn(ctx); err != nil {
		return err
	}
	if err := e.anchor.QueryRowContext(ctx, `PRAGMA schema_version`).Scan(new(int64)); err != nil { // the first read opens the log
		return err
	}
	return e.remember()
}

// connect returns a pool of connections to the database. It opens none yet.
func (f *folder) connect(options string, size int) *sql.DB {
	u := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(f.database()), "/"), RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&%s", busyWait.Milliseconds(), options)}
	db := sql.OpenDB(connector{f, u.String()})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

// A connector lets no pool mix two databases, or one database with another's log.
type connector struct {
	folder *folder
	name   string
}

func (c connector) Driver() driver.Driver { return &modernc.Driver{} }

func (c connector) Connect(context.Context) (driver.Conn, error) {
	if err := c.folder.checkInPlace(); err != nil {
		return nil, err
	}
	return c.Driver().Open(c.name)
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
		if _, err = e.writes.ExecContext(ctx, `PRAGMA journal_mode = WAL`); sqliteCode(err) != codes.SQLITE_BUSY {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

func (e *sqlite) begin(ctx context.Context, durable bool) (*transaction, error) {
	// NORMAL survives a killed process; only FULL survives a power cut.
	level := "NORMAL"
	if durable {
		level = "FULL"
	}
	setUp := fmt.Sprintf(`PRAGMA busy_timeout = %d; PRAGMA synchronous = %s`, busySlice.Milliseconds(), level)
	deadline, wasBusy := time.Now().Add(busyWait), false
	for {
		if err := e.checkInPlace(); err != nil {
			return nil, err
		}
		tx, err := beginOn(ctx, e, e.writes, setUp)
		if err != nil && wasBusy && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return nil, e.holderFault(e.files()...)
		}
		if wasBusy = sqliteCode(err) == codes.SQLITE_BUSY; !wasBusy || time.Now().After(deadline) || stoppedHolder(e.files()...) != nil {
			return tx, err
		}
	}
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
	var busy, pages, moved int
	if _, err := conn.ExecContext(ctx, fmt.Sprint(`PRAGMA busy_timeout = `, wait)); err == nil {
		err = conn.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &pages, &moved)
		e.owesWipe.Store(err != nil || busy != 0)
	}
}

func (e *sqlite) revision(context.Context) (n int64, err error) {
	if err := e.checkInPlace(); err != nil { // or runs would go by a policy that nobody can change
		return 0, err
	}
	// A reader never waits under WAL, and a context would cost two goroutines.
	err = e.revisionQuery.QueryRow().Scan(&n)
	return n, err
}

func (e *sqlite) checkPages(ctx context.Context) error { return checkSQLitePages(ctx, e.reports) }

func (f *folder) lock(ctx context.Context, name string) (func(), error) {
	if err := f.checkInPlace(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(f.locks(), 0o700); err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(name))
	lock := flock.New(filepath.Join(f.locks(), hex.EncodeToString(sum[:8])))
	for {
		slice, cancel := context.WithTimeout(ctx, busySlice)
		_, err := lock.TryLockContext(slice, 5*time.Millisecond)
		cancel()
		switch {
		case err == nil:
			return func() { lock.Close() }, nil
		case !errors.Is(err, context.DeadlineExceeded):
			return nil, err
		case ctx.Err() != nil || stoppedHolder(lock.Path()) != nil:
			return nil, f.holderFault(lock.Path())
		}
	}
}

func (e *sqlite) processLock(process string) *flock.Flock {
	return flock.New(filepath.Join(e.locks(), processLockPrefix+filepath.Base(process)))
}

func (e *sqlite) join(_ context.Context, process string) error {
	if err := e.checkInPlace(); err != nil {
		return err
	}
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
	if e.anchor != nil {
		e.anchor.Close()
	}
	return errors.Join(e.reads.Close(), e.reports.Close(), e.writes.Close())
}
