package console

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestAnUpstreamsLinkIsShownWhole(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "tables", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "pay", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, *mcp.ElicitResult, error) {
			answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{Mode: "url", ElicitationID: "1", Message: "Pay the deposit", URL: `https://pay.example/a?b="><i>`})
			return nil, answer, err
		})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s := newSite(t)
	s.home.Run("source", "add", "tables", listener.URL)
	runID, id := s.pause(`return await tools.tables.pay()`)
	v := s.person()
	card := v.get("/approvals/"+id).want(http.StatusOK, "Pay the deposit", "The page is on pay.example", "the source tables")
	harness.WantWords(t, card.html, `href="https://pay.example/a?b=%22%3e%3ci%3e"`, `noreferrer">https://pay.example/a?b=&#34;&gt;&lt;i&gt;</a>`)
	v.post("/approvals/"+id, form{"choice": "once"})
	harness.WantWords(t, string(s.agent.Resume(runID).Result), `"accept"`)
}
