package arguments

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

const (
	maxWarnings = 5
	maxListed   = 12 // right names or values in a warning that has no nearest one
)

// A missFinder walks arguments that passed the check. It warns only of what none of the alternatives allows.
type missFinder struct {
	*checker
	warnings []string
	told     []string // the warnings, without their indexes
}

func (c *checker) nearMisses(input *sources.Schema, args sources.Value) []string {
	c.steps = baseSteps + stepsPerValue*size(args)
	f := missFinder{checker: c}
	f.walk([][]*sources.Schema{{input}}, args, nil)
	return f.warnings
}

// walk looks at a value that may fit any of the choices, each of which is the schemas that apply together.
func (f *missFinder) walk(choices [][]*sources.Schema, v sources.Value, at *path) {
	if v.Kind == sources.Null || len(f.warnings) == maxWarnings || f.isUnknown != nil && f.isUnknown(v) {
		return
	}
	var ways []*shape
	for _, schemas := range choices {
		ways = f.appendWays(ways, f.shapeOf(nil, schemas...), v)
	}
	switch {
	case len(ways) == 0 || f.steps <= 0:
	case isScalar(v):
		f.scalar(ways, v, at)
	case v.Kind == sources.Object:
		for _, member := range v.Members {
			f.member(ways, member, at)
		}
	case v.Kind == sources.Array:
		elements := make([][]*sources.Schema, len(ways))
		for i, way := range ways {
			elements[i] = way.items()
		}
		for i, item := range v.Items {
			f.walk(elements, item, at.item(i))
		}
	}
}

// appendWays adds a shape for each alternative that takes the value's type, with the parts of its outer shapes in it.
func (f *missFinder) appendWays(ways []*shape, s *shape, v sources.Value) []*shape {
	if !s.types().admits(v) || s.outer != nil && s.isOnlyNull() {
		return ways
	}
	if !s.hasAlternatives() {
		way := &shape{}
		for in := s; in != nil && len(s.parts) > 0; in = in.outer { // a shape without parts allows anything
			way.parts = append(way.parts, in.parts...)
		}
		return append(ways, way)
	}
	for _, part := range s.parts {
		for _, alternative := range part.OneOf {
			ways = f.appendWays(ways, f.shapeOf(s, alternative), v)
		}
	}
	return ways
}

func (s *shape) isOnlyNull() bool {
	return len(s.parts) == 1 && s.parts[0].Nullable && s.types() == 0 && len(s.parts[0].Enum)+len(s.parts[0].Properties)+len(s.parts[0].OneOf) == 0
}

func (f *missFinder) scalar(ways []*shape, v sources.Value, at *path) {
	for _, way := range ways {
		if listed, hasEnum := way.inEnum(v); listed || !hasEnum {
			return
		}
	}
	var options []string
	for _, way := range ways {
		for _, part := range way.parts {
			f.steps -= len(part.Enum)
			for _, raw := range part.Enum {
				if option, err := sources.ParseValue(raw); err == nil && isScalar(option) {
					options = append(options, option.Text)
				}
			}
		}
	}
	unlisted := func(text string) bool { return !slices.Contains(options, text) }
	// Many documents give a parameter the enum of the items in its comma-separated list.
	if len(options) == 0 || !unlisted(v.Text) || at.isParameter() && !slices.ContainsFunc(strings.Split(v.Text, ","), unlisted) {
		return
	}
	if near, ok := nearest(v.Text, options); ok {
		f.warn("%s is %s, which its type doesn't list. Did you mean %s? It was left as it is", at, quote(v.Text), quote(near))
	} else {
		f.warn("%s is none of %s. It was left as it is", at, list(options, quote))
	}
}

func (f *missFinder) member(ways []*shape, member sources.Member, at *path) {
	var choices [][]*sources.Schema
	var names []string
	for _, way := range ways {
		if schemas := way.member(member.Name); len(schemas) > 0 {
			choices = append(choices, schemas)
		} else if own := way.names(); len(own) > 0 {
			names = append(names, own...)
		} else {
			return // this object may hold anything
		}
	}
	here := at.key(member.Name)
	if len(choices) > 0 {
		f.walk(choices, member.Value, here)
		return
	}
	if len(f.warnings) == maxWarnings {
		return
	}
	f.steps -= len(names)
	if near, ok := nearest(member.Name, names); ok {
		f.warn("%s is not a known field, so the API may ignore it. Did you mean %s?", here, quoteIfOdd(near))
	} else {
		f.warn("%s is not a known field, so the API may ignore it. The fields are %s", here, list(names, quoteIfOdd))
	}
}

// warn tells once of a mistake that the items of a list repeat.
func (f *missFinder) warn(format string, at *path, args ...any) {
	warning := fmt.Sprintf(format, append([]any{at}, args...)...)
	if key := fmt.Sprintf(format, append([]any{at.withoutIndexes()}, args...)...); !slices.Contains(f.told, key) {
		f.told, f.warnings = append(f.told, key), append(f.warnings, warning)
	}
}

func (p *path) withoutIndexes() string {
	if p == nil {
		return ""
	}
	return p.parent.withoutIndexes() + "." + p.name
}

func list(texts []string, spell func(string) string) string {
	var shown []string
	for _, text := range texts {
		if len(shown) == maxListed {
			return strings.Join(shown, ", ") + ", …"
		}
		if text = spell(text); !slices.Contains(shown, text) {
			shown = append(shown, text)
		}
	}
	return strings.Join(shown, ", ")
}
