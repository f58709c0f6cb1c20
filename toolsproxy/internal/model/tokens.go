package model

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	unicodenorm "golang.org/x/text/unicode/norm"
)

const (
	opening, closing, unknown = "[CLS]", "[SEP]", "[UNK]"

	continuation = "##" // starts a piece from inside a word
	maxWord      = 100  // letters
	maxText      = 2000 // bytes, which is more than maxTokens ever take
)

// A vocabulary numbers the pieces of words, as the lines of vocab.txt do.
type vocabulary map[string]int32

func checkVocabulary(text []byte, size int) error {
	lines, missing := 0, map[string]bool{opening: true, closing: true, unknown: true}
	for line := range bytes.Lines(bytes.TrimRight(text, "\r\n")) {
		lines++
		token := string(bytes.TrimRight(line, "\r\n"))
		if token == "A" {
			return errors.New("it has capital letters, and only an uncased model can be run")
		}
		delete(missing, token)
	}
	if lines > size {
		return fmt.Errorf("it has more tokens than the %d that config.json gives", size)
	}
	if len(missing) > 0 {
		return fmt.Errorf("it must have the tokens %s, %s and %s", opening, closing, unknown)
	}
	return nil
}

func newVocabulary(text []byte) vocabulary {
	v, number := vocabulary{}, int32(0)
	for line := range strings.Lines(strings.TrimRight(string(text), "\r\n")) {
		v[strings.TrimRight(line, "\r\n")] = number
		number++
	}
	return v
}

// tokenize splits a text as an uncased BERT does. It gives nothing for a text with no word in
// Latin letters: an English model spells other scripts out, and finds all such texts alike.
func (v vocabulary) tokenize(text string, limit int) []int32 {
	tokens, known := []int32{v[opening]}, false
	for word := range strings.FieldsSeq(separate(text[:min(len(text), maxText)])) {
		if len(tokens) >= limit-1 {
			break
		}
		pieces := v.split(word)
		if first, _ := utf8.DecodeRuneInString(word); pieces == nil {
			pieces = []int32{v[unknown]}
		} else if unicode.Is(unicode.Latin, first) {
			known = true
		}
		tokens = append(tokens, pieces...)
	}
	if !known {
		return nil
	}
	return append(tokens[:min(len(tokens), limit-1)], v[closing])
}

// separate drops case, accents and control characters, and puts spaces around what is a token by itself.
func separate(text string) string {
	var out strings.Builder
	for _, r := range unicodenorm.NFD.String(text) {
		switch {
		case unicode.IsSpace(r):
			out.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Mn, unicode.C):
		case unicode.In(r, unicode.P, unicode.Han) || r < utf8.RuneSelf && unicode.IsSymbol(r):
			out.WriteString(" " + string(r) + " ")
		default:
			out.WriteRune(unicode.ToLower(r))
		}
	}
	return out.String()
}

// split takes the longest piece that fits, again and again. It gives nil if they don't make up the word.
func (v vocabulary) split(word string) (pieces []int32) {
	if utf8.RuneCountInString(word) > maxWord {
		return nil
	}
	for prefix := ""; word != ""; prefix = continuation {
		end := len(word)
		for ; end > 0; end-- {
			if number, ok := v[prefix+word[:end]]; ok {
				pieces = append(pieces, number)
				break
			}
		}
		if end == 0 {
			return nil
		}
		word = word[end:]
	}
	return pieces
}
