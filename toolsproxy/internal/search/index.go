// Package search ranks operations against a query in plain words.
//
// An [Index] maps each term to the operations that hold it. A query is read as
// an action and a few concepts, each of which several terms can stand for. An
// operation's score has three parts:
//
//   - how much of the query it accounts for, rare words counting most;
//   - how much of its own title and path the query accounts for, which puts the
//     general operation ahead of its special cases;
//   - whether it does what the query's verb asks.
//
// With a model, an [Indexer] adds a fourth: how near its meaning is to the query's.
//
// The figures are in weights.go, and what is known of words is in the lexicon folder.
package search

import (
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/model"
)

// An Index is one revision of a source, ready to search. Only its vectors come later.
type Index struct {
	namespace string
	names     []string // what a query may call the source
	tools     []sources.Tool
	traits    []traits

	terms    []term // sorted by text
	byStem   []int32
	postings []posting

	indexer *Indexer
	vectors atomic.Pointer[[]model.Vector] // by tool; nil until all are there
	settled chan struct{}                  // closed once vectors or failure is set
	failure error
}

// traits are what ranking knows of an operation apart from its words.
type traits struct {
	action action
	prior  float32
	// destroys says that it deletes, revokes or takes away.
	destroys bool
}

type term struct {
	text, stem string
	start, end int32 // in postings
	// prominent says that some operation has it outside its description and parameters.
	prominent bool
	isHead    bool
}

// A posting is one term in one operation. Its figures are in 255ths.
type posting struct {
	tool     int32
	strength uint8
	// title and path are the term's share of all that those say.
	title, path uint8
	marks       mark
}

type mark uint8

const (
	pathHead  mark = 1 << iota // what the path ends in
	titleHead                  // what the title's verb acts on
	leadVerb                   // the title's own verb
)

// NewIndex indexes a source's tools. It keeps a copy of them without their Text.
func NewIndex(namespace, title string, tools []sources.Tool) *Index {
	index := &Index{
		namespace: namespace,
		names:     sourceNames(namespace, title),
		tools:     slices.Clone(tools),
		traits:    make([]traits, len(tools)),
	}
	slices.SortStableFunc(index.tools, compareNames)
	r, shared := newReader(), sharedSummaries(index.tools)
	for i := range index.tools {
		index.traits[i] = r.read(&index.tools[i], shared[i])
		index.tools[i].Text = sources.Text{}
	}
	index.post(r, index.layOut(r))
	return index
}

func compareNames(a, b sources.Tool) int { return strings.Compare(a.Name, b.Name) }

func sourceNames(namespace, title string) []string {
	names := []string{termOf(squash(namespace))}
	for _, text := range []string{strings.ReplaceAll(namespace, "_", " "), title} {
		for word := range strings.FieldsSeq(text) {
			if theLexicon().roles[fold(word)] == content {
				names = append(names, termOf(squash(word)))
				break
			}
		}
	}
	return names
}

// squash leaves a name's letters and digits, so that its case style doesn't matter.
func squash(name string) string {
	return fold(strings.Map(func(r rune) rune {
		if isWordRune(r) {
			return r
		}
		return -1
	}, name))
}

// layOut sorts the terms and makes room for their postings. It gives each of the reader's terms its place.
func (x *Index) layOut(r *reader) (places []int32) {
	order := sequence(len(r.terms))
	slices.SortFunc(order, func(a, b int32) int { return strings.Compare(r.terms[a].text, r.terms[b].text) })
	places, x.terms = make([]int32, len(order)), make([]term, len(order))
	var start int32
	for place, id := range order {
		text := strings.Clone(r.terms[id].text) // or it would keep a whole description alive
		places[id], x.terms[place] = int32(place), term{text: text, stem: stemOf(text), start: start, end: start}
		start += r.terms[id].tools
	}
	x.postings = make([]posting, start)
	x.byStem = sequence(len(order))
	slices.SortStableFunc(x.byStem, func(a, b int32) int { return strings.Compare(x.terms[a].stem, x.terms[b].stem) })
	return places
}

func sequence(n int) []int32 {
	numbers := make([]int32, n)
	for i := range numbers {
		numbers[i] = int32(i)
	}
	return numbers
}

// post writes the postings. A share goes by rarity, so that a prefix which all paths have counts for little.
func (x *Index) post(r *reader, places []int32) {
	rarities := make([]float32, len(r.terms))
	for id := range r.terms {
		rarities[id] = rarity(int(r.terms[id].tools), len(x.tools))
	}
	for tool, uses := range r.uses {
		var title, path float32 = 1e-6, 1e-6
		for _, use := range uses {
			title += use.title * rarities[use.term]
			path += use.path * rarities[use.term]
		}
		for _, use := range uses {
			t := &x.terms[places[use.term]]
			t.prominent = t.prominent || use.strength >= leadStrength && !isState(t.text)
			t.isHead = t.isHead || use.marks&pathHead != 0
			x.postings[t.end] = posting{
				tool:     int32(tool),
				strength: uint8(255 * use.strength),
				title:    uint8(255 * use.title * rarities[use.term] / title),
				path:     uint8(255 * use.path * rarities[use.term] / path),
				marks:    use.marks,
			}
			t.end++
		}
	}
}

// rarity is an inverse document frequency with a floor, so that it also serves a source of three tools.
func rarity(holders, all int) float32 {
	return float32(math.Log(1 + float64(all+1)/(float64(holders)+0.5+float64(all)/200)))
}

// from gives the terms from the first that doesn't sort before text.
func (x *Index) from(text string) []term {
	i, _ := slices.BinarySearchFunc(x.terms, text, func(t term, text string) int { return strings.Compare(t.text, text) })
	return x.terms[i:]
}

func (x *Index) term(text string) *term {
	if terms := x.from(text); len(terms) > 0 && terms[0].text == text {
		return &terms[0]
	}
	return nil
}

// family gives the places of the terms that have a stem.
func (x *Index) family(stem string) []int32 {
	start, _ := slices.BinarySearchFunc(x.byStem, stem, func(i int32, stem string) int { return strings.Compare(x.terms[i].stem, stem) })
	end := start
	for end < len(x.byStem) && x.terms[x.byStem[end]].stem == stem {
		end++
	}
	return x.byStem[start:end]
}
