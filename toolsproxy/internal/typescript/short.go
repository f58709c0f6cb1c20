package typescript

import (
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// shortType gives an argument's type in a few characters. It looks through names,
// since a caller needs to know that a ZoneId is a string.
func (s *signature) shortType(schema *sources.Schema) (e expr) {
	if s.work++; s.work > maxShortTypeWork {
		return e
	}
	m := merge(s.resolve, schema)
	if values := literals(&m.merged, maxShortType/4); len(values) > 0 {
		return shortEnum(values, len(m.merged.Enum))
	}
	types := typesOf(&m.merged)
	if len(types) == 0 && len(m.choices) > 0 {
		for _, alternative := range m.choices[0] {
			e.add(s.shortType(alternative).terms...)
		}
		return shorten(e)
	}
	if example, ok := sample(m.merged.Example, ""); ok && len(types) == 0 {
		types = []string{example.Kind.String()}
	}
	for _, name := range types {
		switch name {
		case "object":
			e.add(shortObject(m.merged.Required))
		case "array":
			e.add(arrayOf(s.shortType(m.merged.Items)))
		case "bytes":
			e.add("Blob")
		default:
			e.add(primitive(name))
		}
	}
	return e
}

func shortEnum(values []string, count int) expr {
	if count > len(values) {
		values = append(values, ellipsis)
	}
	if e := shorten(expr{terms: values}); len(e.terms[0]) <= maxShortType {
		return e
	}
	return single(typeOfLiteral(values[0]))
}

func shorten(e expr) expr {
	length := 0
	for i, term := range e.terms {
		if length += len(term) + len(" | "); length > maxShortType && i > 0 {
			return expr{terms: append(e.terms[:i], ellipsis)}
		}
	}
	return e
}

func shortObject(names []string) string {
	var shown []string
	length := 0
	for _, name := range names {
		if length += len(name) + len(", "); length > maxShortType*2/3 {
			break
		}
		shown = append(shown, key(name))
	}
	if len(shown) == 0 {
		return "object"
	}
	return "{" + strings.Join(shown, ", ") + ", " + ellipsis + "}"
}

// result names the output. It reads named types, which is slow, only where they likely hide an envelope.
func (s *signature) result(d *sources.Description) string {
	output := d.Output
	if output == nil {
		return unknownType
	}
	if d.Pages || len(output.AllOf) > 0 {
		if merged := &merge(s.resolve, output).merged; len(merged.Properties) > 0 {
			output = merged
		}
	}
	if len(output.Properties) > 0 {
		return shortResult(output.Properties)
	}
	out := printer{view: received, detail: detail{members: 3, enum: 3}}
	text := strings.ReplaceAll(out.expr(output, place{}).String(), cutObject, "object")
	switch {
	case len(text) <= maxShortType:
		return text
	case strings.HasSuffix(text, "[]"):
		return "object[]"
	}
	return "object"
}

// shortResult puts arrays first, since they are what an envelope holds.
func shortResult(properties []sources.Property) string {
	var arrays, others []string
	for _, property := range properties {
		if property.Schema != nil && (property.Schema.Items != nil || len(property.Schema.AllOf) > 0) {
			arrays = append(arrays, property.Name)
		} else {
			others = append(others, property.Name)
		}
	}
	return shortObject(append(arrays, others...))
}
