package search

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	leastTypo   = 4 // letters in a word that may be corrected
	leastDouble = 9 // and in one that may have two slips
	leastPart   = 3 // letters in each part of a compound
)

// respell brings a query's words to the sources' spelling: it corrects slips,
// splits compounds, and notes what neighbours mean together.
func respell(tokens []token, indexes []*Index) []token {
	lex := theLexicon()
	for i := 1; i < len(tokens); i++ {
		a, b := &tokens[i-1], &tokens[i]
		phrases := lex.relatives[a.term+" "+b.term]
		if i > 1 && a.role == linker { // as in "text to speech"
			if bridged := lex.relatives[tokens[i-2].term+" "+b.term]; bridged != nil {
				a, phrases = &tokens[i-2], bridged
			}
		}
		if joined := a.term + b.term; a.role == content && len(b.term) > 1 && isProminent(indexes, joined) {
			phrases = append(slices.Clip(phrases), relative{joined, 1})
		}
		a.phrases = append(a.phrases, phrases...)
		b.phrases = append(b.phrases, phrases...)
	}
	var out []token
	for _, t := range tokens {
		if t.role != content || t.proper || len(t.phrases) > 0 || utf8.RuneCountInString(t.term) < leastTypo || isKnown(indexes, t.term) {
			out = append(out, t)
			continue
		}
		if near := correct(indexes, t.term); near != "" {
			t.term, t.trust = near, typoWeight
		} else if at := seam(indexes, t.term); at > 0 {
			out = append(out, token{term: termOf(t.term[:at]), trust: typoWeight})
			t.term, t.trust = t.term[at:], typoWeight
		} else if longer := complete(indexes, t.term); longer != "" {
			t.term, t.trust = longer, prefixWeight
		}
		out = append(out, t)
	}
	return out
}

func isProminent(indexes []*Index, text string) bool {
	return slices.ContainsFunc(indexes, func(x *Index) bool {
		t := x.term(text)
		return t != nil && t.prominent
	})
}

func isKnown(indexes []*Index, text string) bool {
	if lex := theLexicon(); lex.has(lex.baseOf(text)) {
		return true
	}
	stem, state := stemOf(text), stateTerm(text)
	return slices.ContainsFunc(indexes, func(x *Index) bool {
		return len(x.family(stem)) > 0 || x.term(state) != nil || slices.Contains(x.names, text)
	})
}

// correct finds the nearest term, and of those the commonest. Apart from a swap, it trusts the first letter.
func correct(indexes []*Index, text string) (best string) {
	letters := []rune(text)
	for i := 1; i < len(letters); i++ {
		swapped := slices.Clone(letters)
		swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
		if text := termOf(string(swapped)); isProminent(indexes, text) || theLexicon().verbs[text].plain {
			return text
		}
	}
	reach, holders := 1, int32(0)
	if len(letters) >= leastDouble {
		reach = 2
	}
	initial := string(letters[0])
	for _, index := range indexes {
		for _, t := range index.from(initial) {
			if !strings.HasPrefix(t.text, initial) {
				break
			}
			// In a short word, a changed letter most often makes another word.
			length := utf8.RuneCountInString(t.text)
			if !t.prominent || max(length-len(letters), len(letters)-length) > reach || len(letters) <= leastTypo+1 && length == len(letters) || length < leastTypo {
				continue
			}
			if distance := levenshtein.ComputeDistance(text, t.text); distance < reach || distance == reach && t.end-t.start > holders {
				best, reach, holders = t.text, distance, t.end-t.start
			}
		}
	}
	return best
}

// seam finds where two terms were written as one, or gives 0.
func seam(indexes []*Index, text string) int {
	for at := leastPart; at <= len(text)-leastPart; at++ {
		if isProminent(indexes, termOf(text[:at])) && isProminent(indexes, text[at:]) {
			return at
		}
	}
	return 0
}

// complete finds the commonest term that starts with text.
func complete(indexes []*Index, text string) (best string) {
	var holders int32
	for _, index := range indexes {
		for _, t := range index.from(text) {
			if !strings.HasPrefix(t.text, text) {
				break
			}
			if t.prominent && t.end-t.start > holders {
				best, holders = t.text, t.end-t.start
			}
		}
	}
	return best
}
