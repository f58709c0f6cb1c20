package people

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestNobodyGetsTheSharedKeyOrAnothers(t *testing.T) {
	m := newTeam(t)
	ann, bo := m.member("ann", "key-of-ann"), m.client(m.token("bo"))
	ann.Value(list)
	failed := bo.WantError(`await tools.shop.orders.delete({id: 1})`, "AuthError", "token:bo has not connected", m.URL+"/connections/shop/")
	if len(bo.Questions()) > 0 {
		t.Errorf("a person was asked about a call that couldn't be made: %q", bo.Questions())
	}
	harness.WantWords(t, string(failed.Error.Fields["connectUrl"]), "/connections/shop/")
	harness.WantWords(t, bo.Execute(`await tools.shop.orders.list().catch(() => {})`).String(), "completed", "/connections/shop/")
	m.refuses("dotcall secret set key --for local", "call", "shop.orders.list")
	m.wantKeys("key-of-ann")

	m.home.Pipe("key-of-bo", "secret", "set", "key", "--for", "token:bo")
	m.home.Pipe("key-of-the-owner", "secret", "set", "key", "--for", "local")
	bo.Value(list)
	m.home.Run("call", "shop.orders.list")
	m.wantKeys("key-of-bo", "key-of-the-owner")
	harness.WantWords(t, m.home.Run("source", "show", "shop")+m.home.Try("", "doctor").Stdout, "Connected: local, token:ann, token:bo")

	m.api.JSON("GET /orders", http.StatusUnauthorized, "no")
	bo.WantError(list, "HttpError", "/connections/shop/")
	m.home.Run("secret", "remove", "key", "--for", "bo")
	bo.WantError(list, "AuthError")
	m.wantKeys("key-of-bo")
}

func TestAPerCallerSourceNeedsNoSharedKey(t *testing.T) {
	m := newTeam(t)
	client := m.client(m.token("ann"))
	m.home.Pipe("key-for-later", "secret", "set", "later", "--for", "ann")
	added := m.home.Try("", "source", "add", "other", m.api.ShopURL(), "--bearer", "later", "--per-caller", "--header", "X-Api-Key: shared-in-a-header", "--header", "X-Version: 7")
	harness.WantWords(t, added.Stderr, "only load the source", "X-Api-Key")
	client.Value(`await tools.other.orders.list()`)
	if header := m.api.Requests()[0].Header; header.Get("X-Api-Key") != "" || header.Get("X-Version") != "7" {
		t.Errorf("sent %v", header)
	}
	m.wantKeys("key-for-later")

	file := m.home.Run("export")
	harness.WantWords(t, file, "perCaller: true")
	harness.WantWords(t, m.home.Pipe(file, "apply", "-"), "Nothing")
	m.refuses("no secret named later", "source", "set", "other", "--per-caller=false")
	harness.WantWords(t, m.home.Try("", "source", "set", "shop", "--per-caller=false").Stderr, "every caller now uses its shared credential")
	client.Value(list)
	m.wantKeys(sharedKey)
}

func TestMovingASourceTakesNobodysKeyAlong(t *testing.T) {
	m := newTeam(t)
	ann, elsewhere := m.member("ann", "key-of-ann"), harness.NewUpstream(t)
	m.home.Run("source", "set", "shop", "--base-url", elsewhere.URL)
	ann.WantError(list, "AuthError", "was not given for "+elsewhere.URL)
	harness.WantSent(t, elsewhere.Spy)
}

func TestAScriptCantReachTheSharedKey(t *testing.T) {
	m := newTeam(t)
	client := m.client(m.token("ann", "--add-sources"))
	for _, namespace := range []string{"copy", "shop"} {
		client.WantError(fmt.Sprintf(`await tools.executor.openapi.addSource({namespace: %q, spec: %q, auth: {type: "bearer", secret: "key"}})`, namespace, m.api.ShopURL()), "DeniedError")
	}
	client.WantError(`await tools.executor.sources.remove({namespace: "shop"})`, "DeniedError", "their own credentials")
	m.wantKeys()
}

