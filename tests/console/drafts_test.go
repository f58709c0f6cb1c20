package console

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// enter is fill, with the events of typing.
func (b *browser) enter(namesAndValues ...string) {
	b.t.Helper()
	b.fill(namesAndValues...)
	for i := 0; i < len(namesAndValues); i += 2 {
		b.until(element("[name="+namesAndValues[i]+"]") + `.dispatchEvent(new Event("input", {bubbles: true}))`)
	}
}

func (b *browser) holds(name, value string) {
	b.t.Helper()
	b.until(element("[name="+name+"]") + `.value == ` + harness.JSON(value))
}

func (s *site) endSessions() {
	if _, err := s.home.Database().Exec(`UPDATE tickets SET expires = 0`); err != nil {
		s.t.Fatal(err)
	}
}

func TestADraftAndAQuerySurviveNavigationAndAnExpiredSession(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.agent.Execute(`throw new Error("no")`)
	b := s.signedInBrowser()
	b.open("/playground")
	b.enter("code", "return 6 * 7")
	b.open("/runs?status=failed")
	b.click(`.side [href="/playground"]`)
	b.holds("code", "return 6 * 7")
	b.sees("your draft")

	s.endSessions()
	b.click(".editor .primary")
	b.sees("You are signed out, so this form changed nothing")
	b.signIn(s.link())
	b.holds("code", "return 6 * 7")
	b.click(".editor .primary")
	b.sees("42")
	b.click(`.side [href^="/runs"]`)
	b.until(`location.search == "?status=failed"`)

	s.endSessions()
	b.open("/runs?source=shop")
	b.signIn(s.link())
	b.until(`location.pathname + location.search == "/runs?source=shop"`)

	b.open("/policy")
	b.enter("pattern", "shop.*")
	b.open("/policy")
	b.holds("pattern", "shop.*")
	b.click(".stack .primary")
	b.until(element("[data-after-form]"))
	b.open("/policy")
	b.holds("pattern", "")
}

func TestADraftHoldsNoSecretAndIsOnePersonsAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.signedInBrowser()
	const kept = `JSON.stringify([localStorage, sessionStorage])`
	b.open(addSource)
	b.enter("name", "shop", "location", "https://shop.example/mcp?key=hunter2", "auth", "bearer", "value", "hunter2")
	b.open(addSource)
	b.holds("name", "shop")
	b.holds("value", "")
	b.open("/playground")
	b.enter("code", "the owner's plan")
	if all := eval[string](b, kept); strings.Contains(all, "hunter2") || !strings.Contains(all, "plan") {
		t.Errorf("the browser keeps %s", all)
	}

	s.endSessions()
	b.open("/playground")
	b.signIn(strings.TrimSpace(s.home.Run("console", "--for", "person:ann")))
	b.sees("person:ann", "Playground")
	b.until(`!` + element("textarea") + `.value.includes("plan") && !` + kept + `.includes("plan")`)
	b.enter("code", "ann's plan")
	b.click(".who button")
	b.sees("dotcall console")
	b.until(`localStorage.length == 0`)

	if cookie := s.stranger().get("/oauth/callback?code=hunter2&state=s").header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("an OAuth callback set %s", cookie)
	}
}

func TestTheEditorNumbersItsLinesAndShowsTheOneThatFailed(t *testing.T) {
	t.Parallel()
	b := newShop(t).signedInBrowser()
	b.open("/playground")
	b.enter("code", "const orders = await tools.shop.orders.list();\n"+strings.Repeat("// a comment that is too long for a phone, and so would wrap if the editor let it\n", 10)+"orders.first.total;\nreturn orders;")
	b.count(".gutter span", 13)
	b.click(".editor .primary")
	b.sees("TypeError", "on line 12")
	b.until(element("#failing .culprit[data-line='12']") + `.textContent.trim() == "orders.first.total;"`)
	b.until(element(".gutter .culprit") + `.textContent == "12"`)
	b.capture("playground-failed")
	b.enter("code", "mended")
	b.count(".gutter .culprit", 0)
}
