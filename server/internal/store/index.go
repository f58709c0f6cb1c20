package store

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A run is indexed once: its parts go into call_texts, and its column "wrote" is set. For most, the write
// that ends them does that. The rest are unfinished, too long to hold up that write, or stored by an
// older version. A list reads those from their calls and indexes the ones that have ended, and so does Prune.

const (
	// indexedAtEnd is the most calls of a run that is indexed as it ends.
	indexedAtEnd = 100
	// A step of indexing takes this many runs, or fewer once they are this large.
	stepRuns, stepBytes = 100, 4 << 20

	holderOfRun = `COALESCE(NULLIF(person, ''), caller_id)`
	// nothingWritten is the column "wrote" of a run that has no calls.
	nothingWritten = `{}`
)

// An entry is what indexing makes of one run.
type entry struct {
	wrote runs.Wrote
	parts []textPart
}

// readEntries takes a question that waits for a call, since that has no row of its own yet.
func readEntries(ctx context.Context, db querier, ids []string) (map[string]entry, error) {
	entries := map[string]entry{}
	for some := range slices.Chunk(ids, stepRuns) {
		args := make([]any, len(some))
		for i, id := range some {
			args[i] = id
		}
		among, calls := `run IN (`+placeholders(1, len(some))+`)`, map[string][]toolsproxy.CallRecord{}
		_, err := collect(ctx, db, func(rows *sql.Rows, id *string) error {
			var call toolsproxy.CallRecord
			err := rows.Scan(id, new(int), fromJSON{&call})
			calls[*id] = append(calls[*id], call)
			return err
		}, `SELECT run, seq, record FROM calls WHERE `+among+` UNION ALL SELECT run, seq, record FROM approvals
			WHERE `+among+` AND NOT EXISTS (SELECT 1 FROM calls WHERE run = approvals.run AND seq = approvals.seq) ORDER BY 1, 2`, args...)
		if err != nil {
			return nil, err
		}
		for _, id := range some {
			entries[id] = entry{wroteOf(calls[id]), partsOf(calls[id])}
		}
	}
	return entries, nil
}

// wroteOf names each tool that wrote, with the first of its targets.
func wroteOf(calls []toolsproxy.CallRecord) (wrote runs.Wrote) {
	const toolsNamed, targetsNamed = 5, 3
	var tools, phrases []string
	byTool := map[string][]toolsproxy.CallRecord{}
	for _, call := range calls {
		if !hasWritten(call) {
			continue
		}
		if byTool[call.Tool] == nil {
			tools = append(tools, call.Tool)
		}
		byTool[call.Tool] = append(byTool[call.Tool], call)
		wrote.Count++
		wrote.Unknown += bit(call.Outcome == toolsproxy.Unknown)
	}
	for _, tool := range tools[:min(len(tools), toolsNamed)] {
		var targets []string
		made := byTool[tool]
		for _, call := range made[:min(len(made), targetsNamed)] {
			targets = append(targets, call.Target())
		}
		if len(made) > targetsNamed {
			targets = append(targets, fmt.Sprint("and ", len(made)-targetsNamed, " more"))
		}
		phrases = append(phrases, strings.TrimSpace(tool+" "+strings.Join(targets, ", ")))
	}
	if len(tools) > toolsNamed {
		phrases = append(phrases, "and other tools")
	}
	wrote.Text = strings.Join(phrases, "; ")
	return wrote
}

// putEntries needs the runs locked. It leaves out any that is unfinished, or has been indexed or erased meanwhile.
func putEntries(ctx context.Context, tx *transaction, entries map[string]entry) error {
	const (
		waiting      = ` WHERE id = $1 AND wrote IS NULL AND status <> 'running'`
		partOverhead = 350
	)
	var rows [][]any
	for id, e := range entries {
		for i, p := range e.parts {
			row := []any{id, i, bit(p.writes), p.tools, p.texts}
			for _, word := range signatureOf(p.tools, p.texts) {
				row = append(row, word)
			}
			rows = append(rows, row)
		}
	}
	err := insertAll(ctx, tx, rows, `INSERT INTO call_texts (run, began, holder, part, writes, tools, texts, g0, g1, g2, g3, g4, g5, g6, g7)
		SELECT id, started, `+holderOfRun+`, `+placeholders(2, 13)+` FROM runs`+waiting, func(row []any) ([]any, error) { return row, nil })
	if err != nil {
		return err
	}
	return insertAll(ctx, tx, slices.Collect(maps.Keys(entries)), `UPDATE runs SET wrote = $2, size = size + $3`+waiting, func(id string) ([]any, error) {
		wrote, err := toJSON(entries[id].wrote)
		size := len(wrote)
		for _, p := range entries[id].parts {
			size += len(p.tools) + len(p.texts) + partOverhead
		}
		return []any{id, wrote, size}, err
	})
}

// indexEnded is part of the write that ends some runs.
func indexEnded(ctx context.Context, tx *transaction, ended []runs.Record) error {
	var ids []string
	for _, r := range ended {
		if r.Calls <= indexedAtEnd {
			ids = append(ids, r.ID)
		}
	}
	entries, err := readEntries(ctx, tx, ids)
	if err != nil {
		return err
	}
	return putEntries(ctx, tx, entries)
}

// A pendingRun is one that isn't indexed.
type pendingRun struct {
	id    string
	size  int64
	ended bool
}

// pendingRuns lists those that meet the conditions, the newest first, in steps.
func (s *Store) pendingRuns(ctx context.Context, where conditions) (steps [][]pendingRun, err error) {
	all, err := collect(ctx, s.reports, func(rows *sql.Rows, r *pendingRun) error { return rows.Scan(&r.id, &r.size, &r.ended) },
		`SELECT id, size, status <> 'running' FROM runs WHERE wrote IS NULL AND `+where.String()+` ORDER BY started DESC`, where.args...)
	for len(all) > 0 {
		n := 0
		for size := int64(0); n < min(len(all), stepRuns) && size < stepBytes; n++ {
			size += all[n].size
		}
		steps, all = append(steps, all[:n]), all[n:]
	}
	return steps, err
}

// index returns the entries of some runs, and stores those of the ones that have ended.
func (s *Store) index(ctx context.Context, db querier, step []pendingRun) (map[string]entry, error) {
	var ids []string
	for _, r := range step {
		ids = append(ids, r.id)
	}
	entries, err := readEntries(ctx, db, ids)
	ended := maps.Clone(entries)
	for _, r := range step {
		if !r.ended {
			delete(ended, r.id)
		}
	}
	if len(ended) > 0 {
		// A list must work while the database takes no writes, and the next one tries again.
		_ = s.write(ctx, 0, func(tx *transaction) error {
			if err := lockByID(ctx, tx, slices.Collect(maps.Keys(ended))); err != nil {
				return err
			}
			return putEntries(ctx, tx, ended)
		})
	}
	return entries, err
}

// indexSome indexes ended runs until none is left. When ctx ends it finishes its step.
func (s *Store) indexSome(ctx context.Context) error {
	steps, err := s.pendingRuns(ctx, conditions{list: []string{`status <> 'running'`}})
	if ctx.Err() != nil {
		return nil
	}
	for ; err == nil && len(steps) > 0 && ctx.Err() == nil; steps = steps[1:] {
		work, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		_, err = s.index(work, s.reports, steps[0])
		cancel()
	}
	return err
}
