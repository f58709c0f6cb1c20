package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// These columns of an unfinished run say who goes on with it, and when:
//
//	process  its owner, or '' for none
//	life     grows whenever it changes hands, and fences off what the last owner still writes
//	asleep   no process has its script
//	keep     whether it goes on without its owner: 0 no; 1 once a person has decided; 2 yes
//	due      from when it has something to do

// abandonAfter is how long a run may be due, with no process to go on with it, before it is closed.
const abandonAfter = 7 * 24 * time.Hour

// These conditions take this process as $1, the time as $2, and that less abandonAfter as $3.
var (
	isDue  = `status = 'running' AND process IN ('', $1) AND asleep = 1 AND due <= $2`
	isLost = `(keep = 0 OR keep = 1 AND process = '' OR due < $3 OR crashes > ` + strconv.Itoa(runs.MaxTakeovers) + ` OR ` + cancelled + `)`
)

func (s *Store) dueArguments(more ...any) []any {
	now := time.Now()
	return append([]any{s.process, micros(now), micros(now.Add(-abandonAfter))}, more...)
}

// Orphans implements [runs.Store].
func (s *Store) Orphans(ctx context.Context) ([]string, error) {
	// The recursion steps from owner to owner in the index. DISTINCT would read every sleeping run.
	owners, err := collect(ctx, s.db, scanProcess, `WITH RECURSIVE owners (id) AS (
			SELECT MIN(process) FROM runs WHERE status = 'running' AND process > ''
			UNION ALL SELECT (SELECT MIN(process) FROM runs WHERE status = 'running' AND process > owners.id) FROM owners WHERE id IS NOT NULL)
		SELECT r.process, '', COALESCE(p.seen, 0) FROM (SELECT id AS process FROM owners WHERE id IS NOT NULL
		UNION SELECT process FROM runs WHERE status = 'running' AND process = '' AND asleep = 0) r LEFT JOIN processes p ON p.id = r.process`)
	if err != nil {
		return nil, err
	}
	for _, p := range owners {
		alive, err := s.alive(ctx, p)
		if err == nil && !alive {
			err = s.disown(ctx, p.id)
		}
		if err != nil {
			return nil, err
		}
	}
	return collect(ctx, s.db, scanOne[string], `SELECT id FROM runs WHERE `+isDue+` AND `+isLost+` ORDER BY id`+s.inByteOrder, s.dueArguments()...)
}

// disown takes runs from a process that may only be stalled. It comes before
// their writes are read, so that none can be added afterwards. One that only waited didn't cause the death.
func (s *Store) disown(ctx context.Context, process string) error {
	return s.write(ctx, announced, func(tx *transaction) error {
		return updateRuns(ctx, tx, `process = '', life = life + 1, asleep = 1, crashes = crashes + CASE WHEN asleep = 0 AND due <= `+nowLiteral()+` THEN 1 ELSE 0 END`,
			`process = $1 AND (process <> '' OR asleep = 0)`, process)
	})
}

// Release implements the store of logs in package runs.
func (s *Store) Release(ctx context.Context) error {
	return s.write(ctx, announced, func(tx *transaction) error {
		return updateRuns(ctx, tx, `process = ''`, `process = $1 AND asleep = 1`, s.process)
	})
}

func nowLiteral() string { return strconv.FormatInt(micros(time.Now()), 10) }

// updateRuns changes the unfinished runs that meet a condition on $1. Like every write, it takes them in the order of their ids.
func updateRuns(ctx context.Context, tx *transaction, set, condition, argument string) error {
	where := ` WHERE status = 'running' AND ` + condition
	ids, err := collect(ctx, tx, scanOne[string], `SELECT id FROM runs`+where, argument)
	if err != nil {
		return err
	}
	slices.Sort(ids)
	return insertAll(ctx, tx, ids, `UPDATE runs SET `+set+where+` AND id = $2`, func(id string) ([]any, error) { return []any{argument, id}, nil })
}

// Sleepers implements the store of logs in package runs.
func (s *Store) Sleepers(ctx context.Context, own bool, limit int) ([]runs.Sleeper, error) {
	process := ""
	if own {
		process = s.process
	}
	return collect(ctx, s.db, func(rows *sql.Rows, sleeper *runs.Sleeper) error {
		var due int64
		err := rows.Scan(&sleeper.RunID, &due)
		sleeper.DueAt = time.UnixMicro(due)
		return err
	}, `SELECT id, due FROM runs WHERE status = 'running' AND process = $1 AND asleep = 1 ORDER BY due LIMIT $2`, process, limit)
}

