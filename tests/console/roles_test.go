package console

import (
	"context"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// invited signs a visitor in as a caller, with the role that they have.
func (s *site) invited(caller string) *visitor {
	v := s.stranger()
	v.signIn(strings.TrimSpace(s.home.Run("console", "--for", caller))).want(http.StatusSeeOther)
	v.proof = v.get("/").find(`name="proof" value="(\w+)"`)
	return v
}

func (s *site) agentOf(v *visitor, token string) *harness.Client {
	secret := v.post("/tokens", form{"name": token}).want(http.StatusOK).find(`(dc_\w+)`)
	return harness.ConnectHTTP(s.t, s.URL, secret, harness.ClientOptions{})
}

// The roles, from the least to the most, as they stand in an attempt.
const (
	member = iota
	approver
	admin
)

// An attempt is a route with the least role that may use it. OWN and OTHER in it stand for the visitor's things and for someone else's.
type attempt struct {
	least   int
	request string
	fields  form
}

func attempts() []attempt {
	return []attempt{
		{member, "GET /", nil}, {member, "GET /waiting", nil}, {member, "GET /approvals", nil}, {member, "GET /runs", nil}, {member, "GET /connect", nil},
		{member, "GET /playground", nil}, {member, "POST /playground", form{"code": "return 1"}}, {member, "GET /tools/shop.orders.list", nil},

		{member, "GET /runs/OWN_DONE", nil}, {approver, "GET /runs/OTHER_DONE", nil},
		{member, "GET /runs/OWN_DONE/json", nil}, {approver, "GET /runs/OTHER_DONE/json", nil},
		{member, "GET /runs/OWN_DONE/files/0", nil}, {approver, "GET /runs/OTHER_DONE/files/0", nil},
		{member, "GET /playground?run=OWN_DONE", nil}, {approver, "GET /playground?run=OTHER_DONE", nil},
		{member, "GET /approvals/OWN_ASK0", nil}, {approver, "GET /approvals/OTHER_ASK0", nil},
		{member, "POST /approvals/OWN_ASK0", form{"choice": "once"}}, {approver, "POST /approvals/OTHER_ASK0", form{"choice": "once"}},
		{member, "POST /approvals/OWN_ASK1", form{"choice": "deny"}}, {approver, "POST /approvals/OTHER_ASK1", form{"choice": "deny"}},
		{member, "POST /approvals", form{"choice": "once", "id": "OWN_ASK3"}}, {approver, "POST /approvals", form{"choice": "rest", "row": "OTHER_ASK3"}},
		{admin, "POST /approvals/OWN_ASK2", form{"choice": "caller"}}, {admin, "POST /approvals/OTHER_ASK2", form{"choice": "always"}},
		{member, "POST /runs/OWN_PAUSED/cancel", nil}, {approver, "POST /runs/OTHER_PAUSED/cancel", nil},

		{member, "GET /scripts", nil}, {member, "GET /scripts/job", nil},
		{member, "POST /runs/OWN_DONE/save", form{"name": "mine"}}, {approver, "POST /runs/OTHER_DONE/save", form{"name": "theirs"}},
		{admin, "POST /runs/OWN_DONE/save", form{"name": "granted", "allow": "shop.*"}}, {admin, "POST /runs/OWN_DONE/save", form{"name": "job"}},
		{member, "POST /schedules", form{"name": "mine", "script": "job", "cron": "@yearly"}}, {member, "POST /schedules/mine", form{"do": "run"}},
		{member, "POST /schedules/mine", form{"do": "pause"}}, {member, "POST /schedules/mine", form{"do": "resume"}}, {member, "POST /schedules/mine", form{"do": "remove"}},
		{admin, "POST /schedules/theirs", form{"do": "run"}}, {admin, "POST /schedules/theirs", form{"do": "pause"}}, {admin, "POST /schedules/theirs", form{"do": "resume"}},
		{admin, "POST /schedules", form{"name": "theirs", "script": "job", "cron": "@yearly"}}, {admin, "POST /schedules/theirs", form{"do": "remove"}},
		{member, "POST /scripts/remove", form{"which": "mine"}}, {admin, "POST /scripts/remove", form{"which": "job"}},
		{admin, "POST /runs/OWN_DONE/delete", nil}, {admin, "POST /runs/OTHER_DONE/delete", nil},

		{member, "GET /tokens", nil}, {member, "POST /tokens", form{"name": "more"}},
		{admin, "POST /tokens", form{"name": "wide", "addSources": "on"}}, {admin, "POST /tokens", form{"name": "wider", "saveRules": "on"}},
		{admin, "POST /tokens", form{"name": "gift", "person": "person:other"}},
		{member, "POST /tokens/rotate", form{"which": "more"}}, {admin, "POST /tokens/rotate", form{"which": "theirs"}},
		{member, "POST /tokens/revoke", form{"which": "more"}}, {admin, "POST /tokens/revoke", form{"which": "theirs"}},

		{member, "GET /connections", nil}, {member, "GET /connections/own", nil}, {member, "GET /connections/own/OWN_MARK", nil},
		{admin + 1, "GET /connections/own/OTHER_MARK", nil},
		{member, "POST /connections/own/key", form{"key:key": "a-key", "origin": "API"}}, {member, "POST /connections", form{"which": "key"}},
		{member, "POST /connections/own/login", nil}, {member, "GET /oauth/callback?code=c&state=STATE", nil}, {member, "POST /connections/own/disconnect", nil},

		{admin, "GET /sources", nil}, {admin, "GET /sources/add-new", nil}, {admin, "GET /sources/shop", nil},
		{admin, "POST /sources/add-new", form{"name": "extra", "location": "API/shop.yaml"}}, {admin, "POST /sources/add-new", form{"name": "extra", "location": "API/shop.yaml", "do": "add"}},
		{admin, "POST /sources/shop/refresh", nil}, {admin, "POST /sources/shop/settings", form{"reads": "orders.delete"}},
		{admin, "POST /sources/shop/credential", form{"auth": "bearer", "value": "a-key"}}, {admin, "POST /sources/shop/settings", form{"perCaller": "on"}},
		{admin, "POST /sources/own/login", nil}, {admin, "POST /sources/own/logout", nil}, {admin, "POST /sources/shop/remove", nil},
		{admin, "GET /policy", nil}, {admin, "POST /policy", form{"pattern": "own.*", "rule": "allow"}}, {admin, "POST /policy/remove", form{"which": "own.*"}},
		{admin, "GET /secrets", nil}, {admin, "POST /secrets", form{"name": "new", "value": "a-key", "origins": "API"}},
		{admin, "POST /secrets/unbind", form{"which": "new", "origin": "API"}}, {admin, "POST /secrets/remove", form{"which": "new"}},
		{admin, "GET /people", nil}, {admin, "GET /changes", nil}, {admin, "GET /changes/export", nil},
		{admin, "POST /people", form{"do": "invite", "name": "person:other"}}, {admin, "POST /people", form{"do": "role", "name": "person:me", "role": "admin"}},
		{admin, "POST /people", form{"do": "remove", "name": "person:other"}},
		{member, "POST /signout", nil},
	}
}

// things makes a person's runs and questions, and returns their ids as pairs for a replacer.
func (s *site) things(whose string, agent *harness.Client) []string {
	done := agent.Execute(`return new File(["text"], "` + strings.ToLower(whose) + `-file.txt")`)
	pairs := []string{whose + "_DONE", done.RunID}
	for _, tool := range []string{"_ASK0", "_ASK1", "_ASK2", "_ASK3", "_PAUSED"} {
		run := agent.Execute(`await tools.shop.orders.delete({id: "` + whose + tool + `"})`)
		if id := run.Approvals[0].ID; tool == "_PAUSED" {
			pairs = append(pairs, whose+tool, run.RunID)
		} else {
			pairs = append(pairs, whose+tool, id)
		}
	}
	link := strings.Trim(string(agent.Execute(`await tools.own.orders.list()`).Error.Fields["connectUrl"]), `"`)
	return append(pairs, whose+"_MARK", link[strings.LastIndex(link, "/")+1:])
}

func TestEveryRouteAsEachRole(t *testing.T) {
	for name, rank := range map[string]int{"nobody": member - 1, "member": member, "approver": approver, "admin": admin} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShop(t)
			s.api.JSON("POST /token", http.StatusOK, map[string]string{"access_token": "a-token"})
			s.home.Run("source", "add", "own", s.api.ShopURL(), "--per-caller", "--api-key", "X-Key=key", "--oauth-client-id", "c", "--oauth-auth-url", s.api.URL+"/authorize", "--oauth-token-url", s.api.URL+"/token")
			s.home.Pipe("return 1", "script", "add", "job", "-")
			me, other := s.invited("person:me"), s.invited("person:other")
			other.submit("/schedules", form{"name": "theirs", "script": "job", "cron": "@yearly"})
			pairs := slices.Concat(s.things("OWN", s.agentOf(me, "mine")), s.things("OTHER", s.agentOf(other, "theirs")), []string{"API", s.api.URL})
			if rank < member {
				me = s.stranger()
			} else {
				s.home.Run("person", "role", "person:me", name)
			}
			if rank == member {
				for _, path := range []string{"/", "/runs", "/runs?caller=token:theirs", "/runs?find=_ask", "/runs?tool=*", "/approvals", "/waiting?shown=" + pairs[17], "/tokens", "/scripts"} {
					me.get(path).want(http.StatusOK).lacks("other-file", "OTHER_", "person:other", pairs[15])
				}
				me.get("/").want(http.StatusOK, "Runs 7 ")
			}
			tryAll(t, s, me, rank, pairs)
		})
	}
}

