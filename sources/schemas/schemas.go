// Package schemas reads a JSON Schema for the layers above the sources.
//
// Deprecated: for use inside dotcall only.
package schemas

import (
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/jsonschema"
)

// Read converts a schema, which must be compact JSON. It follows no $ref.
func Read(schema []byte) *sources.Schema { return jsonschema.Convert(schema, nil) }
