package durable

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// newCountingPlace allows every write, and answers each create with the number of requests so far.
func newCountingPlace(t *testing.T, env ...string) (place, *harness.Client) {
	p := newPlace(t, env...)
	p.Run("policy", "set", "shop.*", "allow")
	p.api.Handle("POST /orders", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, fmt.Sprint(len(p.api.Requests())))
	})
	return p, p.editor()
}

func from(client *harness.Client, run harness.Run, code string) harness.Run {
	args := harness.Args{"from": run.RunID}
	if code != "" {
		args["code"] = code
	}
	return client.Call("execute", args)
}

func (p place) wantRequests(n int) {
	p.t.Helper()
	if sent := harness.Sent(p.api.Spy); len(sent) != n {
		p.t.Errorf("sent %v, want %d requests", sent, n)
	}
}

func wantQuestion(t *testing.T, run harness.Run, reason string) {
	t.Helper()
	if run.Status != runs.Paused || len(run.Approvals) != 1 || !strings.Contains(run.Approvals[0].Reason, reason) {
		t.Fatalf("got %v, want one question because %q", run, reason)
	}
}

func TestAMendedScriptRepeatsNoWriteOfItsAncestors(t *testing.T) {
	p, client := newCountingPlace(t)
	upTo := func(slip int) string {
		return fmt.Sprintf(`const ids = []; for (let i = 0; i < 6; i++) { if (i === %d) null.x; ids.push(await tools.shop.orders.create({body: {i}})) } return ids`, slip)
	}
	first := client.Execute(upTo(2))
	harness.WantWords(t, first.Next, `"from": "`+first.RunID)
	second := from(client, first, `syntax error`)
	harness.WantWords(t, second.Next, `"from": "`+second.RunID)
	third := from(client, second, upTo(4))
	p.Run("policy", "set", "shop.*", "ask")
	last := from(client, third, upTo(-1))
	if len(last.Approvals) != 1 || string(last.Approvals[0].Arguments) != `{"body":{"i":4}}` || last.Approvals[0].Reason != "" {
		t.Fatalf("got %v", last)
	}
	client.Session.Close()
	last = p.finish(last)
	wantResult(t, last, "[1,2,3,4,5,6]")
	harness.WantWords(t, last.String(), "not sent again: 4", `{"i":1}},"outcome":"done","reused":"`+first.RunID, `{"i":3}},"outcome":"done","reused":"`+third.RunID)
	p.wantRequests(6)
	harness.WantWords(t, from(p.editor(), first, `return 1`).String(), "that were not undone: 2")
}

func TestEachWriteIsReusedOnceForEachTimeItWasMade(t *testing.T) {
	p, client := newCountingPlace(t)
	first := client.Execute(`await tools.shop.orders.list(); for (const _ of [1, 2]) await tools.shop.orders.create({body: {a: 1, b: 2}}); null.x`)
	again := from(client, first, `await tools.shop.orders.list(); const ids = []; for (const _ of [1, 2, 3]) ids.push(await tools.shop.orders.create({body: {b: 2, a: 1}})); return ids`)
	wantResult(t, again, "[2,3,5]")
	harness.WantSent(t, p.api.Spy, "GET /orders", "POST /orders", "POST /orders", "GET /orders", "POST /orders")
}

func TestNewWritesAmongReusedOnesAskNothing(t *testing.T) {
	p, client := newCountingPlace(t)
	first := client.Execute(`await Promise.all([20, 35, 49].map(i => tools.shop.orders.create({body: {i}}))); null.x`)
	wantResult(t, from(client, first, `return (await Promise.all(Array.from({length: 50}, (_, i) => tools.shop.orders.create({body: {i}})))).length`), "50")
	p.wantRequests(50)
}

