package toolsproxy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// A Verdict says what happens to a call, and why.
type Verdict struct {
	ID     string `json:"id"`
	Action Action `json:"action"`
	Rule   *Rule  `json:"rule,omitempty"`
	Reason string `json:"reason"`
	// Note says which conditions could make it otherwise.
	Note string `json:"note,omitempty"`

	grantor  string // the saved script whose grant allows it
	borrowed bool   // Rule is about another source, and Reason says all
}

const serverIsReadOnly = "dotcall was started read-only"

// corrected returns a tool as its source's owner has described it.
func (v *view) corrected(namespace string, tool sources.Tool) sources.Tool {
	if entry := v.Entry(namespace); entry != nil {
		reads := tool.ReadOnly || policy.Grants(entry.Config.Reads, namespace, &tool)
		tool.ReadOnly = reads && !policy.Limits(entry.Config.Writes, namespace, &tool)
	}
	return tool
}

// outOfScope says why a caller may not use a tool whatever the rules say, or returns "".
func (v *view) outOfScope(caller Caller, namespace string, tool *sources.Tool) string {
	builtin := namespace == builtinNamespace && !isSaved(namespace, tool.Name)
	switch {
	case !tool.ReadOnly && v.readOnly:
		return serverIsReadOnly
	case !tool.ReadOnly && caller.ReadOnly:
		return "the caller's token is read-only"
	case !tool.ReadOnly && builtin && (tool.Name == "scripts.save" || tool.Name == "scripts.remove"):
		if len(caller.Patterns) > 0 || caller.When != "" { // its code would run for callers who may do more
			return "a token with a scope may not change saved scripts"
		}
	case !tool.ReadOnly && builtin && !caller.AddSources:
		return "the caller's token may not change sources"
	case !builtin && len(caller.Patterns) > 0 && !policy.InScope(caller.Patterns, namespace, tool):
		return "it is outside the scope of the caller's token"
	}
	return ""
}

// judge is the one place that decides whether a caller may use a tool, which is corrected already.
// Before a call's arguments are known, call is nil, and no condition counts.
func (v *view) judge(caller Caller, namespace string, tool *sources.Tool, call func() *condition.Call) Verdict {
	verdict := Verdict{ID: namespace + "." + tool.Name, Action: Deny, Reason: v.outOfScope(caller, namespace, tool)}
	if verdict.Reason != "" {
		return verdict
	}
	if caller.When != "" && call != nil && namespace != builtinNamespace {
		if holds, err := v.rules.Holds(caller.When, call()); !holds {
			verdict.Reason = fmt.Sprintf("the caller's token allows only calls for which `%s` holds, and here it %s", caller.When, failed(err, "doesn't"))
			return verdict
		}
	}
	d := v.rules.Decide(caller.who(), namespace, tool, call)
	switch {
	case d.Rule != nil && d.Rule.When != "":
		verdict.Action, verdict.Rule, verdict.Reason = d.Rule.Action, d.Rule, "its condition "+failed(d.Unchecked, "holds")
	case d.Rule != nil:
		verdict.Action, verdict.Rule, verdict.Reason = d.Rule.Action, d.Rule, "a rule says so"
	case tool.ReadOnly:
		verdict.Action, verdict.Reason = Allow, "no rule matches, and the tool only reads"
	default:
		verdict.Action, verdict.Reason = Ask, "no rule matches, and the tool may change something"
	}
	switch {
	case call == nil && len(d.Passed) > 0:
		verdict.Note = "Depending on the call, these rules come first: " + listRules(d.Passed) + "."
	case verdict.Action == Ask && len(d.Passed) > 0:
		verdict.Note = "It doesn't meet the condition of " + listRules(d.Passed) + "."
	case verdict.Action == Deny && d.Rule.When != "":
		verdict.Note = v.whatIsAllowed(caller, namespace, tool)
	}
	return verdict
}

func failed(unchecked error, otherwise string) string {
	if unchecked != nil {
		return "can't be checked (" + unchecked.Error() + ")"
	}
	return otherwise
}

func listRules(rules []Rule) string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = fmt.Sprintf("`%s %s`", rule.Action, rule.Name())
	}
	return strings.Join(names, ", ")
}

func (v *view) whatIsAllowed(caller Caller, namespace string, tool *sources.Tool) string {
	const note, listed = "This rule lets through a call for which its condition is false.", 3
	allows := slices.DeleteFunc(slices.Clone(v.rules.For(namespace, tool)), func(r Rule) bool { return r.Action != Allow || !policy.IsFor(r, caller.who()) })
	if len(allows) == 0 {
		return note
	}
	return note + " One needs no approval under " + listRules(allows[:min(len(allows), listed)]) + "."
}

// guard says why a call must be put to a person even after an answer for the run, or returns "".
func (v Verdict) guard() string {
	switch {
	case v.Rule == nil || !policy.IsGuard(*v.Rule):
		return ""
	case v.Rule.ByOther && v.Rule.When == "":
		return fmt.Sprintf("The rule `%s` asks someone other than the caller.", v.Rule.Name())
	case v.Rule.ByOther:
		return fmt.Sprintf("The rule `%s` asks someone other than the caller, because %s.", v.Rule.Name(), v.Reason)
	}
	return fmt.Sprintf("The rule `%s` asks, because %s.", v.Rule.Name(), v.Reason)
}

func (v Verdict) needsOther() bool { return v.Rule != nil && v.Rule.ByOther }

func (v Verdict) refusal() error {
	reason := v.Reason
	switch {
	case v.borrowed:
	case v.Rule != nil && v.Rule.When != "":
		reason = fmt.Sprintf("the policy rule `%s` denies it, because %s. %s", v.Rule.Name(), v.Reason, strings.TrimSuffix(v.Note, "."))
	case v.Rule != nil:
		reason = fmt.Sprintf("the policy rule %q denies it", v.Rule.Name())
	}
	err := sources.Errorf(sources.DeniedError, "%s was not called: %s. Only the person who runs dotcall can change that", v.ID, reason)
	if reason == serverIsReadOnly {
		return err.With(hint.AllowWrites, "")
	}
	return err
}

// hidesNothing is a shortcut for the usual case, in which no tool needs judging.
func (v *view) hidesNothing(caller Caller) bool {
	return !v.readOnly && !caller.ReadOnly && caller.AddSources && len(caller.Patterns) == 0 && caller.When == "" && !v.rules.HidesAny(caller.who())
}

// shows reports whether a caller may know of a tool.
func (v *view) shows(caller Caller, namespace string, tool *sources.Tool) bool {
	corrected := v.corrected(namespace, *tool)
	return v.outOfScope(caller, namespace, &corrected) == "" && !v.rules.Hides(caller.who(), namespace, tool)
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
