package store

import (
	"context"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// People lists the people by id.
func (s *Store) People(ctx context.Context) ([]admin.Person, error) {
	return collect(ctx, s.db, scanJSON[admin.Person], `SELECT record FROM people ORDER BY id`+s.inByteOrder)
}

// Person returns one person.
func (s *Store) Person(ctx context.Context, id string) (admin.Person, bool, error) {
	return first(collect(ctx, s.db, scanJSON[admin.Person], `SELECT record FROM people WHERE id = $1`, key(id)))
}

// PutPerson adds or replaces a person. If they are removed, it stops their runs, and those of their tokens and schedules.
func (s *Store) PutPerson(ctx context.Context, p admin.Person) error {
	record, err := toJSON(p)
	if err != nil {
		return err
	}
	return s.write(ctx, durable|announced|audited, func(tx *transaction) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO people (id, record) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET record = excluded.record`, key(p.ID), record); err != nil {
			return err
		}
		if !p.Removed {
			_, err := tx.ExecContext(ctx, `DELETE FROM revoked WHERE caller_id = $1`, key(p.ID))
			return err
		}
		if err := revoke(ctx, tx, p.ID); err != nil {
			return err
		}
		return updateRuns(ctx, tx, `cancel = 1, due = 0`, `person = $1`, key(p.ID))
	})
}
