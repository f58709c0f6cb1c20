package runs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/ledger"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/replay"
)

// checkFrom checks the run that a request continues, and takes its code if the request has none.
// The caller holds the lock on its continuations.
func (m *Manager) checkFrom(ctx context.Context, req *Request) error {
	_ = m.journal.Flush() // what is stored can still be read
	if err := m.closeOrphans(ctx); err != nil {
		return err
	}
	record, err := m.storedFor(ctx, req.Caller, req.From)
	switch {
	case err != nil:
		return err
	case !record.Status.Finished():
		return sources.Errorf(sources.ArgumentError, "run %s is %s, so it may write yet, and can't be continued by another. Wait for its end, or stop it", record.ID, record.Status)
	case req.Code == "" && (record.Code == "" || len(record.Code) > codeKept || strings.Contains(record.Code, credentials.Marker)):
		return sources.Errorf(sources.ArgumentError, "the journal doesn't have all of the code of run %s, as when a key in it was hidden. Pass the code too", record.ID)
	case req.Code == "":
		req.Code = record.Code
	}
	if req.Input.JSON == nil && record.Input != "" {
		if record.Input == inputNotKept || strings.Contains(record.Input, credentials.Marker) {
			return sources.Errorf(sources.ArgumentError, "the journal doesn't have all of the input of run %s. Pass it again, at the command line", record.ID)
		}
		req.Input.JSON = []byte(record.Input)
	}
	req.sensitive = record.Sensitive
	return nil
}

// ledgerOf returns the writes of a run's ancestors, less those that its own calls have matched. It is nil for a run that continues none.
func (m *Manager) ledgerOf(ctx context.Context, runID, from string, own []RunCall) (*ledger.Ledger, error) {
	if from == "" {
		return nil, nil
	}
	replaced := map[string]bool{}
	for _, call := range own {
		replaced[call.Repeats] = replaced[call.Repeats] || tookEffect(call)
	}
	var writes []*ledger.Write
	var ancestors []string
	for id := from; id != ""; {
		record, err := m.opts.Store.Run(ctx, id)
		if errors.Is(err, ErrNotFound) || record.DeletedBy != "" {
			return nil, sources.Errorf(sources.ArgumentError, "run %s, which this one would continue, is no longer kept, so its writes aren't known. Check what is done, and write a script for the rest", id)
		} else if err != nil {
			return nil, err
		}
		made, err := m.writesOf(ctx, id, replaced)
		if err != nil {
			return nil, err
		}
		writes, ancestors, id = append(made, writes...), append(ancestors, id), record.From
	}
	aside, err := m.writesAside(ctx, runID, ancestors)
	return ledger.New(writes, aside), err
}

// writesAside lists the writes of the other descendants of a run's ancestors. A model
// that has failed twice may well name the first run again, and would repeat those of the second.
func (m *Manager) writesAside(ctx context.Context, runID string, ancestors []string) (aside []*ledger.Write, err error) {
	for parents := slices.Clone(ancestors); len(parents) > 0; parents = parents[1:] {
		children, err := m.opts.Store.Runs(ctx, Filter{From: parents[0], Limit: math.MaxInt32})
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			if child.ID == runID || slices.Contains(ancestors, child.ID) {
				continue
			}
			if !child.Status.Finished() && !child.DryRun {
				return nil, sources.Errorf(sources.ArgumentError, "run %s continues the same run and is %s, so the two could make the same writes. Wait for its end, or stop it", child.ID, child.Status)
			}
			made, err := m.writesOf(ctx, child.ID, map[string]bool{})
			if err != nil {
				return nil, err
			}
			aside, parents = append(aside, made...), append(parents, child.ID)
		}
	}
	return aside, nil
}

// tookEffect reports whether a call is a write that did, or may have.
func tookEffect(call RunCall) bool {
	return call.Write && (call.Outcome == toolsproxy.Done || call.Outcome == toolsproxy.Unknown)
}

// writesOf lists the writes that a run sent, but not those that a later one replaced. It adds to replaced.
func (m *Manager) writesOf(ctx context.Context, id string, replaced map[string]bool) (writes []*ledger.Write, err error) {
	sealed, err := m.logs.Sealed(ctx, id)
	if err != nil {
		return nil, err
	}
	var key *replay.Key
	if sealed.Key != nil {
		// Without the key there are no answers, and each repeat asks.
		if key, err = replay.OpenKey(ctx, m.opts.Vault, id, sealed.Key); err != nil && !isKeyError(err) {
			return nil, err
		}
	}
	for _, call := range sealed.Calls {
		if !tookEffect(call) || call.Decision == toolsproxy.Reused {
			continue
		}
		replaced[call.Repeats] = true
		w := &ledger.Write{
			RunID: id, Seq: call.Seq, Tool: call.Tool, Digest: key.OpenDigest(call.Seq, call.Digest),
			IdempotencyKey: call.IdempotencyKey, Done: call.Outcome == toolsproxy.Done, Status: call.Status,
		}
		if w.Done && key != nil {
			if answer, err := key.OpenAnswer(call.Seq, call.SealedAnswer); err == nil {
				w.Answer = &answer.Value
			}
		}
		if !replaced[w.ID()] {
			writes = append(writes, w)
		}
	}
	return writes, nil
}

func isKeyError(err error) bool {
	_, is := errors.AsType[*credentials.Error](err)
	return is
}

// reuseNotes say what a run made of the writes of the one that it continues.
func reuseNotes(from string, e ending) []string {
	reused := 0
	for _, call := range e.writes {
		if call.Decision == toolsproxy.Reused {
			reused++
		}
	}
	notes := []string{fmt.Sprintf("writes that were reused from the record of %s, and not sent again: %d", from, reused)}
	if e.err == nil && e.unmatched > 0 {
		notes = append(notes, fmt.Sprintf("earlier writes that this script didn't match, and that were not undone: %d", e.unmatched))
	}
	return notes
}
