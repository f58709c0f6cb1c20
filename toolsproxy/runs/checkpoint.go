package runs

import (
	"slices"

	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

// checkLog says why the run's log can't be stored, if it can't.
func (c *recorder) checkLog() error {
	ctx, cancel := detached(c.run.ctx)
	defer cancel()
	return c.run.log.Check(ctx)
}

// putCheckpoint adds the log so far to a batch, with what becomes of the run without its process. checkLog comes first.
func (c *recorder) putCheckpoint(b *Batch) *Checkpoint {
	r := c.run
	if i := slices.IndexFunc(b.Checkpoints, func(cp Checkpoint) bool { return cp.RunID == r.id }); i >= 0 {
		return &b.Checkpoints[i]
	}
	r.mu.Lock()
	now := r.standing()
	r.mu.Unlock()
	cp := Checkpoint{RunID: r.id, Life: r.life, Key: r.log.Key(), stored: func() { c.kept.Store(false) }}
	if piece := r.log.Next(c.withTape.Load(), r.session.Remember); piece != nil {
		cp.Number, cp.Piece, cp.Keep, cp.Awaited = piece.Number, piece.Sealed, now.keep, now.awaited
		cp.Served = r.m.isServer.Load()
		if now.keep {
			cp.maybeStored = func() { c.kept.Store(true) }
		}
		cp.stored = func() {
			piece.Stored()
			c.kept.Store(now.keep)
		}
	}
	b.Checkpoints = append(b.Checkpoints, cp)
	return &b.Checkpoints[len(b.Checkpoints)-1]
}

// addCheckpoint queues a checkpoint for a run whose standing has changed.
func (c *recorder) addCheckpoint() {
	if c.checkLog() != nil && !c.kept.Load() {
		return
	}
	c.journal.Add(entry{Size: rowSize, AddTo: func(b *Batch) {
		if phase, _ := c.run.status(); phase <= state.Leaving {
			c.putCheckpoint(b)
		}
	}})
}

// share notes that the run's caller is about to be given its id. Under a server, the id must stay good
// if this process dies. A run that has only read stores no more than its request, and would start again.
func (c *recorder) share() {
	if !c.shared.Swap(true) && c.run.m.isServer.Load() {
		c.addCheckpoint()
		c.flushUnlessStalled()
	}
}

// sleep is the last entry of a life that the run outlasts.
func (c *recorder) sleep() {
	r, m := c.run, c.run.m
	c.withTape.Store(true)
	c.withCode.Store(true)
	c.storeDecides.Store(true)
	if r.req.Wording != nil {
		m.wordings.Store(r.id, r.req.Wording)
	}
	c.journal.Add(entry{Size: rowSize + r.log.Size(), AddTo: func(b *Batch) {
		c.putRow(b)
		cp := c.putCheckpoint(b)
		cp.Sleep, cp.Release = true, m.isDraining()
		cp.stored = func() {
			r.forget()
			notify(m.wakeNow)
		}
	}})
	c.flushUnlessStalled()
}
