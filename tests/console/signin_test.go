package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestWithoutAServerThereIsNoLink(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if err := s.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = s.Wait() // killed, as asked
	out := s.home.Try("", "console")
	if harness.WantWords(t, out.Stderr, "no server is up", "dotcall serve"); out.Code != 1 || out.Stdout != "" {
		t.Errorf("got %+v", out)
	}
}

func TestALinkWorksOnceAndNotForAPreviewer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	link, previewer, person := s.link(), s.stranger(), s.stranger()
	path := strings.TrimPrefix(link, s.URL)
	previewer.get(path).want(http.StatusOK, "Open the console")
	previewer.get("/").want(http.StatusUnauthorized, "dotcall console")

	cookie := person.signIn(link).want(http.StatusSeeOther).header.Get("Set-Cookie")
	harness.WantWords(t, cookie, "HttpOnly", "SameSite=Lax")
	person.get("/").want(http.StatusOK, "owner")
	person.get(path).want(http.StatusSeeOther)
	previewer.get(path).want(http.StatusUnauthorized, "has been used")
	previewer.signIn(link).want(http.StatusUnauthorized, "has been used")
}

func TestASessionWorksOnEveryReplicaUntilItSignsOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, "--public-url", "https://dotcall.example")
	link, v := s.link(), s.stranger()
	set := v.signIn(link, "Origin", "https://dotcall.example").want(http.StatusSeeOther).header.Get("Set-Cookie")
	harness.WantWords(t, link+set, "https://dotcall.example/signin", "__Host-", "Secure", "HttpOnly")
	cookie, _, _ := strings.Cut(set, ";")

	v.client.Jar, v.base = nil, s.home.Serve("--public-url", "https://dotcall.example").URL
	v.proof = v.get("/connect", "Cookie", cookie).want(http.StatusOK, "https://dotcall.example/mcp").find(`name="proof" value="(\w+)"`)
	v.post("/signout", nil, "Cookie", cookie).want(http.StatusSeeOther)
	v.base = s.URL
	v.get("/", "Cookie", cookie).want(http.StatusUnauthorized)
}

func TestSigningInNeverLeavesTheSite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	name := "dotcall_return_" + s.URL[strings.LastIndex(s.URL, ":")+1:]
	for from, want := range map[string]string{
		"/approvals/ap_1": "/approvals/ap_1", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/",
		"https://other.example": "/", "/.//other.example": "/", "/%2fother.example": "/", "other.example": "/", "": "/",
		"/runs?status=failed&code=c": "/runs?status=failed", "//other.example?a=b": "/",
	} {
		if got := s.stranger().signIn(s.link(), "Cookie", name+"="+url.QueryEscape(from)).header.Get("Location"); got != want {
			t.Errorf("from %q it leads to %q, want %q", from, got, want)
		}
	}
}

func TestOnlyASessionWithItsProofGetsIn(t *testing.T) {
	t.Parallel()
	s := newShop(t, "--no-auth")
	runID, id := s.pause(`await tools.shop.orders.delete({id: 1})`)
	token := strings.TrimSpace(s.home.Run("token", "create", "agent"))
	_, ticket, _ := strings.Cut(s.link(), "ticket=")
	cookie := "dotcall_session_" + s.URL[strings.LastIndex(s.URL, ":")+1:] + "="
	stranger, person, other := s.stranger(), s.person(), s.person()
	notSessions := [][]string{nil, {"Authorization", "Bearer " + harness.Token}, {"Authorization", "Bearer " + token}, {"Cookie", cookie + token}, {"Cookie", cookie + ticket}}

	for _, path := range []string{
		"/", "/waiting", "/approvals", "/approvals/" + id, "/runs", "/runs/" + runID, "/runs/" + runID + "/json", "/playground", "/sources", "/sources/add-new",
		"/sources/shop", "/tools/shop.orders.list", "/policy", "/secrets", "/tokens", "/connect", "/scripts",
	} {
		for _, header := range notSessions {
			stranger.get(path, header...).want(http.StatusUnauthorized).lacks("shop")
		}
		person.get(path).want(http.StatusOK)
	}
	for _, path := range []string{
		"/approvals/" + id, "/runs/" + runID + "/cancel", "/playground", "/sources/add-new", "/sources/shop/refresh", "/sources/shop/remove", "/sources/shop/credential",
		"/sources/shop/login", "/policy", "/policy/remove", "/secrets", "/secrets/remove", "/tokens", "/tokens/revoke", "/signout",
		"/scripts/remove", "/schedules/a", "/runs/a/save",
	} {
		for _, header := range notSessions {
			stranger.post(path, form{"choice": "once", "proof": person.proof}, header...).want(http.StatusUnauthorized)
		}
		person.post(path+"?proof="+person.proof, form{"choice": "once", "proof": ""}).want(http.StatusForbidden)
		person.post(path, form{"choice": "once", "proof": other.proof}).want(http.StatusForbidden)
		person.post(path, form{"choice": "once"}, "Origin", s.api.URL).want(http.StatusForbidden)
		person.post(path, form{"choice": "once"}, "Sec-Fetch-Site", "same-site").want(http.StatusForbidden)
	}
	stranger.signIn("ticket=" + token).want(http.StatusUnauthorized)
	stranger.signIn("ticket="+ticket, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden)
	person.get("/approvals/"+id+"?choice=once&proof="+person.proof).want(http.StatusOK, "Approve Deny")
	harness.WantSent(t, s.api.Spy)
}

func TestEveryResponseHasTheHeaders(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	person, stranger := s.person(), s.stranger()
	for _, r := range []reply{
		person.get("/").want(http.StatusOK), person.get("/runs/none").want(http.StatusNotFound), stranger.get("/").want(http.StatusUnauthorized),
		stranger.get("/static/console.js").want(http.StatusOK), stranger.get("/.well-known/oauth-protected-resource").want(http.StatusNotFound),
		stranger.get("/static/..%2ftemplates%2flayout.html").want(http.StatusNotFound), stranger.get("/static/none").want(http.StatusNotFound),
		stranger.post("/signin", form{"ticket": strings.Repeat("x", 5000)}).want(http.StatusRequestEntityTooLarge),
	} {
		policy := r.header.Get("Content-Security-Policy")
		harness.WantWords(t, policy, "default-src 'none'", "frame-ancestors 'none'", "form-action 'self'")
		if strings.Contains(policy, "unsafe") || r.header.Get("X-Content-Type-Options") != "nosniff" || r.header.Get("Cache-Control") != "no-store" {
			t.Errorf("a %d has the headers %v", r.status, r.header)
		}
	}
}