func tryAll(t *testing.T, s *site, v *visitor, rank int, pairs []string) {
	db, state := s.home.Database(), ""
	stored := func() (summary string) {
		err := db.QueryRow(`SELECT (SELECT COUNT(*) FROM changes) || ' ' || (SELECT COUNT(decision) FROM approvals WHERE decision LIKE '%console%') || ' ' ||
			(SELECT COUNT(*) FROM runs WHERE summary LIKE '%deletedBy%') || ' ' || (SELECT SUM(cancel) FROM runs)`).Scan(&summary)
		if err != nil {
			t.Fatal(err)
		}
		return summary
	}
	for _, a := range attempts() {
		fill := strings.NewReplacer(append(pairs, "STATE", state)...).Replace
		method, path, _ := strings.Cut(fill(a.request), " ")
		fields, before := form{}, stored()
		for name, value := range a.fields {
			fields[name] = fill(value)
		}
		var got reply
		if method == http.MethodGet {
			got = v.get(path)
		} else {
			got = v.post(path, fields)
		}
		if found := regexp.MustCompile(`state=(\w+)`).FindStringSubmatch(got.html); found != nil {
			state = found[1]
		}
		want := []int{http.StatusOK, http.StatusSeeOther}
		if rank < member {
			want = []int{http.StatusUnauthorized}
		} else if rank < a.least {
			want = []int{http.StatusForbidden, http.StatusNotFound}
		}
		if !slices.Contains(want, got.status) {
			t.Errorf("%s %v: status %d, want %v: %s", a.request, a.fields, got.status, want, got.text())
		}
		if rank < a.least && stored() != before {
			t.Errorf("%s %v was refused, but changed something", a.request, a.fields)
		}
	}
}

