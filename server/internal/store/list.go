package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// conditions build a WHERE clause.
type conditions struct {
	list []string
	args []any
}

// add adds a condition if it is wanted. Each ? in it stands for arg.
func (c *conditions) add(wanted bool, condition string, arg any) {
	if wanted {
		c.list = append(c.list, c.bind(condition, arg))
	}
}

func (c *conditions) bind(condition string, arg any) string {
	c.args = append(c.args, arg)
	return strings.ReplaceAll(condition, "?", fmt.Sprint("$", len(c.args)))
}

func (c *conditions) String() string { return cmp.Or(strings.Join(c.list, " AND "), "1 = 1") }

// conditionsOf has all of a filter but what it asks of a run's calls. It takes the columns for a run's start and its holder.
func conditionsOf(f runs.Filter, started, holder string) (c conditions) {
	c.add(f.Caller != "", `caller = ?`, key(f.Caller))
	c.add(f.Holder != "", holder+` = ?`, key(f.Holder))
	c.add(f.Status != "", liveStatus+` = ?`, key(string(f.Status)))
	c.add(f.Source != "", `EXISTS (SELECT 1 FROM calls WHERE run = runs.id AND source = ?)`, key(f.Source))
	c.add(f.From != "", `parent <> '' AND parent = ?`, key(f.From))
	c.add(!f.Before.IsZero(), started+` < ?`, micros(f.Before))
	c.add(!f.Since.IsZero(), started+` >= ?`, micros(f.Since))
	c.add(!f.FinishedAfter.IsZero(), `finished > ?`, micros(f.FinishedAfter))
	return c
}

// Runs implements [runs.Store].
func (s *Store) Runs(ctx context.Context, f runs.Filter) ([]runs.Summary, error) {
	f.Limit = cmp.Or(max(f.Limit, 0), 50)
	if f.Find != "" || f.Tool != "" || f.Writes {
		return s.find(ctx, f)
	}
	db := s.reports
	if f.From != "" { // a run that continues another waits for this
		db = s.db
	}
	var pending []pendingRun
	where := conditionsOf(f, "started", holderOfRun)
	list, err := collect(ctx, db, func(rows *sql.Rows, r *runs.Summary) error {
		var indexed bool
		err := rows.Scan(fromJSON{r}, &r.Status, fromJSON{&r.Wrote}, &indexed)
		if !indexed {
			pending = append(pending, pendingRun{id: r.ID, ended: r.Status.Finished()})
		}
		return err
	}, fmt.Sprintf(`SELECT summary, %s, wrote, wrote IS NOT NULL FROM runs WHERE %s ORDER BY started DESC LIMIT %d`, liveStatus, &where, f.Limit), where.args...)
	if err != nil {
		return nil, err
	}
	entries, err := s.index(ctx, db, pending)
	for i, r := range list {
		if e, ok := entries[r.ID]; ok {
			list[i].Wrote = e.wrote
		}
	}
	return list, err
}

// find lists the runs that have a call which meets the filter.
func (s *Store) find(ctx context.Context, f runs.Filter) ([]runs.Summary, error) {
	q, err := searchOf(f)
	if err != nil {
		return nil, err
	}
	// In this order, a run that is indexed in between is seen twice, and never missed.
	found, err := s.findPending(ctx, f, q)
	if err != nil {
		return nil, err
	}
	indexed, err := s.findIndexed(ctx, f, q)
	if err != nil {
		return nil, err
	}
	maps.Copy(found, indexed)
	list := slices.AppendSeq([]runs.Summary{}, maps.Values(found))
	slices.SortFunc(list, func(a, b runs.Summary) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.ID, b.ID)) })
	return list[:min(len(list), f.Limit)], nil
}

