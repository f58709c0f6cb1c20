package toolsproxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
	"github.com/dotcall/dotcall/toolsproxy/internal/stem"
	"github.com/dotcall/dotcall/toolsproxy/internal/typescript"
)

const (
	maxQueries   = 20
	hitsPerQuery = 3
	// Another hit is shown too if it has this share of the best score.
	// It needs more if the best hit's summary has all the words of the query, since such a hit is seldom wrong.
	rivalShare, literalRivalShare = 0.7, 0.88
)

// searchForJob answers several queries, each with one hit if that is well ahead, and with a few if none is.
func (p *Proxy) searchForJob(ctx context.Context, v *view, caller Caller, s Search) (*Found, error) {
	queries, err := s.steps()
	if err != nil {
		return nil, err
	}
	found := &Found{}
	hits := make([][]search.Hit, len(queries))
	var unread []string
	for i, query := range queries {
		one := Search{Query: query, Source: s.Source, Method: s.Method, Limit: min(cmp.Or(s.Limit, hitsPerQuery), hitsPerQuery)}
		var indexes []*search.Index
		if indexes, unread, err = p.indexesFor(v, caller, one); err != nil {
			return nil, err
		}
		hits[i], _ = search.Find(indexes, v.query(caller, one))
	}
	picks, askedBy, notes := pickForJob(queries, hits)
	if found.Items, err = p.itemsOf(ctx, v, caller, picks); err != nil {
		return nil, err
	}
	for i := range found.Items {
		found.Items[i].Query = &askedBy[i]
	}
	if i := slices.IndexFunc(hits, func(hits []search.Hit) bool { return len(hits) == 0 }); i >= 0 {
		notes = append(notes, p.advise(v, caller, Search{Query: queries[i], Source: s.Source, Method: s.Method}, 0))
	}
	found.Total, found.Hint = len(found.Items), strings.Join(notes, " ")
	found.noteUnread(unread)
	return found, nil
}

// steps checks a search's queries. A query that is given beside them counts as the last.
func (s Search) steps() ([]string, error) {
	queries := slices.Clone(s.Queries)
	if s.Query != "" {
		queries = append(queries, s.Query)
	}
	switch {
	case len(s.IDs) > 0 || s.Code != "" || s.Offset > 0:
		return nil, sources.Errorf(sources.ArgumentError, "queries can't be combined with ids, code or offset. Make two searches")
	case len(queries) > maxQueries:
		return nil, sources.Errorf(sources.ArgumentError, "there are %d queries: ask at most %d at a time", len(queries), maxQueries)
	}
	for i := range queries {
		if queries[i] = strings.TrimSpace(queries[i]); queries[i] == "" {
			return nil, sources.Errorf(sources.ArgumentError, `queries[%d] is empty: say what the step does, like "create an issue"`, i)
		}
	}
	return queries, nil
}

// pickForJob chooses the tools to show, each once, with the index of the query that each stands under.
// A tool stands under the first query that it is the best hit of. The notes cover the queries whose best hit isn't under them.
func pickForJob(queries []string, hits [][]search.Hit) (picks []pick, askedBy []int, notes []string) {
	bestOf := map[string][]int{}
	for i := range hits {
		if len(hits[i]) > 0 {
			id := idOf(hits[i][0])
			bestOf[id] = append(bestOf[id], i)
		}
	}
	for i := range hits {
		if len(hits[i]) == 0 {
			notes = append(notes, fmt.Sprintf("Query %d has no hit.", i))
		}
		for rank, hit := range hits[i] {
			chosen := pick{id: idOf(hit), words: queries[i], room: typescript.Narrow}
			leads := bestOf[chosen.id]
			switch {
			case rank == 0 && leads[0] != i:
				notes = append(notes, fmt.Sprintf("The best hit of query %d is %s, above.", i, chosen.id))
				continue
			case rank == 0:
				chosen.room = typescript.Wide
				for _, other := range leads[1:] {
					chosen.words += " " + queries[other]
				}
			case hit.Score < rivalScore(queries[i], hits[i][0]), len(leads) > 0, slices.ContainsFunc(picks, func(p pick) bool { return p.id == chosen.id }):
				continue
			}
			picks, askedBy = append(picks, chosen), append(askedBy, i)
		}
	}
	return picks, askedBy, notes
}

// rivalScore is the score from which a hit is shown beside the best.
func rivalScore(query string, best search.Hit) float32 {
	if stem.HasAll(stem.Words(best.Tool.Summary), stem.Words(query)) {
		return best.Score * literalRivalShare
	}
	return best.Score * rivalShare
}
