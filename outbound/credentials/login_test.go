package credentials_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/dotcall/dotcall/outbound/credentials"
)

type params = map[string]string

func (w *world) loginQuery(a credentials.Access) (*credentials.Login, url.Values) {
	w.t.Helper()
	login, err := w.StartLogin(w.t.Context(), a, api+"/mcp", redirectURL)
	must(w.t, err)
	link, err := url.Parse(login.URL)
	must(w.t, err)
	return login, link.Query()
}

func answerTo(login *credentials.Login) url.Values {
	return url.Values{"state": {login.State}, "code": {"c"}}
}

func mcpShop(auth ...credentials.Auth) credentials.Access {
	access := shop(auth...)
	access.MCP = api + "/mcp?key=private"
	return access
}

func TestLoginAsksForARefreshToken(t *testing.T) {
	const drive, oidc = "https://www.googleapis.com/auth/drive", other + "/realm/authorize"
	for _, c := range []struct {
		page, scopes string
		params       params
		want         string // scope, prompt and access_type
	}{
		{oidc, "openid", nil, "openid offline_access|consent|"},
		{oidc, "", nil, "||"},
		{oidc + "?prompt=login", "openid", nil, "openid offline_access|login|"},
		{oidc, "openid", params{"prompt": ""}, "openid offline_access||"},
		{oidc, "openid", params{"offline_access": ""}, "openid||"},
		{other + "/authorize", "openid", nil, "openid||"},
		{other + "/authorize", "offline_access", nil, "offline_access|consent|"},
		{other + "/authorize", drive, nil, drive + "|consent|offline"},
		{"https://accounts.google.com/o/oauth2/auth", "email", params{"prompt": "select_account"}, "email|select_account|offline"},
	} {
		w, auth := newWorld(t), app
		w.spy.JSON("/.well-known/openid-configuration", http.StatusOK, object{"token_endpoint": other + "/another", "scopes_supported": []string{"offline_access"}})
		w.spy.JSON("/realm/.well-known/openid-configuration", http.StatusOK, object{"token_endpoint": app.TokenURL, "scopes_supported": []string{"offline_access"}})
		auth.AuthorizationURL, auth.Scopes, auth.Params = c.page, strings.Fields(c.scopes), c.params
		if _, query := w.loginQuery(shop(auth)); query.Get("scope")+"|"+query.Get("prompt")+"|"+query.Get("access_type") != c.want {
			t.Errorf("%v: got %v", c, query)
		}
	}
}

func TestParamsCannotReplaceOurs(t *testing.T) {
	for _, name := range strings.Fields("state State redirect_uri redirect.uri redirect_uri[] code_challenge_method code_verifier grant_type client_id request_uri scope a&b") {
		auth := app
		auth.Params = params{name: ""}
		_, err := newWorld(t).StartLogin(t.Context(), shop(auth), api, redirectURL)
		wantAuthError(t, err, name)
	}
	_, err := discoverable(t, nil, nil).StartLogin(t.Context(), shop(credentials.Auth{Type: "oauth2", Params: params{"resource": "https://bank.test"}}), api+"/mcp", redirectURL)
	wantAuthError(t, err, "only along with `tokenUrl`")
}

func TestSettingsSurviveSealingAndRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, auth := newWorld(t), app
		auth.Params, auth.TokenPath = params{"audience": "notes"}, "authed_user.access_token"
		w.spy.Handle("/token", func(out http.ResponseWriter, r *http.Request) {
			if r.FormValue("audience") != "notes" || r.FormValue("resource") != api+"/mcp" {
				t.Errorf("sent %v", r.Form)
			}
			if r.FormValue("refresh_token") == "users-refresh" {
				fmt.Fprint(out, `{"access_token":"users-2"}`)
				return
			}
			fmt.Fprint(out, `{"access_token":"bots","refresh_token":"bots-refresh","authed_user":{"access_token":"users-1","refresh_token":"users-refresh","expires_in":60}}`)
		})
		started, query := w.loginQuery(mcpShop(auth))
		if query.Get("audience") != "notes" || query.Get("resource") != api+"/mcp" {
			t.Errorf("asked for %v", query)
		}
		sealed, err := started.Seal(t.Context())
		must(t, err)
		login, err := w.process().OpenLogin(t.Context(), sealed)
		must(t, err)
		must(t, login.Finish(t.Context(), answerTo(login)))
		w.process().wantAuthorization(mcpShop(auth), api, "Bearer users-1")
		time.Sleep(time.Minute)
		w.process().wantAuthorization(mcpShop(auth), api, "Bearer users-2")
	})
}