func (s *Store) findPending(ctx context.Context, f runs.Filter, q search) (map[string]runs.Summary, error) {
	found := map[string]runs.Summary{}
	// With the plain expression, SQLite would go through all of a holder's runs.
	steps, err := s.pendingRuns(ctx, conditionsOf(f, "started", holderOfRun+` || ''`))
	if err != nil {
		return nil, err
	}
	for ; len(steps) > 0 && len(found) < f.Limit; steps = steps[1:] {
		entries, err := s.index(ctx, s.reports, steps[0])
		if err != nil {
			return nil, err
		}
		var ids []any
		for id, e := range entries {
			if slices.ContainsFunc(e.parts, q.matches) {
				ids = append(ids, id)
			}
		}
		if len(ids) == 0 {
			continue
		}
		matching, err := collect(ctx, s.reports, func(rows *sql.Rows, r *runs.Summary) error { return rows.Scan(fromJSON{r}, &r.Status) },
			`SELECT summary, `+liveStatus+` FROM runs WHERE id IN (`+placeholders(1, len(ids))+`)`, ids...)
		if err != nil {
			return nil, err
		}
		for _, r := range matching {
			r.Wrote = entries[r.ID].wrote
			found[r.ID] = r
		}
	}
	return found, nil
}

// findIndexed goes back in time until it has enough. A run can have several rows, and
// only Go can tell whether the tool and the text are those of one call, so it may take several queries.
func (s *Store) findIndexed(ctx context.Context, f runs.Filter, q search) (map[string]runs.Summary, error) {
	found, lines := map[string]runs.Summary{}, `'', ''`
	if q.tool != nil {
		lines = `tools, texts`
	}
	var last int64
	for limit := 2 * min(f.Limit, 1<<20); ; limit *= 2 {
		where := conditionsOf(f, "began", "holder")
		where.add(last != 0, `began <= ?`, last)
		where.add(!f.FinishedAfter.IsZero(), `run IN (SELECT id FROM runs WHERE finished > ?)`, micros(f.FinishedAfter))
		s.addSearch(&where, q)
		// To SQLite, CROSS JOIN says which table to go through.
		read, err := collect(ctx, s.reports, func(rows *sql.Rows, _ *struct{}) error {
			var summary, wrote string
			var r runs.Summary
			p := textPart{writes: q.writes}
			if err := rows.Scan(&last, &summary, &wrote, &p.tools, &p.texts); err != nil || q.tool != nil && !q.matches(p) {
				return err
			}
			err := cmp.Or(fromJSON{&r}.Scan(summary), fromJSON{&r.Wrote}.Scan(wrote))
			if r.DeletedBy == "" { // a replica from before this table leaves its rows
				found[r.ID] = r
			}
			return err
		}, fmt.Sprintf(`SELECT began, summary, wrote, %s FROM call_texts CROSS JOIN runs WHERE id = run AND %s ORDER BY began DESC LIMIT %d`, lines, &where, limit), where.args...)
		if err != nil || len(read) < limit || len(found) >= f.Limit {
			return found, err
		}
	}
}

// addSearch picks the parts that may match. CASE makes both engines test the signature before they read the text.
// It also keeps PostgreSQL from guessing that next to no row matches, and sorting the whole table for that reason.
func (s *Store) addSearch(where *conditions, q search) {
	where.add(q.writes, `writes = ?`, 1)
	var bits, texts conditions
	for i, word := range signatureOf(append([]string{q.text}, q.toolPieces...)...) {
		if word != 0 {
			bits.list = append(bits.list, where.bind(fmt.Sprintf(`(g%d & ?) = ?`, i), word))
		}
	}
	for _, piece := range q.toolPieces {
		texts.list = append(texts.list, where.bind(s.positionOf+`(tools, ?) > 0`, piece))
	}
	if q.text != "" {
		texts.list = append(texts.list, where.bind(s.positionOf+`(texts, ?) > 0`, q.text))
	}
	where.list = append(where.list, fmt.Sprintf(`CASE WHEN %s THEN %s ELSE FALSE END`, &bits, &texts))
}
