package console

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestFromNothingToAnApprovedWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.signedInBrowser()
	b.click(".steps .primary")
	b.fill("name", "shop", "location", s.api.ShopURL(), "auth", "bearer", "value", "the-shop-token")
	b.click("[value=preview]")
	b.sees("nothing is stored yet", "shop.orders.create")
	if stored := s.home.Run("source", "list") + s.home.Run("secret", "list"); stored != "" {
		t.Errorf("the preview stored:\n%s", stored)
	}
	b.click("[value=add]")
	b.sees("Added shop, with 7 tools.")

	b.open("/approvals")
	b.sees("Nothing waits for you")
	runID, id := s.pause(`await tools.shop.orders.list(); console.log("about to order"); return await tools.shop.orders.create({body: {item: "lamp"}})`)
	b.sees(s.api.URL+"/orders", `"lamp"`, `console.log("about to order")`)
	b.until(`document.title.startsWith("(1)")`)
	harness.WantSent(t, s.api.Spy, "GET /orders")
	b.click("#" + id + " [value=once]")
	b.sees("Approved by owner in the console")
	if got := s.agent.Resume(runID); string(got.Result) != `{"ok":true}` {
		t.Errorf("resume gave %v", got)
	}
	harness.WantSent(t, s.api.Spy, "GET /orders", "POST /orders")
	if got := s.api.Requests()[1].Header.Get("Authorization"); got != "Bearer the-shop-token" {
		t.Errorf("the write was sent with %q", got)
	}

	b.click(`.card a[href^="/runs/"]`)
	b.sees(runID, "completed", "about to order", `"ok": true`)
	b.click(".waterfall details:last-child summary")
	b.sees("approved by owner in the console")
	b.until(`[...document.querySelectorAll("rect.flight")].filter((r) => r.getBoundingClientRect().width > 0).length == 2`)
	b.open("/")
	b.sees("2 requests")
	b.click(".who button")
	b.sees("dotcall console")
}

func TestALinkFromAnotherSiteLeadsToItsApproval(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	_, id := s.pause(`await tools.shop.orders.delete({id: 7})`)
	s.api.Handle("GET /chat", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s/approvals/%s">approve it</a>`, s.URL, id)
	})
	b := s.browser()
	follow := func() {
		b.do(chromedp.Navigate(strings.Replace(s.api.URL, "127.0.0.1", "localhost", 1) + "/chat"))
		b.click("a")
	}
	follow()
	b.sees("dotcall console")
	b.signIn(s.link())
	b.sees("/orders/7")

	follow()
	b.aim("[value=deny]")
	b.do(chromedp.Focus(chromedp.CSS("[value=deny]")), chromedp.KeyEvent(kb.Enter))
	b.sees("Denied by owner")
	b.until(`document.activeElement.matches(".verdict")`)
	follow()
	b.sees("Denied by owner", "/orders/7")
}

func TestAClickNeverLandsOnAnotherRequest(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	_, first := s.pause(`await tools.shop.orders.delete({id: 1})`)
	secondRun, second := s.pause(`await tools.shop.orders.delete({id: 2})`)
	b := s.signedInBrowser()
	b.open("/approvals")
	onFirst, onSecond := b.aim("#"+first+" [value=once]"), b.aim("#"+second+" [value=once]")

	eval[int](b, `new MutationObserver(([{addedNodes: [card]}]) => window.onArrival = getComputedStyle(card.querySelector("button")).pointerEvents)
		.observe(document.querySelector("#queue"), {childList: true}); 0`)

	// While the person aims, the first is decided elsewhere and a third arrives.
	s.home.Run("deny", first)
	_, third := s.pause(`await tools.shop.orders.delete({id: 3})`)
	b.sees("Denied by owner at the command line", "/orders/3")
	b.until(`onArrival == "none"`)
	b.clickAt(onFirst)
	if now := b.aim("#" + second + " [value=once]"); now != onSecond {
		t.Errorf("the second request's button moved from %v to %v", onSecond, now)
	}
	b.clickAt(onSecond)
	b.sees("Approved by owner")
	b.clickAt(onSecond) // the late half of a double click
	s.agent.Resume(secondRun)
	b.aim("#" + third + " [value=once]")
	harness.WantSent(t, s.api.Spy, "DELETE /orders/2")
}

