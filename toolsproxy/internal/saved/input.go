package saved

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/schemas"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
)

// An Input is the schema of a script's input.
type Input struct {
	Schema *sources.Schema
	strict *jsonschema.Resolved // nil if anything goes
}

// ReadInput reads a schema in compact JSON. With none, the input may be any object.
func ReadInput(schema []byte) (*Input, error) {
	if schema == nil {
		return &Input{Schema: &sources.Schema{Types: []string{"object"}, Additional: &sources.Schema{}}}, nil
	}
	const example = `like {"type": "object", "properties": {"days": {"type": "integer"}}}`
	root, err := sources.ParseValue(schema)
	if err != nil {
		return nil, err
	}
	flat, err := withoutRefs(root)
	if err != nil {
		return nil, err
	}
	var raw jsonschema.Schema
	if err := json.Unmarshal(flat.JSON(), &raw); err != nil {
		return nil, fmt.Errorf("the input schema is not a JSON Schema, %s: %w", example, err)
	}
	if name := unknownType(&raw); name != "" { // no input could pass
		return nil, fmt.Errorf("the input schema has the type %.40q. Use %s", name, strings.Join(typeNames, ", "))
	}
	raw.Schema = "" // the validator refuses the drafts that it doesn't know by name
	strict, err := raw.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("the input schema can't be used: %w", err)
	}
	in := &Input{Schema: schemas.Read(flat.JSON()), strict: strict}
	if !slices.Contains(in.Schema.Types, "object") && len(in.Schema.Types)+len(in.Schema.AllOf)+len(in.Schema.OneOf) > 0 && in.Schema.Properties == nil || flat.Kind != sources.Object {
		return nil, fmt.Errorf("the input schema must describe an object, %s", example)
	}
	has := func(keyword string) bool { _, found := flat.Get(keyword); return found }
	undeclared := func(name string) bool {
		return !slices.ContainsFunc(in.Schema.Properties, func(p sources.Property) bool { return p.Name == name })
	}
	// The script would ignore a misspelt name, and act as if it had been left out.
	in.Schema.Types = []string{"object"}
	in.Schema.Closed = len(in.Schema.Properties) > 0 && !slices.ContainsFunc(in.Schema.Required, undeclared) &&
		!slices.ContainsFunc(strings.Fields("additionalProperties patternProperties allOf anyOf oneOf if dependentSchemas dependencies"), has)
	return in, nil
}

// GuessInput lists the names that the code reads as input.NAME. It is for showing, and checks nothing.
func (s Script) GuessInput() *sources.Schema {
	schema := &sources.Schema{Types: []string{"object"}, Additional: &sources.Schema{}}
	for _, match := range regexp.MustCompile(`[^\w.$]input\??\.(\w+)`).FindAllStringSubmatch(" "+s.Code, 200) {
		if !slices.ContainsFunc(schema.Properties, func(p sources.Property) bool { return p.Name == match[1] }) {
			schema.Properties = append(schema.Properties, sources.Property{Name: match[1], Schema: &sources.Schema{}})
		}
	}
	return schema
}

var typeNames = []string{"object", "array", "string", "integer", "number", "boolean", "null"}

func unknownType(s *jsonschema.Schema) string {
	if s == nil {
		return ""
	}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if name != "" && !slices.Contains(typeNames, name) {
			return name
		}
	}
	for _, part := range slices.Concat(slices.Collect(maps.Values(s.Properties)), []*jsonschema.Schema{s.Items}, s.AllOf, s.AnyOf, s.OneOf) {
		if name := unknownType(part); name != "" {
			return name
		}
	}
	return ""
}

// Check returns the input as the script gets it, with its defaults. Unlike an API's document, the
// schema is all that stands before the code, so enums, patterns and ranges hold.
func (in *Input) Check(args sources.Value) (sources.Value, error) {
	if in.strict == nil {
		return args, nil
	}
	for _, p := range in.Schema.Properties {
		if _, given := args.Get(p.Name); !given && p.Schema.Default != nil && string(p.Schema.Default) != "null" {
			value, _ := sources.ParseValue(p.Schema.Default) // it was read from JSON
			args.Members = append(slices.Clip(args.Members), sources.Member{Name: p.Name, Value: value})
		}
	}
	args, err := arguments.Enforce(in.Schema, func(string) *sources.Schema { return nil }, args)
	if err != nil {
		return args, err
	}
	var plain map[string]any
	if err = json.Unmarshal(withFileNames(args).JSON(), &plain); err == nil {
		err = in.strict.Validate(plain)
	}
	if err != nil {
		return args, sources.Errorf(sources.ArgumentError, "the input doesn't fit the script's schema: %s", strings.NewReplacer("validating root: ", "", "<invalid reflect.Value>", "null").Replace(err.Error()))
	}
	return args, nil
}

// withFileNames puts a string in each file's place, which is how a schema declares one.
func withFileNames(v sources.Value) sources.Value {
	if v.Kind == sources.Bytes {
		return sources.Value{Kind: sources.String, Text: v.Blob.Name}
	}
	v.Items, v.Members = slices.Clone(v.Items), slices.Clone(v.Members)
	for i := range v.Items {
		v.Items[i] = withFileNames(v.Items[i])
	}
	for i := range v.Members {
		v.Members[i].Value = withFileNames(v.Members[i].Value)
	}
	return v
}
