package console

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// fortyRefunds has an odd amount in the 7th, an odd address in the 19th, and a long note that differs at its end in the 33rd.
const fortyRefunds = `await Promise.allSettled(Array.from({length: 40}, (_, i) => tools.shop.orders.update({id: String(1001 + i), body: {
	status: "refunded", amount: i == 6 ? 4990 : 49.9, email: "customer" + i + (i == 18 ? "@elsewhere.example" : "@shop.example"),
	note: "Refunded because the parcel arrived damaged, as the carrier has confirmed in writing" + (i == 32 ? ", twice" : "")}})))`

func row(n int) string { return fmt.Sprintf(".batch tbody:nth-of-type(%d) ", n) }

func (b *browser) count(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(%s).length == %d`, harness.JSON(selector), want))
}

func TestABatchIsOneTableAndOneClick(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.api.JSON("PATCH /orders/1002", http.StatusConflict, map[string]string{"message": "refunded already"})
	runID, _ := s.pause(fortyRefunds)
	b := s.signedInBrowser()
	b.inspect("batch", "/approvals")
	b.do(chromedp.EmulateViewport(1280, 800))
	b.sees("40 requests to shop.orders.update", `"refunded"`, "0 of 40 selected", "waiting out of sight")
	if odd := eval[string](b, `[...document.querySelectorAll("tbody mark")].map((m) => m.closest("tr").querySelector(".pick").innerText.match(/\d+/) + m.innerText).join()`); !regexp.MustCompile(`^74990,19.*elsewhere.*,33….*twice"$`).MatchString(odd) {
		t.Errorf("the odd values are %s", odd)
	}
	b.count(".cut", 40)
	b.until(`!document.body.innerText.includes("Nothing waits")`)
	b.click(row(33) + "summary")
	b.sees("PATCH "+s.api.URL+"/orders/1033", "damaged, as the carrier has confirmed in writing, twice")
	b.click(row(33) + "summary")
	for _, n := range []int{7, 19, 33} {
		b.click(row(n) + "[name=id]")
	}
	b.sees("3 of 40 selected")

	_, late := s.pause(`await tools.shop.orders.update({id: "late", body: {}})`)
	b.until(element("#" + late))
	b.click(".batch [value=rest]")
	b.sees("36 done", "1 failed", "3 denied")
	b.until(element(".batch.folded") + `&& ` + element("#"+late+"[data-waiting]") + ` || ` + element(".tidy:not([hidden])") + `?.click()`)
	b.sees("failed, 409")
	b.capture("batch-settled")
	s.agent.Resume(runID)
	if sent := strings.Join(harness.Sent(s.api.Spy), " "); strings.Count(sent, "PATCH") != 37 || regexp.MustCompile(`1007|1019|1033|late`).MatchString(sent) {
		t.Errorf("sent %s", sent)
	}
}

func TestSelectingAllLeavesOutWhatComesLater(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	four := func(first int) string {
		runID, _ := s.pause(fmt.Sprintf(`await Promise.all([0, 1, 2, 3].map((i) => tools.shop.orders.delete({id: %d + i})))`, first))
		return runID
	}
	first := four(10)
	b := s.signedInBrowser()
	b.open("/approvals")
	b.click("[data-every]")
	four(20)
	b.count(".batch", 2)
	b.sees("4 of 4 selected", "0 of 4 selected")
	b.click(".batch [value=once]")
	b.sees("4 done")
	s.agent.Resume(first)
	b.count("[data-waiting]", 4)
	if sent := strings.Join(harness.Sent(s.api.Spy), " "); strings.Count(sent, "/orders/1") != 4 || strings.Contains(sent, "/orders/2") {
		t.Errorf("sent %s", sent)
	}
}

func TestABatchWorksAsPlainHTMLAndMarksWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	runID, _ := s.pause(`const wide = Object.fromEntries(Array.from({length: 30}, (_, i) => ["field" + i, i]));
		await Promise.allSettled([tools.shop.orders.create({body: wide}), tools.shop.orders.delete({id: 1}), tools.shop.orders.delete({id: 2}), tools.shop.orders.replace({id: 3, body: {a: 1}})])`)
	v := s.person()
	page := v.get("/runs/"+runID).want(http.StatusOK, "4 requests of one run", "more fields: open a row", `"field29": 29`)
	fields := url.Values{"proof": {v.proof}, "choice": {"rest"}}
	for _, match := range regexp.MustCompile(`name="row" value="(\w+)"`).FindAllStringSubmatch(page.html, -1) {
		fields.Add("row", match[1])
	}
	fields["id"] = fields["row"][:3]
	v.post("/approvals", form{"choice": "once"}).want(rejected, "tick the rows")
	sent := v.send(http.MethodPost, "/approvals", strings.NewReader(fields.Encode()), "Content-Type", "application/x-www-form-urlencoded")
	v.get(sent.want(http.StatusSeeOther).header.Get("Location")).want(http.StatusOK, "Approved 1 and denied 3")
	s.agent.Resume(runID)
	harness.WantSent(t, s.api.Spy, "PUT /orders/3")
}

