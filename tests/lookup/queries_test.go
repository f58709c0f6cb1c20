package lookup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func answers(found harness.Found) string {
	var list []string
	for _, item := range found.Items {
		list = append(list, fmt.Sprint(*item.Query, " ", item.ID))
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}

func TestQueriesGiveOneHitOrAFewAndNoToolTwice(t *testing.T) {
	t.Parallel()
	home, _, client := withDesk(t)
	found := client.Search(harness.Args{"queries": []string{"GET /tickets", "create a macro", "xylophone", "list tickets"}})
	if got := answers(found); got != "0 desk.tickets.list, 1 desk.teams.createMacro, 1 desk.users.createMacro" {
		t.Error(got)
	}
	harness.WantWords(t, found.Hint, "Query 2 has no hit", "query 3 is desk.tickets.list")

	// An alternative of one query stands under a later one that it is the best hit of.
	found = client.Search(harness.Args{"queries": []string{"create a macro", "POST /users/{user}/macros"}})
	if got := answers(found); got != "0 desk.teams.createMacro, 1 desk.users.createMacro" {
		t.Error(got)
	}
	for _, text := range []string{`["GET /tickets", "POST /tickets"]`, "GET /tickets\nPOST /tickets\n"} {
		if got := answers(client.Search(harness.Args{"queries": text})); got != "0 desk.tickets.list, 1 desk.tickets.create" {
			t.Errorf("%q gave %s", text, got)
		}
	}
	client.Want(`return (await tools.search({queries: ["GET /tickets"]})).items.map(i => [i.query, i.id])`, `[[0,"desk.tickets.list"]]`)
	harness.WantWords(t, home.Run("search", "--query", "GET /tickets", "import", "a", "file"), "# GET /tickets\ndesk.tickets.list", "# import a file\ndesk.tickets.import")

	home.Run("policy", "set", "desk.teams", "deny")
	if got := answers(client.Search(harness.Args{"queries": []string{"create a macro"}})); got != "0 desk.users.createMacro" {
		t.Errorf("under a deny: %s", got)
	}
}

func TestBadQueriesAreRefused(t *testing.T) {
	t.Parallel()
	_, _, client := withDesk(t)
	for want, args := range map[string]harness.Args{
		"at most 20":          {"queries": slices.Repeat([]string{"x"}, 21)},
		"queries[1] is empty": {"queries": []string{"x", " "}},
		"can't be combined":   {"queries": []string{"x"}, "ids": []string{"desk.tickets.list"}},
		"no source":           {"queries": []string{"x"}, "source": "gone"},
		"search takes":        {"queries": []int{1}},
	} {
		harness.WantWords(t, harness.JSON(client.Search(args).Error), want)
	}
}

func TestASignatureShowsWhatIsOfInterest(t *testing.T) {
	t.Parallel()
	_, _, client := withDesk(t)
	signature := func(query string) string {
		return client.Search(harness.Args{"query": query, "method": "POST"}).Items[0].Signature
	}
	plain := signature("create a ticket")
	harness.WantWords(t, plain, "title?", "short_subject_line?")
	wantNone(t, plain, "agent?", "owner?", "auto_reply_template", "service_level_tier", "preferred_contact_hours")
	harness.WantWords(t, signature("create a ticket with an auto reply"), "auto_reply_template?")
	harness.WantWords(t, signature("create an urgent ticket"), "service_level_tier?")
	wantNone(t, signature("create a ticket with an owner"), "owner?")

	client.Value(`await tools.desk.tickets.create({body: {preferred_contact_hours: 9, agent: "a"}})`)
	harness.WantWords(t, signature("create a ticket"), "preferred_contact_hours?")
	wantNone(t, signature("create a ticket"), "agent?")

	job := client.Search(harness.Args{"queries": []string{"POST /tickets", "POST /tickets/import"}})
	harness.WantWords(t, job.Items[0].Signature, "agent_ids?: number[]", "legacy?")
	harness.WantWords(t, job.Items[1].Signature, "file: string /* base64 */", "mapping: {column: number, field?}", "options: object /** Needs a separator. */")
}

func TestTypesAskedForTogetherShareDefinitions(t *testing.T) {
	t.Parallel()
	_, _, client := withDesk(t)
	types := func(ids ...string) (all string) {
		for _, item := range client.Search(harness.Args{"ids": ids}).Items {
			all += item.Types
		}
		return all
	}
	all := types("desk.tickets.list", "desk.tickets.create", "desk.tickets.import")
	// The first tool only returns a Person, and yet the field that can only be sent is there for the others.
	for text, want := range map[string]int{"type Input =": 3, "type Output =": 3, "type Ticket =": 1, "type Person =": 1, "pin?": 1, "type Log =": 0, `"desk.Log"`: 1, `"desk.Person"`: 0} {
		if got := strings.Count(all, text); got != want {
			t.Errorf("%s is there %d times, want %d:\n%s", text, got, want, all)
		}
	}
	if all := types("desk.tickets.create", "desk.Ticket", "desk.Person"); strings.Count(all, "type Ticket =") != 1 || strings.Count(all, "type Person =") != 1 {
		t.Error(all)
	}
	harness.WantWords(t, types("desk.tickets.list"), "type Person =", "type Log =")
}

func TestAddSourceGivesGroupsAndIDs(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Run("policy", "set", "d.users", "deny")
	client, _ := home.Stdio(harness.Accepting())
	client.Want(`const {groups, ids} = await tools.executor.openapi.addSource(`+harness.JSON(harness.Args{"namespace": "d", "spec": desk, "baseUrl": api.URL})+`); return [groups, ids]`,
		`[{"teams":1,"tickets":3},["d.tickets.list","d.teams.createMacro","d.tickets.create","d.tickets.import"]]`)
}
