package shorten

import (
	"bytes"
	"unicode/utf8"
)

// compact drops the space between tokens. Unlike json.Compact it takes any depth.
func compact(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r', '\n':
		case '"':
			end := closingQuote(text, i)
			out = append(out, text[i:end+1]...)
			i = end
		default:
			out = append(out, text[i])
		}
	}
	return out
}

// next cuts the first key or value from the compact inside of a container.
func next(text []byte) (first span, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		case ',', ':':
			if depth == 0 {
				return span{text[:i], utf8.RuneCount(text[:i])}, text[i+1:]
			}
		}
	}
	return span{text, utf8.RuneCount(text)}, nil
}

func closingQuote(text []byte, opening int) int {
	for i := opening + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text) - 1
}

// firstCharacter measures the first character inside a string: its bytes, and
// the characters that it takes to write. A surrogate pair is one character.
func firstCharacter(text []byte) (width, size int) {
	const escape = len(`\u0000`)
	switch {
	case text[0] != '\\':
		_, width = utf8.DecodeRune(text)
		return width, 1
	case len(text) < escape || text[1] != 'u':
		width = min(2, len(text))
	case len(text) >= 2*escape && text[2]|0x20 == 'd' && bytes.IndexByte([]byte("89abAB"), text[3]) >= 0 && bytes.HasPrefix(text[escape:], []byte(`\u`)):
		width = 2 * escape
	default:
		width = escape
	}
	return width, width
}
