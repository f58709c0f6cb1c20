package toolsproxy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

// How many characters a source's list of groups may take, in a search and in an overview.
const groupsBudget, overviewBudget = 6000, 1000

// overviewIDs is how many ids an overview has.
const overviewIDs = 5

func (v *view) listSources(caller Caller) *Found {
	found := &Found{Items: []Item{}, Sources: v.sources(caller)}
	if len(found.Sources) == 0 {
		found.Hint = "There are no sources yet. The tools that add one are in the source executor."
	}
	for name := range v.builtins.scripts {
		if v.shows(caller, builtinNamespace, &sources.Tool{Name: name, ReadOnly: true}) {
			found.Hint = `There are saved scripts, which the query "executor.saved.*" lists.`
			break
		}
	}
	return found
}

// countGroups counts tools by group, and names the groups from the largest down.
// If there is no room for all, the smallest have no count.
func countGroups(tools []sources.Tool, budget int) (groups map[string]int, names []string) {
	groups = map[string]int{}
	for _, tool := range tools {
		if group, _, ok := strings.Cut(tool.Name, "."); ok {
			groups[group]++
		}
	}
	names = slices.SortedFunc(maps.Keys(groups), func(a, b string) int { return cmp.Or(groups[b]-groups[a], strings.Compare(a, b)) })
	for _, name := range names {
		if budget -= len(name) + len(`"":10,`); budget < 0 {
			delete(groups, name)
		}
	}
	return groups, names
}

// An Overview is a first look at what a caller may use of a source.
//
// Deprecated: for use inside dotcall only.
type Overview struct {
	Groups     map[string]int `json:"groups,omitempty"`
	MoreGroups int            `json:"moreGroups,omitempty"` // for which there was no room
	IDs        []string       `json:"ids,omitempty"`
}

// Overview gives a source's groups and a few ids, from the largest groups first. It is empty if the source can't be read.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Overview(ctx context.Context, caller Caller, namespace string) Overview {
	v, err := p.current(ctx)
	if err != nil {
		return Overview{}
	}
	tools, _ := v.shown(caller, namespace)
	groups, names := countGroups(tools, overviewBudget)
	o := Overview{Groups: groups, MoreGroups: len(names) - len(groups)}
	add := func(tool *sources.Tool) {
		if id := namespace + "." + shownName(tool); len(o.IDs) < overviewIDs && !slices.Contains(o.IDs, id) {
			o.IDs = append(o.IDs, id)
		}
	}
	for _, group := range names[:min(len(names), overviewIDs)] {
		add(&tools[slices.IndexFunc(tools, func(tool sources.Tool) bool { return strings.HasPrefix(tool.Name, group+".") })])
	}
	for i := range min(len(tools), overviewIDs) {
		add(&tools[i])
	}
	return o
}

func (v *view) listGroups(caller Caller, namespace string, found *Found) error {
	tools, err := v.shown(caller, namespace)
	if err != nil {
		return err
	}
	groups, names := countGroups(tools, groupsBudget)
	if len(names) == 0 {
		return nil
	}
	found.Hint = fmt.Sprintf("The query %q lists one group.", namespace+"."+names[0]+".*")
	if more := len(names) - len(groups); more > 0 {
		found.Hint += fmt.Sprintf(" %d smaller groups are not shown.", more)
	}
	found.Groups = groups
	return nil
}

// groupIn reads a query such as "shop.orders" or "orders.*" as the start of the ids that it lists.
func (v *view) groupIn(caller Caller, s Search) (prefix string, ok bool) {
	text := strings.TrimPrefix(s.Query, "tools.")
	if !strings.Contains(text, ".") || strings.Contains(text, " ") {
		return "", false
	}
	text = strings.TrimRight(text, ".*") + "."
	for _, prefix := range []string{text, s.Source + "." + text} {
		namespace, group, _ := strings.Cut(prefix, ".")
		tools, _ := v.shown(caller, namespace) // the search that follows reports why
		if slices.ContainsFunc(tools, func(tool sources.Tool) bool { return strings.HasPrefix(tool.Name, group) }) {
			return prefix, true
		}
	}
	return "", false
}

// advise says what to try after a search that gave nothing.
func (p *Proxy) advise(v *view, caller Caller, s Search, total int) string {
	if total > 0 {
		return fmt.Sprintf("The offset is past the last of %d hits.", total)
	}
	first := func(wider Search) string {
		wider.Offset, wider.Limit = 0, 1
		indexes, _, _ := p.indexesFor(v, caller, wider) // advice can do without a source that can't be read
		if hits, _ := search.Find(indexes, v.query(caller, wider)); len(hits) > 0 {
			return idOf(hits[0])
		}
		return ""
	}
	if s.Method != "" {
		if id := first(Search{Query: s.Query, Source: s.Source}); id != "" {
			return fmt.Sprintf("Leave out the method: there are hits without it, such as %s.", id)
		}
	}
	if s.Source != "" && s.Query != "" {
		if id := first(Search{Query: s.Query}); id != "" {
			return fmt.Sprintf("Leave out the source: others have hits, such as %s.", id)
		}
	}
	if len(v.sources(caller)) == 0 {
		return v.listSources(caller).Hint
	}
	return "Try other words for the thing itself, or give a source alone to see its groups and tools. " +
		"A source and code search the document itself. The tools that add a source are in the source executor."
}
