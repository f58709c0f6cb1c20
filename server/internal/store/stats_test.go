package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func testStats(t *testing.T, p place) {
	const ms = time.Millisecond
	s, from := p.open(t), time.Now().Add(-2*time.Hour)
	var batch runs.Batch
	for i, at := range []time.Duration{-time.Second, 0, time.Minute, time.Hour, 2 * time.Hour} {
		run := newRun(fmt.Sprint("run", i), []runs.Status{runs.Completed, runs.Failed}[i%2], 0)
		run.Started, run.Fetched, run.Returned = from.Add(at), 3<<30, 10
		batch.Runs = append(batch.Runs, run)
	}
	add := func(source string, outcome toolsproxy.Outcome, at, took time.Duration) {
		call := newCall("run1", len(batch.Calls), outcome)
		call.Source, call.Started, call.Took = source, from.Add(at), took
		batch.Calls = append(batch.Calls, call)
	}
	for i := range time.Duration(100) {
		add("shop", toolsproxy.Done, 0, (i+1)*ms)
	}
	add("crm", toolsproxy.Failed, 0, 1234*ms)
	add("crm", toolsproxy.Unknown, time.Hour, 30*time.Second)
	add("crm", toolsproxy.Unknown, time.Hour, 0) // a write that is in flight
	add("crm", toolsproxy.Skipped, time.Hour, 0)
	add("crm", toolsproxy.Done, 2*time.Hour, ms)
	add("", toolsproxy.Done, 0, ms) // a search
	add("executor", toolsproxy.Done, 0, ms)
	add("bank", toolsproxy.Done, 0, time.Minute)
	batch.Calls[len(batch.Calls)-1].Requests = []outbound.Sent{{Took: 12345 * time.Microsecond, Failed: true}, {Took: 2 * ms, Failed: true}, {Took: 456 * ms}}
	add("bank", toolsproxy.Failed, 0, ms) // it had no credential
	batch.Calls[len(batch.Calls)-1].Requests = []outbound.Sent{}
	ok(t, s.Save(t.Context(), batch))

	equal(t, "the stats", must(s.Stats(t.Context(), "", from, time.Hour, 2)), &store.Stats{
		Total: store.RunTotals{Runs: 3, Failed: 2, Fetched: 9 << 30, Returned: 30},
		Steps: []store.RunTotals{{Runs: 2, Failed: 1, Fetched: 6 << 30, Returned: 20}, {Runs: 1, Failed: 1, Fetched: 3 << 30, Returned: 10}},
		Sources: []store.SourceStats{{
			Name: "shop", Median: 50 * ms, P95: 95 * ms,
			Total: store.RequestTotals{Requests: 100, Took: 5050 * ms}, Steps: []store.RequestTotals{{Requests: 100, Took: 5050 * ms}, {}},
		}, {
			Name: "bank", Median: 12 * ms, P95: 450 * ms,
			Total: store.RequestTotals{Requests: 3, Failures: 2, Took: 470345 * time.Microsecond},
			Steps: []store.RequestTotals{{Requests: 3, Failures: 2, Took: 470345 * time.Microsecond}, {}},
		}, {
			Name: "crm", Median: 1200 * ms, P95: 30 * time.Second,
			Total: store.RequestTotals{Requests: 2, Failures: 2, Took: 31234 * ms},
			Steps: []store.RequestTotals{{Requests: 1, Failures: 1, Took: 1234 * ms}, {Requests: 1, Failures: 1, Took: 30 * time.Second}},
		}},
	})
}

// BenchmarkStats sums up a day of 100,000 calls on SQLite.
func BenchmarkStats(b *testing.B) {
	const calls = 100_000
	s, from := newPlace(b, noDatabase).open(b), time.Now().Add(-24*time.Hour)
	var batch runs.Batch
	for i := range calls {
		call := newCall("run", i, toolsproxy.Done)
		call.Started, call.Took = from.Add(time.Duration(i)*(24*time.Hour/calls)), time.Duration(i%500)*time.Millisecond
		batch.Calls = append(batch.Calls, call)
	}
	ok(b, s.Save(b.Context(), batch))
	for b.Loop() {
		must(s.Stats(b.Context(), "", from, time.Hour, 24))
	}
}
