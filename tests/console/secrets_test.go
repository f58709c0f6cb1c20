package console

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// twoShops has the sources shop and outlet, which share the secret key.
func twoShops(t *testing.T) *site {
	s := newSite(t)
	s.home.Pipe("the-first-key", "secret", "set", "key", "--origin", "https://old.shop.example")
	for _, name := range []string{"shop", "outlet"} {
		s.home.Run("source", "add", name, s.api.ShopURL(), "--bearer", "key")
	}
	return s
}

func (s *site) wantKey(source, want string) {
	s.t.Helper()
	s.agent.Value(`await tools.` + source + `.orders.list()`)
	if got := s.lastSent("Authorization"); got != "Bearer "+want {
		s.t.Errorf("%s was called with %q, want %s", source, got, want)
	}
}

func TestASecretInUseIsChangedOnlyAfterAWarning(t *testing.T) {
	t.Parallel()
	s := twoShops(t)
	b := s.signedInBrowser()
	b.open("/secrets")
	b.sees("outlet, shop")
	b.fill("name", "key", "value", "the-second-key")
	b.click(".stack .primary")
	b.warns("used by outlet, shop")
	b.holdsNo("the-second-key")
	b.capture("secret-confirm")
	s.wantKey("shop", "the-first-key")
	b.fill("value", "the-second-key")
	b.click(".danger")
	b.sees("Stored key.")
	s.wantKey("outlet", "the-second-key")

	b.open("/sources/shop")
	b.click("#credential summary")
	b.fill("value", "the-third-key")
	b.click("#credential button")
	b.sees("is used by outlet")
	b.capture("source-credential")
	s.wantKey("outlet", "the-second-key")
	b.fill("value", "the-third-key")
	b.click("[name=told]")
	b.click("#credential button")
	b.sees("Saved the credential")
	s.wantKey("outlet", "the-third-key")

	b.open("/secrets")
	b.click(`td a[href*="name=key"]`)
	b.sees("used by outlet, shop")
	b.fill("value", "the-fourth-key")
	b.click(".stack .primary")
	b.sees("Stored key.")
	s.wantKey("shop", "the-fourth-key")

	// Without script, and for a source that came after the warning.
	v := s.person()
	v.post("/secrets/remove", form{"which": "key"}).want(http.StatusConflict, "used by outlet, shop")
	v.post("/secrets/remove", form{"which": "key", "told": "shop"}).want(http.StatusConflict)
	s.wantKey("shop", "the-fourth-key")
}

func TestASourceWithoutItsSecretLooksBroken(t *testing.T) {
	t.Parallel()
	s := twoShops(t)
	b := s.signedInBrowser()
	b.open("/secrets")
	b.click(`[name=origin][value="https://old.shop.example"]`)
	b.sees("no longer goes to https://old.shop.example")
	b.click(`[name=origin]`)
	b.warns("used by outlet, shop")
	b.click(".danger")
	b.warns("calls to shop fail")
	s.agent.WantError(`await tools.shop.orders.list()`, "AuthError", "not bound")
	s.person().submit("/sources/shop/settings", form{"description": "The shop"}).want(http.StatusOK, "is not bound to "+s.api.URL)
	harness.WantWords(t, s.home.Run("changes"), "unbind secret key")

	b.click(`button[name=which]`)
	b.warns("used by outlet, shop")
	b.click(".danger")
	b.warns("Removed key", "is not stored")
	b.open("/sources")
	b.sees("secret missing")
	b.open("/sources/shop")
	b.click(".gap a")
	b.fill("value", "the-next-key")
	b.click(".stack .primary")
	b.warns("Stored key", "is not bound to "+s.api.URL)
	b.capture("secrets-unbound")
	b.inspect("sources-unbound", "/sources")
	b.sees("secret unbound")
	b.inspect("source-unbound", "/sources/shop")
	b.click(".gap button")
	b.sees("Bound key")
	s.wantKey("shop", "the-next-key")
	b.open("/sources")
	b.holdsNo("secret unbound")
}

func TestTheCommandLineWarnsOfTheSame(t *testing.T) {
	t.Parallel()
	s := twoShops(t)
	warned := func(stdin string, args ...string) string { return s.home.Try(stdin, args...).Stderr }
	harness.WantWords(t, s.home.Run("secret", "list"), "USED BY", "outlet, shop")
	harness.WantWords(t, warned("the-second-key", "secret", "set", "key"), "used by outlet, shop")
	if got := warned("", "secret", "unbind", "key", "https://old.shop.example") + warned("", "secret", "set", "key", "--origin", s.api.URL); got != "" {
		t.Errorf("a change that no source feels gave %q", got)
	}
	harness.WantWords(t, warned("", "secret", "unbind", "key", "https://old.shop.example"), "is not bound to", s.api.URL)
	harness.WantWords(t, warned("", "secret", "unbind", "key", s.api.URL+"/"), "used by outlet, shop", "fail")
	s.agent.WantError(`await tools.shop.orders.list()`, "AuthError", "not bound")
	harness.WantWords(t, warned("", "secret", "remove", "key"), "used by outlet, shop")
	harness.WantWords(t, warned("", "secret", "list"), "calls to shop fail", "is not stored")
	harness.WantWords(t, warned("the-third-key", "secret", "set", "key"), "calls to shop fail", "dotcall secret set key --origin "+s.api.URL)
	s.home.Pipe("return 1", "script", "add", "job", "-")
	if got := warned("", "token", "create", "ci", "--scope", "shop.*,shpo.*,executor.saved.job"); strings.Count(got, "matches no tool") != 1 || !strings.Contains(got, "shpo.*") {
		t.Errorf("a token with one misspelt scope gave %q", got)
	}
}

