package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxQuery = 1000 // bytes
	maxWords = 40
)

// A token is one word of a query.
type token struct {
	term   string
	role   role
	verb   verb // if it is the query's
	plural bool
	// proper says that it is part of a value, such as a name to look for, and not of what is wanted.
	proper  bool
	trust   float32
	phrases []relative // what it means together with a neighbour
}

func tokenize(text string, indexes []*Index) []token {
	const opening, closing = "\"'“‘", "\"'”’"
	var tokens []token
	fields := strings.Fields(text)
	quoted := false
	for i, field := range fields {
		initial, _ := utf8.DecodeRuneInString(field)
		quoted = quoted || i > 0 && strings.ContainsRune(opening, initial)
		proper := quoted || i > 0 && (fields[i-1] == "called" || fields[i-1] == "named" || fields[i-1] == "titled") ||
			i > 0 && len(fields) > 3 && unicode.IsUpper(initial) && field != strings.ToUpper(field)
		eachWord(field, func(spelling string) {
			folded := fold(spelling)
			tokens = append(tokens, token{term: termOf(folded), role: theLexicon().roles[folded], plural: isPlural(folded), proper: proper, trust: 1})
		})
		final, _ := utf8.DecodeLastRuneInString(strings.TrimRight(field, ".,?!"))
		quoted = quoted && !strings.ContainsRune(closing, final)
	}
	tokens = tokens[:min(len(tokens), maxWords)]
	sortOutNames(tokens, indexes)
	return respell(tokens, indexes)
}

// sortOutNames keeps a run of capitalised or quoted words as a value only if it has a word that isn't the API's own.
func sortOutNames(tokens []token, indexes []*Index) {
	for start := 0; start < len(tokens); start++ {
		end := start
		for end < len(tokens) && tokens[end].proper {
			end++
		}
		foreign := slices.ContainsFunc(tokens[start:end], func(t token) bool { return t.role == content && !isProminent(indexes, t.term) })
		for ; start < end; start++ {
			if tokens[start].proper = foreign; foreign && tokens[start].role != content {
				tokens[start].role = filler
			}
		}
	}
}

func (t token) meanings() []relative {
	terms := append([]relative{{t.term, t.trust}}, t.phrases...)
	relatives := theLexicon().relatives
	own := relatives[t.term]
	for _, ending := range [...]string{"ing", "ed", "d"} {
		if base, ok := strings.CutSuffix(t.term, ending); ok && own == nil && len(base) > 3 {
			own = relatives[base]
		}
	}
	for _, other := range own {
		terms = append(terms, relative{other.term, other.weight * t.trust})
	}
	return terms
}
