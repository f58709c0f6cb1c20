package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// The work at its plain size.
const (
	callsInARow = 100
	callsAtOnce = 50
	slowCall    = 100 * time.Millisecond
	rowCount    = 25_000 // 5 MB
	sortCount   = 100_000
)

func acceptAll(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
}

// BenchmarkSpeed takes the measurements in docs/performance.md, each as a median.
func BenchmarkSpeed(b *testing.B) {
	github := largeDocument(b, "GitHub")
	both := func(s subject, scale int) func(*testing.B) {
		return func(b *testing.B) {
			api := speedAPI(b, github, scale)
			for b.Loop() {
				measureScripts(b, s, api, scale)
				measureCatalog(b, s, api, scale)
			}
		}
	}
	b.Run("dotcall", both(dotcall{binary: harness.Binary(b)}, 1))
	b.Run("dotcall-x10", both(dotcall{harness.Binary(b), []string{"--limit-response", "64MiB", "--limit-memory", "1GiB"}}, 10))
	b.Run("floor", func(b *testing.B) {
		api := speedAPI(b, github, 1)
		for b.Loop() {
			measureFloor(b, api)
		}
	})
	b.Run("peer", func(b *testing.B) {
		binary := os.Getenv("DOTCALL_BENCH_PEER")
		if binary == "" {
			b.Skip("DOTCALL_BENCH_PEER doesn't name Executor's binary")
		}
		both(peer{binary}, 1)(b)
	})
}

type row struct {
	ID     int      `json:"id"`
	Title  string   `json:"title"`
	Done   bool     `json:"done"`
	Labels []string `json:"labels"`
	Due    string   `json:"due"`
	Notes  string   `json:"notes"`
}