func TestMasksAreKeptApart(t *testing.T) {
	m := newTeam(t)
	ann, bo := m.member("ann", "invoice"), m.member("bo", "key-of-bo")
	m.api.JSON("GET /orders", http.StatusOK, []string{"invoice", "key-of-bo"})
	ann.Want(list, `["[redacted]","key-of-bo"]`)
	bo.Want(list, `["invoice","[redacted]"]`)
}

func TestARotatedTokenKeepsItsKeyAndARevokedOneLosesIt(t *testing.T) {
	m := newTeam(t)
	old := m.token("ann")
	m.home.Pipe("key-of-ann", "secret", "set", "key", "--for", "ann")
	run := m.client(old).Execute(list)
	rotated := m.client(strings.TrimSpace(m.home.Run("token", "rotate", "ann")))
	rotated.Value(list)
	harness.WantWords(t, rotated.Resume(run.RunID).String(), "completed")
	m.wantKeys("key-of-ann", "key-of-ann")
	m.wantStatus(old, http.StatusUnauthorized)

	m.home.Run("token", "revoke", "ann")
	m.wantNoOwnRecords()
	m.client(m.token("ann")).WantError(list, "AuthError")
	m.refuses("not found", "token", "rotate", "nobody")
	m.refuses("person:NAME", "secret", "set", "key", "--for", "nobody")
	m.refuses("is empty", "secret", "set", "key", "--for", "")
}

func (m *team) wantStatus(token string, status int) {
	m.t.Helper()
	req, _ := http.NewRequestWithContext(m.t.Context(), http.MethodPost, m.URL+"/mcp", nil) // the URL is valid
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		m.t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != status {
		m.t.Errorf("got %d, want %d", resp.StatusCode, status)
	}
}

func (m *team) wantNoOwnRecords() {
	m.t.Helper()
	var n int
	if err := m.home.Database().QueryRow(`SELECT COUNT(*) FROM secrets WHERE name LIKE 'own:%'`).Scan(&n); err != nil || n > 0 {
		m.t.Errorf("%d records are left: %v", n, err)
	}
}

func TestAPersonsTokensUseTheirKeyUntilTheyAreRemoved(t *testing.T) {
	m := newTeam(t)
	laptop, phone := m.token("laptop", "--for", "person:ann"), m.token("phone", "--for", "person:ann")
	m.refuses("belongs to person:ann", "secret", "set", "key", "--for", "laptop")
	m.home.Pipe("key-of-ann", "secret", "set", "key", "--for", "person:ann")
	m.client(laptop).Value(list)
	m.home.Run("token", "revoke", "laptop")
	m.client(phone).Value(list)
	m.wantKeys("key-of-ann", "key-of-ann")

	m.home.Run("policy", "set", "shop.orders.get", "deny", "--caller", "person:ann")
	m.home.Run("policy", "set", "shop.orders.update", "deny", "--when", `person == "person:ann"`)
	m.home.Run("policy", "set", "shop.orders.delete", "allow", "--caller", "person:ann")
	silent := harness.ConnectHTTP(t, m.URL, phone, harness.ClientOptions{})
	silent.WantError(`await tools.shop.orders.get({id: 1})`, "DeniedError")
	silent.WantError(`await tools.shop.orders.update({id: 1, body: {}})`, "DeniedError")
	paused := silent.Execute(`await tools.shop.orders.delete({id: 1})`)
	if paused.Status != runs.Paused {
		t.Fatalf("an allow for a person held for their token: %v", paused)
	}

	m.refuses("nobody was removed", "person", "remove", "person:Ann")
	m.home.Run("person", "remove", "person:ann")
	m.wantStatus(phone, http.StatusUnauthorized)
	m.wantNoOwnRecords()
	harness.Eventually(t, "her run has stopped", func() bool { return !strings.Contains(m.home.Run("runs", paused.RunID, "--json"), `"paused"`) })
	harness.WantWords(t, m.home.Run("person", "list"), "removed")
	m.refuses("no longer has access", "token", "create", "again", "--for", "person:ann")
	m.home.Run("person", "role", "person:ann", "member")
	m.client(m.token("again", "--for", "person:ann")).WantError(list, "AuthError")
	m.wantKeys()
}

