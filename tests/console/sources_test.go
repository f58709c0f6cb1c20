package console

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// warns waits for a notice that has the words, and isn't green.
func (b *browser) warns(words ...string) {
	b.t.Helper()
	for _, word := range words {
		b.until(element("main > .note.warn[role]") + `.innerText.includes(` + harness.JSON(word) + `)`)
	}
	b.until(`!` + element(".note.good"))
}

// holdsNo also looks at attributes and hidden text.
func (b *browser) holdsNo(words ...string) {
	b.t.Helper()
	html := eval[string](b, `document.documentElement.outerHTML`)
	for _, word := range words {
		if strings.Contains(html, word) {
			b.t.Errorf("%q is in %s", word, eval[string](b, `location.href + "\n" + document.body.innerText`))
		}
	}
}

func (s *site) lastSent(header string) string {
	all := s.api.Requests()
	return all[len(all)-1].Header.Get(header)
}

// manyTools is a document with a GET for each number.
func manyTools(origin string, from, to int, summary string) string {
	text := "openapi: 3.0.3\ninfo: {title: Ledger, version: '1'}\nservers: [{url: '" + origin + "'}]\npaths:\n"
	for n := from; n <= to; n++ {
		text += fmt.Sprintf("  /books/%d: {get: {tags: [books], operationId: page%d, summary: 'Read a page'}}\n", n, n)
	}
	return text + "  /total: {get: {tags: [books], operationId: total, summary: '" + summary + "'}}\n"
}

func TestSettingsKeepWhatIsNotTouched(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.Run("source", "add", "shop", s.api.ShopURL(), "--exclude", "orders.delete", "--timeout", "90s", "--header", "X-Shop: north")
	b := s.signedInBrowser()
	edit := func(fields ...string) {
		b.open("/sources/shop")
		b.click("#settings summary")
		b.fill(fields...)
	}
	edit("description", "Orders & more", "reads", "approve.*", "baseUrl", s.api.URL+"/v2")
	b.until(element("[name=exclude]") + `.value == "orders.delete" && ` + element("[name=timeout]") + `.value == "1m30s"`)
	s.home.Run("source", "set", "shop", "--exclude", "orders.delete,orders.replace", "--sensitive", "orders.get")
	b.click("#settings button")
	b.sees("Saved the settings of shop, with 5 tools", "Orders & more")
	harness.WantWords(t, s.home.Run("source", "show", "shop"), "orders.delete, orders.replace", "sensitive orders.get", "approve.*", "X-Shop")
	s.agent.Value(`await tools.shop.orders.list()`)
	harness.WantSent(t, s.api.Spy, "GET /v2/orders")

	edit("timeout", "5s", "writes", "orders.lsit")
	s.home.Run("source", "set", "shop", "--timeout", "20s", "--sensitive", "")
	b.click("#settings button")
	b.sees(`changed shop meanwhile: timeout is now "20s"`)
	b.capture("source-settings")
	b.click("#settings button")
	b.warns(`"orders.lsit" matches no tool`)
	b.until(element("[name=timeout]") + `.value == "5s" && ` + element("[name=sensitive]") + `.value == ""`)

	edit("timeout", "soon", "include", "orders.*")
	b.click("#settings [name=perCaller]")
	b.click("#settings button")
	b.sees(`can't be "soon"`)
	b.fill("timeout", "")
	b.click("#settings button")
	b.sees("Nobody has connected yet", "shop.approve.approveThing")
	edit()
	b.click("#settings [name=perCaller]")
	b.click("#settings button")
	b.warns("no longer per caller")

	edit("atOnce", "many")
	b.click("#settings button")
	b.sees(`can't be "many"`)
	b.fill("atOnce", "5")
	b.click("#settings button")
	b.sees("Saved the settings of shop")
	harness.WantWords(t, s.home.Run("export"), "atOnce: 5")

	before := s.home.Run("changes")
	edit()
	b.click("#settings button")
	b.sees("are as they were")
	if after := s.home.Run("changes"); after != before {
		t.Errorf("a form with no change was recorded:\n%s", after)
	}
}

