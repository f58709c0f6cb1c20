package people

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const remove = `await tools.shop.orders.delete({id: 1})`

func TestNoAnswerOfTheCallerCountsWhereSomeoneElseMustApprove(t *testing.T) {
	for _, mode := range []string{"elicit", "client"} {
		t.Run(mode, func(t *testing.T) {
			m := newTeam(t, "--approvals", mode)
			m.home.Run("policy", "set", "shop.*", "ask", "--by-other", "--when", `method == "DELETE"`)
			m.home.Run("policy", "set", "shop.orders.delete", "allow")
			m.home.Pipe(remove, "script", "add", "job", "-", "--allow", "shop.orders.delete")
			ann := m.member("ann", "key-of-ann")
			for _, code := range []string{remove, `await tools.executor.saved.job()`} {
				run := ann.Execute(code)
				harness.WantWords(t, run.String(), `"paused"`, "someone other than the caller", "have someone else")
				harness.WantWords(t, ann.Call("resume", harness.Args{"runId": run.RunID, "approve": []string{run.Approvals[0].ID}}).String(), `"paused"`)
				m.refuses("no saved answer can beat it", "approve", run.Approvals[0].ID, "--always", "--yes")
				m.wantKeys()
				m.home.Run("approve", run.Approvals[0].ID, "--yes")
				harness.WantWords(t, ann.Resume(run.RunID).String(), `"completed"`)
				m.wantKeys("key-of-ann")
			}
			if len(ann.Questions()) > 0 {
				t.Errorf("the client was asked %q", ann.Questions())
			}
		})
	}
}

func TestAnAnswerToAnEasierQuestionDoesntPassANewRule(t *testing.T) {
	m := newTeam(t, "--approvals", "client")
	ann := m.member("ann", "key-of-ann")
	first := ann.Execute(remove)
	m.home.Run("policy", "set", "shop.orders.delete", "ask", "--by-other")
	second := ann.Call("resume", harness.Args{"runId": first.RunID, "approve": []string{first.Approvals[0].ID}})
	if second.Status != runs.Paused || second.Approvals[0].ID == first.Approvals[0].ID {
		t.Fatalf("got %v", second)
	}
	m.wantKeys()
}

func TestTheOwnerIsNotSomeoneElseToThemselves(t *testing.T) {
	m := newTeam(t)
	m.home.Pipe("key-of-the-owner", "secret", "set", "key", "--for", "local")
	m.home.Run("policy", "set", "shop.orders.delete", "ask", "--by-other")
	m.refuses("someone else's approval", "run", "-e", remove)
	client, _ := m.home.Stdio(harness.Accepting())
	run := client.Execute(remove)
	m.refuses("this run is your own", "approve", run.Approvals[0].ID, "--yes")
	m.home.Run("deny", run.Approvals[0].ID, "--yes")
	m.wantKeys()

	m.refuses("only a rule that asks", "policy", "set", "shop.*", "allow", "--by-other")
	file := m.home.Run("export")
	harness.WantWords(t, file+m.home.Run("policy", "list"), "byOther: true", "ask someone else")
	harness.WantWords(t, m.home.Pipe(strings.Replace(file, "byOther: true", "byOther: false", 1), "apply", "-"), "ask, was ask someone else")
}

func TestAnHTTPSourceIsNoWayRoundSomeoneElse(t *testing.T) {
	m := newTeam(t)
	m.home.Run("source", "add", "raw", m.api.URL, "--kind", "http")
	m.home.Run("policy", "set", "shop.orders.delete", "ask", "--by-other")
	m.home.Run("policy", "set", "raw.*", "ask", "--by-other", "--when", `path.startsWith("/admin/")`)
	m.home.Run("policy", "set", "raw.*", "ask", "--when", `method == "DELETE"`)
	ann := m.client(m.token("ann"))
	ann.WantError(`await tools.raw.delete({path: "/orders/1"})`, "DeniedError", "asks someone else")
	harness.WantWords(t, ann.Execute(`await tools.raw.delete({path: "/admin;a/x"})`).String(), `"paused"`)
	m.wantKeys()
}
