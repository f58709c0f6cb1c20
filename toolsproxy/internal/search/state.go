package search

import (
	"slices"
	"strings"
)

// stateTerm is the term for a state that an operation can set. No word has its
// prefix, so only a query that asks for a change can match it.
func stateTerm(term string) string { return "=" + stemOf(term) }

func isState(term string) bool { return strings.HasPrefix(term, "=") }

// noteStates notes the states that an operation can put an existing thing in.
func (r *reader) noteStates(states []string, does action) {
	if does&(updating|acting) == 0 || does&(updating|creating) == creating {
		return
	}
	for _, state := range states[:min(len(states), maxParams)] {
		// In "has_issues" or "close_on_merge", no one word is the state.
		words := slices.DeleteFunc(r.split(state), func(w word) bool { return w.role != content })
		if len(words) == 1 && !strings.HasPrefix(state, "has") {
			r.note(word{term: r.number(stateTerm(r.terms[words[0].term].text))}, titleStrength)
		}
	}
}

// statesFor gives the states that a verb may ask for: closed for "close", open for "reopen", and enabled for "disable".
func statesFor(verbs []relative, asked action) (states []relative) {
	if asked&updating == 0 && asked != deleting|acting {
		return nil
	}
	for _, v := range verbs {
		if strings.Contains(v.term, " ") || theLexicon().verbs[v.term].plain {
			continue
		}
		states = append(states, relative{stateTerm(v.term), v.weight})
		for _, prefix := range [...]struct{ from, to string }{{"re", ""}, {"un", ""}, {"de", ""}, {"dis", "en"}} {
			if base, ok := strings.CutPrefix(v.term, prefix.from); ok && len(base) > leastPart {
				states = append(states, relative{stateTerm(prefix.to + base), v.weight * likeWeight})
			}
		}
	}
	if asked == updating|acting { // many documents name the field, and don't list its values
		states = append(states, relative{stateTerm("state"), unlistedWeight}, relative{stateTerm("status"), unlistedWeight})
	}
	return states
}

// namesState says whether a query's other words may be a state, as in "mark it as done" and "set its status to paused".
func namesState(v verb) bool {
	return v.action&updating != 0 && (v.plain || v.action == updating|acting)
}
