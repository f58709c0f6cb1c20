package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// ReachWarnings says where a stored rule decides less than it seems to, and adds [Admin.RuleWarnings].
//
// Deprecated: for use inside dotcall only.
func (a *Admin) ReachWarnings(ctx context.Context, rule toolsproxy.Rule) []string {
	if a.mayRead() != nil {
		return nil
	}
	var warnings []string
	switch reach, err := a.opts.Proxy.Reach(ctx, rule.Tidy()); {
	case err != nil:
		warnings = []string{"it couldn't be checked against the tools: " + err.Error()}
	case reach.Matched == 0:
		warnings = []string{fmt.Sprintf("`%s` matches no tool, so the rule does nothing yet. A source's page lists its ids", rule.Pattern)}
	case reach.Overruled == reach.Matched:
		warnings = []string{"it does nothing, because it is overruled by " + nameRules(reach.Winners)}
	case reach.Overruled > 0:
		warnings = []string{fmt.Sprintf("for %d of its %s, it is overruled by %s", reach.Overruled, plural(reach.Matched, "tool"), nameRules(reach.Winners))}
	}
	return append(warnings, a.RuleWarnings(ctx, rule)...)
}

func nameRules(rules []toolsproxy.Rule) string {
	const most = 5
	var names []string
	for _, rule := range rules[:min(len(rules), most)] {
		names = append(names, fmt.Sprintf("`%s` (%s)", rule.Name(), rule.Effect()))
	}
	if len(rules) > most {
		names = append(names, plural(len(rules)-most, "other rule"))
	}
	return strings.Join(names, ", ")
}

// ScopeWarnings warns of each pattern in a token's scope that gives it no tool. It doesn't
// tell a tool that is denied from one that doesn't exist, since a member may ask.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) ScopeWarnings(ctx context.Context, token Token) (warnings []string) {
	caller := token.caller()
	for _, pattern := range token.Patterns {
		caller.Patterns = []string{pattern}
		if found, err := a.opts.Proxy.Sources(ctx, caller); err != nil || len(found) > 0 {
			continue
		}
		if savedScripts := a.opts.Proxy.Keys(ctx, caller, "executor.saved"); len(savedScripts) == 0 {
			warnings = append(warnings, fmt.Sprintf("the scope `%s` matches no tool that the token may call", pattern))
		}
	}
	return warnings
}

// SourceWarnings lists the rules and settings that may not do for a source what was meant.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) SourceWarnings(ctx context.Context, entry *sources.Entry) ([]string, error) {
	denies, err := a.DenyWarnings(ctx, entry.Config.Namespace)
	if err != nil {
		return nil, err
	}
	return slices.Concat(denies, patternWarnings(entry.Config, toolsOf(entry)), a.perCallerWarnings(ctx, entry.Config)), nil
}
