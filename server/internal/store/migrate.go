package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// schemaVersion is the number of the last migration.
const schemaVersion = 8

const (
	versionQuery   = `SELECT MAX(version_id) FROM goose_db_version`
	migrationsLock = "migrations"
)

// isCurrent refuses a database that a newer dotcall has migrated. One query on
// the usual start saves loading goose and taking a lock.
func (s *Store) isCurrent(ctx context.Context) (bool, error) {
	var version int64
	if err := s.db.QueryRowContext(ctx, versionQuery).Scan(&version); err != nil {
		if cause := s.engine.explain(err); summaryOf(cause) == corrupted || summaryOf(cause) == lockHeld {
			return false, cause
		}
		return false, nil // a new database; goose reports any other trouble
	}
	if version > schemaVersion {
		return false, fmt.Errorf("the database has format version %d, and this dotcall knows only up to %d, so it was left untouched. Upgrade dotcall", version, schemaVersion)
	}
	return version == schemaVersion, nil
}

// migrate brings the tables up to date. Processes that start together take turns.
func (s *Store) migrate(ctx context.Context, dialect goose.Dialect, db *sql.DB, prepare func() error) error {
	if current, err := s.isCurrent(ctx); current || err != nil {
		return err
	}
	unlock, err := s.Lock(ctx, migrationsLock)
	if err != nil {
		return err
	}
	defer unlock()
	if current, err := s.isCurrent(ctx); current || err != nil {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	applied, err := provider.Up(ctx)
	if err != nil {
		return fmt.Errorf("making the tables: %w", s.engine.explain(err))
	}
	if len(applied) > 0 && applied[0].Source.Version == 2 { // it had the first format
		return s.write(ctx, durable, func(tx *transaction) error { return delayDefaults(ctx, tx) })
	}
	return nil
}
