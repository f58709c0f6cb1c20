package toolsproxy

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/ledger"
	"github.com/dotcall/dotcall/toolsproxy/internal/saved"
)

// A call is one script call on its way.
type call struct {
	session *Session
	from    *sandbox.Call
	script  context.Context // ends with the script
	record  CallRecord
	resumed Resumed
	earlier *ledger.Write // the write that it repeats

	target   target
	releases []func() // of the caller's own sessions with its source
	prepared *sources.Call
	args     sources.Value // after the check
	options  sources.Options
	varies   bool // the shape of its answer says nothing of the tool's next

	// The last judgement, with what it rested on. facts is nil unless a condition needed them.
	view    *view
	verdict Verdict
	facts   *condition.Call

	asked     bool
	byOther   bool // the last question could be answered only by someone other than the caller
	questions int
	// grantedFor is set if an answer for the run covered the question: to the guard that it named, or "".
	grantedFor *string
	isStandIn  bool             // its answer is made up
	counted    bool             // it is among the run's writes
	charged    string           // the saved script whose grant it counts against
	program    *sandbox.Program // its answer, if that is a saved script
	sentAt     time.Time

	flow         *flow.Call      // set once it has asked for a slot at a source
	meter        *outbound.Meter // set once it is sent
	furtherPages atomic.Int64
}

// Call takes one call from a script to its source and back. Its error is a
// [*sandbox.Error], and neither that nor its value holds a secret.
func (s *Session) Call(ctx context.Context, from *sandbox.Call) (sandbox.Value, error) {
	c := &call{session: s, from: from, script: ctx, record: CallRecord{
		Seq: from.Seq, Tool: from.ID, Options: from.Options.JSON, Outcome: Skipped, Started: time.Now(),
	}}
	_, c.record.Within, _ = saved.ParseLabel(from.Within)
	if c.resumed = s.Resumed[from.Seq]; c.resumed.InFlight != nil {
		c.record = *c.resumed.InFlight
	}
	defer func() { s.Journal.Record(c.record) }() // even after a panic, since a write may have left
	defer c.releaseEarlier()
	defer c.uncount()
	defer c.releaseOwn()
	defer c.releaseRoom()
	result, err := c.dispatch(ctx)
	err = c.offerConnecting(ctx, err)
	if c.record.Sensitive && c.program == nil && (!c.sentAt.IsZero() || c.record.Decision == Reused) {
		s.remember(func() { s.Memory.SawSensitive = true })
	}
	if unnoted := c.noteSource(ctx); unnoted != nil {
		_, _ = c.finish(ctx, result, err) // the journal says how it ended, though the script may not know
		return sandbox.Value{}, c.thrown(Classify(unnoted), unnoted)
	}
	return c.finish(ctx, result, err)
}

