package typescript

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// onlyObserved reports whether a tool's answers say more than its document, which then says next to nothing.
func onlyObserved(d *sources.Description, resolve Resolver) bool {
	if d.Observed == nil {
		return false
	}
	declared := merge(resolve, d.Output)
	return isOpen(declared) && (len(declared.merged.Types) == 0 || hasFields(d.Observed))
}

// isOpen is true of a schema that names no member and no alternative, even for its items.
func isOpen(m *merger) bool {
	s := &m.merged
	return len(m.choices)+len(s.Properties)+len(s.Enum) == 0 && m.parts <= maxParts &&
		(s.Items == nil || s.Items.Ref == "" && isOpen(merge(m.resolve, s.Items))) && (s.Additional == nil || len(typesOf(s.Additional)) == 0 && s.Additional.Ref == "")
}

func hasFields(s *sources.Schema) bool {
	return s != nil && (len(s.Properties) > 0 || hasFields(s.Items) || hasFields(s.Additional))
}

// A comparison lists where answers went against a document, and apart from that what it left out.
type comparison struct {
	resolve          Resolver
	against, missing []string
}

func compare(d *sources.Description, resolve Resolver) *comparison {
	c := &comparison{resolve: resolve}
	if d.Observed != nil {
		c.walk("Output", d.Output, d.Observed)
	}
	return c
}

// walk ends with the observed schema, which is small.
func (c *comparison) walk(path string, schema, seen *sources.Schema) {
	m := merge(c.resolve, schema)
	declared := &m.merged
	if seen == nil || len(seen.Types) == 0 || len(m.choices) > 0 || m.parts > maxParts {
		return
	}
	types := typesOf(declared)
	unexpected := func(name string) bool {
		return !slices.Contains(types, name) && (name != "number" || !slices.Contains(types, "integer")) && (name != "string" || !slices.Contains(types, "bytes"))
	}
	switch {
	case len(types) > 0 && slices.ContainsFunc(seen.Types, unexpected):
		c.against = append(c.against, path+": "+brief(seen))
		return
	case isOpen(m) && hasFields(seen):
		c.missing = append(c.missing, path+": "+brief(seen))
		return
	}
	c.walk(path+"[]", declared.Items, seen.Items)
	for _, name := range declared.Required {
		if i := indexOf(declared.Properties, name); i >= 0 && len(seen.Properties) > 0 && seen.Additional == nil && !slices.Contains(seen.Required, name) && !merge(c.resolve, declared.Properties[i].Schema).writeOnly {
			c.missing = append(c.missing, path+"."+name+" may be absent")
		}
	}
	for _, property := range seen.Properties {
		if i := indexOf(declared.Properties, property.Name); i >= 0 {
			c.walk(path+"."+property.Name, declared.Properties[i].Schema, property.Schema)
		} else if len(declared.Properties) > 0 && declared.Additional == nil {
			c.missing = append(c.missing, path+"."+property.Name+": "+brief(property.Schema))
		}
	}
}

func brief(s *sources.Schema) string {
	out := printer{view: received, detail: detail{depth: 2, members: 12}}
	return strings.Join(strings.Fields(out.expr(s, place{}).String()), " ")
}

// note is a comment of at most so many bytes, or "" if the document was right.
func (c *comparison) note(room int) string {
	all := slices.Concat(c.against, c.missing)
	if len(all) == 0 {
		return ""
	}
	return "// Observed in answers, unlike the document: " + Brief(strings.Join(all, "; "), room) + "\n"
}
