// Package stem compares a query's words with a name or a sentence. It knows no synonyms.
package stem

import (
	"slices"
	"strings"
	"unicode"
)

const fillers = " a an and as at by for from in into is it its of on or the to with "

// HasAll reports whether there are words, and in has them all.
func HasAll(in, words []string) bool {
	return len(words) > 0 && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(in, word) })
}

// HasAny reports whether in has any of the words.
func HasAny(in, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(in, word) })
}

// Words splits prose or a name into words, without the English endings that tell "close" from "closed".
func Words(text string) (words []string) {
	add := func(word string) {
		if word = strings.ToLower(word); word == "" || len(word) <= len("with") && strings.Contains(fillers, " "+word+" ") {
			return
		}
		for _, ending := range [...]string{"s", "ing", "ed", "e", "e"} {
			if len(word) > len(ending)+2 {
				word = strings.TrimSuffix(word, ending)
			}
		}
		words = append(words, word)
	}
	from, previous := 0, ' '
	for i, r := range text {
		inWord, wasInWord := unicode.IsLetter(r) || unicode.IsDigit(r), unicode.IsLetter(previous) || unicode.IsDigit(previous)
		if inWord != wasInWord || unicode.IsUpper(r) && unicode.IsLower(previous) {
			if wasInWord {
				add(text[from:i])
			}
			from = i
		}
		previous = r
	}
	if unicode.IsLetter(previous) || unicode.IsDigit(previous) {
		add(text[from:])
	}
	return words
}
