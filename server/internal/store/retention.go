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

// Prune implements [runs.Store]. It works in short steps, so that other writes
// get their turn. When ctx ends it finishes its step and leaves the rest for next time.
func (s *Store) Prune(ctx context.Context, before time.Time, maxBytes int64) error {
	work, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	cutoff, err := s.sizeCutoff(work, maxBytes)
	if err != nil {
		return err
	}
	cutoff = max(cutoff, micros(before))
	for more := true; more; more = more && ctx.Err() == nil {
		err := s.write(work, 0, func(tx *transaction) (err error) {
			const old = `(SELECT id FROM runs WHERE started < $1 AND status <> 'running' ORDER BY started, id LIMIT 100)`
			for _, from := range []string{`logs WHERE run`, `calls WHERE run`, `call_texts WHERE run`, `approvals WHERE run`, `runs WHERE id`} {
				if more, err = execIn(work, tx, `DELETE FROM `+from+` IN `+old, cutoff); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := s.dropExpired(work); err != nil {
		return err
	}
	return s.indexSome(ctx)
}

// sizeCutoff returns the time before which runs must go for the rest to fit.
func (s *Store) sizeCutoff(ctx context.Context, maxBytes int64) (cutoff int64, err error) {
	var total int64
	if err := s.db.QueryRowContext(ctx, `SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM runs`).Scan(&total); err != nil || total <= maxBytes {
		return 0, err
	}
	err = s.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(started), 0) + 1 FROM
		(SELECT started, SUM(size) OVER (ORDER BY started DESC) AS total FROM runs) AS sums WHERE total > $1`, maxBytes).Scan(&cutoff)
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
