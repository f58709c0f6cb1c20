package bounds

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestHangingCallsHoldUpNoOtherCallerOrRun(t *testing.T) {
	t.Parallel()
	home, hanging := newHome(t), newGate()
	addShop(t, home, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			hanging.hold(r)
		}
	})
	served := home.Serve()
	greedy, other := caller(t, home, served, "greedy"), caller(t, home, served, "other")
	const hang, quick = `tools.shop.orders.list()`, `await tools.shop.orders.get({id: 1}); return 1`
	held := []harness.Run{greedy.Execute(`return ` + many(64, hang))}
	hanging.await(t, 64)
	held = append(held, greedy.Execute(`return `+many(64, hang)))
	hanging.await(t, 88)
	want(t, greedy, quick, "1")
	for range 3 {
		held = append(held, greedy.Execute(`return `+many(64, hang)))
	}
	hanging.await(t, 96)
	want(t, other, quick, "1")
	hanging.open()
	for _, run := range held {
		wantResult(t, greedy, run, "64")
	}
}

func TestAtOnceBoundsASourceOfAnyKind(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"openapi", "mcp"} {
		t.Run(kind, func(t *testing.T) {
			home, full, call := newHome(t), newGate(), `tools.shop.orders.list()`
			var open atomic.Int64
			work := func() string {
				defer open.Add(-1)
				if n := open.Add(1); n > 4 {
					t.Errorf("%d calls at once", n)
				}
				full.hold(new(http.Request).WithContext(t.Context()))
				return "done"
			}
			if kind == "mcp" {
				call = `tools.shop.get()`
				home.Run("source", "add", "shop", listen(t, mcpHandler(work)), "--kind", "mcp", "--at-once", "4")
			} else {
				addShop(t, home, func(http.ResponseWriter, *http.Request) { work() }, "--at-once", "4")
			}
			client, _ := home.Stdio(harness.ClientOptions{})
			run := client.Execute(`return ` + many(30, call))
			full.await(t, 4)
			run = client.Resume(run.RunID) // time for a fifth
			full.open()
			wantResult(t, client, run, "30")
		})
	}
}

func TestAWriteThatWaitsTooLongIsNotSent(t *testing.T) {
	t.Parallel()
	home, hanging := newHome(t), newGate()
	addShop(t, home, func(_ http.ResponseWriter, r *http.Request) { hanging.hold(r) }, "--at-once", "1")
	client, _ := home.Stdio(harness.Accepting())
	first := client.Execute(`await tools.shop.orders.list(); return 1`)
	hanging.await(t, 1)
	home.Run("source", "set", "shop", "--timeout", "200ms")
	for _, call := range []string{`delete({id: 1})`, `get({id: 1})`} {
		run := end(client, client.Execute(`await tools.shop.orders.`+call))
		if run.ErrorName() != "LimitError" || string(run.Error.Fields["limit"]) != `"at-once"` || strings.Contains(run.String(), "mayHaveArrived") {
			t.Fatalf("got %v", run)
		}
		if strings.HasPrefix(call, "delete") {
			harness.WantWords(t, harness.JSON(run.Writes), `"outcome":"skipped"`)
		}
		harness.WantWords(t, run.Error.Message, "was not sent", "limit of 200ms", "takes 1 at once", "dotcall source set shop --at-once")
	}
	hanging.open()
	wantResult(t, client, first, "1")
	if n := hanging.held.Load(); n != 1 {
		t.Errorf("%d requests were sent", n)
	}
}

func TestAtOnceIsASettingOfTheSource(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	addShop(t, home, func(http.ResponseWriter, *http.Request) {}, "--at-once", "3")
	wantShown := func(n string) {
		t.Helper()
		harness.WantWords(t, strings.Join(strings.Fields(home.Run("source", "show", "shop")), " "), "at once "+n+" ")
	}
	wantShown("3")
	exported := home.Run("export")
	harness.WantWords(t, exported, "atOnce: 3")
	home.Run("source", "set", "shop", "--at-once", "7")
	home.Run("source", "refresh", "shop")
	wantShown("7")

	file := filepath.Join(home.Dir, "setup.yaml")
	write(t, file, exported)
	harness.WantWords(t, home.Run("apply", file), "atOnce")
	wantShown("3")
	write(t, file, strings.Replace(exported, "atOnce: 3", "atOnce: 0", 1))
	harness.WantWords(t, home.Try("", "apply", file).Stderr, "atOnce is a whole number from 1 up")
	harness.WantWords(t, home.Try("", "source", "set", "shop", "--at-once", "0").Stderr, "a whole number from 1 up")
	wantShown("3")
}
