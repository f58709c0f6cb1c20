package flow

import (
	"cmp"
	"slices"
	"sync"
)

// slots is a semaphore that is fair between callers, and between the runs of each.
//
// A slot can't be taken back from a call that hangs, so some are kept free: see [share].
// A slot that comes free goes to the caller that has the fewest, and there to the run that has the fewest.
type slots struct {
	// perRun, if positive, is the most that one run may have. While it shares them and half are taken, it may have one.
	perRun int

	mu       sync.Mutex // guards what follows, and the tickets; no other lock is taken under it
	limit    int
	taken    int
	grants   int  // counts them, to say who was served last
	isShared bool // someone other than the owner has come
	callers  map[string]*party
	runs     map[*Run]*party
	waiting  []*ticket
}

// A party is a caller or a run that has tickets.
type party struct{ tickets, taken, lastGrant int }

// A ticket is a place in the queue, and then a slot.
type ticket struct {
	slots       *slots
	call        *Call
	caller, run *party
	// ready is closed when the ticket gets its slot. It is nil if it had one at once.
	ready         chan struct{}
	granted, left bool
}

// share is how much one party may have of what the others leave: all but a quarter.
func share[T int | int64](left T) T { return left - left/4 }

func (s *slots) setLimit(limit int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit != limit {
		s.limit = limit
		s.dispatch()
	}
}

func (s *slots) isIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.runs) == 0
}

func (s *slots) join(c *Call) *ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.runs == nil {
		s.callers, s.runs = map[string]*party{}, map[*Run]*party{}
	}
	s.isShared = s.isShared || !c.run.isOwner
	t := &ticket{slots: s, call: c, caller: addTicket(s.callers, c.run.caller), run: addTicket(s.runs, c.run)}
	if s.mayGrant(t) { // then none of those that wait may, or it would have
		s.grant(t)
	} else {
		t.ready = make(chan struct{})
		s.waiting = append(s.waiting, t)
	}
	return t
}

func addTicket[K comparable](parties map[K]*party, key K) *party {
	if parties[key] == nil {
		parties[key] = &party{}
	}
	parties[key].tickets++
	return parties[key]
}

func dropTicket[K comparable](parties map[K]*party, key K) {
	parties[key].tickets--
	if parties[key].tickets == 0 {
		delete(parties, key)
	}
}

// leave gives up the slot or the place in the queue. It may be called again, and on nil.
func (t *ticket) leave() {
	if t == nil {
		return
	}
	s := t.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.left {
		return
	}
	t.left = true
	dropTicket(s.callers, t.call.run.caller)
	dropTicket(s.runs, t.call.run)
	if !t.granted {
		s.unqueue(t)
		return
	}
	s.taken--
	t.caller.taken--
	t.run.taken--
	s.dispatch()
}

// The methods below need s.mu held.

func (s *slots) mayGrant(t *ticket) bool {
	isCrowded := s.taken-t.run.taken > 0 && s.taken >= s.limit/2
	if s.taken >= s.limit || s.perRun > 0 && (t.run.taken >= s.perRun || t.run.taken > 0 && isCrowded) {
		return false
	}
	most := s.limit - (s.taken - t.caller.taken)
	if s.isShared {
		most = share(most)
	}
	otherRuns := t.caller.taken - t.run.taken
	return t.caller.taken < most && (otherRuns == 0 || t.run.taken < share(most-otherRuns))
}

func (s *slots) grant(t *ticket) {
	s.taken++
	s.grants++
	t.granted = true
	for _, p := range []*party{t.caller, t.run} {
		p.taken, p.lastGrant = p.taken+1, s.grants
	}
}

func (s *slots) unqueue(t *ticket) {
	i := slices.Index(s.waiting, t)
	s.waiting = slices.Delete(s.waiting, i, i+1)
}

func (s *slots) dispatch() {
	for s.taken < s.limit {
		var next *ticket
		for _, t := range s.waiting {
			if s.mayGrant(t) && (next == nil || t.goesBefore(next)) {
				next = t
			}
		}
		if next == nil {
			return
		}
		s.unqueue(next)
		s.grant(next)
		close(next.ready)
	}
}

func (t *ticket) goesBefore(other *ticket) bool {
	return cmp.Or(t.caller.compare(other.caller), t.run.compare(other.run), t.call.made.Compare(other.call.made)) < 0
}

func (p *party) compare(other *party) int {
	return cmp.Or(p.taken-other.taken, p.lastGrant-other.lastGrant)
}
