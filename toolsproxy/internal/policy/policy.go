// Package policy matches tool ids against patterns and picks the rule that decides.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
)

// An Action is what a rule does to a call.
type Action string

// The actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// A Rule gives an action to the ids that match a pattern.
type Rule struct {
	Pattern string `json:"pattern"`
	Action  Action `json:"action"`
	// When, if set, is a condition on the call, in CEL.
	When string `json:"when,omitempty"`
	// Caller, if set, is the name of the one caller that the rule is for.
	Caller string `json:"caller,omitempty"`
	// ByOther makes an ask one that only someone other than the caller can approve.
	ByOther bool `json:"byOther,omitempty"`
}

// Effect is the action in words.
func (r Rule) Effect() string {
	if r.ByOther {
		return "ask someone else"
	}
	return string(r.Action)
}

// Name tells the rule from all others, whatever its action.
func (r Rule) Name() string {
	name := r.Pattern
	if r.Caller != "" {
		name += " for " + r.Caller
	}
	if r.When != "" {
		name += " when " + r.When
	}
	return name
}

// Tidy returns the rule as it is stored. A caller with no kind before it is a token.
func (r Rule) Tidy() Rule {
	r.When, r.Caller = strings.TrimSpace(r.When), strings.TrimSpace(r.Caller)
	if !slices.Contains([]string{"", "local", "console"}, r.Caller) && !strings.Contains(r.Caller, ":") {
		r.Caller = "token:" + r.Caller
	}
	return r
}

// Check reports what is wrong with a rule.
func (r Rule) Check() error {
	if r.Action != Allow && r.Action != Ask && r.Action != Deny {
		return fmt.Errorf("%q is not an action: use allow, ask or deny", r.Action)
	}
	if r.ByOther && r.Action != Ask {
		return fmt.Errorf("only a rule that asks can require someone else's approval, and this one says %s", r.Action)
	}
	if len(r.Caller) > 500 || strings.ContainsAny(r.Caller, "*\x00") {
		return fmt.Errorf("%.80q is not a caller: give one name, as the list of runs shows it, like token:ci", r.Caller)
	}
	if r.When != "" {
		if _, err := condition.Compile(r.When); err != nil {
			return err
		}
	}
	return CheckPattern(r.Pattern)
}

// CheckPattern refuses a pattern that no id could match.
func CheckPattern(pattern string) error {
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("*._-$", r)
	}
	if strings.Contains("."+pattern+".", "..") || strings.ContainsFunc(pattern, foreign) {
		return fmt.Errorf("%q is not a pattern: write a tool id, with * for any part, like github.repos.*", pattern)
	}
	if strings.HasPrefix(pattern, "tools.") && strings.Count(pattern, ".") > 2 {
		return fmt.Errorf("%q starts with \"tools.\", which is not part of an id: write %s", pattern, strings.TrimPrefix(pattern, "tools."))
	}
	return nil
}

// Matches reports whether a rule's pattern covers a tool. A deny or an ask on one of the
// tool's aliases does too, since the rule may have been written where the tool had that name.
func Matches(rule Rule, namespace string, tool *sources.Tool) bool {
	matches := func(name string) bool {
		id := namespace + "." + name
		return Match(rule.Pattern, id) || rule.Action == Deny && Match(fold(rule.Pattern), fold(id))
	}
	if matches(tool.Name) || IsReadableID(rule.Pattern, namespace, tool) {
		return true
	}
	return rule.Action != Allow && (slices.ContainsFunc(tool.Aliases, matches) || tool.Readable != "" && Match(rule.Pattern, namespace+"."+tool.Readable))
}

// IsReadableID reports whether a pattern is a tool's readable id, in full. That is the only way to grant
// something by that id, or else a * could match words of the path that its author never saw in an id.
func IsReadableID(pattern, namespace string, tool *sources.Tool) bool {
	return tool.Readable != "" && pattern == namespace+"."+tool.Readable
}

// InScope reports whether any of a token's patterns covers a tool.
func InScope(patterns []string, namespace string, tool *sources.Tool) bool {
	return MatchAny(patterns, namespace+"."+tool.Name) || tool.Readable != "" && slices.Contains(patterns, namespace+"."+tool.Readable)
}

// Grants is [Names] for a source's patterns that widen what may be done, such as include.
func Grants(patterns []string, namespace string, tool *sources.Tool) bool {
	return Names(patterns, namespace, tool.Name) ||
		tool.Readable != "" && (slices.Contains(patterns, tool.Readable) || slices.Contains(patterns, namespace+"."+tool.Readable))
}

// Limits is [Names] for a source's patterns that narrow what may be done, such as exclude. Any of the tool's names counts.
func Limits(patterns []string, namespace string, tool *sources.Tool) bool {
	return Names(patterns, namespace, tool.Name, tool.Aliases...) || tool.Readable != "" && Names(patterns, namespace, tool.Readable)
}

// fold makes delete_file and deleteFile the same after the namespace, so that
// a deny written in the document's own spelling still holds.
func fold(id string) string {
	start := strings.IndexAny(id, ".*") + 1
	if start == 0 {
		return id
	}
	return id[:start] + strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, id[start:])
}

// Match reports whether a pattern covers an id. A * stands for any run of
// characters, dots included, and a source or group covers all that is in it.
func Match(pattern, id string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	id, ok := strings.CutPrefix(id, head)
	if !ok || !wild {
		return ok && (id == "" || id[0] == '.')
	}
	for {
		piece, later, more := strings.Cut(rest, "*")
		if !more {
			return strings.HasSuffix(id, piece) || strings.Contains(id, piece+".")
		}
		if _, id, ok = strings.Cut(id, piece); !ok {
			return false
		}
		rest = later
	}
}

// MatchAny reports whether any of the patterns covers an id.
func MatchAny(patterns []string, id string) bool {
	for _, pattern := range patterns {
		if Match(pattern, id) {
			return true
		}
	}
	return false
}

// Names reports whether any of a source's own patterns, which may leave out the namespace, covers a tool under one of its names.
func Names(patterns []string, namespace, name string, aliases ...string) bool {
	covers := func(name string) bool { return MatchAny(patterns, name) || MatchAny(patterns, namespace+"."+name) }
	return len(patterns) > 0 && (covers(name) || slices.ContainsFunc(aliases, covers))
}
