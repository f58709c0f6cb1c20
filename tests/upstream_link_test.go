package tests

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// linkServer has the tool ask, which asks for its argument to be opened, and the
// tool refuse, which gives the error -32042 for so many calls. Both return how that went.
func linkServer(t *testing.T, stateless bool) string {
	upstream := mcp.NewServer(&mcp.Implementation{Name: "asker"}, nil)
	type input struct {
		URL   string `json:"url"`
		Times int64  `json:"times,omitempty"`
	}
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(upstream, &mcp.Tool{Name: "ask", Annotations: reads}, func(_ context.Context, req *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		if answer, ok := req.Params.InputResponses["q"].(*mcp.ElicitResult); ok {
			return nil, answer, nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"q": &mcp.ElicitParams{Mode: "url", URL: in.URL, Message: "Pay here", ElicitationID: "1"}}}, nil, nil
	})
	var refusals atomic.Int64
	mcp.AddTool(upstream, &mcp.Tool{Name: "refuse", Annotations: reads}, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		if refusals.Add(1) > in.Times {
			return nil, harness.Args{"sent": refusals.Swap(0)}, nil
		}
		data := harness.JSON(harness.Args{"elicitations": []harness.Args{{"mode": "url", "url": in.URL, "message": "Log in first", "elicitationId": "2"}}})
		return nil, nil, &jsonrpc.Error{Code: mcp.CodeURLElicitationRequired, Message: "log in", Data: json.RawMessage(data)}
	})
	api := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	t.Cleanup(api.Close)
	return api.URL
}

// opensLinks is a client with URL elicitation, which passes each link to seen.
func opensLinks(protocol, action string, seen func(link string)) harness.ClientOptions {
	can := &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}
	return harness.ClientOptions{
		Protocol: protocol, SDK: mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{Elicitation: can}},
		Answer: func(_ context.Context, asked *mcp.ElicitParams) *mcp.ElicitResult {
			seen(asked.URL)
			return &mcp.ElicitResult{Action: action}
		},
	}
}

func TestAnUpstreamsLinkReachesAPerson(t *testing.T) {
	t.Parallel()
	page := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the link was fetched") }))
	t.Cleanup(page.Close)
	link := page.URL + "/pay?state=" + strings.Repeat("s", 3000) + "end"
	for era, stateless := range map[string]bool{"sessions": false, "stateless": true} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			home, location := harness.NewHome(t), linkServer(t, stateless)
			srv := harness.Embed(t, server.Options{DataDir: home.Dir, Fetcher: outbound.NewFetcher(outbound.FetcherOptions{})})
			if _, err := srv.Admin().AddSource(t.Context(), admin.NewSource{Config: sources.Config{Namespace: "shop", Location: location}}); err != nil {
				t.Fatal(err)
			}
			ask := func(link string) string { return `return await tools.shop.ask({url: ` + harness.JSON(link) + `})` }
			refuse := func(times string) string {
				return `return await tools.shop.refuse({url: "` + link + `", times: ` + times + `})`
			}
			isWhole := func(got string) {
				if got != link {
					t.Errorf("the client got %q", got)
				}
			}
			harness.EachProtocol(t, func(t *testing.T, protocol string) {
				for _, action := range []string{"accept", "decline", "cancel"} {
					client := srv.Connect(t, opensLinks(protocol, action, isWhole))
					client.Want(ask(link), `{"action":"`+action+`"}`)
					harness.WantWords(t, client.Questions()[0], "shop.ask asks", "Pay here", link, "on 127.0.0.1")
				}
			})

			client := srv.Connect(t, opensLinks("", "accept", isWhole))
			client.Want(refuse("2"), `{"sent":3}`)
			harness.WantWords(t, client.Questions()[1], "Log in first", "refused the call again")
			srv.Connect(t, opensLinks("", "decline", isWhole)).WantError(refuse("9"), "ToolError", link, "declined")

			for _, bad := range []string{"javascript:alert(1)", "file:///notes", "https://bank.example@other.example/", "https:/x", link + strings.Repeat("s", 8000)} {
				harness.WantWords(t, client.Execute(ask(bad)).String(), `"action":"cancel"`, "was not shown")
			}

			// A client with forms alone gets the link in the reply, and a person answers elsewhere.
			client = srv.Connect(t, harness.Accepting())
			run := client.Execute(ask(link))
			if len(client.Questions()) > 0 || len(run.Approvals) != 1 || run.Approvals[0].Link != link {
				t.Fatalf("asked %q, and replied %v", client.Questions(), run)
			}
			harness.WantWords(t, run.Next, "shop.ask", link, "dotcall approve")
			harness.WantWords(t, home.Try("", "approve").Stdout, "shop.ask asks you to open "+link, "Pay here", "the source shop")
			home.Run("approve", "--yes")
			harness.WantWords(t, client.Resume(run.RunID).String(), `"action":"accept"`)

			harness.WantWords(t, client.Execute(ask("https://bаnk.example/a b\u202e")).String(), "https://xn--bnk-6cd.example/a%20b%E2%80%AE", "may imitate")
			home.Run("deny", "--yes")
		})
	}
}

