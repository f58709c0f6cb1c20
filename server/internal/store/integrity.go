package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"
	codes "modernc.org/sqlite/lib"
)

// CheckIntegrity reads the whole database, and returns a [Fault] if any of it is damaged.
func (s *Store) CheckIntegrity(ctx context.Context) error {
	err := s.engine.checkPages(ctx)
	if err == nil {
		err = checkRows(ctx, s.reports, schemaVersion)
	}
	return s.engine.explain(err)
}

// checkSQLitePages has SQLite check its trees, and its indexes against its tables.
func checkSQLitePages(ctx context.Context, db querier) error {
	found, err := collect(ctx, db, scanOne[string], `PRAGMA integrity_check(1)`)
	if err != nil || len(found) == 0 || found[0] == "ok" {
		return err
	}
	lines := strings.Split(found[0], "\n") // the first may be a heading
	return damageFault(fmt.Sprintf("SQLite says %q", lines[len(lines)-1]))
}

// checkRows finds what the engine's own check can't: a page that holds only the end of a long value has no structure.
func checkRows(ctx context.Context, db querier, version int) error {
	for _, table := range backedUp(version) {
		columns := strings.Split(table.names(), ", ")
		values, row := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
		for i := range values {
			row[i] = &values[i]
		}
		_, err := collect(ctx, db, func(rows *sql.Rows, _ *struct{}) error {
			if err := rows.Scan(row...); err != nil {
				return err
			}
			for i, value := range values {
				if len(value) > 0 && !isWhole(columns[i], value) {
					return damageFault(fmt.Sprintf("a value in %s.%s can't be read", table.Table, columns[i]))
				}
			}
			return nil
		}, `SELECT `+table.names()+` FROM `+table.Table)
		if sqliteCode(err) == codes.SQLITE_ERROR { // the table or a column is missing
			return damageFault(fmt.Sprintf("SQLite says %q", err))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// isWhole checks a value as far as that can be done without the key.
func isWhole(column string, value []byte) bool {
	switch column {
	case "record", "summary", "decision", "wrote", "requests":
		return json.Valid(value)
	case "data":
		_, err := s2.Decode(nil, value)
		return err == nil
	case "whole":
		data, err := s2.Decode(nil, value)
		return err == nil && json.Valid(data)
	}
	var zeros [32]byte // neither text nor ciphertext has these
	return !bytes.Contains(value, zeros[:])
}
