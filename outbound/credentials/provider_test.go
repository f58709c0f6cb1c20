package credentials_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/go-oauth2/oauth2/v4"
	"github.com/go-oauth2/oauth2/v4/errors"
	"github.com/go-oauth2/oauth2/v4/manage"
	"github.com/go-oauth2/oauth2/v4/models"
	"github.com/go-oauth2/oauth2/v4/server"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
)

const (
	redirectURL  = "http://127.0.0.1:1/callback" // never fetched
	clientSecret = "app-secret+/="
)

// A provider is go-oauth2's authorization server on loopback, with an API that
// takes its tokens. A refresh token works once.
type provider struct {
	*server.Server
	url, api        string
	access, refresh sync.Map
	codes           sync.Map

	mu    sync.Mutex
	forms []url.Values // of the token requests
}

func newProvider(t *testing.T) (*provider, *world) {
	p, manager := &provider{}, manage.NewDefaultManager()
	manager.MapClientStorage(p)
	manager.MapTokenStorage(p)
	p.Server = server.NewDefaultServer(manager)
	p.ClientInfoHandler = server.ClientFormHandler
	p.UserAuthorizationHandler = func(http.ResponseWriter, *http.Request) (string, error) { return "ann", nil }
	auth, api := httptest.NewServer(http.HandlerFunc(p.serveAuth)), httptest.NewServer(http.HandlerFunc(p.serveAPI))
	t.Cleanup(auth.Close)
	t.Cleanup(api.Close)
	p.url, p.api = auth.URL, api.URL

	w := newWorld(t)
	w.opts.Client = &outbound.Client{Fetcher: outbound.NewFetcher(outbound.FetcherOptions{}), Named: func(o string) bool { return o == p.url || o == p.api }}
	return p, w.process()
}

func (p *provider) serveAuth(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","registration_endpoint":"%[1]s/register"}`, p.url)
	case "/register":
		_ = json.NewEncoder(w).Encode(map[string]string{"client_id": "registered"})
	case "/authorize":
		_ = p.HandleAuthorizeRequest(w, r) // a failure shows as a missing code
	case "/token":
		p.mu.Lock()
		defer p.mu.Unlock()
		_ = p.HandleTokenRequest(w, r)
		p.forms = append(p.forms, r.Form)
	}
}

func (p *provider) serveAPI(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/about" {
		fmt.Fprintf(w, `{"resource":"%s/mcp","authorization_servers":[%q]}`, p.api, p.url)
	} else if token, err := p.ValidationBearerToken(r); err == nil {
		fmt.Fprint(w, token.GetClientID(), " ", token.GetScope(), " ", token.GetAccess())
	} else {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+p.api+`/about", scope="read"`)
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func (p *provider) requests(grantType string) (forms []url.Values) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, form := range p.forms {
		if form.Get("grant_type") == grantType {
			forms = append(forms, form)
		}
	}
	return forms
}

// login plays the person and the browser.
func (p *provider) login(w *world, access credentials.Access) {
	w.t.Helper()
	login, err := w.StartLogin(w.t.Context(), access, p.api+"/mcp", redirectURL)
	must(w.t, err)
	page := httptest.NewRecorder()
	p.serveAuth(page, httptest.NewRequest(http.MethodGet, login.URL, nil))
	back, err := url.Parse(page.Header().Get("Location"))
	must(w.t, err)
	must(w.t, login.Finish(w.t.Context(), back.Query()))
}

func (p *provider) GetByID(_ context.Context, id string) (oauth2.ClientInfo, error) {
	switch id {
	case "app":
		return &models.Client{ID: id, Secret: clientSecret, Domain: redirectURL}, nil
	case "registered":
		return &models.Client{ID: id, Public: true, Domain: redirectURL}, nil
	}
	return nil, errors.ErrInvalidClient
}

func (p *provider) Create(_ context.Context, info oauth2.TokenInfo) error {
	token := *info.(*models.Token)
	for index, key := range map[*sync.Map]string{&p.codes: token.Code, &p.access: token.Access, &p.refresh: token.Refresh} {
		if key != "" {
			index.Store(key, token)
		}
	}
	return nil
}

func lookUp(index *sync.Map, key string) (oauth2.TokenInfo, error) {
	found, _ := index.Load(key)
	if token, ok := found.(models.Token); ok {
		return &token, nil
	}
	return nil, nil
}

func remove(index *sync.Map, key string) error {
	index.Delete(key)
	return nil
}

func (p *provider) RemoveByCode(_ context.Context, k string) error    { return remove(&p.codes, k) }
func (p *provider) RemoveByAccess(_ context.Context, k string) error  { return remove(&p.access, k) }
func (p *provider) RemoveByRefresh(_ context.Context, k string) error { return remove(&p.refresh, k) }

func (p *provider) GetByCode(_ context.Context, k string) (oauth2.TokenInfo, error) {
	return lookUp(&p.codes, k)
}

func (p *provider) GetByAccess(_ context.Context, k string) (oauth2.TokenInfo, error) {
	return lookUp(&p.access, k)
}

func (p *provider) GetByRefresh(_ context.Context, k string) (oauth2.TokenInfo, error) {
	return lookUp(&p.refresh, k)
}
