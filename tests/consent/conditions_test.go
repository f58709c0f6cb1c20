package consent

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const allow, ask, deny = toolsproxy.Allow, toolsproxy.Ask, toolsproxy.Deny

func create(repo, body string) string {
	return fmt.Sprintf(`await tools.w.t.create({repo: %q, body: %s})`, repo, body)
}

func TestAConditionNarrowsItsRule(t *testing.T) {
	p := newPlace(t, rule("w.t.create", allow, `args.repo == "web" && args.body.amount < 100`), rule("w.t.create", deny, `args.repo == "infra"`))
	client := p.silent()
	wantOutcomes(t, client, map[string]string{
		create("web", "{amount: 99.5}"): "completed", create("web", "{amount: 99}"): "completed", create("web", `{amount: "99"}`): "completed",
		create("web", "{amount: 100}"): "paused", create("web", "{amount: 1e30}"): "paused", create("web", "{amount: 10n ** 19n}"): "paused",
		create("web", "{}"): "paused", create("web", "{amount: null}"): "paused", create("web", "{amount: [1]}"): "paused", create("web", `{amount: "1e9"}`): "paused",
		create("web", "{amount: 1, Amount: 500}"): "paused", create("WEB", "{amount: 1}"): "paused", create("other", "{amount: 1}"): "paused",
		`await tools.w.t.create({repo: "web", body: {amount: 1}}, {query: {amount: 500}})`: "paused",
	})
	denied := client.WantError(create("infra", "{}"), "DeniedError", `when args.repo == "infra"`, "its condition holds", `args.body.amount < 100`)
	if call := p.report(denied).Calls[0]; call.DecidedBy != `rule w.t.create when args.repo == "infra"` {
		t.Errorf("the journal has %+v", call)
	}
	harness.WantWords(t, client.Execute(create("web", "{}")).Approvals[0].Reason, "doesn't meet the condition", "amount < 100")
	harness.WantWords(t, harness.JSON(client.Search(harness.Args{"source": "w"})), "w.t.create")
}

func TestTheOrderOfRules(t *testing.T) {
	t.Parallel()
	forLocal := func(r toolsproxy.Rule) toolsproxy.Rule { r.Caller = "local"; return r }
	for name, tc := range map[string]struct {
		rules []toolsproxy.Rule
		want  string
	}{
		"a guard beats a more literal allow":    {[]toolsproxy.Rule{rule("*", ask, "true"), forLocal(rule("w.t.create", allow, "true"))}, "paused"},
		"a guard that doesn't hold is no rule":  {[]toolsproxy.Rule{rule("w.t.create", ask, "false"), rule("*", allow, "")}, "completed"},
		"a guard that can't be checked applies": {[]toolsproxy.Rule{rule("*", ask, "args.nothing > 1"), rule("w.t.create", allow, "")}, "paused"},
		"so does a deny":                        {[]toolsproxy.Rule{rule("*", deny, "args.nothing > 1")}, "DeniedError"},
		"a condition beats none":                {[]toolsproxy.Rule{rule("w.*", ask, ""), rule("w.*", allow, "true")}, "completed"},
		"a caller beats none":                   {[]toolsproxy.Rule{rule("w.*", allow, ""), forLocal(rule("w.*", ask, ""))}, "paused"},
		"a more literal pattern beats both":     {[]toolsproxy.Rule{rule("w.t.create", ask, ""), forLocal(rule("w.*", allow, "true"))}, "paused"},
		"a deny has no exceptions":              {[]toolsproxy.Rule{rule("w.*", deny, ""), forLocal(rule("w.*", allow, "true"))}, "DeniedError"},
		"another caller's rule doesn't count":   {[]toolsproxy.Rule{{Pattern: "w.*", Action: deny, Caller: "ci"}}, "paused"},
		"the other variables": {[]toolsproxy.Rule{
			rule("*", allow, `tool == "w.t.create" && method == "POST" && path == "/a b/issues" && caller == "local" && run.sources == []`),
		}, "completed"},
		"a costly condition fails closed": {[]toolsproxy.Rule{rule("*", allow, `args.body.list.all(a, args.body.list.all(b, a + b >= 0))`)}, "paused"},
	} {
		t.Run(name, func(t *testing.T) {
			wantOutcomes(t, newPlace(t, tc.rules...).silent(), map[string]string{create("a b", "{list: Array(2000).fill(1)}"): tc.want})
		})
	}
}

func TestOnlyADenyWithNoConditionHidesATool(t *testing.T) {
	p := newPlace(t, toolsproxy.Rule{Pattern: "w.t.create", Action: deny, Caller: "ci"}, rule("w.t.list", deny, "true"))
	p.withToken(admin.Token{Name: "ci"}, harness.ClientOptions{}).Want(`return Object.keys(tools.w.t)`, `["comment","list","old","search"]`)
	p.silent().Want(`return Object.keys(tools.w.t).length`, "5")
}

