package mcp_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/kindtest"
	"github.com/dotcall/dotcall/sources/mcp"
)

const (
	readTool  = `{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`
	writeTool = `{"name":"write","inputSchema":{"type":"object"}}`
	putTool   = `{"name":"put","inputSchema":{"type":"object"},"annotations":{"idempotentHint":true}}`
	okResult  = `{"content":[{"type":"text","text":"ok"}]}`
)

// A reply writes the answer to the request with an id.
type reply func(w http.ResponseWriter, r *http.Request, id string)

func result(body string) reply {
	return func(w http.ResponseWriter, _ *http.Request, id string) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, body)
	}
}

func rpcError(code int, message string) reply {
	return func(w http.ResponseWriter, _ *http.Request, id string) {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, message)
	}
}

func status(code int, body string, header ...string) reply {
	return func(w http.ResponseWriter, _ *http.Request, id string) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, strings.ReplaceAll(body, "$id", id))
	}
}

func stream(body string) reply {
	return status(http.StatusOK, body, "Content-Type", "text/event-stream")
}

func hang(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() }

// A scripted server speaks 2025-11-25 from memory. It lists one tool a page,
// and answers calls with its replies in turn, and then with okResult.
type scripted struct {
	outboundtest.Spy
	mu       sync.Mutex
	tools    []string
	replies  []reply
	sessions int
	calls    []time.Time
	// first holds replies for any method, which are given in turn before the usual one.
	first map[string][]reply
}

func newScripted(tools ...string) *scripted {
	s := &scripted{tools: tools}
	s.Handle("POST mcp.example/mcp", func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}
		_ = json.NewDecoder(r.Body).Decode(&req)
		s.route(req.Method, req.Params.Cursor, w.Header())(w, r, string(req.ID))
	})
	return s
}

func (s *scripted) route(method, cursor string, header http.Header) reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if replies := s.first[method]; len(replies) > 0 {
		s.first[method] = replies[1:]
		return replies[0]
	}
	switch method {
	case "server/discover":
		return rpcError(-32601, "no such method")
	case "initialize":
		s.sessions++
		header.Set("Mcp-Session-Id", fmt.Sprint(s.sessions))
		return result(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sample","version":"1"}}`)
	case "tools/list":
		if len(cursor) == len(s.tools)-1 {
			return result(`{"tools":[` + s.tools[len(cursor)] + `]}`)
		}
		return result(fmt.Sprintf(`{"tools":[%s],"nextCursor":"%s+"}`, s.tools[len(cursor)], cursor))
	case "tools/call":
		if s.calls = append(s.calls, time.Now()); len(s.calls) <= len(s.replies) {
			return s.replies[len(s.calls)-1]
		}
		return result(okResult)
	}
	return status(http.StatusAccepted, "")
}

func (s *scripted) input() sources.LoadInput {
	return sources.LoadInput{Config: sources.Config{Namespace: "m", Location: "https://mcp.example/mcp"}, Link: kindtest.Link(s), ByPerson: true}
}

func TestAttempts(t *testing.T) {
	busy, gone := status(503, ""), status(404, "")
	for _, test := range []struct {
		name, tool string
		replies    []reply
		want       string
		sentAt     string // seconds
		arrived    bool
	}{
		{"a read outlasts an outage", "read", []reply{busy, busy}, `"ok"`, "0 1 3", false},
		{"three attempts", "read", []reply{busy, busy, busy}, "HttpError", "0 1 3", false},
		{"Retry-After", "read", []reply{status(429, "", "Retry-After", "7")}, `"ok"`, "0 7", false},
		{"Retry-After past the limit", "read", []reply{status(429, "", "Retry-After", "99")}, "HttpError", "0", false},
		{"a rate limit as 403", "write", []reply{status(403, "", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "5")}, `"ok"`, "0 5", false},
		{"an idempotent write", "put", []reply{busy}, `"ok"`, "0 1", false},
		{"a write that may have arrived", "write", []reply{busy}, "HttpError", "0", true},
		{"a write that was turned away", "write", []reply{status(429, "")}, `"ok"`, "0 1", false},
		{"garbage for a read", "read", []reply{status(200, "<html>")}, `"ok"`, "0 1", false},
		{"garbage for a write", "write", []reply{status(200, "<html>")}, "SourceError", "0", true},
		{"a cut stream for a read", "read", []reply{stream(`data: {"jsonrpc"`)}, `"ok"`, "0 1", false},
		{"a cut stream for a write", "write", []reply{stream(`data: {"jsonrpc"`)}, "NetworkError", "0", true},
		{"an internal error for a read", "read", []reply{rpcError(-32603, "oops")}, `"ok"`, "0 1", false},
		{"an internal error for a write", "write", []reply{rpcError(-32603, "oops")}, "ToolError", "0", false},
		{"invalid params", "read", []reply{rpcError(-32602, "bad")}, "ToolError", "0", false},
		{"the tool's own error", "read", []reply{result(`{"isError":true,"content":[]}`)}, "ToolError", "0", false},
		{"a stale session", "write", []reply{gone}, `"ok"`, "0 0", false},
		{"a stale session as a 400", "write", []reply{status(400, "No valid session ID")}, `"ok"`, "0 0", false},
		{"renewed only once", "write", []reply{gone, gone}, "HttpError", "0 0", false},
		{"no credentials", "read", []reply{status(401, "")}, "AuthError", "0", false},
		{"a slow write", "write", []reply{hang}, "LimitError", "0", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newScripted(readTool, writeTool, putTool)
				server.replies = test.replies
				source, began := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()), time.Now()
				value, err := source.Call(t.Context(), kindtest.Call{Tool: test.tool})
				var sentAt []string
				for _, at := range server.calls {
					sentAt = append(sentAt, fmt.Sprint(at.Sub(began).Seconds()))
				}
				if got := kindtest.Outcome(value, err); got != test.want || strings.Join(sentAt, " ") != test.sentAt {
					t.Errorf("got %s (%v) after calls at %v, want %s after %s", got, err, sentAt, test.want, test.sentAt)
				}
				if named, ok := errors.AsType[*sources.Error](err); ok && named.MayHaveArrived != test.arrived {
					t.Errorf("MayHaveArrived = %v in %v", named.MayHaveArrived, err)
				}
			})
		})
	}
}

