package console

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A field is one part of an upstream's own question, whose schema is that of an MCP form.
type field struct {
	Key, Label, Help string
	Limits           string // what it takes, in plain words
	Type             string // string, number, integer, boolean or array
	Required         bool
	Choices          []choice
	Text             string // what the field holds, if it has no choices

	name   string
	schema *jsonschema.Schema
}

// A choice is sent by its index, so that its value needn't be written as HTML and read back.
type choice struct {
	Label  string
	Chosen bool
	value  any
}

// fieldsOf lists a form's fields, holding what was typed or else their defaults. A schema that can't be read has none.
func fieldsOf(form json.RawMessage, typed url.Values) (fields []field) {
	var schema jsonschema.Schema
	if form == nil || json.Unmarshal(form, &schema) != nil {
		return nil
	}
	position := func(name string) int { return bytes.Index(form, []byte(strconv.Quote(name)+":")) }
	names := slices.SortedFunc(maps.Keys(schema.Properties), func(a, b string) int { return cmp.Or(position(a)-position(b), strings.Compare(a, b)) })
	for i, name := range names {
		s := cmp.Or(schema.Properties[name], &jsonschema.Schema{})
		f := field{
			Key: fmt.Sprint("answer", i), Label: cmp.Or(s.Title, name), Help: s.Description, Type: s.Type,
			Required: slices.Contains(schema.Required, name), Choices: choicesOf(s), name: name, schema: s,
		}
		if limits := runs.FieldLimits(s); (len(f.Choices) == 0 || s.Type == "array") && limits != "text" && limits != "a list" {
			f.Limits = strings.TrimPrefix(limits, "a list, ")
		}
		if len(typed) > 0 {
			f.fill(typed[f.Key])
		} else {
			f.fillDefault()
		}
		fields = append(fields, f)
	}
	return fields
}

func choicesOf(s *jsonschema.Schema) (choices []choice) {
	if s.Type == "boolean" {
		return []choice{{Label: "Yes", value: true}, {Label: "No", value: false}}
	}
	if s.Type == "array" && s.Items != nil {
		s = s.Items
	}
	names, _ := s.Extra["enumNames"].([]any) // as older servers label their choices
	for i, value := range s.Enum {
		choices = append(choices, choice{Label: fmt.Sprint(value), value: value})
		if i < len(names) {
			choices[i].Label = fmt.Sprint(names[i])
		}
	}
	for _, option := range slices.Concat(s.OneOf, s.AnyOf) {
		if option != nil && option.Const != nil {
			choices = append(choices, choice{Label: cmp.Or(option.Title, fmt.Sprint(*option.Const)), value: *option.Const})
		}
	}
	return choices
}

func (f *field) fill(values []string) {
	for i := range f.Choices {
		f.Choices[i].Chosen = slices.Contains(values, strconv.Itoa(i))
	}
	if len(f.Choices) == 0 && len(values) > 0 {
		f.Text = values[0]
	}
}

func (f *field) fillDefault() {
	var defaults []json.RawMessage
	if json.Unmarshal(f.schema.Default, &defaults) != nil {
		defaults = []json.RawMessage{f.schema.Default}
	}
	for i, c := range f.Choices {
		value, _ := json.Marshal(c.value) // it came from JSON
		f.Choices[i].Chosen = slices.ContainsFunc(defaults, func(d json.RawMessage) bool { return bytes.Equal(d, value) })
	}
	if len(f.Choices) == 0 && json.Unmarshal(f.schema.Default, &f.Text) != nil {
		f.Text = string(f.schema.Default)
	}
}

// value is nil for a field that was left empty.
func (f *field) value() any {
	var chosen []any
	for _, c := range f.Choices {
		if c.Chosen {
			chosen = append(chosen, c.value)
		}
	}
	switch {
	case f.Type == "array" && (len(chosen) > 0 || f.Required):
		return append([]any{}, chosen...)
	case len(chosen) > 0:
		return chosen[0]
	case f.Text == "":
		return nil
	}
	if n, err := strconv.ParseInt(strings.TrimSpace(f.Text), 10, 64); err == nil && f.Type == "integer" {
		return n
	}
	if n, err := strconv.ParseFloat(strings.TrimSpace(f.Text), 64); err == nil && f.Type == "number" && !math.IsInf(n, 0) && !math.IsNaN(n) {
		return n
	}
	return f.Text
}

// answerOf turns what was typed into the answer to a form, if there is one.
func answerOf(form json.RawMessage, typed url.Values) json.RawMessage {
	if form == nil {
		return nil
	}
	answer := map[string]any{}
	for _, f := range fieldsOf(form, typed) {
		if value := f.value(); value != nil {
			answer[f.name] = value
		}
	}
	data, _ := json.Marshal(answer) // each value is a string or a finite number, or came from JSON
	return data
}
