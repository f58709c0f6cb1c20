package store_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func read(tool, url, arguments string) toolsproxy.CallRecord {
	return toolsproxy.CallRecord{Tool: tool, Source: "shop", Method: "GET", URL: url, Arguments: json.RawMessage(arguments), Outcome: toolsproxy.Done}
}

func write(tool, url, arguments string, outcome toolsproxy.Outcome) toolsproxy.CallRecord {
	call := read(tool, url, arguments)
	call.Method, call.Write, call.Outcome = "PATCH", true, outcome
	return call
}

func addRun(batch *runs.Batch, run runs.Record, calls ...toolsproxy.CallRecord) {
	run.Calls = len(calls)
	batch.Runs = append(batch.Runs, run)
	for i, call := range calls {
		call.Seq = i + 1
		batch.Calls = append(batch.Calls, runs.RunCall{RunID: run.ID, CallRecord: call})
	}
}

// forgetIndex leaves the runs as an older version stored them.
func forgetIndex(t *testing.T, p place) {
	must(p.raw(t).Exec(`DELETE FROM call_texts; UPDATE runs SET wrote = NULL`))
}

func testFind(t *testing.T, p place) {
	const url = "https://shop.example/c/"
	s, age := p.open(t), time.Duration(0)
	var batch runs.Batch
	add := func(id string, status runs.Status, calls ...toolsproxy.CallRecord) {
		age += time.Hour
		run := newRun(id, status, age)
		run.CallerID, run.Person = "token", map[string]string{"changed": "ann", "going": "ann"}[id]
		addRun(&batch, run, calls...)
	}
	get, secret := read("shop.c.get", url+"CUST-1042", `{}`), write("bank.pay", "https://bank.example/…", `"(sensitive)"`, toolsproxy.Done)
	secret.Sensitive = true
	add("going", runs.Running, write("shop.c.update", url+"CUST-1042", `{}`, toolsproxy.Unknown))
	add("changed", runs.Completed, get, write("shop.c.update", url+"7", `{"body":{"for":["CUST-1042"],"sum":49.50}}`, toolsproxy.Done))
	add("looked", runs.Failed, get, write("shop.c.update", url+"8", `{}`, toolsproxy.Done))
	add("refused", runs.Failed, write("shop.c.delete_all", url+"CUST-1042", `{}`, toolsproxy.Failed))
	add("odd", runs.Completed, read("shop.c.list", "", `{"q":"100% \"sure\" a\\b \u003cM\u00dcller\u003e Straße ΟΔΟΣ\nx_y \ud83d\ude00 it's\u001e"}`))
	add("encoded", runs.Completed, read("web.get", "https://web.example/caf%C3%A9", `{}`))
	add("secret", runs.Completed, secret)
	add("paused", runs.Running)
	asked := newApproval("ap", "paused", time.Hour)
	asked.Write, asked.Arguments = true, []byte(`{"id":"CUST-7"}`)
	batch.Approvals = []runs.Approval{asked}
	long := []toolsproxy.CallRecord{}
	for i := range 600 {
		long = append(long, read("long.get", "", fmt.Sprintf(`{"n":"item-%d.%s"}`, i, strings.Repeat("z", 4000))))
	}
	add("long", runs.Completed, long...)
	ok(t, s.Save(t.Context(), batch))

	for filter, want := range map[runs.Filter]string{
		{Find: "cust-1042"}:                        "going changed looked refused",
		{Find: "ST-104", Limit: 2}:                 "going changed",
		{Find: "CUST-1042", Writes: true}:          "going changed",
		{Find: "CUST-1042", Tool: "shop.c.update"}: "going changed",
		{Find: "CUST-1042", Holder: "ann"}:         "going changed",
		{Find: "CUST-1042", Holder: "token"}:       "looked refused",
		{Find: "CUST-1042", Status: runs.Failed}:   "looked refused",
		{Find: "CUST", Status: runs.Paused}:        "paused",
		{Find: "CUST", Since: time.Now().Add(-150 * time.Minute), Before: time.Now().Add(-90 * time.Minute)}: "changed",
		{Find: "CUST", FinishedAfter: time.Now().Add(-150 * time.Minute)}:                                    "changed",
		{Writes: true}:                "going changed looked secret",
		{Writes: true, Tool: "*.get"}: "",
		{Tool: "*.get"}:               "changed looked encoded long",
		{Tool: "bank"}:                "secret",
		{Tool: "ban"}:                 "",
		{Tool: "shop.c.get*update"}:   "",
		{Find: "49.50"}:               "changed",
		{Find: "item-599."}:           "long",
		{Find: "zzz"}:                 "long",
		{Find: "0%"}:                  "odd",
		{Find: "_"}:                   "odd",
		{Find: "c%t"}:                 "",
		{Find: `"`}:                   "odd",
		{Find: `"sure" a\b <müLLER>`}: "odd",
		{Find: "Mu\u0308ller"}:        "odd",
		{Find: "STRASSE οδος\nx"}:     "odd",
		{Find: "😀 it's"}:              "odd",
		{Find: `\n`}:                  "",
		{Find: "CAFÉ"}:                "encoded",
		{Find: "caf%c3"}:              "encoded",
		{Find: "for\x1fcust"}:         "",
		{Find: "sensitive"}:           "",
	} {
		forgetIndex(t, p)
		for _, how := range []string{"from their calls", "from the index"} {
			equal(t, fmt.Sprintf("%+v %s", filter, how), strings.Join(runIDs(t, s, filter), " "), want)
		}
	}
	for _, filter := range []runs.Filter{{Limit: 2}, {Limit: 2, Writes: true}} {
		forgetIndex(t, p)
		for range 2 {
			list := must(s.Runs(t.Context(), filter))
			equal(t, "what they wrote", []runs.Wrote{list[0].Wrote, list[1].Wrote}, []runs.Wrote{
				{Count: 1, Unknown: 1, Text: "shop.c.update PATCH /c/CUST-1042"}, {Count: 1, Text: "shop.c.update PATCH /c/7"},
			})
		}
	}
	ok(t, s.Prune(t.Context(), time.Time{}, 1<<30))
	equal(t, "runs that pruning left unindexed", must(query(p.raw(t), `SELECT id FROM runs WHERE wrote IS NULL`)), []string{"going", "paused"})
}