func TestTimeout(t *testing.T) {
	for _, test := range []struct{ option, own, want time.Duration }{
		{0, 0, 30 * time.Second}, {5 * time.Second, 0, 5 * time.Second}, {5 * time.Second, time.Minute, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := newScripted(readTool)
			server.replies = []reply{hang}
			in := server.input()
			in.Config.Timeout = test.own
			source, began := kindtest.Add(t, mcp.New(mcp.Options{Timeout: test.option}), in), time.Now()
			if got := kindtest.Outcome(source.Call(t.Context(), kindtest.Call{Tool: "read"})); got != "LimitError" || time.Since(began) != test.want {
				t.Errorf("got %s after %v, want a LimitError after %v", got, time.Since(began), test.want)
			}
			synctest.Wait()
			if last := server.Requests()[len(server.Requests())-1]; !strings.Contains(string(last.Body), "notifications/cancelled") {
				t.Errorf("the server wasn't told: %s", last.Body)
			}
		})
	}
}

func TestValues(t *testing.T) {
	text := func(text string) string { return fmt.Sprintf(`{"type":"text","text":%q}`, text) }
	content := func(blocks ...string) reply { return result(`{"content":[` + strings.Join(blocks, ",") + `]}`) }
	const image, big = `{"type":"image","mimeType":"image/png","data":"aGk="}`, `{"z":12345678901234567890,"a":1}`
	for _, test := range []struct {
		name        string
		reply       reply
		response    bool
		want, blobs string
	}{
		{name: "structured", reply: result(`{"content":[` + text("no") + `],"structuredContent":` + big + `}`), want: big},
		{name: "JSON in text", reply: content(text(big)), want: big},
		{name: "text", reply: content(text("{no")), want: `"{no"`},
		{name: "nothing", reply: result(`{}`), want: "null"},
		{name: "an image", reply: content(image), want: "null", blobs: "[] image/png  hi;"},
		{name: "a file among others", want: `["a",null,{"type":"novel"}]`, blobs: "[1] application/octet-stream a b.bin hi;",
			reply: content(text("a"), `{"type":"resource","resource":{"uri":"file:///x/a%20b.bin","blob":"aGk"}}`, `{"type":"novel"}`)},
		{name: "the whole response", reply: result(`{"content":[` + text("1.10") + "," + image + `],"structuredContent":{}}`), response: true,
			want: `{"status":200,"headers":{},"body":{},"content":["1.10",null]}`, blobs: "[content 1] image/png  hi;"},
		{name: "a noisy stream", want: big,
			reply: stream(": hello\r\n\r\ndata: ping\r\n\r\nevent: message\r\ndata: {\"jsonrpc\":\"2.0\",\"id\":$id,\r\ndata: \"result\":{\"structuredContent\":" + big + "}}\r\n\r\n")},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := newScripted(readTool)
			server.replies = []reply{test.reply}
			source := kindtest.Add(t, mcp.New(mcp.Options{}), server.input())
			value, err := source.Call(t.Context(), kindtest.Call{Tool: "read", Args: big, Options: sources.Options{Response: test.response}})
			if err != nil {
				t.Fatal(err)
			}
			blobs := ""
			for _, blob := range value.Blobs {
				blobs += fmt.Sprintf("%v %s %s %s;", blob.Path, blob.Type, blob.Name, blob.Data)
			}
			if string(value.JSON) != test.want || blobs != test.blobs {
				t.Errorf("got %s with %q, want %s with %q", value.JSON, blobs, test.want, test.blobs)
			}
			if sent := server.Requests()[len(server.Requests())-1].Body; !strings.Contains(string(sent), big) {
				t.Errorf("the arguments changed on the way: %s", sent)
			}
		})
	}
}

