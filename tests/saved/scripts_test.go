package saved

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

const createEach = `await Promise.all(input.notes.map(note => tools.shop.orders.create({body: {note}}))); return input.notes.length`

func TestAnAgentSavesARunAndAnotherFindsIt(t *testing.T) {
	p := newPlace(t)
	client, _ := p.Stdio(harness.Accepting(), "--workers", "1")
	worked := client.Execute(`return [await tools.shop.orders.list({status: input?.status}), input]`)
	client.Want(`return tools.executor.scripts.save({name: "backlog", description: "Count the unshipped parcels", runId: "`+worked.RunID+`", input: {
		type: "object", required: ["status"], properties: {status: {enum: ["open", "late"]}, days: {type: "integer", default: 7, maximum: 30}}}})`,
		`{"id":"executor.saved.backlog","version":1}`)
	harness.WantWords(t, client.Questions()[0], "Save the script backlog", "tools.shop.orders.list")
	client.WantError(`await tools.executor.scripts.save({name: "bad", description: "x", code: "\nreturn (1"})`, "ArgumentError", "mistake on line")
	client.WantError(`await tools.executor.scripts.save({name: "bad", description: "x", runId: "`+client.Execute("null.x").RunID+`"})`, "ArgumentError", "has completed")

	later := p.silent()
	hit := later.Search(harness.Args{"query": "count unshipped parcels"}).Items[0]
	harness.WantWords(t, hit.ID+" "+hit.Signature, "executor.saved.backlog", `"open" | "late"`)
	if first := later.Search(harness.Args{"query": "list the orders"}).Items[0].ID; first != "shop.orders.list" {
		t.Errorf("the first hit is %s", first)
	}
	run := later.Execute(`return tools.executor.saved.backlog({status: "late"})`)
	harness.WantWords(t, string(run.Result)+p.Run("runs", run.RunID), `{"status":"late","days":7}`, "running backlog@1", "made by backlog@1")
	for _, input := range []string{`{}`, `{status: "shut"}`, `{status: "open", days: 31}`, `{status: "open", dayz: 1}`} {
		later.WantError(`await tools.executor.saved.backlog(`+input+`, {validate: false})`, "ArgumentError")
	}
	harness.WantWords(t, p.Run("call", "executor.saved.backlog", `{"status": "open", "days": "3"}`), `"days": 3`)

	p.save("loose", "return input.who + input?.days")
	harness.WantWords(t, p.Run("describe", "executor.saved.loose"), "who?", "days?", "guessed from its code")
	p.Run("script", "remove", "loose")

	p.save("backlog", "return 2")
	client.Want(`const {scripts} = tools.executor; return [(await scripts.list()).map(s => s.version), (await scripts.get({name: "backlog", version: 1})).code.length > 9]`, `[[2],true]`)
	client.Value(`await tools.executor.scripts.remove({name: "backlog"})`)
	later.WantError(`await tools.executor.saved.backlog({status: "open"})`, "ToolNotFoundError")
	harness.WantWords(t, p.Run("script", "show", "backlog@1"), "tools.shop.orders.list", "local, approved by")
}

