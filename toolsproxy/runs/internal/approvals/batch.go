package approvals

import (
	"context"
	"maps"
	"slices"
)

// Join adds a call to those that a refusal waits for, until [List.CallEnded].
func (l *List) Join(seq int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unfinished == nil {
		l.unfinished = map[int]chan struct{}{}
	}
	if l.unfinished[seq] == nil {
		l.unfinished[seq] = make(chan struct{})
	}
}

// leave needs l.mu held.
func (l *List) leave(seq int) {
	if done := l.unfinished[seq]; done != nil {
		close(done)
		delete(l.unfinished, seq)
	}
}

// AwaitOthers holds a refused call until each other call that has asked is refused too, or has ended.
// An error that came sooner would end the script, and with it the writes that the person does want.
func (l *List) AwaitOthers(ctx context.Context, seq int, park func() (unpark func())) {
	l.mu.Lock()
	joined := l.unfinished[seq] != nil
	l.leave(seq)
	others := slices.Collect(maps.Values(l.unfinished))
	l.mu.Unlock()
	if !joined || len(others) == 0 {
		return
	}
	defer park()()
	for _, done := range others {
		select {
		case <-done:
		case <-ctx.Done():
			return
		}
	}
}
