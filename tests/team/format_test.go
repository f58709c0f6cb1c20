package team

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

var addFormat = flag.String("add-format", "", "first store today's format in testdata/formats under this `name`")

// TestStoredDataOpensInEveryLaterVersion opens each folder of testdata/formats:
// a data folder's database, a backup of it, and the value of its token. The
// binary made them with the commands in storeFormat:
//
//	go test ./tests/team -run TestStoredData -add-format 1
//
// When what is stored changes, add a folder. Never remake one that was released.
func TestStoredDataOpensInEveryLaterVersion(t *testing.T) {
	if *addFormat != "" {
		storeFormat(t, filepath.Join("testdata", "formats", *addFormat))
	}
	formats, err := filepath.Glob(filepath.Join("testdata", "formats", "*"))
	if ok(t, err); len(formats) == 0 {
		t.Fatal("there is no stored format")
	}
	for _, dir := range formats {
		read := func(name string) []byte {
			data, err := os.ReadFile(filepath.Join(dir, name))
			ok(t, err)
			return data
		}
		opts := server.Options{Key: key}
		t.Run(filepath.Base(dir)+"/database", func(t *testing.T) {
			opts := opts
			opts.DataDir = t.TempDir()
			unpackDatabase(t, dir, opts.DataDir)
			wantWhole(t, harness.Embed(t, opts), filepath.Base(dir), string(read("token")))
		})
		t.Run(filepath.Base(dir)+"/backup", func(t *testing.T) {
			e := harness.Embed(t, opts)
			_, err := e.Restore(t.Context(), bytes.NewReader(read("backup")), false)
			ok(t, err)
			wantWhole(t, e, filepath.Base(dir), string(read("token")))
		})
	}
}

// The first format didn't store its retention, so nobody knows how old a run may be.
func TestAnUpgradeDropsNoRunByDefault(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]func(*harness.Home){
		"database": func(home *harness.Home) { unpackDatabase(t, "testdata/formats/1", home.Dir) },
		"backup": func(home *harness.Home) {
			backup, err := os.ReadFile("testdata/formats/1/backup")
			ok(t, err)
			home.Pipe(string(backup), "restore", "-")
		},
	} {
		home := harness.NewHome(t, "DOTCALL_KEY="+key)
		load(home)
		home.Run("runs")
		home.Age(60 * 24 * time.Hour)
		home.Run("run", "-e", "1")
		harness.WantWords(t, home.Run("runs", "--export"), "deleted")
		home.Run("run", "-e", "1", "--keep-for", "30d")
		harness.WantWords(t, home.Try("", "doctor").Stdout, "warn  journal", "of any size")
		if strings.Contains(home.Run("runs", "--export"), "deleted") {
			t.Errorf("%s: a retention that was set didn't hold", name)
		}
	}
}

func unpackDatabase(t *testing.T, format, dataDir string) {
	file, err := os.ReadFile(filepath.Join(format, "dotcall.db.gz"))
	ok(t, err)
	packed, err := gzip.NewReader(bytes.NewReader(file))
	ok(t, err)
	database, err := io.ReadAll(packed)
	ok(t, errors.Join(err, os.WriteFile(filepath.Join(dataDir, "dotcall.db"), database, 0o600)))
}

// answerAllKinds serves calls, and no document: that must come from the store.
func answerAllKinds(spy *outboundtest.Spy) {
	notes := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	type note struct {
		Text string `json:"text"`
	}
	mcp.AddTool(notes, &mcp.Tool{Name: "echo", Description: "Repeat a note", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, note, error) {
			return nil, in, nil
		})
	spy.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return notes }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}).ServeHTTP)
	spy.JSON("POST /graphql", http.StatusOK, harness.Args{"data": harness.Args{"book": harness.Args{"title": "Emma"}}})
}

// pausedScript is stored, from format 3 on, as it waits for its second write.
const pausedScript = `const seen = [Math.random(), crypto.randomUUID(), Date.now(), Object.keys(tools), await tools.shop.orders.list()];
	await new Promise(done => setTimeout(done, 5));
	seen.push(await tools.shop.orders.get({id: 1}).catch(e => e.name), await tools.shop.orders.delete({id: 2}));
	await tools.shop.orders.create({body: {seen}});
	return seen`

