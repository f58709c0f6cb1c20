package tests

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// In each source, only the schema tells the second update from the first.
func TestAChangeOfStateFindsItsUpdate(t *testing.T) {
	t.Parallel()
	upstream := mcp.NewServer(&mcp.Implementation{Name: "cases"}, nil)
	for name, schema := range map[string]string{
		"deleteCase": `{"type": "object"}`, "updateCaseA": `{"type": "object"}`,
		"updateCaseB": `{"type": "object", "properties": {"phase": {"$ref": "#/$defs/p"}}, "$defs": {"p": {"enum": ["escalated"]}}}`,
	} {
		upstream.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{}, nil
			})
	}
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, nil))
	t.Cleanup(remote.Close)

	const paths = `
info: {title: Cases, version: "1"}
paths:
  /cases/{id}:
    delete: {operationId: deleteCase}
    patch: {operationId: updateCaseA}
    put:
      operationId: updateCaseB
      `
	home := harness.NewHome(t)
	home.Run("source", "add", "mcp", remote.URL)
	for name, text := range map[string]string{
		"three.yaml": "openapi: 3.1.0" + paths + `requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Case"}}}}
components:
  schemas:
    Case:
      properties:
        parent: {$ref: "#/components/schemas/Case"}
        data: {allOf: [{properties: {escalated: {type: [boolean, "null"]}}}]}`,
		"body.yaml":     `swagger: "2.0"` + paths + `parameters: [{name: body, in: body, schema: {properties: {phase: {enum: [escalated, null]}}}}]`,
		"param.yaml":    `swagger: "2.0"` + paths + `parameters: [{name: phase, in: query, type: string, enum: [escalated]}]`,
		"graph.graphql": `type Query {a: Int} enum Phase {ESCALATED} input In {phase: Phase} type Mutation {deleteCase: Int, updateCaseA: Int, updateCaseB(input: In!): Int}`,
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		home.Run("source", "add", strings.TrimSuffix(name, filepath.Ext(name)), path, "--base-url", remote.URL)
	}
	client, _ := home.Stdio(harness.ClientOptions{})
	for _, source := range []string{"mcp", "three", "body", "param", "graph"} {
		if found := client.Search(harness.Args{"query": "escalate a case", "source": source}); len(found.Items) == 0 || !strings.HasSuffix(found.Items[0].ID, "updateCaseB") {
			t.Errorf("%s: got %s", source, harness.JSON(found))
		}
	}
}
