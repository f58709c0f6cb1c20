package consent

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func plan(client *harness.Client, code string) harness.Run {
	return client.Call("execute", harness.Args{"code": code, "plan": true})
}

func TestAStandInHasTheShapeOfItsType(t *testing.T) {
	p := newPlace(t, rule("w.t.comment", deny, "args.id < 5"))
	run := plan(p.silent(), `await tools.w.t.old();
		const issue = await tools.w.t.create({repo: "a", body: {}});
		await tools.w.t.comment({repo: issue.extra.repo, id: issue.number, body: {text: "see #" + issue.number, labels: issue.labels.map(l => l.name), next: issue.number + 1}});
		console.log(issue.number);
		return [typeof issue.number, typeof issue.title, Array.isArray(issue.labels), issue.nothing === undefined, issue.number, {...issue}.title]`)
	harness.WantWords(t, run.String(), `"completed"`, `"result":["number","string",true,true,"⟦the number from write 1⟧","⟦the title from write 1⟧"]`,
		`{"repo":"⟦the extra.repo from write 1⟧","id":"⟦the number from write 1⟧","body":{"text":"see #⟦the number from write 1⟧","labels":["⟦the labels[0].name from write 1⟧"],"next":"⟦the number worked out from write 1⟧"}}`,
		`"logs":["⟦the number from write 1⟧"]`, "sure up to write 1. Then the script used ⟦the extra from write 1⟧", "nothing was written",
		"no condition could judge this call")
	harness.WantSent(t, p.Spy, "GET /old")
}

func TestAStandInWithNoTypeMayBeAnything(t *testing.T) {
	p := newPlace(t)
	run := plan(p.silent(), `const found = await tools.w.t.search({body: {}}), {status, body} = await tools.w.t.search({body: {}}, {response: true});
		for (const item of found.items) await tools.w.t.comment({repo: "a", id: item.id, body: {text: `+"`see ${found.links.html.trim()}`"+`}});
		await Promise.all(found.items.filter(item => item.open).map(item => tools.w.t.create({repo: item.owner.login, body: item})));
		return [status, body.id, found]`)
	harness.WantWords(t, run.String(), `"result":[200,"⟦the body.id from write 2⟧","⟦the answer from write 1⟧"]`,
		`"id":"⟦the items[0].id from write 1⟧","body":{"text":"see ⟦the links.html from write 1⟧"}`, `"body":"⟦the items[0] from write 1⟧"`, "sure up to write 2")
	harness.WantSent(t, p.Spy)
}

func TestAReadThatDependsOnAStandInIsNotSent(t *testing.T) {
	p := newPlace(t)
	run := plan(p.silent(), `const issue = await tools.w.t.create({repo: "a", body: {}});
		const lists = await Promise.all([{repo: issue.title}, {repo: "a", team: issue.number}, {repo: encodeURIComponent(issue.title)}].map(args => tools.w.t.list(args)));
		await tools.w.t.list({repo: "a"}, {query: {q: issue.title.toUpperCase()}});
		return lists[0].length`)
	harness.WantWords(t, run.String(), `"completed"`, "this read was not sent", "(4 calls)")
	harness.WantSent(t, p.Spy)
}

func TestARealIDIsNoStandIn(t *testing.T) {
	p := newPlace(t)
	const ids = `["1287391000010001501","739145678901234"]`
	run := plan(p.silent(), `await tools.w.t.create({repo: "a", body: {}}); await tools.w.t.list({repo: "a", state: `+ids+`.join()}); return `+ids)
	harness.WantWords(t, run.String(), `"result":`+ids)
	if sent := harness.Sent(p.Spy); len(sent) != 1 {
		t.Errorf("sent %v", sent)
	}
}

func TestAPlanSaysHowFarItIsSure(t *testing.T) {
	p := newPlace(t, rule("w.t.create", deny, "run.writes >= 3"))
	client, write := p.silent(), create("a", "{}")+";"
	if run := plan(client, write+write+"return 1"); len(run.Warnings) > 0 || len(run.Writes) != 2 {
		t.Errorf("writes whose answers aren't used gave %v", run)
	}
	for code, words := range map[string][]string{
		write + write + "await tools.w.t.old();" + write:                                    {"sure up to write 2. Then w.t.old read"},
		`if ((await tools.w.t.create({repo: "a", body: {}})).title === "x") ` + write + "1": {"sure up to write 1", "whether more writes follow"},
		`await tools.w.t.comment({id: (await tools.w.t.search({body: {}})).id})`:            {"ArgumentError", "repo", "this failure too"},
		strings.Repeat(write, 4): {"DeniedError", "when run.writes"},
	} {
		harness.WantWords(t, plan(client, code).String(), words...)
	}
}

func TestAFailedDryRunPointsToPlan(t *testing.T) {
	home, api := newHome(t)
	const code = `return (await tools.w.t.create({repo: "a", body: {}})).number`
	client, _ := home.Stdio(harness.ClientOptions{})
	harness.WantWords(t, client.Call("execute", harness.Args{"code": code, "dryRun": true}).Next, `"plan": true`)
	harness.WantWords(t, home.Try(code, "run", "--dry-run").Stderr, "--plan")
	harness.WantWords(t, home.Pipe(code, "run", "--plan"), "the number from write 1")

	// A plan that asks about a read can be rebuilt like any run.
	home.Run("policy", "set", "w.t.old", "ask")
	run := plan(client, `const {id} = await tools.w.t.search({body: {}}); await tools.w.t.old(); return id`)
	client.Session.Close()
	home.Run("approve", "--yes")
	harness.WantWords(t, home.Run("runs", run.RunID), "completed", "the id from write 1", "sure up to write 1")
	harness.WantSent(t, api.Spy, "GET /old")
}
