package console

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	addSource = "/sources/add-new"
	rejected  = http.StatusUnprocessableEntity
)

func TestAFailedFormSaysWhyAndKeepsAllButSecrets(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Pipe("an-old-value", "secret", "set", "taken")
	v := s.person()
	for _, c := range []struct {
		path       string
		fields     form
		why, keeps string
	}{
		{addSource, form{"name": "a", "document": "not <a> document", "auth": "bearer"}, "can't be read", "not &lt;a&gt; document</textarea>"},
		{addSource, form{"name": "a", "location": s.api.ShopURL(), "document": "x"}, "exactly one", s.api.ShopURL()},
		{addSource, form{"name": "shop", "location": s.api.ShopURL()}, "already a source named shop", `value="shop"`},
		{addSource, form{"name": "a", "location": s.api.ShopURL(), "auth": "bearer", "secret": "taken"}, "already a secret named taken", `value="taken"`},
		{addSource, form{"name": "a", "location": strings.Replace(s.api.ShopURL(), "//", "//owner:hunter2hunter2@", 1)}, "password", s.api.ShopURL()},
		{"/sources/shop/credential", form{"auth": "apiKey", "in": "query"}, "where this API key goes", "selected>query"},
		{"/sources/shop/login", nil, "OAuth", "shop.orders.list"},
		{"/policy", form{"pattern": "shop orders", "rule": "deny"}, "not a pattern", `value="shop orders"`},
		{"/secrets", form{"name": "key", "origins": "ftp://x"}, "ftp://x", `value="key"`},
		{"/tokens", form{"name": "ci", "days": "-1", "readOnly": "on"}, "1 to 3650 days", `name="readOnly" checked`},
		{"/playground", form{"code": " ", "dryRun": "on"}, "nothing to run", `name="dryRun" checked`},
	} {
		fields := form{"do": "add", "value": "hunter2hunter2"}
		maps.Copy(fields, c.fields)
		harness.WantWords(t, v.post(c.path, fields).want(rejected, c.why).lacks("hunter2").html, c.keeps, `class="note bad"`)
	}
	v.get("/secrets").want(http.StatusOK, "taken").lacks("a_secret", "shop_secret", ">key<")
}

func TestTheServersFilesAndProgramsAreOutOfReach(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte(harness.Shop(s.api.URL)), 0o600); err != nil {
		t.Fatal(err)
	}
	v := s.person()
	for _, do := range []string{"preview", "add"} {
		for _, location := range []string{path, "file://" + path, "http:" + path, "./http://../" + path} {
			v.post(addSource, form{"do": do, "name": "a", "location": location}).want(rejected, "must start with https://")
		}
		v.post(addSource, form{"do": do, "name": "a", "kind": "mcp", "command": "go version"}).want(rejected)
	}
	document := `{"openapi": "3.0.3", "info": {"title": "t", "version": "1"}, "servers": [{"url": "` + s.api.URL + `"}],
		"paths": {"/orders": {"$ref": ` + harness.JSON("file://"+filepath.ToSlash(path)+"#/paths/~1orders") + `}}}`
	v.post(addSource, form{"name": "a", "document": document}).lacks("List the orders")
	v.post("/secrets", form{"name": "key", "file": path, "env": "HOME", "command": "go version"}).want(rejected, "give a value")
	if stored := s.home.Run("source", "list") + s.home.Run("secret", "list"); stored != "" {
		t.Errorf("stored:\n%s", stored)
	}
}

func TestADocumentPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	v := newSite(t, "--limit-document", "1KiB").person()
	v.post(addSource, form{"name": "a", "document": strings.Repeat("x", 2000)}).want(rejected, "larger than the limit", "Whoever runs the server").lacks("--limit")
	v.post(addSource, form{"name": "a", "document": strings.Repeat("x", 1<<20+2000)}).want(http.StatusRequestEntityTooLarge, "larger than the limit")
}

