package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func testOddText(t *testing.T, p place) {
	ctx, s := t.Context(), p.open(t)
	for i, tc := range []struct{ text, want string }{
		{"a\x00b", "a\x00b"}, {"a\xffb", "a\uFFFDb"}, {"\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD"}, {`'); --\u0000 $1 😀`, `'); --\u0000 $1 😀`},
	} {
		id := fmt.Sprint("run", i)
		run, call, approval := newRun(id, runs.Running, 0), newCall(id, 1, toolsproxy.Failed), newApproval(id, id, time.Hour)
		run.Code, run.Caller, run.Reply.Logs, call.Error, approval.Action = tc.text, tc.text, []string{tc.text}, tc.text, tc.text
		run.Whole = &sandbox.Value{JSON: []byte(`"\u0000\ud800"`), Blobs: []sandbox.Blob{{Data: []byte(tc.text)}}}
		call.Arguments = []byte(`"` + strings.NewReplacer("\x00", `\u0000`).Replace(tc.text) + `"`)
		ok(t, s.Save(ctx, runs.Batch{Runs: []runs.Record{run}, Calls: []runs.RunCall{call}, Approvals: []runs.Approval{approval}}))

		stored := must(s.Run(ctx, id))
		got := []string{stored.Code, stored.Reply.Logs[0], must(s.Calls(ctx, id))[0].Error, must(s.Approval(ctx, id)).Action}
		equal(t, "code, log, error and question", got, []string{tc.want, tc.want, tc.want, tc.want})
		equal(t, "the whole result", stored.Whole, run.Whole)
		wantNothingUnder(t, s, tc.text+"?")
	}
}

// wantNothingUnder asks in every way for a name that isn't stored, which must not be an error.
func wantNothingUnder(t *testing.T, s *store.Store, name string) {
	t.Helper()
	ctx := t.Context()
	_, noRun := s.Run(ctx, name)
	_, noApproval := s.Approval(ctx, name)
	if !errors.Is(noRun, runs.ErrNotFound) || !errors.Is(noApproval, runs.ErrNotFound) {
		t.Errorf("%q gave %v and %v", name, noRun, noApproval)
	}
	_, found, err := s.Secret(ctx, name)
	ok(t, errors.Join(err, s.RequestCancel(ctx, name), s.DeleteSecret(ctx, name), s.DeleteSource(ctx, name), s.MarkReported(ctx, []string{name})))
	must(s.Lock(ctx, name))()
	rows := len(must(s.Calls(ctx, name))) + len(must(s.Approvals(ctx, name))) + len(must(s.Decide(ctx, []string{name}, runs.Decision{}))) +
		len(runIDs(t, s, runs.Filter{Caller: name, Source: name, Status: runs.Status(name)})) + len(runIDs(t, s, runs.Filter{Find: name, Tool: name, Holder: name}))
	if found || rows > 0 || must(s.DeleteRule(ctx, name)) || must(s.DeleteToken(ctx, name, name)) || must(s.TakeTicket(ctx, name, name, nil)) {
		t.Errorf("something is stored under %q", name)
	}
}

func testFilters(t *testing.T, p place) {
	s, other := p.open(t), newRun("other", runs.Failed, 4*time.Hour)
	other.Caller = "token:b"
	ok(t, s.Save(t.Context(), runs.Batch{
		Runs:  []runs.Record{newRun("done", runs.Completed, 3*time.Hour), newRun("paused", runs.Running, 2*time.Hour), newRun("going", runs.Running, time.Hour), other},
		Calls: []runs.RunCall{newCall("done", 1, toolsproxy.Done)}, Approvals: []runs.Approval{newApproval("ap", "paused", time.Hour)},
	}))
	for want, filter := range map[string]runs.Filter{
		"going paused done other": {},
		"going paused":            {Limit: 2},
		"other":                   {Caller: "token:b"},
		"paused":                  {Status: runs.Paused},
		"going":                   {Status: runs.Running},
		"done":                    {Source: "shop", FinishedAfter: time.Now().Add(-200 * time.Minute)},
		"done other":              {Before: time.Now().Add(-150 * time.Minute)},
	} {
		equal(t, fmt.Sprintf("%+v", filter), runIDs(t, s, filter), strings.Fields(want))
	}
}

