package store

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
)

// Restore loads a backup in one transaction, so a bad one changes nothing.
// Unless replace is set, it refuses a store that holds anything.
func (s *Store) Restore(ctx context.Context, r io.Reader, replace bool) (Rows, error) {
	in, err := openBackup(r)
	if err != nil {
		return nil, err
	}
	counts := Rows{}
	err = s.write(ctx, configuration, func(tx *transaction) (err error) {
		if err := empty(ctx, tx, replace); err != nil {
			return err
		}
		for _, table := range backedUp(in.version) {
			if counts[table.Table], err = loadTable(ctx, tx, table, in); err != nil {
				return err
			}
		}
		if err := in.expect(heading{}); err != nil {
			return err
		}
		if _, err := in.Token(); !errors.Is(err, io.EOF) { // only the end checks the checksum
			return damaged(err)
		}
		if in.version == 1 {
			if err := delayDefaults(ctx, tx); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, `UPDATE schedules SET paused = 1`); err != nil { // their originals may still run
			return err
		}
		return detachRestored(ctx, tx)
	})
	if err != nil {
		return nil, err
	}
	return counts, nil
}

// empty also drops the tickets, since the questions and sign-ins that they stand for are gone.
func empty(ctx context.Context, tx *transaction, replace bool) error {
	for _, table := range backedUp(schemaVersion) {
		if table.Table == "settings" {
			continue // a setting stays unless the backup has it too
		}
		if !replace {
			rows, err := collect(ctx, tx, scanOne[int], `SELECT 1 FROM `+table.Table+` LIMIT 1`)
			if err != nil {
				return err
			}
			if len(rows) > 0 {
				return hint.With(fmt.Errorf("the store already holds %s, so nothing was changed. Restore into a new one, or replace its data", table.Table), hint.ReplaceData, "")
			}
		} else if _, err := tx.ExecContext(ctx, `DELETE FROM `+table.Table); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM revoked`); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM tickets`)
	return err
}

// A backupReader has read one value ahead, to tell a row from the next heading.
type backupReader struct {
	*json.Decoder
	ahead   json.RawMessage
	version int
}

func openBackup(r io.Reader) (*backupReader, error) {
	file := bufio.NewReader(r)
	line, err := file.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	number, ours := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), backupMagic)
	version, err := strconv.Atoi(number)
	if !ours || err != nil || version < 1 {
		return nil, errors.New("this is not a file that `dotcall backup` made, so nothing was changed")
	}
	if version > schemaVersion {
		return nil, fmt.Errorf("the backup has format version %d, and this dotcall knows only up to %d, so nothing was changed. Upgrade dotcall", version, schemaVersion)
	}
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, damaged(err)
	}
	in := &backupReader{Decoder: json.NewDecoder(unpacked), version: version}
	return in, in.advance()
}

func (in *backupReader) advance() error {
	if err := in.Decode(&in.ahead); err != nil {
		return damaged(err)
	}
	return nil
}

func (in *backupReader) expect(want heading) error {
	var got heading
	if err := json.Unmarshal(in.ahead, &got); err != nil || got != want {
		return damaged(errors.New("its tables are not those of its format"))
	}
	return nil
}

func damaged(cause error) error {
	if cause == nil {
		cause = errors.New("there is more after its end")
	}
	return fmt.Errorf("the backup is damaged or cut short (%w), so nothing was changed. Use another copy", cause)
}

func loadTable(ctx context.Context, tx *transaction, table heading, in *backupReader) (n int, err error) {
	if err := in.expect(table); err != nil {
		return 0, err
	}
	insert := `INSERT INTO ` + table.Table + ` (` + table.names() + `) VALUES (` + placeholders(1, len(table.newRow())) + `)`
	if table.Table == "settings" {
		insert = putSetting
	}
	for more := true; more; {
		var rows [][]any
		if rows, more, err = in.someRows(table); err != nil {
			return 0, err
		}
		if err := tx.engine.execEach(ctx, tx, insert, rows); err != nil {
			return 0, fmt.Errorf("a row of %s couldn't be stored, so nothing was changed: %w", table.Table, err)
		}
		n += len(rows)
	}
	return n, nil
}

// someRows reads about a megabyte of a table's rows.
func (in *backupReader) someRows(table heading) (rows [][]any, more bool, err error) {
	for size := 0; size < 1<<20; size += len(in.ahead) {
		if err := in.advance(); err != nil || in.ahead[0] != '[' {
			return rows, false, err
		}
		row, err := decodeRow(table, in.ahead)
		if err != nil {
			return nil, false, damaged(err)
		}
		rows = append(rows, row)
	}
	return rows, true, nil
}

func decodeRow(table heading, data []byte) ([]any, error) {
	row := table.newRow()
	width := len(row)
	if err := json.Unmarshal(data, &row); err != nil {
		return nil, err
	}
	if len(row) != width {
		return nil, fmt.Errorf("a row of %s has %d columns", table.Table, len(row))
	}
	for i, column := range row { // the drivers want values
		switch value := column.(type) {
		case **string:
			row[i] = *value
		case **int64:
			row[i] = *value
		case *[]byte:
			row[i] = *value
		}
	}
	return row, nil
}
