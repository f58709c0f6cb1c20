package oauth

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// tokenLife is that of an access token in testdata/provider.mjs.
const tokenLife = 3 * time.Second

func startProvider(t *testing.T) (origin string) {
	nodeModules(t, "oidc-provider")
	cmd, stderr := exec.CommandContext(t.Context(), "node", "testdata/provider.mjs"), &harness.Buffer{}
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	ok(t, err)
	ok(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://") {
			return lines.Text()
		}
	}
	t.Fatal(stderr)
	return ""
}

// addAPI adds a source named api, with the tools me and revoke.
func addAPI(home *harness.Home, origin string, flags ...string) {
	document := fmt.Sprintf(`{"openapi": "3.0.3", "info": {"title": "API", "version": "1"}, "servers": [{"url": %q}], "paths": {
		"/me": {"get": {"operationId": "me", "tags": ["account"]}}, "/revoke": {"get": {"operationId": "revoke", "tags": ["account"]}}}}`, origin)
	home.Pipe(document, append([]string{"source", "add", "api", "-"}, flags...)...)
}

func clientFlags(origin, id string) []string {
	return []string{"--oauth-client-id", id, "--oauth-scope", "openid", "--oauth-auth-url", origin + "/auth/auth", "--oauth-token-url", origin + "/auth/token"}
}

func wantLasting(t *testing.T, client *harness.Client) {
	t.Helper()
	client.Want(`return (await tools.api.account.me()).user`, `"ann"`)
	time.Sleep(tokenLife + 100*time.Millisecond)
	client.Want(`return await tools.api.account.me()`, `{"user":"ann","refreshed":true}`)
}

func TestLoginByCodeOutlastsItsAccessToken(t *testing.T) {
	t.Parallel()
	origin, home := startProvider(t), harness.NewHome(t)
	addAPI(home, origin, clientFlags(origin, "cli")...)
	client, _ := home.Stdio(harness.Accepting())
	wantEachToSay := func(words string) {
		t.Helper()
		harness.WantWords(t, says(home, "source", "show", "api"), words, "dotcall login api")
		harness.WantWords(t, says(home, "doctor"), words, "dotcall login api")
		harness.WantWords(t, says(home, "search"), words)
		harness.WantWords(t, client.Search(harness.Args{"query": "account"}).Hint, words)
	}
	wantEachToSay("has no login")

	wantNot(t, logIn(t, home, "api", "--redirect", "http://localhost/oauth/done").stderr.String(), "warning")
	wantLasting(t, client)
	harness.WantWords(t, home.Run("source", "show", "api"), "login     active\n")
	wantNot(t, client.Search(harness.Args{"query": "account"}).Hint, "login")

	client.Value(`return await tools.api.account.revoke()`)
	time.Sleep(tokenLife)
	client.WantError(`await tools.api.account.me()`, "AuthError", "dotcall login api")
	wantEachToSay("expired or was revoked")
}

func TestLoginByDeviceOutlastsItsAccessToken(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string]func(origin string) []string{
		"a client with a secret":  func(origin string) []string { return append(clientFlags(origin, "web"), "--oauth-secret", "key") },
		"a client that registers": func(string) []string { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin, home := startProvider(t), harness.NewHome(t)
			home.Pipe("sample-client-secret", "secret", "set", "key")
			addAPI(home, origin, flags(origin)...)
			harness.WantWords(t, logIn(t, home, "api", "--device").stderr.String(), "Your code is ", "come from "+origin+"/auth/token")
			client, _ := home.Stdio(harness.ClientOptions{})
			wantLasting(t, client)
		})
	}
}

func TestLoginByDeviceForOneCaller(t *testing.T) {
	t.Parallel()
	origin, home := startProvider(t), harness.NewHome(t)
	addAPI(home, origin, append(clientFlags(origin, "cli"), "--per-caller")...)
	anns, bobs := strings.TrimSpace(home.Run("token", "create", "ann")), strings.TrimSpace(home.Run("token", "create", "bob"))
	logIn(t, home, "api", "--device", "--for", "ann")
	url := home.Serve().URL
	ann, bob := harness.ConnectHTTP(t, url, anns, harness.ClientOptions{}), harness.ConnectHTTP(t, url, bobs, harness.ClientOptions{})
	wantLasting(t, ann)
	bob.WantError(`await tools.api.account.me()`, "AuthError", "have not logged in")
	wantNot(t, ann.Search(harness.Args{"query": "account"}).Hint, "login")
	harness.WantWords(t, bob.Search(harness.Args{"query": "account"}).Hint, "bob, the source api has no login", "/connections/api/")
}

func TestRegistersAsANativeApplication(t *testing.T) {
	t.Parallel()
	origin, home := startProvider(t), harness.NewHome(t)
	addAPI(home, origin)
	logIn(t, home, "api")
	client, _ := home.Stdio(harness.ClientOptions{})
	wantLasting(t, client)
	home.Run("logout", "api")
	harness.WantWords(t, home.Run("source", "show", "api"), "has no login")
}

func TestAnHTTPSRedirectIsPasted(t *testing.T) {
	t.Parallel()
	origin, home := startProvider(t), harness.NewHome(t)
	home.Pipe("sample-client-secret", "secret", "set", "key")
	// With no consent page, the provider drops offline_access.
	addAPI(home, origin, append(clientFlags(origin, "web"), "--oauth-secret", "key", "--oauth-param", "prompt=")...)
	harness.WantWords(t, says(home, "login", "api", "--redirect", "http://app.example/done"), "is an https URL")
	l := startLogin(t, home, "api", "--redirect", "https://app.example/done")
	fmt.Fprintf(l.stdin, "https://app.example/done\n%s\r\n", browse(t, l.link))
	if err := l.wait(); err != nil {
		t.Fatal(err, l.stderr)
	}
	harness.WantWords(t, l.stderr.String(), "not this login's answer", "warning: the login is ")
	time.Sleep(tokenLife)
	harness.WantWords(t, home.Run("source", "show", "api"), "expired or was revoked")
}