func testFindPastNearMisses(t *testing.T, p place) {
	s, started := p.open(t), time.Now()
	var batch runs.Batch
	for i := range 40 {
		run := newRun(fmt.Sprint("near", i), runs.Completed, 0)
		run.Started = started
		addRun(&batch, run, read("shop.get", "", `{"id":"wanted"}`), read("shop.list", "", `{}`))
	}
	addRun(&batch, newRun("both", runs.Completed, time.Hour), read("shop.list", "", `{"id":"wanted"}`))
	ok(t, s.Save(t.Context(), batch))
	equal(t, "runs", runIDs(t, s, runs.Filter{Find: "wanted", Tool: "shop.list", Limit: 1}), []string{"both"})
}

func testNothingLeftToFind(t *testing.T, p place) {
	ctx, s := t.Context(), p.open(t)
	var batch runs.Batch
	for i, id := range []string{"kept", "erased", "pruned"} {
		addRun(&batch, newRun(id, runs.Completed, time.Duration(i)*time.Hour), write("shop.update", "", `{"id":"text-of-`+id+`"}`, toolsproxy.Done))
	}
	ok(t, s.Save(ctx, batch))
	ok(t, s.Save(ctx, batch)) // as after a commit that seemed to fail
	equal(t, "indexed as they ended", must(query(p.raw(t), `SELECT run FROM call_texts`)), []string{"erased", "kept", "pruned"})
	ok(t, s.Erase(ctx, newRun("erased", runs.Completed, time.Hour)))
	ok(t, s.Prune(ctx, time.Now().Add(-90*time.Minute), 1<<30))
	equal(t, "runs", runIDs(t, s, runs.Filter{Find: "text-of"}), []string{"kept"})
	if rows := fmt.Sprint(dump(t, p.raw(t))); strings.Contains(rows, "text-of-erased") || strings.Contains(rows, "text-of-pruned") {
		t.Errorf("the tables hold %s", rows)
	}
}

