package sources

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A ValueKind is the sort of a [Value].
type ValueKind uint8

// The sorts of Value.
const (
	Null ValueKind = iota
	Bool
	Number
	String
	Array
	Object
	Bytes
)

func (k ValueKind) String() string {
	return [...]string{"null", "boolean", "number", "string", "array", "object", "bytes"}[k]
}

// A Value is JSON that keeps its key order and its exact digits, and can hold
// bytes. The zero Value is null.
type Value struct {
	Kind    ValueKind
	Text    string // a String's content, a Number's digits, or "true" or "false"
	Items   []Value
	Members []Member
	Blob    *Blob
}

// A Member is one property of an object.
type Member struct {
	Name  string
	Value Value
}

// maxDepth spares every walk over a Value a depth check of its own.
const maxDepth = 500

// ParseValue reads JSON and puts each blob at its path. It refuses a repeated
// key, which two readers could take in two ways.
func ParseValue(data []byte, blobs ...Blob) (Value, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	value, err := parseValue(dec)
	if err != nil {
		return Value{}, err
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("there is more text after the JSON value")
	}
	for i, blob := range blobs {
		at := value.at(blob.Path)
		if at == nil {
			return Value{}, fmt.Errorf("there is no place for bytes at %q", blob.Path)
		}
		*at = Value{Kind: Bytes, Blob: &blobs[i]}
	}
	return value, nil
}

func parseValue(dec *jsontext.Decoder) (Value, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return Value{}, err
	}
	if dec.StackDepth() > maxDepth {
		return Value{}, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	switch token.Kind() {
	case 't', 'f':
		return Value{Kind: Bool, Text: token.String()}, nil
	case '0':
		return Value{Kind: Number, Text: token.String()}, nil
	case '"':
		return Value{Kind: String, Text: token.String()}, nil
	case '[':
		return parseArray(dec)
	case '{':
		return parseObject(dec)
	}
	return Value{}, nil
}

func parseArray(dec *jsontext.Decoder) (Value, error) {
	array := Value{Kind: Array}
	for dec.PeekKind() != ']' {
		item, err := parseValue(dec)
		if err != nil {
			return Value{}, err
		}
		array.Items = append(array.Items, item)
	}
	_, err := dec.ReadToken()
	return array, err
}

func parseObject(dec *jsontext.Decoder) (Value, error) {
	object := Value{Kind: Object}
	for dec.PeekKind() != '}' {
		key, err := dec.ReadToken()
		if err != nil {
			return Value{}, err
		}
		member := Member{Name: key.String()}
		if member.Value, err = parseValue(dec); err != nil {
			return Value{}, err
		}
		object.Members = append(object.Members, member)
	}
	_, err := dec.ReadToken()
	return object, err
}

func (v *Value) at(path []string) *Value {
	if len(path) == 0 {
		return v
	}
	for i := range v.Members {
		if v.Members[i].Name == path[0] {
			return v.Members[i].Value.at(path[1:])
		}
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(v.Items) {
		return v.Items[i].at(path[1:])
	}
	return nil
}

// Get returns an object's member.
func (v Value) Get(name string) (Value, bool) {
	if member := v.at([]string{name}); member != nil && v.Kind == Object {
		return *member, true
	}
	return Value{}, false
}

// JSON returns the value as compact JSON. Bytes are described, as {type, size, name}, and not included.
func (v Value) JSON() []byte { return v.appendJSON(nil) }

func (v Value) appendJSON(out []byte) []byte {
	switch v.Kind {
	case Bool, Number:
		return append(out, v.Text...)
	case String:
		return appendQuoted(out, v.Text)
	case Array:
		out = append(out, '[')
		for i, item := range v.Items {
			out = item.appendJSON(appendComma(out, i))
		}
		return append(out, ']')
	case Object:
		out = append(out, '{')
		for i, member := range v.Members {
			out = member.Value.appendJSON(append(appendQuoted(appendComma(out, i), member.Name), ':'))
		}
		return append(out, '}')
	case Bytes:
		out = appendQuoted(append(out, `{"type":`...), v.Blob.Type)
		out = strconv.AppendInt(append(out, `,"size":`...), int64(len(v.Blob.Data)), 10)
		if v.Blob.Name != "" {
			out = appendQuoted(append(out, `,"name":`...), v.Blob.Name)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // it replaces invalid UTF-8 as well as reporting it
	return out
}
