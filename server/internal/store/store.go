// Package store keeps all of dotcall's state in SQL: SQLite in the data
// folder, or PostgreSQL for replicas.
//
// Both engines run the same schema and the same queries. What differs, which
// is locks, notifications and telling whether a process lives, is behind [engine].
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/dotcall/dotcall/toolsproxy"
)

// An engine is what SQLite and PostgreSQL do differently.
type engine interface {
	// begin starts a write.
	begin(ctx context.Context, durable bool) (*transaction, error)
	// execEach runs one statement with each row of arguments.
	execEach(ctx context.Context, tx *transaction, query string, rows [][]any) error
	// announce tells other processes, when tx commits, that something has changed.
	announce(ctx context.Context, tx *transaction) error
	// lock holds a name against all processes, and ends with the process.
	lock(ctx context.Context, name string) (unlock func(), err error)
	// join marks a process as alive until close.
	join(ctx context.Context, process string) error
	// alive reports whether a process, last seen some time ago by the database's clock, still lives.
	alive(ctx context.Context, process string, seen time.Time) (bool, error)
	// wipe follows each write to the journal. If wanted, or if that is still owed, it clears old versions of rows from the files.
	wipe(ctx context.Context, wanted bool)
	// revision is asked before every run, so each engine makes it as cheap as it can.
	revision(context.Context) (int64, error)
	// explain turns an error into a [Fault] if it can find the cause.
	explain(error) error
	// checkInPlace fails if what is committed would be lost, because the files have been taken away.
	checkInPlace() error
	// checkRoom fails if the disk is full, checkLocks if a lock's holder is stuck, and checkPages if the files are damaged.
	checkRoom() error
	checkLocks(context.Context) error
	checkPages(context.Context) error
	warnings() []string
	close() error
}

const (
	// reportConnections is the size of the pool for reports.
	reportConnections = 2
	// lockWait bounds the wait for a named lock, whose holder may be fetching many sources.
	lockWait = 5 * time.Minute
)

// A transaction is a write, on a connection that is its own until it ends.
type transaction struct {
	*sql.Tx
	conn   *sql.Conn
	engine engine
	// unchanged says that the write found nothing to change, so there is nothing to record.
	unchanged bool
}

// beginOn runs a statement to set the connection up, if there is one, and then begins.
func beginOn(ctx context.Context, e engine, db *sql.DB, setUp string) (*transaction, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	tx := &transaction{conn: conn, engine: e}
	if setUp != "" {
		_, err = conn.ExecContext(ctx, setUp)
	}
	if err == nil {
		tx.Tx, err = conn.BeginTx(ctx, nil)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return tx, nil
}

// A Store is safe for concurrent use, and for several processes at once.
type Store struct {
	// chunkQuery is prepared, since a search runs it for most of its hits.
	chunkQuery *sql.Stmt

	db *sql.DB // for the reads that a run waits for
	// reports is for reads that may be long, such as lists, sums and backups, so that no run queues behind them.
	reports *sql.DB
	// summing is held by the one query that goes through much of the journal. More would take the cores from the runs.
	summing *semaphore.Weighted
	engine  engine
	process string
	// inByteOrder follows an ORDER BY on text, which must not depend on the database's language.
	inByteOrder string
	// positionOf is the function that finds one text in another.
	positionOf string

	health health
	// wasFull says that a write didn't fit, and no large trial has since.
	wasFull atomic.Bool

	joinMu sync.Mutex // guards joined, and is taken before mu
	joined bool

	mu      sync.Mutex // guards changed
	changed chan struct{}
}

// Open opens PostgreSQL if a URL is given, and otherwise SQLite in dir. It makes or migrates the tables.
func Open(ctx context.Context, dir, url string) (*Store, error) {
	s := &Store{process: strings.ToLower(rand.Text()), changed: make(chan struct{}), summing: semaphore.NewWeighted(1)}
	var err error
	if url != "" {
		err = s.openPostgres(ctx, url)
	} else {
		err = s.openSQLite(ctx, dir)
	}
	if err == nil {
		s.chunkQuery, err = s.db.PrepareContext(ctx, `SELECT data FROM chunks WHERE content = $1 AND part = $2 AND seq = $3`)
	}
	if err != nil {
		if s.engine != nil {
			err = errors.Join(err, s.engine.close())
		}
		return nil, err
	}
	return s, nil
}

// Close leaves the list of processes and closes the database.
func (s *Store) Close() error {
	s.joinMu.Lock()
	defer s.joinMu.Unlock()
	if s.joined {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_, _ = s.exec(ctx, 0, `DELETE FROM processes WHERE id = $1`, s.process) // others find out by themselves if this fails
	}
	return s.engine.close()
}

// Revision grows with every change to sources, policy or secrets.
func (s *Store) Revision(ctx context.Context) (int64, error) {
	n, err := s.engine.revision(ctx)
	if err != nil {
		return 0, s.engine.explain(err)
	}
	return n, nil
}

// Lock holds a name against all processes.
func (s *Store) Lock(ctx context.Context, name string) (func(), error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	unlock, err := s.engine.lock(ctx, name)
	if err == nil {
		return unlock, nil
	}
	if err = s.engine.explain(err); summaryOf(err) != "" {
		return nil, err
	}
	return nil, fmt.Errorf("locking %s: %w", name, err)
}

// Changed is closed when something may have changed. On SQLite it sees only this process, so poll too.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *Store) fireChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.changed)
	s.changed = make(chan struct{})
}

