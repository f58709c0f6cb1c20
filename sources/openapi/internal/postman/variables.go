package postman

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// An entry is a variable, a header, a query parameter or a form field.
type entry struct {
	key, value string
	disabled   bool
	bare       bool // it has no value, not even an empty one, as in ?acl
	fields     rawjson.Fields
}

// entries reads a list of them. Headers may also be lines of text.
func entries(raw rawjson.Value) (list []entry) {
	for _, item := range raw.List() {
		if f := item.Fields(); item.IsObject() {
			key := cmp.Or(f["key"].Text(), f["id"].Text(), f["name"].Text())
			list = append(list, entry{strings.TrimSpace(key), f["value"].Text(), f["disabled"].Flag() || f["enabled"].Text() == "false", f["value"].IsNull(), f})
		}
		for line := range strings.Lines(item.Text()) {
			line, disabled := strings.CutPrefix(line, "//")
			if key, value, ok := strings.Cut(line, ":"); ok {
				list = append(list, entry{key: strings.TrimSpace(key), value: strings.TrimSpace(value), disabled: disabled})
			}
		}
	}
	return list
}

func parseQuery(query string) (list []entry) {
	for pair := range strings.SplitSeq(query, "&") {
		if key, value, assigns := strings.Cut(pair, "="); key != "" {
			list = append(list, entry{key: key, value: value, bare: !assigns})
		}
	}
	return list
}

// unescape leaves text with a stray % as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// variables are those of an item, and behind them those of the folders around it.
type variables struct {
	values map[string]string
	outer  *variables
}

var reference = pattern(`\{\{[^{}]+\}\}`)

func nameIn(reference string) string { return strings.Trim(reference, "{} ") }

func (v *variables) with(raw rawjson.Value) *variables {
	inner := &variables{values: map[string]string{}, outer: v}
	for _, e := range entries(raw) {
		if !e.disabled {
			inner.values[e.key] = strings.TrimSpace(e.value)
		}
	}
	return inner
}

func (v *variables) value(name string) string {
	for ; v != nil; v = v.outer {
		if value := v.values[name]; value != "" {
			return value
		}
	}
	return ""
}

// expand fills in the variables that have a value and that allow accepts. The others stay as {{name}},
// and so do those past a budget, since variables can refer to each other without end.
func (v *variables) expand(text string, allow func(name string) bool) string {
	const maxRounds = 8
	budget := 2 << 10
	for round := 0; round < maxRounds && strings.Contains(text, "{{"); round++ {
		before := budget
		text = reference().ReplaceAllStringFunc(text, func(match string) string {
			value := v.value(nameIn(match))
			if !allow(nameIn(match)) || value == "" || len(value) > budget {
				return match
			}
			budget -= len(value)
			return value
		})
		if budget == before {
			break
		}
	}
	return text
}
