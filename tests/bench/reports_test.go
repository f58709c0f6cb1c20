package bench

import (
	"context"
	"database/sql"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

// BenchmarkReports times a trivial script, and one that writes, on a server with a month of 200,000 runs and 600,000 calls:
// at rest, while four people reload the month's overview, and while half of those runs are pruned.
func BenchmarkReports(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { runReports(b, "") })
	b.Run("PostgreSQL", func(b *testing.B) { runReports(b, postgrestest.Start(b).NewDatabase(b)) })
}

func runReports(b *testing.B, database string) {
	home, api := harness.NewHome(b, "DOTCALL_DATABASE="+database, testKey, "DOTCALL_KEEP_FOR=60d"), harness.NewUpstream(b)
	home.Run("source", "add", "shop", api.ShopURL())
	home.Run("policy", "set", "shop.orders.delete", "allow")
	db := home.Database()
	if database != "" {
		var err error
		if db, err = sql.Open("pgx", database); err != nil {
			b.Fatal(err)
		}
		defer db.Close()
	}
	storeAMonth(b, db)
	served := home.Serve()
	client, browser := served.Connect(harness.ClientOptions{}), signIn(b, home, served)
	timeScripts(b, client, "rest", 2*time.Second, func() bool { return true })

	var readers sync.WaitGroup
	var pages atomic.Int64
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	began := time.Now()
	for range 4 {
		readers.Go(func() {
			for ctx.Err() == nil {
				if status := fetch(ctx, browser, served.URL+"/?period=month"); status != http.StatusOK && ctx.Err() == nil {
					b.Errorf("the overview gave %d", status)
					stop()
				}
				pages.Add(1)
			}
		})
	}
	timeScripts(b, client, "reports", 10*time.Second, func() bool { return pages.Load() >= 8 || ctx.Err() != nil })
	b.ReportMetric(time.Since(began).Seconds()/float64(pages.Load()), "s/overview")
	stop()
	readers.Wait()

	// A server prunes once it has stored a twentieth of --keep-size. The run below is that large.
	pruner := home.Serve("--keep-size", "200MiB", "--keep-for", "15d").Connect(harness.ClientOptions{})
	began = time.Now()
	pruner.Execute(`return new Blob([new Uint8Array(12 << 20)])`)
	timeScripts(b, pruner, "pruning", 0, func() bool {
		var left int
		if err := db.QueryRow(`SELECT COUNT(*) FROM runs WHERE id = 'run_101000'`).Scan(&left); err != nil {
			b.Fatal(err)
		}
		return left == 0
	})
	b.ReportMetric(time.Since(began).Seconds(), "s/prune")
}

// storeAMonth stores run_1, the newest, to run_200000.
func storeAMonth(b *testing.B, db *sql.DB) {
	padding := `{"padding":"` + strings.Repeat("x", 300) + `"}`
	for _, statement := range []struct {
		text string
		args []any
	}{
		{`WITH RECURSIVE numbers (n) AS (SELECT CAST(200000 AS BIGINT) UNION ALL SELECT n - 1 FROM numbers WHERE n > 1)
			INSERT INTO runs (id, caller, status, started, finished, process, size, fetched, returned, summary, record, wrote)
			SELECT 'run_' || n, 'token:a', 'completed', $1 - n * 12900000, $1 - n * 12900000, '', 1000, 900, 90, $2, $2, '{}' FROM numbers`, []any{time.Now().UnixMicro(), padding}},
		{`INSERT INTO calls (run, seq, source, outcome, started, took, bytes, record)
			SELECT id, n, 'source' || n, 'done', started, 1000 + started % 499000, 300, $1 FROM runs, (SELECT 1 AS n UNION SELECT 2 UNION SELECT 3) AS three ORDER BY started`, []any{padding}},
		{`ANALYZE`, nil},
	} {
		if _, err := db.Exec(statement.text, statement.args...); err != nil {
			b.Fatal(err)
		}
	}
}

// timeScripts runs the two scripts in turn, with a rest in between, until the time has passed and done holds.
func timeScripts(b *testing.B, client *harness.Client, phase string, atLeast time.Duration, done func() bool) {
	took := map[string][]time.Duration{}
	for began := time.Now(); len(took) == 0 || time.Since(began) < atLeast || !done(); time.Sleep(20 * time.Millisecond) {
		for name, code := range map[string]string{"trivial": `return 1`, "write": `await tools.shop.orders.delete({id: 1}); return 1`} {
			sent := time.Now()
			client.Want(code, "1")
			took[name] = append(took[name], time.Since(sent))
		}
	}
	for name, times := range took {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, phase+"-"+name+"-median-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, phase+"-"+name+"-max-ms")
	}
}

func signIn(b *testing.B, home *harness.Home, served *harness.Served) *http.Client {
	jar, _ := cookiejar.New(nil) // it can't fail
	browser := &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	_, ticket, _ := strings.Cut(strings.TrimSpace(home.Run("console")), "ticket=")
	resp, err := browser.PostForm(served.URL+"/signin", url.Values{"ticket": {ticket}})
	if err != nil {
		b.Fatal(err)
	}
	resp.Body.Close()
	return browser
}

// fetch returns 0 if there is no answer.
func fetch(ctx context.Context, browser *http.Client, page string) (status int) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodGet, page, nil) // the URL is well formed
	req.Header.Set("Accept", "text/html")
	resp, err := browser.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return 0
	}
	return resp.StatusCode
}
