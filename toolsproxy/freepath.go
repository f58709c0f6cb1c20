package toolsproxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
	"github.com/dotcall/dotcall/toolsproxy/internal/route"
)

// On an http source the script chooses the path. This file keeps it from choosing one
// that another source's tool is denied, or a spelling that a condition wouldn't know.

// A freeSource lets a script choose the path.
type freeSource interface {
	// Readings lists the decoded paths that servers may take an escaped one for, and gives the base URL's in the same form.
	Readings(path string) (base string, paths []string)
}

// A routedSource can say which requests its tools make.
type routedSource interface {
	// AllTools lists the tools as they were before include and exclude.
	AllTools(stored *sources.Entry, kept []sources.Tool) ([]sources.Tool, error)
	// Routes returns a tool's origin, and its templates as package route reads them.
	Routes(sources.Tool) (origin string, templates []string, err error)
}

// A freeRequest is a call to a freeSource.
type freeRequest struct {
	*view
	source   freeSource
	origin   string
	facts    *condition.Call
	readings []string
	denies   []Rule // those for its caller, with the asks of someone else
}

// judgeFreePath returns a stricter verdict than the tool's own, if the request has earned one.
func (c *call) judgeFreePath(caller Caller, tool *sources.Tool, facts func() *condition.Call, verdict Verdict) Verdict {
	source, ok := c.target.source.(freeSource)
	if !ok || verdict.Action == Deny || len(c.view.rules.All) == 0 && caller.When == "" {
		return verdict
	}
	r := freeRequest{view: c.view, source: source, origin: c.target.entry.Origins[0], facts: facts()}
	base, readings := source.Readings(r.facts.EscapedPath)
	for _, path := range readings {
		if path == r.facts.Path {
			continue
		}
		other := r.judge(caller, c.target.namespace, tool, sync.OnceValue(func() *condition.Call { return r.readAs(base, path) }))
		if other.Action == Deny {
			return other
		}
		if other.guard() != "" && verdict.guard() == "" || other.needsOther() && !verdict.needsOther() {
			verdict = other
		}
	}
	r.readings = readings
	r.denies = slices.DeleteFunc(slices.Clone(r.rules.All), func(rule Rule) bool {
		return rule.Action != Deny && !rule.ByOther || !policy.IsFor(rule, caller.who())
	})
	for _, entry := range r.Entries {
		if entry.Config.Namespace == c.target.namespace || !slices.ContainsFunc(entry.Origins, r.goesTo) {
			continue
		}
		if rule, reason := r.deniedBy(entry); reason != "" {
			return Verdict{ID: verdict.ID, Action: Deny, Rule: &rule, Reason: reason, borrowed: true}
		}
	}
	return verdict
}

// JudgeRedirect is [call.JudgePage] for a redirect that a freeSource has met.
func (c *call) JudgeRedirect(ctx context.Context, method, address string, args func() sources.Value) error {
	verdict := c.verdictOn(sync.OnceValue(func() *condition.Call {
		facts := c.factsOf(ctx, address, args())
		facts.Method = method
		return facts
	}))
	switch {
	case verdict.Action == Deny:
		return verdict.refusal()
	case verdict.guard() != "" && verdict.guard() != c.verdict.guard(), verdict.Action == Ask && !c.asked && method == c.prepared.Method:
		return sources.Errorf(sources.DeniedError, "its target needs an approval that the first request didn't. %s", verdict.guard())
	}
	return nil
}

func (r freeRequest) goesTo(origin string) bool { return route.SameService(origin, r.origin) }

// readAs returns the facts with another reading of the path.
func (r freeRequest) readAs(base, path string) *condition.Call {
	facts := r.facts.Copy()
	facts.Path, facts.Args.Members = path, slices.Clone(facts.Args.Members)
	for i, member := range facts.Args.Members {
		if member.Name == "path" {
			facts.Args.Members[i].Value.Text = "/" + strings.TrimPrefix(strings.TrimPrefix(path, base), "/")
		}
	}
	return facts
}

