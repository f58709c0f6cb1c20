package durable

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func newOpenPlace(t *testing.T) place {
	p := newPlace(t, "DOTCALL_LIMIT_WAIT=300ms")
	p.Run("policy", "set", "shop.*", "allow")
	return p
}

// crashDuring starts a script on a server, and kills that while a request hangs. The route then answers again.
func (p place) crashDuring(route, code string) harness.Run {
	served, arrived := p.Serve(), p.hang(route)
	run := served.Connect(harness.ClientOptions{}).Execute(code)
	<-arrived
	kill(p.t, served)
	p.api.JSON(route, http.StatusOK, "again")
	return run
}

func (p place) collectOnServer(run harness.Run) harness.Run {
	served := p.Serve()
	harness.Eventually(p.t, "the run ends with no one asking for it", func() bool { return strings.Contains(served.Stderr.String(), "run ended") })
	return served.Connect(harness.ClientOptions{}).Resume(run.RunID)
}

func TestARestartedServerFinishesItsRuns(t *testing.T) {
	p := newOpenPlace(t)
	p.api.JSON("DELETE /orders/1", http.StatusConflict, nil)
	run := p.crashDuring("DELETE /orders/3", `const seen = [];
		for (const id of [1, 2, 3, 4]) seen.push(await tools.shop.orders.delete({id}).catch(e => e.status ?? [e.name, e.mayHaveArrived]));
		return seen`)
	harness.WantWords(t, p.Run("runs", run.RunID), "running") // looking at it ends nothing
	wantResult(t, p.collectOnServer(run), `[409,{"ok":true},["NetworkError",true],{"ok":true}]`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/3", "DELETE /orders/4")
	if call := p.report(run.RunID).Calls[2]; call.Outcome != "unknown" || call.Method != http.MethodDelete || call.Decision != "allowed" {
		t.Errorf("the write that was in flight is now %+v", call)
	}
}

// The log ends before the answer to the last write, which is stored with the write.
func TestAWriteThatEndedJustBeforeTheCrashGivesItsAnswer(t *testing.T) {
	p := newOpenPlace(t)
	p.api.JSON("DELETE /orders/1", http.StatusOK, "first")
	run := p.crashDuring("GET /orders", `return [await tools.shop.orders.delete({id: 1}), await tools.shop.orders.list()]`)
	wantResult(t, p.collectOnServer(run), `["first","again"]`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "GET /orders", "GET /orders")
}

func TestARunThatHadOnlyReadStartsAgain(t *testing.T) {
	p := newOpenPlace(t)
	run := p.crashDuring("GET /orders", `console.log("once"); await tools.shop.orders.get({id: 1}); return tools.shop.orders.list()`)
	harness.WantWords(t, p.collectOnServer(run).String(), `"result":"again","logs":["once"]`)
}

func TestARunThatKeepsKillingItsProcessStops(t *testing.T) {
	p := newOpenPlace(t)
	run := p.crashDuring("GET /orders", `await tools.shop.orders.delete({id: 1}); await tools.shop.orders.list()`)
	arrived := p.hang("GET /orders")
	for range runs.MaxTakeovers {
		served := p.Serve()
		<-arrived
		kill(t, served)
	}
	wantFailure(t, p.collectOnServer(run), "InterruptedError", "4 dotcall processes in turn", `"outcome":"done"`)
}

func TestARunThatNoProcessTakesUpIsClosedInTheEnd(t *testing.T) {
	p := newOpenPlace(t)
	run := p.crashDuring("GET /orders", `await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1})`)
	p.alter(`UPDATE runs SET due = due - 8 * 86400 * 1000000`)
	wantFailure(t, p.collectOnServer(run), "InterruptedError", "in time")
	harness.WantSent(t, p.api.Spy, "GET /orders")
}

func TestClosingTheEditorStopsARunThatIsAtWork(t *testing.T) {
	p := newPlace(t, "DOTCALL_LIMIT_WAIT=1s")
	arrived := p.hang("DELETE /orders/2")
	client, process := p.Stdio(harness.Accepting())
	run := client.Execute(`for (const id of [1, 2, 3]) await tools.shop.orders.delete({id}).catch(() => {})`)
	for len(arrived) == 0 {
		client.Resume(run.RunID)
	}
	ok(t, process.Kill())
	client.Session.Close()
	p.Serve()
	wantFailure(t, collect(t, p.editor(), run.RunID), "InterruptedError", `"outcome":"unknown"`, `\"from\"`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2")
}

// addKeyedShop replaces the shop with one whose create wants an idempotency key.
func (p place) addKeyedShop() {
	p.Pipe(strings.Replace(harness.Shop(p.api.URL), "operationId: create",
		"operationId: create\n      parameters: [{name: Idempotency-Key, in: header, required: true, schema: {type: string, default: same}}]", 1), "source", "add", "shop", "-")
}

func (p place) keys() (keys []string) {
	for _, request := range p.api.Requests() {
		keys = append(keys, request.Header.Get("Idempotency-Key"))
	}
	return keys
}

func TestEachWriteGetsAKeyOfItsOwnUnlessTheScriptGivesOne(t *testing.T) {
	p := newPlace(t)
	p.addKeyedShop()
	run := p.pause(`const {create} = tools.shop.orders;
		await create({body: {}}); await create({body: {}});
		await create({body: {}, "Idempotency-Key": "mine"}); await create({body: {}}, {headers: {"idempotency-key": "also"}})`)
	shown := p.Try("", "approve").Stdout
	wantCompleted(t, p.finish(run))
	keys, uuid := p.keys(), regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	if !uuid.MatchString(keys[0]) || !strings.Contains(shown, keys[0]) || keys[1] == keys[0] || keys[2] != "mine" || keys[3] != "also" {
		t.Errorf("the keys are %q, after the question\n%s", keys, shown)
	}
}

func TestOnlyAWriteWithOurKeyIsSentAgain(t *testing.T) {
	t.Parallel()
	const ours = `return tools.shop.orders.create({body: {}})`
	for name, tc := range map[string]struct {
		code      string
		meanwhile func(place)
		sent      int
		want      string
	}{
		"ours":               {ours, func(place) {}, 2, `"result":"again"`},
		"the script's":       {`return tools.shop.orders.create({body: {}, "Idempotency-Key": "mine"})`, func(place) {}, 1, `"outcome":"unknown"`},
		"now denied":         {ours, func(p place) { p.Run("policy", "set", "shop.*", "deny") }, 1, `"outcome":"unknown"`},
		"no longer declared": {ours, func(p place) { p.Run("source", "add", "shop", p.api.ShopURL()) }, 1, `"outcome":"unknown"`},
		"still in progress":  {ours, func(p place) { p.api.JSON("POST /orders", http.StatusConflict, nil) }, 2, `"outcome":"unknown"`},
		"long ago": {ours, func(p place) {
			p.alter(`UPDATE calls SET record = json_set(record, '$.started', '2020-01-01T00:00:00Z')`)
		}, 1, `"outcome":"unknown"`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newOpenPlace(t)
			p.addKeyedShop()
			run := p.crashDuring("POST /orders", tc.code)
			tc.meanwhile(p)
			harness.WantWords(t, p.collectOnServer(run).String(), tc.want)
			if keys := p.keys(); len(keys) != tc.sent || keys[0] != keys[len(keys)-1] {
				t.Errorf("the keys are %q", keys)
			}
		})
	}
}
