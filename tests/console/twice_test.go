package console

import (
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

var marks = regexp.MustCompile(`name="once" value="(\w+)"`)

// unmarked is the page without the random mark of its forms.
func (r reply) unmarked() string { return marks.ReplaceAllString(r.html, "") }

func TestAFormSentToTwoReplicasAtOnceCountsOnce(t *testing.T) {
	t.Parallel()
	s := newShop(t, "--public-url", "http://127.0.0.1")
	v := s.stranger()
	other := *v
	other.base = s.home.Serve("--public-url", "http://127.0.0.1").URL
	twice := func(page, path string, fields form, status int) reply {
		t.Helper()
		sent := form{"once": v.get(page).find(marks.String())}
		maps.Copy(sent, fields)
		var replies [4]reply
		var all sync.WaitGroup
		for i, to := range []*visitor{v, &other, v, &other} {
			all.Go(func() { replies[i] = to.post(path, sent) })
		}
		all.Wait()
		for _, r := range replies {
			if r.want(status); r.html != replies[0].html || r.header.Get("Location") != replies[0].header.Get("Location") || r.header.Get("Set-Cookie") != replies[0].header.Get("Set-Cookie") {
				t.Errorf("%s gave two answers: %v %s and %v %s", path, r.header, r.text(), replies[0].header, replies[0].text())
			}
		}
		return replies[0]
	}
	_, ticket, _ := strings.Cut(s.link(), "ticket=")
	session := twice("/signin?ticket="+ticket, "/signin", form{"ticket": ticket}, http.StatusSeeOther).header.Get("Set-Cookie")
	v.proof = v.get("/").find(`name="proof" value="(\w+)"`)
	other.proof = v.proof

	for range 2 { // a new page's form is a new form
		twice("/playground", "/playground", form{"code": "await tools.shop.orders.list()"}, http.StatusSeeOther)
	}
	harness.Eventually(t, "both have run", func() bool { return len(s.api.Requests()) >= 2 })
	made := twice("/tokens", "/tokens", form{"name": "ci"}, http.StatusOK).find(`(dc_\w+)`)
	rotated := twice("/tokens", "/tokens/rotate", form{"which": "ci"}, http.StatusOK).find(`(dc_\w+)`)
	harness.ConnectHTTP(t, s.URL, rotated, harness.ClientOptions{}).Value("return 1")
	invitation := twice("/people", "/people", form{"do": "invite", "name": "person:ann"}, http.StatusOK).find(`ticket=(\w+)`)
	twice("/tokens", "/tokens/revoke", form{"which": "ci"}, http.StatusSeeOther)
	harness.WantSent(t, s.api.Spy, "GET /orders", "GET /orders")

	var stored string
	if err := s.home.Database().QueryRow(`SELECT group_concat(hash || record) FROM tickets`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{made, rotated, invitation, regexp.MustCompile(`=(\w+)`).FindStringSubmatch(session)[1], "Body", "<html"} {
		if strings.Contains(stored, secret) {
			t.Errorf("%s is stored readable", secret)
		}
	}
}

func TestARefusedFormCanBeSentAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.Run("token", "create", "ci")
	v := s.person()
	fields := form{"name": "ci", "once": v.get("/tokens").find(marks.String())}
	v.post("/tokens", fields).want(rejected, "Choose Revoke in its row")
	s.home.Run("token", "revoke", "ci")
	v.post("/tokens", fields).want(http.StatusOK, "Copy the token")
}

func TestADoubleClickCountsOnceWithAndWithoutScript(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.api.Handle("GET /orders", func(http.ResponseWriter, *http.Request) { time.Sleep(500 * time.Millisecond) })
	b := s.signedInBrowser()
	for _, noScript := range []bool{false, true} {
		_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: noScript})
		b.must(err)
		doubleClick := func(selector string) {
			at := b.aim(selector)
			b.clickAt(at)
			b.clickAt(at)
		}
		s.api.Reset()
		b.open("/playground")
		b.fill("code", "await tools.shop.orders.list()")
		doubleClick(".editor .primary")
		b.sees("See the run")
		harness.Eventually(t, "it has run", func() bool { return len(s.api.Requests()) > 0 })
		harness.WantSent(t, s.api.Spy, "GET /orders")

		b.open("/tokens")
		b.fill("name", map[bool]string{false: "first", true: "second"}[noScript])
		doubleClick(".stack .primary")
		b.sees("Copy the token now")
		harness.ConnectHTTP(t, s.URL, eval[string](b, element("#fresh pre")+".textContent"), harness.ClientOptions{}).Value("return 1")
	}
}