func testDecide(t *testing.T, p place) {
	ctx, stores := t.Context(), []*store.Store{p.open(t), p.open(t)}
	ok(t, stores[0].Save(ctx, runs.Batch{
		Runs: []runs.Record{newRun("run", runs.Running, 0)}, Approvals: []runs.Approval{newApproval("open", "run", time.Hour), newApproval("late", "run", -time.Second)},
	}))
	equal(t, "pending", must(stores[1].CountPending(ctx)), 1)
	var winner string
	equal(t, "winners", race(8, func(i int) bool {
		decided := must(stores[i%2].Decide(ctx, []string{"open", "late"}, runs.Decision{Ruling: runs.Approved, By: fmt.Sprint(i)}))
		if len(decided) > 0 {
			winner = fmt.Sprint(i)
			equal(t, "decided", decided, []string{"open"})
		}
		return len(decided) > 0
	}), 1)
	equal(t, "who decided", must(stores[1].Approval(ctx, "open")).Decision.By, winner)
	if must(stores[0].Signals(ctx))["run"].Decisions == 0 || len(must(stores[1].Signals(ctx))) > 0 {
		t.Error("the signal didn't go to the run's process alone")
	}
}

func testRevoke(t *testing.T, p place) {
	ctx, one, two := t.Context(), p.open(t), p.open(t)
	token, other := admin.Token{Name: "a", Scope: toolsproxy.Scope{Patterns: []string{"shop.*"}}}, newRun("other", runs.Running, 0)
	mine, late := newRun("mine", runs.Running, 0), newRun("late", runs.Running, 0)
	mine.CallerID, late.CallerID, other.CallerID = "a#1", "a#1", "a#2"
	equal(t, "added", must(one.AddToken(ctx, token, "hash")), true)
	equal(t, "added twice", must(two.AddToken(ctx, token, "another")), false)
	stored, _, err := two.TokenByHash(ctx, "hash")
	ok(t, err)
	equal(t, "token", stored, token)
	ok(t, one.Save(ctx, runs.Batch{Runs: []runs.Record{mine, other}}))
	equal(t, "signals", must(one.Signals(ctx)), map[string]runs.Signal{"mine": {}, "other": {}})
	equal(t, "found", must(two.DeleteToken(ctx, "a", "a#1")), true)
	ok(t, one.Save(ctx, runs.Batch{Runs: []runs.Record{late}}))
	if one.Save(ctx, runs.Batch{Open: []string{"late"}, Calls: []runs.RunCall{newCall("late", 1, toolsproxy.Unknown)}}) == nil {
		t.Error("a revoked token's write was let out")
	}
	equal(t, "signals", must(one.Signals(ctx)), map[string]runs.Signal{"mine": {Cancel: true}, "late": {Cancel: true}, "other": {}})
	equal(t, "tokens", must(one.Tokens(ctx)), nil)
}

// testFencing has one process close the run of another, which it takes for dead.
func testFencing(t *testing.T, p place) {
	ctx, stalled, other := t.Context(), p.open(t), p.open(t)
	ok(t, stalled.Save(ctx, runs.Batch{Runs: []runs.Record{newRun("run", runs.Running, 0)}, Approvals: []runs.Approval{newApproval("ap", "run", time.Hour)}}))
	must(p.raw(t).Exec(`DELETE FROM processes`))
	equal(t, "orphans", must(other.Orphans(ctx)), []string{"run"})
	if stalled.Save(ctx, runs.Batch{Open: []string{"run"}, Calls: []runs.RunCall{newCall("run", 1, toolsproxy.Unknown)}}) == nil {
		t.Error("a write was let out while another process listed the run's writes")
	}
	equal(t, "orphans that are still to be closed", must(other.Orphans(ctx)), []string{"run"})
	ok(t, stalled.Save(ctx, runs.Batch{Runs: []runs.Record{newRun("run", runs.Completed, 0)}}))
	equal(t, "pending after the end of an earlier life", len(must(other.Approvals(ctx, ""))), 1)
	closed := newRun("run", runs.Interrupted, 0)
	closed.Lease = must(other.Run(ctx, "run")).Lease
	ok(t, other.Save(ctx, runs.Batch{Runs: []runs.Record{closed}}))

	for _, late := range []runs.Batch{
		{Calls: []runs.RunCall{newCall("run", 1, toolsproxy.Unknown)}, Durable: true},
		{Runs: []runs.Record{newRun("run", runs.Running, 0)}, Approvals: []runs.Approval{newApproval("late", "run", time.Hour)}},
	} {
		if late.Open = []string{"run"}; stalled.Save(ctx, late) == nil {
			t.Errorf("a closed run took %+v", late)
		}
	}
	ok(t, stalled.Save(ctx, runs.Batch{Runs: []runs.Record{newRun("run", runs.Completed, 0)}}))
	equal(t, "status", must(other.Run(ctx, "run")).Status, runs.Interrupted)
	equal(t, "calls", must(other.Calls(ctx, "run")), nil)
	equal(t, "pending", must(other.Approvals(ctx, "")), nil)
	equal(t, "ruling", must(other.Approval(ctx, "ap")).Decision.Ruling, runs.Closed)
}