// Claim implements the store of logs in package runs.
func (s *Store) Claim(ctx context.Context, runID string, life int) (bool, error) {
	if err := s.join(ctx); err != nil {
		return false, err
	}
	return s.exec(ctx, 0, `UPDATE runs SET process = $1, life = life + 1, asleep = 0, due = $2 WHERE id = $4 AND life = $5 AND `+isDue+` AND NOT `+isLost,
		s.dueArguments(runID, life)...)
}

// Sealed implements the store of logs in package runs.
func (s *Store) Sealed(ctx context.Context, runID string) (sealed runs.Sealed, err error) {
	if err := s.db.QueryRowContext(ctx, `SELECT wrapped_key FROM runs WHERE id = $1`, runID).Scan(&sealed.Key); err != nil {
		return sealed, err
	}
	if sealed.Pieces, err = collect(ctx, s.db, scanOne[[]byte], `SELECT sealed FROM logs WHERE run = $1 ORDER BY seq`, runID); err != nil {
		return sealed, err
	}
	if sealed.Void, err = collect(ctx, s.db, scanOne[string], `SELECT id FROM approvals WHERE run = $1 AND restored = 2`, runID); err != nil {
		return sealed, err
	}
	sealed.Calls, err = collect(ctx, s.db, func(rows *sql.Rows, c *runs.RunCall) error {
		return rows.Scan(fromJSON{&c.CallRecord}, &c.SealedAnswer)
	},
		`SELECT record, answer FROM calls WHERE run = $1 ORDER BY seq`, runID)
	return sealed, err
}

// saveCheckpoints comes after a batch's approvals, since it counts them.
func (s *Store) saveCheckpoints(ctx context.Context, tx *transaction, checkpoints []runs.Checkpoint) error {
	const (
		own = `id = $1 AND life = $2 AND process = $3 AND status = 'running' AND asleep = 0`
		// It is NULL unless the run waits for exactly the approvals that are pending.
		firstExpiry = `(SELECT CASE WHEN COUNT(*) = $8 AND runs.cancel = 0 THEN MIN(expires) END FROM approvals WHERE run = $1 AND decision IS NULL)`
	)
	var pieces []runs.Checkpoint
	for _, cp := range checkpoints {
		if cp.Piece != nil {
			pieces = append(pieces, cp)
		}
	}
	err := insertAll(ctx, tx, pieces, `INSERT INTO logs (run, seq, sealed) SELECT id, $4, $5 FROM runs WHERE `+own+`
		ON CONFLICT (run, seq) DO UPDATE SET sealed = excluded.sealed`,
		func(cp runs.Checkpoint) ([]any, error) {
			return []any{cp.RunID, cp.Life, s.process, cp.Number, cp.Piece}, nil
		})
	if err != nil {
		return err
	}
	return insertAll(ctx, tx, checkpoints, `UPDATE runs SET wrapped_key = COALESCE(wrapped_key, $4), asleep = $6, process = $7,
		keep = CASE WHEN $5 = 1 AND `+firstExpiry+` IS NULL THEN 2 ELSE $5 END, due = COALESCE(`+firstExpiry+`, $9) WHERE `+own,
		func(cp runs.Checkpoint) ([]any, error) {
			owner := s.process
			if cp.Release {
				owner = ""
			}
			return []any{cp.RunID, cp.Life, s.process, cp.Key, bit(cp.Keep) + bit(cp.Keep && cp.Served), bit(cp.Sleep), owner, cp.Awaited, micros(time.Now())}, nil
		})
}

// detachRestored leaves the unfinished runs of a backup without an owner. One that waits for
// a person goes on after a new decision, and the others are closed, since their originals may have gone on.
func detachRestored(ctx context.Context, tx *transaction) error {
	// A process may still have the run in a later life than the backup's.
	const lifeGap = "1000000"
	const waits = `(SELECT MIN(expires) FROM approvals WHERE run = runs.id AND decision IS NULL AND runs.keep > 0 AND runs.cancel = 0)`
	_, err := tx.ExecContext(ctx, `UPDATE runs SET process = '', life = life + `+lifeGap+`, asleep = 1, keep = CASE WHEN `+waits+` IS NOT NULL THEN 1 ELSE 0 END,
		due = COALESCE(`+waits+`, 0)
		WHERE status = 'running'`)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE approvals SET restored = CASE WHEN decision IS NULL THEN 1 ELSE 2 END
		WHERE run IN (SELECT id FROM runs WHERE status = 'running')`)
	return err
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
