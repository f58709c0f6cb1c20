package mcp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/kindtest"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/mcp"
)

// declaring returns a server with those capabilities.
func declaring(capabilities string, tools ...string) *scripted {
	server := newScripted(tools...)
	server.first = map[string][]reply{"initialize": slices.Repeat([]reply{result(`{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `}`)}, 9)}
	return server
}

func TestOnlyWhatIsDeclaredIsOffered(t *testing.T) {
	const own = "resources resourcesList methodResourcesList"
	var previous []sources.Tool
	for _, test := range [][2]string{
		{`{"tools":{}}`, own},
		{`{"prompts":{}}`, own + " _prompts.list _prompts.get"},
		{`{"resources":{}}`, own + " _resources.list _resources.templates _resources.read"},
		{`{"resources":{}}`, own + " _resources.list _resources.templates _resources.read"},
	} {
		in := declaring(test[0], `{"name":"_resources"}`, `{"name":"_resources.list"}`, `{"name":"method:resources/list"}`).input()
		in.Previous, in.ByPerson = previous, false
		previous = kindtest.Add(t, mcp.New(mcp.Options{}), in).Tools
		var names []string
		for _, tool := range previous {
			if names = append(names, tool.Name); tool.ReadOnly != strings.HasPrefix(tool.Name, "_") {
				t.Errorf("%s: ReadOnly is %v", tool.Name, tool.ReadOnly)
			}
		}
		if strings.Join(names, " ") != test[1] {
			t.Errorf("%s gave %v", test[0], names)
		}
	}
}

func TestResourcesAndPrompts(t *testing.T) {
	pages := []reply{result(`{"resources":[{"uri":"a:1","size":12345678901234567890}],"nextCursor":"n"}`), result(`{"resources":[{"uri":"a:2"}]}`)}
	contents := []reply{result(`{"contents":[{"uri":"a:/b.png","blob":"aGk=","mimeType":"image/png"},{"uri":"a:c","text":"[1]"}]}`)}
	const read = `[{"uri":"a:/b.png","mimeType":"image/png","blob":null},{"uri":"a:c","text":"[1]"}] [0 blob] image/png b.png hi`
	for _, test := range []struct {
		method, tool, args string
		options            sources.Options
		replies            []reply
		want, sent         string
	}{
		{method: "resources/list", tool: "_resources.list", replies: pages, want: `[{"uri":"a:1","size":12345678901234567890},{"uri":"a:2"}]`, sent: `"cursor":"n"`},
		{method: "resources/list", tool: "_resources.list", replies: pages, options: sources.Options{All: true, MaxItems: 1}, want: `[{"uri":"a:1","size":12345678901234567890}]`},
		{method: "resources/list", tool: "_resources.list", replies: []reply{pages[0], pages[0]}, want: "SourceError"},
		{method: "resources/list", tool: "_resources.list", replies: []reply{result(`{"resources":7}`)}, want: "SourceError"},
		{method: "resources/templates/list", tool: "_resources.templates", replies: []reply{rpcError(-32601, "no")}, want: `[]`},
		{method: "resources/read", tool: "_resources.read", args: `{"uri":"a:{x}"}`, replies: append([]reply{status(503, "")}, contents...), want: read, sent: `"uri":"a:{x}"`},
		{method: "resources/read", tool: "_resources.read", args: `{"uri":"a:/{x}/{n}{?q,r}","variables":{"x":"../é世","n":7,"q":["a","b"]}}`, replies: contents, want: read, sent: `"a:/..%2F%C3%A9%E4%B8%96/7?q=a,b"`},
		{method: "resources/read", tool: "_resources.read", args: `{"uri":"a:1"}`, replies: []reply{rpcError(-32002, "no such resource")}, want: "ToolError"},
		{tool: "_resources.read", args: `{"uri":"a:/{x}","variables":{}}`, want: "ArgumentError"},
		{tool: "_resources.read", args: `{"uri":"a:/{x}","variables":{"x":1,"y":2}}`, want: "ArgumentError"},
		{tool: "_resources.read", args: `{"uri":"a:/{x","variables":{}}`, want: "ArgumentError"},
		{tool: "_resources.read", args: `{"uri":"a:\nb"}`, want: "ArgumentError"},
		{tool: "_prompts.get", args: `{"name":"p","arguments":{"a":1}}`, want: "ArgumentError"},
		{method: "prompts/get", tool: "_prompts.get", args: `{"name":"p","arguments":{"a":"1"}}`, options: sources.Options{Response: true}, sent: `"arguments":{"a":"1"}`,
			replies: []reply{result(`{"description":"d","messages":[{"content":{"type":"text","text":"7"},"role":"user"},{"role":"user","content":{"type":"audio","data":"aGk=","mimeType":"audio/wav"}}]}`)},
			want:    `{"status":200,"headers":{},"body":{"description":"d","messages":[{"role":"user","content":"7"},{"role":"user","content":null}]}} [body messages 1 content] audio/wav  hi`},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := declaring(`{"resources":{},"prompts":{}}`, readTool)
			server.first[test.method] = test.replies
			value, err := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()).Call(t.Context(), kindtest.Call{Tool: test.tool, Args: test.args, Options: test.options})
			got := kindtest.Outcome(value, err)
			if err == nil {
				for _, blob := range value.Blobs {
					got += fmt.Sprintf(" %v %s %s %s", blob.Path, blob.Type, blob.Name, blob.Data)
				}
			}
			if sent := server.Requests()[len(server.Requests())-1].Body; got != test.want || !strings.Contains(string(sent), test.sent) {
				t.Errorf("%s %s gave %s (%v) after %s", test.tool, test.args, got, err, sent)
			}
		})
	}
}

func FuzzResource(f *testing.F) {
	f.Add("a:/{x}{?y*}{#z:3}", `{"contents":[null,7,{"blob":"!"},{"blob":"aGk","blob":1}]}`)
	f.Add("%4{?x}1{x}", `{"contents":null,"inputRequests":{"a":{"method":"elicitation/create","params":{"mode":"url","url":"http://é\\"}}}}`)
	f.Fuzz(func(t *testing.T, template, answer string) {
		synctest.Test(t, func(t *testing.T) {
			server := declaring(`{"resources":{}}`, readTool)
			server.first["resources/read"] = []reply{result(answer)}
			args := fmt.Sprintf(`{"uri":%q,"variables":{"x":"é"}}`, template)
			value, err := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()).Call(t.Context(), kindtest.Call{Tool: "_resources.read", Args: args})
			if err == nil && !rawjson.IsValid(value.JSON) {
				t.Errorf("invalid JSON: %q", value.JSON)
			}
		})
	})
}
