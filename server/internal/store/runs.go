package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"github.com/klauspost/compress/s2"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A run is stored as running. It is paused while it has a pending approval.
const liveStatus = `CASE WHEN status = 'running' AND EXISTS (SELECT 1 FROM approvals WHERE run = runs.id AND decision IS NULL) THEN 'paused' ELSE status END`

// Run implements [runs.Store].
func (s *Store) Run(ctx context.Context, id string) (runs.Record, error) {
	var r runs.Record
	var record runRecord
	var whole []byte
	l := &r.Lease
	err := s.db.QueryRowContext(ctx, `SELECT summary, `+liveStatus+`, record, whole,
		life, `+isDue+` AND NOT `+isLost+`, wrapped_key IS NOT NULL, keep > 0, `+cancelled+`, crashes FROM runs WHERE id = $4`, s.dueArguments(key(id))...).
		Scan(fromJSON{&r.Summary}, &r.Status, fromJSON{&record}, &whole, &l.Life, &l.Due, &l.HasLog, &l.Kept, &l.Cancelled, &l.Crashes)
	if errors.Is(err, sql.ErrNoRows) {
		return r, runs.ErrNotFound
	}
	if err != nil {
		return r, explainDamage(err)
	}
	r.Code, r.Input, r.Reply, r.Sealed = record.Code, record.Input, record.Reply, record.Sealed
	r.Whole, err = unpackValue(whole)
	return r, err
}

// Calls implements [runs.Store].
func (s *Store) Calls(ctx context.Context, runID string) ([]toolsproxy.CallRecord, error) {
	return collect(ctx, s.db, scanJSON[toolsproxy.CallRecord], `SELECT record FROM calls WHERE run = $1 ORDER BY seq`, key(runID))
}

// Answers implements the store of logs in package runs.
func (s *Store) Answers(ctx context.Context, runID string, first, last int) (wrappedKey []byte, sealed map[int][]byte, err error) {
	sealed = map[int][]byte{}
	_, err = collect(ctx, s.db, func(rows *sql.Rows, seq *int) error {
		var answer []byte
		err := rows.Scan(seq, &answer, &wrappedKey)
		sealed[*seq] = answer
		return err
	}, `SELECT seq, answer, (SELECT wrapped_key FROM runs WHERE id = $1) FROM calls WHERE run = $1 AND seq BETWEEN $2 AND $3 AND answer IS NOT NULL`, key(runID), first, last)
	return wrappedKey, sealed, err
}

// RequestCancel implements [runs.Store].
func (s *Store) RequestCancel(ctx context.Context, runID string) error {
	_, err := s.exec(ctx, announced, `UPDATE runs SET cancel = 1, due = 0 WHERE id = $1 AND status = 'running'`, key(runID))
	return err
}

// Erase replaces an ended run with a record that has no content, and wipes its other rows.
func (s *Store) Erase(ctx context.Context, left runs.Record) error {
	summary, err := toJSON(left.Summary)
	if err != nil {
		return err
	}
	record, err := toJSON(runRecord{Reply: left.Reply})
	if err != nil {
		return err
	}
	err = s.write(ctx, durable, func(tx *transaction) error {
		_, err := tx.ExecContext(ctx, `UPDATE runs SET summary = $2, record = $3, whole = NULL, wrapped_key = NULL, size = $4, wrote = $5 WHERE id = $1`,
			left.ID, summary, record, len(summary)+len(record), nothingWritten)
		for _, table := range []string{"calls", "call_texts", "approvals", "logs"} {
			if err == nil {
				_, err = tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE run = $1`, left.ID)
			}
		}
		return err
	})
	if err == nil {
		s.engine.wipe(ctx, true)
	}
	return err
}

// cancelled also holds for a run that reached the store only after its token was revoked.
const cancelled = `(cancel = 1 OR EXISTS (SELECT 1 FROM revoked WHERE revoked.caller_id = runs.caller_id))`

// Signals implements [runs.Store].
func (s *Store) Signals(ctx context.Context) (map[string]runs.Signal, error) {
	signals := map[string]runs.Signal{}
	_, err := collect(ctx, s.db, func(rows *sql.Rows, id *string) error {
		var signal runs.Signal
		err := rows.Scan(id, &signal.Decisions, &signal.Cancel)
		signals[*id] = signal
		return err
	}, `SELECT id, decisions, `+cancelled+` FROM runs WHERE status = 'running' AND process = $1 AND asleep = 0`, s.process)
	return signals, err
}

// storedValue is a whole result. It is stored as JSON, compressed with S2.
type storedValue struct {
	JSON  json.RawMessage `json:"json"`
	Blobs []storedBlob    `json:"blobs,omitempty"`
}

type storedBlob struct {
	Path []string `json:"path"`
	Type string   `json:"type"`
	Name string   `json:"name"`
	Data []byte   `json:"data"`
}

func packValue(value *sandbox.Value) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	stored := storedValue{JSON: value.JSON}
	for _, blob := range value.Blobs {
		stored.Blobs = append(stored.Blobs, storedBlob(blob))
	}
	data, err := json.Marshal(stored)
	return s2.Encode(nil, data), err
}

func unpackValue(packed []byte) (*sandbox.Value, error) {
	if len(packed) == 0 {
		return nil, nil
	}
	data, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	var stored storedValue
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	value := &sandbox.Value{JSON: stored.JSON}
	for _, blob := range stored.Blobs {
		value.Blobs = append(value.Blobs, sandbox.Blob(blob))
	}
	return value, nil
}
