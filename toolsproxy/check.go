package toolsproxy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// checkArguments returns the arguments as they should be sent, and warns of near misses.
// Even the nearest right value says much about a sensitive one, so such a call gets no warning.
func (c *call) checkArguments(d *sources.Description, args sources.Value, isUnknown func(sources.Value) bool) (sources.Value, error) {
	checked, warnings, err := arguments.Review(d.Input, c.target.source.Type, args, isUnknown)
	if !c.record.Sensitive && c.target.namespace != builtinNamespace {
		c.warn(warnings...)
	}
	return checked, err
}

// Check says what would happen if the caller called a tool. No condition counts, and the verdict's note names those that could.
func (p *Proxy) Check(ctx context.Context, caller Caller, id string) (Verdict, error) {
	return p.CheckCall(ctx, caller, id, nil)
}

// CheckCall is [Proxy.Check] for a call with these arguments in JSON, as the first of a run. Nothing is sent.
func (p *Proxy) CheckCall(ctx context.Context, caller Caller, id string, arguments []byte) (Verdict, error) {
	v, err := p.current(ctx)
	if err != nil {
		return Verdict{}, err
	}
	c := &call{session: p.sessionFor(SessionOptions{Caller: caller}), from: &sandbox.Call{ID: id, Args: sandbox.Value{JSON: arguments}}}
	if err := c.resolveIn(ctx, v); err != nil {
		return Verdict{}, err
	}
	if verdict := c.verdictIn(ctx, v); arguments == nil || verdict.Action == Deny {
		return verdict, nil
	}
	if err := c.prepare(); err != nil {
		return Verdict{}, err
	}
	return c.verdictIn(ctx, v), nil
}

// Restricted lists the sources that hold something which the caller may not
// call, or that a guard watches. A script must not replace one or add another on its origin, since the
// same operations would then have ids, or arguments, that no rule covers.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Restricted(ctx context.Context, caller Caller) ([]*sources.Entry, error) {
	v, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	var restricted []*sources.Entry
	for _, entry := range v.Entries {
		if caller.When != "" || v.restricts(caller, entry) {
			restricted = append(restricted, entry)
		}
	}
	return restricted, nil
}

func (v *view) restricts(caller Caller, entry *sources.Entry) bool {
	namespace := entry.Config.Namespace
	denies := slices.DeleteFunc(slices.Clone(v.rules.All), func(r Rule) bool {
		return r.Action != Deny && !policy.IsGuard(r) || !policy.IsFor(r, caller.who())
	})
	if len(denies) == 0 && v.hidesNothing(caller) {
		return false
	}
	tools, err := v.shown(caller, namespace)
	return err != nil || len(tools) < entry.Tools || slices.ContainsFunc(denies, func(r Rule) bool {
		watched := strings.Contains(r.When, "sources") && (strings.Contains(r.When, `"`+namespace+`"`) || strings.Contains(r.When, `'`+namespace+`'`))
		return watched || strings.HasPrefix(r.Pattern+".", namespace+".") || slices.ContainsFunc(tools, func(t sources.Tool) bool { return policy.Matches(r, namespace, &t) })
	})
}

// eachMatch visits the tools that a rule's pattern matches, until visit returns false.
func (v *view) eachMatch(rule Rule, visit func(namespace string, source sources.Source, tool *sources.Tool) bool) error {
	namespaces := []string{builtinNamespace}
	for _, entry := range v.Entries {
		namespaces = append(namespaces, entry.Config.Namespace)
	}
	for _, namespace := range namespaces {
		opened, err := v.open(namespace)
		if err != nil {
			return err
		}
		for i := range opened.Tools {
			if tool := &opened.Tools[i]; policy.Matches(rule, namespace, tool) && !visit(namespace, opened.Source, tool) {
				return nil
			}
		}
	}
	return nil
}

// Coverage counts the tools that a stored rule matches, and those among them for which another rule always says otherwise.
func (p *Proxy) Coverage(ctx context.Context, rule Rule) (matched, overruled int, err error) {
	reach, err := p.Reach(ctx, rule)
	return reach.Matched, reach.Overruled, err
}

// A Reach is what [Proxy.Coverage] counts, with the rules that overrule.
//
// Deprecated: for use inside dotcall only.
type Reach struct {
	Matched, Overruled int
	Winners            []Rule
}

// Reach returns how far a stored rule reaches.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Reach(ctx context.Context, rule Rule) (reach Reach, err error) {
	v, err := p.current(ctx)
	if err != nil {
		return reach, err
	}
	err = v.eachMatch(rule, func(namespace string, _ sources.Source, tool *sources.Tool) bool {
		reach.Matched++
		winner := slices.IndexFunc(v.rules.All, func(r Rule) bool {
			return r == rule || r.When == "" && policy.IsFor(r, policy.Who{Name: rule.Caller}) && policy.Matches(r, namespace, tool)
		})
		if winner >= 0 && v.rules.All[winner].Action != rule.Action {
			reach.Overruled++
			if !slices.Contains(reach.Winners, v.rules.All[winner]) {
				reach.Winners = append(reach.Winners, v.rules.All[winner])
			}
		}
		return true
	})
	return reach, err
}

// Misspelt warns of the arguments that a rule's condition reads, and that none of its tools has.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Misspelt(ctx context.Context, rule Rule) (warnings []string) {
	const maxTools = 500 // each takes a look at its document
	if rule.When == "" {
		return nil
	}
	v, viewErr := p.current(ctx)
	compiled, err := condition.Compile(rule.When)
	if err != nil || viewErr != nil {
		return nil
	}
	warnings = v.readableIDsIn(rule)
	missing, seen := slices.Clone(compiled.Arguments), 0
	err = v.eachMatch(rule, func(_ string, source sources.Source, tool *sources.Tool) bool {
		description, err := source.Describe(*tool)
		if seen++; err != nil || seen > maxTools {
			missing = nil
		}
		missing = slices.DeleteFunc(missing, func(name string) bool {
			return slices.ContainsFunc(description.Input.Properties, func(p sources.Property) bool { return p.Name == name })
		})
		return len(missing) > 0
	})
	if err != nil || seen == 0 {
		return warnings
	}
	for _, name := range missing {
		warnings = append(warnings, fmt.Sprintf("no tool that %s matches has the argument %s. A field of the request body is args.body.%[2]s", rule.Pattern, name))
	}
	return warnings
}

// readableIDsIn warns of a condition that names a tool by its readable id, which the variable tool never holds.
func (v *view) readableIDsIn(rule Rule) (warnings []string) {
	_ = v.eachMatch(rule, func(namespace string, _ sources.Source, tool *sources.Tool) bool { // a source that can't be read has no ids to mistake
		if tool.Readable != "" && strings.Contains(rule.When, tool.Readable) {
			warnings = append(warnings, fmt.Sprintf("in a condition, tool is never %s.%s. Write %[1]s.%[3]s, the same tool's other id", namespace, tool.Readable, tool.Name))
		}
		return true
	})
	return warnings
}