func TestNestedToken(t *testing.T) {
	for _, c := range []struct{ answer, path, want, wantErr string }{
		{`{"data":{"user":{"access_token":"deep"}}}`, "", "deep", ""},
		{`{"access_token":"top","user":{"access_token":"deep"}}`, "", "top", ""},
		{`{"a":{"access_token":"one"},"b":{"access_token":"two"}}`, "", "", "a.access_token, b.access_token"},
		{`{"access_token":"top"}`, "user.access_token", "", "has no token at"},
		{`{"ok":false,"error":"invalid_code"}`, "user.access_token", "", "invalid_code"},
	} {
		w, auth := newWorld(t), app
		auth.TokenPath = c.path
		w.spy.JSON("/token", http.StatusOK, json.RawMessage(c.answer))
		login, _ := w.loginQuery(shop(auth))
		if err := login.Finish(t.Context(), answerTo(login)); c.wantErr != "" {
			wantAuthError(t, err, c.wantErr)
		} else {
			w.wantAuthorization(shop(auth), api, "Bearer "+c.want)
		}
	}
}

func TestBadOAuthSettings(t *testing.T) {
	for want, change := range map[string]func(*credentials.Auth){
		"ends in access_token": func(a *credentials.Auth) { a.TokenPath = "refresh_token" },
		"same origin":          func(a *credentials.Auth) { a.DeviceURL = api + "/device" },
		"https URL":            func(a *credentials.Auth) { *a = credentials.Auth{Type: "oauth2", ClientURL: "http://me.test/client"} },
		"larger than":          func(a *credentials.Auth) { a.Params = params{"claims": strings.Repeat("x", 5000)} },
	} {
		auth := app
		change(&auth)
		_, err := credentials.Complete([]credentials.Auth{auth}, nil)
		wantAuthError(t, err, want)
	}
}

func TestDeviceFlowKeepsToTheServersPace(t *testing.T) {
	for _, c := range []struct {
		answers, wantErr string
		wantTime         time.Duration
	}{
		{"authorization_pending slow_down server_error token", "", (2 + 2 + 7 + 12) * time.Second},
		{"access_denied", "refused a login", 2 * time.Second},
		{"expired_token", "expired", 2 * time.Second},
		{"authorization_pending", "expired", time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, answers, began := newWorld(t), strings.Fields(c.answers), time.Now()
			w.set("key", clientSecret, other)
			access := shop(credentials.Auth{Type: "oauth2", ClientID: "app", Secret: "key", TokenURL: other + "/token", DeviceURL: other + "/device"})
			w.spy.JSON("/device", http.StatusOK, object{"device_code": "d", "user_code": "ABCD", "verification_url": other + "/enter", "interval": 2, "expires_in": 60})
			w.spy.Handle("/token", func(out http.ResponseWriter, r *http.Request) {
				switch next := answers[0]; {
				case r.FormValue("client_secret") != clientSecret:
					http.Error(out, `{"error":"invalid_client"}`, http.StatusUnauthorized)
				case next == "token":
					fmt.Fprint(out, `{"access_token":"access-1"}`)
				default:
					answers = answers[min(1, len(answers)-1):]
					fmt.Fprintf(out, `{"error":%q}`, next) // with 200, as GitHub does
				}
			})
			login, err := w.StartDeviceLogin(t.Context(), access, api)
			must(t, err)
			if err = login.Wait(t.Context()); time.Since(began) != c.wantTime || login.Code != "ABCD" || login.URL != other+"/enter" {
				t.Errorf("%s: took %v, with %s at %s", c.answers, time.Since(began), login.Code, login.URL)
			}
			if c.wantErr != "" {
				wantAuthError(t, err, c.wantErr)
				return
			}
			must(t, login.Save(t.Context()))
			w.wantAuthorization(access, api, "Bearer access-1")
		})
	}
}

func TestDeviceFlowTakesNumbersAsStrings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, began := newWorld(t), time.Now()
		w.spy.JSON("/device", http.StatusOK, object{"device_code": "d", "user_code": "ABCD", "verification_url": other + "/enter", "interval": "2", "expires_in": "60"})
		w.spy.JSON("/token", http.StatusOK, object{"access_token": "access-1"})
		login, err := w.StartDeviceLogin(t.Context(), shop(credentials.Auth{Type: "oauth2", ClientID: "app", TokenURL: other + "/token", DeviceURL: other + "/device"}), api)
		must(t, err)
		if must(t, login.Wait(t.Context())); time.Since(began) != 2*time.Second {
			t.Errorf("it polled after %v", time.Since(began))
		}
	})
}