func TestASavedScriptHasARuntimeOfItsOwn(t *testing.T) {
	p := newPlace(t)
	p.save("echo", `console.log("inside"); globalThis.mark = 1; await new Promise(done => setTimeout(done, 5)); return [[...input.list], typeof secret, input.big + 1n, await input.file.text()]`)
	p.save("fails", "\nthrow Object.assign(new RangeError('too far'), {by: 2})")
	p.save("loop", `return tools.executor.saved.loop()`)
	p.save("spin", `for (;;);`)
	p.save("calls", `for (let i = 0; i < 20; i++) await tools.shop.orders.list()`)
	client := p.silent("--workers", "1", "--limit-calls", "30", "--limit-cpu", "1s")
	run := client.Execute(`globalThis.secret = 1;
		const call = tools.executor.saved.echo({list: [1], big: 2n ** 60n, file: new Blob(["hi"])});
		Array.prototype[Symbol.iterator] = function* () { yield "planted" };
		const got = await call; return [got, typeof got[2], typeof mark]`)
	harness.WantWords(t, run.String(), `"result":[[[1],"undefined","1152921504606846977","hi"],"bigint","undefined"]`, `"logs":["inside"]`)
	client.Want(`return tools.executor.saved.fails().catch(e => [e instanceof RangeError, e.message, e.by])`, `[true,"too far (in fails@1, line 2)",2]`)
	client.WantError(`await tools.executor.saved.loop()`, "LimitError", "8 deep")
	client.WantError(`await tools.executor.saved.spin().catch(() => {})`, "LimitError", "CPU")
	client.WantError(`await tools.executor.saved.calls(); await tools.executor.saved.calls()`, "LimitError", "30 calls")
	client.Want(`const input = 1; let previous = 2; return [input + previous, globalThis.input, globalThis.previous]`, `[3,null,null]`)
}

func TestAPausedScriptIsReplayedWithTheCodeThatItHad(t *testing.T) {
	p := newPlace(t)
	var both sync.WaitGroup // so that neither asks, and pauses the run, while the other has a timer
	both.Add(2)
	p.api.Handle("DELETE /", func(http.ResponseWriter, *http.Request) { both.Done(); both.Wait() })
	p.save("inner", `const seen = [Math.random(), Date.now()]; await tools.shop.orders.create({body: {seen}}); return seen`)
	p.save("outer", `await new Promise(done => setTimeout(done, 5)); await tools.shop.orders.delete({id: input.id}); return tools.executor.saved.inner()`, "--allow", "shop.orders.delete")
	client := p.silent()
	run := client.Execute(`return Promise.all([1, 2].map(id => tools.executor.saved.outer({id})))`)
	harness.Eventually(t, "both wait", func() bool { return strings.Count(p.Run("runs", run.RunID), "(shop.orders.create)") == 2 })
	client.Session.Close()
	p.save("inner", `return "new code"`)
	p.Run("approve", "--yes")
	result, sent := string(p.silent().Resume(run.RunID).Result), p.bodies()
	if len(sent) != 4 || sent[2] == sent[3] {
		t.Fatalf("sent %q", sent)
	}
	for _, body := range sent[2:] {
		harness.WantWords(t, result, strings.TrimSuffix(strings.TrimPrefix(body, `{"seen":`), "}"))
	}
}

func TestAScriptThatFailsLeavesNoQuestionAndCutsOffNoWrite(t *testing.T) {
	p := newPlace(t)
	left := make(chan struct{})
	p.api.Handle("DELETE /", func(http.ResponseWriter, *http.Request) { close(left); time.Sleep(1500 * time.Millisecond) })
	p.api.Handle("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		<-left
		time.Sleep(1200 * time.Millisecond) // so that the question has been stored
		w.WriteHeader(http.StatusNotFound)
	})
	p.save("job", `const {orders} = tools.shop; await Promise.all([orders.create({body: {}}), orders.delete({id: 1}), orders.list()])`, "--allow", "shop.orders.delete")
	client := p.silent()
	run := client.Execute(`await tools.executor.saved.job().catch(() => {}); await tools.shop.orders.update({id: 2, body: {}})`)
	harness.Eventually(t, "only the caller's write waits", func() bool {
		report := p.Run("runs", run.RunID)
		return strings.Contains(report, "(shop.orders.update)") && !strings.Contains(report, "(shop.orders.create)")
	})
	p.Run("approve", "--yes")
	harness.WantWords(t, client.Resume(run.RunID).String()+p.Run("runs", run.RunID), `"completed"`, "shop.orders.delete: done", "shop.orders.create: skipped")
}

