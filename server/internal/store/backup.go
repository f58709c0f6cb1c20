package store

import (
	"bufio"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// A backup is one line of text that names its format, and then gzip, whose
// checksum covers the rest. Inside is one JSON value to a line: a heading for
// each table, an array for each of its rows, and at last a heading with no table.
//
// The format's number is that of the schema. A migration must teach Restore to
// read the backups that came before it.
const backupMagic = "dotcall backup "

type heading struct {
	Table   string `json:"table"`
	Columns string `json:"columns,omitempty"`
}

// backedUp lists a format's tables, but not those that describe running processes: revision, tickets, revoked and processes.
// A column is text, unless it is marked # for a number or * for bytes.
func backedUp(version int) []heading {
	runs, more := "id caller status started# finished# process decisions# cancel# size# fetched# returned# summary record whole*", []heading{}
	calls, approvals := "run seq# source outcome started# took# bytes# record", "id run seq# created# expires# reported# decision record"
	if version >= 2 {
		runs, more = runs+" caller_id", []heading{{"settings", "name value#"}}
	}
	if version >= 3 {
		runs, calls, approvals = runs+" life# asleep# keep# due# crashes# parent wrapped_key*", calls+" answer* life#", approvals+" restored#"
		more = append(more, heading{"logs", "run seq# sealed*"})
	}
	rule := "action"
	if version >= 6 {
		runs, rule = runs+" person", rule+" by_other#"
		more = append(more, heading{"people", "id record"}, heading{"changes", "made# record"})
	}
	if version >= 4 {
		more = append(more, heading{"narrow_rules", "pattern caller condition " + rule}, heading{"recent_sources", "caller_id source answered#"})
	}
	if version >= 5 {
		more = append(more, heading{"scripts", "name version# latest# record"}, heading{"schedules", "name paused# record previous*"})
	}
	if version >= 7 {
		more = append(more, heading{"shapes", "holder tool source shape"})
	}
	if version >= 8 {
		runs, calls = runs+" wrote", calls+" requests"
		more = append(more, heading{"call_texts", "run part# began# holder writes# g0# g1# g2# g3# g4# g5# g6# g7# tools texts"})
	}
	return append([]heading{
		{"sources", "namespace content record"},
		{"chunks", "content part seq# data*"},
		{"retired", "content since#"},
		{"rules", "pattern " + rule},
		{"secrets", "name sealed* origins updated#"},
		{"tokens", "name hash record"},
		{"runs", runs},
		{"calls", calls},
		{"approvals", approvals},
	}, more...)
}

func (h heading) names() string {
	return strings.NewReplacer("#", "", "*", "", " ", ", ").Replace(h.Columns)
}

// newRow returns pointers that both a query and JSON can fill, and in which NULL is nil.
func (h heading) newRow() []any {
	var row []any
	for column := range strings.FieldsSeq(h.Columns) {
		switch column[len(column)-1] {
		case '#':
			row = append(row, new(*int64))
		case '*':
			row = append(row, new([]byte))
		default:
			row = append(row, new(*string))
		}
	}
	return row
}

// Rows counts what a backup holds, by table.
type Rows map[string]int

// Backup writes the store as it was at one moment. Others may go on writing meanwhile.
func (s *Store) Backup(ctx context.Context, w io.Writer) (Rows, error) {
	tx, err := s.reports.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it only read
	file := bufio.NewWriter(w)
	fmt.Fprintf(file, "%s%d\n", backupMagic, schemaVersion)
	packed := gzip.NewWriter(file)
	out, counts := json.NewEncoder(packed), Rows{}
	out.SetEscapeHTML(false)
	for _, table := range backedUp(schemaVersion) {
		if counts[table.Table], err = dumpTable(ctx, tx, table, out); err != nil {
			return nil, explainDamage(err)
		}
	}
	if err := out.Encode(heading{}); err != nil {
		return nil, err
	}
	if err := packed.Close(); err != nil {
		return nil, err
	}
	return counts, file.Flush()
}

func dumpTable(ctx context.Context, tx *sql.Tx, table heading, out *json.Encoder) (n int, err error) {
	if err := out.Encode(table); err != nil {
		return 0, err
	}
	rows, err := tx.QueryContext(ctx, `SELECT `+table.names()+` FROM `+table.Table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for row := table.newRow(); rows.Next(); n++ {
		if err := rows.Scan(row...); err != nil {
			return 0, err
		}
		if err := out.Encode(row); err != nil {
			return 0, err
		}
	}
	return n, rows.Err()
}
