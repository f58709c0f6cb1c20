package console

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/tests/internal/oidctest"
)

// A company has two replicas on PostgreSQL that take turns at one address, and a real OpenID provider.
type company struct {
	*site
	issuer string
	agents oauth2.Config
}

const audience = "https://dotcall.example.test/mcp"

func newCompany(t *testing.T) *company {
	findChromium(t)
	var replicas [2]*url.URL
	var turn atomic.Int64
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		// The second replica only gets each return from a provider, and every other call to /mcp.
		second := strings.HasSuffix(r.In.URL.Path, "/callback") || r.In.URL.Path == "/mcp" && turn.Add(1)%2 == 0
		r.SetURL(replicas[map[bool]int{true: 1}[second]])
		r.Out.Host = r.In.Host
	}})
	address := "http://" + front.Listener.Addr().String()
	c := &company{site: &site{t: t, api: harness.NewUpstream(t), Served: &harness.Served{URL: address}}}
	c.issuer = oidctest.Start(t, oidctest.Settings{Clients: []oidctest.Client{
		{ID: "console", Secret: "the-consoles-secret", RedirectURIs: []string{address + "/signin/callback"}},
		{ID: "agent", Secret: "the-agents-secret", RedirectURIs: []string{c.api.URL + "/agent"}},
		{ID: "crm", Secret: "the-crms-secret", RedirectURIs: []string{address + "/oauth/callback"}},
	}})
	c.agents = oauth2.Config{
		ClientID: "agent", ClientSecret: "the-agents-secret", RedirectURL: c.api.URL + "/agent", Scopes: []string{"dotcall:write"},
		Endpoint: oauth2.Endpoint{AuthURL: c.issuer + "/auth", TokenURL: c.issuer + "/token"},
	}
	c.home = harness.NewHome(t, "DOTCALL_DATABASE="+postgrestest.Start(t).NewDatabase(t), "DOTCALL_KEY=ZG90Y2FsbCB0ZXN0IGtleSwgbm90IGEgc2VjcmV0ISE=", "DOTCALL_OIDC_CLIENT_SECRET=the-consoles-secret")
	for i := range replicas {
		replicas[i], _ = url.Parse(c.home.Serve("--public-url", address, "--oidc-issuer", c.issuer, "--oidc-audience", audience, "--oidc-client-id", "console").URL) // it is valid
	}
	front.Start()
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return c
}

// atProvider goes through the provider's pages: its login, if a name is given, and its consent.
func (b *browser) atProvider(name string) {
	b.t.Helper()
	if name != "" {
		b.fill("login", name, "password", "anything")
		b.click("button[type=submit]")
	}
	b.sees("Authorize")
	b.click("button[type=submit]")
}