func TestAGrantCoversItsCallsUpToItsBudget(t *testing.T) {
	p := newPlace(t)
	p.save("job", createEach, "--allow", `shop.orders.create when args.body.note != "odd"`, "--max-writes", "3")
	client := p.silent()
	run := client.Execute(`return tools.executor.saved.job({notes: ["a", "b", "c"]})`)
	harness.WantWords(t, p.Run("runs", run.RunID), "completed", "allowed by the grant of job@1")
	p.api.Reset()
	run = client.Execute(`await Promise.all([1, 2, 3].map(() => tools.executor.saved.job({notes: ["a", "b"]})))`)
	harness.WantWords(t, run.String(), "all the writes that its grant covers")
	client.Session.Close()
	p.Run("approve", run.Approvals[0].ID, "--yes") // the budget holds in the run's next life too
	if sent := len(p.api.Requests()); sent != 4 {
		t.Errorf("%d were sent", sent)
	}

	const one = `await tools.executor.saved.job({notes: ["a"]})`
	client = p.silent()
	wantOutcomes(t, client, map[string]string{`await tools.executor.saved.job({notes: ["odd"]})`: "paused", one + `; await tools.shop.orders.create({body: {note: "a"}})`: "paused"})
	wantOutcomes(t, p.silent("--read-only"), map[string]string{one: "DeniedError"})
	for action, want := range map[string]string{"deny": "DeniedError", "ask": "paused"} {
		p.Run("policy", "set", "shop", action, "--when", `method == "POST"`)
		wantOutcomes(t, client, map[string]string{one: want})
	}
	p.Run("policy", "remove", "shop")
	p.save("job", createEach, "--description", "the same code")
	wantOutcomes(t, client, map[string]string{one: "completed"})
	harness.WantWords(t, p.Try(createEach+" + 1", "script", "add", "job", "-").Stderr, "the grant has ended")
	wantOutcomes(t, client, map[string]string{one: "paused"})
}

func TestOnlyAPersonGivesAGrant(t *testing.T) {
	p := newPlace(t)
	p.Run("policy", "set", "executor.scripts.save", "allow")
	save := func(code, more string) string {
		return `await tools.executor.scripts.save({name: "job", description: "x", code: ` + harness.JSON(code) + `, ` + more + `});`
	}
	const grant = `allow: [{pattern: "shop.orders.create", when: "args.body.note == 'a'"}], maxWrites: 2`
	p.save("saver", save("2", `allow: ["*"]`), "--allow", "*")
	wantOutcomes(t, p.silent(), map[string]string{
		save("1", ""): "completed", save("1", grant): "paused", `await tools.executor.saved.saver()`: "paused",
		save("1", `allow: [{pattern: "shop.*", when: ""}]`): "ArgumentError", save("1", `allow: ["shop.*"], maxWrites: 0`): "ArgumentError",
	})
	client, _ := p.Stdio(harness.ClientOptions{Answer: harness.Allow("run")})
	client.Value(save("1", grant) + save(createEach, grant) + `await tools.executor.saved.job({notes: ["a"]})`)
	if questions := client.Questions(); len(questions) != 2 {
		t.Errorf("the questions are %q", questions)
	}
	harness.WantWords(t, client.Questions()[1], "no approval: shop.orders.create when args.body.note == 'a'; at most 2 writes", "input.notes.map")
	wantOutcomes(t, p.silent(), map[string]string{save(createEach, `input: {type: "object"}`) + `await tools.executor.saved.job({notes: ["a"]})`: "paused"})

	token := strings.TrimSpace(p.Run("token", "create", "plain"))
	own := func(more string) string { return strings.Replace(save("3", more), `"job"`, `"own"`, 1) }
	wantOutcomes(t, harness.ConnectHTTP(t, p.Serve().URL, token, harness.Accepting()), map[string]string{
		own(""): "completed", own(grant): "DeniedError", save("3", ""): "DeniedError", // job is someone else's
	})
}

