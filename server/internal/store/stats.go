package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"
)

// Stats sum up the journal over a period that is cut into equal steps.
type Stats struct {
	Total RunTotals
	Steps []RunTotals
	// Sources are those that were called, the busiest first.
	Sources []SourceStats
}

// RunTotals count runs, the bytes that calls gave them, and the bytes that they gave the model.
type RunTotals struct{ Runs, Failed, Fetched, Returned int64 }

// CallTotals count the calls that were sent. One whose outcome is unknown is a failure.
type CallTotals struct {
	Calls, Failures int64
	Took            time.Duration
}

// SourceStats sum up the calls to one source.
type SourceStats struct {
	Name  string
	Total CallTotals
	Steps []CallTotals
	// Median and P95 are rounded down to two digits, and to 0.1 ms.
	Median, P95 time.Duration
}

// Stats sums up the runs and calls that started in some steps of time: one holder's, or with "" everyone's.
func (s *Store) Stats(ctx context.Context, holder string, from time.Time, step time.Duration, steps int) (*Stats, error) {
	period := []any{micros(from), step.Microseconds(), micros(from.Add(step * time.Duration(steps)))}
	var ownRuns, ownCalls string
	if holder != "" {
		period, ownRuns = append(period, key(holder)), ` AND $4 IN (person, caller_id)`
		ownCalls = ` AND EXISTS (SELECT 1 FROM runs WHERE id = calls.run` + ownRuns + `)`
	}
	stats := &Stats{Steps: make([]RunTotals, steps)}
	_, err := collect(ctx, s.db, func(rows *sql.Rows, i *int) error {
		var t RunTotals
		if err := rows.Scan(i, &t.Runs, &t.Failed, &t.Fetched, &t.Returned); err != nil {
			return err
		}
		all := stats.Total
		stats.Steps[*i], stats.Total = t, RunTotals{all.Runs + t.Runs, all.Failed + t.Failed, all.Fetched + t.Fetched, all.Returned + t.Returned}
		return nil
	}, `SELECT (started - $1) / $2, COUNT(*), COUNT(*) FILTER (WHERE status IN ('failed', 'interrupted')), CAST(SUM(fetched) AS BIGINT), CAST(SUM(returned) AS BIGINT)
		FROM runs WHERE started >= $1 AND started < $3`+ownRuns+` GROUP BY 1`, period...)
	if err != nil {
		return nil, err
	}
	// SQLite has no percentiles, so the calls are counted by rounded latency: one pass, and few rows.
	groups, err := collect(ctx, s.db, scanCallGroup, `SELECT source,
			CASE WHEN took < 10000 THEN took / 100 * 100 WHEN took < 100000 THEN took / 1000 * 1000
				WHEN took < 1000000 THEN took / 10000 * 10000 WHEN took < 10000000 THEN took / 100000 * 100000 ELSE took / 1000000 * 1000000 END,
			(started - $1) / $2, COUNT(*), COUNT(*) FILTER (WHERE outcome <> 'done'), CAST(SUM(took) AS BIGINT)
		FROM calls WHERE started >= $1 AND started < $3 AND source <> '' AND outcome <> 'skipped' AND (outcome <> 'unknown' OR took > 0)`+ownCalls+`
		GROUP BY 1, 2, 3 ORDER BY 1, 2`, period...)
	if err != nil {
		return nil, err
	}
	for len(groups) > 0 {
		end := slices.IndexFunc(groups, func(g callGroup) bool { return g.source != groups[0].source })
		if end < 0 {
			end = len(groups)
		}
		stats.Sources, groups = append(stats.Sources, sumUp(groups[:end], steps)), groups[end:]
	}
	slices.SortStableFunc(stats.Sources, func(a, b SourceStats) int { return cmp.Compare(b.Total.Calls, a.Total.Calls) })
	return stats, nil
}

// A callGroup is a source's calls of about one latency in one step.
type callGroup struct {
	source  string
	latency time.Duration
	step    int
	CallTotals
}

func scanCallGroup(rows *sql.Rows, g *callGroup) error {
	err := rows.Scan(&g.source, &g.latency, &g.step, &g.Calls, &g.Failures, &g.Took)
	g.latency, g.Took = g.latency*time.Microsecond, g.Took*time.Microsecond
	return err
}

func (t *CallTotals) add(more CallTotals) {
	t.Calls, t.Failures, t.Took = t.Calls+more.Calls, t.Failures+more.Failures, t.Took+more.Took
}

// sumUp takes one source's groups, the quickest first.
func sumUp(groups []callGroup, steps int) SourceStats {
	stats := SourceStats{Name: groups[0].source, Steps: make([]CallTotals, steps)}
	for _, g := range groups {
		stats.Total.add(g.CallTotals)
		stats.Steps[g.step].add(g.CallTotals)
	}
	var quicker int64
	for _, g := range groups {
		if quicker*100 < stats.Total.Calls*50 {
			stats.Median = g.latency
		}
		if quicker*100 < stats.Total.Calls*95 {
			stats.P95 = g.latency
		}
		quicker += g.Calls
	}
	return stats
}