// person returns someone's browser, signed in at the provider only, and their agent with a JWT from there.
func (c *company) person(name string) (*browser, *harness.Client) {
	b, verifier := c.browser(), oauth2.GenerateVerifier()
	b.base = ""
	b.open(c.agents.AuthCodeURL("state", oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", audience)))
	b.atProvider(name)
	b.until(`location.pathname == "/agent"`)
	token, err := c.agents.Exchange(c.t.Context(), eval[string](b, `new URL(location).searchParams.get("code")`), oauth2.VerifierOption(verifier))
	b.must(err)
	b.base = c.URL
	return b, harness.ConnectHTTP(c.t, c.URL, token.AccessToken, harness.ClientOptions{})
}

func (c *company) connectPath(agent *harness.Client, code string) string {
	link := string(agent.WantError(code, "AuthError", c.URL+"/connections/").Error.Fields["connectUrl"])
	return strings.TrimPrefix(strings.Trim(link, `"`), c.URL)
}

func (b *browser) signInAt(path string) {
	b.t.Helper()
	b.open(path)
	b.click("#issuer")
	b.atProvider("")
}

func (b *browser) lacks(words ...string) {
	b.t.Helper()
	for _, word := range words {
		if text := eval[string](b, `document.body.innerText`); strings.Contains(text, word) {
			b.t.Errorf("%q is in the page: %s", word, text)
		}
	}
}

func TestTwoPeopleSignInAndConnectTheirOwnAccounts(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	c.home.Pipe("the-crms-secret", "secret", "set", "crm_client")
	c.home.Run("source", "add", "shop", c.api.ShopURL(), "--bearer", "key", "--per-caller")
	c.home.Run("source", "add", "crm", c.api.ShopURL(), "--per-caller", "--oauth-client-id", "crm", "--oauth-secret", "crm_client",
		"--oauth-auth-url", c.issuer+"/auth", "--oauth-token-url", c.issuer+"/token", "--oauth-scope", "openid")
	c.api.Handle("GET /orders/me", func(w http.ResponseWriter, r *http.Request) { // the API asks the provider whose token it got
		issuer, _ := url.Parse(c.issuer) // it is valid
		r.URL.Path = "/me"
		httputil.NewSingleHostReverseProxy(issuer).ServeHTTP(w, r)
	})
	const shop, crm = `await tools.shop.orders.list(); return "NAME's run"`, `return (await tools.crm.orders.get({id: "me"})).sub`
	ann, annsAgent := c.person("ann")
	bo, bosAgent := c.person("bo")

	annsLink := c.connectPath(annsAgent, shop)
	bo.signInAt(annsLink)
	bo.sees("This link was made for someone else", "bo@example.test")
	bo.lacks("Save")
	ann.signInAt(annsLink)
	for _, p := range []struct {
		name  string
		b     *browser
		agent *harness.Client
	}{{"ann", ann, annsAgent}, {"bo", bo, bosAgent}} {
		if p.name == "bo" { // Ann has connected both, and that does nothing for him
			bo.open(c.connectPath(bosAgent, shop))
		}
		p.b.sees("not connected", p.name+"@example.test")
		p.b.fill(`"key:key"`, "key-of-"+p.name)
		p.b.click("form.stack button")
		p.b.sees("Saved your key")
		sent := len(c.api.Requests())
		p.agent.Value(strings.ReplaceAll(shop, "NAME", p.name))
		harness.WantWords(t, c.api.Requests()[sent].Header.Get("Authorization"), "key-of-"+p.name)

		p.b.open(c.connectPath(p.agent, crm))
		p.b.click("header .primary")
		p.b.click("#provider")
		p.b.atProvider("")
		p.b.sees("Logged in to crm")
		p.agent.Want(crm, `"`+p.name+`"`)
	}
	annsAgent.Want(crm, `"ann"`)

	paused := annsAgent.Execute(`await tools.shop.orders.delete({id: "hers"})`)
	bo.open("/runs")
	bo.sees("bo's run")
	bo.lacks("ann's run", "hers", "Sources")
	bo.open("/approvals/" + paused.Approvals[0].ID)
	bo.sees("no such run or approval")
	ann.open("/approvals")
	ann.click("[value=once]")
	ann.sees("Approved by ann@example.test")
	harness.WantWords(t, annsAgent.Resume(paused.RunID).String(), "completed")

	boss, _ := c.person("admin1")
	boss.signInAt("/people")
	boss.sees("ann@example.test", "bo@example.test", "by the issuer")
	boss.inspect("people", "/people")
	boss.click("tbody tr:last-child [value=remove]")
	boss.sees("Removed")
	bo.open("/runs")
	bo.click("#issuer")
	bo.sees("no longer has access")
	if _, err := bosAgent.Try(t.Context(), "execute", harness.Args{"code": "1"}, new(any)); err == nil {
		t.Error("the JWT of a removed person still works")
	}
	boss.open("/changes")
	boss.sees("remove person oidc:bo@", "set login crm", "admin1@example.test in the console")
	boss.inspect("changes", "/changes")
	ann.inspect("accounts", "/connections")
	ann.inspect("account", "/connections/shop")
}

func TestASignInIsFinishedOnlyByTheBrowserThatStartedIt(t *testing.T) {
	t.Parallel()
	provider := harness.NewUpstream(t)
	s := newSite(t, "--oidc-issuer", provider.URL, "--oidc-audience", audience, "--oidc-client-id", "console")
	s.stranger().get("/signin/issuer").want(http.StatusServiceUnavailable, "doesn't answer as it should")
	s.stranger().get("/signin/callback?code=c&state=s").want(http.StatusUnauthorized, "didn't start this sign-in")
	s.person().get("/people").want(http.StatusOK) // the owner needs no issuer
	newSite(t).stranger().get("/signin/issuer").want(http.StatusNotFound, "no issuer")
}