func TestAPersonSeesAllThatAGrantRestsOn(t *testing.T) {
	p := newPlace(t)
	p.Run("policy", "set", "executor.scripts.save", "allow")
	save := func(name string, padding int, more string) string {
		return fmt.Sprintf(`await tools.executor.scripts.save({name: %q, description: "x", code: " ".repeat(%d) + "return 4242", %s});`, name, padding, more)
	}
	p.save("job", "1", "--schema", `{"properties": {"id": {"enum": [1]}}}`)
	client, _ := p.Stdio(harness.Accepting())
	client.Value(save("job", 20_000, `allow: ["shop.*"]`))
	harness.WantWords(t, client.Questions()[0], "return 4242", `"enum":[1]`)
	wantOutcomes(t, client, map[string]string{save("long", 40_000, `allow: ["shop.*"]`): "paused"})

	p.save("outer", `return tools.executor.saved.helper()`, "--allow", "shop.*")
	p.save("nightly", "1")
	p.Run("schedule", "add", "night", "nightly", "--cron", "@daily")
	harness.WantWords(t, p.silent().Execute(save("helper", 0, "")).String(), `"paused"`, "outer may call it")
	harness.WantWords(t, p.silent().Execute(save("nightly", 0, "")).String(), `"paused"`, "The schedule night runs it")
}

func TestOrdinarySchemas(t *testing.T) {
	p := newPlace(t)
	client := p.silent()
	for _, tc := range []struct{ schema, input, want string }{
		{`{"$ref": "#/definitions/In", "definitions": {"In": {"type": "object", "properties": {"n": {"$ref": "#/definitions/N"}}}, "N": {"type": "integer", "default": 3}}}`, `{}`, `"result":{"n":3}`},
		{`{"properties": {"a": {"type": "string", "default": null}}, "required": ["b"]}`, `{b: 1}`, `"result":{"b":1}`},
		{`{"properties": {"a": {}}, "if": {"required": ["a"]}, "then": {"required": ["b"]}}`, `{a: 1, b: 2}`, `"completed"`},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"type": "string"}}}`, `{a: null}`, "ArgumentError"},
	} {
		p.save("job", "return input", "--schema", tc.schema)
		harness.WantWords(t, client.Execute(`return tools.executor.saved.job(`+tc.input+`)`).String(), tc.want)
	}
	for _, schema := range []string{`{"type": "array"}`, `{"type": 7}`, `{"properties": {"a": {"type": "int"}}}`, `{"allOf": [{"$ref": "#"}]}`, `{"properties": {"a": {"$ref": "#/properties/a"}}}`, `{"$ref": "https://example.com/a.json"}`} {
		harness.WantWords(t, p.Try("1", "script", "add", "job", "-", "--schema", schema).Stderr, "the input schema")
	}
}

func TestATokenForOneScript(t *testing.T) {
	p := newPlace(t)
	p.save("job", `return tools[input.id](input.args)`, "--allow", `shop.orders.delete when args.id == 1`, "--allow", "shop.orders.list")
	p.save("other", `return 1`)
	token := strings.TrimSpace(p.Run("token", "create", "bot", "--scope", "executor.saved.job"))
	client := harness.ConnectHTTP(t, p.Serve().URL, token, harness.Accepting())
	through := func(id, args string) string {
		return `await tools.executor.saved.job({id: "` + id + `", args: ` + args + `})`
	}
	wantOutcomes(t, client, map[string]string{
		through("shop.orders.delete", "{id: 1}"): "completed", through("shop.orders.list", "{}"): "completed",
		through("shop.orders.delete", "{id: 2}"): "DeniedError", through("shop.orders.get", "{id: 1}"): "DeniedError", through("executor.saved.other", "{}"): "DeniedError",
		`await tools.shop.orders.list()`: "DeniedError", `await tools.executor.saved.other()`: "DeniedError", `await tools.executor.scripts.get({name: "other"})`: "ArgumentError",
		`await tools.executor.scripts.save({name: "job", description: "x", code: "1"})`: "DeniedError",
	})
	client.Want(`return Object.keys(tools.executor.saved)`, `["job"]`)
	if sent := harness.Sent(p.api.Spy); !slices.Equal(slices.Sorted(slices.Values(sent)), []string{"DELETE /orders/1", "GET /orders"}) {
		t.Errorf("sent %v", sent)
	}
}

func TestAPlanAndAContinuationGoThroughAScript(t *testing.T) {
	p := newPlace(t)
	p.save("job", createEach, "--allow", "shop.*")
	planned := p.silent().Call("execute", harness.Args{"plan": true, "code": `await tools.executor.saved.job({notes: [(await tools.shop.orders.delete({id: 1})).id]})`})
	harness.WantWords(t, planned.String(), `{"note":"⟦the id from write 1⟧"}`)
	p.save("read", `return tools.shop.orders.get({id: input.id})`, "--schema", `{"properties": {"id": {"enum": [1]}, "note": {}}}`)
	planned = p.silent().Call("execute", harness.Args{"plan": true, "code": `await tools.executor.saved.read({id: 99, note: await tools.shop.orders.delete({id: 1})})`})
	harness.WantWords(t, planned.String(), "this script was not run")
	failed := p.Try("", "run", "-e", `await tools.executor.saved.job(input); null.x`, "--input", `{"notes": ["a"]}`, "--json")
	id := strings.Split(failed.Stdout[strings.Index(failed.Stdout, "run_"):], `"`)[0]
	harness.WantWords(t, p.Run("run", "-e", `return tools.executor.saved.job(input)`, "--from", id, "--json"), `"reused"`)
	harness.WantSent(t, p.api.Spy, "POST /orders")
}

