package quota

import (
	"context"
	"slices"
)

// A Turn is one run's place in its caller's share. The nil Turn, which is the exempt caller's, never waits.
type Turn struct {
	quota   *Quota
	account *account
	granted chan struct{}
	state   state
}

type state int

const (
	inLine state = iota
	working
	parked
	ended
)

// Wait returns when the run may take a worker, or when ctx ends.
func (t *Turn) Wait(ctx context.Context) {
	if t == nil {
		return
	}
	select {
	case <-t.granted:
	case <-ctx.Done():
	}
}

// Park notes that the run waits for a person, which frees its turn.
func (t *Turn) Park() { t.change(parked, working) }

// Unpark undoes Park. The run has its process already, so it doesn't wait again.
func (t *Turn) Unpark() { t.change(working, parked) }

// End gives the place up. It may be called more than once.
func (t *Turn) End() { t.change(ended, inLine, working, parked) }

func (t *Turn) change(to state, from ...state) {
	if t == nil {
		return
	}
	q := t.quota
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(from, t.state) {
		return
	}
	t.move(to)
	for a := range q.lined {
		q.grant(a)
	}
}

// move needs the quota's lock held.
func (t *Turn) move(to state) {
	t.count(-1)
	t.state = to
	t.count(+1)
}

func (t *Turn) count(by int) {
	q, a := t.quota, t.account
	switch t.state {
	case inLine: // a turn only ever leaves the line
		q.waiting--
		if a.line = slices.DeleteFunc(a.line, func(other *Turn) bool { return other == t }); len(a.line) == 0 {
			delete(q.lined, a)
		}
	case working:
		q.working, a.working = q.working+by, a.working+by
	case parked:
		a.parked += by
	}
}
