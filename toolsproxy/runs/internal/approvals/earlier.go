package approvals

import (
	"errors"
	"slices"
)

// ErrChanged says that a call was approved in an earlier life of its run, and would now send something else.
var ErrChanged = errors.New("the request is no longer the one that was approved")

// Load adds a stored approval from an earlier life of the run, with its decision
// if it has one. It stands for its call's question once the replay has reached that.
func (l *List) Load(a Approval, d *Decision) {
	if d != nil && d.Ruling == Closed && a.Form == nil && d.By != SourceRemoved {
		return // it was replaced by another
	}
	w := newWaiter(a)
	w.stage = stored
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.earlier == nil {
		l.earlier = map[int][]*waiter{}
	}
	l.waiters, l.earlier[a.Seq] = append(l.waiters, w), append(l.earlier[a.Seq], w)
	if d != nil {
		l.remember(a, *d)
		l.settle(w, outcome{Decision: *d})
	}
}

// adopt returns the earlier question that a stands for, or nil if a person must be asked anew.
func (l *List) adopt(a Approval) (*waiter, error) {
	l.mu.Lock()
	earlier := l.earlier[a.Seq]
	i := slices.IndexFunc(earlier, func(w *waiter) bool { return w.SameRequest(a.Question) })
	same := i >= 0
	if !same && a.Form == nil {
		i = slices.IndexFunc(earlier, func(w *waiter) bool { return w.Form == nil && w.Step == a.Step })
	}
	if i < 0 {
		l.mu.Unlock()
		return nil, nil
	}
	w, ruling := earlier[i], earlier[i].ruling
	l.earlier[a.Seq] = slices.Delete(earlier, i, i+1)
	l.mu.Unlock()
	switch {
	case same:
		return w, nil
	case ruling == Approved:
		return nil, ErrChanged
	case ruling != "":
		return w, nil // a no holds for the call, whatever it would send
	}
	l.close(w)
	return nil, nil
}

// CallEnded follows every call. It closes the earlier questions that the call didn't ask again.
func (l *List) CallEnded(seq int) {
	l.mu.Lock()
	left := slices.DeleteFunc(l.earlier[seq], func(w *waiter) bool { return w.ruling != "" })
	delete(l.earlier, seq)
	l.leave(seq)
	l.mu.Unlock()
	for _, w := range left {
		l.close(w)
	}
}

func (l *List) close(w *waiter) {
	_ = l.rows.Decide([]string{w.ID}, Closed, "") // or else the end of the run does
	l.update(func() { l.settle(w, outcome{Decision: Decision{Ruling: Closed}}) })
}
