package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// runRecord is the part of a run that lists don't need.
type runRecord struct {
	Code   string    `json:"code"`
	Input  string    `json:"input,omitempty"`
	Reply  *runs.Run `json:"reply"`
	Sealed string    `json:"sealed,omitempty"`
}

// Save implements [runs.Store].
func (s *Store) Save(ctx context.Context, batch runs.Batch) error {
	if err := s.join(ctx); err != nil {
		return err
	}
	if len(batch.Open) > 0 { // the last of the room is for the outcomes of writes that have left
		if err := s.engine.checkRoom(); err != nil {
			return err
		}
	}
	var mode writeMode
	if batch.Durable {
		mode |= durable
	}
	if len(batch.Approvals) > 0 || slices.ContainsFunc(batch.Checkpoints, func(cp runs.Checkpoint) bool { return cp.Release }) {
		mode |= announced
	}
	committing := false
	err := s.write(ctx, mode, func(tx *transaction) error {
		if err := lockRuns(ctx, tx, batch); err != nil {
			return err
		}
		// Calls go first, since a finished run adds up their size.
		if err := saveCalls(ctx, tx, batch.Calls); err != nil {
			return err
		}
		if err := s.saveRuns(ctx, tx, batch.Runs); err != nil {
			return err
		}
		if err := s.checkOpen(ctx, tx, batch.Open); err != nil {
			return err
		}
		if err := saveApprovals(ctx, tx, batch.Approvals); err != nil {
			return err
		}
		if err := s.saveCheckpoints(ctx, tx, batch.Checkpoints); err != nil {
			return err
		}
		err := saveContacts(ctx, tx, batch.Contacts)
		committing = err == nil
		return err
	})
	switch {
	case err == nil:
		s.engine.wipe(ctx, batch.Wipe)
	case committing && !failedToWrite(err):
		return commitError{err}
	}
	return err
}

// A commitError tells package runs that the batch may be stored.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }
func (commitError) MaybeStored()    {}

// lockRuns waits for whoever is closing a run that must be open. Every write
// locks its runs in the order of their ids, so that no two can deadlock.
func lockRuns(ctx context.Context, tx *transaction, batch runs.Batch) error {
	if len(batch.Open)+len(batch.Checkpoints) == 0 {
		return nil // saveRuns keeps that order by itself
	}
	ids := slices.Clone(batch.Open)
	for _, r := range batch.Runs {
		ids = append(ids, r.ID)
	}
	for _, cp := range batch.Checkpoints {
		ids = append(ids, cp.RunID)
	}
	return lockByID(ctx, tx, ids)
}

func lockByID(ctx context.Context, tx *transaction, ids []string) error {
	slices.Sort(ids)
	return insertAll(ctx, tx, slices.Compact(ids), `UPDATE runs SET cancel = cancel WHERE id = $1`, func(id string) ([]any, error) { return []any{id}, nil })
}

func (s *Store) checkOpen(ctx context.Context, tx *transaction, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	args := []any{s.process}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		args = append(args, id)
	}
	open, err := collect(ctx, tx, scanOne[string],
		`SELECT id FROM runs WHERE process = $1 AND status = 'running' AND asleep = 0 AND NOT `+cancelled+` AND id IN (`+placeholders(2, len(args))+`)`, args...)
	if err == nil && len(open) < len(args)-1 {
		return runs.ErrClosed
	}
	return err
}

// insertAll runs one statement for each item.
func insertAll[T any](ctx context.Context, tx *transaction, items []T, query string, args func(T) ([]any, error)) error {
	const atOnce = 256 // bounds the memory of a long backlog
	for some := range slices.Chunk(items, atOnce) {
		rows := make([][]any, len(some))
		for i, item := range some {
			var err error
			if rows[i], err = args(item); err != nil {
				return err
			}
		}
		if err := tx.engine.execEach(ctx, tx, query, rows); err != nil {
			return err
		}
	}
	return nil
}

