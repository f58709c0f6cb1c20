package store

import (
	"context"
	"database/sql"
	"time"
)

// join lists this process as alive. It comes before the first row that names the process.
func (s *Store) join(ctx context.Context) error {
	s.joinMu.Lock()
	defer s.joinMu.Unlock()
	if s.joined {
		return nil
	}
	if err := s.engine.join(ctx, s.process); err != nil {
		return s.engine.explain(err)
	}
	_, err := s.exec(ctx, 0, `INSERT INTO processes (id, url, seen) VALUES ($1, '', $2) ON CONFLICT (id) DO NOTHING`, s.process, micros(time.Now()))
	s.joined = err == nil
	return err
}

// Advertise tells other processes that this one serves the console at a URL.
func (s *Store) Advertise(ctx context.Context, url string) error {
	if err := s.join(ctx); err != nil {
		return err
	}
	_, err := s.exec(ctx, 0, `UPDATE processes SET url = $1 WHERE id = $2`, url, s.process)
	return err
}

type process struct {
	id, url string
	seen    int64
}

func scanProcess(rows *sql.Rows, p *process) error { return rows.Scan(&p.id, &p.url, &p.seen) }

func (s *Store) alive(ctx context.Context, p process) (bool, error) {
	if p.id == s.process {
		return true, nil
	}
	if p.seen == 0 { // it left the list when it closed
		return false, nil
	}
	return s.engine.alive(ctx, p.id, time.UnixMicro(p.seen))
}

// ConsoleURL returns the URL of a live server on this store, or "".
func (s *Store) ConsoleURL(ctx context.Context) (string, error) {
	servers, err := collect(ctx, s.db, scanProcess, `SELECT id, url, seen FROM processes WHERE url <> '' ORDER BY (id = $1) DESC, seen DESC`, s.process)
	if err != nil {
		return "", err
	}
	for _, p := range servers {
		if alive, err := s.alive(ctx, p); err != nil {
			return "", err
		} else if alive {
			return p.url, nil
		}
	}
	return "", nil
}

// pruneProcesses forgets the processes that died long ago.
func (s *Store) pruneProcesses(ctx context.Context) error {
	old, err := collect(ctx, s.db, scanProcess, `SELECT id, url, seen FROM processes WHERE seen < $1`, micros(time.Now().Add(-24*time.Hour)))
	if err != nil {
		return err
	}
	for _, p := range old {
		alive, err := s.alive(ctx, p)
		if err == nil && !alive {
			_, err = s.exec(ctx, 0, `DELETE FROM processes WHERE id = $1`, p.id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
