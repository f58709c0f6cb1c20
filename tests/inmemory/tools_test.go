package inmemory

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// withShop returns a server that has the source shop, and a client of it.
func withShop(t *testing.T, opts server.Options, client harness.ClientOptions) (*harness.Embedded, *harness.Client) {
	t.Helper()
	srv := harness.Embed(t, opts)
	srv.AddShop(t, "shop")
	return srv, srv.Connect(t, client)
}

func TestToolListIsSmallAndNamesTheSources(t *testing.T) {
	t.Parallel()
	srv := harness.Embed(t, server.Options{})
	for i := range 80 {
		srv.AddShop(t, fmt.Sprint("aRatherLongSourceName", i))
	}
	var names []string
	var parts [][]any
	for _, tool := range srv.Connect(t, harness.ClientOptions{}).Tools() {
		names, parts = append(names, tool.Name), append(parts, []any{tool.Name, tool.Description, tool.InputSchema})
		if len(tool.Description) > 2048 {
			t.Errorf("the description of %s has %d bytes, and some clients cut at 2048", tool.Name, len(tool.Description))
		}
	}
	if !slices.Equal(names, []string{"execute", "resume", "search"}) {
		t.Errorf("the tools are %v", names)
	}
	if size := len(harness.JSON(parts)); size > 4000 {
		t.Errorf("the tools take %d bytes", size)
	}
	harness.WantWords(t, harness.JSON(parts), "aRatherLongSourceName0 (7)", "more.")
}

func TestClientsHearOfANewSource(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		changed := make(chan struct{}, 100)
		srv := harness.Embed(t, server.Options{})
		client := srv.Connect(t, harness.ClientOptions{Protocol: protocol, Answer: harness.Say("accept"), SDK: mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
		}})
		client.AddSource("shop", harness.Shop(harness.ShopOrigin))
		<-changed
		harness.WantWords(t, harness.JSON(client.Tools()), "shop (7)")
	})
}

func TestEveryReplyFitsItsSchema(t *testing.T) {
	t.Parallel()
	_, client := withShop(t, server.Options{}, harness.ClientOptions{})
	for _, c := range []struct {
		tool   string
		args   harness.Args
		result string
		error  string
	}{
		{"execute", harness.Args{"code": "return [1, {a: 2}]"}, `[1,{"a":2}]`, ""},
		{"execute", harness.Args{"code": "return 'a <b>'"}, `"a <b>"`, ""},
		{"execute", harness.Args{"code": "return ''"}, `""`, ""},
		{"execute", harness.Args{"code": "return []"}, `[]`, ""},
		{"execute", harness.Args{"code": "return null"}, `null`, ""},
		{"execute", harness.Args{"code": "console.log(1)"}, ``, ""},
		{"execute", harness.Args{"code": "return 1", "timeoutMs": nil, "dryRun": nil}, `1`, ""},
		{"execute", harness.Args{"code": "throw new RangeError('no')"}, ``, "RangeError"},
		{"execute", harness.Args{"code": "throw Object.assign(new Error('x'), {line: 'one', status: []})"}, ``, "Error"},
		{"execute", harness.Args{"code": "return ("}, ``, "SyntaxError"},
		{"execute", nil, ``, "ArgumentError"},
		{"execute", harness.Args{"code": 5}, ``, "ArgumentError"},
		{"execute", harness.Args{"code": "return 1", "dry_run": true}, ``, "ArgumentError"},
		{"resume", nil, ``, "ArgumentError"},
		{"resume", harness.Args{"runId": "run_\x00unknown"}, ``, "ArgumentError"},
	} {
		if run := client.Call(c.tool, c.args); string(run.Result) != c.result || run.ErrorName() != c.error {
			t.Errorf("%s %v gave %v", c.tool, c.args, run)
		}
	}
	if found := client.Search(nil); len(found.Sources) != 1 || found.Sources[0].Tools != 7 {
		t.Errorf("search with no arguments gave %s", harness.JSON(found))
	}
	for _, args := range []harness.Args{{"limit": "ten"}, {"source": "nope"}, {"ids": []string{"shop.nope"}}, {"code": "1"}, {"source": "shop", "code": "throw 1"}} {
		if found := client.Search(args); found.Error == nil {
			t.Errorf("search %v gave %s", args, harness.JSON(found))
		}
	}
}

