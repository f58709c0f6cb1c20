package toolsproxy

import (
	"maps"

	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
	"github.com/dotcall/dotcall/toolsproxy/internal/saved"
)

// grantor returns the saved script that makes the call, if it still has that very code.
// Its grant is the one that it has now, so taking a grant away holds for runs under way too.
func (c *call) grantor() *savedScript {
	if c.from.Within == "" {
		return nil
	}
	name, _, digest := saved.ParseLabel(c.from.Within)
	if s := c.view.builtins.scripts[saved.Group+name]; s != nil && s.digest() == digest {
		return s
	}
	return nil
}

// names reports whether the grant names a call. Before the facts are known, it goes by the patterns alone.
func (s *savedScript) names(c *call, facts func() *condition.Call) bool {
	for _, rule := range s.grant {
		if !policy.Matches(rule, c.target.namespace, &c.target.tool) || !policy.IsFor(rule, c.session.Caller.who()) {
			continue
		}
		if rule.When == "" || facts == nil {
			return true
		}
		if holds, _ := c.view.rules.Holds(rule.When, facts()); holds { // one that can't be checked doesn't
			return true
		}
	}
	return false
}

// applyGrant spares a call that the grant names its question, unless a guard asks or the budget is spent.
func (s *savedScript) applyGrant(c *call, verdict *Verdict) {
	spent := c.record.Write && s.MaxWrites > 0 && c.charged == "" && c.resumed.InFlight == nil && c.session.Remember().Granted[s.Name] >= s.MaxWrites
	switch {
	case verdict.Action != Ask || verdict.guard() != "":
	case spent:
		verdict.Note = "The script " + s.Name + " has made all the writes that its grant covers in one run."
	default:
		*verdict = Verdict{ID: verdict.ID, Action: Allow, Reason: "the grant of " + s.Title(), grantor: s.Name}
	}
}

// charge counts writes against a script's grant.
func (s *Session) charge(script string, writes int) {
	s.remember(func() {
		granted := map[string]int{} // a copy, since Remember hands the old one out
		maps.Copy(granted, s.Memory.Granted)
		granted[script] += writes
		s.Memory.Granted = granted
	})
}