// wantPausedRunToGoOn also continues the run once it has ended, which takes the stored answers to its writes.
func wantPausedRunToGoOn(t *testing.T, e *harness.Embedded, client *harness.Client) {
	pending, err := e.Runs().Pending(t.Context())
	if ok(t, err); len(pending) != 1 {
		t.Fatalf("the approvals are %+v", pending)
	}
	_, err = e.Runs().Decide(t.Context(), pending, runs.Decision{Ruling: runs.Approved})
	ok(t, err)
	run := client.Resume(pending[0].RunID)
	if want := `{"body":{"seen":` + string(run.Result) + `}}`; string(pending[0].Arguments) != want {
		t.Errorf("got %v after approving %s", run, pending[0].Arguments)
	}
	again := client.Call("execute", harness.Args{"from": run.RunID, "code": `return tools.shop.orders.delete({id: 2})`})
	harness.WantWords(t, again.String(), `"result":{"ok":true}`, `"reused"`)
	harness.WantSent(t, e.Spy, "POST /orders")
	e.Spy.Reset()
}

func wantScheduleToGoOn(t *testing.T, e *harness.Embedded) {
	versions, err := e.Admin().ScriptVersions(t.Context(), "job")
	ok(t, err)
	harness.WantWords(t, harness.JSON(versions), `"code":"return 1"`, `"allow":["shop.orders.delete"],"maxWrites":2`)
	schedule, err := e.Admin().RunSchedule(t.Context(), "yearly")
	ok(t, err)
	run, err := e.Runs().Await(t.Context(), schedule.Caller(), schedule.Last.ID, runs.Watch{Until: runs.AnyPending})
	ok(t, err)
	harness.WantWords(t, harness.JSON(schedule)+string(run.Result), "Asia/Tokyo", `[2,[2,"first"]]`)
}

func wantPeopleToStay(t *testing.T, e *harness.Embedded, annsToken *harness.Client) {
	sent := len(e.Spy.Requests())
	annsToken.Value(`await tools.own.orders.list()`)
	harness.WantWords(t, e.Spy.Requests()[sent].Header.Get("Authorization"), "the-key-of-ann")
	people, peopleErr := e.Admin().People(t.Context())
	rules, rulesErr := e.Admin().Rules(t.Context())
	changes, err := e.Admin().Changes(t.Context(), admin.ChangeFilter{})
	ok(t, errors.Join(peopleErr, rulesErr, err))
	harness.WantWords(t, harness.JSON(people)+harness.JSON(rules)+harness.JSON(changes), `"given":"approver"`, `"byOther":true`, `"subject":"role","name":"person:ann"`)
}

func storeFormat(t *testing.T, dir string) {
	ok(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	ok(t, os.Mkdir(dir, 0o755))
	home, api := keyedHome(t, "DOTCALL_KEY="+key)
	answerAllKinds(api.Spy)
	api.Handle("GET /schema.graphql", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `type Query { "Find a book" book(id: Int!): Book } type Book { title: String }`)
	})
	home.Run("source", "add", "notes", api.URL+"/mcp", "--kind", "mcp")
	home.Run("source", "add", "library", api.URL+"/schema.graphql", "--kind", "graphql", "--base-url", api.URL+"/graphql")
	home.Run("policy", "set", "shop.orders.get", "deny")
	home.Run("policy", "set", "shop.orders.list", "deny", "--when", `has(args.status) && args.status == "hidden"`, "--caller", "ci")
	home.Run("source", "set", "notes", "--sensitive", "echo")
	home.Pipe("return 1", "script", "add", "job", "-")
	home.Pipe(`return [input.n, previous ?? "first"]`, "script", "add", "job", "-", "--allow", "shop.orders.delete", "--max-writes", "2", "--schema", `{"properties": {"n": {"default": 1}}}`)
	home.Run("schedule", "add", "yearly", "job", "--cron", "@yearly", "--timezone", "Asia/Tokyo", "--input", `{"n": 2}`)
	home.Run("schedule", "run", "yearly")
	home.Run("schedule", "pause", "yearly")
	home.Run("source", "add", "own", api.ShopURL(), "--bearer", "own_key", "--per-caller")
	home.Run("policy", "set", "own.orders.delete", "ask", "--by-other")
	home.Run("person", "role", "person:ann", "approver")
	home.Pipe("the-key-of-ann", "secret", "set", "own_key", "--for", "person:ann")
	token := newToken(home, "ci", "--read-only", "--when", `!has(args.id) || args.id != 2`, "--for", "person:ann")
	served := home.Serve("--keep-for", "36500d", "--limit-approval", "36500d")
	served.Connect(harness.Accepting()).Value(`await tools.shop.orders.delete({id: 1}); console.log("deleted"); return "x".repeat(30_000)`)
	client := served.Connect(harness.ClientOptions{})
	paused := client.Execute(pausedScript)
	home.Run("approve", paused.Approvals[0].ID, "--yes")
	if got := client.Resume(paused.RunID); got.Status != runs.Paused {
		t.Fatalf("got %v", got)
	}
	ok(t, served.Process.Signal(os.Interrupt))
	ok(t, served.Wait()) // the last process to close the database leaves it in one file

	backup := home.Run("backup", "-")
	ok(t, errors.Join(os.WriteFile(filepath.Join(dir, "backup"), []byte(backup), 0o644), os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o644)))
	var packed bytes.Buffer
	database, err := os.ReadFile(filepath.Join(home.Dir, "dotcall.db"))
	w := gzip.NewWriter(&packed)
	_, failed := w.Write(database)
	ok(t, errors.Join(err, failed, w.Close(), os.WriteFile(filepath.Join(dir, "dotcall.db.gz"), packed.Bytes(), 0o644)))
}

