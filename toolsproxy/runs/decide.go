package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// Decide is [Manager.DecideAs] for the owner, under the name d.By.
func (m *Manager) Decide(ctx context.Context, pending []Approval, d Decision) ([]string, error) {
	return m.DecideAs(ctx, toolsproxy.Actor{Name: d.By, Local: true}, pending, d)
}

// DecideAs settles those of the approvals that are still pending, and returns
// their ids. A late or repeated decision therefore changes nothing. One that the
// actor may not make, or whose answer doesn't fit its form, is an ArgumentError.
func (m *Manager) DecideAs(ctx context.Context, actor toolsproxy.Actor, pending []Approval, d Decision) ([]string, error) {
	runIDs := map[string]bool{}
	for _, a := range pending {
		if actor.Agent != nil && !runIDs[a.RunID] {
			if _, err := m.Await(ctx, *actor.Agent, a.RunID, Watch{}); err != nil { // it finds only the caller's own
				return nil, err
			}
		}
		if err := MayDecide(actor, a, d.Ruling); err != nil {
			return nil, err
		}
		runIDs[a.RunID] = true
	}
	d, err := checkDecision(actor, pending, d)
	if err != nil {
		return nil, err
	}
	// A run whose process has died must be seen as paused first, or it would count as one that died at work.
	if slices.ContainsFunc(pending, func(a Approval) bool { return m.local(a.RunID) == nil }) {
		if err := m.closeOrphans(ctx); err != nil {
			return nil, err
		}
	}
	decided, err := m.opts.Store.Decide(ctx, idsOf(pending), d)
	if err != nil {
		return nil, err
	}
	if d.Ruling == Approved && (d.Span == Always || d.Span == ForCaller) {
		if err := m.saveRules(ctx, actor, pending, decided, d.Span); err != nil {
			return decided, fmt.Errorf("the call was approved, but its rule couldn't be saved: %w", err)
		}
	}
	for id := range runIDs {
		if r := m.local(id); r != nil {
			_ = r.approvals.Collect() // or else watch does
		}
	}
	return decided, nil
}

// MayDecide says why an actor may not make a ruling on an approval, or returns nil. A front asks so as to offer only what will count.
//
// Deprecated: for use inside dotcall only.
func MayDecide(actor toolsproxy.Actor, a Approval, ruling Ruling) error {
	switch own := a.Holder == actor.Holder(); {
	case actor.Agent != nil && a.ByOther:
		return sources.Errorf(sources.ArgumentError, "nothing was decided: a rule requires that someone other than the caller approves %s", a.Tool)
	case actor.Agent == nil && !own && !actor.Is(toolsproxy.ApproverRole):
		return toolsproxy.Forbidden("only an approver can decide what someone else's run asks")
	case own && a.ByOther && ruling == Approved:
		return toolsproxy.Forbidden("a rule requires that someone other than the caller approves %s, and this run is your own. Ask an approver", a.Tool)
	}
	return nil
}

// checkDecision returns a decision as it will be stored.
func checkDecision(actor toolsproxy.Actor, pending []Approval, d Decision) (Decision, error) {
	d.By, d.At = actor.Name, time.Now().UTC()
	if slices.Contains([]Ruling{Denied, Declined, Expired, Closed}, d.Ruling) {
		d.Span, d.Form = "", nil
		return d, nil
	}
	d.Span = cmp.Or(d.Span, Once)
	if d.Ruling != Approved || !slices.Contains([]Span{Once, ForRun, ForCaller, Always}, d.Span) {
		return d, sources.Errorf(sources.ArgumentError, "nothing was decided: the answer must be a no, or a yes for once, the run, the caller or always")
	}
	if savesRule := d.Span == Always || d.Span == ForCaller; savesRule && actor.Person != nil && !actor.MaySaveRules() {
		return d, toolsproxy.Forbidden("nothing was decided: that answer saves a rule, which only an admin can do. Approve it once, or for the run")
	} else if savesRule && slices.ContainsFunc(pending, func(a Approval) bool { return a.ByOther }) {
		return d, sources.Errorf(sources.ArgumentError, "nothing was decided: a rule requires someone else's approval each time, and no saved answer can beat it. Approve it once, or for the run")
	}
	if d.Span == Always && !actor.MaySaveRules() {
		d.Span = ForRun
	}
	if d.Span == ForCaller && !actor.MaySaveRules() {
		d.Span = Once
	}
	for _, a := range pending {
		if a.Form == nil && d.Span == ForCaller && a.Narrow == "" {
			return d, sources.Errorf(sources.ArgumentError, "nothing was decided: no rule can be made of the path arguments of %s. Give another answer", a.Tool)
		}
		if a.Form == nil {
			continue
		}
		if d.Form == nil {
			d.Form = json.RawMessage("{}")
		}
		if err := checkAnswer(a.Form, d.Form); err != nil {
			return d, sources.Errorf(sources.ArgumentError, "nothing was decided: %v", err)
		}
	}
	return d, nil
}

// saveRules saves an allow rule for each call that was just approved, but not over a deny, or an ask of someone else, that was set while the question was open.
func (m *Manager) saveRules(ctx context.Context, actor toolsproxy.Actor, pending []Approval, decided []string, span Span) error {
	rules, err := m.opts.Store.Rules(ctx)
	for _, a := range pending {
		allow := toolsproxy.Rule{Pattern: a.Tool, Action: toolsproxy.Allow}
		if span == ForCaller {
			allow = a.NarrowRule()
		}
		stays := func(r toolsproxy.Rule) bool {
			return r.Name() == allow.Name() && (r.Action != toolsproxy.Ask || r.ByOther)
		}
		if err == nil && a.Form == nil && !slices.ContainsFunc(rules, stays) && slices.Contains(decided, a.ID) {
			change := toolsproxy.Change{Subject: "rule", Name: allow.Name(), Action: "set", Detail: "allow, by an answer in " + a.RunID}
			rules, err = append(rules, allow), m.opts.Store.PutRule(actor.Changing(ctx, change), allow)
		}
	}
	return err
}

// NarrowRule returns the rule that the answer [ForCaller] saves. There is none if Narrow is empty.
func (a Approval) NarrowRule() toolsproxy.Rule {
	rule := toolsproxy.Rule{Pattern: a.Tool, Action: toolsproxy.Allow, Caller: a.Caller}
	if a.Narrow != toolsproxy.NoCondition {
		rule.When = a.Narrow
	}
	return rule
}