func TestServerEverythingBeyondTools(t *testing.T) {
	t.Parallel()
	for transport, path := range map[string]string{"stdio": "", "streamableHttp": "/mcp"} {
		t.Run(transport, func(t *testing.T) {
			location := []string{"--", "node", npmFile(t, everythingScript)}
			if path != "" {
				location = []string{startEverything(t, transport, path)}
			}
			home := harness.NewHome(t)
			home.Run(append([]string{"source", "add", "e"}, location...)...)
			home.Run("policy", "set", "e.triggerUrlElicitation", "allow")
			client, _ := home.Stdio(opensLinks("", "accept", func(string) {}))
			harness.WantWords(t, client.Value(`return await tools.e.triggerUrlElicitation({url: "https://pay.example/1", errorPath: true})`), "User completed")
			harness.WantWords(t, strings.Join(client.Questions(), "\n"), "satisfy the prerequisite", "https://pay.example/1")
			harness.WantWords(t, home.Try("", "run", "-e", `await tools.e.triggerUrlElicitation({url: "https://pay.example/2"})`).Stderr, "run this in one", "open https://pay.example/2")

			harness.WantWords(t, harness.JSON(client.Search(harness.Args{"query": "read a resource"})), "e._resources.read")
			client.Want(`const [{uri}] = await tools.e._resources.list(); return typeof (await tools.e._resources.read({uri}))[0].text`, `"string"`)
			client.Want(`const {uriTemplate} = (await tools.e._resources.templates()).find(t => t.uriTemplate.includes("blob"));
				const [{blob}] = await tools.e._resources.read({uri: uriTemplate, variables: {resourceId: 7}});
				return (await blob.text()).slice(0, 10)`, `"Resource 7"`)
			harness.WantWords(t, client.Value(`return await tools.e._prompts.list()`), "args-prompt")
			harness.WantWords(t, client.Value(`return (await tools.e._prompts.get({name: "args-prompt", arguments: {city: "Oslo"}})).messages[0].content`), "Oslo")
			client.WantError(`await tools.e._resources.read({uri: "demo://none"})`, "ToolError", "not found")

			home.Run("policy", "set", "e._resources.read", "deny", "--when", `args.uri.endsWith("/text/3")`)
			client, _ = home.Stdio(harness.ClientOptions{})
			client.WantError(`await tools.e._resources.read({uri: "demo://resource/dynamic/text/{n}", variables: {n: 3}})`, "DeniedError", "holds")
		})
	}
}

func TestALinkWithASecretIsNotShown(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Pipe("hunter2hunter2", "secret", "set", "key")
	home.Run("source", "add", "shop", linkServer(t, true), "--bearer", "key")
	client, _ := home.Stdio(opensLinks("", "accept", func(link string) { t.Errorf("the client got %s", link) }))
	reply := client.Execute(`return await tools.shop.ask({url: "https://pay.example/?key=hunter2" + "hunter2"})`).String()
	if harness.WantWords(t, reply, `"action":"cancel"`, "pay.example"); strings.Contains(reply, "hunter2") {
		t.Errorf("the reply has the secret: %s", reply)
	}
}

func TestAnUpstreamGetsTheDefaultsOfItsForm(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Run("source", "add", "e", "--", "node", npmFile(t, everythingScript))
	home.Run("policy", "set", "e.*", "allow")
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(`return await tools.e.triggerElicitationRequest()`)
	home.Run("approve", "--yes", "--answer", `{"name": "Ada", "number": 2}`)
	harness.WantWords(t, client.Resume(run.RunID).String(), "Ada", "Integer: 42", "Number: 2")
}