// saveCalls lets no earlier life of a run overwrite a later one's row.
func saveCalls(ctx context.Context, tx *transaction, calls []runs.RunCall) error {
	return insertAll(ctx, tx, calls, `INSERT INTO calls (run, seq, source, outcome, started, took, bytes, record, answer, life, requests) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (run, seq) DO UPDATE SET source = excluded.source, outcome = excluded.outcome, started = excluded.started, took = excluded.took,
			bytes = excluded.bytes, record = excluded.record, answer = excluded.answer, life = excluded.life, requests = excluded.requests
		WHERE calls.life <= excluded.life`,
		func(c runs.RunCall) ([]any, error) {
			record, err := toJSON(c.CallRecord)
			if c.Decision == toolsproxy.Reused {
				c.Source = "" // it isn't among the source's calls
			}
			took, requests := requestColumns(c.CallRecord)
			return []any{c.RunID, c.Seq, c.Source, string(c.Outcome), micros(c.Started.Add(c.Waited)), took, c.Bytes, record, c.SealedAnswer, c.Life, requests}, err
		})
}

func (s *Store) saveRuns(ctx context.Context, tx *transaction, records []runs.Record) error {
	records = slices.SortedStableFunc(slices.Values(records), func(a, b runs.Record) int { return cmp.Compare(a.ID, b.ID) })
	err := insertAll(ctx, tx, records, `INSERT INTO runs (id, caller, status, started, finished, process, size, fetched, returned, summary, record, whole, caller_id, life, parent, person, wrote)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, finished = excluded.finished, size = excluded.size, fetched = excluded.fetched,
			returned = excluded.returned, summary = excluded.summary, record = excluded.record, whole = excluded.whole, wrote = excluded.wrote
		WHERE runs.status = 'running' AND runs.life = excluded.life`, s.runColumns)
	if err != nil {
		return err
	}
	closed, err := toJSON(runs.Decision{Ruling: runs.Closed, At: time.Now().UTC()})
	if err != nil {
		return err
	}
	// Each statement checks that the run did end, since its record may have come from an earlier life.
	const hasEnded = `(SELECT id FROM runs WHERE id = $1 AND status <> 'running')`
	byID := func(r runs.Record) ([]any, error) { return []any{r.ID}, nil }
	records = slices.DeleteFunc(records, func(r runs.Record) bool { return !r.Status.Finished() })
	logged := slices.DeleteFunc(slices.Clone(records), func(r runs.Record) bool { return !r.Lease.HasLog })
	if err := insertAll(ctx, tx, logged, `DELETE FROM logs WHERE run = `+hasEnded, byID); err != nil {
		return err
	}
	ended := slices.DeleteFunc(records, endedWithoutCalls)
	err = insertAll(ctx, tx, ended, `UPDATE runs SET size = size + (SELECT COALESCE(SUM(LENGTH(record) + COALESCE(LENGTH(answer), 0) + 150), 0) FROM calls WHERE run = $1)
		+ (SELECT COALESCE(SUM(LENGTH(record) + 250), 0) FROM approvals WHERE run = $1) WHERE id = $1 AND status <> 'running'`, byID)
	if err != nil {
		return err
	}
	if err := indexEnded(ctx, tx, ended); err != nil {
		return err
	}
	return insertAll(ctx, tx, ended, `UPDATE approvals SET decision = $2 WHERE run = `+hasEnded+` AND decision IS NULL`,
		func(r runs.Record) ([]any, error) { return []any{r.ID, closed}, nil })
}

// endedWithoutCalls is sure only of a run that ended in order, which has a call for each approval.
func endedWithoutCalls(r runs.Record) bool { return r.Calls == 0 && r.Status == runs.Completed }

func (s *Store) runColumns(r runs.Record) ([]any, error) {
	const rowOverhead = 250
	summary, err := toJSON(r.Summary)
	if err != nil {
		return nil, err
	}
	record, err := toJSON(runRecord{r.Code, r.Input, r.Reply, r.Sealed})
	if err != nil {
		return nil, err
	}
	whole, err := packValue(r.Whole)
	size := rowOverhead + len(summary) + len(record) + len(whole)
	wrote := sql.NullString{String: nothingWritten, Valid: endedWithoutCalls(r)}
	return []any{r.ID, key(r.Caller), string(r.Status), micros(r.Started), micros(r.Finished), s.process, size, r.Fetched, r.Returned, summary, record, whole, key(r.CallerID), r.Lease.Life, r.From, key(r.Person), wrote}, err
}
