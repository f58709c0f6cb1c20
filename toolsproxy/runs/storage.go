package runs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/journal"
)

const (
	// Past busyBacklog bytes in the journal's queue, a new run waits for the store, and is refused if that fails.
	busyBacklog = 64 << 20
	// maxUnstored does the same for small runs while the store is stalled, since each is kept in memory until it is stored.
	maxUnstored = 1000
	// Past fullBacklog, while the store is stalled, the runs under way keep no more reads or whole results.
	fullBacklog = 128 << 20
	// rowSize is about what a row costs beside its text.
	rowSize = 1 << 10

	pruneInterval = 10 * time.Minute
	// pruneAtExit is all the time that a short command gives to pruning.
	pruneAtExit = 50 * time.Millisecond
)

// A commitError is a [Store]'s failure at the commit itself, which may have happened all the same.
type commitError interface {
	error
	MaybeStored()
}

// save is the journal's way to the store.
func (m *Manager) save(batch Batch) error {
	ctx, cancel := detached(context.Background())
	defer cancel()
	err := m.opts.Store.Save(ctx, batch)
	if _, unsure := errors.AsType[commitError](err); unsure {
		for _, cp := range batch.Checkpoints {
			if cp.maybeStored != nil {
				cp.maybeStored()
			}
		}
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return journal.ErrSlow
	} else if err != nil {
		return err
	}
	for _, cp := range batch.Checkpoints {
		cp.stored()
	}
	for _, record := range batch.Runs {
		switch r := m.local(record.ID); {
		case r == nil || r.life != record.Lease.Life:
		case record.Status.Finished():
			r.forget()
		default:
			r.recorder.hasRow.Store(true)
			notify(m.watchNow)
		}
	}
	if m.unpruned.Add(batch.size()) > cmp.Or(m.opts.KeepBytes, 1<<30)/20 {
		notify(m.pruneNow)
	}
	return nil
}

// awaitRoom holds a new run back while the journal's queue is long.
func (m *Manager) awaitRoom() error {
	bytes, err := m.journal.Load()
	if bytes <= busyBacklog && (err == nil || len(m.locals()) < maxUnstored) {
		return nil
	}
	if err == nil {
		err = m.journal.Flush()
	}
	if err != nil {
		return sources.Errorf(sources.DeniedError, "the script was not run, because the journal can't be stored: %v. Try again once dotcall's database works", err)
	}
	return nil
}

func (m *Manager) journalIsFull() bool {
	bytes, stalled := m.journal.Load()
	return bytes > fullBacklog && stalled != nil
}

// JournalError says why the journal isn't being stored, if it isn't.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) JournalError() error {
	_, stalled := m.journal.Load()
	return stalled
}

func (b Batch) size() int64 {
	total := rowSize * (len(b.Runs) + len(b.Calls) + len(b.Approvals))
	for _, r := range b.Runs {
		total += len(r.Code) + int(r.Returned)
		if r.Whole != nil {
			total += len(r.Whole.JSON)
			for _, blob := range r.Whole.Blobs {
				total += len(blob.Data)
			}
		}
	}
	for _, call := range b.Calls {
		total += len(call.Arguments) + len(call.Options) + len(call.URL) + len(call.SealedAnswer)
	}
	for _, a := range b.Approvals {
		total += len(a.Arguments) + len(a.Request)
	}
	return int64(total)
}

func (m *Manager) pruneLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.pruneNow:
		case <-time.After(pruneInterval):
		}
		m.prune(ctx)
	}
}

// prune drops old runs until ctx ends. It rests while nothing is stored.
func (m *Manager) prune(ctx context.Context) {
	if m.unpruned.Swap(0) == 0 {
		return
	}
	read, cancel := detached(ctx)
	defer cancel()
	keepFor, keepBytes := m.opts.KeepFor, m.opts.KeepBytes
	err := m.closeOrphans(read) // or they would be kept for ever
	if err == nil && m.opts.Retention != nil {
		keepFor, keepBytes, err = m.opts.Retention(read)
	}
	if err == nil {
		err = m.opts.Store.Prune(ctx, time.Now().Add(-keepFor), keepBytes)
	}
	if err != nil {
		m.opts.Logger.Warn("old runs couldn't be dropped", "error", err)
	}
}
