package sources

import "encoding/json"

// A Schema is the shape of a value, in the terms that every kind of source
// shares. The zero Schema allows anything. Schemas form a tree: recursion and
// sharing go through Ref, so a large document is read only as far as needed.
type Schema struct {
	// Ref names a type that [Source.Type] resolves. It is an identifier, and
	// unique in its source. Beside it only the Description and the flags count.
	Ref string

	// Types holds any of "string", "number", "integer", "boolean", "array",
	// "object" and "bytes". Empty means any.
	Types       []string
	Format      string
	Description string
	Enum        []json.RawMessage
	Default     json.RawMessage
	Example     json.RawMessage

	Nullable, ReadOnly, WriteOnly, Deprecated bool

	Items      *Schema
	Properties []Property
	// Required may name properties that a sibling in AllOf declares.
	Required []string
	// Additional is the shape of undeclared properties, if one is given.
	Additional *Schema
	// Closed says that an undeclared property can't be sent at all, as with a
	// tool's own arguments. A document's additionalProperties goes stale, so it doesn't close.
	Closed bool

	AllOf []*Schema
	OneOf []*Schema // anyOf too
}

// A Property is one named member of an object.
type Property struct {
	Name   string
	Schema *Schema
}
