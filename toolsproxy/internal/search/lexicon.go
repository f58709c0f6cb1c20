package search

import (
	_ "embed"
	"strings"
	"sync"
)

// An action is a set of things that an operation does, or that a query asks for.
type action uint8

const (
	getting action = 1 << iota
	listing
	searching
	creating
	updating
	deleting
	acting // a write that is none of the above, such as merging

	reading = getting | listing | searching
	writing = creating | updating | deleting | acting
)

// A role is what a word does in a sentence.
type role uint8

const (
	content    role = iota
	filler          // means nothing to a search
	determiner      // a filler that starts a noun phrase
	linker          // a filler that ends one
	question        // a filler that asks to read
	vague           // may be the query's own word for an operation, or part of what it wants
	possessive      // the caller
)

// A verb is a word that tells an action.
type verb struct {
	action action
	// plain says that it tells nothing else, unlike "upload" or "cancel".
	plain bool
}

// A relative is a term that can stand for another.
type relative struct {
	term   string
	weight float32
}

// A lexicon is what search knows of English and of the words that APIs share.
type lexicon struct {
	roles     map[string]role // by folded word
	verbs     map[string]verb // by term
	states    map[string]bool
	relatives map[string][]relative
}

//go:embed lexicon.txt
var lexiconText string

var theLexicon = sync.OnceValue(func() *lexicon {
	lex := &lexicon{roles: map[string]role{}, verbs: map[string]verb{}, states: map[string]bool{}, relatives: map[string][]relative{}}
	roles := map[string]role{
		"filler": filler, "determiner": determiner, "linker": linker, "question": question, "vague": vague, "possessive": possessive,
	}
	actions := map[string]action{
		"get": getting, "list": listing, "search": searching, "read": getting | listing, "find": reading,
		"create": creating, "update": updating, "delete": deleting, "put": creating | updating,
		"send": creating | acting, "change": updating | acting, "end": deleting | acting | updating, "act": acting,
	}
	for line := range strings.Lines(lexiconText) {
		label, rest, _ := strings.Cut(line, " ")
		words := strings.Fields(rest)
		switch label {
		case "role":
			for _, word := range words[1:] {
				lex.roles[word] = roles[words[0]]
			}
		case "plain", "verb":
			for _, word := range words[1:] {
				lex.verbs[phraseOf(word)] = verb{action: actions[words[0]], plain: label == "plain"}
			}
		case "state":
			for _, word := range words {
				lex.states[termOf(word)] = true
			}
		case "same":
			lex.relate(words, words, sameWeight)
		case "like":
			lex.relate(words, words, likeWeight)
		case "hint":
			from, to, _ := strings.Cut(rest, ">")
			lex.relate(strings.Fields(from), strings.Fields(to), hintWeight)
		}
	}
	return lex
})

func (lex *lexicon) relate(from, to []string, weight float32) {
	for _, word := range from {
		term := phraseOf(word)
		for _, other := range to {
			if other != word {
				lex.relatives[term] = append(lex.relatives[term], relative{phraseOf(other), weight})
			}
		}
	}
}

// phraseOf gives the terms of an entry such as pull_request, with a space between them.
func phraseOf(entry string) string {
	words := strings.Split(entry, "_")
	for i, word := range words {
		words[i] = termOf(word)
	}
	return strings.Join(words, " ")
}