func TestAddSourceSearchAndCall(t *testing.T) {
	t.Parallel()
	srv := harness.Embed(t, server.Options{})
	client := srv.Connect(t, harness.Accepting())
	srv.Spy.JSON("POST /approve", http.StatusOK, map[string]bool{"approved": true})
	client.Want(`const {tools: count} = await tools.executor.openapi.addSource({namespace: "approveapi", spec: `+harness.JSON(harness.Shop(harness.ShopOrigin))+`});
		return [count, await tools.approveapi.approve.approveThing({})]`, `[7,{"approved":true}]`)

	hits := client.Search(harness.Args{"query": "order", "source": "approveapi", "method": "delete"}).Items
	if len(hits) != 1 || hits[0].ID != "approveapi.orders.delete" || hits[0].Method != http.MethodDelete || hits[0].Path != "/orders/{id}" {
		t.Fatalf("search gave %+v", hits)
	}
	client.Value(`await tools["approveapi.orders.list"]({status: "open"})`)
	harness.WantSent(t, srv.Spy, "POST /approve", "GET /orders?status=open")
	client.Want(`return [Object.keys(tools), (await tools.describe("approveapi.orders.get")).path, (await tools.search({query: "list orders"})).items[0].id]`,
		`[["approveapi","executor"],"/orders/{id}","approveapi.orders.list"]`)

	client.Want(`await tools.executor.sources.remove({namespace: "approveapi"}); return await tools.executor.sources.list()`, `[]`)
	client.WantError(`await tools.approveapi.orders.list()`, "ToolNotFoundError")
}

func TestBadSourcesAndOptionsAreRefusedBeforeAnyQuestion(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.Accepting())
	for code, want := range map[string][]string{
		`addSource({namespace: "search", spec: "https://a.example/"})`:                              {"ArgumentError", "reserved"},
		`addSource({namespace: "My-Shop", spec: "https://a.example/"})`:                             {"ArgumentError", "lower-case"},
		`addSource({namespace: "a", spec: "/etc/passwd"})`:                                          {"SourceError", "can't read a file"},
		`addSource({namespace: "a", spec: "file:///etc/passwd"})`:                                   {"SourceError", "can't read a file"},
		`addSource({namespace: "a", spec: "https://me:pw@a.example/"})`:                             {"ArgumentError", "password"},
		`addSource({namespace: "a", spec: "https://a.example/", auth: {type: "bearer", token: 1}})`: {"ArgumentError", "never holds one"},
		`addSource({namespace: "a", spec: {message: "Not Found"}})`:                                 {"SourceError"},
	} {
		client.WantError("await tools.executor.openapi."+code, want[0], want[1:]...)
	}
	client.WantError(`await tools.executor.mcp.addSource({namespace: "a", command: ["sh"]})`, "ArgumentError", "command")
	client.WantError(`await tools.shop.orders.create({}, {body: {}})`, "ArgumentError", "not an option")
	client.WantError(`await tools.shop.orders.get("7")`, "ArgumentError", "one object")
	if len(client.Questions()) > 0 {
		t.Errorf("asked %q", client.Questions())
	}
	harness.WantSent(t, srv.Spy)
}

func TestCallsOverlapUpToTheLimit(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{Limits: server.Limits{AtOnce: 5}}, harness.ClientOptions{})
	var mu sync.Mutex
	var open, most int
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	srv.Spy.Handle("/", func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		open++
		if most = max(most, open); open == 5 {
			fill()
		}
		mu.Unlock()
		<-full // none is answered until five are in flight
		mu.Lock()
		open--
		mu.Unlock()
	})
	client.Want(`return (await Promise.all(Array.from({length: 30}, () => tools.shop.orders.list()))).length`, "30")
	if most != 5 {
		t.Errorf("%d calls were in flight at once, want 5", most)
	}
}

func TestAnImageReachesTheClient(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{})
	png := []byte("\x89PNG\r\n\x1a\n\x00\xff")
	srv.Spy.Handle("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/png")
		_, _ = w.Write(png)
	})
	run := client.Execute(`return {picture: await tools.shop.orders.list()}`)
	for _, reply := range []harness.Run{run, client.Resume(run.RunID)} {
		image, ok := reply.Raw.Content[len(reply.Raw.Content)-1].(*mcp.ImageContent)
		if reply.Status != runs.Completed || !ok || image.MIMEType != "image/png" || !bytes.Equal(image.Data, png) {
			t.Errorf("got %v with %#v", reply, reply.Raw.Content)
		}
	}

	uri := regexp.MustCompile(`dotcall://\S+\w`).FindString(run.Next)
	if read, err := client.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); err != nil || !bytes.Equal(read.Contents[0].Blob, png) {
		t.Errorf("reading %q gave %v, %v", uri, read, err)
	}
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		hiding := srv.Connect(t, harness.ClientOptions{Name: "claude-code", Protocol: protocol})
		reply, err := hiding.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "resume", Arguments: harness.Args{"runId": run.RunID}})
		if err != nil || reply.StructuredContent != nil || len(reply.Content) != 3 {
			t.Errorf("got %+v, %v", reply, err)
		}
		for _, tool := range hiding.Tools() {
			if tool.Name != "search" && tool.OutputSchema != nil {
				t.Errorf("%s promises structured content", tool.Name)
			}
		}
	})
}

