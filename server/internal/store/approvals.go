package store

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func saveApprovals(ctx context.Context, tx *transaction, approvals []runs.Approval) error {
	return insertAll(ctx, tx, approvals, `INSERT INTO approvals (id, run, seq, created, expires, record) VALUES ($1, $2, $3, $4, $5, $6)`,
		func(a runs.Approval) ([]any, error) {
			record, err := toJSON(a)
			return []any{a.ID, a.RunID, a.Seq, micros(a.Created), micros(a.Expires), record}, err
		})
}

func (s *Store) approvals(ctx context.Context, clause string, args ...any) ([]runs.Approval, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, a *runs.Approval) error {
		return rows.Scan(fromJSON{a}, &a.Reported, &a.Restored, fromJSON{&a.Decision})
	}, `SELECT record, reported, restored = 1, decision FROM approvals `+clause, args...)
}

// Approval implements [runs.Store].
func (s *Store) Approval(ctx context.Context, id string) (runs.Approval, error) {
	a, found, err := first(s.approvals(ctx, `WHERE id = $1`, key(id)))
	if err == nil && !found {
		err = runs.ErrNotFound
	}
	return a, err
}

// Approvals implements [runs.Store].
func (s *Store) Approvals(ctx context.Context, runID string) ([]runs.Approval, error) {
	if runID == "" {
		return s.approvals(ctx, `WHERE decision IS NULL AND expires > $1 ORDER BY (SELECT started FROM runs WHERE id = run), seq`, micros(time.Now()))
	}
	return s.approvals(ctx, `WHERE run = $1 ORDER BY seq, created`, key(runID))
}

// CountPending counts the approvals that wait.
func (s *Store) CountPending(ctx context.Context) (n int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT COUNT(*) FROM approvals WHERE decision IS NULL AND expires > $1`, micros(time.Now())).Scan(&n)
	return n, err
}

// Decide implements [runs.Store].
func (s *Store) Decide(ctx context.Context, ids []string, d runs.Decision) (decided []string, err error) {
	decision, err := toJSON(d)
	if err != nil {
		return nil, err
	}
	notBefore := micros(time.Now())
	if d.Ruling == runs.Expired {
		notBefore = 0
	}
	err = s.write(ctx, announced, func(tx *transaction) error {
		// Runs are updated before their approvals, as in Save, so that the two can't deadlock.
		owners := map[string]bool{}
		for _, id := range ids {
			list, err := collect(ctx, tx, scanOne[string], `SELECT run FROM approvals WHERE id = $1`, key(id))
			if err != nil {
				return err
			}
			for _, run := range list {
				owners[run] = true
			}
		}
		for _, run := range slices.Sorted(maps.Keys(owners)) {
			if _, err := tx.ExecContext(ctx, `UPDATE runs SET decisions = decisions + 1 WHERE id = $1`, run); err != nil {
				return err
			}
		}
		for _, id := range ids {
			won, err := execIn(ctx, tx, `UPDATE approvals SET decision = $1 WHERE id = $2 AND decision IS NULL AND expires > $3`, decision, key(id), notBefore)
			if err != nil {
				return err
			}
			if won {
				decided = append(decided, id)
			}
		}
		// A decision gives its run something to do, and lets it go on without its process.
		return insertAll(ctx, tx, decided, `UPDATE runs SET keep = CASE WHEN keep = 1 THEN 2 ELSE keep END, due = $2
			WHERE id = (SELECT run FROM approvals WHERE id = $1) AND due > $2`,
			func(id string) ([]any, error) { return []any{key(id), micros(time.Now())}, nil })
	})
	if err != nil {
		return nil, err
	}
	return decided, nil
}

// MarkReported implements [runs.Store].
func (s *Store) MarkReported(ctx context.Context, ids []string) error {
	return s.write(ctx, 0, func(tx *transaction) error {
		return insertAll(ctx, tx, ids, `UPDATE approvals SET reported = 1 WHERE id = $1`, func(id string) ([]any, error) { return []any{key(id)}, nil })
	})
}
