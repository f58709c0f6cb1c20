package store

import (
	"context"
	"database/sql"
)

// Shapes gives what has been learnt of some tools, by id.
func (s *Store) Shapes(ctx context.Context, holder string, ids []string) (map[string][]byte, error) {
	shapes, args := map[string][]byte{}, []any{key(holder)}
	for _, id := range ids {
		args = append(args, key(id))
	}
	_, err := collect(ctx, s.db, func(rows *sql.Rows, id *string) error {
		var shape []byte
		err := rows.Scan(id, &shape)
		shapes[*id] = shape
		return err
	}, `SELECT tool, shape FROM shapes WHERE holder = $1 AND tool IN (`+placeholders(2, len(args))+`)`, args...)
	return shapes, err
}

// PutShape replaces what has been learnt of a tool.
func (s *Store) PutShape(ctx context.Context, source, holder, id string, shape []byte) error {
	_, err := s.exec(ctx, 0, `INSERT INTO shapes (holder, tool, source, shape) VALUES ($1, $2, $3, $4)
		ON CONFLICT (holder, tool) DO UPDATE SET shape = excluded.shape`, key(holder), key(id), source, string(shape))
	return err
}
