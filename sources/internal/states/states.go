// Package states finds the states that a write can put a thing in, for [sources.Text].
package states

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

const (
	// MaxChoices is the length past which an enum lists things, such as currencies, and not states.
	MaxChoices = 12
	maxStates  = 60
	maxDepth   = 4   // enough for {data: {attributes: {state}}} under an allOf
	maxSchemas = 400 // since $refs can branch without end
)

// A Finder collects the states of one tool.
type Finder struct {
	// Follow gives the schema that a schema's $ref leads to, or else the schema.
	Follow  func(rawjson.Value) rawjson.Value
	States  []string
	schemas int
}

// In gives the states in a JSON Schema whose $refs lead to its own parts.
func In(root rawjson.Value) []string {
	f := Finder{Follow: func(schema rawjson.Value) rawjson.Value {
		if path, ok := strings.CutPrefix(schema.Get("$ref").Text(), "#/"); ok {
			return root.At(strings.Split(path, "/")...)
		}
		return schema
	}}
	f.Read("", root)
	return f.States
}

// Read adds the states in the JSON Schema of a parameter or a body.
func (f *Finder) Read(name string, schema rawjson.Value) { f.read(name, schema, 0) }

func (f *Finder) read(name string, schema rawjson.Value, depth int) {
	f.schemas++
	if depth > maxDepth || f.schemas > maxSchemas {
		return
	}
	fields := f.Follow(schema).Fields()
	switch {
	case fields["readOnly"].Flag():
		return
	case fields["type"].Text() == "boolean" || slices.Contains(fields["type"].Texts(), "boolean"):
		f.Add(name)
	case fields["enum"].IsArray():
		if choices := fields["enum"].Texts(); len(choices) <= MaxChoices {
			f.Add(choices...)
		}
	case name == "state" || name == "status":
		f.Add(name)
	}
	for name, property := range fields["properties"].Members() {
		f.read(name, property, depth+1)
	}
	for _, keyword := range []string{"allOf", "oneOf", "anyOf"} {
		for part := range fields[keyword].Items() {
			f.read(name, part, depth+1)
		}
	}
}

// Add adds the states that are new, while there is room.
func (f *Finder) Add(states ...string) {
	const maxLength = 40
	for _, state := range states {
		if state != "" && len(state) <= maxLength && len(f.States) < maxStates && !slices.Contains(f.States, state) {
			f.States = append(f.States, state)
		}
	}
}
