package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

var (
	kills    = flag.Int("kills", 1000, "how often BenchmarkKills kills the server")
	sleepers = flag.Int("paused", 10_000, "how many runs BenchmarkPaused leaves waiting")
)

const testKey = "DOTCALL_KEY=ZG90Y2FsbCB0ZXN0IGtleSwgbm90IGEgc2VjcmV0ISE="

// killedScript makes concurrent and sequential writes, each with a random tag, which the upstream gives back.
const killedScript = `
	const write = (tool) => {
		const tag = crypto.randomUUID();
		return tools.shop.orders[tool]({...tool === "replace" && {id: 1}, body: {tag, at: Date.now()}}).then(
			(echo) => { if (echo !== tag) throw new Error("the answer of another write") },
			(e) => { if (!e.mayHaveArrived) throw e });
	};
	await tools.shop.orders.list();
	await Promise.all([write("create"), write("replace"), Promise.race([write("create"), new Promise(done => setTimeout(done, 5))])]);
	for (let i = 0; i < 3; i++) await Promise.all([write("create"), tools.shop.orders.list()])`

// A witness is an upstream that notes the idempotency key of each write that arrives, by the write's tag.
type witness struct {
	mu   sync.Mutex
	keys map[string][]string
}

func (w *witness) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	var body struct{ Tag string }
	if json.NewDecoder(r.Body).Decode(&body) == nil {
		w.mu.Lock()
		w.keys[body.Tag] = append(w.keys[body.Tag], r.Header.Get("Idempotency-Key"))
		w.mu.Unlock()
	}
	time.Sleep(rand.N(15 * time.Millisecond))
	out.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(out, harness.JSON(body.Tag))
}

// BenchmarkKills kills dotcall serve at random moments while two clients keep it busy, and starts it again.
// It then compares the upstream's log with the journal. It fails if a write was doubled or
// went unrecorded, if a script failed, or if a run is unfinished. Only orders.replace takes an idempotency key.
func BenchmarkKills(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { runKills(b, "") })
	b.Run("PostgreSQL", func(b *testing.B) { runKills(b, postgrestest.Start(b).NewDatabase(b)) })
}

func runKills(b *testing.B, database string) {
	seen := &witness{keys: map[string][]string{}}
	api := httptest.NewServer(seen)
	defer api.Close()
	home := harness.NewHome(b, "DOTCALL_DATABASE="+database, testKey)
	home.Pipe(strings.Replace(harness.Shop(api.URL), "operationId: replace,", "operationId: replace, parameters: [{name: Idempotency-Key, in: header}],", 1), "source", "add", "shop", "-")
	home.Run("policy", "set", "shop.*", "allow")
	for range *kills {
		served := home.Serve()
		client := served.Connect(harness.ClientOptions{})
		ctx, stop := context.WithCancel(b.Context())
		var clients sync.WaitGroup
		for range 2 {
			clients.Go(func() {
				for err := error(nil); err == nil; {
					_, err = client.Try(ctx, "execute", harness.Args{"code": killedScript}, &runs.Run{})
				}
			})
		}
		time.Sleep(rand.N(250 * time.Millisecond))
		if err := served.Process.Kill(); err != nil {
			b.Fatal(err)
		}
		_ = served.Wait() // killed, as asked
		stop()
		clients.Wait()
	}
	home.Serve()
	harness.Eventually(b, "every run has finished", func() bool { return strings.TrimSpace(home.Run("runs", "--status", "running", "--json")) == "[]" })
	seen.compare(b, home.Run("runs", "--export"))
}

