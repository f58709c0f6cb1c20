// Package summary describes many calls in a few lines: how many go to each tool,
// what those share, what varies, and which of them differ from the rest.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Call is one of the calls. Its arguments and options are JSON.
type Call struct {
	Tool, Method, URL, Action string
	Arguments, Options        []byte
	// Only a [Table] looks at these. Request is the whole request.
	Caution, Request string
}

// A group is the calls to one tool.
type group struct {
	heading string
	numbers []int // each call's place among all, from 1
	fields  []*field
	byName  map[string]*field
	lines   []line
}

// A line says one thing of a field. Those of a lower rank are kept first.
type line struct {
	rank int
	text string
}

const (
	oddRank = iota
	mixedRank
	sharedRank
	variedRank
)

// Of describes the calls in at most limit bytes, and says how much it leaves out.
func Of(calls []Call, limit int) string {
	groups := groupsOf(calls)
	const reserved = len("\n  and 99999 more fields")
	room, shown := limit, make([]int, len(groups))
	for _, g := range groups {
		room -= len(g.heading) + reserved
	}
	// What is odd comes first. The groups take turns, so that one with many fields can't crowd out another.
	for _, rank := range []int{oddRank, variedRank} {
		for added := true; added; {
			added = false
			for i, g := range groups {
				if next := shown[i]; next < len(g.lines) && g.lines[next].rank <= rank && len(g.lines[next].text) <= room {
					room, shown[i], added = room-len(g.lines[next].text), next+1, true
				}
			}
		}
	}
	var b strings.Builder
	for i, g := range groups {
		b.WriteString(g.heading)
		for _, l := range g.lines[:shown[i]] {
			b.WriteString(l.text)
		}
		if left := len(g.lines) - shown[i]; left > 0 {
			fmt.Fprintf(&b, "\n  and %d more fields", left)
		}
	}
	return clip(strings.TrimPrefix(b.String(), "\n"), limit)
}

func groupsOf(calls []Call) (groups []*group) {
	byTool := map[string]*group{}
	for i, call := range calls {
		g := byTool[call.Tool]
		if g == nil {
			g = &group{heading: call.Tool, byName: map[string]*field{}}
			byTool[call.Tool], groups = g, append(groups, g)
		}
		g.numbers = append(g.numbers, i+1)
		if origin, err := outbound.ParseOrigin(call.URL); err == nil {
			g.add("(request)", sources.Value{Kind: sources.String, Text: call.Method + " " + origin})
		}
		if call.Action != "" {
			g.add("(action)", sources.Value{Kind: sources.String, Text: call.Action})
		}
		g.addJSON("", call.Arguments)
		g.addJSON("(option) ", call.Options)
	}
	for _, g := range groups {
		g.heading = fmt.Sprintf("\n\n%d × %s", len(g.numbers), clip(toolsproxy.Visible(g.heading), 100))
		for _, f := range g.fields {
			rank, text := f.describe(g.numbers)
			g.lines = append(g.lines, line{rank, "\n  " + clip(toolsproxy.Visible(f.name), 60) + ": " + text})
		}
		slices.SortStableFunc(g.lines, func(a, b line) int { return cmp.Compare(a.rank, b.rank) })
	}
	return groups
}

func (g *group) addJSON(prefix string, data []byte) {
	if value, err := sources.ParseValue(data); err == nil {
		g.addMembers(prefix, value, 0)
	}
}

func (g *group) addMembers(prefix string, object sources.Value, depth int) {
	const maxDepth, maxMembers = 4, 200
	for _, member := range object.Members {
		if n := len(member.Value.Members); n > 0 && n <= maxMembers && depth < maxDepth {
			g.addMembers(prefix+member.Name+".", member.Value, depth+1)
		} else {
			g.add(prefix+member.Name, member.Value)
		}
	}
}

func (g *group) add(name string, value sources.Value) { g.addValue(name, string(value.JSON())) }

// addValue notes a value of the group's latest call. Two paths can spell one name, and both values then count.
func (g *group) addValue(name, value string) {
	f, call := g.byName[name], len(g.numbers)-1
	if f == nil {
		f = &field{name: name, values: map[int]string{}}
		g.byName[name], g.fields = f, append(g.fields, f)
	}
	if f.values[call] != "" {
		f.values[call] += " and "
	}
	f.values[call] += value
}

// clip shortens text to at most limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:max(0, limit-len("…"))], "") + "…"
}