// A writeMode says what else goes with a write.
type writeMode int

const (
	durable   writeMode = 1 << iota // wait for the disk
	announced                       // wake those who wait for a change
	revised                         // raise the revision
	audited                         // record the change that the context names, if it names one

	configuration = durable | announced | revised | audited
)

// write runs one transaction. It fails after the commit if nobody could read what it wrote.
func (s *Store) write(ctx context.Context, mode writeMode, body func(*transaction) error) error {
	err := s.transact(ctx, mode, body)
	if err == nil {
		return s.engine.checkInPlace()
	}
	if err = s.engine.explain(err); summaryOf(err) == diskFull {
		s.wasFull.Store(true)
	}
	return err
}

func (s *Store) transact(ctx context.Context, mode writeMode, body func(*transaction) error) error {
	tx, err := s.engine.begin(ctx, mode&durable != 0)
	if err != nil {
		return err
	}
	defer tx.conn.Close()
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	change, named := toolsproxy.ChangeIn(ctx)
	if named = named && mode&audited != 0; named || mode&revised != 0 {
		// First, so that on PostgreSQL changes to the configuration queue on this row.
		if _, err := tx.ExecContext(ctx, `UPDATE revision SET n = n + $1`, bit(mode&revised != 0)); err != nil {
			return err
		}
	}
	if err := body(tx); err != nil {
		return err
	}
	if named && !tx.unchanged {
		if err := recordChange(ctx, tx, change); err != nil {
			return err
		}
	}
	if mode&announced == 0 {
		return tx.Commit()
	}
	if err := s.engine.announce(ctx, tx); err != nil {
		return err
	}
	defer s.fireChanged()
	return tx.Commit()
}

// exec writes with one statement, and reports whether it touched a row.
func (s *Store) exec(ctx context.Context, mode writeMode, query string, args ...any) (touched bool, err error) {
	err = s.write(ctx, mode, func(tx *transaction) error {
		touched, err = execIn(ctx, tx, query, args...)
		tx.unchanged = !touched
		return err
	})
	return touched, err
}

func execIn(ctx context.Context, tx *transaction, query string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, query, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// placeholders lists $first to $last.
func placeholders(first, last int) string {
	var list []string
	for n := first; n <= last; n++ {
		list = append(list, "$"+strconv.Itoa(n))
	}
	return strings.Join(list, ", ")
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect runs a query and scans each row with scan.
func collect[T any](ctx context.Context, db querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, explainDamage(err)
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, explainDamage(rows.Err())
}

// sum is collect for a query that goes through much of the journal.
func sum[T any](ctx context.Context, s *Store, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	if err := s.summing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.summing.Release(1)
	return collect(ctx, s.reports, scan, query, args...)
}

func scanOne[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func scanJSON[T any](rows *sql.Rows, into *T) error { return rows.Scan(fromJSON{into}) }

// fromJSON scans a column of JSON. NULL leaves its target as it is.
type fromJSON struct{ into any }

func (j fromJSON) Scan(column any) error {
	switch text := column.(type) {
	case string:
		return json.Unmarshal([]byte(text), j.into)
	case []byte:
		return json.Unmarshal(text, j.into)
	}
	return nil
}

func toJSON(value any) (string, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(value)
	return key(strings.TrimSuffix(out.String(), "\n")), err
}

// key makes text from outside fit to send: PostgreSQL refuses a NUL or invalid UTF-8.
func key(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}