// addUsualRun adds a run of three reads, which one time in five also writes.
func addUsualRun(batch *runs.Batch, id string, age time.Duration, random *rand.Rand) {
	const api = "https://api.shop.example/v1/"
	run, customer := newRun(id, runs.Completed, age), fmt.Sprint("CUST-", 1000+random.IntN(9000))
	run.Code, run.CallerID, run.Person = strings.Repeat("await tools.shop.orders.list();\n", 10), "token", fmt.Sprint("person:", random.IntN(10))
	order := fmt.Sprintf("ord_%016x", random.Uint64())
	calls := []toolsproxy.CallRecord{
		read("shop.customers.get", api+"customers/"+customer, `{"id":"`+customer+`"}`),
		read("shop.orders.list", api+"orders?status=open&limit=50&customer="+customer, `{"status":"open","limit":50,"customer":"`+customer+`"}`),
		read("shop.orders.get", api+"orders/"+order, `{"id":"`+order+`"}`),
	}
	if random.IntN(5) == 0 {
		calls = append(calls, write("shop.orders.update", api+"orders/"+order, `{"id":"`+order+`","body":{"status":"refunded","note":"The parcel arrived damaged."}}`, toolsproxy.Done))
	}
	addRun(batch, run, calls...)
}

func eachEngine(b *testing.B, bench func(*testing.B, place, *store.Store)) {
	on := func(b *testing.B, p place) { bench(b, p, p.open(b)) }
	b.Run("SQLite", func(b *testing.B) { on(b, newPlace(b, noDatabase)) })
	b.Run("PostgreSQL", func(b *testing.B) { on(b, newPlace(b, postgrestest.Start(b).NewDatabase)) })
}

// BenchmarkFind asks for a page of the console from 200,000 runs of ten people. The rare text is in the oldest.
func BenchmarkFind(b *testing.B) {
	const total, atOnce = 200_000, 1000
	eachEngine(b, func(b *testing.B, _ place, s *store.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		oldest := newRun("oldest", runs.Completed, 30*24*time.Hour)
		oldest.Person = "person:1"
		var batch runs.Batch
		addRun(&batch, oldest, write("shop.customers.update", "", `{"id":"CUST-10425"}`, toolsproxy.Done))
		for i := range total {
			addUsualRun(&batch, fmt.Sprintf("run_%020d", i), time.Duration(total-i)*10*time.Second, random)
			if (i+1)%atOnce == 0 {
				ok(b, s.Save(b.Context(), batch))
				batch = runs.Batch{}
			}
		}
		for _, c := range []struct {
			name   string
			filter runs.Filter
			want   int
		}{
			{"rare", runs.Filter{Find: "CUST-10425"}, 1},
			{"common", runs.Filter{Find: "orders"}, 51},
			{"none", runs.Filter{Find: "CUST-0000"}, 0},
			{"rareTool", runs.Filter{Tool: "shop.customers.update"}, 1},
			{"commonWrites", runs.Filter{Find: "refunded", Writes: true}, 51},
			{"noWrites", runs.Filter{Find: "limit=50", Writes: true}, 0},
			{"since", runs.Filter{Since: time.Now().Add(-7 * 24 * time.Hour)}, 51},
			{"noneShort", runs.Filter{Find: "zq"}, 0},
			{"noneFailed", runs.Filter{Find: "orders", Status: runs.Failed}, 0},
		} {
			for _, who := range [][2]string{{"owner", ""}, {"member", "person:1"}} {
				c.filter.Holder, c.filter.Limit = who[1], 51
				b.Run(c.name+"/"+who[0], func(b *testing.B) {
					for b.Loop() {
						if got := len(must(s.Runs(b.Context(), c.filter))); got != c.want {
							b.Fatalf("found %d runs, want %d", got, c.want)
						}
					}
				})
			}
		}
	})
}

// BenchmarkSave stores one such run at a time, which includes indexing it.
func BenchmarkSave(b *testing.B) {
	eachEngine(b, func(b *testing.B, _ place, s *store.Store) {
		random := rand.New(rand.NewPCG(1, 2))
		for b.Loop() {
			var batch runs.Batch
			addUsualRun(&batch, fmt.Sprint("run_", random.Uint64()), 0, random)
			ok(b, s.Save(b.Context(), batch))
		}
	})
}
