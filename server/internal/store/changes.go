package store

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// recordChange gives each change a later time than all before it, whatever the replicas' clocks say. Its caller holds the row of the revision.
func recordChange(ctx context.Context, tx *transaction, change toolsproxy.Change) error {
	var last int64
	if err := tx.QueryRowContext(ctx, `SELECT COALESCE(MAX(made), 0) FROM changes`).Scan(&last); err != nil {
		return err
	}
	change.At = time.UnixMicro(max(micros(time.Now()), last+1)).UTC()
	record, err := toJSON(change)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO changes (made, record) VALUES ($1, $2)`, micros(change.At), record)
	}
	return err
}

// Changes lists who changed what, newest first.
func (s *Store) Changes(ctx context.Context, f admin.ChangeFilter) ([]toolsproxy.Change, error) {
	before, limit := int64(math.MaxInt64), ""
	if !f.Before.IsZero() {
		before = micros(f.Before)
	}
	if f.Limit > 0 {
		limit = fmt.Sprint(" LIMIT ", f.Limit)
	}
	return collect(ctx, s.reports, scanJSON[toolsproxy.Change], `SELECT record FROM changes WHERE made >= $1 AND made < $2 ORDER BY made DESC`+limit, micros(f.Since), before)
}
