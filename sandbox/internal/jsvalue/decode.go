package jsvalue

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

const (
	maxDecodeDepth = 10000
	maxSafeInteger = 1<<53 - 1
	// Making a BigInt takes quadratic time, and no id is this long.
	maxBigIntDigits = 4000
)

// Decode returns a value from the host, with its blobs in place. The value keeps the memory of v, which must not change.
func (r *Realm) Decode(v wire.Value) goja.Value {
	root := goja.Undefined()
	if v.JSON != nil {
		root = r.Parse(unsafe.String(unsafe.SliceData(v.JSON), len(v.JSON)))
	}
	for _, b := range v.Blobs {
		blob := r.NewBlob(b.Data, b.Type, b.Name)
		if len(b.Path) == 0 {
			return blob
		}
		last := len(b.Path) - 1
		holder := root.ToObject(r.VM)
		for _, key := range b.Path[:last] {
			holder = Get(holder, key).ToObject(r.VM)
		}
		Define(holder, b.Path[last], blob)
	}
	return root
}

// Parse is JSON.parse, except that integers past 2^53 become BigInts. It builds
// goja values in one pass, and its strings share the memory of text.
func (r *Realm) Parse(text string) goja.Value {
	d := decoder{realm: r, vm: r.VM, text: text, ascii: asASCII(r.VM, text)}
	v := d.value(0)
	d.skipSpace()
	if d.at < len(text) {
		d.fail()
	}
	return v
}

type decoder struct {
	realm  *Realm
	vm     *goja.Runtime
	text   string
	at     int
	ascii  goja.String        // text, for those of its strings that are ASCII
	items  []any              // of the arrays being read, innermost last
	shared *[256]sharedString // a cache of short strings, made on first use
}

func (d *decoder) fail() {
	message := "Unexpected end of JSON input"
	if d.at < len(d.text) {
		c, _ := utf8.DecodeRuneInString(d.text[d.at:])
		message = fmt.Sprintf("Unexpected token %q in JSON at position %d, near %q", c, d.at, wire.Clip(d.text[max(0, d.at-10):], 30))
	}
	panic(d.realm.NewError("SyntaxError", message))
}

// peek returns the next byte, or 0, which is valid nowhere, at the end.
func (d *decoder) peek() byte {
	if d.at < len(d.text) {
		return d.text[d.at]
	}
	return 0
}

func (d *decoder) skipSpace() byte {
	for {
		c := d.peek()
		if c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
		d.at++
	}
}

func (d *decoder) take(c byte) bool {
	if d.skipSpace() != c {
		return false
	}
	d.at++
	return true
}

func (d *decoder) expect(c byte) {
	if !d.take(c) {
		d.fail()
	}
}

func (d *decoder) value(depth int) goja.Value {
	if depth > maxDecodeDepth {
		panic(d.realm.NewError("RangeError", fmt.Sprintf("JSON is nested more than %d levels deep", maxDecodeDepth)))
	}
	switch d.skipSpace() {
	case '{':
		return d.object(depth)
	case '[':
		return d.array(depth)
	case '"':
		return d.stringValue()
	case 't':
		return d.word("true", d.vm.ToValue(true))
	case 'f':
		return d.word("false", d.vm.ToValue(false))
	case 'n':
		return d.word("null", goja.Null())
	}
	return d.number()
}

func (d *decoder) word(word string, v goja.Value) goja.Value {
	if !strings.HasPrefix(d.text[d.at:], word) {
		d.fail()
	}
	d.at += len(word)
	return v
}

func (d *decoder) object(depth int) goja.Value {
	d.at++
	// With no prototype yet, Set is quick and "__proto__" is a key like any other.
	o := d.vm.CreateObject(nil)
	if !d.take('}') {
		for more := true; more; more = d.take(',') {
			d.expect('"')
			key := d.stringText().text
			d.expect(':')
			Must(o.Set(key, d.value(depth+1)))
		}
		d.expect('}')
	}
	Must(o.SetPrototype(d.realm.objectProto))
	return o
}

func (d *decoder) array(depth int) goja.Value {
	d.at++
	first := len(d.items)
	if !d.take(']') {
		for more := true; more; more = d.take(',') {
			item := d.value(depth + 1)
			d.items = append(d.items, item)
		}
		d.expect(']')
	}
	array := d.vm.NewArray(d.items[first:]...)
	d.items = d.items[:first]
	return array
}

func (d *decoder) digits() {
	start := d.at
	for d.peek()-'0' <= 9 {
		d.at++
	}
	if d.at == start {
		d.fail()
	}
}

func (d *decoder) number() goja.Value {
	start := d.at
	if d.peek() == '-' {
		d.at++
	}
	if d.peek() == '0' {
		d.at++
	} else {
		d.digits()
	}
	integerEnd := d.at
	if d.peek() == '.' {
		d.at++
		d.digits()
	}
	if d.peek()|0x20 == 'e' {
		d.at++
		if d.peek() == '+' || d.peek() == '-' {
			d.at++
		}
		d.digits()
	}
	text := d.text[start:d.at]
	if d.at == integerEnd && text != "-0" && len(text) <= maxBigIntDigits {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && -maxSafeInteger <= n && n <= maxSafeInteger {
			return d.vm.ToValue(n)
		}
		n, _ := new(big.Int).SetString(text, 10)
		return d.vm.ToValue(n)
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives Infinity, as in JavaScript
	return d.vm.ToValue(f)
}