func TestThePlaygroundFollowsALoopOfWrites(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	b := s.signedInBrowser()
	b.open("/playground")
	b.fill("code", "for (const id of [1, 2, 3]) await tools.shop.orders.delete({id});\nreturn `all ${1 + 2} gone`")
	b.click(".editor .primary")
	b.click("[data-waiting] [value=once]")
	b.sees("Approved by owner", "/orders/2") // the second card may come while the first still has its buttons
	b.click("[data-waiting] [value=run]")
	b.sees("Approved for the run", "all 3 gone", "completed")
	harness.WantSent(t, s.api.Spy, "DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/3")

	b.fill("code", "const a = 1;\na.b.c;")
	b.do(chromedp.Focus(chromedp.CSS("textarea")), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.sees("TypeError", "on line 2")
}

func TestAnUploadSurvivesAFailedForm(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(harness.Shop(s.api.URL), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	b := s.signedInBrowser()
	b.open("/sources/add-new")
	b.fill("name", "My Shop")
	b.click("summary")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("[name=file]"), []string{path}))
	b.click("[value=add]")
	b.sees("can't be a namespace")
	b.fill("name", "shop")
	b.click("[value=add]")
	b.sees("Added shop, with 7 tools.")
	b.click(".title .danger")
	b.sees("Removed shop", "No sources yet")
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const markup = `"'></textarea></title></pre></script><img id=hostile src=x onerror=alert(1)><script>alert(2)</script>{{.}}`
	hostile := harness.JSON(markup + "\u202e\x1b`<i id=hostile>`")
	s := newSite(t)
	s.api.Handle("GET /doc", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"openapi": "3.0.3", "info": {"title": %[1]s, "version": "1"}, "servers": [{"url": %[2]q}], "paths": {
			"/a": {"get": {"operationId": "read", "summary": %[1]s, "description": %[1]s, "parameters": [{"name": %[1]s, "in": "query", "description": %[1]s}]},
				"post": {"operationId": "write", "requestBody": {"content": {"text/plain": {}}}}},
			"/b": {"get": {"operationId": "fail"}, "put": {"parameters": [{"$ref": %[3]s}]}}}}`, hostile, s.api.URL, harness.JSON("#/"+markup))
	})
	s.api.Handle("GET /a", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, markup+"\u202e") })
	s.api.Handle("GET /b", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, markup+"\u202e", http.StatusTeapot) })
	s.home.Run("source", "add", "x", s.api.URL+"/doc")
	prelude := "/* " + markup + "\u202e */ const text = " + hostile + "; console.log(text); await tools[text]().catch(() => {}); await tools.x.b.fail().catch(() => {});"
	done, failed := s.agent.Execute(prelude+`return await tools.x.a.read({[text]: text})`), s.agent.Execute(prelude+`throw Object.assign(new Error(text), {name: text})`)
	paused, id := s.pause(prelude + `await tools.x.a.write({body: text})`)

	b := s.signedInBrowser()
	check := func(path string) {
		b.until(`document.querySelectorAll("details").forEach((d) => d.open = true) ?? true`)
		b.sees(`<img id=hostile`)
		if eval[bool](b, `document.querySelector("#hostile") != null || document.scripts.length != 1 || /[\u202e\x1b]/.test(document.body.innerText)`) {
			t.Errorf("%s has markup or hidden characters from outside:\n%s", path, eval[string](b, `document.body.innerHTML`))
		}
	}
	for _, path := range []string{
		"/", "/runs", "/runs/" + done.RunID, "/runs/" + failed.RunID, "/runs/" + paused, "/playground?run=" + done.RunID,
		"/approvals", "/approvals/" + id, "/sources", "/sources/x", "/sources/x?q=read", "/tools/x.a.read",
	} {
		b.open(path)
		check(path)
	}
	b.open("/playground?run=" + done.RunID)
	if got := eval[string](b, element("textarea")+".value"); !strings.HasPrefix(got, prelude) {
		t.Errorf("the editor changed the script to %q", got)
	}
	b.open("/sources/add-new")
	b.fill("name", "y", "location", s.api.URL+"/doc")
	b.click("[value=preview]")
	check("the preview")

	// What the script adds to a live page is escaped in another place.
	b.open("/approvals")
	_, late := s.pause(prelude + `await tools.x.a.write({body: text + "!"})`)
	b.until(element("#" + late))
	check("a card that came later")
	b.sees(`\u202e`)
}
