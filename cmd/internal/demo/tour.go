package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// Tour plays an agent: it takes a real MCP client through a source, a search,
// a read, approved writes and a script that is mended halfway, and prints each step.
func Tour(ctx context.Context, server *mcp.Server, out io.Writer) error {
	t := &tour{out: out}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		return err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "dotcall demo", Version: "1"}, &mcp.ClientOptions{ElicitationHandler: t.approve})
	var err error
	if t.session, err = client.Connect(ctx, clientEnd, nil); err != nil {
		return err
	}
	defer t.session.Close()

	fmt.Fprintln(out, "An MCP client is connected to dotcall. The API is a sample bookshop inside this process.")
	t.execute(ctx, "Add the API from its OpenAPI document",
		`const added = await tools.executor.openapi.addSource({namespace: "`+Namespace+`", spec: "`+DocumentURL+`"});`,
		`return added.tools + " tools";`)
	t.search(ctx, "Find an operation", "order a book")
	t.execute(ctx, "Read: every page, filtered before the model sees it",
		`const books = await tools.demo.books.list({}, {all: true});`,
		`return books.filter(b => b.author === "Jane Austen").map(({id, title, stock}) => ({id, title, stock}));`)
	const firstOrder = `await tools.demo.orders.create({body: {bookId: 6, quantity: 2}});`
	failed := t.run(ctx, "Write: nothing is sent until a person approves. This script fails halfway", runs.Failed, arguments{Code: lines(firstOrder,
		`await tools.demo.orders.create({body: {bookId: 2, quantity: 1}});`)})
	t.run(ctx, "Mend it and continue: the first order isn't placed again", runs.Completed, arguments{From: failed, Code: lines(firstOrder,
		`await tools.demo.orders.create({body: {bookId: 4, quantity: 1}});`,
		`const {stock} = await tools.demo.books.get({id: 6});`,
		`return {orders: (await tools.demo.orders.list()).length, stockLeft: stock};`)})
	if t.err != nil {
		return t.err
	}
	fmt.Fprint(out, `
That is all there is to it. Next:
  dotcall call --demo demo.books.list    call this shop yourself
  dotcall connect claude --demo          give it to your agent (or cursor, vscode, codex)
  dotcall source add NAME URL            add your own API
`)
	return nil
}

// A tour stops at its first error.
type tour struct {
	out     io.Writer
	session *mcp.ClientSession
	steps   int
	err     error
}

func (t *tour) block(label, text string) {
	fmt.Fprintf(t.out, "   %-8s %s\n", label, strings.ReplaceAll(text, "\n", "\n            "))
}

// arguments are those of execute, or of search.
type arguments struct {
	Code  string `json:"code,omitempty"`
	From  string `json:"from,omitempty"`
	Query string `json:"query,omitempty"`
}

func lines(code ...string) string { return strings.Join(code, "\n") }

// call reports whether there is a reply, and gives its text.
func (t *tour) call(ctx context.Context, title, tool string, args arguments, reply any) (text string, ok bool) {
	if t.err != nil {
		return "", false
	}
	t.steps++
	fmt.Fprintf(t.out, "\n%d. %s\n", t.steps, title)
	t.block(tool, args.Code+args.Query)
	if args.From != "" {
		t.block("from", args.From)
	}
	var result *mcp.CallToolResult
	if result, t.err = t.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args}); t.err != nil {
		return "", false
	}
	text = result.Content[0].(*mcp.TextContent).Text
	if json.Unmarshal([]byte(text), reply) != nil {
		t.err = fmt.Errorf("the demo's %s failed: %s", tool, text)
	}
	return text, t.err == nil
}

func (t *tour) execute(ctx context.Context, title string, code ...string) {
	t.run(ctx, title, runs.Completed, arguments{Code: lines(code...)})
}

// run returns the id of a run, which must end as wanted.
func (t *tour) run(ctx context.Context, title string, want runs.Status, args arguments) string {
	var run runs.Run
	text, ok := t.call(ctx, title, "execute", args, &run)
	if ok && run.Status != want {
		t.err = fmt.Errorf("the demo's script gave %s", text)
	}
	if t.err != nil {
		return ""
	}
	for _, write := range run.Writes {
		outcome := string(write.Outcome)
		if write.Reused != "" {
			outcome = "reused, not sent"
		}
		t.block("write", fmt.Sprintf("%s: %s %s", outcome, write.Tool, write.Arguments))
	}
	if run.Error != nil {
		t.block("error", run.Error.Name+": "+run.Error.Message)
	} else {
		t.block("result", string(run.Result))
	}
	return run.RunID
}

func (t *tour) search(ctx context.Context, title, query string) {
	var found toolsproxy.Found
	if _, ok := t.call(ctx, title, "search", arguments{Query: query}, &found); ok {
		for _, item := range found.Items[:min(len(found.Items), 2)] {
			t.block("hit", fmt.Sprintf("%s %s: %s\n%s", item.Method, item.Path, item.Summary, item.Signature))
		}
	}
}

func (t *tour) approve(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	t.block("question", strings.ReplaceAll(req.Params.Message, "\n\n", "\n"))
	t.block("answer", "approved (the demo answers for you)")
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
}