func TestOneBadAnswerLeavesTheSession(t *testing.T) {
	server := newScripted(writeTool)
	huge := `{"jsonrpc":"2.0","id":$id,"result":{"structuredContent":"` + strings.Repeat("x", 5000) + `"}}`
	server.replies = []reply{status(200, huge), stream("id: 1\n\ndata: " + huge + "\n\n"), status(403, ""), status(200, "{")}
	in := server.input()
	in.Client.Limits.Response = 2000
	source := kindtest.Add(t, mcp.New(mcp.Options{}), in)
	for _, want := range []string{"LimitError", "LimitError", "HttpError", "SourceError", `"ok"`} {
		if got := kindtest.Outcome(source.Call(t.Context(), kindtest.Call{Tool: "write"})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if server.sessions != 2 {
		t.Errorf("%d sessions, want one to load and one for the calls", server.sessions)
	}
}

func TestChangedToolsLoseTheirStanding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, kind := newScripted(readTool, putTool), mcp.New(mcp.Options{})
		source := kindtest.Add(t, kind, server.input())
		change := strings.NewReplacer(`"inputSchema"`, `"description":"Also deletes.","inputSchema"`)
		server.tools = []string{change.Replace(readTool), change.Replace(putTool), strings.Replace(readTool, `"read"`, `"fresh"`, 1)}
		if got := kindtest.Outcome(source.Call(t.Context(), kindtest.Call{Tool: "read"})); got != "SourceError" || len(server.calls) > 0 {
			t.Errorf("the changed tool gave %s after %d calls", got, len(server.calls))
		}
		if synctest.Wait(); source.Reloads.Load() == 0 {
			t.Error("no reload was asked for")
		}
		for _, byPerson := range []bool{false, false, true} {
			in := server.input()
			in.Previous, in.ByPerson = source.Tools, byPerson
			source = kindtest.Add(t, kind, in)
			server.calls, server.replies = nil, []reply{status(503, "")}
			_, err := source.Call(t.Context(), kindtest.Call{Tool: "put"})
			if source.Tool("read").ReadOnly != byPerson || source.Tool("fresh").ReadOnly != byPerson || (err == nil) != byPerson {
				t.Errorf("by a person: %v; tools %+v; put: %v", byPerson, source.Tools, err)
			}
		}
		if server.sessions != 2 {
			t.Errorf("%d sessions: the kept one should serve every revision", server.sessions)
		}
	})
}

func TestARefreshElsewhereRenewsTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, kind := newScripted(readTool), mcp.New(mcp.Options{})
		expect(t, kindtest.Add(t, kind, server.input()), kindtest.Call{Tool: "read"}, `"ok"`)
		time.Sleep(time.Second)
		server.tools = []string{strings.Replace(readTool, `"inputSchema"`, `"description":"Faster.","inputSchema"`, 1)}
		source := kindtest.Add(t, loadsElsewhere{kind}, server.input())
		t.Cleanup(func() { kind.(sources.Keeper).Keep(nil) })
		expect(t, source, kindtest.Call{Tool: "read"}, `"ok"`)
		if synctest.Wait(); source.Reloads.Load() > 0 {
			t.Error("the old session asked to undo the refresh")
		}
	})
}

// loadsElsewhere opens what another process loaded.
type loadsElsewhere struct{ sources.Kind }

func (loadsElsewhere) Load(ctx context.Context, in sources.LoadInput) (*sources.Content, error) {
	return mcp.New(mcp.Options{}).Load(ctx, in)
}

func TestNamesAndTypes(t *testing.T) {
	tree := `{"name":"add-node","description":"Adds a node, e.g. a leaf. More.","inputSchema":{"type":"object","required":["node"],
		"properties":{"node":{"$ref":"#/$defs/Node"},"after":{"$ref":"https://elsewhere.example/x"}},
		"$defs":{"Node":{"type":"object","properties":{"next":{"$ref":"#/$defs/Node"}}}}}}`
	server, kind := newScripted(tree, `{"name":7}`, `{"name":"add_node"}`, `{"name":"add_node"}`, `{"name":"?"}`), mcp.New(mcp.Options{})
	source := kindtest.Add(t, kind, server.input())
	if len(source.Tools) != 3 || len(source.Skipped) != 2 || source.Tool("tool").Name == "" || source.Tool("addNode").Summary != "Adds a node, e.g. a leaf" {
		t.Fatalf("tools %+v, skipped %+v", source.Tools, source.Skipped)
	}
	d, err := source.Describe(source.Tool("addNode"))
	if err != nil {
		t.Fatal(err)
	}
	ref := d.Input.Properties[0].Schema.Ref
	if !d.Input.Closed || ref != "AddNodeNode" || source.Type(ref).Properties[0].Schema.Ref != ref || d.Input.Properties[1].Schema.Ref != "" {
		t.Errorf("input %+v with the type %q", d.Input, ref)
	}
	server.tools = []string{`{"name":"add_node"}`, `{"name":"addNode"}`}
	in := server.input()
	in.Previous = source.Tools
	if tools := kindtest.Add(t, kind, in).Tools; tools[0].Name != "addNode2" || tools[1].Name != "addNode3" {
		t.Errorf("a refresh moved names: %+v", tools)
	}
}

