package console

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// listed returns the ids of the runs in the page's table.
func (b *browser) listed() []string {
	b.t.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(".runs .lead a")].map((a) => a.pathname.slice("/runs/".length))`)
}

// search fills in the form of the page Runs, and sends it.
func (b *browser) search(writes bool, namesAndValues ...string) {
	b.t.Helper()
	b.open("/runs")
	b.fill(namesAndValues...)
	if writes {
		b.click("[name=writes]")
	}
	b.click("[role=search] button")
	b.until(`location.search.includes("find=")`)
}

func (b *browser) wantListed(want ...string) {
	b.t.Helper()
	if got := b.listed(); !slices.Equal(got, want) {
		b.t.Errorf("%s lists %v, want %v", eval[string](b, `location.search`), got, want)
	}
}

func TestARunIsFoundAmongHundreds(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Run("policy", "set", "shop.*", "allow")
	s.home.Run("source", "add", "bank", s.api.ShopURL(), "--sensitive", "orders.get")
	const note = `100% "Müller" <b>a\b_c</b>`
	changed := s.agent.Execute(`await tools.shop.orders.update({id: "CUST-" + 1042, body: {note: ` + harness.JSON(note) + `}})`).RunID
	looked := s.agent.Execute(`await tools.shop.orders.get({id: "CUST-1042"}); for (const id of [1, 2, 3, 4, 5]) await tools.shop.orders.delete({id})`).RunID
	s.agent.Value(`await tools.bank.orders.get({id: "CUST-1042"})`)
	for i := range 300 {
		s.agent.Value(fmt.Sprintf(`return await tools.shop.orders.get({id: "CUST-%d"})`, 2000+i))
	}
	b := s.signedInBrowser()

	b.search(false, "find", "cust-1042")
	b.wantListed(looked, changed)
	b.sees("1 write shop.orders.update PATCH /orders/CUST-1042", "5 writes shop.orders.delete DELETE /orders/1, DELETE /orders/2, DELETE /orders/3, and 2 more")
	b.inspect("runs-found", "/runs?find=cust-1042&since=7d")
	b.search(true, "find", "CUST-1042")
	b.wantListed(changed)
	b.search(true)
	b.wantListed(looked, changed)
	b.search(false, "find", strings.ToUpper(note))
	b.wantListed(changed)
	b.search(false, "find", s.api.URL+"/orders/3")
	b.wantListed(looked)
	b.search(false, "tool", "shop.*.delete")
	b.wantListed(looked)
	b.search(false, "find", "CUST_1042")
	b.sees("No run matches")

	b.search(false, "find", "CUST-20")
	first := b.listed()
	b.click(".pager a")
	b.until(`location.search.includes("before=")`)
	if all := slices.Compact(slices.Sorted(slices.Values(append(first, b.listed()...)))); len(all) != 100 {
		t.Errorf("two pages list %d runs", len(all))
	}

	out := s.home.Run("runs", "--find", "cust-1042", "--tool", "shop.orders", "--writes", "--since", "1h")
	if harness.WantWords(t, out, changed, "shop.orders.update PATCH /orders/CUST-1042"); strings.Count(out, "run_") != 1 {
		t.Errorf("the command printed %s", out)
	}
	s.home.Run("runs", "--delete", changed)
	b.search(false, "find", "CUST-1042")
	b.wantListed(looked)
}

func TestRunsAreFoundByDate(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	old := s.agent.Execute(`await tools.shop.orders.delete({id: 1}).catch(() => {})`).RunID
	s.home.Age(72 * time.Hour)
	recent := s.agent.Execute(`return 1`).RunID
	day := time.Now().Add(-72 * time.Hour).Format(time.DateOnly)
	b := s.signedInBrowser()
	b.search(false, "since", "2d")
	b.wantListed(recent)
	b.search(false, "since", day, "until", day)
	b.wantListed(old)
	b.sees("Runs that started since")

	for _, bad := range []struct{ name, value, words string }{
		{"since", "last week", `time "last week" can't be read`}, {"until", "2026-02-30", "write an age"}, {"tool", "shop.%", "is not a pattern"},
		{"find", strings.Repeat("x", 2000), "use a part of the text"},
	} {
		b.search(false, bad.name, bad.value)
		b.sees(bad.words)
		b.until(element("[name="+bad.name+"]") + `.value == ` + harness.JSON(bad.value))
		harness.WantWords(t, s.home.Try("", "runs", "--"+bad.name, bad.value).Stderr, bad.words)
	}
	b.inspect("runs-bad-date", "/runs?since=1d&until="+url.QueryEscape(day+" 14:00"))
	b.sees("before it starts")
}

func TestAMemberFindsOnlyTheirOwnRuns(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	me := s.invited("person:me")
	const code = `await tools.shop.orders.get({id: "CUST-1042"})`
	mine := s.agentOf(me, "mine").Execute(code).RunID
	theirs := s.agentOf(s.invited("person:other"), "theirs").Execute(code).RunID
	b := s.browser()
	b.signIn(strings.TrimSpace(s.home.Run("console", "--for", "person:me")))
	b.sees("Sign out", "1 request")
	b.search(false, "find", "CUST-1042")
	b.wantListed(mine)
	harness.WantWords(t, s.person().get("/runs?find=CUST-1042").html, mine, theirs)
}

func TestAWriteShowsTheAPIsAnswer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Run("source", "add", "bank", s.api.ShopURL(), "--sensitive", "orders.get")
	s.home.Run("policy", "set", "shop.*", "allow")
	s.api.JSON("POST /orders", http.StatusCreated, map[string]string{"receipt": "<b>R-77</b>"})
	s.api.JSON("PUT /orders/7", http.StatusOK, map[string]string{"history": strings.Repeat("event ", 5000)})
	s.api.JSON("PATCH /orders/7", http.StatusConflict, map[string]any{"message": "too late", "shippedOn": 20260331})
	s.api.Handle("DELETE /orders/7", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	const create = `await tools.shop.orders.create({body: {sku: "A-1"}});`
	run := s.agent.Execute(create + `await tools.shop.orders.delete({id: 7}); await tools.shop.orders.replace({id: 7, body: {}}); await tools.shop.orders.update({id: 7, body: {}})`).RunID
	sensitive := s.agent.Execute(create + `await tools.bank.orders.get({id: 1})`).RunID
	s.home.Run("run", "--keep-responses=false", "-e", create+"return 1")
	b := s.signedInBrowser()
	unkept := b.listed()[0]
	openCalls := func(id string) {
		b.open("/runs/" + id)
		b.until(`[...document.querySelectorAll(".waterfall details")].map((call) => call.open = true).length`)
	}

	openCalls(run)
	b.sees(`POST /orders {"body":{"sku":"A-1"}}`, `"receipt": "\u003cb\u003eR-77`, "The API's answer: it had no body", "shortened", `"shippedOn": 20260331`)
	b.inspect("run-answers", "/runs/"+run+"#answer1")
	harness.WantWords(t, s.home.Run("runs", run), `answer: {"receipt"`)
	for id, words := range map[string]string{sensitive: "since the run called a sensitive tool", unkept: "it wasn't kept"} {
		openCalls(id)
		b.sees(words)
		printed := s.home.Run("runs", id)
		if harness.WantWords(t, printed, words); strings.Contains(printed+eval[string](b, `document.body.innerHTML`), "R-77") {
			t.Errorf("run %s shows the answer", id)
		}
	}
	if strings.Contains(s.home.Run("runs", "--export"), "R-77") {
		t.Error("the export has an answer")
	}
	b.search(false, "find", "R-77")
	b.sees("No run matches")
}