// deniedBy finds a deny on another source of the origin that the request could get round. The reason is "" if there is none.
func (r freeRequest) deniedBy(entry *sources.Entry) (_ Rule, reason string) {
	namespace, config := entry.Config.Namespace, entry.Config
	rules := slices.DeleteFunc(slices.Clone(r.denies), func(rule Rule) bool { return !mayCover(rule.Pattern, namespace) })
	if len(rules) == 0 {
		return Rule{}, ""
	}
	unknown := func(rule Rule, why string) (Rule, string) {
		return rule, fmt.Sprintf("the policy rule `%s` covers the source %s on the same origin, and dotcall can't tell which requests that rules out: %s", rule.Name(), namespace, why)
	}
	opened, err := entry.Open()
	if err != nil || entry.AwaitsLogin() {
		return unknown(rules[0], "its tools can't be listed")
	}
	tools, filtered := opened.Tools, len(config.Include)+len(config.Exclude) > 0
	routed, hasRoutes := opened.Source.(routedSource)
	if filtered && !hasRoutes {
		return unknown(rules[0], "some of its tools are left out")
	}
	if filtered {
		if tools, err = routed.AllTools(entry, tools); err != nil {
			return unknown(rules[0], "its tools can't be listed")
		}
	}
	closest := sync.OnceValue(func() int { return r.closestFit(routed, tools) })
	for i := range tools {
		tool := &tools[i]
		if hasRoutes && !sameMethod(tool.Method, r.facts.Method) {
			continue
		}
		for _, rule := range r.rules.For(namespace, tool) {
			if !slices.Contains(rules, rule) {
				continue
			}
			id := namespace + "." + tool.Name
			if !hasRoutes {
				if r.mayHold(rule, id, false) {
					return unknown(rule, "its tools have no routes of their own")
				}
				continue
			}
			origin, templates, err := routed.Routes(*tool)
			if err != nil {
				return unknown(rule, "one of its tools can't be read")
			}
			fits := func(template string) bool { return r.mayFit(template) && route.Literals(template) >= closest() }
			if r.goesTo(origin) && slices.ContainsFunc(templates, fits) && r.mayHold(rule, id, true) {
				return rule, borrowedReason(rule, id)
			}
		}
	}
	return Rule{}, ""
}

func borrowedReason(rule Rule, id string) string {
	if rule.ByOther {
		return fmt.Sprintf("it may be the request of %s, for which the policy rule `%s` asks someone else. Call that tool", id, rule.Name())
	}
	if rule.When == "" {
		return fmt.Sprintf("it may be the request of another source's tool, which the policy rule `%s` denies", rule.Name())
	}
	return fmt.Sprintf("it may be the request of %s, which the policy rule `%s` may deny. Call that tool, so that the condition can be checked", id, rule.Name())
}

// mayCover reports whether a pattern could match some id in a namespace.
func mayCover(pattern, namespace string) bool {
	head, _, wild := strings.Cut(pattern, "*")
	return strings.HasPrefix(pattern+".", namespace+".") || wild && strings.HasPrefix(namespace, head)
}

// sameMethod takes a HEAD for a GET, since most servers run the same code for both.
func sameMethod(a, b string) bool {
	isRead := func(method string) bool { return method == http.MethodGet || method == http.MethodHead }
	return a == b || isRead(a) && isRead(b)
}

func (r freeRequest) mayFit(template string) bool {
	_, tidied := r.source.Readings(template)
	return route.Fits(template, r.facts.EscapedPath) || slices.ContainsFunc(r.readings, func(path string) bool { return route.MayFit(tidied[0], path) })
}

// closestFit counts the literals of the operation that the request plainly is. So a deny on
// /orders/{id} leaves /orders/search and /orders/7/notes alone, if the document has those.
func (r freeRequest) closestFit(source routedSource, tools []sources.Tool) (most int) {
	// An odd spelling may be in a variable for one server and change the route for another.
	if len(r.readings) > 1 || r.readings[0] != strings.TrimSuffix(r.facts.Path, "/") || strings.Count(r.facts.Path, "/") != strings.Count(r.facts.EscapedPath, "/") {
		return 0
	}
	for _, tool := range tools {
		if !sameMethod(tool.Method, r.facts.Method) {
			continue
		}
		origin, templates, _ := source.Routes(tool) // one that can't be read excuses nothing
		for _, template := range templates {
			if r.goesTo(origin) && route.Fits(template, r.facts.EscapedPath) {
				most = max(most, route.Literals(template))
			}
		}
	}
	return most
}

// mayHold reports whether a deny on another source's tool could apply. The request doesn't have that tool's
// arguments, so a condition that may read them always could. So could one on the request, unless sameRequest.
func (r freeRequest) mayHold(rule Rule, id string, sameRequest bool) bool {
	reads := func(name string) bool { return strings.Contains(rule.When, name) }
	if rule.When == "" || reads("args") || !sameRequest && (reads("path") || reads("method")) {
		return true
	}
	facts := r.facts.Copy()
	facts.Tool = id
	methods := []string{facts.Method}
	if facts.Method == http.MethodHead {
		methods = append(methods, http.MethodGet)
	}
	for _, facts.Method = range methods {
		for _, facts.Path = range append([]string{r.facts.Path}, r.readings...) {
			if holds, err := r.rules.Holds(rule.When, facts); holds || err != nil {
				return true
			}
		}
	}
	return false
}
