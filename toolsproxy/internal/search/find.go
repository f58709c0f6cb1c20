package search

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// A Query says what to find. Without Text it lists tools, by source and then by name.
type Query struct {
	Text, Method  string
	Offset, Limit int
	// Keep hides the tools for which it is false. Nil keeps all.
	Keep func(namespace string, tool *sources.Tool) bool
}

// A Hit is a tool that was found. Its Tool belongs to the index.
type Hit struct {
	Namespace string
	Tool      *sources.Tool
	// Score is comparable by ratio within one query. It is zero in a plain listing.
	Score float32
}

// A candidate is a tool with its score.
type candidate struct {
	score       float32
	index, tool int32
	unasked     bool // it destroys, and the query doesn't ask for that
}

// Find gives one page of hits, the best first, and the number on all pages.
// The order depends only on the query and the indexes, so pages never overlap.
func Find(indexes []*Index, q Query) (hits []Hit, total int) {
	q.Text = strings.TrimSpace(q.Text[:min(len(q.Text), maxQuery)])
	q.Method = strings.ToUpper(q.Method)
	q.Offset, q.Limit = max(q.Offset, 0), max(q.Limit, 0)
	if q.Text == "" {
		return list(indexes, q)
	}
	in := parse(q.Text, indexes)
	if len(in.concepts) == 0 && len(in.named) > 0 {
		return list(slices.Compact(in.named), q)
	}
	found := rank(indexes, q, &in)
	if q.Offset >= len(found) {
		return nil, len(found)
	}
	for _, c := range best(found, q.Offset+min(q.Limit, len(found)-q.Offset))[q.Offset:] {
		hits = append(hits, Hit{indexes[c.index].namespace, &indexes[c.index].tools[c.tool], c.score})
	}
	return hits, len(found)
}

func (q *Query) keeps(x *Index, tool int) bool {
	return (q.Method == "" || x.tools[tool].Method == q.Method) && (q.Keep == nil || q.Keep(x.namespace, &x.tools[tool]))
}

func list(indexes []*Index, q Query) (hits []Hit, total int) {
	for _, index := range indexes {
		for tool := range index.tools {
			if !q.keeps(index, tool) {
				continue
			}
			total++
			if total > q.Offset && len(hits) < q.Limit {
				hits = append(hits, Hit{Namespace: index.namespace, Tool: &index.tools[tool]})
			}
		}
	}
	return hits, total
}

// rank gives every hit, in no order.
func rank(indexes []*Index, q Query, in *intent) (found []candidate) {
	plans := make([]plan, len(in.concepts))
	for i, c := range in.concepts {
		plans[i] = planFor(c, indexes)
	}
	address := addressIn(q.Text)
	var named []candidate
	var top float32 // of those that may come first
	for place, index := range indexes {
		exact := index.addressed(address)
		for tool, score := range exact {
			if q.keeps(index, tool) {
				named = append(named, candidate{score: score, index: int32(place), tool: int32(tool)})
			}
		}
		share, least := in.shareOf(index), float32(leastShare)
		if index.vectors.Load() != nil { // meaning may yet raise a low score
			least = 0
		}
		index.score(in, plans, place, func(tool int, score float32, unasked bool) {
			if score *= share; score >= top*least && exact[tool] == 0 && q.keeps(index, tool) {
				if !unasked {
					top = max(top, score)
				}
				found = append(found, candidate{score, int32(place), int32(tool), unasked})
			}
		})
	}
	if len(named) == 0 {
		if m, ok := meaningOf(q.Text, indexes, plans, top); ok {
			found = m.addTo(found, indexes, q, in)
		}
	}
	if q.Method != http.MethodDelete {
		found = holdBack(found, in.action)
	}
	return append(strongest(found), named...)
}

// strongest drops the candidates that are far behind the best.
func strongest(found []candidate) []candidate {
	var top float32
	for _, c := range found {
		top = max(top, c.score)
	}
	return slices.DeleteFunc(found, func(c candidate) bool { return c.score < top*leastShare })
}

// best gives the first n candidates in order, without sorting the rest.
func best(found []candidate, n int) []candidate {
	if n == 0 {
		return nil
	}
	kept := make([]candidate, 0, min(len(found), 2*n))
	var floor float32
	for _, c := range found {
		if c.score < floor {
			continue
		}
		if kept = append(kept, c); len(kept) == 2*n {
			slices.SortFunc(kept, compareCandidates)
			kept, floor = kept[:n], kept[n-1].score
		}
	}
	slices.SortFunc(kept, compareCandidates)
	return kept[:n]
}

func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.index, b.index), cmp.Compare(a.tool, b.tool))
}
