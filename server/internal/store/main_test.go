package store_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// TestStore is the one suite that both engines must pass.
func TestStore(t *testing.T) {
	t.Parallel()
	suite := map[string]func(*testing.T, place){
		"processes start together":                testFirstStart,
		"a newer database is left untouched":      testNewerDatabase,
		"configuration reaches other processes":   testConfiguration,
		"lists are in byte order":                 testOrder,
		"a source's parts read back":              testParts,
		"a lock excludes other processes":         testLock,
		"a ticket is good once":                   testTickets,
		"any text can be stored and asked for":    testOddText,
		"runs are filtered":                       testFilters,
		"runs are found by their calls":           testFind,
		"a search goes past near misses":          testFindPastNearMisses,
		"nothing is left to find":                 testNothingLeftToFind,
		"the journal is summed up":                testStats,
		"one decision wins":                       testDecide,
		"a revoked token's runs are stopped":      testRevoke,
		"a closed run is fenced":                  testFencing,
		"one process wins a run that is due":      testClaims,
		"a process that left has orphans":         testOrphans,
		"old runs are dropped":                    testRetention,
		"large runs are pruned in small steps":    testPruneLargeRuns,
		"reports leave a run its connections":     testReportsAside,
		"a backup restores every row":             testBackup,
		"a backup is of one moment":               testSnapshot,
		"a bad backup changes nothing":            testBadBackup,
		"a restore doesn't overwrite unless told": testReplace,
	}
	run := func(t *testing.T, database func(testing.TB) string) {
		for name, test := range suite {
			t.Run(name, func(t *testing.T) { test(t, newPlace(t, database)) })
		}
	}
	t.Run("SQLite", func(t *testing.T) { run(t, noDatabase) })
	t.Run("PostgreSQL", func(t *testing.T) { run(t, postgrestest.Start(t).NewDatabase) })
}

// A place is where a store is kept. Each open stands for another process.
type place struct {
	dir, url string
	database func(testing.TB) string
}

func noDatabase(testing.TB) string { return "" }

func newPlace(t testing.TB, database func(testing.TB) string) place {
	return place{t.TempDir(), database(t), database}
}

func (p place) open(t testing.TB) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), p.dir, p.url)
	ok(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// raw goes around the store, as another version of dotcall would.
func (p place) raw(t testing.TB) *sql.DB {
	t.Helper()
	driver, name := "pgx", p.url
	if p.url == "" {
		driver, name = "sqlite", filepath.Join(p.dir, "dotcall.db")
	}
	db, err := sql.Open(driver, name)
	ok(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls whose failure is no part of a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func newRun(id string, status runs.Status, age time.Duration) runs.Record {
	r := runs.Record{
		Summary: runs.Summary{ID: id, Caller: "token:a", Status: status, Started: time.Now().Add(-age).UTC()},
		Code:    "return 1", Reply: &runs.Run{Status: status, RunID: id},
	}
	if status.Finished() {
		r.Finished = r.Started
	}
	return r
}

func newCall(run string, seq int, outcome toolsproxy.Outcome) runs.RunCall {
	return runs.RunCall{RunID: run, CallRecord: toolsproxy.CallRecord{
		Seq: seq, Tool: "shop.orders.create", Source: "shop", Arguments: []byte(`{}`), Write: true, Outcome: outcome, Started: time.Now().UTC(),
	}}
}

func newApproval(id, run string, life time.Duration) runs.Approval {
	now := time.Now().UTC()
	return runs.Approval{ID: id, RunID: run, Question: toolsproxy.Question{Tool: "shop.orders.create", Arguments: []byte(`{}`)}, Created: now, Expires: now.Add(life)}
}

func runIDs(t testing.TB, s *store.Store, filter runs.Filter) (ids []string) {
	t.Helper()
	for _, run := range must(s.Runs(t.Context(), filter)) {
		ids = append(ids, run.ID)
	}
	return ids
}
