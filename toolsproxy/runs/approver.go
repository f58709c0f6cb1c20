package runs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/approvals"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

// An approver joins a run's calls to its list of approvals, and that list to the store.
type approver struct{ run *activeRun }

// Ask implements [toolsproxy.Approver].
func (p approver) Ask(ctx context.Context, q toolsproxy.Question, park func() func()) (toolsproxy.Answer, error) {
	r := p.run
	now := time.Now().UTC()
	a := approvals.Approval{ID: newID("ap_"), Question: q, Created: now, Expires: now.Add(cmp.Or(r.req.scheduled.ApprovalTime, r.m.opts.ApprovalTime)), DataFrom: r.recorder.dataFrom()}
	if q.Form == nil {
		r.approvals.Join(q.Seq)
	}
	d, err := p.wait(ctx, a, park)
	answer, ruling := d.Answer, Ruling(d.Ruling)
	answer.Unanswered = (ruling == Closed || ruling == Expired) && !errors.Is(err, approvals.ErrChanged)
	switch {
	case err != nil && ctx.Err() != nil:
		answer.By, err = "the end of the run", context.Cause(ctx)
	case errors.Is(err, approvals.ErrChanged):
		answer.By = "a change to its source"
		err = sources.Errorf(sources.DeniedError, "%s was not sent: its source has changed, so %v. Run the script again", q.Tool, err)
	case err != nil:
		err = sources.Errorf(sources.DeniedError, "%s was not sent, because its request for approval couldn't be stored: %v. Try again shortly", q.Tool, err)
	case ruling == Declined:
		err = sources.Errorf(sources.DeniedError, "%s was not sent: the MCP client declined the request for approval. Don't try again unless the user asks. "+
			"If the user saw no question, this client can't ask", q.Tool).With(hint.AskElsewhere, "")
	case ruling == Expired:
		answer.By = "expiry"
		err = expiry(q.Tool, d.Life)
	case ruling == Closed && d.By == approvals.SourceRemoved && q.Form == nil:
		err = sources.Errorf(sources.DeniedError, "%s was not sent, because its source was removed meanwhile. Search for the tools that there are now", q.Tool)
	case ruling == Closed:
		err = sources.Errorf(sources.InterruptedError, "%s was not sent: its question was closed with no answer", q.Tool)
	case ruling != Approved:
		err = sources.Errorf(sources.DeniedError, "%s was not sent: it was denied (%s). Don't try again unless the user asks", q.Tool, d.By)
	default:
		err = checkToken(r.req.Caller)
	}
	if err != nil && q.Form == nil && q.Step == 0 {
		r.awaitBatch(ctx, q.Seq, park)
	}
	return answer, err
}

// awaitBatch holds a call that has asked, and is refused, until the others that have asked are through.
func (r *activeRun) awaitBatch(ctx context.Context, seq int, park func() func()) {
	r.approvals.AwaitOthers(ctx, seq, func() func() {
		unpark := park()
		return func() {
			r.apply(state.Answer)
			unpark()
		}
	})
}

func expiry(tool string, after time.Duration) error {
	return sources.Errorf(sources.DeniedError, "%s was not sent: its approval expired, unanswered, after %v. Run the script again when a person is there to answer",
		tool, after).With(hint.RaiseLimit, "approval")
}

// wait keeps the run's counts while a call asks. A write that asks in mid-flight doesn't hold up a run that is leaving.
func (p approver) wait(ctx context.Context, a approvals.Approval, park func() func()) (approvals.Decision, error) {
	r, waited := p.run, false
	inFlight := r.endWrite(a.Seq)
	r.countAsking(+1)
	d, err := r.approvals.Ask(ctx, a, func() func() {
		unpark := park()
		return func() {
			waited = true
			r.apply(state.Answer)
			unpark()
		}
	})
	r.countAsking(-1)
	if (waited || r.life > 0) && ctx.Err() == nil {
		r.recorder.addCheckpoint()
	}
	if inFlight {
		err = cmp.Or(err, r.beginWrite(ctx, a.Seq))
	}
	return d, err
}

func (r *activeRun) countAsking(by int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asking += by
}

// Add, Read and Decide implement approvals.Rows.

func (p approver) Add(asked []approvals.Approval) error {
	r := p.run
	if phase, _ := r.status(); phase == state.Leaving { // its next life asks
		<-r.ctx.Done()
		return context.Cause(r.ctx)
	}
	ctx, cancel := detached(r.ctx)
	defer cancel()
	rows, err := r.m.hideQuestions(ctx, r.ownApprovals(asked))
	if err == nil {
		err = r.recorder.commit(Batch{Approvals: rows})
	}
	if err == nil { // a source may have gone while these gathered
		_ = r.m.closeWithoutSource(ctx, rows) // or else the call finds out before it is sent
	}
	if err == nil && r.m.opts.OnAsk != nil {
		r.m.opts.OnAsk(r.id)
	}
	if drain := r.m.draining(); drain != nil && !r.handOver(drain) { // nobody could answer in time
		r.cancel(errShutdown)
	}
	return err
}

func (p approver) Read() (map[string]approvals.Row, error) {
	ctx, cancel := detached(p.run.ctx)
	defer cancel()
	stored, err := p.run.m.opts.Store.Approvals(ctx, p.run.id)
	rows := map[string]approvals.Row{}
	for _, a := range stored {
		rows[a.ID] = approvals.Row{Reported: a.Reported, Decision: a.Decision.inList()}
	}
	return rows, err
}

func (p approver) Decide(ids []string, ruling, by string) error {
	if p.run.hasLeft() {
		return errLeft // its questions stay open
	}
	ctx, cancel := detached(p.run.ctx)
	defer cancel()
	d, err := checkDecision(toolsproxy.Actor{Name: by}, nil, Decision{Ruling: Ruling(ruling)})
	if err == nil {
		_, err = p.run.m.opts.Store.Decide(ctx, ids, d)
	}
	return err
}

// ownApprovals adds what the run's approvals have in common.
func (r *activeRun) ownApprovals(list []approvals.Approval) (own []Approval) {
	for _, a := range list {
		own = append(own, Approval{
			ID: a.ID, RunID: r.id, Caller: r.req.Caller.Name, Holder: r.req.Caller.Holder(), Question: a.Question,
			Created: a.Created, Expires: a.Expires, DataFrom: a.DataFrom, Reported: a.Reported, Restored: a.Restored,
		})
	}
	return own
}

func (a Approval) inList() approvals.Approval {
	return approvals.Approval{ID: a.ID, Question: a.Question, Created: a.Created, Expires: a.Expires, DataFrom: a.DataFrom, Reported: a.Reported, Restored: a.Restored}
}

func (d *Decision) inList() *approvals.Decision {
	if d == nil {
		return nil
	}
	return &approvals.Decision{Ruling: string(d.Ruling), ForRun: d.Span == ForRun || d.Span == Always, ForPath: d.Span == ForCaller, Answer: toolsproxy.Answer{By: d.By, Form: d.Form}}
}
