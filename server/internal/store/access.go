package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (s *Store) secrets(ctx context.Context, clause string, args ...any) ([]credentials.Record, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, r *credentials.Record) error {
		var updated int64
		err := rows.Scan(&r.Name, &r.Sealed, fromJSON{&r.Origins}, &updated)
		r.Updated = time.UnixMicro(updated).UTC()
		return err
	}, `SELECT name, sealed, origins, updated FROM secrets `+clause, args...)
}

// Secrets implements [credentials.Store].
func (s *Store) Secrets(ctx context.Context) ([]credentials.Record, error) {
	return s.secrets(ctx, `ORDER BY name`+s.inByteOrder)
}

// Secret implements [credentials.Store].
func (s *Store) Secret(ctx context.Context, name string) (credentials.Record, bool, error) {
	return first(s.secrets(ctx, `WHERE name = $1`, key(name)))
}

// PutSecret implements [credentials.Store].
func (s *Store) PutSecret(ctx context.Context, r credentials.Record) error {
	origins, err := toJSON(r.Origins)
	if err != nil {
		return err
	}
	mode := configuration
	if strings.HasPrefix(r.Name, "vault:") { // the vault's own record, which comes with the first secret
		mode &^= audited
	}
	_, err = s.exec(ctx, mode, `INSERT INTO secrets (name, sealed, origins, updated) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed, origins = excluded.origins, updated = excluded.updated`,
		r.Name, r.Sealed, origins, micros(r.Updated))
	return err
}

// DeleteSecret implements [credentials.Store].
func (s *Store) DeleteSecret(ctx context.Context, name string) error {
	_, err := s.exec(ctx, configuration, `DELETE FROM secrets WHERE name = $1`, key(name))
	return err
}

// Tokens implements [admin.Store].
func (s *Store) Tokens(ctx context.Context) ([]admin.Token, error) {
	return collect(ctx, s.db, scanJSON[admin.Token], `SELECT record FROM tokens ORDER BY name`+s.inByteOrder)
}

// TokenByHash implements [admin.Store].
func (s *Store) TokenByHash(ctx context.Context, hash string) (admin.Token, bool, error) {
	return first(collect(ctx, s.db, scanJSON[admin.Token], `SELECT record FROM tokens WHERE hash = $1`, hash))
}

// AddToken implements [admin.Store].
func (s *Store) AddToken(ctx context.Context, token admin.Token, hash string) (bool, error) {
	record, err := toJSON(token)
	if err != nil {
		return false, err
	}
	return s.exec(ctx, durable|audited, `INSERT INTO tokens (name, hash, record) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING`, token.Name, hash, record)
}

// RotateToken gives a token another value.
func (s *Store) RotateToken(ctx context.Context, name, hash string) error {
	_, err := s.exec(ctx, durable|audited, `UPDATE tokens SET hash = $1 WHERE name = $2`, hash, key(name))
	return err
}

// DeleteToken implements [admin.Store].
func (s *Store) DeleteToken(ctx context.Context, name, caller string) (found bool, err error) {
	err = s.write(ctx, durable|announced|audited, func(tx *transaction) error {
		if found, err = execIn(ctx, tx, `DELETE FROM tokens WHERE name = $1`, key(name)); err != nil || !found {
			tx.unchanged = true
			return err
		}
		return revoke(ctx, tx, caller)
	})
	return found, err
}

// revoke stops a caller's runs, and those that have yet to be stored. What was learnt for it alone goes too.
func revoke(ctx context.Context, tx *transaction, caller string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO revoked (caller_id, since) VALUES ($1, $2) ON CONFLICT (caller_id) DO NOTHING`, key(caller), micros(time.Now()))
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM shapes WHERE holder = $1`, key(caller)); err != nil {
		return err
	}
	return updateRuns(ctx, tx, `cancel = 1, due = 0`, `caller_id = $1`, key(caller))
}

func first[T any](list []T, err error) (item T, found bool, _ error) {
	if err != nil || len(list) == 0 {
		return item, false, err
	}
	return list[0], true, nil
}
