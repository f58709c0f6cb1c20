package discovery

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

// convertSchema rewrites Discovery's dialect of JSON Schema, in which a $ref is a bare name and a default is always a string.
func convertSchema(schema rawjson.Value, depth int) rawjson.Value {
	out := rawjson.Value("{}")
	if depth > maxDepth {
		return out
	}
	for keyword, value := range schema.Members() {
		switch keyword {
		case "$ref":
			out = out.With(keyword, rawjson.Quote("#/components/schemas/"+value.Text()))
		case "items", "additionalProperties":
			out = out.With(keyword, convertSchema(value, depth+1))
		case "properties":
			properties := rawjson.Value("{}")
			for name, property := range value.Members() {
				properties = properties.With(name, convertSchema(property, depth+1))
			}
			out = out.With(keyword, properties)
		case "default":
			out = out.With(keyword, typed(value, schema.Get("type").Text()))
		case "enum":
			var options []rawjson.Value
			kind := schema.Get("type").Text()
			for option := range value.Items() {
				options = append(options, typed(option, kind))
			}
			out = out.With(keyword, rawjson.Array(options))
		case "type":
			if value.Text() != "any" {
				out = out.With(keyword, value)
			}
		case "enumDescriptions":
			out = out.With("x-enumDescriptions", value)
		case "description", "format", "pattern", "readOnly", "deprecated":
			out = out.With(keyword, value)
		}
	}
	return out
}

var numberOrBoolean = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$`)

func typed(value rawjson.Value, kind string) rawjson.Value {
	if kind != "string" && numberOrBoolean.MatchString(value.Text()) {
		return rawjson.Value(value.Text())
	}
	return value
}

// only returns the schema of a string with one possible value.
func only(text string) rawjson.Value {
	return rawjson.Value(`{"type":"string"}`).With("enum", rawjson.Array([]rawjson.Value{rawjson.Quote(text)}))
}

func convertParameter(name string, raw rawjson.Value) draft.Parameter {
	fields, schema := raw.Fields(), rawjson.Value("{}")
	for keyword, value := range convertSchema(raw, 0).Members() {
		if keyword != "description" {
			schema = schema.With(keyword, value)
		}
	}
	p := draft.Parameter{
		Name: name, In: cmp.Or(fields["location"].Text(), "query"), Description: fields["description"].Text(),
		Required: fields["required"].Flag(), Deprecated: fields["deprecated"].Flag(), Schema: schema,
	}
	if form := formOf(fields["pattern"].Text()); p.In == "path" && form != "" {
		if form != "*" {
			p.Description = strings.TrimSpace("Like " + form + ". " + p.Description)
		}
		p.Schema = p.Schema.With("x-dotcall-form", rawjson.Quote(form)).With("example", rawjson.Quote(strings.NewReplacer("**", "ID", "*", "ID").Replace(form)))
	}
	if fields["repeated"].Flag() {
		p.Schema = rawjson.Value(`{"type":"array"}`).With("items", p.Schema)
	}
	return p
}

var resourcePattern = regexp.MustCompile(`^\^([\w-]+|\[\^/\]\+)(/([\w-]+|\[\^/\]\+))*(/\.[*+])?\$$`)

// formOf turns a resource name's pattern, such as ^projects/[^/]+/files/.*$, into projects/*/files/**. It gives "" for any other.
func formOf(pattern string) string {
	if !resourcePattern.MatchString(pattern) {
		return ""
	}
	return strings.NewReplacer("[^/]+", "*", ".*", "**", ".+", "**").Replace(pattern[1 : len(pattern)-1])
}
