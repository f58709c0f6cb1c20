package search

import (
	"embed"
	"io/fs"
	"slices"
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
	particle        // a filler that can be part of a verb, as in "turn it off"
	anybody         // a whole noun phrase for a person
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
	bases     map[string]string // by irregular form
	relatives map[string][]relative
}

//go:embed lexicon/*.txt
var lexiconFiles embed.FS

var theLexicon = sync.OnceValue(func() *lexicon {
	lex := &lexicon{
		roles: map[string]role{}, verbs: map[string]verb{}, states: map[string]bool{},
		bases: map[string]string{}, relatives: map[string][]relative{},
	}
	names, _ := fs.Glob(lexiconFiles, "lexicon/*.txt") // embedded files can't fail to be read
	for _, name := range names {
		text, _ := lexiconFiles.ReadFile(name)
		lex.read(string(text))
	}
	return lex
})

func (lex *lexicon) read(text string) {
	roles := map[string]role{
		"filler": filler, "determiner": determiner, "linker": linker, "particle": particle, "anybody": anybody,
		"question": question, "vague": vague, "possessive": possessive,
	}
	actions := map[string]action{
		"get": getting, "list": listing, "search": searching, "read": getting | listing, "find": reading,
		"create": creating, "update": updating, "delete": deleting, "put": creating | updating,
		"send": creating | acting, "change": updating | acting, "end": deleting | acting | updating, "act": acting,
	}
	weights := map[string]float32{"same": sameWeight, "like": likeWeight, "mean": likeWeight, "hint": hintWeight}
	for line := range strings.Lines(text) {
		label, rest, _ := strings.Cut(line, " ")
		first, others, _ := strings.Cut(rest, " ")
		switch label {
		case "role":
			for word := range strings.FieldsSeq(others) {
				lex.roles[strings.ReplaceAll(word, "_", " ")] = roles[first]
			}
		case "plain", "verb":
			for _, term := range entriesIn(others) {
				lex.verbs[term] = verb{action: actions[first], plain: label == "plain"}
			}
		case "state":
			for _, term := range entriesIn(rest) {
				lex.states[term] = true
			}
		case "form":
			for _, term := range entriesIn(others) {
				lex.bases[term] = first
			}
		case "same", "like":
			terms := entriesIn(rest)
			lex.relate(terms, terms, weights[label])
		case "mean", "hint":
			from, to, _ := strings.Cut(rest, ">")
			lex.relate(entriesIn(from), entriesIn(to), weights[label])
		}
	}
}

func (lex *lexicon) relate(from, to []string, weight float32) {
	for _, term := range from {
		for _, other := range to {
			known := lex.relatives[term]
			if i := slices.IndexFunc(known, func(r relative) bool { return r.term == other }); i >= 0 {
				known[i].weight = max(known[i].weight, weight)
			} else if other != term {
				lex.relatives[term] = append(known, relative{other, weight})
			}
		}
	}
}

// entriesIn gives the terms of some entries. One such as pull_request has a space between its two.
func entriesIn(text string) []string {
	entries := strings.Fields(text)
	for i, entry := range entries {
		if first, second, ok := strings.Cut(entry, "_"); ok {
			entries[i] = termOf(first) + " " + termOf(second)
		} else {
			entries[i] = termOf(entry)
		}
	}
	return entries
}

// widen adds the relatives of relatives, for a word that a source has nothing nearer to.
func (lex *lexicon) widen(near []relative) []relative {
	all := slices.Clone(near)
	for _, r := range near[1:] {
		for _, far := range lex.relatives[r.term] {
			all = append(all, relative{far.term, far.weight * r.weight * distantWeight})
		}
	}
	return all
}

func (lex *lexicon) has(term string) bool {
	return lex.relatives[term] != nil || lex.verbs[term].action != 0
}

// basesOf gives what a term may be the past or the -ing form of. Some of them needn't be words.
func (lex *lexicon) basesOf(term string) []string {
	if base, ok := lex.bases[term]; ok {
		return []string{base}
	}
	root, ok := strings.CutSuffix(term, "ing")
	if !ok {
		root, ok = strings.CutSuffix(term, "ed")
	}
	last := len(root) - 1
	switch {
	case !ok || len(root) < 2:
		return nil
	case root[last] == 'i':
		return []string{root[:last] + "y"}
	case root[last] == root[last-1]:
		return []string{root, root[:last]}
	}
	return []string{root + "e", root}
}

// baseOf gives the word of the lexicon that a term is a form of, or else the term.
func (lex *lexicon) baseOf(term string) string {
	for _, base := range lex.basesOf(term) {
		if lex.has(base) {
			return base
		}
	}
	return term
}