func TestAKeyNeverBecomesAClientSecret(t *testing.T) {
	t.Parallel()
	s := twoShops(t)
	s.api.JSON("POST /token", http.StatusOK, map[string]string{"access_token": "a-token"})
	b := s.signedInBrowser()
	b.open("/sources/shop")
	b.click("#credential summary")
	b.fill("auth", "oauth2", "flow", "clientCredentials", "clientId", "app", "tokenUrl", s.api.URL+"/token")
	b.click("#credential button")
	b.sees("was given for another sort of credential")
	b.fill("value", "the-client-secret")
	b.click("#credential button")
	b.sees("Saved the credential", "shop_client_secret")
	s.wantKey("shop", "a-token")
	if _, secret, _ := (&http.Request{Header: s.api.Requests()[0].Header}).BasicAuth(); secret != "the-client-secret" {
		t.Errorf("the client secret was %q", secret)
	}
	s.wantKey("outlet", "the-first-key")

	v := s.person()
	login := form{"auth": "oauth2", "secret": "key", "clientId": "app", "authorizationUrl": s.api.URL + "/authorize", "tokenUrl": s.api.URL + "/token"}
	login["do"], login["replace"], login["name"], login["location"] = "add", "on", "outlet", s.api.ShopURL()
	v.post(addSource, login).want(rejected, "another sort of credential")
	v.submit("/sources/outlet/credential", login).want(http.StatusOK, "doesn't use it")
	if shown := s.home.Run("source", "show", "outlet", "--json"); strings.Contains(shown, `"key"`) {
		t.Errorf("the source still names the key: %s", shown)
	}
}

func TestASourcesPageShowsItsLogin(t *testing.T) {
	t.Parallel()
	s := oauthShop(t)
	s.home.Run("source", "set", "shop", "--oauth-param", "audience=shop-api", "--oauth-device-url", s.api.URL+"/device", "--oauth-token-path", "access_token")
	b := s.signedInBrowser()
	state := func(want string) { b.until(element("#login .pill") + `.innerText == ` + harness.JSON(want)) }
	b.open("/sources")
	b.sees("not logged in")
	b.open("/sources/shop")
	state("not logged in")
	b.click(`[formaction$="/login"]`)
	b.click("#provider")
	state("logged in")
	b.capture("source-oauth")
	b.click("#credential summary")
	b.click("#credential button")
	b.sees("Saved the credential")
	state("logged in")
	b.click(`[formaction$="/logout"]`)
	state("not logged in")

	s.api.Handle("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"access_token": "a-brief-token", "expires_in": 1}`)
	})
	b.click("#credential summary")
	b.fill("clientId", "other-app", "scopes", "orders")
	b.click("#credential button")
	b.sees("Saved the credential")
	harness.WantWords(t, s.home.Run("source", "show", "shop", "--json"), "other-app", "shop-api", "/device", "tokenPath")
	b.click(`[formaction$="/login"]`)
	b.click("#provider")
	b.sees("Logged in to shop.")
	v := s.person()
	harness.Eventually(t, "the login has ended", func() bool { return strings.Contains(v.get("/sources").text(), "login expired or revoked") })
}

func TestWhatDoesNothingIsNotGreen(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	b := s.signedInBrowser()
	save := func(pattern, action string) {
		b.open("/policy")
		b.fill("pattern", pattern, "rule", action)
		b.click(".stack .primary")
	}
	save("shop.orders.*", "deny")
	b.until(element(".note.good"))
	save("shpo.*", "deny")
	b.warns("matches no tool")
	save("shop.*", "allow")
	b.warns("for 6 of its 7 tools", "shop.orders.* (deny)")
	b.open("/tools/shop.orders.get")
	b.click("[value=allow]")
	b.warns("does nothing, because it is overruled by shop.orders.* (deny)")
	b.capture("policy-overruled")

	for i, name := range []string{"ann", "bo", "christina.lindqvist@example.com"} {
		s.home.Run("person", "role", "person:"+name, "approver")
		s.home.Run("token", "create", fmt.Sprint("nightly-report-", i), "--for", "person:"+name, "--scope", "shop.approve.*", "--add-sources", "--expires", "30d")
	}
	b.open("/tokens")
	b.fill("name", "ci", "scope", "shop.* shpo.*")
	b.click(".stack .primary")
	b.warns("dc_", "shpo.* matches no tool")
	b.holdsNo("<code>shop.*</code> matches")
	b.capture("tokens-many")
	const inOneLine = `[...document.querySelectorAll("td .actions")].every((form) => form.offsetHeight < 45)`
	b.until(inOneLine)
	b.open("/people")
	b.capture("people")
	b.until(inOneLine)

	b.open("/connect")
	b.sees("ignores tokens")
}
