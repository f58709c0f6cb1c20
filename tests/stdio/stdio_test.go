package stdio

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func greeting(capabilities string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `,"clientInfo":{"name":"raw","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
}

func execute(id int, code string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"execute","arguments":{"code":%s}}}`+"\n", id, harness.JSON(code))
}

type frame struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Result  struct {
		Run struct {
			Status string          `json:"status"`
			Result json.RawMessage `json:"result"`
		} `json:"structuredContent"`
	} `json:"result"`
	Error struct {
		Code int `json:"code"`
	} `json:"error"`
}

// replies requires that every line is a frame, and returns the responses by id.
func replies(t *testing.T, stdout string) map[string][]frame {
	t.Helper()
	byID := map[string][]frame{}
	for line := range strings.Lines(stdout) {
		var f frame
		if err := json.Unmarshal([]byte(line), &f); err != nil || f.Version != "2.0" || !strings.HasSuffix(line, "\n") {
			t.Fatalf("standard output has %q", line)
		}
		if f.Method == "" {
			byID[string(f.ID)] = append(byID[string(f.ID)], f)
		}
	}
	return byID
}

func wantResult(t *testing.T, got map[string][]frame, id int, want string) {
	t.Helper()
	if frames := got[fmt.Sprint(id)]; len(frames) != 1 || string(frames[0].Result.Run.Result) != want {
		t.Errorf("request %d got %+v, want one reply with %s", id, frames, want)
	}
}

func TestEveryRequestIsAnsweredBeforeExit(t *testing.T) {
	t.Parallel()
	home, input := harness.NewHome(t), greeting("{}")
	for id := 1; id <= 5; id++ {
		input += execute(id, fmt.Sprintf(`console.log("noise"); await new Promise(r => setTimeout(r, %d)); return %d`, 20*(id-1), id))
	}
	for _, args := range [][]string{{"mcp"}, {"--data", home.Dir, "mcp"}, {"mcp", "--data", home.Dir}, {"--demo", "mcp", "--log-level", "debug"}} {
		got := replies(t, home.Pipe(strings.TrimSuffix(input, "\n"), args...))
		for id := 1; id <= 5; id++ {
			wantResult(t, got, id, fmt.Sprint(id))
		}
	}
}

func TestABadLineIsAnsweredAndTheServerCarriesOn(t *testing.T) {
	t.Parallel()
	input := "\uFEFF" + greeting("{}") + "not json\n\n{\"jsonrpc\":\n" + "\xff\x00\n" + `{"id":7,"method":"ping"}` + "\n[]\n" +
		execute(8, strings.Repeat(" ", 17<<20)) + strings.ReplaceAll(execute(9, "return 9"), "\n", "\r\n")
	got := replies(t, harness.NewHome(t).Pipe(input, "mcp"))
	var codes []int
	for _, id := range []string{"null", "7", "8"} {
		for _, f := range got[id] {
			codes = append(codes, f.Error.Code)
		}
	}
	if want := "[-32700 -32700 -32700 -32600 -32600 -32600]"; fmt.Sprint(codes) != want {
		t.Errorf("the error codes are %v, want %s", codes, want)
	}
	wantResult(t, got, 9, "9")
}

func TestAnOversizedMessageIsRefusedUnderItsID(t *testing.T) {
	t.Parallel()
	call := `{"method":"tools/call","params":{"name":"execute","arguments":{"code":"` + strings.Repeat(" ", 17<<20) + `","id":99}}`
	got := replies(t, harness.NewHome(t).Pipe(greeting("{}")+call+`,"jsonrpc":"2.0","id":5}`+"\n"+call+`, "id": "six", "jsonrpc": "2.0"}`+"\r\n"+call+"}\n", "mcp"))
	for _, id := range []string{"5", `"six"`, "null"} {
		if len(got[id]) != 1 || got[id][0].Error.Code != -32600 {
			t.Errorf("%s got %+v", id, got[id])
		}
	}
}

func TestEOFPausesWhatCanNoLongerBeAnswered(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Run("source", "add", "shop", api.ShopURL())
	input := greeting(`{"elicitation":{}}`) + execute(1, `await tools.shop.orders.delete({id: 1})`) +
		execute(2, `await new Promise(r => setTimeout(r, 1e5))`) + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}` + "\n"
	got := replies(t, home.Pipe(input, "mcp"))
	if len(got["1"]) != 1 || got["1"][0].Result.Run.Status != "paused" || len(got["2"]) != 0 {
		t.Errorf("the write got %+v, and the cancelled call %+v", got["1"], got["2"])
	}
	harness.WantSent(t, api.Spy)
	home.Run("approve", "--yes")
	harness.WantSent(t, api.Spy, "DELETE /orders/1")
}

func TestApprovalsOnStdio(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		api := harness.NewUpstream(t)
		client, _ := harness.NewHome(t).Stdio(harness.ClientOptions{Protocol: protocol, Answer: harness.Say("accept")})
		client.Value(`await tools.executor.openapi.addSource({namespace: "shop", spec: "` + api.ShopURL() + `"});
			for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
		if harness.WantSent(t, api.Spy, "DELETE /orders/1", "DELETE /orders/2"); len(client.Questions()) != 3 {
			t.Errorf("asked %q", client.Questions())
		}
	})
}

func TestSourcesAreSharedAndSurviveAKill(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	first, one := home.Stdio(harness.Accepting())
	second, two := home.Stdio(harness.ClientOptions{})
	first.AddSource("shop", api.ShopURL())
	second.Want(`return await tools.shop.orders.list()`, `{"ok":true}`)
	if err := errors.Join(one.Kill(), two.Kill()); err != nil {
		t.Fatal(err)
	}
	harness.WantWords(t, home.Run("run", "-e", "return await tools.shop.orders.list()"), `"ok": true`)
}

func TestDemo(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	harness.WantWords(t, home.Run("demo"), "5 tools", "demo.orders.create", "Persuasion", "POST https://shop.demo.invalid/orders", "reused, not sent", `{"orders":2,"stockLeft":3}`)
	harness.WantWords(t, home.Try("", "source", "list").Stderr, "no sources")
}

func TestOddParamsEndNoSession(t *testing.T) {
	t.Parallel()
	input := greeting("{}")
	odd := []string{`null`, `[]`, `{"name":"execute","arguments":[]}`, `{"name":"execute","inputResponses":{"a":null}}`,
		`{"name":"execute","requestState":"x","inputResponses":{"approval":{"roots":[null]}}}`, `{"name":"search","_meta":{"progressToken":{}}}`}
	for i, params := range odd {
		input += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s}`+"\n", i+1, params)
	}
	input += `{"jsonrpc":"2.0","method":"notifications/cancelled"}` + "\n" + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":{}}}` + "\n" +
		`{"jsonrpc":"2.0","id":"nobody asked","result":{}}` + "\n" + `{"jsonrpc":"2.0","id":50,"method":"notifications/initialized"}` + "\n"
	got := replies(t, harness.NewHome(t).Pipe(input+execute(99, "return 99"), "mcp"))
	for i := range odd {
		if len(got[fmt.Sprint(i+1)]) != 1 {
			t.Errorf("%s got no reply", odd[i])
		}
	}
	wantResult(t, got, 99, "99")
}
