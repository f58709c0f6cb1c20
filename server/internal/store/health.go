package store

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"sync"
	"time"
)

const (
	// probeInterval is how long the outcome of a trial write stands, however often [Store.Health] is asked.
	probeInterval = time.Second
	// healthWait is how long a check may take. After that, Health fails at once until the check has ended.
	healthWait = 2 * time.Second
	// probeTime is longer than a write waits for a lock.
	probeTime = 15 * time.Second
	// largeProbe is the size of a trial write that won't fit in the scraps of a full disk.
	largeProbe = 128 << 10
)

// health lets all who ask at once share one check.
type health struct {
	mu      sync.Mutex // guards running
	running *healthCheck

	// These belong to the running check.
	probed time.Time
	probe  error
}

type healthCheck struct {
	began time.Time
	done  chan struct{}
	err   error
}

// Health returns a [Fault] unless the database answers, has room and takes writes. It is cheap enough for anyone to call.
func (s *Store) Health() error {
	h := &s.health
	h.mu.Lock()
	if h.running == nil {
		check := &healthCheck{began: time.Now(), done: make(chan struct{})}
		h.running = check
		go func() {
			check.err = s.checkHealth()
			h.mu.Lock()
			h.running = nil
			h.mu.Unlock()
			close(check.done)
		}()
	}
	check := h.running
	h.mu.Unlock()
	select {
	case <-check.done:
		return check.err
	case <-time.After(healthWait - time.Since(check.began)):
		return faultf(noAnswer, "the database doesn't answer in time")
	}
}

func (s *Store) checkHealth() error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	if _, err := s.Revision(ctx); err != nil {
		return asFault(noAnswer, err)
	}
	if err := s.engine.checkRoom(); err != nil {
		return err
	}
	if h := &s.health; time.Since(h.probed) >= probeInterval {
		size := 0
		if s.wasFull.Load() {
			size = largeProbe
		}
		h.probe, h.probed = s.tryWrite(ctx, size), time.Now()
	}
	return s.health.probe
}

// tryWrite stores a row and removes it. SQLite wouldn't touch the disk for an update that changes nothing.
func (s *Store) tryWrite(ctx context.Context, size int) error {
	name, filler := "probe:"+rand.Text(), make([]byte, size/2)
	rand.Read(filler) // PostgreSQL would compress anything else
	err := s.write(ctx, 0, func(tx *transaction) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO tickets (hash, expires, record) VALUES ($1, 0, $2)`, name, `"`+hex.EncodeToString(filler)+`"`)
		return err
	})
	if err == nil {
		_, err = s.exec(ctx, 0, `DELETE FROM tickets WHERE hash = $1`, name) // or else pruning does
	}
	if err != nil {
		return asFault(noWrites, err)
	}
	if size >= largeProbe {
		s.wasFull.Store(false)
	}
	return nil
}

func asFault(summary string, err error) error {
	if summaryOf(err) != "" {
		return err
	}
	return faultf(summary, "%s: %v", summary, err)
}

// CheckWritable is a thorough [Store.Health]. It also looks for a lock that will never be freed.
func (s *Store) CheckWritable(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if err := s.engine.checkRoom(); err != nil {
		return err
	}
	if err := s.engine.checkLocks(ctx); err != nil {
		return err
	}
	unlock, err := s.Lock(ctx, "doctor:")
	if err != nil {
		return err
	}
	unlock()
	if _, err := s.exec(ctx, 0, `UPDATE revision SET n = n`); err != nil { // every change to the configuration needs this row
		return asFault(noWrites, err)
	}
	return s.tryWrite(ctx, largeProbe)
}

// Warnings lists what works for now, but puts the data at risk.
func (s *Store) Warnings() []string { return s.engine.warnings() }