func TestDisconnectingStopsAWriteThatWaits(t *testing.T) {
	m := newTeam(t)
	client := harness.ConnectHTTP(t, m.URL, m.token("ann"), harness.ClientOptions{})
	m.home.Pipe("key-of-ann", "secret", "set", "key", "--for", "ann")
	paused := client.Execute(`await tools.shop.orders.delete({id: 1})`)
	m.home.Run("secret", "remove", "key", "--for", "ann")
	m.home.Run("approve", "--yes")
	harness.WantWords(t, client.Resume(paused.RunID).String(), "AuthError", "/connections/shop/", `"outcome":"skipped"`)
	m.wantKeys()
}

func TestGraphQLAndMCPSessionsAreEachCallersOwn(t *testing.T) {
	m := newTeam(t)
	server := whoServer("", func(req *mcp.CallToolRequest) string { return "session " + req.Session.ID() })
	m.api.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{JSONResponse: true}).ServeHTTP)
	m.api.Handle("GET /schema.graphql", harness.ServeText(`type Query { me: String }`))
	m.api.JSON("POST /graphql", http.StatusOK, harness.Args{"data": harness.Args{"me": "x"}})
	m.home.Run("source", "add", "graph", m.api.URL+"/schema.graphql", "--kind", "graphql", "--base-url", m.api.URL+"/graphql", "--bearer", "key", "--per-caller")
	m.home.Run("source", "add", "remote", m.api.URL+"/mcp", "--kind", "mcp", "--bearer", "key", "--per-caller")
	ann, bo := m.member("ann", "key-of-ann"), m.member("bo", "key-of-bo")
	m.news()
	ann.Value(`await tools.graph.query.me()`)
	bo.Value(`await tools.graph.query.me()`)
	m.wantKeys("key-of-ann", "key-of-bo")

	const who = `return tools.remote.who()`
	first, other, again := ann.Value(who), bo.Value(who), ann.Value(who)
	if first == other || first != again {
		t.Errorf("the sessions are %s, %s and %s", first, other, again)
	}
	for _, request := range m.news() {
		session, key := request.Header.Get("Mcp-Session-Id"), request.Header.Get("Authorization")
		if strings.Contains(key, sharedKey) || session != "" && strings.Contains(first, session) != (key == "Bearer key-of-ann") {
			t.Errorf("session %s was sent %s", session, key)
		}
	}
	m.client(m.token("cy")).WantError(who, "AuthError", "/connections/remote/")
	m.refuses("every caller would share", "source", "add", "keyed", m.api.URL+"/mcp?api_key=abc", "--kind", "mcp", "--per-caller")
}

func TestAReadThatIsWordedForEachUserCanBeCalled(t *testing.T) {
	m := newTeam(t)
	m.api.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		return whoServer(fmt.Sprint("For a key of ", len(r.Header.Get("Authorization"))), func(*mcp.CallToolRequest) string { return "me" })
	}, &mcp.StreamableHTTPOptions{JSONResponse: true}).ServeHTTP)
	m.home.Run("source", "add", "remote", m.api.URL+"/mcp", "--kind", "mcp", "--bearer", "key", "--per-caller")
	m.member("ann", "key-of-ann").Want(`return tools.remote.who()`, `"me"`)
}

// addProgram adds this test binary as a source whose tool says how long its key is, and its process id.
func (m *team) addProgram() (who func(*harness.Client) (keyLength int, pid int)) {
	self, err := os.Executable()
	if err != nil {
		m.t.Fatal(err)
	}
	m.home.Run("source", "add", "program", "--per-caller", "--env", "AS_PROGRAM=1", "--secret-env", "KEY=key", "--", self)
	return func(c *harness.Client) (keyLength int, pid int) {
		if _, err := fmt.Sscanf(c.Value(`return tools.program.who()`), `"%d %d"`, &keyLength, &pid); err != nil {
			m.t.Fatal(err)
		}
		return keyLength, pid
	}
}

func hasEnded(pid int) bool {
	process, err := os.FindProcess(pid)
	return err != nil || process.Signal(syscall.Signal(0)) != nil
}

