package console

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// askingServer is an MCP server whose tool book asks a question, and returns the answer.
func askingServer(t *testing.T) string {
	const schema = `{"type": "object", "required": ["name"], "properties": {
		"name": {"type": "string", "title": "<b>Your name</b>", "minLength": 2},
		"seats": {"type": "integer", "maximum": 8, "default": 2},
		"outside": {"type": "boolean"},
		"time": {"type": "string", "oneOf": [{"const": "19", "title": "Seven"}, {"const": "20", "title": "Eight"}], "default": "20"},
		"wishes": {"type": "array", "items": {"type": "string", "enum": ["quiet", "window"]}}}}`
	server := mcp.NewServer(&mcp.Implementation{Name: "tables", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "book", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, *mcp.ElicitResult, error) {
			answer, err := req.Session.Elicit(ctx, &mcp.ElicitParams{Message: "Who is the table for?", RequestedSchema: json.RawMessage(schema)})
			return nil, answer, err
		})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}

func TestAnUpstreamsQuestionIsAForm(t *testing.T) {
	t.Parallel()
	upstream := askingServer(t)
	s := newSite(t)
	s.home.Run("source", "add", "tables", upstream)
	runID, id := s.pause(`return await tools.tables.book()`)
	b := s.signedInBrowser()
	b.inspect("question", "/approvals/"+id)
	b.sees("Who is the table for?", "<b>Your name</b>", "Give text, at least 2 characters.", "Give a whole number, at most 8.")
	control := func(label string) string {
		return `[...document.querySelectorAll("label")].find((l) => l.innerText.includes(` + harness.JSON(label) + `)).control`
	}
	b.until(control("Your name") + `.value = "Ada"`)
	b.until(control("seats") + `.value = "9"`)
	b.until(control("outside") + `.selectedIndex = 2`)
	b.until(control("window") + `.checked = true`)
	b.click("[value=once]")
	b.sees("seats can't be 9: give a whole number, at most 8")
	b.until(control("seats") + `.value = "4"`)
	b.click("[value=once]")
	b.sees("Answered by owner")
	harness.WantWords(t, string(s.agent.Resume(runID).Result), `"accept"`, `"name":"Ada"`, `"seats":4`, `"outside":false`, `"time":"20"`, `"wishes":["window"]`)
}

// oauthShop has the source shop, with a provider on another site that says yes at once.
func oauthShop(t *testing.T) *site {
	s := newSite(t)
	s.api.Handle("GET /authorize", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=the-code&state="+r.FormValue("state"), http.StatusFound)
	})
	s.api.Handle("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("code") != "the-code" || r.FormValue("code_verifier") == "" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": "invalid_grant"}`)
			return
		}
		fmt.Fprint(w, `{"access_token": "the-access-token", "token_type": "bearer"}`)
	})
	s.person().submit(addSource, form{
		"do": "add", "name": "shop", "location": s.api.ShopURL(), "auth": "oauth2", "clientId": "app",
		"authorizationUrl": strings.Replace(s.api.URL, "127.0.0.1", "localhost", 1) + "/authorize", "tokenUrl": s.api.URL + "/token",
	})
	return s
}

func TestAnOAuthLoginGoesThroughTheProviderAndBack(t *testing.T) {
	t.Parallel()
	s := oauthShop(t)
	s.agent.WantError(`await tools.shop.orders.list()`, "AuthError")
	b := s.signedInBrowser()
	b.open("/sources/shop")
	b.click(`[formaction$="/login"]`)
	b.sees(s.api.URL + "/token")
	b.click("#provider")
	b.sees("Logged in to shop.")
	s.api.Reset()
	s.agent.Value(`return await tools.shop.orders.list()`)
	if got := s.api.Requests()[0].Header.Get("Authorization"); got != "Bearer the-access-token" {
		t.Errorf("the call was sent with %q", got)
	}
	b.click(`[formaction$="/logout"]`)
	b.sees("Logged out of shop.")
	s.agent.WantError(`await tools.shop.orders.list()`, "AuthError")
}

func TestOnlyTheSessionThatStartedALoginFinishesIt(t *testing.T) {
	t.Parallel()
	s := oauthShop(t)
	v := s.person()
	start := func() string {
		provider, err := url.Parse(v.post("/sources/shop/login", nil).find(`id="provider" href="([^"]+)"`))
		if err != nil {
			t.Fatal(err)
		}
		return "/oauth/callback?state=" + provider.Query().Get("state")
	}
	v.get(start()+"&error=access_denied").want(rejected, "access_denied")
	callback := start() + "&code=the-code"
	s.stranger().get(callback).want(http.StatusUnauthorized)
	s.person().get(callback).want(http.StatusBadRequest, "isn't waiting")
	harness.WantSent(t, s.api.Spy)
	v.get(callback).want(http.StatusSeeOther)
	v.get(callback).want(http.StatusBadRequest, "isn't waiting")
	harness.WantSent(t, s.api.Spy, "POST /token")
}

func TestRemovingACredentialEndsItsLogin(t *testing.T) {
	t.Parallel()
	s := oauthShop(t)
	v := s.person()
	provider, err := url.Parse(v.post("/sources/shop/login", nil).find(`id="provider" href="([^"]+)"`))
	if err != nil {
		t.Fatal(err)
	}
	v.get("/oauth/callback?code=the-code&state=" + provider.Query().Get("state")).want(http.StatusSeeOther)
	v.submit("/sources/shop/credential", form{"auth": ""}).want(http.StatusOK, "Removed the credential")
	s.api.Reset()
	s.agent.Value(`await tools.shop.orders.list()`)
	if got := s.api.Requests()[0].Header.Get("Authorization"); got != "" {
		t.Errorf("the call was sent with %q", got)
	}
}