func testClaims(t *testing.T, p place) {
	ctx, first := t.Context(), p.open(t)
	ok(t, first.Save(ctx, runs.Batch{
		Runs: []runs.Record{newRun("run", runs.Running, 0)}, Approvals: []runs.Approval{newApproval("ap", "run", time.Hour)},
		Checkpoints: []runs.Checkpoint{{RunID: "run", Key: []byte{0, 1}, Piece: []byte{0, 2}, Keep: true, Awaited: 1, Sleep: true}},
	}))
	others := []*store.Store{p.open(t), p.open(t), p.open(t), p.open(t)}
	equal(t, "a claim of a run that waits", must(first.Claim(ctx, "run", 0)), false)
	must(others[0].Decide(ctx, []string{"ap"}, runs.Decision{Ruling: runs.Approved}))
	equal(t, "a claim while its owner lives", must(others[0].Claim(ctx, "run", 0)), false)
	ok(t, first.Release(ctx))

	var winners atomic.Int32
	var wg sync.WaitGroup
	for _, s := range others {
		wg.Go(func() {
			if must(s.Claim(ctx, "run", 0)) {
				winners.Add(1)
				call := newCall("run", 1, toolsproxy.Done)
				call.Life = 1
				ok(t, s.Save(ctx, runs.Batch{Calls: []runs.RunCall{call}, Open: []string{"run"}}))
			}
		})
	}
	wg.Wait()
	equal(t, "winners", winners.Load(), 1)

	ok(t, first.Save(ctx, runs.Batch{
		Runs: []runs.Record{newRun("run", runs.Failed, 0)}, Calls: []runs.RunCall{newCall("run", 1, toolsproxy.Skipped)},
		Checkpoints: []runs.Checkpoint{{RunID: "run", Piece: []byte{3}, Sleep: true}},
	}))
	sealed, record := must(first.Sealed(ctx, "run")), must(first.Run(ctx, "run"))
	equal(t, "after late writes", []any{sealed.Key, sealed.Pieces, sealed.Calls[0].Outcome, record.Status, record.Lease},
		[]any{[]byte{0, 1}, [][]byte{{0, 2}}, toolsproxy.Done, runs.Running, runs.Lease{Life: 1, HasLog: true, Kept: true}})
}

func testOrphans(t *testing.T, p place) {
	ctx, one, two := t.Context(), p.open(t), p.open(t)
	ok(t, one.Save(ctx, runs.Batch{Runs: []runs.Record{newRun("going", runs.Running, 0), newRun("done", runs.Completed, 0)}}))
	ok(t, one.Advertise(ctx, "http://one"))
	equal(t, "orphans", must(two.Orphans(ctx)), nil)
	equal(t, "console", must(two.ConsoleURL(ctx)), "http://one")
	ok(t, one.Close())
	equal(t, "orphans", must(two.Orphans(ctx)), []string{"going"})
	equal(t, "console", must(two.ConsoleURL(ctx)), "")
}

func testRetention(t *testing.T, p place) {
	ctx, s := t.Context(), p.open(t)
	batch := runs.Batch{Runs: []runs.Record{newRun("going", runs.Running, 100*time.Hour)}, Approvals: []runs.Approval{newApproval("ap", "old0", 0)}}
	for i := range 1200 { // more than one step of Prune
		id := fmt.Sprint("old", i)
		batch.Runs, batch.Calls = append(batch.Runs, newRun(id, runs.Completed, 50*time.Hour)), append(batch.Calls, newCall(id, 1, toolsproxy.Done))
	}
	for i := range 3 {
		run := newRun(fmt.Sprint("large", i), runs.Completed, time.Duration(i)*time.Hour)
		run.Code = strings.Repeat("x", 100_000)
		batch.Runs = append(batch.Runs, run)
	}
	ok(t, s.Save(ctx, batch))
	yesterday := time.Now().Add(-24 * time.Hour)
	ended, cancel := context.WithCancel(ctx)
	cancel()
	ok(t, s.Prune(ended, yesterday, 1<<30))
	equal(t, "runs after one step", len(runIDs(t, s, runs.Filter{Limit: 2000})), 1104)
	ok(t, s.Prune(ctx, yesterday, 1<<30))
	equal(t, "by age", runIDs(t, s, runs.Filter{}), []string{"large0", "large1", "large2", "going"})
	rows := dump(t, p.raw(t))
	equal(t, "their calls and approvals", len(rows["calls"])+len(rows["approvals"]), 0)
	ok(t, s.Prune(ctx, yesterday, 250_000))
	equal(t, "by size", runIDs(t, s, runs.Filter{}), []string{"large0", "large1", "going"})
}
