package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"time"
)

// A ticket is a random name for a little state that any replica can look up.
// Only its hash is stored, and the purpose is part of that, so a ticket for one
// thing is no ticket for another.
func ticketHash(purpose, ticket string) string {
	sum := sha256.Sum256([]byte(purpose + "\x00" + ticket))
	return hex.EncodeToString(sum[:])
}

// IssueTicket stores state as JSON, and returns the ticket for it.
func (s *Store) IssueTicket(ctx context.Context, purpose string, state any, life time.Duration) (string, error) {
	ticket := rand.Text()
	return ticket, s.PutTicket(ctx, purpose, ticket, state, life)
}

// PutTicket is IssueTicket for a random name that is already chosen.
func (s *Store) PutTicket(ctx context.Context, purpose, ticket string, state any, life time.Duration) error {
	record, err := toJSON(state)
	if err != nil {
		return err
	}
	_, err = s.exec(ctx, 0, `INSERT INTO tickets (hash, expires, record) VALUES ($1, $2, $3)`, ticketHash(purpose, ticket), micros(time.Now().Add(life)), record)
	return err
}

// ReadTicket decodes the state of a ticket that is still good.
func (s *Store) ReadTicket(ctx context.Context, purpose, ticket string, state any) (found bool, err error) {
	return scanTicket(s.db.QueryRowContext(ctx, `SELECT record FROM tickets WHERE hash = $1 AND expires > $2`, ticketHash(purpose, ticket), micros(time.Now())), state)
}

// TakeTicket is ReadTicket, and succeeds only once.
func (s *Store) TakeTicket(ctx context.Context, purpose, ticket string, state any) (found bool, err error) {
	err = s.write(ctx, 0, func(tx *transaction) error {
		found, err = scanTicket(tx.QueryRowContext(ctx, `DELETE FROM tickets WHERE hash = $1 AND expires > $2 RETURNING record`, ticketHash(purpose, ticket), micros(time.Now())), state)
		return err
	})
	return found && err == nil, err
}

func scanTicket(row *sql.Row, state any) (bool, error) {
	err := row.Scan(fromJSON{state})
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}
