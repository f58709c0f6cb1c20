package consent

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestABatchIsSummarised(t *testing.T) {
	p := newPlace(t)
	client := p.Connect(t, harness.ClientOptions{Answer: harness.Say("decline")})
	client.Execute(`await Promise.all([
		...Array.from({length: 120}, (_, i) => tools.w.t.create({repo: i === 77 ? "infra" : "web", body: {
			title: i === 30 ? "Drop\u202e everything" : "Issue " + i, state: "open", amount: i === 9 ? 1e6 : i, to: i === 5 ? "eve@evil.example" : "u" + i + "@acme.example",
			text: "x".repeat(500) + (i === 40 ? "the odd end" : ""), ...i === 100 && {admin: true},
		}})),
		...[1, 2].map(id => tools.w.t.comment({repo: "web", id, body: Object.fromEntries(Array.from({length: 150}, (_, i) => ["field" + i, id]))})),
	])`)
	questions := client.Questions()
	if len(questions) != 1 || len(questions[0]) > 3000 {
		t.Fatalf("the questions are %q", questions)
	}
	harness.WantWords(t, questions[0], "122 things", "120 × w.t.create", "2 × w.t.comment", `"infra" in no. 78`, `Drop\u202e everything`, "to 1000000",
		"eve@evil.example", "the odd end", "true in no. 101", "more fields", "`dotcall approve` and the console")
}

func TestTheOddOneOutIsShown(t *testing.T) {
	p := newPlace(t)
	client := p.Connect(t, harness.ClientOptions{Answer: harness.Say("decline")})
	for value, want := range map[string]string{
		`i === 3 ? 1000000 : i > 100 ? i - 90 : 10`:                                              "1000000",
		`i === 50 ? "eve@evil.example" : "u" + i + (i % 2 ? "@acme.example" : "@acme.test")`:     "eve@evil.example",
		`i === 3 ? "eve@evil.example" : i > 100 ? "u" + i + "@acme.example" : "me@acme.example"`: "eve@evil.example",
		`i === 50 ? "infra" : i === 90 ? "docs" : "vwxyz"[i % 5]`:                                "infra",
		`"https://" + (i === 50 ? "evil" : "acme") + ".example/" + "x".repeat(i)`:                "evil.example",
	} {
		client.Execute(`await Promise.all(Array.from({length: 120}, (_, i) => tools.w.t.create({repo: "web", body: {value: ` + value + `}})))`)
		harness.WantWords(t, client.Questions()[len(client.Questions())-1], want)
	}
}

func TestNoQuestionIsLongerThan3000(t *testing.T) {
	p := newPlace(t)
	for i := range 30 {
		p.add(fmt.Sprint("source", i), origin)
	}
	client := p.Connect(t, harness.ClientOptions{Answer: harness.Say("accept")})
	for _, text := range []string{`"x"`, `"\u202e"`, `"😀"`} {
		for _, count := range []int{1, 3, 30} {
			client.Value(fmt.Sprintf(`await Promise.all(Array.from({length: %d}, (_, i) =>
				tools["source" + i].t.create({repo: %s.repeat(900), body: {[%[2]s.repeat(900)]: %[2]s.repeat(9000)}}, {query: {q: %[2]s.repeat(900)}})))`, count, text))
		}
	}
	all := strings.Join(client.Questions(), "")
	for i := range 30 { // each tool is named in a question that approves it
		harness.WantWords(t, all, fmt.Sprintf("source%d.t.create", i))
	}
	for _, question := range client.Questions() {
		if len(question) > 3000 || !strings.Contains(question, "show it whole") {
			t.Errorf("a question has %d bytes:\n%s", len(question), question)
		}
	}
}

func outcomes(run harness.Run) (list []string) {
	for _, write := range run.Writes {
		list = append(list, string(write.Outcome))
	}
	return list
}

const three = `await Promise.all([0, 1, 2].map(i => tools.w.t.create({repo: "a", body: {i}})))`

func TestADenialWaitsForTheRestOfItsBatch(t *testing.T) {
	home, api := newHome(t)
	api.Handle("POST /", func(http.ResponseWriter, *http.Request) { time.Sleep(200 * time.Millisecond) })
	for _, restart := range []bool{false, true} {
		client, _ := home.Stdio(harness.ClientOptions{})
		run := client.Execute(three)
		if restart {
			client.Session.Close()
		}
		home.Run("deny", run.Approvals[0].ID)
		home.Run("approve", run.Approvals[1].ID, "--yes")
		home.Run("approve", run.Approvals[2].ID, "--yes")
		client, _ = home.Stdio(harness.ClientOptions{})
		if got := client.Resume(run.RunID); got.ErrorName() != "DeniedError" || !slices.Equal(outcomes(got), []string{"skipped", "done", "done"}) {
			t.Errorf("with a restart (%v): %v", restart, got)
		}
	}
}

