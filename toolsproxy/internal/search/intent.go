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

// An intent is a query as ranking understands it.
type intent struct {
	action   action // none if the query doesn't say
	concepts []concept
	named    []*Index // the sources that the query names
}

// A concept is one thing that a query speaks of.
type concept struct {
	terms  []relative // any of which stands for it, the query's own first
	weight float32
	// marks are those that count in a posting: heads for the thing asked for, and leadVerb for the verb.
	marks mark
	// minor says that it only orders operations that match otherwise.
	minor bool
}

// A token is one word of a query.
type token struct {
	term    string
	role    role
	plural  bool
	proper  bool // it is capitalised in mid-sentence
	trust   float32
	phrases []relative // what it means together with a neighbour
}

func tokenize(text string, indexes []*Index) []token {
	var tokens []token
	lex := theLexicon()
	isSentence := strings.Count(text, " ") >= 3
	for field := range strings.FieldsSeq(text) {
		first := true
		eachWord(field, func(spelling string) {
			folded := fold(spelling)
			initial, _ := utf8.DecodeRuneInString(spelling)
			tokens = append(tokens, token{
				term:   termOf(folded),
				role:   lex.roles[folded],
				plural: isPlural(folded),
				proper: isSentence && first && len(tokens) > 0 && unicode.IsUpper(initial) && spelling != strings.ToUpper(spelling),
				trust:  1,
			})
			first = false
		})
	}
	return respell(tokens[:min(len(tokens), maxWords)], indexes)
}

func parse(text string, indexes []*Index) intent {
	var in intent
	tokens := in.takeSources(tokenize(text, indexes), indexes)
	if !slices.ContainsFunc(tokens, func(t token) bool { return t.role == content }) {
		in.action = reading
	}
	verbAt := in.takeVerb(tokens)
	head := headOf(tokens, verbAt)
	for i, t := range tokens {
		c := concept{terms: t.meanings(), weight: 1}
		switch {
		case t.role == possessive:
			c = concept{terms: callerTerms(), weight: possessiveWeight, minor: head >= 0}
		case t.role != content:
			continue
		case i == verbAt:
			if c.marks = leadVerb; theLexicon().verbs[t.term].plain {
				c.weight, c.minor = plainVerbWeight, len(tokens) > 1
			} else {
				c.marks |= pathHead
			}
		case t.proper:
			c.weight = properWeight
		case i == head:
			c.marks = pathHead | titleHead
		case i > head:
			c.weight = contextWeight
		}
		in.add(c)
	}
	if head >= 0 {
		in.count(tokens[head].plural)
	}
	// An operation takes an id, so a thing that is called by its name has to be looked up first.
	if in.action&writing == 0 && slices.ContainsFunc(tokens, func(t token) bool { return t.proper && !isProminent(indexes, t.term) }) {
		in.add(concept{terms: []relative{{"search", 1}}, weight: impliedWeight})
		in.action = reading
	}
	return in
}

func callerTerms() []relative {
	return []relative{{"me", 1}, {"my", 1}, {"authenticated", 1}, {"current", likeWeight}, {"self", likeWeight}, {"user", hintWeight}}
}

func (in *intent) add(c concept) {
	if !slices.ContainsFunc(in.concepts, func(other concept) bool { return other.terms[0].term == c.terms[0].term }) {
		in.concepts = append(in.concepts, c)
	}
}

// takeSources notes the sources that a query names. It drops the name, unless the source has operations on such a thing.
func (in *intent) takeSources(tokens []token, indexes []*Index) []token {
	for i := 0; i < len(tokens); i++ {
		drop := 0
		for _, index := range indexes {
			span := index.nameAt(tokens[i:])
			if span == 0 {
				continue
			}
			in.named = append(in.named, index)
			if t := index.term(tokens[i].term); span > 1 || t == nil || !t.isHead {
				drop = span
			}
		}
		if drop > 0 {
			tokens = slices.Delete(tokens, i, i+drop)
			i--
		}
	}
	return tokens
}

// nameAt counts the tokens that spell the source's name, which a hump or a space may have split.
func (x *Index) nameAt(tokens []token) int {
	if len(tokens) > 1 && slices.Contains(x.names, tokens[0].term+tokens[1].term) {
		return 2
	}
	if slices.Contains(x.names, tokens[0].term) && theLexicon().verbs[tokens[0].term].action == 0 {
		return 1
	}
	return 0
}

// takeVerb sets the action, and gives the place of the word that told it, or -1.
func (in *intent) takeVerb(tokens []token) int {
	lex := theLexicon()
	first := slices.IndexFunc(tokens, func(t token) bool { return t.role == content })
	if first < 0 {
		return -1
	}
	// "how do I delete" asks how to act, and "what is deleted" asks to read.
	asks := slices.ContainsFunc(tokens[:first], func(t token) bool { return t.role == question })
	if asks && !slices.Contains([]string{"i", "to", "we", "you"}, tokens[first-1].term) {
		in.action = reading
		return -1
	}
	next := token{role: linker}
	if first+1 < len(tokens) {
		next = tokens[first+1]
	}
	if v := lex.verbs[tokens[first].term+"_"+next.term]; v.action != 0 {
		in.action = v.action
		return first
	}
	if v := lex.verbs[tokens[first].term]; v.action != 0 && !tokens[first].plural {
		in.action = v.action
		return first
	}
	// Whatever comes before "a" or "the" is a verb, and the verbs that read are known.
	if next.role == determiner || next.role == possessive || next.role == filler && next.term != "s" {
		in.action = creating | updating | acting
		return first
	}
	if last := tokens[len(tokens)-1]; lex.verbs[last.term].plain && !last.plural { // as in "issues list"
		in.action = lex.verbs[last.term].action
		return len(tokens) - 1
	}
	return -1
}

// headOf finds the thing asked for: the last word of the first noun phrase.
func headOf(tokens []token, verbAt int) int {
	head := -1
	for i, t := range tokens {
		switch {
		case i == verbAt || t.proper:
		case t.role == content:
			head = i
		case head >= 0 && (t.role == linker || t.role == determiner || t.role == question):
			return head
		}
	}
	return head
}

// count tells one item from a list, where the verb left that open.
func (in *intent) count(plural bool) {
	switch {
	case in.action == 0 && plural:
		in.action = listing
	case in.action&(getting|listing) != getting|listing:
	case plural:
		in.action &^= getting
	default:
		in.action &^= listing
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

// fit is what is left of a score, given what an operation does.
func (in *intent) fit(does action) float32 {
	asked := in.action
	switch {
	case asked&does != 0:
		return 1
	case asked == 0 && does&reading != 0:
		return 1
	case asked == 0 && does == deleting:
		return unaskedLoss
	case asked == 0:
		return unaskedWrite
	case asked&reading != 0 && does&reading != 0:
		return otherNumber
	case asked&writing != 0 && does&writing != 0 && asked != deleting && does != deleting:
		return otherWrite
	case asked == deleting && does&acting != 0:
		return otherWrite
	}
	return otherAction
}
