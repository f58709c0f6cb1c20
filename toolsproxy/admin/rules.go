package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// Rules lists the policy by pattern.
func (a *Admin) Rules(ctx context.Context) ([]toolsproxy.Rule, error) {
	if err := a.mayRead(); err != nil {
		return nil, err
	}
	return a.opts.Store.Rules(ctx)
}

// SetRule adds a rule, or replaces the one with the same pattern, caller and condition.
func (a *Admin) SetRule(ctx context.Context, rule toolsproxy.Rule) error {
	rule = rule.Tidy()
	if err := cmp.Or(a.mayChange(), rule.Check()); err != nil {
		return err
	}
	return a.opts.Store.PutRule(a.changing(ctx, "set", "rule", rule.Name(), rule.Effect()), rule)
}

// RuleWarnings says why a rule may not do what was meant: it is for no known token, or reads an argument that no tool has.
func (a *Admin) RuleWarnings(ctx context.Context, rule toolsproxy.Rule) []string {
	rule = rule.Tidy()
	warnings := a.opts.Proxy.Misspelt(ctx, rule)
	if _, err := a.Caller(ctx, rule.Caller); errors.Is(err, ErrNotFound) {
		warnings = append(warnings, "there is no caller "+rule.Caller+" yet")
	}
	return warnings
}

// RemoveRule removes the rule with exactly this pattern, and no caller or condition. If there is none, it removes the pattern's only rule.
func (a *Admin) RemoveRule(ctx context.Context, pattern string) error {
	rules, err := a.Rules(ctx)
	if err != nil {
		return err
	}
	rules = slices.DeleteFunc(rules, func(r toolsproxy.Rule) bool { return r.Pattern != pattern })
	switch {
	case len(rules) == 1:
		return a.RemoveExactRule(ctx, rules[0])
	case len(rules) > 1 && !slices.ContainsFunc(rules, func(r toolsproxy.Rule) bool { return r.Name() == pattern }):
		return hint.With(fmt.Errorf("%s has %d rules, so none was removed. Name the condition and the caller of one", pattern, len(rules)), hint.List, "policy")
	}
	return a.RemoveExactRule(ctx, toolsproxy.Rule{Pattern: pattern})
}

// A narrowStore is a [Store] that keeps rules with a caller or a condition.
type narrowStore interface {
	DeleteNarrowRule(context.Context, toolsproxy.Rule) (found bool, err error)
}

// RemoveExactRule removes the rule with this one's pattern, caller and condition.
func (a *Admin) RemoveExactRule(ctx context.Context, rule toolsproxy.Rule) (err error) {
	if err := a.mayChange(); err != nil {
		return err
	}
	rule = rule.Tidy()
	ctx, found := a.changing(ctx, "remove", "rule", rule.Name()), false
	if rule.Name() == rule.Pattern {
		found, err = a.opts.Store.DeleteRule(ctx, rule.Pattern)
	} else if store, ok := a.opts.Store.(narrowStore); ok {
		found, err = store.DeleteNarrowRule(ctx, rule)
	}
	if err == nil && !found {
		return hint.With(fmt.Errorf("rule %q: %w", rule.Name(), ErrNotFound), hint.List, "policy")
	}
	return err
}

// DenyWarnings warns of each deny rule that matches no tool. With a namespace, it looks only at the rules that could be meant for that source.
func (a *Admin) DenyWarnings(ctx context.Context, namespace string) (warnings []string, err error) {
	rules, err := a.Rules(ctx)
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		if rule.Action != toolsproxy.Deny || namespace != "" && !aimsAt(rule, namespace) {
			continue
		}
		matched, _, err := a.opts.Proxy.Coverage(ctx, rule)
		if err != nil {
			return nil, err
		}
		if matched == 0 {
			warnings = append(warnings, denyWarning(rule))
		}
	}
	return warnings, nil
}

// deniesLeftIdle is [Admin.DenyWarnings] for a source that isn't stored. It looks at the rules that name it.
func (a *Admin) deniesLeftIdle(ctx context.Context, l *loaded) (warnings []string, err error) {
	rules, err := a.Rules(ctx)
	for _, rule := range rules {
		if namespace := l.config.Namespace; rule.Action == toolsproxy.Deny && strings.HasPrefix(rule.Pattern, namespace+".") && !deniesAny(rule, namespace, l.Tools) {
			warnings = append(warnings, denyWarning(rule))
		}
	}
	return warnings, err
}

func denyWarning(rule toolsproxy.Rule) string {
	return fmt.Sprintf("the deny rule %s matches no tool, so it protects nothing. Search for the ids that there are, and correct it", rule.Pattern)
}

// aimsAt reports whether a rule's pattern could match an id in a namespace.
func aimsAt(rule toolsproxy.Rule, namespace string) bool {
	if start, _, wild := strings.Cut(rule.Pattern, "*"); wild && strings.HasPrefix(namespace, start) {
		return true
	}
	return strings.HasPrefix(rule.Pattern+".", namespace+".")
}

// deniesAny reports whether a deny rule matches one of a source's tools.
func deniesAny(rule toolsproxy.Rule, namespace string, tools []sources.Tool) bool {
	for i := range tools {
		if policy.Matches(rule, namespace, &tools[i]) {
			return true
		}
	}
	return false
}