func TestReplacingKeepsTheSettings(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), harness.NewUpstream(t)
	s.home.Pipe("the-shop-key", "secret", "set", "key")
	s.home.Run("source", "add", "shop", s.api.ShopURL(), "--exclude", "orders.delete", "--bearer", "key", "--per-caller", "--writes", "orders.get")
	b := s.signedInBrowser()
	b.open("/sources/shop")
	b.click(`a[href*="replace="]`)
	b.fill("location", other.ShopURL())
	b.click("[value=add]")
	b.sees("were not given for that")
	harness.WantSent(t, other.Spy)
	b.fill("location", s.api.ShopURL()+"?v=2")
	b.click("[value=add]")
	b.sees("Replaced shop, with 6 tools", "exclude (orders.delete)", "per caller", "the credential")
	harness.WantWords(t, s.home.Run("source", "show", "shop"), "exclude   orders.delete", "each uses their own", "bearer key", "writes    orders.get", "?v=2")

	b.click(`a[href*="replace="]`)
	b.fill("exclude", "orders.replace")
	b.click("[value=add]")
	b.warns("drops these settings: a part of exclude (orders.delete)")
	harness.WantWords(t, s.home.Try("", "source", "add", "shop", s.api.ShopURL()).Stderr, "drops these settings: exclude (orders.replace)", "per caller", "the credential")
}

func TestRefreshAndPreviewNameWhatDiffers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var document atomic.Value
	document.Store(manyTools(s.api.URL, 1, 60, "The total"))
	s.api.Handle("GET /ledger.yaml", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, document.Load()) })
	s.home.Run("source", "add", "ledger", s.api.URL+"/ledger.yaml")
	s.home.Run("policy", "set", "ledger.books.page1", "deny")
	document.Store(manyTools(s.api.URL, 3, 72, "The total, with tax"))
	names := func(label string) string {
		return `[...document.querySelectorAll(".names")].find((d) => d.innerText.startsWith("` + label + `")).innerText`
	}
	b := s.signedInBrowser()
	named := func() {
		b.until(names("New") + `.includes("ledger.books.page72") && ` + names("Changed") + `.includes("ledger.books.total") && ` + names("Gone") + `.includes("ledger.books.page2")`)
	}
	b.open("/sources/add-new?replace=ledger")
	b.fill("exclude", "nothing.*")
	b.click("[value=preview]")
	named()
	b.sees(`"nothing.*" matches no tool`, "ledger.books.page1 matches no tool")
	b.capture("source-preview")

	b.open("/sources/ledger")
	b.click(".title button:not([formaction])")
	named()
	b.warns("12 new, 1 changed, 2 gone", "ledger.books.page1 matches no tool")
	b.capture("source-refreshed")

	document.Store("nonsense")
	b.click(".title button:not([formaction])")
	b.until(element(".note.bad"))
	b.click(".pager a")
	b.sees("51 to 71 of 71")
}

func TestAPreviewChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.api.JSON("POST /token", http.StatusOK, map[string]string{"access_token": "a-token"})
	s.api.Handle("GET /private.yaml", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, harness.Shop(s.api.URL))
	})
	db := s.home.Database()
	stored := func() (all string) {
		if err := db.QueryRow(`SELECT (SELECT COUNT(*) FROM changes) || ' ' || (SELECT COUNT(*) FROM secrets)`).Scan(&all); err != nil {
			t.Fatal(err)
		}
		return all + s.home.Run("secret", "list", "--json") + s.home.Run("source", "list", "--json")
	}
	b := s.signedInBrowser()
	preview := func(fields ...string) {
		before := stored()
		b.open(addSource)
		b.fill(append([]string{"name", "shop", "location", s.api.URL + "/private.yaml"}, fields...)...)
		b.click("[value=preview]")
		b.sees("shop.orders.create")
		if after := stored(); after != before {
			t.Errorf("the preview changed\n%s\ninto\n%s", before, after)
		}
	}
	preview("auth", "bearer", "value", "a-new-key")
	preview("auth", "oauth2", "clientId", "app", "tokenUrl", s.api.URL+"/token", "value", "a-client-secret")
	s.home.Pipe("a-stored-key", "secret", "set", "key")
	preview("auth", "bearer", "secret", "key")
	if got := s.lastSent("Authorization"); got != "Bearer a-stored-key" {
		t.Errorf("the document was fetched with %q", got)
	}
}