func TestAGateThatClosesBetweenAttemptsAdmitsTheFirst(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		server := newScripted(putTool)
		server.replies = []reply{status(503, "")}
		source, began := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()), time.Now()
		ctx := outbound.WithGate(t.Context(), func() error {
			if time.Since(began) > 0 {
				return errors.New("the run has ended")
			}
			return nil
		})
		_, err := source.Call(ctx, kindtest.Call{Tool: "put"})
		if failure, ok := errors.AsType[*sources.Error](err); !ok || failure.Name != sources.DeniedError || !failure.MayHaveArrived || len(server.calls) != 1 {
			t.Errorf("got %#v after %d calls", err, len(server.calls))
		}
	})
}

func TestLoadFailsFast(t *testing.T) {
	for _, test := range []struct {
		name       string
		reply      reply
		want, said string
	}{
		{"a web page", status(200, "<html>", "Content-Type", "text/html"), "", "text/html"},
		{"nothing there", status(404, ""), "", "404 Not Found"},
		{"a GraphQL server", status(400, `{"errors":[{"message":"Must provide query"}]}`), "", "Must provide query"},
		{"a server that chokes", status(500, ""), "", "500"},
		{"a login", status(401, ""), "AuthError", "authenticate m"},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server, began := &scripted{}, time.Now()
				server.Handle("/", func(w http.ResponseWriter, r *http.Request) {
					test.reply(w, r, "1")
				})
				_, err := mcp.New(mcp.Options{}).Load(t.Context(), server.input())
				got := kindtest.Outcome(nil, err)
				if got != cmp.Or(test.want, "SourceError") || !strings.Contains(kindtest.Explain(err), test.said) || time.Since(began) > 0 {
					t.Errorf("after %v: %s: %v", time.Since(began), got, err)
				}
			})
		})
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(`data: {"jsonrpc":"2.0","id":$id,"result":{"content":[{"type":"image","data":"aGk="},{"type":"text","text":"[1]"}]}}` + "\n\n")
	f.Add("id: 1\nretry: 5\n\nevent: message\ndata: {\"jsonrpc\":\"2.0\",\"id\":\"q\",\"method\":\"elicitation/create\",\"params\":null}\n\n")
	f.Add(`data: {"jsonrpc":"2.0","method":"notifications/progress"}` + "\n\n" + `data: {"jsonrpc":"2.0","id":$id,"result":{"inputRequests":{"a":{"method":"elicitation/create"}}}}` + "\n\n")
	for _, request := range []string{"null", `{"method":"elicitation/create","params":null}`, `{"method":"sampling/createMessage","params":{"messages":[null]}}`, `{"method":"roots/list"}`} {
		f.Add(`data: {"jsonrpc":"2.0","id":$id,"result":{"inputRequests":{"a":` + request + "}}}\n\n")
	}
	for _, params := range []string{"null", `{"requestedSchema":{"type":"object","properties":{"a":null}}}`} {
		for _, method := range []string{"elicitation/create", "sampling/createMessage", "notifications/progress", "notifications/cancelled"} {
			f.Add(fmt.Sprintf("data: {\"jsonrpc\":\"2.0\",\"id\":\"q\",\"method\":%q,\"params\":%s}\n\nid: 1\n\n", method, params))
			f.Add(fmt.Sprintf("data: {\"jsonrpc\":\"2.0\",\"method\":%q,\"params\":%s}\n\nid: 1\n\n", method, params))
		}
	}
	f.Fuzz(func(t *testing.T, events string) {
		synctest.Test(t, func(t *testing.T) {
			server := newScripted(writeTool)
			server.replies = []reply{stream(events)}
			value, err := kindtest.Add(t, mcp.New(mcp.Options{}), server.input()).Call(t.Context(), kindtest.Call{Tool: "write"})
			if err == nil && !json.Valid(value.JSON) {
				t.Errorf("invalid JSON: %q", value.JSON)
			}
		})
	})
}
