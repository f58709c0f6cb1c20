package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// checkAnswer checks the answer to an upstream's question while the person can
// still mend it. The upstream has the last word on a schema that we can't use.
func checkAnswer(form, answer json.RawMessage) error {
	var values map[string]any
	if json.Unmarshal(answer, &values) != nil || values == nil {
		return errors.New("the answer must be a JSON object")
	}
	var schema jsonschema.Schema
	if json.Unmarshal(form, &schema) != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := cmp.Or(schema.Properties[name], &jsonschema.Schema{})
		value, given := values[name]
		if !given && slices.Contains(schema.Required, name) {
			return fmt.Errorf("%s needs an answer", cmp.Or(field.Title, name))
		}
		if resolved, err := field.Resolve(nil); given && err == nil && resolved.Validate(value) != nil {
			typed, _ := json.Marshal(value) // it was read from JSON
			return fmt.Errorf("%s can't be %s: give %s%s", cmp.Or(field.Title, name), cut(string(typed), 200), cmp.Or(FieldLimits(field), "another answer"), choicesOf(field))
		}
	}
	return nil
}

// FieldLimits says in plain words what a field of an upstream's form takes, like "a whole number, at most 8".
//
// Deprecated: for use inside dotcall only.
func FieldLimits(s *jsonschema.Schema) string {
	kind := map[string]string{"string": "text", "integer": "a whole number", "number": "a number", "boolean": "yes or no", "array": "a list"}[s.Type]
	format := map[string]string{"email": "an email address", "uri": "a URL", "date": "a date like 2030-01-31", "date-time": "a time like 2030-01-31T09:00:00Z"}[s.Format]
	parts := []string{
		cmp.Or(format, kind), bounds(s.Minimum, s.Maximum, ""), bounds(s.MinLength, s.MaxLength, "character"), bounds(s.MinItems, s.MaxItems, "choice"),
		limit("more than ", s.ExclusiveMinimum), limit("less than ", s.ExclusiveMaximum), limit("in steps of ", s.MultipleOf),
	}
	if s.Pattern != "" {
		parts = append(parts, "matching the pattern "+s.Pattern)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func limit[N int | float64](words string, n *N) string {
	if n == nil {
		return ""
	}
	return words + strconv.FormatFloat(float64(*n), 'f', -1, 64)
}

func bounds[N int | float64](least, most *N, unit string) string {
	last := cmp.Or(most, least)
	if last == nil {
		return ""
	}
	text := limit("at least ", least) + limit("at most ", most)
	if least != nil && most != nil {
		text = limit("from ", least) + limit(" to ", most)
	}
	if unit != "" && *last != 1 {
		unit += "s"
	}
	return strings.TrimSpace(text + " " + unit)
}

// choicesOf names a field's choices, if it has any.
func choicesOf(s *jsonschema.Schema) string {
	s = cmp.Or(s.Items, s)
	var names []string
	for _, value := range s.Enum {
		names = append(names, fmt.Sprint(value))
	}
	for _, option := range slices.Concat(s.OneOf, s.AnyOf) {
		if option != nil && option.Const != nil {
			names = append(names, strings.TrimSuffix(fmt.Sprintf("%v (%s)", *option.Const, option.Title), " ()"))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ". The choices are " + cut(strings.Join(names, ", "), 1000)
}
