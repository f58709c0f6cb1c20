package search

import (
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// A licence says which destructive operations a query asks for.
type licence uint8

const (
	// ownVerb is for "disable alerts" and "abort a job", which may be a DELETE whose title says "disable" or "cancel".
	ownVerb licence = iota
	// ownThing is for "unstar a repository", which removes the star and not the repository.
	ownThing
	anyLoss
)

// sharedSummaries marks the operations that have one summary with their path's DELETE, such as
// "Write, read and delete data". It doesn't say what any one of them does.
func sharedSummaries(tools []sources.Tool) []bool {
	type key struct{ path, summary string }
	deletes := map[key]int{}
	for i, tool := range tools {
		if tool.Method == http.MethodDelete && tool.Summary != "" {
			deletes[key{tool.Path, tool.Summary}] = i
		}
	}
	shared := make([]bool, len(tools))
	for i, tool := range tools {
		if other, ok := deletes[key{tool.Path, tool.Summary}]; ok && other != i {
			shared[i], shared[other] = true, true
		}
	}
	return shared
}

// nameDestroys is for an operation such as "trash", whose title says only that it moves a message.
func (r *reader) nameDestroys(name string) bool {
	if said := r.verbIn(name); said != 0 {
		return said == deleting
	}
	words := r.split(name)
	destroys := func(w word) bool { return w.verb.action&deleting != 0 && !w.plural }
	return len(words) > 0 && (destroys(words[0]) || destroys(words[len(words)-1]))
}

func licenceOf(tokens []token, verbAt int, asked action) licence {
	const reach = 3 // words, as in "do not ever delete"
	negates := func(t token) bool {
		return slices.Contains([]string{"not", "t", "never", "without", "instead", "than"}, t.term)
	}
	for i, t := range tokens {
		names := theLexicon().verbs[t.term] == verb{deleting, true} || t.term == "deletion" || t.term == "removal"
		if names && !t.proper && asked&reading == 0 && !slices.ContainsFunc(tokens[max(i-reach, 0):i], negates) {
			return anyLoss
		}
	}
	switch {
	case asked&deleting == 0:
		return ownVerb
	case strings.HasPrefix(tokens[verbAt].term, "un") || tokens[verbAt].term == "stop":
		return ownThing
	}
	return anyLoss
}

// licenses says whether a match of the query's verb, with these marks, makes a destructive operation one that was asked for.
func (l licence) licenses(m match, marks mark) bool {
	v := theLexicon().verbs[m.term.text]
	return l == ownThing && marks != 0 || marks&leadVerb != 0 && !v.plain && v.action&(creating|reading) == 0
}

// undone names what a verb such as "unassign" takes away, since an API may call that "remove an assignee".
func undone(term string, asked action) []relative {
	base, ok := strings.CutPrefix(term, "un")
	if !ok || asked&deleting == 0 {
		return nil
	}
	root := strings.TrimSuffix(base, "e")
	return []relative{{base, hintWeight}, {root + "er", hintWeight}, {root + "ee", hintWeight}}
}

// holdBack puts the destructive operations that weren't asked for behind the best of the others.
// If there are no others, a query that asks for some other action gets no hit.
func holdBack(found []candidate, asked action) []candidate {
	var safe, unasked float32
	for _, c := range found {
		if c.unasked {
			unasked = max(unasked, c.score)
		} else {
			safe = max(safe, c.score)
		}
	}
	if safe == 0 && asked != 0 {
		return nil
	}
	if limit := safe * unaskedLoss; safe > 0 && unasked > limit {
		for i := range found {
			if found[i].unasked {
				found[i].score *= limit / unasked
			}
		}
	}
	return found
}
