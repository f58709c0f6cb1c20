// Package oauth logs the built binary in to real providers: oidc-provider, and the
// servers of the MCP conformance suite. Those tests skip without Node and the npm modules.
package oauth

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// nodeModules returns the folder that holds an npm package.
func nodeModules(t *testing.T, pkg string) string {
	t.Helper()
	modules := os.Getenv("DOTCALL_TEST_NODE_MODULES")
	if _, err := os.Stat(filepath.Join(modules, pkg)); modules == "" || err != nil {
		t.Skip("DOTCALL_TEST_NODE_MODULES doesn't name a node_modules folder with " + pkg)
	}
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("Node 22 is not on PATH")
	}
	return modules
}

// A login is a running dotcall login.
type login struct {
	// link is empty if the command failed before it showed one.
	link   string
	stdin  io.Writer
	stderr *harness.Buffer
	wait   func() error
}

func startLogin(t *testing.T, home *harness.Home, args ...string) login {
	t.Helper()
	cmd := home.Command(append([]string{"login"}, args...)...)
	stdin, err := cmd.StdinPipe()
	ok(t, err)
	l := login{stdin: stdin, stderr: &harness.Buffer{}, wait: cmd.Wait}
	cmd.Stderr = l.stderr
	ok(t, cmd.Start())
	link := regexp.MustCompile(`\n  (http\S+)\n|dotcall: `)
	harness.Eventually(t, "dotcall login shows a link", func() bool { return link.MatchString(l.stderr.String()) })
	l.link = link.FindStringSubmatch(l.stderr.String())[1]
	return l
}

// logIn goes through a login as a person who agrees to everything.
func logIn(t *testing.T, home *harness.Home, args ...string) login {
	t.Helper()
	l := startLogin(t, home, args...)
	if l.link != "" {
		browse(t, l.link)
	}
	if err := l.wait(); err != nil {
		t.Fatal(err, l.stderr)
	}
	return l
}

// browse opens a link, and submits each form that it leads to. It returns the address of a redirect to https, which it doesn't follow.
func browse(t *testing.T, link string) string {
	t.Helper()
	jar, _ := cookiejar.New(nil) // it can't fail
	browser := &http.Client{Jar: jar, CheckRedirect: func(req *http.Request, _ []*http.Request) error {
		if req.URL.Scheme == "https" {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	forms, hidden := regexp.MustCompile(`<form[^>]* action="([^"]+)"`), regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)
	resp, err := browser.Get(link)
	for range 8 {
		ok(t, err)
		page, _ := io.ReadAll(resp.Body) // a page that is cut short fails the login
		resp.Body.Close()
		form := forms.FindSubmatch(page)
		if form == nil {
			return resp.Header.Get("Location")
		}
		fields := map[string][]string{"login": {"ann"}, "password": {"any"}}
		for _, field := range hidden.FindAllStringSubmatch(string(page), -1) {
			fields[field[1]] = field[2:]
		}
		action, badAction := resp.Request.URL.Parse(string(form[1]))
		ok(t, badAction)
		resp, err = browser.PostForm(action.String(), fields)
	}
	t.Fatal("the provider keeps showing forms")
	return ""
}

// says returns all that a command prints, whether or not it fails.
func says(home *harness.Home, args ...string) string {
	out := home.Try("", args...)
	return out.Stdout + out.Stderr
}

func wantNot(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in %s", word, text)
		}
	}
}
