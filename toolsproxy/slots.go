package toolsproxy

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

// takeSlots waits until the run, and then the source, may have one more call in flight. It reports whether it had to.
// This comes before the journal, so a write that gives up here is known not to have been sent.
func (c *call) takeSlots(ctx context.Context) (queued bool, err error) {
	if queued, err = c.session.takeSlot(ctx); err != nil || c.target.entry == nil || c.session.flow == nil {
		return queued, err
	}
	config := &c.target.entry.Config
	to := flow.Target{Source: config.Namespace, AtOnce: cmp.Or(config.AtOnce, flow.DefaultAtOnce)}
	if config.PerCaller {
		to.Holder = c.session.Caller.Holder()
	}
	c.flow = c.session.flow.NewCall(to, c.Progress)
	patience := c.timeLimit()
	if c.record.Write {
		patience -= patience / 4 // sent with less than that, it might time out with its outcome unknown
	}
	waited, err := c.flow.Enter(ctx, patience)
	if err != nil {
		c.freeSlots()
		return true, c.explainWait(err, to, patience)
	}
	return queued || waited, nil
}

func (c *call) freeSlots() {
	c.flow.Leave()
	c.session.freeSlot()
}

func (c *call) timeLimit() time.Duration {
	config, opts := &c.target.entry.Config, &c.session.proxy.opts
	if config.Kind == "mcp" {
		return cmp.Or(config.Timeout, opts.MCPTime)
	}
	return cmp.Or(config.Timeout, opts.CallTime)
}

func (c *call) explainWait(err error, to flow.Target, waited time.Duration) error {
	const notSent = "%s was not sent, so it is safe to try again: it waited %v of its time limit of %v "
	var failure *sources.Error
	switch {
	case errors.Is(err, flow.ErrNoSlot):
		failure = sources.Errorf(sources.LimitError, notSent+"behind other calls to %s, which takes %d at once. Make fewer calls at once",
			c.target.id, waited, c.timeLimit(), to.Source, to.AtOnce).With(hint.RaiseAtOnce, to.Source)
		failure.Limit = "at-once"
	case errors.Is(err, flow.ErrRateLimited):
		failure = sources.Errorf(sources.LimitError, notSent+"for the rate limit of %s. Wait, and make fewer calls at once", c.target.id, waited, c.timeLimit(), to.Source)
		failure.Limit = "rate"
	default:
		return err
	}
	return failure
}

// releaseRoom keeps a large answer counted until the script has taken it, so that a busy script slows its downloads.
func (c *call) releaseRoom() {
	if c.flow.HasGrown() {
		c.from.AfterDelivery(c.flow.Close)
	} else {
		c.flow.Close()
	}
}