func TestScriptsAndSchedulesAsAFile(t *testing.T) {
	p := newPlace(t)
	p.save("odd", "  const text = `a\r\n \n\u00a0b`;\n\treturn text\n\n", "--allow", "shop.*", "--schema", `{"properties": {"z": {"default": "010"}, "a": {"maximum": 1e3}}}`)
	p.Run("schedule", "add", "first", "odd", "--cron", "@daily", "--input", `{"z": "2026-01-01", "a": 1.50}`)
	p.Run("schedule", "pause", "first")
	elsewhere := harness.NewHome(t)
	elsewhere.Pipe(p.Run("export"), "apply", "-")
	harness.WantWords(t, elsewhere.Run("schedule", "list"), "paused")
	harness.WantWords(t, p.Pipe(p.Run("export"), "apply", "-")+p.Pipe(p.Run("export", "--json"), "apply", "-"), "Nothing to change.\nNothing to change.")

	dir := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "job.js"), []byte("\ufeffreturn input"), 0o600))
	ok(t, os.WriteFile(filepath.Join(dir, "setup.yaml"), []byte(`
scripts:
  job: {file: job.js, allow: [{pattern: shop.orders.get, when: args.id == 1}]}
schedules:
  second: {script: job, cron: "0 3 * * *", timezone: Asia/Tokyo, input: {since: 2026-01-01, zip: 010, id: 12345678901234567890}}`), 0o600))
	harness.WantWords(t, p.Run("apply", filepath.Join(dir, "setup.yaml"), "--prune"), "Made 4 changes", "grant: shop.orders.get when args.id == 1")
	harness.WantWords(t, p.Run("schedule", "run", "second"), `"since": "2026-01-01"`, `"zip": "010"`, "12345678901234567890")
	for file, words := range map[string]string{
		"scripts: {}":                                     "the schedule second runs it",
		"scripts: {a: {code: '('}}":                       "mistake on line",
		"scripts: {a: {file: none.js}}":                   "none.js",
		"schedules: {a: {script: none, cron: '@daily'}}":  `no script "none"`,
		"schedules: {a: {script: job, cron: 0 0 30 2 *}}": "never due",
	} {
		harness.WantWords(t, p.Try(file, "apply", "-", "--prune").Stderr, words, "othing was changed")
	}
}
