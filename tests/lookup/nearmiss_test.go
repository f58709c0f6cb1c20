package lookup

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestANearMissIsSentWithAWarning(t *testing.T) {
	t.Parallel()
	_, api, client := withDesk(t)
	for call, want := range map[string]string{
		`list({state: "close"})`:                                            `state is "close", which its type doesn't list. Did you mean "closed"?`,
		`list({state: "pending"})`:                                          `state is none of "open", "closed"`,
		`create({body: {state: "OPEN"}})`:                                   `Did you mean "open"?`,
		`create({body: {titel: "x"}})`:                                      `body.titel is not a known field, so the API may ignore it. Did you mean title?`,
		`create({body: {requester: {colour: "x"}}})`:                        `The fields are name, pin`,
		`create({body: {parts: [{kind: "imag"}, {kind: "imag"}]}})`:         `body.parts[0].kind is "imag", which its type doesn't list. Did you mean "image"?`,
		`create({body: {parts: [{kind: "image", uri: "x"}]}})`:              `Did you mean url?`,
		`list({state: "closed", expand: "owner,queue"})`:                    "",
		`list({state: "close"}, {validate: false})`:                         "",
		`create({body: {parts: [{kind: "image", url: "x"}]}})`:              "",
		`create({body: {custom: {b: 1}, queue: "close", state: null}})`:     "",
		`import({body: {file: "", mapping: {column: 1}, options: {a: 1}}})`: "",
	} {
		before := len(api.Requests())
		run := client.Execute("await tools.desk.tickets." + call)
		if run.Error != nil || len(api.Requests()) != before+1 || len(run.Warnings) != min(len(want), 1) || !strings.Contains(strings.Join(run.Warnings, ""), want) {
			t.Errorf("%s gave %v, want %s", call, run, want)
		}
	}
	harness.WantWords(t, strings.Join(harness.Sent(api.Spy), "\n")+"\n", "state=pending\n")
}

func TestAPlanWarnsOfANearMissBesideAStandIn(t *testing.T) {
	t.Parallel()
	_, _, client := withDesk(t)
	run := client.Call("execute", harness.Args{"plan": true, "code": `const {create} = tools.desk.tickets, first = await create({body: {}});
		await create({body: {state: first.requester.name, titel: "x"}})`})
	harness.WantWords(t, harness.JSON(run.Warnings), "Did you mean title?")
	wantNone(t, harness.JSON(run.Warnings), "body.state")
}

func TestASensitiveCallGetsNoWarning(t *testing.T) {
	t.Parallel()
	home, _, client := withDesk(t)
	home.Run("source", "set", "desk", "--sensitive", "tickets.create")
	if run := client.Execute(`await tools.desk.tickets.create({body: {state: "close", hunter2: 1}})`); run.Error != nil || len(run.Warnings) > 0 {
		t.Error(run)
	}
}