// dispatch has the steps of a call, in order.
func (c *call) dispatch(ctx context.Context) (_ *sources.Result, err error) {
	if c.resumed.InFlight != nil && !c.mayResend() {
		return nil, errLostInFlight
	}
	if c.session.Remember().SawSensitive {
		c.markSensitive()
	}
	if err := c.session.conceal(c.from, &c.record); err != nil {
		return nil, err
	}
	if c.from.ID == "search" || c.from.ID == "describe" {
		c.sentAt = time.Now()
		return c.session.lookUp(ctx, c.from)
	}
	v, err := c.session.proxy.recent(ctx)
	if err == nil {
		err = c.resolveIn(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	// A denied tool is refused before its arguments are looked at, so it gives away no signature.
	if err := c.judge(ctx, v); err != nil {
		return nil, err
	}
	if c.restsOnStandIn() {
		return c.pretendWithStandIns()
	}
	c.matchEarlier()
	if c.earlier != nil && c.earlier.Answer != nil {
		return c.reuse(ctx)
	}
	if err := c.useOwn(ctx, &c.target); err != nil {
		return nil, err
	}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	if err := c.checkResend(); err != nil {
		return nil, err
	}
	c.setIdempotencyKey()
	if c.record.Write && c.session.DryRun {
		return c.pretend(ctx, v)
	}
	if err := c.judge(ctx, v); err != nil {
		return nil, err
	}
	if err := c.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer c.freeSlots()
	return c.send(ctx)
}

func (c *call) resolveIn(ctx context.Context, v *view) (err error) {
	c.target, err = v.resolve(context.WithValue(ctx, callKey{}, c.from), c.session.Caller, c.from.ID)
	c.checkSensitive(v, err == nil)
	if err != nil {
		return err
	}
	c.record.Tool, c.record.Source, c.record.Write = c.target.id, c.target.namespace, !c.target.tool.ReadOnly
	return nil
}

// prepare checks the arguments and builds the request that will be approved and sent.
func (c *call) prepare() error { return c.describing(c.build) }

// describing gives a step the tool's types, and adds its signature to an ArgumentError.
func (c *call) describing(step func(*sources.Description) error) error {
	description, err := c.target.source.Describe(c.target.tool)
	if err != nil {
		return err
	}
	err = step(description)
	if failure, ok := errors.AsType[*sources.Error](err); ok && failure.Name == sources.ArgumentError {
		signed := *failure
		signed.Message, signed.Signature = c.from.ID+": "+failure.Message, c.session.proxy.signature(c.target, description, pick{})
		return &signed
	}
	return err
}

func (c *call) build(description *sources.Description) error {
	args, opts, validate, err := parseCall(c.from.Args, c.from.Options)
	if err != nil {
		return err
	}
	if validate && !isSaved(c.target.namespace, c.target.tool.Name) { // that has a check of its own
		if args, err = c.checkArguments(description, args, nil); err != nil {
			return err
		}
	}
	if c.prepared, err = c.target.source.Prepare(c.target.tool, args, opts); err != nil {
		return err
	}
	c.args, c.options, c.varies = args, opts, description.Varies || description.Selects
	c.record.Method, c.record.URL, c.record.Write = c.prepared.Method, c.prepared.URL, !c.prepared.ReadOnly
	c.warn(c.prepared.Warnings...)
	if c.record.Write {
		c.record.Digest = c.digest()
	}
	if c.record.Write && validate {
		return c.session.checkWriteBack(args, opts)
	}
	return nil
}

// awaitTurn waits for a person, if the verdict says so, and then for its slots. If it succeeds, the call holds them.
func (c *call) awaitTurn(ctx context.Context) error {
	for {
		if err := c.approveIfNeeded(ctx); err != nil {
			return err
		}
		queued, err := c.takeSlots(ctx)
		if err != nil || !queued && !c.asked && !c.record.Write {
			return err
		}
		v, err := c.lookAgain(ctx)
		if err == nil {
			var admitted bool
			if admitted, err = c.admit(ctx, v); admitted {
				return nil
			}
		}
		c.freeSlots()
		if err != nil {
			return err
		}
	}
}

// send journals a write, and invokes.
func (c *call) send(ctx context.Context) (*sources.Result, error) {
	s := c.session
	if err := s.countRequest(); err != nil {
		return nil, err
	}
	if s.Plan != nil {
		s.Plan.Called(c.from.Seq, c.target.namespace, c.target.id, false)
	}
	began := time.Now()
	if c.earlier != nil {
		c.record.Repeats = c.earlier.ID()
	}
	if c.record.Write {
		intent := c.record
		intent.Outcome = Unknown
		if c.resumed.InFlight == nil { // or else it says when the first try left
			intent.Waited = time.Since(intent.Started)
		}
		if err := s.Journal.Intend(ctx, intent); err != nil {
			return nil, sources.Errorf(sources.DeniedError, "%s was not sent, because it couldn't be written to the journal first: %v. Try again shortly", c.target.id, err)
		}
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c.sentAt, c.record.Outcome = time.Now(), Unknown
	if c.record.Write {
		var stop func()
		ctx, stop = c.outlastScript(ctx)
		defer stop()
		ctx = outbound.WithGate(ctx, c.lastCheck(ctx, began))
	}
	ctx, c.meter = outbound.WithMeter(ctx)
	result, err := c.prepared.Invoke(flow.With(ctx, c.flow), c)
	if err == nil && !c.record.Write { // a write's outcome goes to the journal without delay
		err = c.flow.Cover(ctx, sizeOf(result))
	}
	if err == nil && !c.record.Sensitive {
		s.proxy.usage.Note(c.target.id, c.args)
	}
	return result, err
}

// lookAgain reads the sources and policy as they are now, since an approval or a queue can take minutes.
func (c *call) lookAgain(ctx context.Context) (*view, error) {
	read := c.session.proxy.recent
	if c.record.Write || c.asked {
		read = c.session.proxy.current
	}
	v, err := read(ctx)
	if err != nil {
		return nil, err
	}
	now, err := v.resolve(context.WithValue(ctx, callKey{}, c.from), c.session.Caller, c.target.id)
	switch {
	case err != nil && Classify(err).Name == sources.ToolNotFoundError:
		err = sources.Errorf(sources.DeniedError, "%s was not sent, because it was removed meanwhile. Search for the tools that there are now", c.target.id)
	case err == nil && c.asked && (now.entry != c.target.entry || now.isPerCaller()) && c.sentAt.IsZero():
		err = c.prepareAgain(ctx, now)
	}
	return v, err
}
