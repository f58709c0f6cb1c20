package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A backup whose reader stalls keeps its connection, as a long report does.
func testReportsAside(t *testing.T, p place) {
	const more = 20 // than either engine has connections
	s, stalled := p.open(t), make(chan struct{}, more)
	ctx, stop := context.WithCancel(t.Context())
	var reports sync.WaitGroup
	defer reports.Wait()
	defer stop()
	for range more {
		reports.Go(func() {
			_, _ = s.Backup(ctx, writerFunc(func([]byte) (int, error) { // it ends by being cancelled
				stalled <- struct{}{}
				<-ctx.Done()
				return 0, ctx.Err()
			}))
		})
	}
	<-stalled
	<-stalled
	defer time.AfterFunc(time.Minute, stop).Stop() // it only ends a test that would hang

	run := newRun("child", runs.Completed, 0)
	run.From = "parent"
	ok(t, s.Save(ctx, runs.Batch{Runs: []runs.Record{run}, Calls: []runs.RunCall{newCall("child", 1, toolsproxy.Done)}}))
	must(s.Revision(ctx))
	must(s.Run(ctx, "child"))
	equal(t, "continuations", runIDs(t, s, runs.Filter{From: "parent"}), []string{"child"})
	ok(t, ctx.Err())
	equal(t, "further reports that got a connection", len(stalled), 0)
}

func testPruneLargeRuns(t *testing.T, p place) {
	s, batch := p.open(t), runs.Batch{Runs: []runs.Record{newRun("recent", runs.Completed, 0)}}
	for i, size := range []int{2 << 20, 300 << 10, 300 << 10, 10, 2 << 20} {
		run := newRun(fmt.Sprint("old", i), runs.Completed, time.Duration(10-i)*time.Hour)
		run.Code = strings.Repeat("x", size)
		batch.Runs, batch.Calls = append(batch.Runs, run), append(batch.Calls, newCall(run.ID, 1, toolsproxy.Done))
	}
	ok(t, s.Save(t.Context(), batch))
	before := time.Now().Add(-time.Hour)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	ok(t, s.Prune(ended, before, 1<<30))
	equal(t, "runs after one step", runIDs(t, s, runs.Filter{}), []string{"recent", "old4", "old3", "old2", "old1"})
	ok(t, s.Prune(t.Context(), before, 1<<30))
	equal(t, "runs", runIDs(t, s, runs.Filter{}), []string{"recent"})
	equal(t, "calls", len(must(s.Calls(t.Context(), "old4"))), 0)
}
