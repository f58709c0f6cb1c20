package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

// Stats sum up the journal over a period that is cut into equal steps.
type Stats struct {
	Total RunTotals
	Steps []RunTotals
	// Sources are those that were called, the busiest first.
	Sources []SourceStats
}

// RunTotals count runs, the bytes that calls gave them, and the bytes that they gave the model.
type RunTotals struct{ Runs, Failed, Interrupted, Fetched, Returned int64 }

// RequestTotals count the requests that were sent, each retry, page and redirect included.
type RequestTotals struct {
	Requests, Failures int64
	Took               time.Duration
}

// SourceStats sum up the requests to one source.
type SourceStats struct {
	Name  string
	Total RequestTotals
	Steps []RequestTotals
	// Median and P95 are rounded down to two digits, and to 0.1 ms.
	Median, P95 time.Duration
}

// Stats sums up the runs and requests that started in some steps of time: one holder's, or with "" everyone's.
// Each step has its own queries, so that reports take turns, and none keeps SQLite from emptying its log for long.
func (s *Store) Stats(ctx context.Context, holder string, from time.Time, step time.Duration, steps int) (*Stats, error) {
	stats := &Stats{Steps: make([]RunTotals, steps)}
	var groups []requestGroup
	for i := range steps {
		start := from.Add(step * time.Duration(i))
		period := []any{micros(start), micros(start.Add(step))}
		var ownRuns, ownCalls string
		if holder != "" {
			period, ownRuns = append(period, key(holder)), ` AND `+holderOfRun+` = $3`
			ownCalls = ` AND EXISTS (SELECT 1 FROM runs WHERE id = calls.run` + ownRuns + `)`
		}
		t, err := s.runTotals(ctx, ownRuns, period)
		if err != nil {
			return nil, err
		}
		all := stats.Total
		stats.Steps[i], stats.Total = t, RunTotals{all.Runs + t.Runs, all.Failed + t.Failed, all.Interrupted + t.Interrupted, all.Fetched + t.Fetched, all.Returned + t.Returned}
		more, err := s.requestGroups(ctx, i, ownCalls, period)
		if err != nil {
			return nil, err
		}
		groups = append(groups, more...)
	}
	slices.SortFunc(groups, func(a, b requestGroup) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.latency, b.latency))
	})
	for len(groups) > 0 {
		end := slices.IndexFunc(groups, func(g requestGroup) bool { return g.source != groups[0].source })
		if end < 0 {
			end = len(groups)
		}
		stats.Sources, groups = append(stats.Sources, sumUp(groups[:end], steps)), groups[end:]
	}
	slices.SortStableFunc(stats.Sources, func(a, b SourceStats) int { return cmp.Compare(b.Total.Requests, a.Total.Requests) })
	return stats, nil
}

func (s *Store) runTotals(ctx context.Context, own string, period []any) (RunTotals, error) {
	totals, _, err := first(sum(ctx, s, func(rows *sql.Rows, t *RunTotals) error {
		return rows.Scan(&t.Runs, &t.Failed, &t.Interrupted, &t.Fetched, &t.Returned)
	}, `SELECT COUNT(*), COUNT(*) FILTER (WHERE status = 'failed'), COUNT(*) FILTER (WHERE status = 'interrupted'),
			CAST(COALESCE(SUM(fetched), 0) AS BIGINT), CAST(COALESCE(SUM(returned), 0) AS BIGINT)
		FROM runs WHERE started >= $1 AND started < $2`+own, period...))
	return totals, err
}

// A requestGroup is a source's requests of about one latency in one step.
type requestGroup struct {
	source  string
	latency time.Duration
	step    int
	RequestTotals
}

// requestColumns returns a call's columns "took" and "requests". Most calls are one request, and then need
// only the first. The second has a pair for each request: its microseconds, and 1 if it failed.
func requestColumns(call toolsproxy.CallRecord) (took int64, requests sql.NullString) {
	switch {
	case call.Requests == nil: // it is not sent yet
		return call.Took.Microseconds(), requests
	case len(call.Requests) == 1 && call.Requests[0].Failed == (call.Outcome != toolsproxy.Done):
		return max(call.Requests[0].Took.Microseconds(), 1), requests
	}
	pairs := [][2]int64{}
	for _, sent := range call.Requests {
		pairs = append(pairs, [2]int64{sent.Took.Microseconds(), int64(bit(sent.Failed))})
	}
	list, _ := json.Marshal(pairs) // they are numbers
	return max(call.Took.Microseconds(), 1), sql.NullString{String: string(list), Valid: true}
}

// requestGroups returns the groups of one step. A call's requests all count in the step in which its first one left.
// SQLite has no percentiles, so they are counted by rounded latency: one pass, and few rows.
func (s *Store) requestGroups(ctx context.Context, step int, own string, period []any) (groups []requestGroup, err error) {
	_, err = sum(ctx, s, func(rows *sql.Rows, g *requestGroup) error {
		g.step = step
		var pairs [][2]int64
		err := rows.Scan(&g.source, &g.latency, fromJSON{&pairs}, &g.Requests, &g.Failures, &g.Took)
		if pairs == nil {
			g.latency, g.Took = g.latency*time.Microsecond, g.Took*time.Microsecond
			groups = append(groups, *g)
		}
		for _, pair := range pairs {
			calls, took := g.Requests, time.Duration(pair[0])*time.Microsecond
			groups = append(groups, requestGroup{g.source, roundDown(took), g.step, RequestTotals{calls, calls * pair[1], time.Duration(calls) * took}})
		}
		return err
	}, `SELECT source,
			CASE WHEN took < 10000 THEN took / 100 * 100 WHEN took < 100000 THEN took / 1000 * 1000
				WHEN took < 1000000 THEN took / 10000 * 10000 WHEN took < 10000000 THEN took / 100000 * 100000 ELSE took / 1000000 * 1000000 END,
			requests, COUNT(*), COUNT(*) FILTER (WHERE outcome <> 'done'), CAST(SUM(took) AS BIGINT)
		FROM calls WHERE started >= $1 AND started < $2 AND source NOT IN ('', 'executor') AND outcome <> 'skipped' AND (outcome <> 'unknown' OR took > 0)`+own+`
		GROUP BY 1, 2, 3`, period...)
	return groups, err
}

// roundDown rounds as the query above does.
func roundDown(took time.Duration) time.Duration {
	unit := 100 * time.Microsecond
	for took >= 100*unit && unit < time.Second {
		unit *= 10
	}
	return took.Truncate(unit)
}

func (t *RequestTotals) add(more RequestTotals) {
	t.Requests, t.Failures, t.Took = t.Requests+more.Requests, t.Failures+more.Failures, t.Took+more.Took
}

// sumUp takes one source's groups, the quickest first.
func sumUp(groups []requestGroup, steps int) SourceStats {
	stats := SourceStats{Name: groups[0].source, Steps: make([]RequestTotals, steps)}
	for _, g := range groups {
		stats.Total.add(g.RequestTotals)
		stats.Steps[g.step].add(g.RequestTotals)
	}
	var quicker int64
	for _, g := range groups {
		if quicker*100 < stats.Total.Requests*50 {
			stats.Median = g.latency
		}
		if quicker*100 < stats.Total.Requests*95 {
			stats.P95 = g.latency
		}
		quicker += g.Requests
	}
	return stats
}
