package team

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A pair is two replicas that share nothing but their database and key. The
// command line, in home, is a third process.
type pair struct {
	one, two *harness.Served
	home     *harness.Home
	api      *harness.Upstream
}

func newPair(t *testing.T, cluster *postgrestest.Cluster, env ...string) pair {
	t.Helper()
	env = append(env, "DOTCALL_DATABASE="+cluster.NewDatabase(t), "DOTCALL_KEY="+key)
	p := pair{one: harness.NewHome(t, env...).Serve(), two: harness.NewHome(t, env...).Serve()}
	p.home, p.api = shopHome(t, env...)
	return p
}

func (p pair) clients() (one, two *harness.Client) {
	return p.one.Connect(harness.ClientOptions{}), p.two.Connect(harness.ClientOptions{})
}

func TestReplicas(t *testing.T) {
	t.Parallel()
	cluster := postgrestest.Start(t)
	for name, test := range map[string]func(*testing.T, *postgrestest.Cluster){
		"a paused run is handed over":            testHandover,
		"an answer may go to the other replica":  testAnswerElsewhere,
		"two answers at once send one write":     testRacingAnswers,
		"a change holds on the other replica":    testChanges,
		"a killed replica's runs move":           testKilledReplica,
		"a draining replica's runs move":         testDrainingReplica,
		"without a shared key, a run says so":    testNoSharedKey,
		"a commit in doubt holds the reply back": testCommitInDoubt,
		"a stalled replica sends nothing late":   testStalledReplica,
		"a write that was about to leave stays":  testStalledBeforeSending,
		"a revoked token's run stops everywhere": testRevokedElsewhere,
		"a backup moves between the engines":     testMove,
		"a key in a script is never stored":      testKeyInCode,
		"nginx stands in front":                  testNginx,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster) })
	}
}

func testHandover(t *testing.T, cluster *postgrestest.Cluster) {
	p := newPair(t, cluster)
	one, two := p.clients()
	run := one.Execute(`for (const id of [1, 2, 3]) await tools.shop.orders.delete({id}); return "all three"`)
	harness.WantSent(t, p.api.Spy)

	p.home.Run("approve", run.Approvals[0].ID, "--yes")
	second := two.Resume(run.RunID)
	if second.Status != runs.Paused || second.Approvals[0].ID == run.Approvals[0].ID {
		t.Fatalf("got %v", second)
	}
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1")

	// This client can be asked, and its session is on the replica that doesn't have the script.
	asked := p.two.Connect(harness.ClientOptions{Protocol: harness.OldProtocol, Answer: harness.Say("accept")})
	for _, client := range []*harness.Client{asked, one, two} {
		if got := client.Resume(run.RunID); string(got.Result) != `"all three"` {
			t.Errorf("got %v", got)
		}
	}
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/3")
}

func testAnswerElsewhere(t *testing.T, cluster *postgrestest.Cluster) {
	p := newPair(t, cluster)
	var answers []func() *http.Request
	client := connectVia(t, p.one.URL, harness.Token, harness.Accepting(), func(req *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return nil, err
		}
		again := func() *http.Request {
			clone := req.Clone(context.WithoutCancel(req.Context()))
			clone.Body = io.NopCloser(bytes.NewReader(body))
			return clone
		}
		if bytes.Contains(body, []byte(`"requestState"`)) {
			req.URL.Host, answers = strings.TrimPrefix(p.two.URL, "http://"), append(answers, again)
		}
		return http.DefaultTransport.RoundTrip(again())
	})
	client.Want(`await tools.shop.orders.list(); for (const id of [1, 2]) await tools.shop.orders.delete({id}); return 7`, "7")
	if len(answers) != 2 {
		t.Fatalf("%d answers went to the other replica", len(answers))
	}
	for _, again := range answers { // as a proxy might repeat them
		harness.WantWords(t, send(t, http.DefaultTransport, again()).body, "already used")
	}
	harness.WantSent(t, p.api.Spy, "GET /orders", "DELETE /orders/1", "DELETE /orders/2")
}

