package toolsproxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

type (
	// A Rule gives an action to the ids that match a pattern.
	Rule = policy.Rule
	// An Action is what policy does to a call.
	Action = policy.Action
)

// The actions.
const (
	Allow = policy.Allow
	Ask   = policy.Ask
	Deny  = policy.Deny
)

// A Caller is who a run belongs to.
type Caller struct {
	Name string
	// ID stays with one caller for good, while a name can pass to another. It defaults to the name.
	ID string
	// Since is when the caller got its name. It tells whose the runs are that were stored without an id.
	Since time.Time
	// Expires, if set, is when the caller's token ends. A run that was paused doesn't go on after it.
	Expires time.Time
	Scope
}

// Key returns the caller's id.
func (c Caller) Key() string { return cmp.Or(c.ID, c.Name) }

// A Scope narrows what policy lets a caller do. It never widens it.
type Scope struct {
	// Patterns are the ids that the caller may use. Empty means all.
	Patterns   []string `json:"patterns,omitempty"`
	ReadOnly   bool     `json:"readOnly,omitempty"`
	AddSources bool     `json:"addSources,omitempty"`
	// SaveRules lets the answer "always" to a question save an allow rule for everyone.
	SaveRules bool `json:"saveRules,omitempty"`
}

// Unrestricted returns a caller that only policy limits.
func Unrestricted(name string) Caller {
	return Caller{Name: name, Scope: Scope{AddSources: true, SaveRules: true}}
}

// A Verdict says what happens to a call, and why.
type Verdict struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	Rule   *Rule  `json:"rule,omitempty"`
	Reason string `json:"reason"`
}

const serverIsReadOnly = "dotcall was started read-only"

// judge is the one place that decides whether a caller may use a tool.
func (v *view) judge(caller Caller, namespace string, tool *sources.Tool) Verdict {
	id, readOnly := namespace+"."+tool.Name, tool.ReadOnly
	verdict := Verdict{ID: id, Action: Deny}
	builtin := strings.HasPrefix(id, builtinNamespace+".")
	switch {
	case !readOnly && v.readOnly:
		verdict.Reason = serverIsReadOnly
	case !readOnly && caller.ReadOnly:
		verdict.Reason = "the caller's token is read-only"
	case !readOnly && builtin && !caller.AddSources:
		verdict.Reason = "the caller's token may not change sources"
	case !builtin && len(caller.Patterns) > 0 && !policy.MatchAny(caller.Patterns, id):
		verdict.Reason = "it is outside the scope of the caller's token"
	default:
		if rule, ok := policy.ForTool(v.rules, namespace, tool); ok {
			verdict.Action, verdict.Rule, verdict.Reason = rule.Action, &Rule{Pattern: rule.Pattern, Action: rule.Action}, "a rule says so"
		} else if readOnly {
			verdict.Action, verdict.Reason = Allow, "no rule matches, and the tool only reads"
		} else {
			verdict.Action, verdict.Reason = Ask, "no rule matches, and the tool may change something"
		}
	}
	return verdict
}

func (v Verdict) refusal() error {
	reason := v.Reason
	if v.Rule != nil {
		reason = fmt.Sprintf("the policy rule %q denies it", v.Rule.Pattern)
	}
	err := sources.Errorf(sources.DeniedError, "%s was not called: %s. Only the person who runs dotcall can change that", v.ID, reason)
	if reason == serverIsReadOnly {
		return err.With(hint.AllowWrites, "")
	}
	return err
}

// hidesNothing is a shortcut for the usual case, in which no tool needs judging.
func (v *view) hidesNothing(caller Caller) bool {
	return !v.readOnly && !caller.ReadOnly && caller.AddSources && len(caller.Patterns) == 0 &&
		!slices.ContainsFunc(v.rules, func(r Rule) bool { return r.Action == Deny })
}

// shows reports whether a caller may know of a tool.
func (v *view) shows(caller Caller, namespace string, tool *sources.Tool) bool {
	return v.judge(caller, namespace, tool).Action != Deny
}

// shown lists the tools of a source that a caller may know of.
func (v *view) shown(caller Caller, namespace string) ([]sources.Tool, error) {
	opened, err := v.open(namespace)
	if opened == nil {
		return nil, err
	}
	if v.hidesNothing(caller) {
		return opened.Tools, nil
	}
	return slices.DeleteFunc(slices.Clone(opened.Tools), func(t sources.Tool) bool { return !v.shows(caller, namespace, &t) }), nil
}

// Check says what would happen if the caller called a tool.
func (p *Proxy) Check(ctx context.Context, caller Caller, id string) (Verdict, error) {
	v, err := p.current(ctx)
	if err != nil {
		return Verdict{}, err
	}
	t, err := v.resolve(ctx, caller, id)
	if err != nil {
		return Verdict{}, err
	}
	return v.judge(caller, t.namespace, &t.tool), nil
}

// Restricted lists the sources that hold something which the caller may not
// call. A script must not replace one or add another on its origin, since the
// same operations would then have ids that no rule covers.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Restricted(ctx context.Context, caller Caller) ([]*sources.Entry, error) {
	v, err := p.current(ctx)
	if err != nil || v.hidesNothing(caller) {
		return nil, err
	}
	var restricted []*sources.Entry
	for _, entry := range v.Entries {
		namespace := entry.Config.Namespace
		tools, err := v.shown(caller, namespace)
		aimedAt := func(r Rule) bool { return r.Action == Deny && strings.HasPrefix(r.Pattern+".", namespace+".") }
		if err != nil || len(tools) < entry.Tools || slices.ContainsFunc(v.rules, aimedAt) {
			restricted = append(restricted, entry)
		}
	}
	return restricted, nil
}

// Coverage counts the tools that a stored rule matches, and those among them for which another rule says otherwise.
func (p *Proxy) Coverage(ctx context.Context, rule Rule) (matched, overruled int, err error) {
	v, err := p.current(ctx)
	if err != nil {
		return 0, 0, err
	}
	namespaces := []string{builtinNamespace}
	for _, entry := range v.Entries {
		namespaces = append(namespaces, entry.Config.Namespace)
	}
	for _, namespace := range namespaces {
		opened, err := v.open(namespace)
		if err != nil {
			return 0, 0, err
		}
		for _, tool := range opened.Tools {
			if _, matches := policy.ForTool([]Rule{rule}, namespace, &tool); matches {
				matched++
				if winner, _ := policy.ForTool(v.rules, namespace, &tool); winner.Action != rule.Action {
					overruled++
				}
			}
		}
	}
	return matched, overruled, nil
}
