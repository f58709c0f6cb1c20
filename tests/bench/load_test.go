package bench

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

var loadTime = flag.Duration("load.time", 10*time.Second, "how long BenchmarkLoad's clients keep going")

const (
	loadClients = 200
	// Of each client's 20 scripts, one is a runaway, and two write.
	loadCycle = 20
	// loadBudgetMiB is the memory of all workers together.
	loadBudgetMiB = 1024

	spinScript  = `for (;;);`
	hogScript   = `for (const kept = []; ; ) kept.push(new Uint8Array(1e6).fill(1))`
	readScript  = `const orders = await tools.shop.orders.list(); return (await tools.shop.orders.get({id: orders[0].id}))[0].id`
	writeScript = `return (await tools.shop.orders.create({body: {item: "book"}}))[0].id`
)

// BenchmarkLoad has 200 clients, half of each protocol era, share one stored
// token on one dotcall serve beside paused runs and schedules. Each sends its next script
// as soon as it has a reply. It fails if an honest run fails, a write is lost or
// repeated, memory keeps growing or passes its budget, or anything is left behind. All is on loopback.
func BenchmarkLoad(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { runLoad(b, "") })
	b.Run("PostgreSQL", func(b *testing.B) { runLoad(b, syncingDatabase(b)) })
}

// A load is what the clients and the upstream saw.
type load struct {
	runaways, writesSeen, approvedSeen, scheduledSeen atomic.Int64

	mu            sync.Mutex
	reads, writes []time.Duration
	failures      []string
}

func runLoad(b *testing.B, database string) {
	var l load
	api := httptest.NewServer(http.HandlerFunc(l.upstream))
	defer api.Close()
	home := harness.NewHome(b, "DOTCALL_DATABASE="+database, testKey) // without a key, a paused run would keep its worker
	home.Run("source", "add", "shop", api.URL+"/shop.yaml")
	home.Run("policy", "set", "shop.orders.create", "allow")
	token := strings.TrimSpace(home.Run("token", "create", "team"))
	served := home.Serve("--limit-total-memory", fmt.Sprint(loadBudgetMiB, "MiB"))
	// Another caller, so that its paused runs don't count against the clients' limit.
	asker := served.Connect(harness.ClientOptions{})
	asker.Value(readScript) // so that what is made once is in the baseline
	before := readVitals(b, served)

	clients, transport := connectAll(b, served.URL, token)
	person := approver{home: home, client: asker}
	for range pausedRuns {
		if err := person.pauseOne(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	addSchedules(b, home)
	ctx, stop := context.WithTimeout(b.Context(), *loadTime)
	defer stop()
	var wg sync.WaitGroup
	b.ResetTimer()
	for i, client := range clients {
		wg.Go(func() {
			for turn := i; ctx.Err() == nil; turn++ {
				l.send(b.Context(), client, turn)
			}
		})
	}
	wg.Go(func() {
		for ctx.Err() == nil && l.check(person.pauseOne(b.Context())) {
			l.check(person.approveOldest(b.Context()))
		}
	})
	samples := sampleVitals(ctx, b, served)
	wg.Wait()
	b.StopTimer()
	scheduled := endSchedules(b, home)
	b.ReportMetric(float64(scheduled), "scheduled-runs")
	b.ReportMetric(float64(person.approved), "approved-under-load")
	for len(person.paused) > 0 {
		l.check(person.approveOldest(b.Context()))
	}
	l.report(b)
	if person.approved != l.approvedSeen.Load() || scheduled != l.scheduledSeen.Load() {
		b.Errorf("%d writes were approved and %d scheduled, and the upstream got %d and %d", person.approved, scheduled, l.approvedSeen.Load(), l.scheduledSeen.Load())
	}
	reportMemory(b, samples)

	for _, client := range clients {
		client.Session.Close()
	}
	transport.CloseIdleConnections()
	api.CloseClientConnections()
	wantNothingLeft(b, served, before, database != "")
}

func (l *load) upstream(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/shop.yaml" {
		_, _ = io.WriteString(w, harness.Shop("http://"+r.Host))
		return
	}
	switch r.Method {
	case http.MethodPost:
		l.writesSeen.Add(1)
	case http.MethodPatch:
		l.approvedSeen.Add(1)
	case http.MethodPut:
		l.scheduledSeen.Add(1)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, "["+strings.Repeat(`{"id":7,"item":"book","status":"open"},`, 49)+`{"id":8}]`)
}

// check notes a failure, and reports whether there was none.
func (l *load) check(err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.failures = append(l.failures, err.Error())
	}
	return err == nil
}

// finish calls a tool, and resumes the run for as long as it is running.
func finish(ctx context.Context, client *harness.Client, tool string, args harness.Args) (run runs.Run, err error) {
	_, err = client.Try(ctx, tool, args, &run)
	for err == nil && run.Status == runs.Running {
		_, err = client.Try(ctx, "resume", harness.Args{"runId": run.RunID}, &run)
	}
	return run, err
}

func (l *load) send(ctx context.Context, client *harness.Client, turn int) {
	args := harness.Args{"code": readScript}
	switch turn % loadCycle {
	case 0:
		args = harness.Args{"code": []string{spinScript, hogScript}[turn/loadCycle%2], "timeoutMs": 200}
	case 5, 15:
		args["code"] = writeScript
	}
	started := time.Now()
	run, err := finish(ctx, client, "execute", args)
	took := time.Since(started)

	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case turn%loadCycle == 0 && run.Error != nil && run.Error.Name == "LimitError":
		l.runaways.Add(1)
	case args["code"] == readScript && string(run.Result) == "7":
		l.reads = append(l.reads, took)
	case args["code"] == writeScript && string(run.Result) == "7":
		l.writes = append(l.writes, took)
	default:
		l.failures = append(l.failures, fmt.Sprintf("%s gave %s, %v", args["code"], harness.JSON(run), err))
	}
}

func (l *load) report(b *testing.B) {
	honest := len(l.reads) + len(l.writes)
	if len(l.failures) > 0 || len(l.reads) == 0 || len(l.writes) == 0 {
		b.Fatalf("%d runs went as they should, and %d didn't:\n%s", honest, len(l.failures), strings.Join(l.failures[:min(5, len(l.failures))], "\n"))
	}
	if done, seen := int64(len(l.writes)), l.writesSeen.Load(); done != seen {
		b.Errorf("scripts made %d writes, and the upstream got %d", done, seen)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(honest), "honest-runs")
	b.ReportMetric(float64(l.runaways.Load()), "runaways")
	b.ReportMetric(float64(honest)/b.Elapsed().Seconds(), "honest/s")
	for kind, times := range map[string][]time.Duration{"read": l.reads, "write": l.writes} {
		slices.Sort(times)
		for _, percent := range []int{50, 99} {
			b.ReportMetric(times[len(times)*percent/100].Seconds()*1000, fmt.Sprintf("%s-p%d-ms", kind, percent))
		}
	}
}

// connectAll gives the clients one transport, so that their connections can be closed together.
func connectAll(b *testing.B, url, token string) (clients []*harness.Client, transport *http.Transport) {
	transport = &http.Transport{MaxIdleConnsPerHost: 2 * loadClients}
	for i := range loadClients {
		clients = append(clients, harness.Connect(b,
			&mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: withToken{token, transport}}, MaxRetries: -1},
			harness.ClientOptions{Protocol: []string{harness.OldProtocol, harness.NewProtocol}[i%2]}))
	}
	return clients, transport
}

type withToken struct {
	token string
	next  http.RoundTripper
}

func (w withToken) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+w.token)
	return w.next.RoundTrip(req)
}
