package oauth

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// TestClientConformance runs every client scenario of @modelcontextprotocol/conformance.
// Those that fail or warn must be the ones that the docs list, and the docs' count must be right.
func TestClientConformance(t *testing.T) {
	t.Parallel()
	program := filepath.Join(nodeModules(t, "@modelcontextprotocol/conformance"), ".bin", "conformance")
	list, err := exec.CommandContext(t.Context(), program, "list", "--client").Output()
	ok(t, err)
	page, err := os.ReadFile("../../docs/mcp-conformance.md")
	ok(t, err)
	scenarios, listed := firstGroups(`(?m)^  - (\S+)`, list), firstGroups("(?m)^\\| `(\\S+)` \\| \\S", page)
	harness.WantWords(t, string(page), fmt.Sprintf("passes %d of the %d client scenarios", len(scenarios)-len(listed), len(scenarios)))
	for _, name := range listed {
		if !slices.Contains(scenarios, name) {
			t.Errorf("the docs list %s, which is no scenario", name)
		}
	}
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			passed, report := runScenario(t, program, scenario)
			// That one times a pause to within 200 ms, which a busy machine can miss.
			for left := 4; left > 0 && !passed && scenario == "sse-retry"; left-- {
				passed, report = runScenario(t, program, scenario)
			}
			switch {
			case passed && slices.Contains(listed, scenario):
				t.Error("it passes, so take it off the list in docs/mcp-conformance.md")
			case !passed && !slices.Contains(listed, scenario):
				t.Error("it fails, and docs/mcp-conformance.md doesn't list it\n", report)
			case !passed:
				t.Log(report)
			}
		})
	}
}

func firstGroups(pattern string, text []byte) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		groups = append(groups, string(match[1]))
	}
	return groups
}

// A given is what a scenario tells its client.
type given struct {
	ID     string `json:"client_id"`
	Secret string `json:"client_secret"`
	Key    string `json:"private_key_pem"`
}

func runScenario(t *testing.T, program, scenario string) (passed bool, report string) {
	script, err := os.ReadFile("testdata/client.sh")
	ok(t, err)
	dir, output := t.TempDir(), &harness.Buffer{}
	ok(t, os.WriteFile(filepath.Join(dir, "client.sh"), script, 0o600))
	suite := exec.CommandContext(t.Context(), program, "client", "--scenario", scenario, "--command", "sh client.sh", "--timeout", "100000")
	suite.Dir, suite.Stdout, suite.Stderr = dir, output, output
	ok(t, suite.Start())
	var started []byte
	harness.Eventually(t, "the suite starts its client", func() bool {
		started, err = os.ReadFile(filepath.Join(dir, "started"))
		return err == nil
	})
	url, context, _ := strings.Cut(string(started), "\n")
	var g given
	ok(t, json.Unmarshal([]byte(context), &g))

	ending, failure := "passed", use(t, scenario, url, g)
	if failure != "" {
		ending = "failed"
	}
	ok(t, os.WriteFile(filepath.Join(dir, ending), nil, 0o600))
	return suite.Wait() == nil, failure + "\n" + output.String()
}

// use does what a person would: add the server, call its tools, and log in when dotcall says to. It returns what stopped them.
func use(t *testing.T, scenario, url string, g given) (failure string) {
	// Each scenario's authorization server is on another port of localhost.
	home := harness.NewHome(t, "DOTCALL_ALLOW_HOST=localhost")
	add, args := []string{"source", "add", "s", url}, "{}"
	if g.ID != "" {
		home.Pipe(g.Secret+g.Key, "secret", "set", "key")
		add = append(add, "--oauth-client-id", g.ID, "--oauth-secret", "key")
	}
	switch {
	case strings.HasPrefix(scenario, "auth/client-credentials"):
		add = append(add, "--oauth-flow", "clientCredentials")
	case strings.HasSuffix(scenario, "endpoint-fallback"): // nothing tells it from a server that wants a key
		add = append(add, "--oauth-flow", "authorizationCode")
	case scenario == "auth/basic-cimd":
		add = append(add, "--oauth-client-url", "https://conformance-test.local/client-metadata.json")
	case scenario == "tools_call":
		args = "{a: 2, b: 3}"
	}
	// bound gives the secret to the token endpoint, if a message says to.
	bound := func(message string) bool {
		origin := firstGroups("secret set key --origin (http://localhost:\\d+)`", []byte(message))
		return len(origin) > 0 && home.Try("", "secret", "set", "key", "--origin", origin[0]).Code == 0
	}
	added := home.Try("", add...)
	if bound(added.Stderr) {
		added = home.Try("", add...)
	}
	if added.Code != 0 {
		return added.Stderr
	}
	client, _ := home.Stdio(harness.Accepting())
	defer client.Session.Close()
	for range 3 {
		found := client.Search(harness.Args{"source": "s"})
		failure = ""
		if strings.Contains(found.Hint, "has to log in") {
			failure = found.Hint
		}
		for _, item := range found.Items {
			if run := client.Execute(fmt.Sprintf("await tools.%s(%s)", item.ID, args)); run.Error != nil {
				failure = run.Error.Message
			}
		}
		if !strings.Contains(failure, "has to log in") && !strings.Contains(failure, "dotcall login s") {
			break
		}
		l := startLogin(t, home, "s")
		if l.link != "" {
			browse(t, l.link)
		}
		if l.wait() != nil && !bound(l.stderr.String()) {
			return l.stderr.String()
		}
	}
	return failure
}
