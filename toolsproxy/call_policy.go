package toolsproxy

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"sync"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
)

// A recentStore is a [RuleStore] that knows which sources have answered a caller in the last hour, in any process.
type recentStore interface {
	RecentSources(ctx context.Context, callerKey string) ([]string, error)
}

// verdictIn judges the call as far as it is known: its conditions count once it is prepared.
func (c *call) verdictIn(ctx context.Context, v *view) Verdict {
	if c.session.Memory.ReadOnly && !v.readOnly {
		strict := *v
		strict.readOnly, v = true, &strict
	}
	c.view, c.facts = v, nil
	if c.prepared == nil {
		return c.verdictOn(nil)
	}
	return c.verdictOn(func() *condition.Call {
		if c.facts == nil {
			c.facts = c.factsOf(ctx, c.prepared.URL, c.sentArguments())
		}
		return c.facts
	})
}

func (c *call) verdictOn(facts func() *condition.Call) Verdict {
	tool := c.target.tool
	tool.ReadOnly = !c.record.Write
	caller, grantor := c.session.Caller, c.grantor()
	granted := grantor != nil && grantor.names(c, facts)
	if granted { // whoever may call a script may make the calls that its grant names, through it
		caller.Patterns = nil
	}
	verdict := c.view.judge(caller, c.target.namespace, &tool, facts)
	if granted && facts != nil {
		grantor.applyGrant(c, &verdict)
	}
	if c.prepared != nil && c.prepared.NeedsPerson != "" && verdict.Action == Allow {
		verdict = Verdict{ID: verdict.ID, Action: Ask, Reason: "only a person can allow this"}
	}
	if c.record.Write && c.target.tool.ReadOnly && verdict.Action == Allow {
		verdict = Verdict{ID: verdict.ID, Action: Ask, Reason: "its rule was written for a read, and these arguments make it a write"}
	}
	return verdict
}

// judge applies policy, and fails if that denies the call.
func (c *call) judge(ctx context.Context, v *view) error {
	c.verdict = c.verdictIn(ctx, v)
	r, by := &c.record, "default"
	r.Rule = ""
	if c.verdict.Rule != nil {
		r.Rule = c.verdict.Rule.Name()
		by = "rule " + r.Rule
	} else if c.verdict.Action == Deny || c.verdict.grantor != "" {
		by = c.verdict.Reason
	}
	switch {
	case c.verdict.Action == Deny:
		r.Decision, r.DecidedBy = "denied", by
		return c.verdict.refusal()
	case c.verdict.Action == Allow && !c.asked:
		r.Decision, r.DecidedBy = "allowed", by
	}
	return nil
}

// admit is the last judgement. It counts a write in the same step, so that concurrent ones can't pass a budget together.
func (c *call) admit(ctx context.Context, v *view) (admitted bool, err error) {
	s := c.session
	if c.record.Write {
		s.admitting.Lock()
		defer s.admitting.Unlock()
	}
	if err := c.judge(ctx, v); err != nil {
		return false, err
	}
	guard := c.guard()
	approved := c.asked && (c.grantedFor == nil || guard == "" || guard == *c.grantedFor) && (c.byOther || !c.verdict.needsOther())
	admitted = c.verdict.Action == Allow || approved || s.DryRun && c.record.Write
	if admitted && c.record.Write && c.resumed.InFlight == nil {
		c.counted = true
		s.remember(func() { s.Memory.Writes++ })
		if c.charged = c.verdict.grantor; c.charged != "" {
			s.charge(c.charged, 1)
		}
	}
	return admitted, nil
}

// uncount takes back a write that was admitted and never left. A dry run's count as they would in a real one.
func (c *call) uncount() {
	if s := c.session; c.counted && c.record.Outcome == Skipped && !s.DryRun {
		s.remember(func() { s.Memory.Writes-- })
		if c.charged != "" {
			s.charge(c.charged, -1)
		}
	}
}

func (c *call) sentArguments() sources.Value {
	if c.prepared.Arguments != nil {
		return c.prepared.Arguments()
	}
	return c.options.Beside(c.args)
}

func (c *call) factsOf(ctx context.Context, address string, args sources.Value) *condition.Call {
	s, memory := c.session, c.session.Remember()
	facts := &condition.Call{
		Args: args, Tool: c.target.id, Method: c.prepared.Method, Caller: s.Caller.Name, Person: NameOf(s.Caller.Holder()), Writes: memory.Writes, Sources: memory.Sources,
	}
	if c.counted { // a further page of a write that is counted already
		facts.Writes--
	}
	if u, err := url.Parse(address); err == nil {
		facts.Path = u.Path
	}
	facts.Recent = sync.OnceValues(func() ([]string, error) {
		store, ok := s.proxy.opts.Rules.(recentStore)
		if !ok {
			return nil, errors.ErrUnsupported
		}
		recent, err := store.RecentSources(ctx, s.Caller.Key())
		return append(recent, memory.Sources...), err
	})
	return facts
}

// JudgePage implements [sources.PageJudge]. A page can't wait for a person, so one that would have to is refused.
func (c *call) JudgePage(ctx context.Context, address string, args func() sources.Value) error {
	verdict := c.verdictOn(sync.OnceValue(func() *condition.Call { return c.factsOf(ctx, address, args()) }))
	switch {
	case verdict.Action == Deny:
		return verdict.refusal()
	case verdict.Action == Ask && (!c.asked || verdict.guard() != "" && verdict.guard() != c.verdict.guard()):
		return sources.Errorf(sources.DeniedError, "the next page needs an approval that the first didn't. %s%s Read it in a call of its own, or set maxItems", verdict.guard(), verdict.Note)
	}
	return nil
}

// noteSource comes before the script gets an answer. If a condition reads recent.sources, every process must know by then.
func (c *call) noteSource(ctx context.Context) error {
	if c.target.entry == nil || c.sentAt.IsZero() && c.record.Decision != Reused {
		return nil
	}
	return c.session.noteSources(ctx, c.target.namespace)
}

func (s *Session) noteSources(ctx context.Context, namespaces ...string) error {
	now := s.proxy.latest.Load().rules.UsesRecent || condition.UsesRecent(s.Caller.When)
	for _, namespace := range namespaces {
		s.remember(func() {
			if !slices.Contains(s.Memory.Sources, namespace) {
				s.Memory.Sources = append(slices.Clip(s.Memory.Sources), namespace)
			}
		})
		if s.Answered == nil {
			continue
		}
		if err := s.Answered(namespace, now); err != nil && ctx.Err() == nil {
			return sources.Errorf(sources.DeniedError, "the call to %s was made, but its answer is withheld: policy depends on which sources have answered, and that couldn't be stored: %v", namespace, err)
		}
	}
	return nil
}
