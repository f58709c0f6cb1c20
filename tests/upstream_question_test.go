package tests

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestAnUpstreamHearsEachAnswerToItsQuestion(t *testing.T) {
	t.Parallel()
	upstream := mcp.NewServer(&mcp.Implementation{Name: "asker"}, nil)
	upstream.AddTool(&mcp.Tool{Name: "ask", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{
				Message: "Which size?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"size":{"type":"string"}}}`),
			})
			return &mcp.CallToolResult{StructuredContent: answer}, err
		})
	upstream.AddTool(&mcp.Tool{Name: "loop", InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{
				Message: "Which size?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"size":{"type":"string","$ref":"#"}}}`),
			})
			return &mcp.CallToolResult{StructuredContent: answer}, err
		})
	api := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, nil))
	t.Cleanup(api.Close)
	home := harness.NewHome(t)
	srv := harness.Embed(t, server.Options{DataDir: home.Dir, Fetcher: outbound.NewFetcher(outbound.FetcherOptions{})})
	if _, err := srv.Admin().AddSource(t.Context(), admin.NewSource{Config: sources.Config{Namespace: "m", Location: api.URL}}); err != nil {
		t.Fatal(err)
	}
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		for _, answer := range []*mcp.ElicitResult{{Action: "accept", Content: map[string]any{"size": "large"}}, {Action: "decline"}, {Action: "cancel"}} {
			client := srv.Connect(t, harness.ClientOptions{Protocol: protocol, Answer: func(context.Context, *mcp.ElicitParams) *mcp.ElicitResult { return answer }})
			client.Want(`return await tools.m.ask()`, harness.JSON(answer))
			harness.WantWords(t, client.Questions()[0], "m.ask asks", "Which size?")
		}
	})

	client := srv.Connect(t, harness.ClientOptions{})
	client.Want(`return await tools.m.loop()`, `{"action":"cancel"}`) // a form that refers to itself reaches nobody
	run := client.Execute(`return await tools.m.ask()`)
	harness.WantWords(t, home.Try("", "approve", "--yes", "--answer", `{"size": 7}`).Stderr, "nothing was decided: size")
	home.Run("approve", "--yes", "--answer", `{"size": "small"}`)
	harness.WantWords(t, client.Resume(run.RunID).String(), `"size":"small"`)
}
