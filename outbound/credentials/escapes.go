package credentials

import (
	"bytes"
	"encoding/hex"
	"html"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// An escaping is one way in which an echo may respell the characters of a secret.
type escaping struct {
	introducer byte
	// read decodes the escape that text starts with. The size is 0 if there is none.
	read func(text []byte) (plain string, size int)
}

var escapings = [...]escaping{{'\\', jsonEscape}, {'%', percentEscape}, {'&', htmlEscape}}

// index returns the position of the next introducer, or the length of text.
func (e escaping) index(text []byte, from int) int {
	if i := bytes.IndexByte(text[from:], e.introducer); i >= 0 {
		return from + i
	}
	return len(text)
}

// each visits the escapes of a text in order.
func (e escaping) each(text []byte, visit func(start, end int, plain string)) {
	for at := e.index(text, 0); at < len(text); {
		plain, size := e.read(text[at:])
		if size > 0 {
			visit(at, at+size, plain)
		}
		at = e.index(text, at+max(size, 1))
	}
}

// undo appends text to out with its escapes decoded.
func (e escaping) undo(out, text []byte) []byte {
	done := 0
	e.each(text, func(start, end int, plain string) {
		out, done = append(append(out, text[done:start]...), plain...), end
	})
	return append(out, text[done:]...)
}

// locate moves spans from what undo made of text back to text itself.
func (e escaping) locate(spans []span, text []byte) {
	if len(spans) == 0 {
		return
	}
	edges := make([]*int, 0, 2*len(spans))
	for i := range spans {
		edges = append(edges, &spans[i].start, &spans[i].end)
	}
	slices.SortFunc(edges, func(a, b *int) int { return *a - *b })
	shift := 0
	moveUpTo := func(limit int) {
		for ; len(edges) > 0 && *edges[0]+shift <= limit; edges = edges[1:] {
			*edges[0] += shift
		}
	}
	e.each(text, func(start, end int, plain string) {
		moveUpTo(start)
		shift += end - start - len(plain)
	})
	moveUpTo(len(text))
}

func jsonEscape(text []byte) (string, int) {
	if len(text) < 2 || text[0] != '\\' {
		return "", 0
	}
	if i := strings.IndexByte(`"\/bfnrt'`, text[1]); i >= 0 {
		return "\"\\/\b\f\n\r\t'"[i : i+1], 2
	}
	r, ok := codeUnit(text)
	if !ok {
		return "", 0
	}
	if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return string(utf16.DecodeRune(r, low)), 12
	}
	return string(r), 6
}

// codeUnit reads \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], text[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

func percentEscape(text []byte) (string, int) {
	var plain [1]byte
	if len(text) < 3 {
		return "", 0
	}
	if _, err := hex.Decode(plain[:], text[1:3]); err != nil {
		return "", 0
	}
	return string(plain[:]), 3
}

func htmlEscape(text []byte) (string, int) {
	const longest = len("&DiacriticalGrave;") // of those that stand for ASCII
	size := bytes.IndexByte(text[:min(len(text), longest)], ';') + 1
	if size == 0 || bytes.IndexByte(text[1:size], '&') >= 0 {
		return "", 0
	}
	if plain := html.UnescapeString(string(text[:size])); len(plain) < size && utf8.RuneCountInString(plain) == 1 {
		return plain, size
	}
	return "", 0
}
