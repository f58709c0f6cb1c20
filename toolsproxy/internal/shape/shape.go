// Package shape learns the type of a tool's answers: names and types, and never a value.
//
// A key can be a value too, as in a map by email address. keys.go tells the two apart, and errs on the side of forgetting a name.
package shape

import (
	"slices"

	"github.com/dotcall/dotcall/sources"
)

// These bound a shape, and the work of reading one.
const (
	maxDepth  = 8
	maxFields = 300 // in all, the shallowest first
	maxItems  = 30  // that are read of one array or map
)

type kinds uint8

const (
	isString kinds = 1 << iota
	isNumber
	isBoolean
	isObject
	isArray
	isNull
)

// A Shape is what all the values at one place have been. The zero Shape has seen none.
type Shape struct {
	Kinds  kinds   `json:"k"`
	Fields []Field `json:"f,omitempty"`
	Items  *Shape  `json:"i,omitempty"`
	// Values is the shape of the members whose keys are data.
	Values *Shape `json:"v,omitempty"`
	// Map says that all keys are data.
	Map bool `json:"m,omitempty"`
}

// A Field is a named member of an object.
type Field struct {
	Name     string `json:"n"`
	Optional bool   `json:"o,omitempty"`
	*Shape   `json:"s"`
}

// Merge returns the shape that covers two. It may reuse their parts, and changes neither.
func Merge(a, b *Shape) *Shape {
	merged := merge(a, b)
	if merged != nil && merged.count() > maxFields {
		return merged.trimmed()
	}
	return merged
}

func merge(a, b *Shape) *Shape {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	s := &Shape{Kinds: a.Kinds | b.Kinds, Items: merge(a.Items, b.Items), Values: merge(a.Values, b.Values), Map: a.Map || b.Map}
	common := 0
	for _, f := range a.Fields {
		other, found := b.field(f.Name)
		if found {
			common++
		}
		s.Fields = append(s.Fields, Field{f.Name, f.Optional || other.Optional || !found && b.Kinds&isObject != 0, merge(f.Shape, other.Shape)})
	}
	for _, f := range b.Fields {
		if _, found := a.field(f.Name); !found {
			s.Fields = append(s.Fields, Field{f.Name, f.Optional || a.Kinds&isObject != 0, f.Shape})
		}
	}
	if s.Map || common == 0 && len(a.Fields) > 0 && len(b.Fields) > 0 && s.isUniform() && !s.isFailure() || s.keysAreData() {
		s.fold()
	}
	return s
}

func (s *Shape) field(name string) (Field, bool) {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name }); i >= 0 {
		return s.Fields[i], true
	}
	return Field{}, false
}

// fold forgets the names.
func (s *Shape) fold() {
	for _, f := range s.Fields {
		s.Values = merge(s.Values, f.Shape)
	}
	s.Fields, s.Map = nil, true
}

func (s *Shape) count() (fields int) {
	if s == nil {
		return 0
	}
	for _, f := range s.Fields {
		fields += 1 + f.count()
	}
	return fields + s.Items.count() + s.Values.count()
}

// trimmed drops the deepest levels until the rest fits, and then the last fields.
func (s *Shape) trimmed() *Shape {
	for depth := maxDepth; depth > 1; depth-- {
		if cut := s.cut(depth); cut.count() <= maxFields {
			return cut
		}
	}
	return s.cut(1)
}

// cut keeps so many levels of fields.
func (s *Shape) cut(depth int) *Shape {
	if s == nil {
		return nil
	}
	cut := &Shape{Kinds: s.Kinds, Map: s.Map}
	if depth == 0 {
		return cut
	}
	cut.Items, cut.Values = s.Items.cut(depth), s.Values.cut(depth)
	for _, f := range s.Fields[:min(len(s.Fields), maxFields/3)] {
		cut.Fields = append(cut.Fields, Field{f.Name, f.Optional, f.cut(depth - 1)})
	}
	return cut
}

// Schema returns the shape in the terms of a document. What has only been null may be anything.
func (s *Shape) Schema() *sources.Schema {
	schema := &sources.Schema{}
	if s == nil || s.Kinds == isNull {
		return schema
	}
	for i, name := range []string{"string", "number", "boolean", "object", "array"} {
		if s.Kinds&(1<<i) != 0 {
			schema.Types = append(schema.Types, name)
		}
	}
	schema.Nullable = s.Kinds&isNull != 0
	if s.Kinds&isArray != 0 {
		schema.Items = s.Items.Schema()
	}
	if s.Values != nil {
		schema.Additional = s.Values.Schema()
	}
	for _, f := range s.Fields {
		schema.Properties = append(schema.Properties, sources.Property{Name: f.Name, Schema: f.Schema()})
		if !f.Optional {
			schema.Required = append(schema.Required, f.Name)
		}
	}
	return schema
}