func TestValuesThatComeAsStringsAreAccepted(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{Approvals: "client"}, harness.ClientOptions{})
	if found := client.Search(harness.Args{"source": "shop", "limit": "2", "offset": " 1"}); len(found.Items) != 2 || found.NextOffset != 3 {
		t.Errorf("got %+v", found)
	}
	for _, ids := range []string{`["shop.orders.get", "shop.orders.list"]`, `shop.orders.get, shop.orders.list`} {
		if found := client.Search(harness.Args{"ids": ids}); len(found.Items) != 2 {
			t.Errorf("%s gave %+v", ids, found)
		}
	}
	if run := client.Call("execute", harness.Args{"code": write, "dryRun": "true", "timeoutMs": "5000"}); run.Status != runs.Completed {
		t.Errorf("got %v", run)
	}
	for _, doubtful := range []string{"yes", "", "1"} {
		if run := client.Call("execute", harness.Args{"code": write, "dryRun": doubtful}); run.ErrorName() != "ArgumentError" {
			t.Errorf("dryRun %q gave %v", doubtful, run)
		}
	}
	paused := client.Execute(write)
	client.Call("resume", harness.Args{"runId": paused.RunID, "approve": paused.Approvals[0].ID})
	harness.WantSent(t, srv.Spy, "POST /orders")
}

func TestAPanicInACallSparesTheServer(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{})
	srv.Spy.Handle("/", func(http.ResponseWriter, *http.Request) { panic("in the Fetcher") })
	client.WantError(`await tools.shop.orders.list()`, "Error", "bug in dotcall")
	client.Want(`return 7`, "7")
}

func TestAPanicInAHandlerSparesTheSession(t *testing.T) {
	t.Parallel()
	srv := harness.Embed(t, server.Options{})
	srv.MCP().AddTool(&mcp.Tool{Name: "broken", InputSchema: map[string]string{"type": "object"}, OutputSchema: map[string]string{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic("in a handler") })
	client := srv.Connect(t, harness.ClientOptions{})
	if _, err := client.Session.CallTool(t.Context(), &mcp.CallToolParams{Name: "broken"}); err == nil {
		t.Error("the panic gave no error")
	}
	client.Want(`return 7`, "7")
}

func TestEveryPartOfAReplyIsBounded(t *testing.T) {
	t.Parallel()
	srv, client := withShop(t, server.Options{}, harness.ClientOptions{})
	srv.Spy.JSON("GET /orders", http.StatusBadRequest, map[string]string{"detail": strings.Repeat("x", 1e6)})
	const manyWrites = `await Promise.all(Array.from({length: 1000}, (_, i) => tools.shop.orders.create({body: {i, text: "x".repeat(3000)}})))`
	for _, args := range []harness.Args{
		{"code": `await tools.shop.orders.list()`},
		{"code": `throw new Error("x".repeat(1e6))`},
		{"code": `await tools["x".repeat(1e5)]()`},
		{"code": manyWrites},
		{"code": manyWrites, "dryRun": true},
		{"code": `let deep = []; for (let i = 0; i < 998; i++) deep = [deep]; return deep`}, // deeper than some clients parse
	} {
		if reply := client.Call("execute", args).String(); len(reply) > 60_000 {
			t.Errorf("%v gave %d bytes", args, len(reply))
		}
	}
}

func TestSignaturesAndErrorsSpareAModelTheUsualSlips(t *testing.T) {
	t.Parallel()
	srv := harness.Embed(t, server.Options{})
	client := srv.Connect(t, harness.Accepting())
	client.AddSource("api", `
openapi: 3.0.3
servers: [{url: "https://api.example"}]
components: {schemas: {Envelope: {properties: {success: {type: boolean}}}}}
paths:
  /things:
    get:
      operationId: list
      parameters: [{in: query, name: page, schema: {type: integer}}]
      responses: {200: {content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Envelope"}, {properties: {result: {type: array, items: {}}}}]}}}}}
    patch: {operationId: edit, requestBody: {content: {application/json: {schema: {required: [name], properties: {name: {}, ttl: {}}}}}}}
    delete: {operationId: clear, requestBody: {required: true, content: {application/json: {}}}}`)
	harness.WantWords(t, client.Search(harness.Args{"query": "GET /things"}).Items[0].Signature, "{result, success", "// one page")
	client.WantError(`await tools.api.things.list({all: true})`, "ArgumentError", "second argument")
	client.WantError(`await tools.api.things.edit({body: {ttl: 1}})`, "ArgumentError", "body.name is missing", "{validate: false}")
	client.Value(`await tools.api.things.clear()`)
	harness.WantSent(t, srv.Spy, "DELETE /things")
}
