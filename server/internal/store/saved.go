package store

import (
	"context"
	"database/sql"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// This file implements the store of saved scripts and schedules in package admin.

// Scripts lists the latest version of each script.
func (s *Store) Scripts(ctx context.Context) ([]toolsproxy.Script, error) {
	return collect(ctx, s.db, scanJSON[toolsproxy.Script], `SELECT record FROM scripts WHERE latest = 1 ORDER BY name`+s.inByteOrder)
}

// ScriptVersions lists all that a name has had.
func (s *Store) ScriptVersions(ctx context.Context, name string) ([]toolsproxy.Script, error) {
	return collect(ctx, s.db, scanJSON[toolsproxy.Script], `SELECT record FROM scripts WHERE name = $1 ORDER BY version`, key(name))
}

const retireScript = `UPDATE scripts SET latest = 0 WHERE name = $1 AND latest = 1`

// PutScript stores a version as the latest.
func (s *Store) PutScript(ctx context.Context, script toolsproxy.Script) error {
	record, err := toJSON(script)
	if err != nil {
		return err
	}
	return s.write(ctx, configuration, func(tx *transaction) error {
		if _, err := tx.ExecContext(ctx, retireScript, script.Name); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO scripts (name, version, latest, record) VALUES ($1, $2, 1, $3)`, script.Name, script.Version, record)
		return err
	})
}

// DeleteScript leaves a name with no latest version.
func (s *Store) DeleteScript(ctx context.Context, name string) (bool, error) {
	return s.exec(ctx, configuration, retireScript, key(name))
}

// Schedules lists the schedules by name.
func (s *Store) Schedules(ctx context.Context) ([]admin.Schedule, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, schedule *admin.Schedule) error {
		return rows.Scan(fromJSON{schedule}, &schedule.Paused)
	}, `SELECT record, paused = 1 FROM schedules ORDER BY name`+s.inByteOrder)
}

// PutSchedule adds or replaces a schedule.
func (s *Store) PutSchedule(ctx context.Context, schedule admin.Schedule, previous []byte) error {
	record, err := toJSON(schedule)
	if err != nil {
		return err
	}
	return s.write(ctx, durable|audited, func(tx *transaction) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO schedules (name, paused, record) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET paused = excluded.paused, record = excluded.record`, schedule.Name, bit(schedule.Paused), record)
		if err == nil && previous != nil {
			_, err = tx.ExecContext(ctx, `UPDATE schedules SET previous = $1 WHERE name = $2`, previous, schedule.Name)
		}
		return err
	})
}

// SchedulePrevious returns the result that a schedule has kept.
func (s *Store) SchedulePrevious(ctx context.Context, name string) ([]byte, error) {
	previous, _, err := first(collect(ctx, s.db, scanOne[[]byte], `SELECT previous FROM schedules WHERE name = $1`, name))
	return previous, err
}

// DeleteSchedule removes a schedule, and stops the runs of its caller.
func (s *Store) DeleteSchedule(ctx context.Context, name, caller string) error {
	return s.write(ctx, durable|announced|audited, func(tx *transaction) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM schedules WHERE name = $1`, name); err != nil {
			return err
		}
		return revoke(ctx, tx, caller)
	})
}