func TestTheTableOfRolesHasEveryRoute(t *testing.T) {
	source, err := os.ReadFile("../../server/internal/console/console.go")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer(`" + addSourcePath`, `/sources/add-new"`, `" + callbackPath`, `/oauth/callback"`).Replace(string(source))
	routes := regexp.MustCompile(`(?m)^\s+"((?:GET|POST) [^"]+)":`).FindAllStringSubmatch(text, -1)
	if len(routes) < 40 {
		t.Fatalf("found only %d routes", len(routes))
	}
	for _, route := range routes {
		pattern := regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(strings.TrimSuffix(route[1], "{$}"), `[^/]+`) + `(\?|$)`)
		if !slices.ContainsFunc(attempts(), func(a attempt) bool { return pattern.MatchString(a.request) }) {
			t.Errorf("%s is not tried as each role", route[1])
		}
	}
}

func TestAMemberGainsNothingByMakingATokenOrASchedule(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Pipe(`await tools.shop.orders.delete({id: 1})`, "script", "add", "job", "-", "--allow", "shop.orders.delete")
	s.home.Run("policy", "set", "shop.*", "allow", "--caller", "ci")
	s.home.Run("policy", "set", "shop.*", "allow", "--caller", "schedule:nightly")
	ann := s.invited("person:ann")
	ann.post("/tokens", form{"name": "ci"}).want(http.StatusUnprocessableEntity, "only an admin can use it")
	ann.post("/schedules", form{"name": "nightly", "script": "job", "cron": "@daily"}).want(http.StatusUnprocessableEntity, "only an admin can use it")
	agent := s.agentOf(ann, "laptop")
	agent.WantError(`await tools.executor.scripts.save({name: "job", description: "d", code: "1"})`, "DeniedError", "someone else's script")
	agent.WantError(`await tools.executor.scripts.remove({name: "job"})`, "DeniedError", "someone else's script")

	s.home.Run("token", "create", "reader", "--read-only")
	reader := s.invited("reader")
	reader.post("/tokens", form{"name": "writer"}).want(http.StatusForbidden, "must be read-only too")
	reader.submit("/playground", form{"code": `await tools.shop.orders.delete({id: 1})`}).want(http.StatusOK, "read-only")
	reader.submit("/schedules", form{"name": "sneaky", "script": "job", "cron": "@daily"})
	run := reader.post("/schedules/sneaky", form{"do": "run"}).header.Get("Location")
	harness.Eventually(t, "the run is denied", func() bool { return strings.Contains(reader.get(run).text(), "read-only") })
	s.home.Run("token", "create", "narrow", "--scope", "shop.orders.list")
	s.invited("narrow").post("/tokens", form{"name": "wide"}).want(http.StatusForbidden, "with a scope")
	harness.WantSent(t, s.api.Spy)

	s.home.Run("token", "revoke", "reader")
	reader.get("/").want(http.StatusUnauthorized)
}

