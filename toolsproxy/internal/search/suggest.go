package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxSuggestions = 5
	maxID          = 200
	// shortlist is how many ids are compared letter by letter, after a cheap look at them all.
	shortlist     = 200
	leastNearness = 0.45
)

// An idParts is an id in the forms that are compared, all without case or punctuation.
type idParts struct {
	namespace, name, last string
	terms                 []string // of the name
}

func partsOf(id string) idParts {
	namespace, name, ok := strings.Cut(id, ".")
	if !ok {
		namespace, name = "", id
	}
	p := idParts{namespace: squash(namespace), name: squash(name), last: squash(name[strings.LastIndexByte(name, '.')+1:])}
	eachWord(name, func(word string) {
		if folded := fold(word); theLexicon().roles[folded] == content && !slices.Contains(p.terms, termOf(folded)) {
			p.terms = append(p.terms, termOf(folded))
		}
	})
	return p
}

type suggestion struct {
	id       string
	nearness float64
}

// Suggest gives up to five known ids that may have been meant, the nearest first.
// It sees through another case style, a missing group or namespace, a wrong
// namespace, words in another order, a verb of the same meaning, and slips.
func Suggest(id string, known []string) []string {
	id = strings.TrimPrefix(id[:min(len(id), maxID)], "tools.")
	given, bare := partsOf(id), partsOf("."+id)
	near := nearestByPairs(id, known)
	for i := range near {
		other := partsOf(near[i].id)
		near[i].nearness = max(nearness(given, other), nearness(bare, other))
	}
	slices.SortFunc(near, compareSuggestions)
	ids := []string{}
	for _, s := range near[:min(len(near), maxSuggestions)] {
		if s.nearness >= max(leastNearness, near[0].nearness*0.6) {
			ids = append(ids, s.id)
		}
	}
	return ids
}

func compareSuggestions(a, b suggestion) int {
	if a.nearness != b.nearness {
		return cmp.Compare(b.nearness, a.nearness)
	}
	return cmp.Or(cmp.Compare(len(a.id), len(b.id)), cmp.Compare(a.id, b.id))
}

// nearestByPairs shortlists the ids that share most pairs of neighbouring letters with id.
func nearestByPairs(id string, known []string) []suggestion {
	var seenIn [1 << 12]int // 0 for a pair that id lacks, else past the last known id that had it
	pairs := eachLetterPair(id, func(pair int) { seenIn[pair] = 1 })
	var near []suggestion
	floor := 0.0
	for i, other := range known {
		shared := 0
		count := eachLetterPair(other, func(pair int) {
			if seenIn[pair] != 0 && seenIn[pair] != i+2 {
				seenIn[pair] = i + 2
				shared++
			}
		})
		if share := float64(shared) / float64(3*pairs+count+1); share >= floor {
			near = append(near, suggestion{other, share})
		}
		if len(near) == 2*shortlist {
			slices.SortFunc(near, compareSuggestions)
			near, floor = near[:shortlist], near[shortlist-1].nearness
		}
	}
	return near
}

func eachLetterPair(id string, yield func(pair int)) (count int) {
	previous := 0
	for i := range len(id) {
		if b := id[i]; b != '.' && b != '_' && b != '-' {
			letter := int(b|0x20) & 63
			yield(previous<<6 | letter)
			previous = letter
			count++
		}
	}
	return count
}

func nearness(given, other idParts) float64 {
	score := max(0.95*likeness(given.name, other.name), 0.9*overlap(given.terms, other.terms))
	switch given.name {
	case other.name:
		score = 1.1
	case other.last:
		score = 1
	}
	if given.namespace == "" {
		return score * 0.9
	}
	return score * (0.7 + 0.3*likeness(given.namespace, other.namespace))
}

func likeness(a, b string) float64 {
	a, b = a[:min(len(a), maxID)], b[:min(len(b), maxID)]
	return 1 - float64(levenshtein.ComputeDistance(a, b))/float64(max(len(a), len(b), 1))
}

// overlap is the share of words that two names have in common. The given name's count most.
func overlap(given, other []string) float64 {
	shared := 0.0
	for _, a := range given {
		most := 0.0
		for _, b := range other {
			most = max(most, kinship(a, b))
		}
		shared += most
	}
	return shared / (0.7*float64(len(given)) + 0.3*max(float64(len(other)), shared, 1))
}

func kinship(a, b string) float64 {
	lex := theLexicon()
	if a == b {
		return 1
	}
	if i := slices.IndexFunc(lex.relatives[a], func(r relative) bool { return r.term == b }); i >= 0 {
		return float64(lex.relatives[a][i].weight)
	}
	if x, y := lex.verbs[a], lex.verbs[b]; x.plain && (y.plain || b == "post") && x.action&y.action != 0 {
		return stemWeight
	}
	return 0
}
