package credentials_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/outbound"
)

type object = map[string]any

// discoverable publishes metadata for api, with changes.
func discoverable(t *testing.T, resourceChanges, serverChanges object) *world {
	resource := object{"resource": api + "/mcp", "authorization_servers": []string{other + "/tenant"}, "scopes_supported": []string{"read"}}
	server := object{
		"issuer": other + "/tenant", "authorization_endpoint": other + "/authorize", "token_endpoint": other + "/token",
		"registration_endpoint": other + "/register", "authorization_response_iss_parameter_supported": true, "scopes_supported": []string{"offline_access"},
	}
	maps.Copy(resource, resourceChanges)
	maps.Copy(server, serverChanges)
	w := newWorld(t)
	w.spy.JSON("api.test/.well-known/oauth-protected-resource/mcp", http.StatusOK, resource)
	w.spy.JSON("other.test/tenant/.well-known/openid-configuration", http.StatusOK, server)
	w.spy.JSON("POST /register", http.StatusCreated, object{"client_id": "new", "client_secret": "registered-secret"})
	w.spy.JSON("POST /token", http.StatusOK, object{"access_token": "access-1"})
	return w
}

func TestDiscoveryRefusesBadMetadata(t *testing.T) {
	for want, changes := range map[string][2]object{
		"another resource":      {{"resource": "https://bank.test"}},
		"doesn't say how":       {{"authorization_servers": nil}},
		"calls itself":          {1: {"issuer": "https://bank.test"}},
		"isn't https":           {1: {"token_endpoint": "http://other.test/token"}},
		"not an http":           {1: {"authorization_endpoint": "file:///notes.txt"}},
		"PKCE":                  {1: {"code_challenge_methods_supported": []string{"plain"}}},
		"Register an app there": {1: {"registration_endpoint": nil}},
	} {
		_, err := discoverable(t, changes[0], changes[1]).StartLogin(t.Context(), shop(), api+"/mcp", redirectURL)
		wantAuthError(t, err, want)
	}
}

func TestFinishChecksTheRedirect(t *testing.T) {
	const issuer = "&iss=" + other + "/tenant"
	for query, want := range map[string]string{
		"code=c" + issuer: "", "code=c": "isn't from", "code=c&iss=https://bank.test": "isn't from", "error=access_denied" + issuer: "access_denied", issuer: "no code",
	} {
		w := discoverable(t, nil, nil)
		login, err := w.StartLogin(t.Context(), shop(), api+"/mcp", redirectURL)
		must(t, err)
		if !strings.Contains(login.URL, "scope=read+offline_access") || !strings.Contains(login.URL, "resource="+url.QueryEscape(api+"/mcp")) {
			t.Error(login.URL)
		}
		answer, _ := url.ParseQuery(query)
		wantAuthError(t, login.Finish(t.Context(), answer), "another login")
		answer.Set("state", login.State)
		if err := login.Finish(t.Context(), answer); want != "" {
			wantAuthError(t, err, want)
			w.wantAuthorization(shop(), api, "")
		} else {
			must(t, err)
			w.wantAuthorization(shop(), api, "Bearer access-1")
		}
		wantAuthError(t, login.Finish(t.Context(), answer), "already")
	}
}

// A splitFetcher plays the public internet with a Spy, and leaves the test's own server to the real guard.
type splitFetcher struct {
	public, real outbound.Fetcher
	own          string
}

func (f splitFetcher) Fetch(r *http.Request) (*http.Response, error) {
	if outbound.Origin(r.URL) == f.own {
		return f.real.Fetch(r)
	}
	return f.public.Fetch(r)
}

func TestPublicServerCannotLeadToAPrivateOne(t *testing.T) {
	const public = "http://api.test"
	for _, step := range []string{"resource_metadata", "authorization_servers", "registration_endpoint", "token_endpoint"} {
		p, w := newProvider(t)
		at := func(name string) string { return map[bool]string{true: p.url, false: public}[name == step] }
		w.opts.Client.Fetcher = splitFetcher{public: w.spy, real: w.opts.Client.Fetcher, own: p.url}
		w.spy.Handle("/mcp", func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/about"`, at("resource_metadata")))
			out.WriteHeader(http.StatusUnauthorized)
		})
		w.spy.JSON("/about", http.StatusOK, object{"resource": public, "authorization_servers": []string{at("authorization_servers")}})
		w.spy.JSON("/.well-known/oauth-authorization-server", http.StatusOK, object{
			"issuer": public, "authorization_endpoint": public, "token_endpoint": at("token_endpoint"), "registration_endpoint": at("registration_endpoint") + "/register",
		})
		w.spy.JSON("/register", http.StatusCreated, object{"client_id": "new"})
		access := shop()
		access.Origins = []string{public}
		login, err := w.StartLogin(t.Context(), access, public+"/mcp", redirectURL)
		if err == nil {
			err = login.Finish(t.Context(), url.Values{"state": {login.State}, "code": {"c"}})
		}
		if _, blocked := errors.AsType[*outbound.BlockedError](err); !blocked {
			t.Errorf("%s: %v", step, err)
		}
	}
}