func TestAKeyInASourcesURLIsMasked(t *testing.T) {
	t.Parallel()
	const inQuery, inPath = "open+sesame", "a8Fk29Lm4Qx7Zp1Rt5Vw"
	s := newSite(t)
	s.api.Handle("GET /doc.yaml", harness.ServeText(harness.Shop(s.api.URL)))
	s.home.Run("source", "add", "shop", s.api.URL+"/doc.yaml?v=2&api_key="+inQuery, "--base-url", s.api.URL+"/"+inPath+"/v1")
	runID, approval := s.pause(`await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1})`)
	b := s.signedInBrowser()
	for _, path := range []string{"/", "/sources", "/runs", "/runs/" + runID, "/approvals/" + approval, "/changes", "/sources/shop"} {
		b.open(path)
		b.holdsNo("sesame", inPath)
	}
	b.sees("doc.yaml?v=2&api_key=[redacted]")
	b.click("#settings summary")
	b.fill("baseUrl", s.api.URL+"/[redacted]/v2")
	b.click("#settings button")
	b.sees("Type the key there")
	b.fill("baseUrl", s.api.URL+"/[redacted]/v1", "description", "The shop")
	b.click("#settings button")
	b.sees("Saved the settings")
	b.click(`a[href*="replace="]`)
	b.sees("Replace a source")
	b.holdsNo("sesame", inPath)
	b.click("[value=add]")
	b.sees("Replaced shop")
	b.holdsNo("sesame", inPath)
	harness.WantWords(t, s.home.Run("source", "show", "shop", "--json"), inQuery, inPath)

	s.api.Handle("GET /gone.yaml", func(w http.ResponseWriter, r *http.Request) { http.Error(w, "no "+r.URL.String(), http.StatusNotFound) })
	b.open(addSource)
	b.fill("name", "gone", "location", s.api.URL+"/gone.yaml?token=another-sesame")
	b.click("[value=add]")
	b.sees("404")
	b.holdsNo("sesame")
}

func TestCutTypesCanBeOpened(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	document := "openapi: 3.0.3\ninfo: {title: Deep, version: '1'}\nservers: [{url: '" + s.api.URL + "'}]\n" +
		"paths: {/tree: {get: {tags: [tree], operationId: get, responses: {'200': {description: ok, content: {application/json: {schema: {$ref: '#/components/schemas/Level0'}}}}}}}}\ncomponents:\n  schemas:\n"
	for level := range 30 {
		document += fmt.Sprintf("    Level%d:\n      type: object\n      properties:\n        next: {$ref: '#/components/schemas/Level%d'}\n", level, (level+1)%30)
		for field := range 30 {
			document += fmt.Sprintf("        level%dField%d: {type: string}\n", level, field)
		}
	}
	s.api.Handle("GET /deep.yaml", harness.ServeText(document))
	s.home.Run("source", "add", "deep", s.api.URL+"/deep.yaml")
	b := s.signedInBrowser()
	b.inspect("tool-cut", "/tools/deep.tree.get")
	cut := "type " + strings.TrimPrefix(eval[string](b, element("#cut a.mono")+`.innerText`), "deep.") + " ="
	b.holdsNo(cut, "level29Field29")
	b.click("#cut a.mono")
	b.sees(cut)
	b.open("/tools/deep.tree.get")
	b.click("#cut .button")
	b.sees("level29Field29", "type Output")
}
