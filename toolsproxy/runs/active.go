package runs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
	"github.com/dotcall/dotcall/toolsproxy/internal/standin"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/approvals"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/quota"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/replay"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

// An activeRun is one life of a run: a time in which its script is in this process. It holds
// the phase and joins the parts: the session makes its calls, the recorder journals them,
// approvals has those that wait, and log has what the next life would be rebuilt from.
type activeRun struct {
	m      *Manager
	id     string
	life   int
	req    Request
	ctx    context.Context
	cancel context.CancelCauseFunc

	turn      *quota.Turn
	session   *toolsproxy.Session
	recorder  *recorder
	approvals *approvals.List
	log       *replay.Log
	// answered has the writes that ended in an earlier life, by Seq. Its tape may stop short of their answers.
	answered map[int]carried.Answer
	// decisions is the last Signal.Decisions that was acted on. Only Manager.watch uses it.
	decisions int
	// noIdling has it go to sleep as soon as it is paused.
	noIdling atomic.Bool
	// reply may be read once the phase is Ended.
	reply *Run

	mu      sync.Mutex // guards what follows, and is taken before the locks of the quota and of approvals
	phase   state.Phase
	changed chan struct{} // closed and replaced when there is news for await
	sending map[int]bool  // the writes in flight, by Seq
	asking  int           // calls that wait for a person
	idle    *time.Timer   // see sleepWhenIdle
	left    departure     // set with the phase Leaving
}

func (m *Manager) newActiveRun(ctx context.Context, id string, req Request) *activeRun {
	r := &activeRun{m: m, id: id, req: req, changed: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	r.recorder, r.approvals = newRecorder(r), approvals.New(approver{r}, r.notify)
	return r
}

// openSession completes opts, which hold what comes from earlier runs and lives.
func (r *activeRun) openSession(ctx context.Context, opts toolsproxy.SessionOptions) (err error) {
	opts.RunID, opts.Caller, opts.DryRun, opts.Wording = r.id, r.req.Caller, r.req.DryRun, r.wording()
	opts.Approver, opts.Journal = approver{r}, r.recorder
	opts.Cancelled, opts.StillOpen, opts.Concealed = r.ctx.Done(), r.recorder.stillOpen, r.recorder.overwriteRow
	opts.Sensitive = r.recorder.markSensitive
	if r.req.Plan {
		opts.Plan = &standin.Plan{}
	}
	opts.Answered = func(source string, now bool) error { return r.m.noteContact(Contact{r.req.Caller.Key(), source}, now) }
	if r.session, err = r.m.opts.Proxy.NewSession(ctx, opts); err != nil {
		return err
	}
	// Its code may hold the arguments of a call that it never reaches.
	r.recorder.summary.Sensitive = r.recorder.summary.Sensitive || r.req.sensitive || r.session.NamesSensitive(r.req.Code)
	return nil
}

func (r *activeRun) wording() hint.Wording {
	if r.req.Wording != nil {
		return r.req.Wording
	}
	return r.m.opts.Wording
}

// run takes the run through its phases.
func (r *activeRun) run() {
	defer r.m.running.Done()
	defer r.cancel(nil)
	defer r.recorder.begin()()
	r.turn.Wait(r.ctx)
	if r.req.Turn != nil {
		r.req.Turn.Wait(r.ctx)
	}
	r.apply(state.Start)
	script := sandbox.Script{Code: r.req.Code, Input: r.req.Input, Timeout: r.req.Timeout, Tape: r.log.Tape}
	if r.session.Plan != nil {
		script.StandInUsed = r.session.Plan.Used
	}
	value, err := r.m.opts.Pool.Run(r.ctx, script, host{r})
	if r.goesToSleep(err) {
		r.recorder.sleep()
		return
	}
	r.apply(state.Finish)
	record, final := r.recorder.end(value, err)
	if final {
		r.reply = record.Reply
		r.apply(state.Settle)
		r.notify()
	}
	if r.m.opts.OnRun != nil && (final || !errors.Is(context.Cause(r.ctx), errClosedElsewhere)) {
		r.m.opts.OnRun(record.Summary)
	}
}

func (r *activeRun) apply(event state.Event) {
	r.mu.Lock()
	r.applyLocked(event)
	r.mu.Unlock()
	switch own := r.req.Turn; {
	case own == nil:
	case event == state.Park:
		own.Park()
	case event == state.Answer:
		own.Unpark()
	case event == state.Finish:
		own.End()
	}
}

// applyLocked is the one place where the phase changes.
func (r *activeRun) applyLocked(event state.Event) {
	r.phase = r.phase.After(event)
	r.turn.Follow(r.phase)
	if r.idle != nil && r.phase != state.Paused {
		r.idle.Stop()
	}
}

// forget follows the storing of the life's last entry.
func (r *activeRun) forget() {
	r.m.mu.Lock()
	delete(r.m.active, r.id)
	r.m.mu.Unlock()
	if r.recorder.storeDecides.Load() {
		r.apply(state.Store)
		r.notify()
	}
}

func (r *activeRun) notify() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.changed = make(chan struct{})
}

func (r *activeRun) status() (phase state.Phase, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.phase, r.changed
}

// A host is a run as its script sees it.
type host struct{ run *activeRun }

// Call turns a panic into the failure of one call, which spares the server.
func (h host) Call(ctx context.Context, call *sandbox.Call) (value sandbox.Value, err error) {
	r := h.run
	defer r.approvals.CallEnded(call.Seq)
	if answer, found := r.answered[call.Seq]; found && answer.Error != nil {
		return value, answer.Error
	} else if found {
		return answer.Value, nil
	}
	if around := r.m.opts.AroundCall; around != nil {
		var end func(error)
		ctx, end = around(ctx, r.id, call.ID)
		defer func() { end(err) }()
	}
	defer func() {
		if p := recover(); p != nil {
			r.m.opts.Logger.Error("a call panicked", "run", r.id, "tool", call.ID, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("dotcall failed inside %s, which is a bug in dotcall: its log has the details", call.ID)
		}
	}()
	r.recorder.addCode()
	value, err = r.session.Call(ctx, call)
	if thrown, ok := errors.AsType[*sandbox.Error](err); ok && thrown.Name == string(sources.DeniedError) { // by a rule, after its approval
		r.awaitBatch(ctx, call.Seq, call.Park)
	}
	return value, err
}

func (h host) Keys(ctx context.Context, prefix string) []string {
	return h.run.m.opts.Proxy.Keys(ctx, h.run.req.Caller, prefix)
}

func (h host) Log(line string) { h.run.recorder.log(line) }

// Parked asks at once, since the script will have no more questions until one is answered.
func (h host) Parked() {
	h.run.apply(state.Park)
	go func() {
		h.run.approvals.Publish()
		h.run.sleepWhenIdle()
	}()
}
