package shape

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Of returns the shape of one answer, or nil if it isn't JSON.
func Of(json []byte) *Shape {
	r := reader{dec: jsontext.NewDecoder(bytes.NewBuffer(json), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)), left: maxValues}
	s, _ := r.value("", 0)
	if r.err != nil {
		return nil
	}
	return Merge(s, nil)
}

// maxValues bounds the values that are looked at. Past it, a list gives only its first item.
const maxValues = 20_000

type reader struct {
	dec  *jsontext.Decoder
	left int
	err  error
}

func (r *reader) token() jsontext.Token {
	token, err := r.dec.ReadToken()
	if r.err == nil {
		r.err = err
	}
	return token
}

func (r *reader) skip() {
	if r.err == nil {
		r.err = r.dec.SkipValue()
	}
}

func (r *reader) more(end jsontext.Kind) bool { return r.err == nil && r.dec.PeekKind() != end }

// value reads the value under a key, and reports whether it gives that key as its own identity.
func (r *reader) value(key string, depth int) (s *Shape, isKeyed bool) {
	r.left--
	kind := r.dec.PeekKind()
	s = &Shape{Kinds: map[jsontext.Kind]kinds{'"': isString, '0': isNumber, 't': isBoolean, 'f': isBoolean, 'n': isNull, '{': isObject, '[': isArray}[kind]}
	switch {
	case kind == '{' && depth < maxDepth:
		return s, r.object(s, key, depth)
	case kind == '[' && depth < maxDepth:
		r.token()
		for n := 0; r.more(']'); n++ {
			if n >= maxItems || n > 0 && r.left <= 0 {
				r.skip()
				continue
			}
			item, _ := r.value("", depth+1)
			s.Items = Merge(s.Items, item)
		}
		r.token()
	default:
		r.skip()
	}
	return s, false
}

func (r *reader) object(s *Shape, key string, depth int) (isKeyed bool) {
	r.token()
	data, keyed := 0, 0
	for r.more('}') {
		token := r.token()
		if r.err != nil {
			break
		}
		name := token.String()
		_, twice := s.field(name)
		if twice || data >= maxItems && !isName(name) || len(s.Fields) >= maxFields || r.left <= -maxValues {
			r.skip()
			continue
		}
		var value *Shape
		var hasKey bool
		if key != "" && isIdentity(name) && r.dec.PeekKind() == '"' {
			value, isKeyed = &Shape{Kinds: isString}, r.text() == key || isKeyed
		} else {
			value, hasKey = r.value(name, depth+1)
		}
		if !isName(name) {
			data, s.Values = data+1, Merge(s.Values, value)
			continue
		}
		if hasKey {
			keyed++
		}
		s.Fields = append(s.Fields, Field{Name: name, Shape: value})
	}
	r.token()
	if n := len(s.Fields); n+data > 0 && (data > n || keyed == n || s.isMapUnder(key) || s.keysAreData()) {
		s.fold()
	}
	return isKeyed
}

func (r *reader) text() string {
	if token := r.token(); r.err == nil {
		return token.String()
	}
	return ""
}