func TestATokenForOneRepository(t *testing.T) {
	p := newPlace(t)
	client := p.withToken(admin.Token{Name: "bot", Scope: toolsproxy.Scope{When: `args.repo == "web"`, AddSources: true}}, harness.Accepting())
	client.Value(create("web", "{}"))
	client.WantError(create("infra", "{}"), "DeniedError", "allows only calls for which `args.repo == \"web\"` holds")
	client.WantError(`await tools.w.t.search({body: {}})`, "DeniedError", "the call has no repo")
	// A document of its own could call the same route, with repo as an argument that goes nowhere.
	client.WantError(`await tools.executor.openapi.addSource(`+harness.JSON(harness.Args{"namespace": "again", "spec": tracker(origin)})+`)`, "DeniedError")
	long := client.Execute(`return "x".repeat(30000)`)
	client.Want(`return (await tools.executor.runs.result({runId: "`+long.RunID+`"})).length`, "30000")
	harness.WantSent(t, p.Spy, "POST /web/issues")
}

func TestEveryPageIsJudged(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		rule       toolsproxy.Rule
		next, want string
		sent       int
	}{
		"within the condition":        {rule("w.*", deny, `args.repo != "web"`), "/web/issues?page=2", `"result":[1,2]`, 2},
		"to another repository":       {rule("w.*", deny, `args.repo != "web"`), "/infra/issues?page=2", "DeniedError", 1},
		"to another path":             {rule("w.*", deny, `path.startsWith("/admin")`), "/admin/users/all?page=2", "DeniedError", 1},
		"with another argument":       {rule("w.*", deny, `has(args.state) && args.state == "secret"`), "/web/issues?page=2&state=secret", "DeniedError", 1},
		"past a page":                 {rule("w.*", deny, `has(args.page) && args.page > 1`), "/web/issues?page=2", "DeniedError", 1},
		"into a guard":                {rule("w.*", ask, `has(args.page)`), "/web/issues?page=2", "needs an approval", 1},
		"under the list's other name": {rule("w.*", deny, `args.repo != "web"`), "/repositories/7/issues?page=2", "sent to the first page's route", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlace(t, tc.rule)
			p.Spy.Handle("GET /", func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				if r.URL.Query().Has("page") {
					fmt.Fprint(w, "[2]")
					return
				}
				w.Header().Set("Link", "<"+tc.next+`>; rel="next"`)
				fmt.Fprint(w, "[1]")
			})
			harness.WantWords(t, p.silent().Execute(`return tools.w.t.list({repo: "web"}, {all: true})`).String(), tc.want)
			if sent := harness.Sent(p.Spy); len(sent) != tc.sent || !strings.HasPrefix(sent[len(sent)-1], "GET /web/issues") {
				t.Errorf("sent %v", sent)
			}
		})
	}
}

const fifty = `return (await Promise.allSettled(Array.from({length: 50}, (_, i) => tools.w.t.create({repo: "a", body: {i}})))).filter(r => r.value).length`

func TestAWriteBudgetHoldsForConcurrentWrites(t *testing.T) {
	t.Parallel()
	t.Run("deny", func(t *testing.T) {
		p := newPlace(t, rule("w.*", allow, ""), rule("w.t.create", deny, "run.writes >= 10"))
		p.silent().Want(fifty, "10")
	})
	t.Run("allow", func(t *testing.T) {
		p := newPlace(t, rule("w.t.create", allow, "run.writes < 10"))
		p.Connect(t, harness.ClientOptions{Answer: harness.Say("decline")}).Want(fifty, "10")
	})
	t.Run("a guard, after an answer for the run", func(t *testing.T) {
		p := newPlace(t, rule("w.*", ask, "run.writes >= 10"))
		client := p.silent()
		run := client.Execute(fifty)
		p.decide(runs.Decision{Ruling: runs.Approved, Span: runs.ForRun}, run.Approvals[0])
		harness.Eventually(t, "the guard asks", func() bool {
			pending, err := p.Runs().Pending(t.Context())
			ok(t, err)
			return len(pending) >= 39 && strings.Contains(pending[len(pending)-1].Reason, "run.writes >= 10")
		})
		if sent := len(p.Spy.Requests()); sent > 11 { // the one that was approved by itself may come after the tenth
			t.Errorf("%d were sent", sent)
		}
	})
}

func TestABudgetCountsAcrossARestart(t *testing.T) {
	home, api := newHome(t)
	home.Run("policy", "set", "w.t.create", "allow", "--when", "run.writes < 2")
	home.Run("policy", "set", "w.t.search", "deny", "--when", `"w" in run.sources`)
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(`for (const i of [1, 2, 3, 4]) await tools.w.t.create({repo: "a", body: {i}}); await tools.w.t.search({body: {}})`)
	client.Session.Close()
	home.Run("approve", "--yes")
	if sent := len(api.Requests()); sent != 3 {
		t.Errorf("%d were sent", sent)
	}
	home.Run("approve", "--yes")
	harness.WantWords(t, home.Run("runs", run.RunID), `denied by rule w.t.search when "w" in run.sources`)
}