func TestDiscoveryDoesNotBindASecret(t *testing.T) {
	w := discoverable(t, nil, object{"device_authorization_endpoint": "https://third.test/device"})
	w.set("key", clientSecret, api)
	auth := credentials.Auth{Type: "oauth2", Flow: "clientCredentials", ClientID: "app", Secret: "key"}
	w.wantRefusal(mcpShop(auth), api, "not bound to "+other)
	must(t, w.Bind(t.Context(), "key", []string{other}))
	w.wantRefusal(shop(auth), api, "needs oauth2's `tokenUrl`")
	w.wantAuthorization(mcpShop(auth), api, "Bearer access-1")
	auth.Flow = "authorizationCode"
	_, err := w.StartDeviceLogin(t.Context(), shop(auth), api+"/mcp")
	wantAuthError(t, err, "same origin")
	var authorized []string
	for _, r := range w.spy.Requests() {
		if r.Header.Get("Authorization") != "" {
			authorized = append(authorized, r.URL.String())
		}
	}
	if !slices.Equal(authorized, []string{other + "/token"}) {
		t.Errorf("the secret went to %v", authorized)
	}
}

func TestAPrivateKeySignsAndIsNotSent(t *testing.T) {
	w, auth := newWorld(t), credentials.Auth{Type: "oauth2", Flow: "clientCredentials", ClientID: "app", Secret: "key", TokenURL: other + "/token"}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	w.spy.Handle("/token", func(out http.ResponseWriter, r *http.Request) {
		var claims jwt.Claims
		signed, err := jwt.ParseSigned(r.FormValue("client_assertion"), []jose.SignatureAlgorithm{jose.RS256})
		if err != nil || signed.Claims(key.Public(), &claims) != nil || !claims.Audience.Contains(auth.TokenURL) || r.Header.Get("Authorization")+r.FormValue("client_secret") != "" {
			t.Errorf("sent %v, %v", r.Header, r.Form)
		}
		fmt.Fprint(out, `{"access_token":"access-1"}`)
	})
	w.set("key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), api, other)
	w.wantAuthorization(shop(auth), api, "Bearer access-1")
	w.set("key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	w.wantRefusal(shop(auth), api, "PKCS #8")
}

func TestClientURLIsUsedOnlyWhereItIsTaken(t *testing.T) {
	const document = "https://me.test/client.json"
	for want, taken := range map[string]bool{document: true, "new": false} {
		w := discoverable(t, nil, object{"client_id_metadata_document_supported": taken})
		if _, query := w.loginQuery(shop(credentials.Auth{Type: "oauth2", ClientURL: document})); query.Get("client_id") != want {
			t.Errorf("got %v, want the client %s", query, want)
		}
	}
}

func TestRegistrationNamesTheApplicationType(t *testing.T) {
	for redirect, want := range map[string]string{redirectURL: "native", "http://localhost:1/done": "native", "https://dotcall.test/oauth/callback": "web"} {
		w := discoverable(t, nil, nil)
		_, err := w.StartLogin(t.Context(), shop(), api+"/mcp", redirect)
		must(t, err)
		if sent := w.spy.Requests(); !strings.Contains(string(sent[len(sent)-1].Body), `"application_type":"`+want+`"`) {
			t.Errorf("%s: registered %s", redirect, sent[len(sent)-1].Body)
		}
	}
}

func TestAChallengeIsKeptOnlyFromTheSourceAndWithoutItsToken(t *testing.T) {
	w, _ := loggedIn(t)
	lacks := func(origin, scopes string) {
		w.Authorizer(shop(app)).(credentials.Challenged).Challenge(t.Context(), origin, http.Header{"Www-Authenticate": {`Bearer error="insufficient_scope", scope="` + scopes + `"`}})
	}
	lacks(other, "admin")
	lacks(api, "write access-1")
	if _, query := w.process().loginQuery(shop(app)); query.Get("scope") != "write" {
		t.Errorf("asked for %v", query)
	}
}

func FuzzTokenAnswer(f *testing.F) {
	f.Add(`{"ok":true,"authed_user":{"access_token":"users-1","expires_in":60}}`, "authed_user")
	f.Add(`{"a":{"access_token":"one"},"b":[{"access_token":2}],"":{"access_token":"x\n"}}`, "")
	f.Fuzz(func(t *testing.T, answer, path string) {
		w, auth := newWorld(t), app
		if path != "" {
			auth.TokenPath = path + ".access_token"
		}
		w.spy.Handle("/token", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, answer) })
		login, _ := w.loginQuery(shop(auth))
		err := login.Finish(t.Context(), answerTo(login))
		if has, _ := w.HasLogin(t.Context(), "shop"); has != (err == nil) {
			t.Errorf("stored: %v, after %v", has, err)
		}
	})
}
