package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/dotcall/dotcall/outbound/hint"
)

const (
	poolSize  = 16
	heartbeat = time.Second
	// lease is how long a replica may go unseen before its runs are closed.
	lease = 6 * time.Second

	nowMicros = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
)

var errBadURL = errors.New("the database's address is not a PostgreSQL URL: write it like postgres://user:password@host:5432/dotcall")

type postgres struct {
	config      *pgx.ConnConfig
	db, reports *sql.DB
	pulse       *sql.DB // heartbeats must not queue behind other work

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	beating    sync.Once
	// steadySince is when this process's own heartbeats last had a gap, and lastBeat its latest.
	steadySince, lastBeat atomic.Pointer[time.Time]
}

func (s *Store) openPostgres(ctx context.Context, url string) error {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return hint.With(errBadURL, hint.PickData, "database") // pgx's error may quote the password
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	if config.RuntimeParams["application_name"] == "" { // it names the holder of a lock
		host, _ := os.Hostname() // the pid alone still helps
		config.RuntimeParams["application_name"] = fmt.Sprintf("dotcall, process %d on %s", os.Getpid(), host)
	}
	e := &postgres{config: config, db: stdlib.OpenDB(*config), reports: stdlib.OpenDB(*config), pulse: stdlib.OpenDB(*config)}
	e.reports.SetMaxOpenConns(reportConnections)
	e.reports.SetConnMaxIdleTime(time.Minute)
	e.db.SetMaxOpenConns(poolSize)
	e.db.SetMaxIdleConns(poolSize)
	e.db.SetConnMaxIdleTime(5 * time.Minute)
	e.ctx, e.stop = context.WithCancel(context.Background())
	s.db, s.reports, s.engine, s.inByteOrder, s.positionOf = e.db, e.reports, e, ` COLLATE "C"`, "strpos"
	if err := e.db.PingContext(ctx); err != nil {
		return hint.With(fmt.Errorf("PostgreSQL can't be reached: %w", err), hint.PickData, "database")
	}
	if err := s.migrate(ctx, goose.DialectPostgres, e.db, func() error { return nil }); err != nil {
		return err
	}
	e.background.Go(func() { e.listen(s.fireChanged) })
	return nil
}

func (e *postgres) begin(ctx context.Context, _ bool) (*transaction, error) {
	tx, err := beginOn(ctx, e, e.db, "")
	// After a restart the whole pool may be dead. A *sql.Conn, unlike a *sql.DB, doesn't try another.
	for tries := 0; errors.Is(err, driver.ErrBadConn) && tries < poolSize; tries++ {
		tx, err = beginOn(ctx, e, e.db, "")
	}
	return tx, err
}

// execEach takes one round trip. With one for each row, the journal would fall behind the runs.
func (e *postgres) execEach(ctx context.Context, tx *transaction, query string, rows [][]any) error {
	var batch pgx.Batch
	for _, row := range rows {
		batch.Queue(query, row...)
	}
	return tx.conn.Raw(func(conn any) error {
		// database/sql rolls back when ctx ends, and the rows must not then be stored on their own.
		if err := ctx.Err(); err != nil {
			return err
		}
		return conn.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close()
	})
}

func (e *postgres) announce(ctx context.Context, tx *transaction) error {
	_, err := tx.ExecContext(ctx, `NOTIFY dotcall`)
	return err
}

// wipe can do nothing about PostgreSQL's log, which is why there is runs.Options.CodeDelay.
func (e *postgres) wipe(context.Context, bool) {}

func (e *postgres) revision(ctx context.Context) (n int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err = e.db.QueryRowContext(ctx, `SELECT n FROM revision`).Scan(&n)
	return n, err
}

// listen passes on other replicas' announcements, and connects again when it has to.
func (e *postgres) listen(changed func()) {
	for {
		if conn, err := pgx.ConnectConfig(e.ctx, e.config); err == nil {
			for _, err = conn.Exec(e.ctx, `LISTEN dotcall`); err == nil; _, err = conn.WaitForNotification(e.ctx) {
				changed()
			}
			hangUp(conn)
		}
		if !e.pause() {
			return
		}
	}
}

func (e *postgres) pause() bool {
	select {
	case <-e.ctx.Done():
		return false
	case <-time.After(heartbeat):
		return true
	}
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
}

// lock takes a connection of its own, so that a holder can still use the pool, and closing it frees the lock.
func (e *postgres) lock(ctx context.Context, name string) (func(), error) {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended($1, 0))`, "dotcall:"+key(name)); err != nil {
		hangUp(conn)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = cmp.Or(e.holderFault(ctx, `pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted
				AND (classid::bigint << 32 | objid::bigint) = hashtextextended($1, 0))`, "dotcall:"+key(name)), err)
		}
		return nil, err
	}
	return func() { hangUp(conn) }, nil
}

func (e *postgres) join(ctx context.Context, process string) error {
	if err := e.beat(ctx, process); err != nil {
		return err
	}
	e.beating.Do(func() {
		e.background.Go(func() {
			for e.pause() {
				_ = e.beat(e.ctx, process) // the gap that a failure leaves is what alive goes by
			}
		})
	})
	return nil
}

func (e *postgres) beat(ctx context.Context, process string) error {
	ctx, cancel := context.WithTimeout(ctx, lease/2)
	defer cancel()
	if _, err := e.pulse.ExecContext(ctx, `INSERT INTO processes (id, url, seen) VALUES ($1, '', `+nowMicros+`)
		ON CONFLICT (id) DO UPDATE SET seen = excluded.seen`, process); err != nil {
		return e.explain(err)
	}
	now := time.Now()
	if last := e.lastBeat.Swap(&now); last != nil && now.Sub(*last) > lease/2 {
		e.steadySince.Store(&now)
	}
	return nil
}

// alive gives everyone a new lease after the database has restarted or been out of our own reach.
func (e *postgres) alive(ctx context.Context, _ string, seen time.Time) (alive bool, err error) {
	last, steady := e.lastBeat.Load(), e.steadySince.Load()
	if last != nil && time.Since(*last) > lease/2 || steady != nil && time.Since(*steady) < lease {
		return true, nil
	}
	err = e.db.QueryRowContext(ctx, `SELECT greatest($1::timestamptz, pg_postmaster_start_time()) > clock_timestamp() - make_interval(secs => $2)`,
		seen, lease.Seconds()).Scan(&alive)
	return alive, err
}

func (e *postgres) close() error {
	e.stop()
	e.background.Wait()
	return errors.Join(e.db.Close(), e.reports.Close(), e.pulse.Close())
}