func TestAScheduleRunsAsItsMakerUntilTheyAreRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.Run("source", "add", "shop", s.api.ShopURL(), "--bearer", "key", "--per-caller")
	s.home.Pipe(`await tools.shop.orders.list()`, "script", "add", "job", "-")
	unused := strings.TrimSpace(s.home.Run("console", "--for", "person:ann"))
	ann := s.invited("person:ann")
	ann.post("/connections/shop/key", form{"key:key": "key-of-ann", "origin": "https://was.example"}).want(http.StatusUnprocessableEntity, "addresses have changed")
	ann.submit("/connections/shop/key", form{"key:key": "key-of-ann", "origin": s.api.URL}).want(http.StatusOK, "connected").lacks("key-of-ann")
	ann.submit("/schedules", form{"name": "hers", "script": "job", "cron": "@yearly"}).want(http.StatusOK, "as person:ann")
	s.home.Run("schedule", "run", "hers")
	harness.WantWords(t, s.api.Requests()[0].Header.Get("Authorization"), "key-of-ann")
	ann.get("/runs").want(http.StatusOK, "schedule:hers")
	s.home.Pipe("schedules: {}", "apply", "-", "--prune")

	s.home.Run("person", "remove", "person:ann")
	ann.get("/").want(http.StatusUnauthorized)
	harness.WantWords(t, s.home.Run("schedule", "list"), "hers", "paused")
	for _, command := range []string{"run", "resume"} {
		harness.WantWords(t, s.home.Try("", "schedule", command, "hers").Stderr, "person:ann no longer has access")
	}
	harness.WantSent(t, s.api.Spy, "GET /orders")
	s.home.Run("person", "role", "person:ann", "member")
	ann.get("/").want(http.StatusUnauthorized)
	s.stranger().signIn(unused).want(http.StatusForbidden)
}