func (w *witness) compare(b *testing.B, export string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts, journalled := map[string]float64{}, map[string]bool{}
	for line := range strings.Lines(export) {
		var report runs.Report
		if err := json.Unmarshal([]byte(line), &report); err != nil {
			b.Fatal(err)
		}
		writes := 0
		for _, call := range report.Calls {
			var args struct{ Body struct{ Tag string } }
			if !call.Write || json.Unmarshal(call.Arguments, &args) != nil {
				continue
			}
			tag := args.Body.Tag
			writes, journalled[tag] = writes+1, call.Outcome == toolsproxy.Done || call.Outcome == toolsproxy.Unknown
			counts["writes-"+string(call.Outcome)]++
			if call.Outcome == toolsproxy.Done && len(w.keys[tag]) == 0 {
				b.Errorf("%s: call %d is done, but never arrived", report.ID, call.Seq)
			}
		}
		switch {
		case report.Status == runs.Completed && writes == 6:
			counts["completed"]++
		case report.Status == runs.Interrupted && writes == 0:
			counts["stopped-before-a-write"]++
		case report.Status == runs.Interrupted && strings.Contains(report.Reply.Error.Message, "processes in turn"):
			counts["stopped-by-4-kills"]++
		default:
			b.Errorf("%s ended with %d writes as %s", report.ID, writes, harness.JSON(report.Reply))
		}
	}
	for tag, keys := range w.keys {
		if !journalled[tag] {
			b.Errorf("the write %s arrived, but the journal doesn't say that it may have", tag)
		}
		for _, key := range keys[1:] {
			counts["resent-with-its-key"]++
			if key == "" || key != keys[0] {
				b.Errorf("the write %s was doubled, with the keys %q", tag, keys)
			}
		}
	}
	for name, n := range counts {
		b.ReportMetric(n, name)
	}
}

// BenchmarkPaused leaves many runs waiting on one server, and gives what the server then holds.
func BenchmarkPaused(b *testing.B) {
	home, api := harness.NewHome(b), harness.NewUpstream(b)
	home.Run("source", "add", "shop", api.ShopURL())
	served := home.Serve("--approvals", "client")
	client := served.Connect(harness.ClientOptions{})
	var last harness.Run
	for id := range *sleepers {
		if last = client.Execute(fmt.Sprintf(`await tools.shop.orders.delete({id: %d})`, id)); last.Status != runs.Paused {
			b.Fatalf("run %d is %v", id, last)
		}
	}
	b.ReportMetric(float64(*sleepers)/b.Elapsed().Seconds(), "paused/s")
	harness.Eventually(b, "the workers have gone", func() bool { return readVitals(b, served).workers == 1 })
	held := readVitals(b, served)
	b.ReportMetric(held.serverMiB+held.workersMiB, "MiB")
	b.ReportMetric(held.goroutines, "goroutines")
	began := time.Now()
	if got := approveAndCollect(client, last); got.Status != runs.Completed {
		b.Fatalf("got %v", got)
	}
	b.ReportMetric(float64(time.Since(began).Milliseconds()), "ms-to-finish-one")
}

func approveAndCollect(client *harness.Client, run harness.Run) harness.Run {
	return client.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}})
}

// BenchmarkRebuild times a resume that approves the last write of a sleeping run, after 1,000 reads of 1 KB each.
// That includes reading and unsealing the log, the replay, the write and the reply.
func BenchmarkRebuild(b *testing.B) {
	home, api := harness.NewHome(b, "DOTCALL_APPROVALS=client"), harness.NewUpstream(b)
	home.Run("source", "add", "shop", api.ShopURL())
	api.JSON("GET /", http.StatusOK, harness.Args{"id": 1, "note": strings.Repeat("x", 1000)})
	client, _ := home.Stdio(harness.ClientOptions{})
	for b.Loop() {
		b.StopTimer()
		first, _ := home.Stdio(harness.ClientOptions{})
		run := first.Execute(`for (let id = 0; id < 1000; id++) await tools.shop.orders.get({id}); await tools.shop.orders.delete({id: 1})`)
		first.Session.Close()
		b.StartTimer()
		if got := approveAndCollect(client, run); got.Status != runs.Completed {
			b.Fatalf("got %v", got)
		}
	}
}
