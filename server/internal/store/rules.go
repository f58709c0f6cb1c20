package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// Rules lists the policy by pattern.
func (s *Store) Rules(ctx context.Context) ([]toolsproxy.Rule, error) {
	return collect(ctx, s.db, func(rows *sql.Rows, r *toolsproxy.Rule) error {
		return rows.Scan(&r.Pattern, &r.Caller, &r.When, &r.Action, &r.ByOther)
	},
		`SELECT * FROM (SELECT pattern, '' AS caller, '' AS condition, action, by_other = 1 FROM rules
			UNION ALL SELECT pattern, caller, condition, action, by_other = 1 FROM narrow_rules) AS both_kinds
		ORDER BY pattern`+s.inByteOrder+`, caller`+s.inByteOrder+`, condition`+s.inByteOrder)
}

// PutRule adds a rule, or replaces the one with its pattern, caller and condition.
func (s *Store) PutRule(ctx context.Context, rule toolsproxy.Rule) (err error) {
	if rule.Caller+rule.When == "" {
		_, err = s.exec(ctx, configuration, `INSERT INTO rules (pattern, action, by_other) VALUES ($1, $2, $3)
			ON CONFLICT (pattern) DO UPDATE SET action = excluded.action, by_other = excluded.by_other`, rule.Pattern, string(rule.Action), bit(rule.ByOther))
		return err
	}
	_, err = s.exec(ctx, configuration, `INSERT INTO narrow_rules (pattern, caller, condition, action, by_other) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (pattern, caller, condition) DO UPDATE SET action = excluded.action, by_other = excluded.by_other`,
		rule.Pattern, key(rule.Caller), key(rule.When), string(rule.Action), bit(rule.ByOther))
	return err
}

// DeleteRule implements [admin.Store].
func (s *Store) DeleteRule(ctx context.Context, pattern string) (bool, error) {
	return s.exec(ctx, configuration, `DELETE FROM rules WHERE pattern = $1`, key(pattern))
}

// DeleteNarrowRule is DeleteRule for a rule with a caller or a condition.
func (s *Store) DeleteNarrowRule(ctx context.Context, rule toolsproxy.Rule) (bool, error) {
	return s.exec(ctx, configuration, `DELETE FROM narrow_rules WHERE pattern = $1 AND caller = $2 AND condition = $3`, key(rule.Pattern), key(rule.Caller), key(rule.When))
}

// RecentSources lists the sources that have answered a caller of late.
func (s *Store) RecentSources(ctx context.Context, callerKey string) ([]string, error) {
	return collect(ctx, s.db, scanOne[string], `SELECT source FROM recent_sources WHERE caller_id = $1 AND answered > $2`, key(callerKey), micros(time.Now().Add(-runs.RecentFor)))
}

func saveContacts(ctx context.Context, tx *transaction, contacts []runs.Contact) error {
	contacts = slices.SortedFunc(slices.Values(contacts), func(a, b runs.Contact) int { // so that no two writes can deadlock
		return cmp.Or(cmp.Compare(a.CallerID, b.CallerID), cmp.Compare(a.Source, b.Source))
	})
	return insertAll(ctx, tx, contacts, `INSERT INTO recent_sources (caller_id, source, answered) VALUES ($1, $2, $3)
		ON CONFLICT (caller_id, source) DO UPDATE SET answered = excluded.answered`,
		func(c runs.Contact) ([]any, error) { return []any{key(c.CallerID), c.Source, micros(time.Now())}, nil })
}
