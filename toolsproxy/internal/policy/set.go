package policy

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
)

// A Set is the rules at one revision. It is safe for concurrent use.
type Set struct {
	// All is in the order of precedence: the first that applies to a call decides it.
	All []Rule
	// UsesRecent says that a condition may read recent.sources.
	UsesRecent bool

	hiding   []Rule
	byTool   sync.Map // a tool's id to its matching
	compiled sync.Map // a condition's text to a func() condition.Condition
}

// NewSet puts any deny first, and then the guards: each ask of someone else, and each with a condition. Among the rest, the pattern
// with the most literal characters wins, then a rule with a condition or a caller, and then an ask.
func NewSet(rules []Rule) *Set {
	s := &Set{All: slices.Clone(rules)}
	sortRules(s.All, literal)
	for _, rule := range s.All {
		if rule.Action == Deny && rule.When == "" {
			s.hiding = append(s.hiding, rule)
		}
		s.UsesRecent = s.UsesRecent || condition.UsesRecent(rule.When)
	}
	return s
}

func literal(r Rule) int { return len(r.Pattern) - strings.Count(r.Pattern, "*") }

func sortRules(rules []Rule, literal func(Rule) int) {
	first := func(a, b bool) int { return map[bool]int{true: -1}[a] - map[bool]int{true: -1}[b] }
	slices.SortStableFunc(rules, func(a, b Rule) int {
		if a.Action == Deny || b.Action == Deny {
			return cmp.Or(first(a.Action == Deny, b.Action == Deny), first(a.When == "", b.When == ""))
		}
		return cmp.Or(first(a.ByOther, b.ByOther), first(IsGuard(a), IsGuard(b)), literal(b)-literal(a), first(a.When+a.Caller != "", b.When+b.Caller != ""), first(a.Action == Ask, b.Action == Ask))
	})
}

// IsGuard reports whether a rule beats every allow, and every earlier answer for the run.
func IsGuard(r Rule) bool { return r.Action == Ask && (r.When != "" || r.ByOther) }

// Who is the name of a caller, and that of the person it belongs to, if any.
type Who struct {
	Name, Person  string
	NamedByMember bool
}

// IsFor reports whether a rule is for a caller. A deny or an ask for a person holds
// for their tokens and schedules too, or they could get round it by making one.
// And since a member can pick a name to fit a condition, an allow that reads the name doesn't hold for such a caller.
func IsFor(r Rule, caller Who) bool {
	if caller.NamedByMember && r.Action == Allow && r.Caller == "" && readsCaller(r.When) {
		return false
	}
	return r.Caller == "" || r.Caller == caller.Name || r.Caller == caller.Person && r.Action != Allow
}

func readsCaller(when string) bool {
	return slices.Contains(strings.FieldsFunc(when, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }), "caller")
}

// HidesAny reports whether [Set.Hides] can be true for a caller.
func (s *Set) HidesAny(caller Who) bool {
	return slices.ContainsFunc(s.hiding, func(r Rule) bool { return IsFor(r, caller) })
}

// Hides reports whether a tool is denied to a caller, whatever its arguments.
func (s *Set) Hides(caller Who, namespace string, tool *sources.Tool) bool {
	return slices.ContainsFunc(s.hiding, func(r Rule) bool { return IsFor(r, caller) && Matches(r, namespace, tool) })
}

// condition compiles a condition on its first use.
func (s *Set) condition(when string) condition.Condition {
	compile, ok := s.compiled.Load(when)
	if !ok {
		compile, _ = s.compiled.LoadOrStore(when, sync.OnceValue(func() condition.Condition { return condition.Stored(when) }))
	}
	return compile.(func() condition.Condition)()
}

// Holds evaluates a condition.
func (s *Set) Holds(when string, call *condition.Call) (bool, error) {
	return new(s.condition(when)).Holds(call)
}

// A matching is the rules whose pattern matches a tool, each with its condition.
type matching struct {
	rules      []Rule
	conditions func() []condition.Condition
}

func (s *Set) matching(namespace string, tool *sources.Tool) matching {
	if len(s.All) == 0 {
		return matching{}
	}
	id := namespace + "." + tool.Name
	if cached, ok := s.byTool.Load(id); ok {
		return cached.(matching)
	}
	var rules []Rule
	for _, rule := range s.All {
		if Matches(rule, namespace, tool) {
			rules = append(rules, rule)
		}
	}
	if tool.Readable != "" { // its two ids are equally exact, and no other pattern is more so
		sortRules(rules, func(r Rule) int {
			if IsReadableID(r.Pattern, namespace, tool) {
				return len(id)
			}
			return min(literal(r), len(id))
		})
	}
	m := matching{rules, sync.OnceValue(func() []condition.Condition {
		conditions := make([]condition.Condition, len(rules))
		for i, rule := range rules {
			if rule.When != "" {
				conditions[i] = s.condition(rule.When)
			}
		}
		condition.Pack(conditions)
		return conditions
	})}
	s.byTool.Store(id, m)
	return m
}

// For lists the rules whose pattern matches a tool, in the order of precedence.
func (s *Set) For(namespace string, tool *sources.Tool) []Rule {
	return s.matching(namespace, tool).rules
}

// A Decision is what the rules say of one call.
type Decision struct {
	// Rule is nil if none applies.
	Rule *Rule
	// Unchecked says why its condition couldn't be checked, if it applies for that reason.
	Unchecked error
	// Passed lists the first few rules that would have won, had their condition held.
	Passed []Rule
}

// Decide picks the rule for a call. If that is nil, no condition is evaluated, and none holds.
// One that can't be checked makes a deny or an ask apply, and an allow not.
func (s *Set) Decide(caller Who, namespace string, tool *sources.Tool, call func() *condition.Call) (d Decision) {
	const listed = 5
	m := s.matching(namespace, tool)
	var facts *condition.Call
	var conditions []condition.Condition
	for i := range m.rules {
		rule := &m.rules[i]
		if !IsFor(*rule, caller) {
			continue
		}
		holds, err := rule.When == "", error(nil)
		if !holds && call != nil {
			if facts == nil {
				facts, conditions = call(), m.conditions()
			}
			holds, err = conditions[i].Holds(facts)
		}
		if holds || err != nil && rule.Action != Allow {
			d.Rule, d.Unchecked = new(*rule), err
			return d
		}
		if len(d.Passed) < listed && (call == nil || rule.Action == Allow) {
			d.Passed = append(d.Passed, *rule)
		}
	}
	return d
}