func TestRequestsThatAPageHasNoRoomForAreCounted(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	runID, id := s.pause(`await Promise.allSettled(Array.from({length: 520}, (_, id) => tools.shop.orders.delete({id})))`)
	v := s.person()
	harness.Eventually(t, "all have asked", func() bool { return strings.Contains(v.get("/approvals").html, "20 more requests behind these") })
	v.get("/runs/"+runID).want(http.StatusOK, "20 more requests behind these")
	v.get("/approvals/"+id).want(http.StatusOK, "19 more requests behind these")
	b := s.signedInBrowser()
	b.open("/approvals")
	b.sees("20 more requests behind these", "waiting out of sight")
	b.click("[data-every]")
	b.click(".batch [value=deny]")
	b.count("[data-waiting]", 420)
	b.until(`document.querySelector(".more").hidden`)
}

func TestASettledCardMakesRoomButMovesNoButton(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	_, first := s.pause(`await tools.shop.orders.delete({id: 1})`)
	_, second := s.pause(`await tools.shop.orders.delete({id: 2})`)
	b := s.signedInBrowser()
	b.open("/approvals")
	before := b.aim("#" + second + " [value=once]")
	b.click("#" + first + " [value=once]")
	b.sees("Fold 1 settled") // by itself it would have moved the second
	if now := b.aim("#" + second + " [value=once]"); now != before {
		t.Errorf("the second request's button moved from %v to %v", before, now)
	}
	b.click(".tidy")
	b.count(".folded", 1)
	b.click("#" + second + " [value=deny]")
	b.count(".folded", 2)
	b.capture("folded")
	b.click("#" + first + " .unfold")
	b.sees("without credentials")
}

func TestACardShowsWhatBecameOfItsWrite(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.api.JSON("DELETE /orders/2", http.StatusConflict, map[string]string{"message": "it has shipped"})
	arrived := make(chan struct{})
	s.api.Handle("POST /orders", func(_ http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-r.Context().Done()
	})
	b := s.signedInBrowser()
	approve := func(code string, before func()) (runID, card string) {
		runID, id := s.pause(code)
		b.open("/approvals/" + id)
		before()
		b.click("[value=once]")
		return runID, "/approvals/" + id
	}
	shows := func(card, outcome, tone, why string) {
		t.Helper()
		for range 2 { // as the script puts it, and as the server does
			b.until(element(".fate"+tone) + `.textContent == ` + harness.JSON(outcome))
			b.sees(why)
			b.open(card)
		}
	}
	_, card := approve(`await tools.shop.orders.delete({id: 1})`, func() {})
	shows(card, "done", ".good", "Approved by owner")
	_, card = approve(`await tools.shop.orders.delete({id: 2})`, func() {})
	shows(card, "failed, 409", ".bad", "it has shipped")
	b.capture("card-failed")
	_, card = approve(`await tools.shop.orders.delete({id: 3})`, func() { s.home.Run("policy", "set", "shop.orders.delete", "deny") })
	shows(card, "never sent", ".warn", "denies it")
	runID, card := approve(`await tools.shop.orders.create({body: {}})`, func() {})
	<-arrived
	shows(card, "under way", ":not(.good)", "Approved by owner")
	s.person().submit("/runs/"+runID+"/cancel", nil)
	shows(card, "unknown", ".warn", "may have taken effect")
}

func TestARequestWhoseSourceWasRemovedIsClosed(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.home.Run("source", "add", "other", s.api.ShopURL())
	b, db := s.signedInBrowser(), s.home.Database()
	asleep, _ := s.pause(`await tools.shop.orders.delete({id: 1})`)
	harness.Eventually(t, "the run is asleep", func() bool {
		var n int
		return db.QueryRow(`SELECT SUM(asleep) FROM runs`).Scan(&n) == nil && n == 1
	})
	_, kept := s.pause(`await tools.other.orders.delete({id: 2})`)
	b.open("/approvals")
	awake, _ := s.pause(`await tools.shop.orders.delete({id: 3})`)
	s.home.Run("source", "remove", "shop")
	if listed := fmt.Sprint(s.home.Try("", "approve")); strings.Contains(listed, "shop.") || !strings.Contains(listed, kept) {
		t.Errorf("these still wait:\n%s", listed)
	}
	b.sees("by the removal of its source")
	b.count("[data-waiting]", 1)
	for _, runID := range []string{asleep, awake} {
		harness.WantWords(t, s.agent.Resume(runID).String(), `"failed"`, "shop")
	}
	harness.WantSent(t, s.api.Spy)
}