func TestWhatWasReadDecidesWhereItMayGo(t *testing.T) {
	home, _ := newHome(t)
	web := harness.NewUpstream(t)
	home.Pipe(tracker(web.URL), "source", "add", "web", "-")
	home.Run("policy", "set", "web.*", "ask", "--when", `"w" in recent.sources`)
	one, _ := home.Stdio(harness.ClientOptions{})
	two, _ := home.Stdio(harness.ClientOptions{})
	const send = `await tools.web.t.old()`
	two.Value(send)
	read := one.Execute(`await tools.w.t.old(); return "x".repeat(30000)`)
	harness.WantWords(t, two.Execute(send).String(), `"paused"`, `in recent.sources`, "its condition holds")
	home.Serve().Connect(harness.ClientOptions{}).Value(send) // another caller

	// An hour later, only the kept result still holds what was read.
	_, err := home.Database().Exec(`UPDATE recent_sources SET answered = answered - 3700 * 1000000`)
	ok(t, err)
	two.Value(send)
	wantOutcomes(t, two, map[string]string{`await tools.executor.runs.result({runId: "` + read.RunID + `"}); ` + send: "paused"})
	if sent := len(web.Requests()); sent != 3 {
		t.Errorf("%d were sent", sent)
	}
}

func TestAnAnswerIsWithheldIfItsSourceCannotBeNoted(t *testing.T) {
	home, _ := newHome(t)
	home.Run("policy", "set", "web.*", "ask", "--when", `"w" in recent.sources`)
	_, err := home.Database().Exec(`CREATE TRIGGER full BEFORE INSERT ON recent_sources BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	ok(t, err)
	harness.WantWords(t, home.Try("", "call", "w.t.old").Stderr, "its answer is withheld", "the disk is full")
}

func TestConditionsAtTheCommandLine(t *testing.T) {
	home, _ := newHome(t)
	for when, words := range map[string][]string{
		`args.repo == "x" && arg.id == 1`:        {"column 21", "'arg'", "\n" + strings.Repeat(" ", 22) + "^"},
		`args.repo = "x"`:                        {"column 11"},
		`run.write > 1`:                          {"run.writes"},
		`method`:                                 {"true or false"},
		`path.matches("(")`:                      {"column 14"},
		`method == 1`:                            {"no matching overload"},
		` `:                                      {"is empty"},
		strings.Repeat("true && ", 300) + "true": {"the most is"},
	} {
		for _, args := range [][]string{{"policy", "set", "w.*", "allow"}, {"token", "create", "bot"}} {
			out := home.Try("", append(args, "--when", when)...)
			if harness.WantWords(t, out.Stderr, words...); out.Code == 0 {
				t.Errorf("%v took %s", args, when)
			}
		}
	}
	harness.WantWords(t, home.Try("", "policy", "set", "w.t.create", "deny", "--when", `has(args.amount)`, "--caller", "bot").Stderr, "args.body.amount", "no caller token:bot")
	home.Run("token", "create", "bot", "--when", `args.repo != "secret"`)
	home.Run("policy", "set", "w.t.create", "allow", "--when", `args.repo == "web"`)
	harness.WantWords(t, home.Run("policy", "list")+home.Run("token", "list"), "token:bot", `args.repo == "web"`, `when args.repo != "secret"`)
	harness.WantWords(t, home.Run("policy", "check", "w.t.create"), ": ask", "Depending on the call", `args.repo == "web"`)
	harness.WantWords(t, home.Run("policy", "check", "w.t.create", `{"repo": "web"}`), `: allow, by the rule w.t.create when args.repo == "web"`)
	harness.WantWords(t, home.Run("policy", "check", "w.t.create", `{"repo": "secret"}`, "--caller", "bot"), ": deny", "token allows only")

	exported := home.Run("export")
	harness.WantWords(t, home.Pipe(exported, "apply", "-", "--prune")+home.Pipe(home.Run("export", "--json"), "apply", "-"), "Nothing to change.\nNothing to change.")
	harness.WantWords(t, home.Try("", "policy", "remove", "w.t.create").Stderr, "has 2 rules")
	home.Run("policy", "remove", "w.t.create", "--when", `has(args.amount)`, "--caller", "bot")
	home.Run("policy", "remove", "w.t.create")
	harness.WantWords(t, home.Pipe(exported, "apply", "-"), "Made 2 changes")
	harness.WantWords(t, home.Pipe("policy:\n  w.t.create: {action: ask, when: args.repo == 'web'}", "apply", "-", "--prune"), "Made 3 changes")
	for file, words := range map[string]string{
		"policy:\n  w:\n    - ask\n    - {action: allow, when: arg.x}": "line 4: the condition has a mistake",
		"policy:\n  w:\n    action: allow\n    when:":                  "line 4: when is empty",
		"policy:\n  w: [ask, allow]":                                   "same condition and caller",
	} {
		harness.WantWords(t, home.Try(file, "apply", "-").Stderr, words)
	}
}
