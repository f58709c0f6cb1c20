package bounds

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const largeSize = 3 << 20

func large() string { return strings.Repeat("x", largeSize) }

// scarce gives the process a pool of 16 MiB and each run 4 MiB of it, with six lanes.
var scarce = []string{"--limit-total-memory", "128MiB", "--limit-memory", "64MiB", "--limit-response", "5MiB"}

func serveLarge(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	var body io.Writer = w
	switch query := r.URL.Query(); query.Get("status") {
	case "known":
		w.Header().Set("Content-Length", strconv.Itoa(largeSize))
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		defer zipped.Close()
		body = zipped
	case "pages":
		w.Header().Set("Content-Type", "application/json")
		if query.Get("page") == "" {
			w.Header().Set("Link", `</orders?status=pages&page=2>; rel="next"`)
		}
		fmt.Fprintf(w, `[{"id": "a%s", "text": "%s"}]`, query.Get("page"), large()[:largeSize/2])
		return
	}
	fmt.Fprint(body, large())
}

// The answers add up to more than the script may hold, and it is busy while they arrive.
func TestLargeAnswersWaitForTheirScript(t *testing.T) {
	shop := func(t *testing.T, home *harness.Home) { addShop(t, home, serveLarge, "--at-once", "8") }
	for name, test := range map[string]struct {
		add  func(*testing.T, *harness.Home)
		size string
	}{
		"of known length":   {shop, `(await tools.shop.orders.list({status: "known"})).length`},
		"of unknown length": {shop, `(await tools.shop.orders.list()).length`},
		"compressed":        {shop, `(await tools.shop.orders.list({status: "gzip"})).length`},
		"in pages":          {shop, `(await tools.shop.orders.list({status: "pages"}, {all: true})).reduce((n, o) => n + o.text.length, 0)`},
		"to a saved script": {func(t *testing.T, home *harness.Home) {
			shop(t, home)
			write(t, filepath.Join(home.Dir, "size.js"), `return (await tools.shop.orders.list()).length`)
			home.Run("script", "add", "size", "size.js")
		}, `await tools.executor.saved.size()`},
		"from a folder": {func(t *testing.T, home *harness.Home) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, "a.txt"), large())
			home.Run("source", "add", "files", dir, "--kind", "folder")
		}, `(await tools.files.read({path: "a.txt"})).size`},
		"from an MCP server": {func(t *testing.T, home *harness.Home) {
			home.Run("source", "add", "texts", listen(t, mcpHandler(large)), "--kind", "mcp")
		}, `(await tools.texts.get()).length`},
		"from a local MCP server": {func(_ *testing.T, home *harness.Home) {
			home.Run("source", "add", "texts", "--env", "AS_PROGRAM=1", "--", os.Args[0])
		}, `(await tools.texts.get()).length`},
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			test.add(t, home)
			client, _ := home.Stdio(harness.ClientOptions{}, scarce...)
			want(t, client, `const sizes = Array.from({length: 30}, async () => `+test.size+`)
				await sizes[0]
				for (const until = Date.now() + 1000; Date.now() < until;) for (let i = 0; i < 1e5; i++);
				return [...new Set(await Promise.all(sizes))]`, fmt.Sprintf("[%d]", largeSize))
		})
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOneCallersStalledBodiesHoldUpNoOther(t *testing.T) {
	t.Parallel()
	home, stalled := newHome(t), newGate()
	addShop(t, home, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" { // larger than a run's part of the pool
			fmt.Fprint(w, large(), large()[:largeSize/2])
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(largeSize))
		fmt.Fprint(w, large()[:200<<10])
		w.(http.Flusher).Flush()
		stalled.hold(r)
		fmt.Fprint(w, large()[200<<10:])
	})
	served := home.Serve(scarce...)
	slow, other := caller(t, home, served, "slow"), caller(t, home, served, "other")
	var held []harness.Run
	for range 4 {
		held = append(held, slow.Execute(`return `+many(4, `tools.shop.orders.get({id: 1}).then(() => {})`)))
	}
	stalled.await(t, 16)
	want(t, other, `return (await tools.shop.orders.list()).length`, strconv.Itoa(largeSize*3/2))
	for _, run := range held { // they keep their room until they end
		if status := slow.Resume(run.RunID).Status; status != runs.Running {
			t.Errorf("a stalled run is %s", status)
		}
	}
}

// All callers wait for the one call that reads the list, and go unchecked if that takes too long.
func TestAListOfToolsWaitsForNoRunsRoom(t *testing.T) {
	t.Parallel()
	home, stalled := newHome(t), newGate()
	addShop(t, home, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(largeSize))
		fmt.Fprint(w, large()[:200<<10])
		w.(http.Flusher).Flush()
		stalled.hold(r)
		fmt.Fprint(w, large()[200<<10:])
	})
	server := mcpServer(func() string { return "small" })
	server.AddTool(&mcp.Tool{Name: "wordy", Description: large()[:largeSize/2], InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	home.Run("source", "add", "texts", listen(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)), "--kind", "mcp")
	client, _ := home.Stdio(harness.ClientOptions{}, scarce...)
	run := client.Execute(`const downloads = ` + many(3, `tools.shop.orders.list().then(() => {})`) + `
		await new Promise((resolve) => setTimeout(resolve, 1000))
		const text = await tools.texts.get()
		await tools.shop.orders.get({id: 1})
		return [text, await downloads]`)
	stalled.await(t, 4) // the last follows the server's answer
	stalled.open()
	wantResult(t, client, run, `["small",3]`)
}

func TestEndedAndPausedRunsKeepNoRoom(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	addShop(t, home, serveLarge)
	client, _ := home.Stdio(harness.ClientOptions{}, append(scarce, "--approvals", "pause")...)
	for range 4 {
		want(t, client, `return Promise.race(Array.from({length: 8}, () => tools.shop.orders.list().then(() => 1)))`, "1")
		run := client.Execute(`await ` + many(4, `tools.shop.orders.list().then(() => {})`) + `; await tools.shop.orders.delete({id: 1})`)
		for run.Status == runs.Running {
			run = client.Resume(run.RunID)
		}
		if run.Status != runs.Paused {
			t.Fatalf("got %v", run)
		}
	}
	want(t, client, `return `+many(8, `tools.shop.orders.list().then(() => {})`), "8")
}

func TestTheLogsOfAllRunsHaveOneLimit(t *testing.T) {
	t.Parallel()
	home, waiting := newHome(t), newGate()
	addShop(t, home, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			serveLarge(w, r)
		} else {
			waiting.hold(r)
		}
	})
	client, _ := home.Stdio(harness.ClientOptions{}, "--limit-replay", "4MiB", "--approvals", "pause")
	pause := func() string {
		run := client.Execute(`await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1})`)
		for run.Status == runs.Running {
			run = client.Resume(run.RunID)
		}
		return strings.Join(run.Warnings, "\n")
	}
	var held []harness.Run
	for range 5 {
		held = append(held, client.Execute(`await tools.shop.orders.list(); await tools.shop.orders.get({id: 1}); return 1`))
	}
	waiting.await(t, 5)
	harness.WantWords(t, pause(), "the logs of all runs together", "--limit-replay")
	waiting.open()
	for _, run := range held {
		wantResult(t, client, run, "1")
	}
	if warnings := pause(); warnings != "" {
		t.Errorf("once the others have ended: %s", warnings)
	}
}
