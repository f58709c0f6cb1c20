package store

import (
	"context"
	"database/sql"
	"math"
	"time"
)

// Retention bounds the journal. It is stored, so that every process prunes by the same bounds.
type Retention struct {
	Age   time.Duration
	Bytes int64
}

// Forever is the Age of a retention that drops no run for being old.
const Forever = time.Duration(math.MaxInt64)

const (
	defaultAge   = 30 * 24 * time.Hour
	defaultBytes = 1 << 30

	// The names of the settings.
	keepFor  = "keep-for"
	keepSize = "keep-size"
	// The first format didn't store its retention, which may have been longer than the
	// default. After an upgrade, the defaults wait until this time for someone to set it again.
	defaultsFrom = "defaults-from"

	putSetting = `INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`
)

func (s *Store) settings(ctx context.Context) (map[string]int64, error) {
	settings := map[string]int64{}
	_, err := collect(ctx, s.db, func(rows *sql.Rows, name *string) error {
		var value int64
		err := rows.Scan(name, &value)
		settings[*name] = value
		return err
	}, `SELECT name, value FROM settings`)
	return settings, err
}

// Retention returns the bounds that hold now.
func (s *Store) Retention(ctx context.Context) (Retention, error) {
	settings, err := s.settings(ctx)
	r := Retention{defaultAge, defaultBytes}
	if micros(time.Now()) < settings[defaultsFrom] {
		r = Retention{Forever, math.MaxInt64}
	}
	if age, ok := settings[keepFor]; ok {
		r.Age = time.Duration(age) * time.Microsecond
	}
	if size, ok := settings[keepSize]; ok {
		r.Bytes = size
	}
	return r, err
}

// SetRetention stores the fields that aren't zero, and reports whether that changed anything.
func (s *Store) SetRetention(ctx context.Context, r Retention) (changed bool, err error) {
	if r == (Retention{}) {
		return false, nil
	}
	settings, err := s.settings(ctx)
	for name, value := range map[string]int64{keepFor: r.Age.Microseconds(), keepSize: r.Bytes} {
		if err == nil && value > 0 && value != settings[name] {
			changed, err = s.exec(ctx, durable, putSetting, name, value)
		}
	}
	return changed, err
}

// delayDefaults follows the loading of runs in the first format.
func delayDefaults(ctx context.Context, tx *transaction) error {
	stored, err := collect(ctx, tx, scanOne[int], `SELECT 1 FROM runs LIMIT 1`)
	if len(stored) > 0 {
		_, err = tx.ExecContext(ctx, putSetting, defaultsFrom, micros(time.Now().Add(defaultAge)))
	}
	return err
}

// Prune implements [runs.Store]. It works in short steps, and rests after each for as long as it took, so that
// the writes of other processes get their turn too. When ctx ends it finishes its step and leaves the rest for next time.
func (s *Store) Prune(ctx context.Context, before time.Time, maxBytes int64) error {
	step := func(work func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return work(ctx)
	}
	var cutoff int64
	err := step(func(ctx context.Context) (err error) {
		cutoff, err = s.sizeCutoff(ctx, maxBytes)
		return err
	})
	for more := true; more && err == nil; more = more && ctx.Err() == nil {
		began := time.Now()
		err = step(func(ctx context.Context) (err error) {
			more, err = s.dropSome(ctx, max(cutoff, micros(before)))
			return err
		})
		if more {
			select {
			case <-ctx.Done():
			case <-time.After(time.Since(began)):
			}
		}
	}
	if err == nil {
		err = step(s.dropExpired)
	}
	if err != nil {
		return err
	}
	return s.indexSome(ctx)
}

// dropSome drops the oldest runs that started before the cutoff, and reports whether more may be left.
// A run goes whole, however large: one that had lost some of its calls would have them sent again by "from".
func (s *Store) dropSome(ctx context.Context, cutoff int64) (more bool, err error) {
	const mostRuns, mostBytes = 100, 512 << 10
	err = s.write(ctx, 0, func(tx *transaction) error {
		var ids []any
		var total int64
		old, err := collect(ctx, tx, func(rows *sql.Rows, id *string) error {
			var size int64
			err := rows.Scan(id, &size)
			if total += size; len(ids) == 0 || total <= mostBytes {
				ids = append(ids, *id)
			}
			return err
		}, `SELECT id, size FROM runs WHERE started < $1 AND status <> 'running' ORDER BY started, id LIMIT $2`, cutoff, mostRuns)
		if err != nil || len(ids) == 0 {
			return err
		}
		more = len(old) == mostRuns || len(ids) < len(old)
		for _, from := range []string{`logs WHERE run`, `calls WHERE run`, `call_texts WHERE run`, `approvals WHERE run`, `runs WHERE id`} {
			if _, err := tx.ExecContext(ctx, `DELETE FROM `+from+` IN (`+placeholders(1, len(ids))+`)`, ids...); err != nil {
				return err
			}
		}
		return nil
	})
	return more, err
}

// sizeCutoff returns the time before which runs must go for the rest to fit.
func (s *Store) sizeCutoff(ctx context.Context, maxBytes int64) (int64, error) {
	total, _, err := first(sum(ctx, s, scanOne[int64], `SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM runs`))
	if err != nil || total <= maxBytes {
		return 0, err
	}
	cutoff, _, err := first(sum(ctx, s, scanOne[int64], `SELECT COALESCE(MAX(started), 0) + 1 FROM
		(SELECT started, SUM(size) OVER (ORDER BY started DESC) AS total FROM runs) AS sums WHERE total > $1`, maxBytes))
	return cutoff, err
}

// dropExpired removes the other rows that are of no more use.
func (s *Store) dropExpired(ctx context.Context) error {
	err := s.write(ctx, 0, func(tx *transaction) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM tickets WHERE expires < $1`, micros(time.Now())); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM revoked WHERE since < $1`, micros(time.Now().Add(-defaultAge))); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM recent_sources WHERE answered < $1`, micros(time.Now().Add(-24*time.Hour))); err != nil {
			return err
		}
		return dropRetired(ctx, tx)
	})
	if err != nil {
		return err
	}
	return s.pruneProcesses(ctx)
}
