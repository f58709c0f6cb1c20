package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// This file is the work that goes on beside the load's clients: runs that wait for a person, and schedules.

const (
	pausedRuns = 90 // one caller may have 96
	schedules  = 5

	askingScript    = `const [order] = await tools.shop.orders.list(); return (await tools.shop.orders.update({id: order.id, body: {status: "paid"}}))[0].id`
	scheduledScript = `await tools.shop.orders.replace({id: 7, body: {item: "book"}})`
)

// syncingDatabase returns a PostgreSQL database that waits for the disk, as one in production does.
func syncingDatabase(b *testing.B) string {
	url := postgrestest.Start(b).NewDatabase(b)
	conn, err := pgx.Connect(b.Context(), url)
	if err != nil {
		b.Fatal(err)
	}
	defer conn.Close(context.Background())
	for _, statement := range []string{"ALTER SYSTEM SET fsync = on", "SELECT pg_reload_conf()"} {
		if _, err := conn.Exec(b.Context(), statement); err != nil {
			b.Fatal(err)
		}
	}
	harness.Eventually(b, "fsync is on", func() bool {
		var setting string
		return conn.QueryRow(b.Context(), "SHOW fsync").Scan(&setting) == nil && setting == "on"
	})
	return url
}

// An approver has runs that wait for it, the oldest first.
type approver struct {
	home     *harness.Home
	client   *harness.Client
	paused   []runs.Run
	approved int64
}

func (a *approver) pauseOne(ctx context.Context) error {
	run, err := finish(ctx, a.client, "execute", harness.Args{"code": askingScript})
	if run.Status != runs.Paused {
		return cmp.Or(err, fmt.Errorf("a run that asks gave %s", harness.JSON(run)))
	}
	a.paused = append(a.paused, run)
	return nil
}

func (a *approver) approveOldest(ctx context.Context) error {
	oldest := a.paused[0]
	a.paused = a.paused[1:]
	if out, err := a.home.Command("approve", "--yes", oldest.Approvals[0].ID).CombinedOutput(); err != nil {
		return fmt.Errorf("approving: %w: %s", err, out)
	}
	a.approved++
	run, err := finish(ctx, a.client, "resume", harness.Args{"runId": oldest.RunID})
	if string(run.Result) != "7" {
		return cmp.Or(err, fmt.Errorf("an approved run gave %s", harness.JSON(run)))
	}
	return nil
}

func addSchedules(b *testing.B, home *harness.Home) {
	file := filepath.Join(b.TempDir(), "restock.js")
	if err := os.WriteFile(file, []byte(scheduledScript), 0o600); err != nil {
		b.Fatal(err)
	}
	home.Run("script", "add", "restock", file, "--allow", "shop.orders.replace")
	for i := range schedules {
		home.Run("schedule", "add", fmt.Sprint("restock", i), "restock", "--cron", "@every 2s")
	}
}

// endSchedules returns how many runs the schedules made, and fails unless all of them completed.
func endSchedules(b *testing.B, home *harness.Home) (completed int64) {
	for i := range schedules {
		home.Run("schedule", "pause", fmt.Sprint("restock", i))
	}
	time.Sleep(2 * time.Second) // for a run that was starting
	for i := range schedules {
		var made []runs.Summary
		listed := home.Run("runs", "--caller", fmt.Sprint("schedule:restock", i), "--limit", "1000", "--json")
		if err := json.Unmarshal([]byte(listed), &made); err != nil || len(made) == 0 {
			b.Fatalf("a schedule's runs are %s: %v", listed, err)
		}
		for _, run := range made {
			if completed++; run.Status != runs.Completed {
				b.Errorf("a scheduled run gave %s", harness.JSON(run))
			}
		}
	}
	return completed
}
