package shape

import (
	"bytes"
	"context"
	"encoding/json"
	"math/bits"
	"sync"
	"time"
)

// A Store keeps each tool's shape as JSON. The holder is empty for what all callers share.
type Store interface {
	// Shapes gives those that are known of some tools, by id.
	Shapes(ctx context.Context, holder string, ids []string) (map[string][]byte, error)
	PutShape(ctx context.Context, source, holder, id string, shape []byte) error
}

// A Key says whose answers of which tool a shape is for.
type Key struct {
	Source, Holder, ID string
	// Version tells a source from its earlier settings, whose shapes were dropped.
	Version time.Time
}

const (
	maxQueued      = 32 << 20 // bytes of answers
	maxQueuedCount = 256
	maxCounted     = 10_000 // tools
	largeAnswer    = 256 << 10
	storeTime      = 5 * time.Second
)

// A Learner reads answers in the background. What it has no room or time for, it leaves.
type Learner struct {
	store Store

	mu     sync.Mutex // guards what follows
	seen   map[Key]uint
	queue  []answer
	queued int           // bytes
	done   chan struct{} // nil unless the queue is being worked on
}

type answer struct {
	key  Key
	json []byte
}

// NewLearner starts nothing until it is given an answer.
func NewLearner(store Store) *Learner { return &Learner{store: store, seen: map[Key]uint{}} }

// Offer returns at once. A tool's first answers are read, and then ever fewer, since they seldom tell anything new. Nobody may change json afterwards.
func (l *Learner) Offer(key Key, json []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.seen) >= maxCounted {
		clear(l.seen)
	}
	l.seen[key]++
	n := l.seen[key]
	due := n == 1 || n%256 == 0 || len(json) < largeAnswer && (n <= 4 || bits.OnesCount(n) == 1)
	if !due {
		return
	}
	if l.queued+len(json) > maxQueued || len(l.queue) >= maxQueuedCount {
		l.seen[key]-- // the next answer takes its place
		return
	}
	l.queue, l.queued = append(l.queue, answer{key, json}), l.queued+len(json)
	if l.done == nil {
		l.done = make(chan struct{})
		go l.work()
	}
}

func (l *Learner) work() {
	for read := 0; ; {
		l.mu.Lock()
		l.queued -= read
		if len(l.queue) == 0 {
			close(l.done)
			l.queue, l.done = nil, nil
			l.mu.Unlock()
			return
		}
		next := l.queue[0]
		l.queue[0], l.queue = answer{}, l.queue[1:]
		l.mu.Unlock()
		l.learn(next)
		read = len(next.json)
	}
}

// learn gives up on any error, since a later answer can teach the same.
func (l *Learner) learn(a answer) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTime)
	defer cancel()
	stored, err := l.store.Shapes(ctx, a.key.Holder, []string{a.key.ID})
	seen := Of(a.json)
	if err != nil || seen == nil {
		return
	}
	if merged, err := json.Marshal(Merge(decode(stored[a.key.ID]), seen)); err == nil && !bytes.Equal(merged, stored[a.key.ID]) {
		_ = l.store.PutShape(ctx, a.key.Source, a.key.Holder, a.key.ID, merged)
	}
}

func decode(stored []byte) (s *Shape) {
	if json.Unmarshal(stored, &s) != nil {
		return nil
	}
	return s
}

// Wait returns when the answers that were offered have been read, or after some time.
func (l *Learner) Wait(most time.Duration) {
	l.mu.Lock()
	done := l.done
	l.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(most):
		}
	}
}

// Known adds what was learnt of some tools to a map by id. If the store fails, that is nothing.
func (l *Learner) Known(ctx context.Context, holder string, ids []string, into map[string]*Shape) {
	if len(ids) == 0 {
		return
	}
	stored, _ := l.store.Shapes(ctx, holder, ids)
	for id, data := range stored {
		if s := decode(data); s != nil && s.Kinds != isNull {
			into[id] = s
		}
	}
}
