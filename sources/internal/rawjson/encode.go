package rawjson

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient accepts a repeated key and a lone surrogate, as JSON.parse does.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// IsValid reports whether JSON.parse would accept text, which need not be compact.
func IsValid(text []byte) bool { return jsontext.Value(text).IsValid(lenient) }

// Unmarshal decodes any text that [IsValid].
func Unmarshal(text []byte, into any) error { return json.Unmarshal(text, into, lenient) }

// Marshal encodes a value with its maps sorted. It writes U+FFFD for bytes that aren't UTF-8.
func Marshal(value any) ([]byte, error) {
	return json.Marshal(value, lenient, json.Deterministic(true))
}

// MarshalJSON returns v itself, so that [Marshal] doesn't write it as base64.
func (v Value) MarshalJSON() ([]byte, error) { return v, nil }

// Quote returns text as a JSON string.
func Quote[T ~string | ~[]byte](text T) Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(text)+len(text)/16+len(`""`)), text) // it replaces invalid UTF-8 as well as reporting it
	return quoted
}

// Array returns the items as a JSON array.
func Array[T ~[]byte](items []T) []byte {
	size := len("[]")
	for _, item := range items {
		size += len(item) + len(",")
	}
	out := append(make([]byte, 0, size), '[') // a list of pages can be tens of megabytes
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// With adds a member to the end of an object, unless the member is nil. A nil
// v is an empty object. Like append, it may reuse v's memory.
func (v Value) With(name string, member []byte) Value {
	switch {
	case member == nil:
		return v
	case len(v) <= len("{}"):
		v = append(make(Value, 0, len(name)+len(member)+64), '{') // with room for a few more
	default:
		v[len(v)-1] = ','
	}
	v, _ = jsontext.AppendQuote(v, name) // as in Quote
	return append(append(append(v, ':'), member...), '}')
}