func testRacingAnswers(t *testing.T, cluster *postgrestest.Cluster) {
	p := newPair(t, cluster, "DOTCALL_APPROVALS=client")
	one, two := p.clients()
	var want []string
	var wg sync.WaitGroup
	for id := range 10 {
		run := []*harness.Client{one, two}[id%2].Execute(fmt.Sprintf(`await tools.shop.orders.delete({id: %d})`, id))
		want = append(want, fmt.Sprint("DELETE /orders/", id))
		for _, client := range []*harness.Client{one, two, one, two} {
			wg.Go(func() {
				var got runs.Run
				_, err := client.Try(t.Context(), "resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}}, &got)
				if err != nil || got.Status != runs.Completed {
					t.Errorf("got %s, %v", harness.JSON(got), err)
				}
			})
		}
	}
	wg.Wait()
	if got := slices.Sorted(slices.Values(harness.Sent(p.api.Spy))); !slices.Equal(got, want) {
		t.Errorf("sent %v", got)
	}
}

// testChanges never waits: a run starts from the store as it is.
func testChanges(t *testing.T, cluster *postgrestest.Cluster) {
	p := newPair(t, cluster)
	one, two := p.one.Connect(harness.Accepting()), p.two.Connect(harness.ClientOptions{})
	two.WantError(`await tools.added.orders.list()`, "ToolNotFoundError")
	one.AddSource("added", p.api.ShopURL())
	two.Want(`return await tools.added.orders.list()`, `{"ok":true}`)

	p.one.Connect(harness.ClientOptions{Answer: harness.Allow("always")}).Value(`await tools.added.orders.delete({id: 1})`)
	two.Value(`await tools.added.orders.delete({id: 2})`)
	p.home.Run("policy", "set", "added.orders.list", "deny")
	two.WantError(`await tools.added.orders.list()`, "DeniedError")

	p.home.Pipe("the-first-value", "secret", "set", "key")
	p.home.Run("source", "add", "keyed", p.api.ShopURL(), "--bearer", "key")
	for _, value := range []string{"the-second-value", "the-third-value"} {
		p.home.Pipe(value, "secret", "set", "key")
		p.api.Reset()
		two.Value(`await tools.keyed.orders.list()`)
		harness.WantWords(t, p.api.Requests()[0].Header.Get("Authorization"), "Bearer "+value)
	}
	one.Value(`await tools.executor.sources.remove({namespace: "keyed"})`)
	two.WantError(`await tools.keyed.orders.list()`, "ToolNotFoundError")
}

// PostgreSQL keeps old rows in its files, so a trigger keeps them where the test can look.
func testKeyInCode(t *testing.T, cluster *postgrestest.Cluster) {
	url := cluster.NewDatabase(t)
	home, api := shopHome(t, "DOTCALL_DATABASE="+url)
	db, err := sql.Open("pgx", url)
	ok(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE versions (record TEXT);
		CREATE FUNCTION keep() RETURNS trigger AS 'BEGIN INSERT INTO versions VALUES (NEW.record); RETURN NEW; END' LANGUAGE plpgsql;
		CREATE TRIGGER keep BEFORE INSERT ON runs FOR EACH ROW EXECUTE FUNCTION keep()`)
	ok(t, err)
	home.Run("run", "--yes", "-e", fmt.Sprintf(`await new Promise(done => setTimeout(done, 150));
		await tools.executor.openapi.addSource({namespace: "keyed", spec: %q, headers: {"X-Key": "value-in-the-code"}})`, api.ShopURL()))
	var all string
	ok(t, db.QueryRow(`SELECT string_agg(record, '') FROM versions`).Scan(&all))
	if strings.Contains(all, "value-in-the-code") || !strings.Contains(all, "[redacted]") {
		t.Error(all)
	}
}

func testKilledReplica(t *testing.T, cluster *postgrestest.Cluster) {
	t.Parallel() // it waits out a lease
	p := newPair(t, cluster, shortWait)
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	one, two := p.clients()
	second := hold(t, p.api, "DELETE /orders/2")
	paused := finish(t, one, `await tools.shop.orders.create({body: {}})`, runs.Paused)
	survivor := finish(t, two, `await tools.shop.orders.replace({id: 9, body: {}})`, runs.Paused)
	writing := one.Execute(`for (const id of [1, 2, 3]) await tools.shop.orders.delete({id})`)
	<-second.arrived
	ok(t, p.one.Process.Kill())

	wantWrites(t, until(t, two, writing, runs.Failed), "NetworkError", "done", "unknown")
	for _, run := range []harness.Run{paused, survivor} {
		p.home.Run("approve", run.Approvals[0].ID, "--yes")
		until(t, two, run, runs.Completed)
	}
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2", "POST /orders", "PUT /orders/9")
}

func testDrainingReplica(t *testing.T, cluster *postgrestest.Cluster) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	p := newPair(t, cluster, shortWait, "DOTCALL_GRACE=3s")
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	p.api.Handle("DELETE /", func(http.ResponseWriter, *http.Request) { time.Sleep(100 * time.Millisecond) })
	one, two := p.clients()
	run := one.Execute(`for (let id = 0; id < 40; id++) await tools.shop.orders.delete({id})`)
	ok(t, p.one.Process.Signal(syscall.SIGTERM))
	ok(t, p.one.Wait())
	until(t, two, run, runs.Completed) // so no write was cut off
	var want []string
	for id := range 40 {
		want = append(want, fmt.Sprint("DELETE /orders/", id))
	}
	harness.WantSent(t, p.api.Spy, want...)
}

// A commit that fails may have been stored, so the run may go on elsewhere until its end is.
func testCommitInDoubt(t *testing.T, cluster *postgrestest.Cluster) {
	url := cluster.NewDatabase(t)
	home, api := shopHome(t, "DOTCALL_DATABASE="+url, "DOTCALL_KEY="+key, "DOTCALL_LIMIT_WAIT=2s")
	home.Run("policy", "set", "shop.*", "allow")
	client := home.Serve().Connect(harness.ClientOptions{})
	db, err := sql.Open("pgx", url)
	ok(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE FUNCTION refuse() RETURNS trigger AS 'BEGIN RAISE ''no''; END' LANGUAGE plpgsql;
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON calls INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()`)
	ok(t, err)
	run := client.Execute(`await tools.shop.orders.delete({id: 1})`)
	if run.Status != runs.Running {
		t.Errorf("got %v", run)
	}
	_, err = db.Exec(`DROP TRIGGER refuse ON calls`)
	ok(t, err)
	wantWrites(t, until(t, client, run, runs.Failed), "DeniedError", "skipped")
	harness.WantSent(t, api.Spy)
}

// A key file of one machine would leave the others unable to open the log, or to store a secret.
func testNoSharedKey(t *testing.T, cluster *postgrestest.Cluster) {
	database := "DOTCALL_DATABASE=" + cluster.NewDatabase(t)
	home, _ := shopHome(t, database)
	run := home.Serve().Connect(harness.ClientOptions{}).Execute(`await tools.shop.orders.delete({id: 1})`)
	harness.WantWords(t, run.String(), "ends if its dotcall process does", "DOTCALL_KEY is not set")
	harness.NewHome(t, database).Pipe(secretValue, "secret", "set", "key")
}

func testRevokedElsewhere(t *testing.T, cluster *postgrestest.Cluster) {
	p := newPair(t, cluster, shortWait)
	token := newToken(p.home, "ci")
	client := harness.ConnectHTTP(t, p.one.URL, token, harness.ClientOptions{})
	paused := client.Execute(`await tools.shop.orders.delete({id: 1})`)
	asleep := client.Execute(`await new Promise(done => setTimeout(done, 4000)); await tools.shop.orders.list()`)
	p.home.Run("token", "revoke", "ci")
	for _, replica := range []*harness.Served{p.one, p.two} {
		if got := get(t, replica.URL+"/mcp", token); got.status != http.StatusUnauthorized {
			t.Errorf("got %+v", got)
		}
	}
	for _, id := range []string{paused.RunID, asleep.RunID} {
		harness.Eventually(t, "the run is stopped", func() bool { return strings.Contains(p.home.Run("runs", id), "interrupted") })
	}
	harness.WantSent(t, p.api.Spy)
}

func TestADatabaseRestartLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := postgrestest.Start(t)
	p := newPair(t, cluster, shortWait)
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	token := newToken(p.home, "ci")
	one, two := p.clients()
	write, read := hold(t, p.api, "DELETE /orders/1"), hold(t, p.api, "GET /orders")
	paused := finish(t, one, `await tools.shop.orders.create({body: {}}); return "created"`, runs.Paused)
	inFlight := one.Execute(`for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
	<-write.arrived
	reading := two.Execute(`await tools.shop.orders.list(); return "read"`)
	<-read.arrived

	cluster.Crash(t)
	write.open()
	read.open()
	// Its end is not stored, so another replica could still take it over.
	if got := one.Resume(inFlight.RunID); got.Status != runs.Running {
		t.Errorf("while the database is down, the run is %v", got)
	}
	two.WantError(`await tools.shop.orders.delete({id: 3})`, "DeniedError", "database")
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/mcp": 503} {
		if got := get(t, p.two.URL+path, token); got.status != want {
			t.Errorf("%s gave %+v", path, got)
		}
	}
	harness.WantWords(t, get(t, p.two.URL+"/metrics", harness.Token).body, "dotcall_database_up 0")
	time.Sleep(7 * time.Second) // longer than a lease, so that each replica looks dead to the other

	cluster.Resume(t)
	for _, replica := range []*harness.Served{p.one, p.two} {
		harness.Eventually(t, "the replica is ready", func() bool { return get(t, replica.URL+"/readyz", "").status == http.StatusOK })
	}
	if got := two.Resume(paused.RunID); got.Status != runs.Paused {
		t.Fatalf("the paused run is now %v", got)
	}
	p.home.Run("approve", paused.Approvals[0].ID, "--yes")
	// Each is collected from the replica that didn't run it, so it comes from the database.
	until(t, two, paused, runs.Completed)
	until(t, one, reading, runs.Completed)
	wantWrites(t, until(t, two, inFlight, runs.Failed), "DeniedError", "done")
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "GET /orders", "POST /orders")
}
