package search

import (
	"slices"
	"strings"
)

// An intent is a query as ranking understands it.
type intent struct {
	action   action // none if the query doesn't say
	many     bool   // it has no verb, and speaks of several things
	licence  licence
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

func parse(text string, indexes []*Index) intent {
	var in intent
	tokens := in.takeSources(tokenize(text, indexes), indexes)
	verbAt := in.takeVerb(tokens)
	in.licence = licenceOf(tokens, verbAt, in.action)
	if in.action == 0 && in.licence == anyLoss {
		in.action = deleting
	}
	head := headOf(tokens, verbAt)
	kind := -1
	if verbAt < 0 { // a command already says what it wants
		kind = kindOfName(tokens)
	}
	for i, t := range tokens {
		c := concept{terms: t.meanings(), weight: 1}
		switch {
		case t.role == possessive:
			c = concept{terms: callerTerms(), weight: possessiveWeight, minor: head >= 0}
		case t.term == "who" && i == 0 && head >= 0 && kind < 0:
			c = concept{terms: personTerms(), weight: personWeight, marks: pathHead | titleHead, minor: true}
		case t.role == vague:
			c.weight, c.minor = vagueWeight, head >= 0
		case t.role == anybody && head >= 0:
			c = concept{terms: personTerms(), weight: anybodyWeight, minor: true}
		case t.role == question && len(t.phrases) > 0: // such as "how many"
			c = concept{terms: t.phrases, weight: askedWeight, minor: head >= 0}
		case t.role != content:
			continue
		case i == verbAt && t.verb.plain:
			c.weight, c.minor = plainVerbWeight, head >= 0
			c.terms = slices.DeleteFunc(c.terms, func(r relative) bool { return theLexicon().verbs[r.term].action == 0 })
		case i == verbAt:
			c.weight, c.marks = verbWeight, leadVerb|pathHead
			c.terms = slices.Concat(c.terms, doers(c.terms), statesFor(c.terms, in.action), undone(t.term, in.action))
		case t.proper:
			c.weight = properWeight
		case i == kind || i == head && kind < 0:
			c.marks = pathHead | titleHead
		case i > head || kind >= 0:
			c.weight = contextWeight
		case i == 0:
			c.marks = leadVerb // it may be a verb that the lexicon lacks
			c.terms = append(c.terms, relative{stateTerm(t.term), t.trust})
		}
		if verbAt >= 0 && i > verbAt && t.role == content && namesState(tokens[verbAt].verb) {
			c.terms = append(c.terms, relative{stateTerm(t.term), t.trust})
		}
		in.add(c)
	}
	if head >= 0 {
		in.count(tokens[head].plural || tokens[0].term == "who" && !slices.ContainsFunc(tokens, isPossessive))
	}
	// An operation takes an id, so a thing that is called by its name has to be looked up first.
	if in.action&writing == 0 && slices.ContainsFunc(tokens, func(t token) bool { return t.proper }) {
		in.add(concept{terms: []relative{{"search", 1}}, weight: impliedWeight})
		in.action = reading
		if namesPerson(tokens) {
			in.add(concept{terms: personTerms(), weight: personWeight, marks: pathHead | titleHead, minor: true})
		}
	}
	return in
}

// kindOfName finds the word that says what a name is the name of, as in "the customer Ada", or gives -1.
// That is the thing to look up first, whatever the query then asks about it.
func kindOfName(tokens []token) int {
	at := slices.IndexFunc(tokens, func(t token) bool { return t.proper }) - 1
	if at < 1 || tokens[at].role != content ||
		!slices.ContainsFunc(tokens[max(at-2, 0):at], func(t token) bool { return t.role == determiner }) {
		return -1
	}
	return at
}

// namesPerson says whether a name does something, as in "written by Ada Byron" and "what did Ada Byron write".
func namesPerson(tokens []token) bool {
	for i := 2; i < len(tokens); i++ {
		if tokens[i].proper && tokens[i-1].proper && slices.Contains([]string{"by", "did", termOf("has"), termOf("does")}, tokens[i-2].term) {
			return true
		}
	}
	return false
}

func isPossessive(t token) bool { return t.role == possessive }

func callerTerms() []relative {
	return []relative{{"me", 1}, {"my", 1}, {"authenticated", 1}, {"current", likeWeight}, {"self", likeWeight}, {"user", hintWeight}}
}

func personTerms() []relative {
	return []relative{{"member", 1}, {"user", 1}, {"person", 1}, {"contributor", 1}, {"participant", 1}, {"attendee", 1}}
}

// doers names those who do some verbs, since an API has one "watch" a thing by adding a watcher to it.
func doers(verbs []relative) (nouns []relative) {
	for _, v := range verbs {
		nouns = append(nouns, relative{strings.TrimSuffix(v.term, "e") + "er", v.weight * likeWeight})
	}
	return nouns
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
	first := slices.IndexFunc(tokens, func(t token) bool { return t.role == content })
	// "how do I delete" asks how to act, and "what is deleted" asks to read.
	if first < 0 || slices.ContainsFunc(tokens[:first], func(t token) bool { return t.role == question || t.term == "which" }) &&
		!slices.Contains([]string{"i", "to", "we", "you"}, tokens[first-1].term) {
		in.action = reading
		return -1
	}
	at, last := first, len(tokens)-1
	if tokens[first].verb = verbStarting(tokens[first:]); tokens[first].verb.action == 0 {
		at = last
		if tokens[last].plural || !theLexicon().verbs[tokens[last].term].plain {
			return -1
		}
		tokens[last].verb = theLexicon().verbs[tokens[last].term] // as in "issues list"
	}
	in.action = tokens[at].verb.action
	return at
}

// verbStarting reads the verb that tokens start with, if any.
func verbStarting(tokens []token) verb {
	verbs := theLexicon().verbs
	word, next, third := tokens[0], token{role: linker}, token{role: linker}
	if len(tokens) > 1 {
		next = tokens[1]
	}
	if len(tokens) > 2 {
		third = tokens[2]
	}
	if word.plural {
		return verb{}
	}
	if word.term == "make" && len(tokens) > 2 && theLexicon().states[tokens[len(tokens)-1].term] {
		return verb{action: updating | acting, plain: true}
	}
	if word.term == "get" && third.term == "new" {
		return verb{action: creating | acting, plain: true}
	}
	if word.term == "stop" && strings.HasSuffix(next.term, "ing") { // "stop following" is "unfollow"
		for _, base := range theLexicon().basesOf(next.term) {
			tokens[0].phrases = append(tokens[0].phrases, relative{"un" + base, 1})
		}
		return verb{action: deleting}
	}
	if v, ok := verbs[word.term]; ok {
		return v
	}
	if base, ok := strings.CutPrefix(word.term, "un"); ok && verbs[base].action&writing != 0 {
		return verb{action: deleting | acting}
	}
	if base, ok := strings.CutPrefix(word.term, "re"); ok && verbs[base].action&writing != 0 {
		return verb{action: updating | acting}
	}
	// What comes before "a", "my" or "on the" is a verb, and the verbs that read are known.
	if next.term == "on" || next.term == "to" {
		next = third
	}
	if next.role == determiner || next.role == possessive || next.role == anybody || next.role == particle ||
		next.role == filler && next.term != "s" {
		return verb{action: creating | updating | acting}
	}
	return verb{}
}

// headOf finds the thing asked for: the last word of the first noun phrase.
func headOf(tokens []token, verbAt int) int {
	head := -1
	for i, t := range tokens {
		switch {
		case i == verbAt || t.proper:
		case t.role == content:
			head = i
		case head >= 0 && (t.role == linker || t.role == determiner || t.role == anybody || t.role == question):
			return head
		}
	}
	return head
}

// count tells one item from a list, where the verb left that open.
func (in *intent) count(plural bool) {
	switch {
	case in.action == 0:
		in.many = plural
	case in.action&(getting|listing) != getting|listing:
	case plural:
		in.action &^= getting
	default:
		in.action &^= listing
	}
}

// shareOf is what is left of the scores in a source, given the sources that the query names.
func (in *intent) shareOf(index *Index) float32 {
	if len(in.named) > 0 && !slices.Contains(in.named, index) {
		return otherSource
	}
	return 1
}

// fit is what is left of a score, given what an operation does.
func (in *intent) fit(does action) float32 {
	asked := in.action
	switch {
	case asked&does != 0:
		return 1
	case asked == 0 && in.many && does == getting:
		return otherNumber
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