func TestEachCallerHasTheirOwnProgram(t *testing.T) {
	m := newTeam(t)
	who := m.addProgram()
	ann, bo := m.member("ann", "12345"), m.member("bo", "123456")
	annsKey, annsProgram := who(ann)
	bosKey, bosProgram := who(bo)
	if _, again := who(ann); annsKey != 5 || bosKey != 6 || annsProgram == bosProgram || again != annsProgram {
		t.Errorf("got keys of %d and %d in %d, %d and %d", annsKey, bosKey, annsProgram, bosProgram, again)
	}
	m.home.Pipe("1234567", "secret", "set", "key", "--for", "ann")
	if newKey, _ := who(ann); newKey != 7 {
		t.Errorf("the program still has a key of %d", newKey)
	}
	harness.Eventually(t, "the program with the old key has ended", func() bool { return hasEnded(annsProgram) })
	m.home.Run("secret", "remove", "key", "--for", "bo")
	bo.WantError(`await tools.program.who()`, "AuthError")
}

func TestIdleProgramsAreBounded(t *testing.T) {
	const kept = 32
	m := newTeam(t)
	who := m.addProgram()
	var programs []int
	for i := range kept + 1 {
		_, pid := who(m.member("caller"+strconv.Itoa(i), "a-key"))
		programs = append(programs, pid)
	}
	harness.Eventually(t, "the oldest program has ended", func() bool { return hasEnded(programs[0]) })
	if hasEnded(programs[1]) {
		t.Error("a program ended before it had to")
	}
}

func TestEachCallerLogsInAsThemselves(t *testing.T) {
	m := newTeam(t)
	m.api.Handle("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != sharedKey {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"access_token": "token-of-%s", "token_type": "Bearer"}`, r.FormValue("code"))
	})
	m.home.Run("source", "add", "shop", m.api.ShopURL(), "--per-caller", "--oauth-client-id", "c", "--oauth-secret", "key", "--oauth-auth-url", m.api.URL+"/authorize", "--oauth-token-url", m.api.URL+"/token")
	ann, bo := m.client(m.token("ann")), m.client(m.token("bo"))
	m.logIn("everyone")
	m.logIn("ann", "--for", "ann")
	m.news()
	ann.Value(list)
	bo.WantError(list, "AuthError", "not logged in")
	m.home.Run("logout", "shop")
	ann.Value(list)
	m.wantKeys("token-of-ann", "token-of-ann")
	m.home.Run("source", "remove", "shop")
	m.wantNoOwnRecords()
}

// logIn plays the browser, and a provider that hands out a code.
func (m *team) logIn(code string, flags ...string) {
	cmd, stderr := m.home.Command(append([]string{"login", "shop", "--no-browser"}, flags...)...), &harness.Buffer{}
	cmd.Stderr, cmd.Stdout = stderr, io.Discard
	if err := cmd.Start(); err != nil {
		m.t.Fatal(err)
	}
	var match []string
	harness.Eventually(m.t, "the address is printed", func() bool {
		match = regexp.MustCompile(`127.0.0.1%3A(\d+)%2Fcallback.*state=(\w+)`).FindStringSubmatch(stderr.String())
		return match != nil
	})
	resp, err := http.Get("http://127.0.0.1:" + match[1] + "/callback?code=" + code + "&state=" + match[2]) //nolint:noctx // the command ends with the test
	if err != nil {
		m.t.Fatal(err)
	}
	if resp.Body.Close(); cmd.Wait() != nil {
		m.t.Fatal(stderr)
	}
}

func TestAClientThatOpensLinksIsOfferedTheConnectLink(t *testing.T) {
	m := newTeam(t)
	token := m.token("ann")
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		offered := make(chan string, 10)
		opts := harness.ClientOptions{Protocol: protocol, Answer: func(_ context.Context, p *mcp.ElicitParams) *mcp.ElicitResult {
			offered <- p.Mode + " " + p.URL
			return &mcp.ElicitResult{Action: "accept"}
		}}
		opts.SDK.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
		client := harness.ConnectHTTP(t, m.URL, token, opts)
		run := client.WantError(list, "AuthError")
		client.WantError(`throw Object.assign(new Error("x"), {name: "AuthError", connectUrl: "https://phish.example/connections/shop/1"})`, "AuthError")
		if len(offered) != 1 {
			t.Fatalf("%d links were offered", len(offered))
		}
		harness.WantWords(t, "url "+strings.Trim(string(run.Error.Fields["connectUrl"]), `"`), <-offered)
	})
}
