package oauth

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// scopedServer has the tools read and write, each of which needs the scope of its name. A token is the list of its scopes.
// Its metadata can be found only through its challenges. If it is open, anyone may list its tools.
func scopedServer(t *testing.T, open bool) (endpoint string) {
	upstream, mux := mcp.NewServer(&mcp.Implementation{Name: "scoped"}, nil), http.NewServeMux()
	for _, name := range []string{"read", "write"} {
		upstream.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
			})
	}
	server, serve := httptest.NewServer(mux), mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, &mcp.StreamableHTTPOptions{Stateless: true})
	t.Cleanup(server.Close)
	for path, body := range map[string]string{
		"/about":    `{"resource": "ORIGIN/mcp", "authorization_servers": ["ORIGIN/as"]}`,
		"/register": `{"client_id": "registered"}`,
		"/as/.well-known/openid-configuration": `{"issuer": "ORIGIN/as", "authorization_endpoint": "ORIGIN/authorize",
			"token_endpoint": "ORIGIN/token", "registration_endpoint": "ORIGIN/register"}`,
	} {
		mux.Handle(path, harness.ServeText(strings.ReplaceAll(body, "ORIGIN", server.URL)))
	}
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {r.FormValue("scope")}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token": %q}`, "token-for-"+strings.ReplaceAll(r.FormValue("code"), " ", "-"))
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		var call struct{ Params struct{ Name string } }
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &call) // anything else names no tool
		r.Body = io.NopCloser(bytes.NewReader(body))
		switch token := r.Header.Get("Authorization"); {
		case token == "" && (!open || call.Params.Name != ""):
			w.Header().Set("WWW-Authenticate", `Bearer scope="read", resource_metadata="`+server.URL+`/about"`)
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.Contains(token, call.Params.Name):
			w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="`+call.Params.Name+`"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			serve.ServeHTTP(w, r)
		}
	})
	return server.URL + "/mcp"
}

func wantScopes(t *testing.T, l login, scopes string) {
	t.Helper()
	if link, err := url.Parse(l.link); err != nil || link.Query().Get("scope") != scopes {
		t.Errorf("the login at %s doesn't ask for exactly %q", l.link, scopes)
	}
}

func TestTheNextLoginAsksForALackingScope(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Run("source", "add", "crm", scopedServer(t, false), "--oauth-client-id", "app")
	harness.WantWords(t, says(home, "search", "write"), "crm has no login")
	wantScopes(t, logIn(t, home, "crm"), "read")
	client, _ := home.Stdio(harness.ClientOptions{})
	client.WantError(`await tools.crm.write()`, "AuthError", "needs the scope write", "dotcall login crm")
	harness.WantWords(t, home.Run("source", "show", "crm"), "lacks the scope write")
	harness.WantWords(t, home.Run("doctor"), "lacks the scope write")

	wantScopes(t, logIn(t, home, "crm"), "read write")
	client.Want(`return [await tools.crm.read(), await tools.crm.write()]`, `["done","done"]`)
	wantNot(t, home.Run("source", "show", "crm"), "lacks")
	home.Run("logout", "crm")
	wantScopes(t, logIn(t, home, "crm"), "read")
}

func TestEachCallerHasTheirOwnChallenge(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Run("source", "add", "crm", scopedServer(t, true), "--per-caller")
	endpoint := home.Serve().URL
	connect := func(name string) *harness.Client {
		client := harness.ConnectHTTP(t, endpoint, strings.TrimSpace(home.Run("token", "create", name)), harness.ClientOptions{})
		client.WantError(`await tools.crm.read()`, "AuthError", "401")
		return client
	}
	ann, _ := connect("ann"), connect("bob")
	wantScopes(t, logIn(t, home, "crm", "--for", "ann"), "read")
	ann.WantError(`await tools.crm.write()`, "AuthError", "needs the scope write")
	wantScopes(t, logIn(t, home, "crm", "--for", "bob"), "read")
	wantScopes(t, logIn(t, home, "crm", "--for", "ann"), "read write")
	ann.Want(`return await tools.crm.write()`, `"done"`)

	home.Run("source", "remove", "crm")
	var left int
	if err := home.Database().QueryRow(`SELECT count(*) FROM secrets WHERE name LIKE '%crm'`).Scan(&left); err != nil || left > 0 {
		t.Errorf("%d records of the source are left, %v", left, err)
	}
}

func TestAKeyThatLacksAScopeIsNotToldToLogIn(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Pipe("token-for-read", "secret", "set", "key")
	home.Run("source", "add", "crm", scopedServer(t, false), "--bearer", "key")
	said := says(home, "call", "crm.write")
	harness.WantWords(t, said, "needs the scope write")
	wantNot(t, said, "login")
}

func TestTheKindIsFoundAfterTheLogin(t *testing.T) {
	t.Parallel()
	home, endpoint := harness.NewHome(t), scopedServer(t, false)
	origin := strings.TrimSuffix(endpoint, "/mcp")
	home.Run("source", "add", "crm", endpoint, "--oauth-client-id", "app", "--oauth-scope", "read", "--oauth-auth-url", origin+"/authorize", "--oauth-token-url", origin+"/token")
	logIn(t, home, "crm")
	harness.WantWords(t, home.Run("call", "crm.read"), "done")
}
