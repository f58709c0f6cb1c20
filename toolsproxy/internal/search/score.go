package search

import (
	"slices"
	"strings"
	"sync"
)

// A match is a term of one index that stands for a concept.
type match struct {
	term   *term
	weight float32
	// parts is the number of words in the phrase that the term is one of.
	parts float32
}

// matches finds the terms of an index that stand for some relatives, given their stems.
func (x *Index) matches(relatives []relative, stems []string) (found []match) {
	add := func(t *term, weight, parts float32) {
		if i := slices.IndexFunc(found, func(m match) bool { return m.term == t }); i < 0 {
			found = append(found, match{t, weight, parts})
		} else if weight > found[i].weight {
			found[i] = match{t, weight, parts}
		}
	}
	for i, r := range relatives {
		if first, second, ok := strings.Cut(r.term, " "); ok {
			if a, b := x.term(first), x.term(second); a != nil && b != nil {
				add(a, r.weight, 2)
				add(b, r.weight, 2)
			}
			continue
		}
		for _, place := range x.family(stems[i]) {
			if t := &x.terms[place]; t.text == r.term {
				add(t, r.weight, 1)
			} else {
				add(t, r.weight*stemWeight, 1)
			}
		}
	}
	return found
}

// A plan is a concept, looked up in every index.
type plan struct {
	concept
	matches [][]match // by index
	worth   float32
}

// planFor weighs a concept by its rarity over all the sources, so that their scores can be compared.
func planFor(c concept, indexes []*Index) plan {
	p := plan{concept: c, matches: make([][]match, len(indexes))}
	if !p.lookUp(c.terms, indexes) && !c.minor && c.marks != 0 {
		p.lookUp(theLexicon().widen(c.terms), indexes)
	}
	var holders float32
	all := 0
	for i, index := range indexes {
		var most float32
		for _, m := range p.matches[i] {
			most = max(most, float32(m.term.end-m.term.start)*m.weight*m.weight*m.weight/m.parts)
		}
		holders += most
		all += len(index.tools)
	}
	p.worth = c.weight * rarity(int(holders), all)
	return p
}

// lookUp sets the matches, and reports whether any is prominent.
func (p *plan) lookUp(relatives []relative, indexes []*Index) (prominent bool) {
	stems := make([]string, len(relatives))
	for i, r := range relatives {
		stems[i] = stemOf(r.term)
	}
	for i, index := range indexes {
		p.matches[i] = index.matches(relatives, stems)
		prominent = prominent || slices.ContainsFunc(p.matches[i], func(m match) bool { return m.term.prominent })
	}
	return prominent
}

// A tally is what one operation has of a query so far.
type tally struct {
	match       float32
	title, path float32
	head, lead  float32
	// best and phrase are the strongest single term, and the sum over a phrase's terms, of the concept numbered at.
	best, phrase float32
	at           uint8
	major        bool
	// licensed says that the query asks for it, even if it destroys.
	licensed bool
}

var tallyPool = sync.Pool{New: func() any { return new([]tally) }}

// score yields each operation of the index at a place that matches, with its score.
func (x *Index) score(in *intent, plans []plan, place int, yield func(tool int, score float32, unasked bool)) {
	room := tallyPool.Get().(*[]tally)
	defer tallyPool.Put(room)
	*room = slices.Grow((*room)[:0], len(x.tools))
	tallies := (*room)[:len(x.tools)]
	clear(tallies)

	covered := map[*term]float32{}
	for i := range plans {
		for _, m := range plans[i].matches[place] {
			// Two concepts can share a term, which accounts for its part of a title only once.
			cover := max(0, m.weight-covered[m.term])
			covered[m.term] += cover
			x.tally(tallies, &plans[i], uint8(i), m, cover/255, in.licence)
		}
	}
	var fits [1 << 7]float32 // by action, filled as they come
	for tool := range tallies {
		t := &tallies[tool]
		if !t.major {
			continue
		}
		does := x.traits[tool].action
		if fits[does] == 0 {
			fits[does] = in.fit(does)
		}
		fit := fits[does]
		if t.lead >= stemWeight { // it has the very verb of the query, whatever its method
			fit = 1
		}
		gain := 1 + titleGain*min(t.title, 1) + pathGain*min(t.path, 1) + headGain*t.head + leadGain*t.lead
		yield(tool, t.match*gain*fit*x.traits[tool].prior, x.traits[tool].destroys && in.licence != anyLoss && !t.licensed)
	}
}

func (x *Index) tally(tallies []tally, p *plan, number uint8, m match, cover float32, l licence) {
	worth := p.worth * m.weight / m.parts / 255
	for _, post := range x.postings[m.term.start:m.term.end] {
		t := &tallies[post.tool]
		if t.at != number {
			t.at, t.best, t.phrase = number, 0, 0
		}
		value := worth * float32(post.strength)
		if m.parts > 1 {
			t.phrase += value
			value = min(t.phrase, p.worth*m.weight)
		}
		if value > t.best {
			t.match += value - t.best
			t.best = value
		}
		t.title += cover * float32(post.title)
		t.path += cover * float32(post.path)
		t.major = t.major || !p.minor
		if p.marks&leadVerb != 0 && x.traits[post.tool].destroys {
			t.licensed = t.licensed || l.licenses(m, post.marks)
		}
		if marks := post.marks & p.marks; marks&leadVerb != 0 && !p.minor {
			t.lead = max(t.lead, m.weight)
		} else if marks&^leadVerb != 0 {
			t.head = max(t.head, m.weight)
		}
	}
}
