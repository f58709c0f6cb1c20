package toolsproxy

import (
	"context"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
	"github.com/dotcall/dotcall/toolsproxy/internal/shape"
)

// learnsFor returns who shares what is learnt of a tool: one holder, or with "" everyone.
func (t target) learnsFor(caller Caller) string {
	if t.isPerCaller() {
		return caller.Holder()
	}
	return ""
}

// learn offers an answer, once it is masked, if it is the tool's plain one.
func (c *call) learn(value sandbox.Value) {
	learner, t, o := c.session.proxy.learner, c.target, c.options
	if learner == nil || t.entry == nil || c.sentAt.IsZero() || c.record.Sensitive || c.record.Outcome != Done || c.varies ||
		o.All || o.Response || o.Select != "" || len(o.Query)+len(o.Headers)+len(value.Blobs) > 0 {
		return
	}
	learner.Offer(shape.Key{Source: t.namespace, Holder: t.learnsFor(c.session.Caller), ID: t.id, Version: t.entry.Updated}, value.JSON)
}

// observe gives targets what has been learnt of their answers.
func (p *Proxy) observe(ctx context.Context, caller Caller, targets []target) {
	if p.learner == nil {
		return
	}
	p.learner.Wait(50 * time.Millisecond) // an agent often looks at the types right after a call
	byHolder, known := map[string][]string{}, map[string]*shape.Shape{}
	for _, t := range targets {
		if t.entry != nil && !policy.Limits(t.entry.Config.Sensitive, t.namespace, &t.tool) {
			byHolder[t.learnsFor(caller)] = append(byHolder[t.learnsFor(caller)], t.id)
		}
	}
	for holder, ids := range byHolder {
		p.learner.Known(ctx, holder, ids, known)
	}
	for i, t := range targets {
		if s := known[t.id]; s != nil {
			targets[i].observed = s.Schema()
		}
	}
}

// describe returns a tool's types, with what was observed.
func (t target) describe() (*sources.Description, error) {
	d, err := t.source.Describe(t.tool)
	if err != nil || t.observed == nil {
		return d, err
	}
	with := *d
	with.Observed = t.observed
	return &with, nil
}

// Close stores what is still being learnt, if that is quick.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Close() {
	if p.learner != nil {
		p.learner.Wait(time.Second)
	}
}