func TestAWriteThatMayBeARepeatAsksWhateverPolicySays(t *testing.T) {
	t.Parallel()
	t.Run("with a time in it", func(t *testing.T) {
		p, client := newCountingPlace(t)
		first := client.Execute(`await tools.shop.orders.delete({id: 1}); await tools.shop.orders.create({body: {at: Date.now() + Math.random()}}); null.x`)
		wantQuestion(t, from(client, first, ""), "with a detail changed")
		harness.WantWords(t, p.Try("", "approve").Stdout, "with a detail changed")
		p.wantRequests(2)
	})
	t.Run("with other bytes in a file", func(t *testing.T) {
		p, client := newCountingPlace(t)
		p.Pipe(strings.Replace(harness.Shop(p.api.URL), "application/json", "multipart/form-data", 1), "source", "add", "shop", "-")
		upload := `await tools.shop.orders.create({body: {file: new Blob([%q])}}); null.x`
		wantQuestion(t, from(client, client.Execute(fmt.Sprintf(upload, "a")), fmt.Sprintf(upload, "b")), "with a detail changed")
		p.wantRequests(1)
	})
	t.Run("to another origin", func(t *testing.T) {
		p, client := newCountingPlace(t)
		first := client.Execute(`await tools.shop.orders.delete({id: 1}); null.x`)
		p.Run("source", "add", "shop", harness.NewUpstream(t).ShopURL())
		wantQuestion(t, from(client, first, ""), "with a detail changed")
	})
	t.Run("whose outcome is unknown", func(t *testing.T) {
		p, client := newCountingPlace(t)
		p.addKeyedShop()
		p.api.JSON("POST /orders", http.StatusBadGateway, nil)
		again := from(client, client.Execute(`return tools.shop.orders.create({body: {}})`), "")
		wantQuestion(t, again, "may have taken effect")
		p.api.JSON("POST /orders", http.StatusOK, "made")
		client.Session.Close()
		wantResult(t, p.finish(again), `"made"`)
		wantResult(t, from(p.editor(), again, `await tools.shop.orders.create({body: {}}); return tools.shop.orders.create({body: {other: 1}})`), `"made"`)
		if keys := p.keys(); len(keys) != 3 || keys[0] != keys[1] || keys[1] == keys[2] {
			t.Errorf("the keys are %q", keys)
		}
	})
	t.Run("whose answer was not kept", func(t *testing.T) {
		p, client := newCountingPlace(t, "DOTCALL_KEEP_RESPONSES=false")
		wantQuestion(t, from(client, client.Execute(`await tools.shop.orders.delete({id: 1}); null.x`), ""), "its answer was not kept")
		p.wantRequests(1)
	})
	t.Run("that another continuation made", func(t *testing.T) {
		p, client := newCountingPlace(t)
		first := client.Execute(`await tools.shop.orders.delete({id: 1}); null.x`)
		const mended = `for (const id of [1, 2]) await tools.shop.orders.delete({id}); null.x`
		second := from(client, from(client, first, `null.x`), mended)
		wantQuestion(t, from(client, first, mended), second.RunID+" continued the same run")
		p.wantRequests(2)
	})
	t.Run("after an answer for the run", func(t *testing.T) {
		p, client := newCountingPlace(t)
		p.Run("policy", "set", "shop.*", "ask")
		p.api.JSON("DELETE /orders/2", http.StatusBadGateway, nil)
		asked, _ := p.Stdio(harness.Accepting())
		again := from(client, asked.Execute(`await tools.shop.orders.delete({id: 2})`), `for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
		p.Run("approve", "--yes", "--for-run")
		wantQuestion(t, client.Resume(again.RunID), "may have taken effect")
	})
}

func TestAWriteThatFailedIsSentAgain(t *testing.T) {
	p, client := newCountingPlace(t)
	p.api.JSON("DELETE /orders/2", http.StatusConflict, nil)
	first := client.Execute(`for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
	p.api.JSON("DELETE /orders/2", http.StatusOK, nil)
	harness.WantWords(t, client.Call("execute", harness.Args{"from": first.RunID, "dryRun": true}).String(), `"reused"`, `{"id":2},"outcome":"skipped"`)
	if again := from(client, first, ""); again.Status != runs.Completed {
		t.Errorf("got %v", again)
	}
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/2")
}

func TestFromIsRefusedWhereItCouldMislead(t *testing.T) {
	p, client := newCountingPlace(t)
	p.Run("policy", "set", "shop.orders.replace", "ask")
	foreign := p.Serve().Connect(harness.ClientOptions{}).Execute(`await tools.shop.orders.delete({id: 1})`)
	wantFailure(t, from(client, foreign, ""), "ArgumentError", "you have no run")
	wantFailure(t, from(client, client.Execute(`await tools.shop.orders.replace({id: 1, body: {}})`), "1"), "ArgumentError", "is paused")
	masked := client.Execute(`await tools.executor.openapi.addSource({headers: {"X-Api-Key": "a-key-in-the-script"}})`)
	wantFailure(t, from(client, masked, ""), "ArgumentError", "Pass the code too")

	first := client.Execute(`await tools.shop.orders.delete({id: 2})`)
	second := from(client, first, "")
	p.alter(`DELETE FROM runs WHERE id = '` + first.RunID + `'`)
	wantFailure(t, from(client, second, ""), "ArgumentError", first.RunID, "no longer kept")
	p.wantRequests(2)
}

func TestOnlyOneContinuationRunsAtATime(t *testing.T) {
	p, client := newCountingPlace(t)
	p.Run("policy", "set", "shop.orders.replace", "ask")
	first, clients := client.Execute(`null.x`), []*harness.Client{client, client, p.editor(), p.editor()}
	replies := make([]string, len(clients))
	var wg sync.WaitGroup
	for i, client := range clients {
		wg.Go(func() {
			replies[i] = from(client, first, `await tools.shop.orders.replace({id: 1, body: {}})`).String()
		})
	}
	wg.Wait()
	if all := strings.Join(replies, "\n"); strings.Count(all, "continues the same run") != len(clients)-1 {
		t.Error(all)
	}
}

// A crash may come right after the row that says so.
func TestAReusedWriteIsStoredWithItsAnswer(t *testing.T) {
	p, client := newCountingPlace(t)
	first := client.Execute(`await tools.shop.orders.delete({id: 1}); null.x`)
	p.alter(`CREATE TRIGGER whole BEFORE INSERT ON calls WHEN NEW.outcome = 'done' AND NEW.answer IS NULL BEGIN SELECT RAISE(ABORT, 'no answer'); END`)
	wantResult(t, from(client, first, `return tools.shop.orders.delete({id: 1})`), `{"ok":true}`)
}

func TestFromAtTheCommandLine(t *testing.T) {
	p, _ := newCountingPlace(t)
	const code = `const id = await tools.shop.orders.create({body: {}}); return [id, await tools.shop.orders.list()]`
	p.api.JSON("GET /orders", http.StatusNotFound, nil)
	failed := p.Try(code, "run").Stderr
	_, id, found := strings.Cut(failed, "`dotcall run --from ")
	if id, _, _ = strings.Cut(id, "`"); !found {
		t.Fatal(failed)
	}
	p.api.JSON("GET /orders", http.StatusOK, "fresh")
	out := p.Try("", "run", "--from", id)
	harness.WantWords(t, out.Stdout+out.Stderr, "1,", "fresh", "write reused: shop.orders.create")
	harness.WantWords(t, p.Pipe(`return 7`, "run", "--from", id), "7")
	harness.WantWords(t, p.Run("call", "shop.orders.create", `{"body": {}}`, "--from", id), "1")
	harness.WantSent(t, p.api.Spy, "POST /orders", "GET /orders", "GET /orders")
}
