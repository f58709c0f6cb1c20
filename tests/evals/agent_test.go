package evals

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const maxTurns = 12

// The prompt says nothing of how the tools work: their own descriptions are what is under test.
const systemPrompt = "You look after the user's Cloudflare account, whose id is " + accountID + ". " +
	"Do what the user asks with the tools you have. The user can't answer questions. Finish with a short answer."

// A Task is a job for a model, and the checks that say whether it was done.
type Task struct {
	Name, Prompt string
	// Replies adds to those of [serveAccount], or replaces some.
	Replies func(*outboundtest.Spy)
	// Decline makes the client refuse every approval.
	Decline bool
	Checks  []check
}

// A Call is one call of an MCP tool, as the model made it and saw it answered.
type Call struct{ Tool, Arguments, Reply string }

// An Outcome is what a model did with a task.
type Outcome struct {
	Calls     []Call
	Questions []string
	Requests  []outboundtest.Request
	Answer    string
	Cost
	// Faults are the checks that failed. Err is a failure of the provider, after which nothing is checked.
	Faults []string
	Err    error

	client *harness.Client
}

// RunTask gives a model a fresh server and lets it call tools until it answers or runs out of turns.
func RunTask(t *testing.T, model Model, task Task) *Outcome {
	t.Helper()
	dotcall := startServer(t, task)
	options := harness.Accepting()
	if task.Decline {
		options.Answer = harness.Say("decline")
	}
	o := &Outcome{client: dotcall.Connect(t, options)}
	chat := newChat(model, o.client.Tools(), systemPrompt, task.Prompt)
	o.Err = o.converse(t.Context(), chat)
	o.Cost, o.Questions, o.Requests = chat.cost, o.client.Questions(), dotcall.Spy.Requests()
	if o.Err != nil {
		return o
	}
	for _, check := range task.Checks {
		if err := check(o); err != nil {
			o.Faults = append(o.Faults, err.Error())
		}
	}
	return o
}

func startServer(t *testing.T, task Task) *harness.Embedded {
	t.Helper()
	document, err := os.ReadFile(cmp.Or(os.Getenv("DOTCALL_EVAL_SPEC"), "testdata/cloudflare.yaml"))
	if err != nil {
		t.Fatalf("reading the document (DOTCALL_EVAL_SPEC takes an absolute path): %v", err)
	}
	dotcall := harness.Embed(t, server.Options{})
	serveAccount(dotcall.Spy)
	if task.Replies != nil {
		task.Replies(dotcall.Spy)
	}
	if _, err := dotcall.Admin().AddSource(t.Context(), admin.NewSource{Config: sources.Config{Namespace: "cloudflare"}, Document: document}); err != nil {
		t.Fatal(err)
	}
	return dotcall
}

func (o *Outcome) converse(ctx context.Context, chat *chat) error {
	for range maxTurns {
		message, err := chat.next(ctx)
		if err != nil {
			return err
		}
		if len(message.ToolCalls) == 0 {
			o.Answer = message.Content
			return nil
		}
		for _, asked := range message.ToolCalls {
			call := Call{Tool: asked.Function.Name, Arguments: cmp.Or(asked.Function.Arguments, "{}")}
			call.Reply = o.callTool(ctx, call)
			o.Calls = append(o.Calls, call)
			chat.reply(asked.ID, call.Reply)
		}
	}
	o.Faults = append(o.Faults, fmt.Sprintf("no answer after %d turns", maxTurns))
	return nil
}

// callTool tells the model of its mistakes, as a client would, and lets it go on.
func (o *Outcome) callTool(ctx context.Context, call Call) string {
	if !json.Valid([]byte(call.Arguments)) {
		return "Error: the arguments are not valid JSON"
	}
	result, err := o.client.Session.CallTool(ctx, &mcp.CallToolParams{Name: call.Tool, Arguments: json.RawMessage(call.Arguments)})
	if err != nil {
		return "Error: " + err.Error()
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// String is the transcript. A model's words are quoted, since they go to a terminal.
func (o *Outcome) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d turns, %d tokens in, %d out\n", o.Turns, o.TokensIn, o.TokensOut)
	for _, call := range o.Calls {
		fmt.Fprintf(&b, "call %#q %#.1000q\n  -> %#.300q\n", call.Tool, call.Arguments, call.Reply)
	}
	for _, req := range o.Requests {
		fmt.Fprintf(&b, "sent %s\n", describe(req))
	}
	fmt.Fprintf(&b, "answer %#.1000q", o.Answer)
	return b.String()
}

func describe(req outboundtest.Request) string {
	if len(req.Body) == 0 {
		return req.Method + " " + req.URL.String()
	}
	return fmt.Sprintf("%s %s %#.300q", req.Method, req.URL, req.Body)
}
