package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// ReplaceDamaged restores a backup in place of a damaged SQLite database, and returns the path at which that is kept.
// If the database is sound, or there is none, it reads nothing and returns "".
func ReplaceDamaged(ctx context.Context, dir string, r io.Reader) (counts Rows, keptAt string, err error) {
	f, err := newFolder(dir)
	if err != nil || !f.isDamaged(ctx) {
		return nil, "", err
	}
	// The backup is loaded beside the database, so that a bad one changes nothing.
	draft, err := os.MkdirTemp(f.dir, ".restore-")
	if err != nil {
		return nil, "", f.explain(err)
	}
	defer os.RemoveAll(draft)
	s, err := Open(ctx, draft, "")
	if err != nil {
		return nil, "", err
	}
	counts, err = s.Restore(ctx, r, false)
	if err := errors.Join(err, s.Close()); err != nil {
		return nil, "", err
	}
	restored := filepath.Join(draft, databaseName)
	if sizeOf(restored+"-wal") > 0 { // closing moves the log into the file, and is silent if it can't
		return nil, "", f.fullFault("the backup didn't fit, so nothing was changed")
	}
	unlock, err := f.lock(ctx, migrationsLock) // whoever finds no database meanwhile waits here
	if err != nil {
		return nil, "", f.explain(err)
	}
	defer unlock()
	keptAt, err = f.swapIn(restored)
	return counts, keptAt, err
}

// isDamaged only reads. A connection that can write would move the log into the damaged file as it closes.
func (f *folder) isDamaged(ctx context.Context) bool {
	if f.checkNotEmptied() != nil {
		return true
	}
	db := f.connect("mode=ro", 1)
	defer db.Close()
	var version sql.NullInt64
	err := db.QueryRowContext(ctx, versionQuery).Scan(&version)
	if version.Int64 > schemaVersion {
		return false // opening it says so
	}
	found := checkSQLitePages(ctx, db)
	if found == nil && version.Int64 > 0 {
		found = checkRows(ctx, db, int(version.Int64))
	}
	return summaryOf(explainDamage(cmp.Or(found, err))) == corrupted
}

// swapIn moves the database's files aside, and another file into its place. If a move fails, it undoes the others.
func (f *folder) swapIn(restored string) (keptAt string, err error) {
	aside, err := os.MkdirTemp(f.dir, "damaged-"+time.Now().UTC().Format("20060102T150405Z")+"-")
	if err != nil {
		return "", f.explain(err)
	}
	type move struct{ from, to string }
	var moves, done []move
	for _, path := range slices.Backward(f.files()) { // the log goes first, or it could be applied to the restored file
		if exists(path) {
			moves = append(moves, move{path, filepath.Join(aside, filepath.Base(path))})
		}
	}
	for _, m := range append(moves, move{restored, f.database()}) {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, m := range slices.Backward(done) {
				err = errors.Join(err, os.Rename(m.to, m.from))
			}
			return "", fmt.Errorf("the damaged database can't be moved aside. Stop every dotcall that uses it, and try again: %w", errors.Join(err, os.Remove(aside)))
		}
		done = append(done, m)
	}
	if dir, err := os.Open(f.dir); err == nil {
		_ = dir.Sync() // not every system can
		dir.Close()
	}
	return filepath.Join(aside, databaseName), nil
}
