package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/dotcall/dotcall/sources/internal/kindtest"
	"github.com/dotcall/dotcall/sources/mcp"
)

// methods lists what was posted, without notifications.
func (s *scripted) methods() string {
	var methods []string
	for _, req := range s.Requests() {
		var sent struct{ Method string }
		if json.Unmarshal(req.Body, &sent) == nil && !strings.HasPrefix(sent.Method, "notifications/") {
			methods = append(methods, strings.TrimPrefix(sent.Method, "server/"))
		}
	}
	return strings.Join(methods, " ")
}

func TestWhenToFallBackToInitialize(t *testing.T) {
	refusal := func(code int, data string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":$id,"error":{"code":%d,"message":"no","data":%s}}`, code, data)
	}
	modern := result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	const older, retried = "discover initialize tools/list", "discover discover tools/list"
	for _, test := range []struct {
		name       string
		replies    []reply
		sent, said string
	}{
		{"an empty 400", []reply{status(400, "")}, older, ""},
		{"no session", []reply{status(400, refusal(-32000, "null"))}, older, ""},
		{"a 405", []reply{status(405, "")}, older, ""},
		{"an unknown method", []reply{rpcError(-32601, "no")}, older, ""},
		{"an empty result", []reply{result(`{}`)}, older, ""},
		{"only older versions", []reply{status(400, refusal(-32022, `{"supported":["2025-11-25"]}`))}, older, ""},
		{"a 500 each time", []reply{status(500, ""), status(500, "")}, "discover " + older, ""},
		{"a 500 once", []reply{status(500, ""), modern}, retried, ""},
		{"a 503", []reply{status(503, ""), modern}, retried, ""},
		{"a 429", []reply{status(429, ""), modern}, retried, ""},
		{"a lasting 503", slices.Repeat([]reply{status(503, "")}, 3), "discover discover discover", "503"},
		{"a 401", []reply{status(401, "")}, "discover", "401"},
		{"a header mismatch", []reply{status(400, refusal(-32020, "null"))}, "discover", "-32020"},
		{"a missing capability, on a stream", []reply{stream("data: " + refusal(-32021, "null") + "\n\n")}, "discover", "-32021"},
		{"only newer versions", []reply{status(400, refusal(-32022, `{"supported":["2031-01-01"]}`))}, "discover", "2031-01-01"},
		{"only newer versions, as a result", []reply{result(`{"supportedVersions":["2031-01-01"]}`)}, "discover", "Upgrade dotcall"},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := newScripted(readTool)
				server.first = map[string][]reply{"server/discover": test.replies}
				_, err := mcp.New(mcp.Options{}).Load(t.Context(), server.input())
				if server.methods() != test.sent || (err == nil) != (test.said == "") || !strings.Contains(fmt.Sprint(err), test.said) {
					t.Errorf("sent %q and got %v, want %q and %q", server.methods(), err, test.sent, test.said)
				}
				for _, req := range server.Requests() {
					if err != nil && req.Method == http.MethodGet {
						t.Error("the older transport was tried")
					}
				}
			})
		})
	}
}

func withCookies(next reply, cookies ...string) reply {
	return func(w http.ResponseWriter, r *http.Request, id string) {
		w.Header()["Set-Cookie"] = cookies
		next(w, r, id)
	}
}

func TestCookiesGoBack(t *testing.T) {
	server, kind := newScripted(writeTool), mcp.New(mcp.Options{})
	in := server.input()
	source := kindtest.Add(t, kind, in)
	in.Config.Holder = "another"
	other := kindtest.Add(t, kind, in)
	sentAfter := func(source *kindtest.Source, cookies ...string) string {
		server.mu.Lock()
		server.first = map[string][]reply{"tools/call": {withCookies(result(okResult), cookies...), func(w http.ResponseWriter, r *http.Request, id string) {
			result(fmt.Sprintf(`{"structuredContent":%q}`, r.Header.Get("Cookie")))(w, r, id)
		}}}
		server.mu.Unlock()
		expect(t, source, kindtest.Call{Tool: "write"}, `"ok"`)
		return strings.Trim(kindtest.Outcome(source.Call(t.Context(), kindtest.Call{Tool: "write"})), `"`)
	}
	for _, test := range [][]string{
		{"lb=a", "lb=a; Secure", "elsewhere=1; Path=/other", "big=" + strings.Repeat("x", 5000)},
		{"lb=b", "lb=b"},
		{"next=c", "lb=; Max-Age=0", "next=c"},
	} {
		if got := sentAfter(source, test[1:]...); got != test[0] {
			t.Errorf("after %.40q it sent %.80q, want %q", test[1:], got, test[0])
		}
	}
	if got := sentAfter(other); got != "" {
		t.Errorf("another holder sent %q", got)
	}
	var flood []string
	for i := range 100 {
		flood = append(flood, fmt.Sprintf("c%d=1", i))
	}
	if got := sentAfter(source, flood...); strings.Count(got, "=") != 20 || !strings.Contains(got, "c99=") {
		t.Errorf("want the latest 20 cookies, got %s", got)
	}
}

func TestCookiesLeaveCredentialsAndOtherOriginsAlone(t *testing.T) {
	server := newScripted(writeTool)
	server.first = map[string][]reply{
		"server/discover": {withCookies(status(400, ""), "lb=a; Domain=mcp.example", "key=theirs")},
		"tools/call":      {status(303, "", "Location", "https://sub.mcp.example/away")},
	}
	server.Handle("sub.mcp.example/away", func(w http.ResponseWriter, r *http.Request) {
		if cookie := r.Header.Get("Cookie"); cookie != "" {
			t.Errorf("another origin got %q", cookie)
		}
		withCookies(result(okResult), "lb=foreign; Domain=mcp.example; Path=/")(w, r, "1")
	})
	client, err := mcp.Connect(t.Context(), mcp.Server{URL: "https://mcp.example/mcp", Fetcher: server, Header: http.Header{"Cookie": {"key=ours"}}}, mcp.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := client.Call(t.Context(), "write", nil); err != nil {
			t.Error(err)
		}
	}
	client.Close()
	for _, req := range server.Requests()[1:] {
		if got := req.Header.Get("Cookie"); got != "key=ours; lb=a" && !strings.Contains(fmt.Sprint(req.URL), "away") {
			t.Errorf("%s %s had the cookies %q", req.Method, req.Body, got)
		}
	}
}
