package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/dotcall/dotcall/sources"
)

const (
	chunkSize = 64 << 10
	// retiredFor is how long a replaced source stays readable, for calls that began on it.
	retiredFor = 15 * time.Minute
)

// Sources implements [sources.Store].
func (s *Store) Sources(ctx context.Context) ([]sources.Record, error) {
	return collect(ctx, s.db, scanJSON[sources.Record], `SELECT record FROM sources ORDER BY namespace`+s.inByteOrder)
}

// PutSource implements [sources.Store].
func (s *Store) PutSource(ctx context.Context, record sources.Record, parts map[string][]byte) error {
	encoded, err := toJSON(record)
	if err != nil {
		return err
	}
	chunks := map[string][][]byte{} // made first, to hold the write lock briefly
	for name, data := range parts {
		scratch := make([]byte, s2.MaxEncodedLen(chunkSize))
		for piece := range slices.Chunk(data, chunkSize) {
			chunks[name] = append(chunks[name], slices.Clone(s2.Encode(scratch, piece)))
		}
	}
	return s.write(ctx, configuration, func(tx *transaction) error {
		if err := retire(ctx, tx, record.Config.Namespace, record.ContentID); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `INSERT INTO chunks (content, part, seq, data) VALUES ($1, $2, $3, $4)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for name, pieces := range chunks {
			for seq, data := range pieces {
				if _, err := insert.ExecContext(ctx, record.ContentID, name, seq, data); err != nil {
					return err
				}
			}
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO sources (namespace, content, record) VALUES ($1, $2, $3)
			ON CONFLICT (namespace) DO UPDATE SET content = excluded.content, record = excluded.record`, record.Config.Namespace, record.ContentID, encoded)
		return err
	})
}

// DeleteSource implements [sources.Store].
func (s *Store) DeleteSource(ctx context.Context, namespace string) error {
	return s.write(ctx, configuration, func(tx *transaction) error {
		if err := retire(ctx, tx, namespace, ""); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM sources WHERE namespace = $1`, key(namespace))
		return err
	})
}

// retire starts the clock on a source's content, unless that is the one to keep. It forgets what was learnt
// of the source's answers, since the change may have made a tool sensitive, or put another API behind it.
func retire(ctx context.Context, tx *transaction, namespace, keep string) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM shapes WHERE source = $1`, key(namespace)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO retired (content, since)
		SELECT content, CAST($1 AS BIGINT) FROM sources WHERE namespace = $2 AND content <> $3`, micros(time.Now()), key(namespace), keep); err != nil {
		return err
	}
	return dropRetired(ctx, tx)
}

func dropRetired(ctx context.Context, tx *transaction) error {
	before := micros(time.Now().Add(-retiredFor))
	if _, err := tx.ExecContext(ctx, `DELETE FROM chunks WHERE content IN (SELECT content FROM retired WHERE since < $1)`, before); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `DELETE FROM retired WHERE since < $1`, before)
	return err
}

// Part implements [sources.Store].
func (s *Store) Part(contentID, name string) io.ReaderAt {
	return &part{query: s.chunkQuery, content: contentID, name: name}
}

// A part reads chunks on demand, and keeps the last few.
type part struct {
	query         *sql.Stmt
	content, name string

	mu     sync.Mutex // guards recent
	recent []chunk    // the latest first
}

type chunk struct {
	seq  int64
	data []byte
}

var errReplaced = errors.New("it has since been replaced or removed")

func (p *part) ReadAt(into []byte, offset int64) (n int, err error) {
	for n < len(into) {
		at := offset + int64(n)
		data, err := p.chunk(at / chunkSize)
		if err != nil {
			return n, err
		}
		if at%chunkSize >= int64(len(data)) {
			return n, io.EOF
		}
		n += copy(into[n:], data[at%chunkSize:])
	}
	return n, nil
}

func (p *part) chunk(seq int64) ([]byte, error) {
	if data := p.use(chunk{seq: seq}); data != nil {
		return data, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var packed []byte
	err := p.query.QueryRowContext(ctx, p.content, p.name, seq).Scan(&packed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, errReplaced
	}
	if err != nil {
		return nil, err
	}
	data, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, err
	}
	return p.use(chunk{seq, data}), nil
}

// use makes a chunk the latest and returns its data. One that has none gets what is kept for it, or nil.
func (p *part) use(c chunk) []byte {
	const kept = 16
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.recent, func(other chunk) bool { return other.seq == c.seq }); i >= 0 {
		c = p.recent[i]
		p.recent = slices.Delete(p.recent, i, i+1)
	}
	if c.data != nil {
		p.recent = slices.Insert(p.recent[:min(len(p.recent), kept-1)], 0, c)
	}
	return c.data
}
