package people

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

func (m *team) changes() (lines []string) {
	var changes []toolsproxy.Change
	if err := json.Unmarshal([]byte(m.home.Run("changes", "--json")), &changes); err != nil {
		m.t.Fatal(err)
	}
	for _, c := range slices.Backward(changes) {
		line := strings.TrimSpace(c.Action+" "+c.Subject+" "+c.Name+" "+c.Detail) + " / " + c.By
		lines = append(lines, strings.NewReplacer(m.api.URL, "API", " / olga at the command line", "").Replace(line))
	}
	return lines
}

func TestEveryChangeIsRecordedWithoutValues(t *testing.T) {
	m := newTeam(t)
	client := harness.ConnectHTTP(t, m.URL, m.token("ann", "--save-rules", "--add-sources"), harness.ClientOptions{Answer: harness.Allow("always")})
	m.home.Pipe("key-of-ann", "secret", "set", "key", "--for", "ann")
	run := client.Execute(remove)
	client.AddSource("other", harness.Shop("https://other.example"))
	m.home.Pipe("return 1", "script", "add", "job", "-")
	m.home.Try("", "policy", "remove", "nothing") // what fails is not recorded
	m.home.Try("", "token", "create", "ann")
	for line := range strings.Lines(`source set shop --timeout 9s --header X-Team:hidden
		source refresh shop
		policy set shop.* ask --by-other
		policy remove shop.*
		schedule add nightly job --cron @daily --input {"a":"hidden"}
		schedule pause nightly
		schedule remove nightly
		script remove job
		person role person:bo approver
		person remove person:bo
		token rotate ann
		token revoke ann
		source remove shop
		secret remove key`) {
		m.home.Run(strings.Fields(line)...)
	}
	got := m.changes()
	got = slices.DeleteFunc(got, func(line string) bool { return strings.HasPrefix(line, "set rule executor.openapi.addSource") })
	if diff := cmp.Diff([]string{
		"set secret key", "bind secret key API", "add source shop openapi", "create token ann", "set secret key for token:ann",
		"set rule shop.orders.delete allow, by an answer in " + run.RunID + " / the MCP client of token:ann",
		"add source other openapi / a script of token:ann, approved by the MCP client of token:ann",
		"save script job version 1, grant: none",
		"change source shop timeout, headers", "refresh source shop", "set rule shop.* ask someone else", "remove rule shop.*",
		"set schedule nightly job, @daily", "pause schedule nightly", "remove schedule nightly", "remove script job",
		"set role person:bo approver", "remove person person:bo", "rotate token ann", "revoke token ann", "remove secret (their own) for token:ann",
		"remove source shop", "remove secret key",
	}, got); diff != "" {
		t.Error(diff)
	}
	harness.WantWords(t, m.home.Run("changes", "--limit", "1", "--since", "1h"), "remove secret key")
}

func TestAChangeThatCantBeRecordedIsNotMade(t *testing.T) {
	m := newTeam(t)
	if _, err := m.home.Database().Exec(`CREATE TRIGGER full BEFORE INSERT ON changes BEGIN SELECT RAISE(ABORT, 'no room'); END`); err != nil {
		t.Fatal(err)
	}
	m.refuses("no room", "policy", "set", "shop.*", "allow")
	m.refuses("no room", "token", "create", "ann")
	harness.WantWords(t, m.home.Run("policy", "list", "--json")+m.home.Run("token", "list", "--json"), "[]\n[]")
}