func wantWhole(t *testing.T, e *harness.Embedded, format, token string) {
	stored, err := e.Runs().List(t.Context(), runs.Filter{Status: runs.Completed, Caller: "env:DOTCALL_TOKEN"})
	if ok(t, err); len(stored) != 1 {
		t.Fatalf("the runs are %+v", stored)
	}
	report, err := e.Runs().Report(t.Context(), stored[0].ID)
	ok(t, err)
	harness.WantWords(t, harness.JSON(report), `"status":"completed"`, `"logs":["deleted"]`, `"tool":"shop.orders.delete"`, `"outcome":"done"`, `"ruling":"approved"`, "x\\\".repeat")
	for range 2 { // the first search indexes an older format's runs
		found, err := e.Runs().List(t.Context(), runs.Filter{Find: "/ORDERS/1", Tool: "shop.*.delete", Writes: true})
		if ok(t, err); len(found) != 1 || found[0].ID != stored[0].ID || found[0].Wrote.Text != "shop.orders.delete DELETE /orders/1" {
			t.Errorf("a search found %+v", found)
		}
	}

	handler, err := e.Handler(server.HTTPOptions{Token: harness.Token})
	ok(t, err)
	front := httptest.NewServer(handler)
	t.Cleanup(front.Close)
	owner := harness.ConnectHTTP(t, front.URL, harness.Token, harness.ClientOptions{})
	if format >= "3" {
		wantPausedRunToGoOn(t, e, owner)
	}
	answerAllKinds(e.Spy)
	owner.Want(`return (await tools.executor.runs.result({runId: "`+stored[0].ID+`"})).length`, "30000")
	client := harness.ConnectHTTP(t, front.URL, strings.TrimSpace(token), harness.ClientOptions{})
	for query, words := range map[string][]string{
		"list the orders": {"shop.orders.list", "status"}, "repeat a note": {"notes.echo", "text"}, "find a book": {"library.query.book", "id"},
	} {
		harness.WantWords(t, harness.JSON(client.Search(harness.Args{"query": query, "limit": 2}).Items), words...)
	}
	client.Want(`return [await tools.shop.orders.list(), await tools.notes.echo({text: "hi"}), await tools.library.query.book({id: 1})]`, `[{"ok":true},{"text":"hi"},{"title":"Emma"}]`)
	harness.WantWords(t, e.Spy.Requests()[0].Header.Get("Authorization"), secretValue)
	client.WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError", "rule")
	client.WantError(`await tools.shop.orders.delete({id: 1})`, "DeniedError", "read-only")
	if format >= "7" {
		harness.WantWords(t, harness.JSON(owner.Search(harness.Args{"ids": []string{"shop.orders.delete"}}).Items), "Observed", "ok: boolean")
	}
	if format >= "6" {
		wantPeopleToStay(t, e, client)
	}
	if format >= "5" {
		wantScheduleToGoOn(t, e)
	}
	if format >= "4" {
		client.WantError(`await tools.shop.orders.list({status: "hidden"})`, "DeniedError", "its condition holds")
		client.WantError(`await tools.library.query.book({id: 2})`, "DeniedError", "args.id != 2")
		notes, err := e.Admin().Source(t.Context(), "notes")
		ok(t, err)
		harness.WantWords(t, harness.JSON(notes.Config), `"sensitive":["echo"]`)
	}
}
