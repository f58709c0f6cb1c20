package oauth

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestOAuthSettingsAreSentAndCarriedByAFile(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	api.Handle("/token", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token": "the-bots", "user": {"access_token": "for-%s-of-%s"}}`, r.FormValue("audience"), r.FormValue("tenant"))
	})
	api.Handle("/orders", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer for-a&b=c-of-010" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	home.Pipe("sample-client-secret", "secret", "set", "key")
	add := []string{"source", "add", "shop", api.ShopURL(), "--oauth-flow", "clientCredentials", "--oauth-client-id", "c", "--oauth-secret", "key"}
	harness.WantWords(t, says(home, add...), "needs `tokenUrl`")
	add = append(add, "--oauth-token-url", api.URL+"/token", "--oauth-token-path", "user.access_token")
	harness.WantWords(t, says(home, append(add, "--oauth-param", "grant_type=password")...), "grant_type", "can't be set")
	home.Run(append(add, "--oauth-param", "audience=a&b=c")...)
	harness.WantWords(t, says(home, "call", "shop.orders.list"), "403")
	wantNot(t, says(home, "source", "set", "shop", "--oauth-param", "tenant=010"), "log in")
	home.Run("call", "shop.orders.list")

	file, other := home.Run("export"), harness.NewHome(t)
	other.Pipe("sample-client-secret", "secret", "set", "key")
	other.Pipe(file, "apply", "-")
	other.Run("call", "shop.orders.list")
	if again := other.Run("export"); again != file {
		t.Errorf("exported\n%s\nafter applying\n%s", again, file)
	}
}

func TestATokenEndpointsErrorDoesNotSayThatNothingWasSent(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Pipe("sample-client-secret", "secret", "set", "key")
	home.Run("source", "add", "shop", api.ShopURL(), "--oauth-client-id", "c", "--oauth-secret", "key", "--oauth-token-url", api.URL+"/token")
	client, _ := home.Stdio(harness.ClientOptions{})
	wantOutage := func(words string) {
		t.Helper()
		run := client.WantError(`await tools.shop.orders.list()`, "NetworkError", "getting an OAuth token", words)
		wantNot(t, run.String(), "not sent", "safe to try")
	}
	api.JSON("/token", http.StatusServiceUnavailable, harness.Args{"error": "down"})
	wantOutage("status 503")
	api.JSON("/token", http.StatusOK, harness.Args{"ok": true})
	wantOutage("no access token")
	home.Run("source", "set", "shop", "--timeout", "200ms")
	api.Handle("/token", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	})
	wantOutage("before the call ended")
}

func TestAChangeThatDeletesALoginSaysSo(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	api.Handle("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+r.FormValue("state"), http.StatusFound)
	})
	api.Handle("/token", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"access_token": "sample-token"}`) })
	add := []string{"source", "add", "s", api.URL, "--kind", "http", "--oauth-client-id", "c", "--oauth-auth-url", api.URL + "/authorize", "--oauth-token-url", api.URL + "/token"}
	const warning = "its logins are deleted"
	home.Run(add...)
	wantNot(t, says(home, "source", "set", "s", "--oauth-param", "audience=a"), warning)
	for _, change := range [][]string{{"source", "set", "s", "--oauth-param", "audience=b"}, add} {
		logIn(t, home, "s", "--no-browser")
		wantNot(t, says(home, "source", "set", "s", "--timeout", "9s"), warning)
		harness.WantWords(t, says(home, change...), warning)
	}
}