func speedAPI(b *testing.B, github []byte, scale int) *httptest.Server {
	rows := make([]row, rowCount*scale)
	for i := range rows {
		rows[i] = row{i, fmt.Sprint("row ", i), i%4 == 0, []string{"red", "blue"},
			time.Unix(int64(1.8e9+i*7907%10007*3600), 0).UTC().Format(time.RFC3339), fmt.Sprintf("%s ref %d", strings.Repeat("n", 82), i%500)}
	}
	large := []byte(harness.JSON(rows))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := []byte("1")
		switch r.URL.Path {
		case "/github.json":
			body = github
		case "/api.json":
			operation := `"/%s": {"get": {"tags": ["t"], "operationId": "%[1]s", "responses": {"200": {"description": "ok"}}}}`
			body = fmt.Appendf(nil, `{"openapi": "3.0.3", "info": {"title": "API", "version": "1"}, "paths": {%s, %s, %s}}`,
				fmt.Sprintf(operation, "quick"), fmt.Sprintf(operation, "slow"), fmt.Sprintf(operation, "large"))
		case "/large":
			body = large
		case "/slow":
			time.Sleep(slowCall)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
	b.Cleanup(api.Close)
	return api
}

// reportMedian times work, and requires that it gives text with want in it. Only
// the first try may fail, since the peer's first large response does.
func reportMedian(b *testing.B, name string, tries int, want string, work func(try int) string) {
	b.Helper()
	var times []time.Duration
	for try := range tries {
		began := time.Now()
		got := work(try)
		if took := time.Since(began); strings.Contains(got, want) {
			times = append(times, took)
		} else if try > 0 || tries == 1 {
			b.Fatalf("%s gave %.300s", name, got)
		}
	}
	report(b, name, times)
}

func report(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-ms")
}

func measureScripts(b *testing.B, server subject, api *httptest.Server, scale int) {
	s := connect(b, server.command(b.TempDir()))
	defer s.Close()
	server.addSource(s, "api", api.URL+"/api.json", api.URL)
	// Each try has other text, so that no cache of compiled scripts could help.
	script := func(name string, tries, want int, code string) {
		reportMedian(b, name, tries, fmt.Sprintf(`["is",%d]`, want), func(try int) string {
			return server.run(s, fmt.Sprintf("let n = 0, seed = %d; %s; return ['is', n]", try+1, code))
		})
	}
	script("trivial", 301, scale, strings.Repeat("n += 1;", scale))
	script("in-a-row", 7, callsInARow*scale, fmt.Sprintf(`for (let i = 0; i < %d; i++) n += await call("api.t.quick")`, callsInARow*scale))
	script("at-once", 5, callsAtOnce*scale, fmt.Sprintf(`n = (await Promise.all(Array.from({length: %d}, () => call("api.t.slow")))).length`, callsAtOnce*scale))
	script("filter", 5, rowCount*scale/4, `n = (await call("api.t.large")).filter(row => row.done).length`)
	const rows = `const rows = await call("api.t.large");`
	script("by-date", 3, rowCount*scale, rows+`n = rows.sort((x, y) => new Date(x.due) - new Date(y.due)).length`)
	script("reshape", 3, rowCount*scale, rows+`n = rows.map(row => ({...row, late: row.due < "2028"})).length`)
	script("pattern", 3, 500, rows+`n = new Set(rows.map(row => /ref (\d+)/.exec(row.notes)[1])).size`)
	script("stringify", 3, 1, rows+`n = +JSON.stringify(rows).endsWith("}]")`)
	numbers := fmt.Sprintf(`Array.from({length: %d}, () => seed = seed * 16807 %% 2147483647)`, sortCount*scale)
	// Passed by name, a comparator is called for every comparison, so this times the engine itself.
	script("sort", 3, sortCount*scale, "const before = (x, y) => x < y ? -1 : 1; n = "+numbers+".sort(before).length")
}

// measureCatalog adds GitHub's document once for each unit of scale.
func measureCatalog(b *testing.B, server subject, api *httptest.Server, scale int) {
	dir := b.TempDir()
	s := connect(b, server.command(dir))
	reportMedian(b, "add", 1, "", func(int) string {
		for i := range scale {
			server.addSource(s, fmt.Sprint("github", i), api.URL+"/github.json", api.URL)
		}
		return ""
	})
	queries := []string{"open a pull request", "list the commits", "delete a label", "get a gist", "add a team member", "list releases", "rerun a workflow", "update a milestone", "list webhooks"}
	reportMedian(b, "search", len(queries), "github", func(try int) string { return server.search(s, queries[try]) })
	tools := []string{"issues.update", "pulls.list", "repos.createRelease", "git.createRef", "repos.update"}
	reportMedian(b, "describe", len(tools), "owner", func(try int) string {
		var ids []string
		for i := range scale {
			ids = append(ids, fmt.Sprintf("github%d.%s", i, tools[try]))
		}
		return server.describe(s, ids)
	})
	time.Sleep(3 * time.Second)
	b.ReportMetric(treeMiB(s.pid), "rest-MiB")
	s.Close()

	var times []time.Duration
	for range 5 {
		began := time.Now()
		s = connect(b, server.command(dir))
		if got := server.run(s, `return await call("github0.repos.get", {owner: "a", repo: "b"})`); got != "1" {
			b.Fatal(got)
		}
		times = append(times, time.Since(began))
		s.Close()
	}
	report(b, "start", times)
}

// measureFloor does the same work with a bare HTTP client and plain Go.
func measureFloor(b *testing.B, api *httptest.Server) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: callsAtOnce}}
	defer client.CloseIdleConnections()
	get := func(path string) []byte {
		resp, err := client.Get(api.URL + path)
		if err != nil {
			b.Error(err)
			return nil
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body) // a short body fails the check of the result
		return body
	}
	reportMedian(b, "in-a-row", 7, strings.Repeat("1", callsInARow), func(int) (all string) {
		for range callsInARow {
			all += string(get("/quick"))
		}
		return all
	})
	reportMedian(b, "at-once", 5, "", func(int) string {
		var wg sync.WaitGroup
		for range callsAtOnce {
			wg.Go(func() { get("/slow") })
		}
		wg.Wait()
		return ""
	})
	reportMedian(b, "filter", 5, strconv.Itoa(rowCount/4), func(int) string {
		var rows []row
		if err := json.Unmarshal(get("/large"), &rows); err != nil {
			return err.Error()
		}
		return strconv.Itoa(len(slices.DeleteFunc(rows, func(r row) bool { return !r.Done })))
	})
	reportMedian(b, "sort", 3, "true", func(seed int) string {
		numbers := make([]int, sortCount)
		for i := range numbers {
			seed = (seed + 1) * 16807 % 2147483647
			numbers[i] = seed
		}
		slices.Sort(numbers)
		return strconv.FormatBool(numbers[0] <= numbers[1])
	})
}
