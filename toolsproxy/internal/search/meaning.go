package search

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/toolsproxy/internal/model"
)

// A meaning is a query's vector, and what a similarity of 1 adds to a score.
type meaning struct {
	vector model.Vector
	weight float32
}

// meaningOf weighs a query's meaning by how far its best match by words falls short of a literal one.
// So a literal query is ranked by its words alone, and doesn't wait for the model.
//
// Scores with and without meaning can't be compared, so it is left out until all the indexes have their vectors.
func meaningOf(text string, indexes []*Index, plans []plan, best float32) (m meaning, ok bool) {
	for _, p := range plans {
		m.weight += p.worth
	}
	m.weight -= best / literalMatch
	if m.weight <= 0 || len(indexes) == 0 || slices.ContainsFunc(indexes, func(x *Index) bool { return x.vectors.Load() == nil }) {
		return m, false
	}
	m.vector = indexes[0].indexer.encodeQuery(gist(text))
	return m, len(m.vector.Bytes()) > 0
}

// gist drops the small words of a query that is too long for the model to read to its end.
func gist(text string) string {
	words := strings.Fields(text)
	if len(words) < queryTokens*3/4 { // a word takes a token and a third
		return text
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return theLexicon().roles[fold(word)] != content }), " ")
}

// addTo raises the scores of the operations that are like the query, and adds those that its words didn't find.
// found is in the order of the indexes, and within one in that of the tools.
func (m meaning) addTo(found []candidate, indexes []*Index, q Query, in *intent) (all []candidate) {
	for place, index := range indexes {
		weight := m.weight * in.shareOf(index)
		for tool, vector := range *index.vectors.Load() {
			gain := weight * index.traits[tool].prior * max(m.vector.Similarity(vector)-chanceSimilarity, 0)
			if len(found) > 0 && found[0].index == int32(place) && found[0].tool == int32(tool) {
				found[0].score += gain
				all, found = append(all, found[0]), found[1:]
			} else if gain > 0 && q.keeps(index, tool) {
				all = append(all, candidate{gain, int32(place), int32(tool), index.traits[tool].destroys && in.licence != anyLoss})
			}
		}
	}
	return all
}