func TestSoDoesADenialByARule(t *testing.T) {
	p := newPlace(t, rule("w.t.create", deny, "run.writes >= 3"))
	p.Connect(t, harness.Accepting()).WantError(`await Promise.all([1, 2, 3, 4, 5, 6].map(i => tools.w.t.create({repo: "a", body: {i}})))`, "DeniedError")
	harness.WantSent(t, p.Spy, "POST /a/issues", "POST /a/issues", "POST /a/issues")
}

func TestAWriteThatHasLeftOutlastsItsScript(t *testing.T) {
	p := newPlace(t, rule("w.*", allow, ""))
	left := make(chan struct{})
	p.Spy.Handle("POST /slow/issues", func(http.ResponseWriter, *http.Request) {
		close(left)
		time.Sleep(1500 * time.Millisecond)
	})
	p.Spy.Handle("GET /old", func(w http.ResponseWriter, _ *http.Request) {
		<-left
		w.WriteHeader(http.StatusNotFound)
	})
	run := p.silent().WantError(`await Promise.all([tools.w.t.create({repo: "slow", body: {}}), tools.w.t.old()])`, "HttpError")
	if !slices.Equal(outcomes(run), []string{"done"}) {
		t.Errorf("got %v", run)
	}
}

func TestAWriteThatNobodyAnsweredIsNotRecordedAsDenied(t *testing.T) {
	t.Parallel()
	p := place{harness.Embed(t, server.Options{Limits: server.Limits{Approval: 300 * time.Millisecond}}), t}
	p.add("w", origin)
	client := p.silent()
	expired := client.Execute(create("a", "{}"))
	client.Resume(expired.RunID)
	failed := client.Execute(`tools.w.t.create({repo: "a", body: {}}); await tools.w.t.old(); null.x`)
	for _, run := range []harness.Run{expired, failed} {
		if call := p.report(run).Calls[0]; call.Decision != toolsproxy.Unanswered || call.Outcome != toolsproxy.Skipped {
			t.Errorf("the journal has %+v", call)
		}
	}
}

func TestSoIsOneWhoseRunWasAsleep(t *testing.T) {
	home, _ := newHome(t)
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(three)
	client.Session.Close()
	home.Run("deny", run.Approvals[0].ID)
	home.Run("runs", run.RunID, "--cancel")
	harness.WantWords(t, home.Run("runs", run.RunID), "1. w.t.create: skipped, denied by", "3. w.t.create: skipped, unanswered")
}

func TestTheNarrowAnswerCoversOneCallerAndOnePath(t *testing.T) {
	p := newPlace(t)
	var forms []string
	narrow := harness.ClientOptions{Answer: func(ctx context.Context, params *mcp.ElicitParams) *mcp.ElicitResult {
		forms = append(forms, harness.JSON(params.RequestedSchema))
		if !strings.Contains(forms[len(forms)-1], "caller") {
			return harness.Say("accept")(ctx, params)
		}
		return harness.Allow("caller")(ctx, params)
	}}
	const comment = `await tools.w.t.comment({repo: %q, id: %d, body: {text: String(Math.random())}});`
	const repo = `a "b" \ é`
	bot := p.withToken(admin.Token{Name: "bot", Scope: toolsproxy.Scope{SaveRules: true}}, narrow)
	bot.Value(strings.Repeat(fmt.Sprintf(comment, repo, 7), 3))
	bot.Value(fmt.Sprintf(comment, repo, 7))
	if len(forms) != 1 {
		t.Fatalf("it asked %d times", len(forms))
	}
	harness.WantWords(t, forms[0], "with these path arguments", "always, for every caller")
	wantOutcomes(t, p.withToken(admin.Token{Name: "other"}, harness.ClientOptions{}), map[string]string{fmt.Sprintf(comment, repo, 7): "paused"})
	bot.Value(fmt.Sprintf(comment, repo, 8) + fmt.Sprintf(comment, "private", 7))
	if len(forms) != 3 {
		t.Errorf("it asked %d times", len(forms))
	}

	// A token that may not save rules isn't offered one.
	p.withToken(admin.Token{Name: "plain"}, narrow).Execute(fmt.Sprintf(comment, "a", 1))
	rules, err := p.Admin().Rules(t.Context())
	if ok(t, err); len(rules) != 3 || strings.Contains(forms[3], "caller") {
		t.Errorf("the rules are %v, after the form %s", rules, forms[3])
	}
}

func TestTheNarrowAnswerAtTheCommandLine(t *testing.T) {
	home, _ := newHome(t)
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(create("web", "{}"))
	harness.WantWords(t, home.Run("approve", "--yes", "--for-caller"), `allow w.t.create for local when args.repo == "web"`)
	client.Resume(run.RunID)
	wantOutcomes(t, client, map[string]string{create("web", "{a: 1}"): "completed", create("infra", "{}"): "paused"})
}
