package toolsproxy

import (
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
	"github.com/dotcall/dotcall/toolsproxy/internal/ledger"
)

// A call is one script call on its way.
type call struct {
	session *Session
	from    *sandbox.Call
	record  CallRecord
	resumed Resumed
	earlier *ledger.Write // the write that it repeats

	target    target
	prepared  *sources.Call
	asked     bool
	questions int
	sentAt    time.Time
}

// Call takes one call from a script to its source and back. Its error is a
// [*sandbox.Error], and neither that nor its value holds a secret.
func (s *Session) Call(ctx context.Context, from *sandbox.Call) (sandbox.Value, error) {
	c := &call{session: s, from: from, record: CallRecord{
		Seq: from.Seq, Tool: from.ID, Options: from.Options.JSON, Outcome: Skipped, Started: time.Now(),
	}}
	if c.resumed = s.Resumed[from.Seq]; c.resumed.InFlight != nil {
		c.record = *c.resumed.InFlight
	}
	defer func() { s.Journal.Record(c.record) }() // even after a panic, since a write may have left
	defer c.releaseEarlier()
	result, err := c.dispatch(ctx)
	return c.finish(ctx, result, err)
}

// dispatch has the steps of a call, in order.
func (c *call) dispatch(ctx context.Context) (_ *sources.Result, err error) {
	if c.resumed.InFlight != nil && !c.mayResend() {
		return nil, errLostInFlight
	}
	if err := c.session.conceal(c.from, &c.record); err != nil {
		return nil, err
	}
	if c.from.ID == "search" || c.from.ID == "describe" {
		c.sentAt = time.Now()
		return c.session.lookUp(ctx, c.from)
	}
	v, err := c.resolve(ctx)
	if err != nil {
		return nil, err
	}
	// A denied tool is refused before its arguments are looked at, so it gives away no signature.
	if _, err := c.judge(v); err != nil {
		return nil, err
	}
	c.matchEarlier()
	if c.earlier != nil && c.earlier.Answer != nil {
		return c.reuse(ctx)
	}
	if err := c.prepare(); err != nil {
		return nil, err
	}
	if err := c.checkResend(); err != nil {
		return nil, err
	}
	c.setIdempotencyKey()
	action, err := c.judge(v)
	if err != nil {
		return nil, err
	}
	if c.record.Write && c.session.DryRun {
		c.record.Decision, c.record.DecidedBy = "dry run", ""
		return &sources.Result{JSON: []byte("null")}, nil
	}
	if err := c.awaitTurn(ctx, action); err != nil {
		return nil, err
	}
	defer c.session.freeSlot()
	return c.send(ctx)
}

func (c *call) resolve(ctx context.Context) (*view, error) {
	v, err := c.session.proxy.recent(ctx)
	if err != nil {
		return nil, err
	}
	if c.target, err = v.resolve(ctx, c.session.Caller, c.from.ID); err != nil {
		return nil, err
	}
	c.record.Source, c.record.Write = c.target.namespace, !c.target.tool.ReadOnly
	return v, nil
}

// judge applies policy, and fails if that denies the call.
func (c *call) judge(v *view) (Action, error) {
	tool := c.target.tool
	tool.ReadOnly = !c.record.Write
	if c.session.Memory.ReadOnly && !v.readOnly {
		strict := *v
		strict.readOnly, v = true, &strict
	}
	verdict := v.judge(c.session.Caller, c.target.namespace, &tool)
	if c.record.Write && c.target.tool.ReadOnly && verdict.Action == Allow {
		verdict.Action = Ask // the rule was written for a read, and these arguments make it a write
	}
	by := "default"
	if verdict.Rule != nil {
		by = "rule " + verdict.Rule.Pattern
	} else if verdict.Action == Deny {
		by = verdict.Reason
	}
	if verdict.Action == Deny {
		c.record.Decision, c.record.DecidedBy = "denied", by
		return Deny, verdict.refusal()
	}
	if verdict.Action == Allow && !c.asked {
		c.record.Decision, c.record.DecidedBy = "allowed", by
	}
	return verdict.Action, nil
}

// prepare checks the arguments and builds the request that will be approved and sent.
func (c *call) prepare() error {
	description, err := c.target.source.Describe(c.target.tool)
	if err != nil {
		return err
	}
	err = c.build(description)
	if failure, ok := errors.AsType[*sources.Error](err); ok && failure.Name == sources.ArgumentError {
		signed := *failure
		signed.Message, signed.Signature = c.target.id+": "+failure.Message, c.target.signature(description)
		return &signed
	}
	return err
}

func (c *call) build(description *sources.Description) error {
	args, err := parseObject(c.from.Args, "the arguments")
	if err != nil {
		return err
	}
	options, err := parseObject(c.from.Options, "the options")
	if err != nil {
		return err
	}
	opts, validate, err := parseOptions(options)
	if err != nil {
		return err
	}
	if validate {
		if args, err = arguments.Check(description.Input, c.target.source.Type, args); err != nil {
			return err
		}
	}
	if c.prepared, err = c.target.source.Prepare(c.target.tool, args, opts); err != nil {
		return err
	}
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

// awaitTurn waits for a person, if the action says so, and then for a slot. If it succeeds, the call holds one.
func (c *call) awaitTurn(ctx context.Context, action Action) error {
	if err := c.approveIfNeeded(ctx, action); err != nil {
		return err
	}
	queued, err := c.session.takeSlot(ctx)
	if err != nil || !queued && !c.asked && !c.record.Write {
		return err
	}
	if action, err = c.judgeAgain(ctx); err == nil && (action == Allow || c.asked) {
		return nil
	}
	c.session.freeSlot()
	if err != nil {
		return err
	}
	return c.awaitTurn(ctx, Ask)
}

// send journals a write, and invokes.
func (c *call) send(ctx context.Context) (*sources.Result, error) {
	s := c.session
	if err := s.countRequest(); err != nil {
		return nil, err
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
		ctx, stop = withGrace(ctx, s.Cancelled)
		defer stop()
		ctx = outbound.WithGate(ctx, c.lastCheck(ctx, began))
	}
	return c.prepared.Invoke(ctx, c)
}

// judgeAgain looks at the policy as it is now, since an approval or a queue can take minutes.
func (c *call) judgeAgain(ctx context.Context) (Action, error) {
	read := c.session.proxy.recent
	if c.record.Write || c.asked {
		read = c.session.proxy.current
	}
	v, err := read(ctx)
	if err != nil {
		return Deny, err
	}
	now, err := v.resolve(ctx, c.session.Caller, c.target.id)
	if err == nil && c.asked && now.entry != c.target.entry && c.sentAt.IsZero() {
		err = c.prepareAgain(now)
	}
	if err != nil {
		if Classify(err).Name == sources.ToolNotFoundError {
			err = sources.Errorf(sources.DeniedError, "%s was not sent, because it was removed meanwhile. Search for the tools that there are now", c.target.id)
		}
		return Deny, err
	}
	return c.judge(v)
}