func TestAnApproverIsNotSomeoneElseToTheirOwnToken(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.person().submit("/policy", form{"pattern": "shop.orders.delete", "rule": "ask someone else"})
	s.home.Run("person", "role", "person:ann", "admin")
	s.home.Run("person", "role", "person:bo", "approver")
	ann := s.invited("person:ann")
	agent := s.agentOf(ann, "laptop")
	run := agent.Execute(`await tools.shop.orders.delete({id: 1})`)
	card := "/approvals/" + run.Approvals[0].ID
	ann.get(card).want(http.StatusOK, "this run is your own").lacks(`value="once"`)
	ann.post(card, form{"choice": "once"}).want(http.StatusForbidden)
	harness.WantSent(t, s.api.Spy)
	s.invited("person:bo").submit(card, form{"choice": "once"}).want(http.StatusOK, "Approved by person:bo")
	harness.WantWords(t, agent.Resume(run.RunID).String(), "completed")
}

func TestALinkForSomeoneElseReplacesTheSession(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v, link := s.person(), strings.TrimSpace(s.home.Run("console", "--for", "person:ann"))
	v.get(strings.TrimPrefix(link, s.URL)).want(http.StatusOK, "as person:ann")
	v.signIn(link).want(http.StatusSeeOther)
	v.get("/secrets").want(http.StatusForbidden, "your role is member")
}

func TestNobodyPutsTheirCodeInAnothersScript(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Run("token", "create", "bo")
	ann, bo := s.invited("person:ann"), s.invited("bo")
	agent := s.agentOf(ann, "laptop")
	asked := agent.Execute(`await tools.executor.scripts.save({name: "job", description: "d", code: "return 'hers'"})`)
	s.home.Pipe(`return "the owner's"`, "script", "add", "job", "-")
	ann.submit("/approvals/"+asked.Approvals[0].ID, form{"choice": "once"})
	harness.WantWords(t, agent.Resume(asked.RunID).String(), "DeniedError", "someone else's script")
	bo.post("/scripts/remove", form{"which": "job"}).want(http.StatusForbidden, "someone else's script")
	harness.WantWords(t, s.home.Run("script", "show", "job"), "the owner's")
}

func TestATokenThatAPersonMadeDoesNoMoreThanTheyMayNow(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Run("policy", "set", "shop.*", "allow", "--when", `caller.startsWith("token:ci-")`)
	s.home.Run("person", "role", "person:ann", "admin")
	secret := s.invited("person:ann").post("/tokens", form{"name": "ci-ann", "saveRules": "on", "addSources": "on"}).find(`(dc_\w+)`)
	s.home.Run("person", "role", "person:ann", "member")
	agent := harness.ConnectHTTP(t, s.URL, secret, harness.ClientOptions{Answer: func(_ context.Context, p *mcp.ElicitParams) *mcp.ElicitResult {
		if strings.Contains(harness.JSON(p.RequestedSchema), "always") {
			t.Error("it may still save a rule")
		}
		return &mcp.ElicitResult{Action: "accept"}
	}})
	agent.Value(`await tools.shop.orders.delete({id: 1})`)
	agent.WantError(`await tools.executor.sources.remove({namespace: "shop"})`, "DeniedError")
	if len(agent.Questions()) != 1 {
		t.Errorf("it was asked %q", agent.Questions())
	}
}
