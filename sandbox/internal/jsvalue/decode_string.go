package jsvalue

import (
	"encoding/binary"
	"math/bits"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dop251/goja"
)

const (
	// Strings this short are mostly enums and tags, which repeat.
	maxSharedString = 16
	// minSharingText is the JSON from which a cache of them pays.
	minSharingText = 4096
)

type sharedString struct {
	text  string
	value goja.Value
}

// A jsonString is a string as it was read.
type jsonString struct {
	text  string
	plain bool     // it is ASCII, and has no escapes
	units []uint16 // the exact string, if it has half a surrogate pair, which UTF-8 can't hold
}

// asASCII returns text as goja's kind of string for ASCII, to cut such parts from. ToValue gives
// long text another kind, which is three times the size and is scanned again when it is used.
func asASCII(vm *goja.Runtime, text string) goja.String {
	return reflect.ValueOf(text).Convert(reflect.TypeOf(vm.ToValue(""))).Interface().(goja.String)
}

func (d *decoder) stringValue() goja.Value {
	d.at++
	s := d.stringText()
	switch {
	case s.units != nil:
		return goja.StringFromUTF16(s.units)
	case len(s.text) > maxSharedString || len(s.text) == 0 || len(d.text) < minSharingText:
		return d.newString(s)
	case d.shared == nil:
		d.shared = new([256]sharedString)
	}
	slot := &d.shared[s.text[0]*31+s.text[len(s.text)-1]*7+byte(len(s.text))]
	if slot.text != s.text {
		*slot = sharedString{s.text, d.newString(s)}
	}
	return slot.value
}

// newString returns the value of the string that was just read.
func (d *decoder) newString(s jsonString) goja.Value {
	if end := d.at - len(`"`); s.plain {
		return d.ascii.Substring(end-len(s.text), end)
	}
	return d.vm.ToValue(s.text)
}

// stringText reads a string after its opening quote.
func (d *decoder) stringText() jsonString {
	start := d.at
	run, ascii := d.plainRun()
	if d.peek() == '"' && (ascii || utf8.ValidString(run)) {
		d.at++
		return jsonString{text: run, plain: ascii}
	}
	var b strings.Builder
	exact := true
	for {
		if ascii || utf8.ValidString(run) {
			b.WriteString(run)
		} else {
			b.WriteString(string([]rune(run))) // each bad byte becomes U+FFFD
		}
		c := d.character()
		if c < 0 {
			break
		}
		exact = exact && !utf16.IsSurrogate(c)
		b.WriteRune(c)
		run, ascii = d.plainRun()
	}
	if exact {
		return jsonString{text: b.String()}
	}
	d.at = start
	return jsonString{text: b.String(), units: d.stringUnits()}
}

// plainRun reads up to the next quote, backslash or control character, eight bytes at a time.
func (d *decoder) plainRun() (run string, ascii bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	rest := d.text[d.at:]
	var seen uint64
	n := 0
	for ; n+8 <= len(rest); n += 8 {
		word := binary.LittleEndian.Uint64([]byte(rest[n : n+8]))
		// Subtracting sets the high bit of a byte that was smaller. Only bytes after the first such one can be set wrongly.
		if stops := ((word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)) &^ word & highs; stops != 0 {
			before := bits.TrailingZeros64(stops) / 8
			d.at += n + before
			return rest[:n+before], (seen|word&(1<<(8*before)-1))&highs == 0
		}
		seen |= word
	}
	for ; n < len(rest) && rest[n] >= ' ' && rest[n] != '"' && rest[n] != '\\'; n++ {
		seen |= uint64(rest[n])
	}
	d.at += n
	return rest[:n], seen&highs == 0
}

func (d *decoder) stringUnits() (units []uint16) {
	for c := d.character(); c >= 0; c = d.character() {
		if utf16.IsSurrogate(c) {
			units = append(units, uint16(c))
		} else {
			units = utf16.AppendRune(units, c)
		}
	}
	return units
}

// character reads one character of a string, or returns -1 after its end.
func (d *decoder) character() rune {
	switch c := d.peek(); {
	case c < ' ':
		d.fail()
	case c == '"':
		d.at++
		return -1
	case c == '\\':
		return d.escape()
	}
	c, width := utf8.DecodeRuneInString(d.text[d.at:])
	d.at += width
	return c
}

func (d *decoder) escape() rune {
	d.at++
	if i := strings.IndexByte(`"\/bfnrt`, d.peek()); i >= 0 {
		d.at++
		return rune("\"\\/\b\f\n\r\t"[i])
	}
	first, ok := unicodeEscape(d.text[d.at-1:])
	if !ok {
		d.fail()
	}
	d.at += len("u0000")
	if second, ok := unicodeEscape(d.text[d.at:]); ok {
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			d.at += len(`\u0000`)
			return pair
		}
	}
	return first
}

func unicodeEscape(text string) (rune, bool) {
	if len(text) < len(`\u0000`) || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}