func TestACredentialIsSetRotatedAndNeverShown(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	v := s.person()
	s.api.Handle("GET /orders", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "you sent ", r.Header.Get("X-Key")) })
	sent := func(want string) {
		t.Helper()
		v.get("/runs/"+s.agent.Execute(`return await tools.shop.orders.list()`).RunID).want(http.StatusOK, "you sent").lacks("-value")
		if all := s.api.Requests(); all[len(all)-1].Header.Get("X-Key") != want {
			t.Errorf("sent %v, want the key %q", all[len(all)-1].Header, want)
		}
	}
	page := v.submit("/sources/shop/credential", form{"auth": "apiKey", "in": "header", "keyName": "X-Key", "value": " first-value\r\n"})
	harness.WantWords(t, page.want(http.StatusOK, "Saved the credential").html, `value="apiKey" selected`, `value="X-Key"`, `value="shop_secret"`)
	sent("first-value")
	v.submit("/sources/shop/credential", form{"auth": "apiKey", "in": "header", "keyName": "X-Key", "secret": "shop_secret", "value": "second-value"}).lacks("-value")
	v.post("/sources/shop/credential", form{"auth": "apiKey", "secret": "shop_secret", "value": "lost-value"}).want(rejected)
	sent("second-value")
	v.submit("/secrets", form{"name": "shop_secret", "value": "third-value", "told": "shop"}).want(http.StatusOK, s.api.URL).lacks("-value")
	sent("third-value")
	v.submit("/sources/shop/credential", form{"auth": ""}).want(http.StatusOK, "Removed the credential")
	sent("")
	v.submit("/secrets/remove", form{"which": "shop_secret"}).want(http.StatusOK, "No secrets yet")
}

func TestRulesAndTokensTakeEffect(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	v := s.person()
	v.submit("/policy", form{"pattern": "shop.orders.get", "rule": "deny"}).want(http.StatusOK, "shop.orders.get deny 1 tool")
	s.agent.WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError")
	v.get("/policy?check=shop.orders.get").want(http.StatusOK, "deny by the rule shop.orders.get")
	v.get("/sources/shop").want(http.StatusOK, "Get an order GET /orders/{id} deny")
	v.get("/tools/shop.orders.get").want(http.StatusOK, "can't find or call")
	v.submit("/policy/remove", form{"which": "shop.orders.get"}).want(http.StatusOK, "No rules yet")
	v.get("/tools/shop.orders.get").want(http.StatusOK, "id: string")
	v.get("/tools/shop.orders.gte").want(http.StatusNotFound, "shop.orders.get")
	v.submit("/sources/shop/refresh", nil).want(http.StatusOK, "0 new, 0 changed, 0 gone")

	token := v.post("/tokens", form{"name": "ci", "readOnly": "on", "days": "7"}).want(http.StatusOK, "only once").find(`(dc_\w+)`)
	v.get("/tokens").want(http.StatusOK, "ci").lacks(token)
	harness.ConnectHTTP(t, s.URL, token, harness.ClientOptions{}).WantError(`await tools.shop.orders.delete({id: 1})`, "DeniedError", "read-only")
	v.submit("/tokens/revoke", form{"which": "ci"}).want(http.StatusOK, "No tokens yet")
	v.get("/mcp", "Authorization", "Bearer "+token).want(http.StatusUnauthorized)
}

func TestConditionsAndMarksTakeEffect(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	v := s.person()
	v.post("/policy", form{"pattern": "shop.orders.get", "rule": "deny", "when": "arg.id == 1"}).want(rejected, "column 1")
	v.submit("/policy", form{"pattern": "shop.orders.get", "rule": "deny", "when": "args.id == 1"}).want(http.StatusOK, "when args.id == 1")
	s.agent.WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError")
	s.agent.Value(`await tools.shop.orders.get({id: 2})`)
	v.get("/policy?check=shop.orders.get&arguments="+url.QueryEscape(`{"id": "1"}`)).want(http.StatusOK, "deny by the rule shop.orders.get when args.id == 1")
	narrow := html.UnescapeString(v.get("/policy").find(`name="narrow" value="([^"]*)"`))
	v.submit("/policy/remove", form{"which": "shop.orders.get", "narrow": narrow}).want(http.StatusOK, "No rules yet")

	token := v.post("/tokens", form{"name": "ci", "when": "args.id == 2"}).find(`(dc_\w+)`)
	harness.ConnectHTTP(t, s.URL, token, harness.ClientOptions{}).WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError", "args.id == 2")

	v.submit("/sources/shop/settings", form{"writes": "orders.get"}).want(http.StatusOK)
	runID, id := s.pause(`await tools.shop.orders.get({id: 3})`)
	v.submit("/approvals/"+id, form{"choice": "caller"}).want(http.StatusOK)
	s.agent.Resume(runID)
	s.agent.Value(`await tools.shop.orders.get({id: 3})`)
	s.pause(`await tools.shop.orders.get({id: 4})`)
	v.submit("/runs/"+runID+"/delete", nil)
	v.get("/runs/"+runID).want(http.StatusOK, "deleted this run").lacks("orders.get")
}

func TestADecisionCountsOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	v := s.person()
	long := strings.Repeat("x", 100_000) + "the end"
	runID, id := s.pause(`await tools.shop.orders.create({body: {note: "x".repeat(100000) + "the end"}}); await tools.shop.orders.delete({id: 1})`)
	v.get("/approvals/"+id).want(http.StatusOK, long, "Scroll")
	v.post("/approvals/"+id, form{"choice": "maybe"}).want(rejected, "nothing was decided")
	v.submit("/approvals/"+id, form{"choice": "always"}).want(http.StatusOK, "Approved for good by owner")
	v.get("/policy").want(http.StatusOK, "shop.orders.create allow")
	next := s.agent.Resume(runID).Approvals[0].ID
	if page, again := v.get("/runs/"+runID), v.get("/runs/"+runID); page.unmarked() != again.unmarked() {
		t.Error("a paused run's page changes by itself, so the script would keep redrawing it")
	}
	v.post("/approvals/"+id, form{"choice": "once"}).want(rejected, "changed nothing")

	v.submit("/runs/"+runID+"/cancel", nil)
	harness.Eventually(t, "the run has stopped", func() bool {
		return strings.Contains(v.get("/approvals/"+next).text(), "Closed before anyone answered")
	})
	v.post("/approvals/"+next, form{"choice": "once"}).want(rejected, "changed nothing")
	harness.WantSent(t, s.api.Spy, "POST /orders")
}

func TestRunsAreFilteredPagedAndSummedUp(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.api.JSON("GET /orders/bad", http.StatusNotFound, "no")
	big := s.agent.Execute(`for (let id = 0; id < 205; id++) await tools.shop.orders.get({id});
		let deep = "x".repeat(30000); for (let i = 0; i < 200; i++) deep = [deep]; return deep`).RunID
	bad := s.agent.Execute(`await tools.shop.orders.get({id: "bad"})`).RunID
	for i := range 52 {
		s.agent.Value(fmt.Sprint("return ", i))
	}
	v, ids := s.person(), regexp.MustCompile(`href="/runs/run_`)
	first := v.get("/runs")
	second := v.get("/runs" + first.find(`href="([^"]+)">Older runs`))
	if a, b := len(ids.FindAllString(first.html, -1)), len(ids.FindAllString(second.html, -1)); a != 50 || b != 4 {
		t.Errorf("the pages have %d and %d runs", a, b)
	}
	harness.WantWords(t, v.get("/runs?status=failed").lacks(big).html, bad)
	harness.WantWords(t, v.get("/runs?source=shop").lacks("return 5").html, big, bad)
	v.get("/runs?caller=nobody&before=x").want(http.StatusOK, "No run matches")

	v.get("/runs/"+big).want(http.StatusOK, "1 to 200 of 205", "shortened")
	v.get("/runs/"+big+"?offset=200").want(http.StatusOK, "201 to 205 of 205", "/orders/204")
	for _, offset := range []string{"-1", "205", "99999999999999999999", "x"} {
		v.get("/runs/" + big + "?offset=" + offset).want(http.StatusOK)
		v.get("/sources/shop?q=order&offset=" + offset).want(http.StatusOK)
	}
	var export struct {
		runs.Report
		WholeResult json.RawMessage
	}
	if err := json.Unmarshal([]byte(v.get("/runs/"+big+"/json").html), &export); err != nil || len(export.Calls) != 205 || len(export.WholeResult) < 30000 {
		t.Errorf("the export has %d calls and a result of %d bytes: %v", len(export.Calls), len(export.WholeResult), err)
	}
	for _, period := range []string{"hour", "day", "week", "month", "never"} {
		v.get("/?period="+period).want(http.StatusOK, "Runs 54 1 failed", "Requests to APIs 206 1 failed", "206 requests, 1 failed").lacks("NaN")
	}
}

func TestConnectShowsEachClientsConfig(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	v := s.person()
	for client, file := range map[string]string{"claude": ".mcp.json", "cursor": ".cursor", "vscode": ".vscode", "codex": "config.toml"} {
		v.get("/connect?client="+client).want(http.StatusOK, file, s.URL+"/mcp", harness.JSON(s.home.Dir)).lacks(harness.Token)
	}
}
