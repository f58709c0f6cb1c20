package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dotcall/dotcall/outbound/hint"
)

// explain turns an error into a [Fault] if its code tells the cause.
func (e *postgres) explain(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	switch failure.Code {
	case "25006": // read_only_sql_transaction
		e.reconnect()
		return hint.With(faultf(readOnly, "PostgreSQL is read-only (%s). Use the primary, or turn default_transaction_read_only off", failure.Message), hint.PickData, "database")
	case "53100": // disk_full
		return faultf(diskFull, "PostgreSQL's disk is full (%s). Free some space on it", failure.Message)
	case "3D000", "42P01": // invalid_catalog_name, undefined_table
		return hint.With(faultf(dataGone, "dotcall's data is not in PostgreSQL (%s). If it was dropped, create the database and restore a backup", failure.Message), hint.PickData, "database")
	case "XX001", "XX002": // data_corrupted, index_corrupted
		return faultf(corrupted, "the database is damaged: PostgreSQL says %q. Check its disk, and restore a backup into a new database", failure.Message)
	}
	return err
}

// reconnect drops the idle connections. One that was made to a standby, or while the database was read-only, would stay read-only.
func (e *postgres) reconnect() {
	for db, size := range map[*sql.DB]int{e.db: poolSize, e.pulse: 1} {
		db.SetMaxIdleConns(0)
		db.SetMaxIdleConns(size)
	}
}

// checkLocks names a session that has begun a write and then sent nothing for longer than a lease.
func (e *postgres) checkLocks(ctx context.Context) error {
	return e.holderFault(ctx, `state = 'idle in transaction' AND backend_xid IS NOT NULL AND state_change < clock_timestamp() - make_interval(secs => $1)`, lease.Seconds())
}

// holderFault names a session that meets a condition, if there is one and it can be asked for.
func (e *postgres) holderFault(ctx context.Context, condition string, arg any) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	var backend int
	var name string
	if e.pulse.QueryRowContext(ctx, `SELECT pid, application_name FROM pg_stat_activity WHERE datname = current_database() AND `+condition+` LIMIT 1`, arg).Scan(&backend, &name) != nil {
		return nil
	}
	return faultf(lockHeld, "the database takes no writes, because the session of %q holds a lock on it. "+
		"See whether that process is stopped, or end its session with `SELECT pg_terminate_backend(%d)`", name, backend)
}

// The server's files and disk are out of our sight. Its own errors tell.
func (e *postgres) checkInPlace() error { return nil }
func (e *postgres) checkRoom() error    { return nil }
func (e *postgres) warnings() []string  { return nil }

// checkPages leaves it to PostgreSQL, which checks each page that is read.
func (e *postgres) checkPages(context.Context) error { return nil }
