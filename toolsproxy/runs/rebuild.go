package runs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/replay"
)

// A lostRun says why no process will ever go on with a run.
type lostRun struct{ error }

// rebuild makes a run's next life from its rows, which don't change while it is asleep, but for the decisions.
func (m *Manager) rebuild(ctx context.Context, record Record) (*activeRun, error) {
	sealed, err := m.logs.Sealed(ctx, record.ID)
	if err != nil {
		return nil, err
	}
	key, err := replay.OpenKey(ctx, m.opts.Vault, record.ID, sealed.Key)
	if err != nil {
		return nil, fmt.Errorf("run %s is unchanged, but can't go on here: %w", record.ID, err)
	}
	log, req, memory, err := replay.Open(key, m.opts.ReplayBytes, sealed.Pieces)
	if err == nil {
		err = checkToken(req.Caller)
	}
	if err != nil {
		return nil, lostRun{err}
	}
	opts := toolsproxy.SessionOptions{Memory: memory, Resumed: map[int]toolsproxy.Resumed{}}
	if opts.Earlier, err = m.ledgerOf(ctx, record.ID, req.From, sealed.Calls); err != nil {
		if _, final := errors.AsType[*sources.Error](err); final {
			return nil, lostRun{err}
		}
		return nil, err
	}
	asked, err := m.approvalsOf(ctx, record.ID)
	if err == nil {
		err = m.reveal(ctx, &record)
	}
	if err != nil {
		return nil, err
	}
	r := m.newActiveRun(context.Background(), record.ID, Request{Caller: req.Caller, Code: string(req.Code), Input: req.Input, Timeout: req.Timeout, DryRun: req.DryRun, Plan: req.Plan, From: req.From})
	r.life, r.log, r.decisions = record.Lease.Life+1, log, -1
	r.loadCalls(key, sealed.Calls, opts.Resumed)
	for _, a := range asked {
		if resumed := opts.Resumed[a.Seq]; a.Form == nil {
			resumed.Asked, resumed.AskedAgain = true, resumed.AskedAgain || a.Step > 0
			opts.Resumed[a.Seq] = resumed
		}
		if !slices.Contains(sealed.Void, a.ID) {
			r.approvals.Load(a.inList(), a.Decision.inList())
		}
	}
	for _, seq := range log.Tape.Unanswered() {
		if opts.Resumed[seq].Asked {
			r.approvals.Join(seq)
		}
	}
	r.recorder.resume(record, sealed.Calls)
	if err := r.openSession(ctx, opts); err != nil {
		return nil, err
	}
	return r, nil
}

// loadCalls sorts the writes that were sent into those with an answer, and those that count as in flight.
func (r *activeRun) loadCalls(key *replay.Key, calls []RunCall, resumed map[int]toolsproxy.Resumed) {
	r.answered = map[int]carried.Answer{}
	for _, call := range calls {
		if !call.Write || call.Outcome == toolsproxy.Skipped {
			continue
		}
		r.log.CountAnswer(call.SealedAnswer)
		call.Digest = key.OpenDigest(call.Seq, call.Digest)
		answer, err := key.OpenAnswer(call.Seq, call.SealedAnswer)
		switch {
		case err == nil:
			r.answered[call.Seq] = answer
		case call.Outcome == toolsproxy.Unknown:
			resumed[call.Seq] = toolsproxy.Resumed{InFlight: &call.CallRecord}
		default:
			r.answered[call.Seq] = carried.Answer{Error: &sandbox.Error{
				Name: string(sources.NetworkError), Fields: []byte(`{"mayHaveArrived":true}`),
				Message: fmt.Sprintf("%s was sent, and its outcome is %q, but dotcall stopped without having kept the answer. It was not sent again", call.Tool, call.Outcome),
			}}
		}
	}
}

// checkToken comes before a run goes on after a pause. A token that was revoked has cancelled its runs already.
func checkToken(caller toolsproxy.Caller) error {
	if !caller.Expires.IsZero() && time.Now().After(caller.Expires) {
		return sources.Errorf(sources.DeniedError, "the token of %s expired while the run waited, so nothing more was sent", caller.Name)
	}
	return nil
}
