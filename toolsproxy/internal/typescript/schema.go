package typescript

import (
	"cmp"
	"slices"

	"github.com/dotcall/dotcall/sources"
)

// A Resolver finds a named type, as [sources.Source.Type] does. It gives nil for an unknown one.
type Resolver = func(name string) *sources.Schema

// maxParts bounds the schemas that are merged into one.
const maxParts = 200

// bodyName is the argument that holds a request's body.
const bodyName = "body"

func lookUp(resolve Resolver, name string) *sources.Schema {
	if resolve == nil {
		return nil
	}
	return resolve(name)
}

// A merger folds Ref and AllOf into one schema. Alternatives stay apart.
type merger struct {
	resolve   Resolver
	merged    sources.Schema
	choices   [][]*sources.Schema
	refs      []string
	parts     int
	writeOnly bool
}

func merge(resolve Resolver, schema *sources.Schema) *merger {
	m := &merger{resolve: resolve}
	m.add(schema)
	return m
}

func (m *merger) add(s *sources.Schema) {
	if m.parts++; s == nil || m.parts > maxParts {
		return
	}
	m.addOwn(s)
	if s.Ref != "" && !slices.Contains(m.refs, s.Ref) {
		m.refs = append(m.refs, s.Ref)
		m.add(lookUp(m.resolve, s.Ref))
	}
	// What a type adds says more about it than what it inherits, so it comes first.
	for _, inherited := range [...]bool{false, true} {
		for _, part := range s.AllOf {
			if part != nil && inherited == (part.Ref != "") {
				m.add(part)
			}
		}
	}
}

func (m *merger) addOwn(s *sources.Schema) {
	to := &m.merged
	fill(&to.Types, s.Types)
	fill(&to.Enum, s.Enum)
	fill(&to.Default, s.Default)
	fill(&to.Example, s.Example)
	if to.Format == "" {
		to.Format = s.Format
	}
	to.Items = allOf(to.Items, s.Items)
	to.ReadOnly = to.ReadOnly || s.ReadOnly
	m.writeOnly = m.writeOnly || s.WriteOnly
	to.Additional = cmp.Or(to.Additional, s.Additional)
	to.Closed = to.Closed || s.Closed
	for _, name := range s.Required {
		// As in the argument check, a list that stands beside alternatives doesn't reach into them.
		if len(s.OneOf) == 0 || len(s.AllOf) > 0 || indexOf(s.Properties, name) >= 0 {
			to.Required = append(to.Required, name)
		}
	}
	earlier := len(to.Properties)
	for _, property := range s.Properties {
		if i := indexOf(to.Properties[:earlier], property.Name); i >= 0 {
			to.Properties[i].Schema = allOf(to.Properties[i].Schema, property.Schema)
		} else {
			to.Properties = append(to.Properties, property)
		}
	}
	if len(s.OneOf) > 0 {
		m.choices = append(m.choices, s.OneOf)
	}
}

// mergeFirstChoices merges in the first alternative of each choice, and says whether there were others.
func (m *merger) mergeFirstChoices() (others bool) {
	for len(m.choices) > 0 { // an alternative can add choices
		choice := m.choices[0]
		m.choices, others = m.choices[1:], others || len(choice) > 1
		m.add(choice[0])
	}
	return others
}

func fill[S ~[]E, E any](to *S, from S) {
	if len(*to) == 0 {
		*to = from
	}
}

func allOf(a, b *sources.Schema) *sources.Schema {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return &sources.Schema{AllOf: []*sources.Schema{a, b}}
}

func indexOf(properties []sources.Property, name string) int {
	return slices.IndexFunc(properties, func(p sources.Property) bool { return p.Name == name })
}

// typesOf gives a schema's types, or the one that its other keywords imply.
func typesOf(s *sources.Schema) []string {
	switch {
	case len(s.Types) > 0:
		return s.Types
	case len(s.Properties) > 0 || s.Additional != nil || len(s.Required) > 0:
		return []string{"object"}
	case s.Items != nil:
		return []string{"array"}
	}
	return nil
}

// isReadOnly looks through names, since documents often put the flag on the named type.
// A tool's own argument is sent even if it shares such a type, as ids in paths do.
func isReadOnly(resolve Resolver, object, property *sources.Schema) bool {
	switch {
	case property == nil || object.Closed:
		return false
	case property.Ref == "" && len(property.AllOf) == 0:
		return property.ReadOnly
	}
	return merge(resolve, property).merged.ReadOnly
}

// maxInlineEnum is the longest enum that is worth repeating to spare a name.
const maxInlineEnum = 8

// inlined puts a small named type, such as a string with a description, in its name's place.
func inlined(resolve Resolver, s *sources.Schema) *sources.Schema {
	if s == nil || s.Ref == "" {
		return s
	}
	named := lookUp(resolve, s.Ref)
	if named == nil || !isSmall(named) {
		return s
	}
	small := *named
	small.Description = cmp.Or(s.Description, named.Description)
	small.Nullable = s.Nullable || named.Nullable
	small.ReadOnly = s.ReadOnly || named.ReadOnly
	small.WriteOnly = s.WriteOnly || named.WriteOnly
	small.Deprecated = s.Deprecated || named.Deprecated
	return &small
}

func isSmall(s *sources.Schema) bool {
	return s == nil || s.Ref == "" && len(s.Properties)+len(s.AllOf)+len(s.OneOf) == 0 && len(s.Enum) <= maxInlineEnum &&
		isSmall(s.Items) && isSmall(s.Additional)
}

// leadsTo reports whether a schema refers to a named type other than through
// an object or an array. TypeScript refuses an alias that refers to itself in that way.
func leadsTo(resolve Resolver, s *sources.Schema, name string, throughAllOf bool) bool {
	seen := map[string]bool{}
	for queue := []*sources.Schema{s}; len(queue) > 0; queue = queue[1:] {
		switch s := queue[0]; {
		case s == nil:
		case s.Ref == name:
			return true
		case s.Ref == "":
			queue = append(queue, s.OneOf...)
			if throughAllOf {
				queue = append(queue, s.AllOf...)
			}
		case !seen[s.Ref]:
			seen[s.Ref] = true
			queue = append(queue, lookUp(resolve, s.Ref))
		}
	}
	return false
}
