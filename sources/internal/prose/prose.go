// Package prose shortens the descriptions that APIs give.
package prose

import "strings"

// Summary returns the first sentence of a description, on one line and without its full stop.
func Summary(description string) string {
	const maxRunes = 160
	paragraph, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	words := strings.Fields(paragraph)
	for i, word := range words {
		// A word with a stop inside it, such as "e.g.", ends no sentence.
		if stem, stopped := strings.CutSuffix(word, "."); stopped && !strings.Contains(stem, ".") {
			words = append(words[:i], stem)
			break
		}
	}
	sentence := []rune(strings.Join(words, " "))
	if len(sentence) > maxRunes {
		return string(sentence[:maxRunes-1]) + "…"
	}
	return string(sentence)
}
