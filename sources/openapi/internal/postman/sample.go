package postman

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// notJSON matches a string, to pass over it, or what Postman allows outside strings: a variable, a comment or a trailing comma.
var notJSON = pattern(`(?s)"(?:[^"\\]|\\.)*"|\{\{[^{}"]+\}\}|//[^\n]*|/\*.*?\*/|,\s*[}\]]`)

// parseSample reads an example as JSON, or returns nil. A variable becomes null, which stands for any type.
func parseSample(text string) rawjson.Value {
	for range 2 { // a comma may be trailing only once a comment is gone
		if rawjson.IsValid([]byte(text)) {
			break
		}
		text = notJSON().ReplaceAllStringFunc(text, func(match string) string {
			switch match[0] {
			case '{':
				return "null"
			case '/':
				return ""
			case ',':
				return match[1:]
			}
			return match
		})
	}
	value, err := rawjson.Compact([]byte(text))
	if err != nil {
		return nil
	}
	return value
}

// typeOf also reads the notes, such as <integer>, that generated collections have in place of values.
func typeOf(sample rawjson.Value) string {
	switch text := sample.Text(); {
	case sample.IsObject():
		return "object"
	case sample.IsArray():
		return "array"
	case sample.IsNull(), slices.Contains([]string{"<object>", "<array>"}, text), strings.HasPrefix(text, "<Error:"), strings.HasPrefix(text, "<Circular"):
		return ""
	case text == "<boolean>", !sample.IsString() && (text == "true" || text == "false"):
		return "boolean"
	case !sample.IsString(), slices.Contains([]string{"<integer>", "<long>", "<number>", "<double>", "<float>"}, text):
		return "number"
	}
	return "string"
}

var decimal = pattern(`^-?\d+(\.\d+)?$`)

// sampleSchema is for a query or a form, where every value is text, so text is always allowed.
func sampleSchema(value string) rawjson.Value {
	switch kind := typeOf(rawjson.Quote(value)); {
	case kind == "number", decimal().MatchString(value):
		return rawjson.Value(`{"type":["number","string"]}`)
	case kind == "boolean", value == "true", value == "false":
		return rawjson.Value(`{"type":["boolean","string"]}`)
	}
	return textSchema()
}

// schemaOf returns a schema that all the samples fit. It has none of their values, requires nothing, and allows other properties.
func (c *converter) schemaOf(samples []rawjson.Value, depth int) rawjson.Value {
	var types, items []rawjson.Value
	var names []string
	members, nullable := map[string][]rawjson.Value{}, false
	for _, sample := range samples {
		kind := typeOf(sample)
		if kind == "" {
			nullable = true
		} else if !slices.ContainsFunc(types, func(t rawjson.Value) bool { return t.Text() == kind }) {
			types = append(types, rawjson.Quote(kind))
		}
		items = slices.AppendSeq(items, sample.Items())
		for name, member := range sample.Members() {
			if members[name] == nil {
				names = append(names, name)
			}
			members[name] = append(members[name], member)
		}
	}
	schema := rawjson.Value("{}")
	if len(types) == 0 || depth > maxDepth {
		return schema
	}
	if nullable {
		types = append(types, rawjson.Quote("null"))
	}
	schema = schema.With("type", rawjson.Array(types))
	if len(items) > 0 {
		schema = schema.With("items", c.schemaOf(items, depth+1))
	}
	var properties rawjson.Value
	for _, name := range names {
		if c.fieldName(name) != "" { // an object may be keyed by tokens
			properties = properties.With(name, c.schemaOf(members[name], depth+1))
		}
	}
	return schema.With("properties", properties)
}
