package tests

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestImportMovesKeysIntoSecrets(t *testing.T) {
	t.Parallel()
	var sent atomic.Value
	_, people := peopleServer(t, func(r *http.Request) {
		sent.Store(strings.Join([]string{r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("X-Team"), r.URL.Query().Get("token")}, "|"))
	})
	home := harness.NewHome(t, "PEOPLE_KEY=hunter2-from-env")
	config := "\uFEFF" + strings.ReplaceAll(`{
		// Ours.
		"mcpServers": {
			"People Directory": {"url": "URL?token=hunter2%2Bquery", "headers": {"Authorization": "Bearer hunter2-bearer", "X-Api-Key": "${env:PEOPLE_KEY}", "X-Team": 7,},},
			"asks": {"url": "URL", "headers": {"Authorization": "Bearer ${input:token}"}},
			"broken": {"command": "dotcall-no-such-program", "env": {"KEY": "hunter2-broken"}},
			"gateway": {"command": "/opt/bin/dotcall", "args": ["mcp"]},
			"off": {"url": "URL", "disabled": true},
		},
	}`, "URL", people)

	out := home.Try(config, "source", "import", "-")
	harness.WantWords(t, out.Stdout, "Added peopleDirectory: 1 tool", "gateway: it is dotcall itself", "off: it is disabled")
	harness.WantWords(t, out.Stderr, "dotcall secret set asks_token", "dotcall-no-such-program", "2 of 5 servers")
	harness.WantWords(t, home.Run("call", "peopleDirectory.findPerson", `{"name":"ada"}`), "ada@example.com")
	if want := "Bearer hunter2-bearer|hunter2-from-env|7|hunter2+query"; out.Code != 1 || sent.Load() != want {
		t.Errorf("exit %d; the server saw %q, want %q", out.Code, sent.Load(), want)
	}
	if secrets := home.Run("secret", "list"); strings.Contains(secrets, "broken") {
		t.Errorf("a server that failed left a secret behind:\n%s", secrets)
	}
	files, _ := filepath.Glob(filepath.Join(home.Dir, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data)+out.Stdout+out.Stderr, "hunter2") {
			t.Errorf("a key is in %s or in the output", file)
		}
	}

	home.Pipe("hunter2-typed", "secret", "set", "asks_token")
	harness.WantWords(t, home.Try(config, "source", "import", "-").Stdout, "Added asks", "there is a source peopleDirectory already")
}

func TestImportPlans(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "REGION=north", "API_TOKEN=hunter2-from-env")
	dir, err := filepath.EvalSymlinks(home.Dir)
	if err != nil {
		t.Fatal(err)
	}
	for config, want := range map[string]string{
		`{"servers": {"search": {"command": "npx -y finder"}}}`:                                  "searchMcp planned npx -y finder",
		`{"mcp": {"servers": {"2 Café": {"command": "a", "args": [8, "${REGION}${NO:-!}"]}}}}`:   "mcp2Cafe planned a 8 north!",
		`"mcpServers": {"a": {"command": "./run", "args": ["${workspaceFolder}"]}},`:             "a planned " + filepath.Join(dir, "run") + " " + dir,
		`{"servers": {"a": {"command": "a", "env": {"MODE": "production", "DB": "x://u:p@h"}}}}`: "a planned a a_db",
		`{"servers": {"a": {"command": "a", "args": ["${KEY}"], "env": {"KEY": "k"}}}}`:          "a planned a ${KEY} a_key",
		`{"servers": {"a": {"command": "a", "args": ["~/src/dotcall"]}}}`:                        "a planned a ~/src/dotcall",
		`{"servers": {"a": {"command": "go", "args": ["run", "x/cmd/dotcall@v1", "mcp"]}}}`:      "a skipped it is dotcall itself",
		`{"servers": {"a": {"command": "a", "args": ["${API_TOKEN}"]}}}`:                         "a failed its args use ${API_TOKEN}",
		`{"servers": {"a": {"command": "a", "env": {"KEY": "${UNSET}"}}}}`:                       "a failed it uses ${UNSET}",
		`{"servers": {"a": {"command": "a", "envFile": "none.env"}}}`:                            "a failed its envFile can't be read",
		`{"servers": {"a": {"command": "a", "args": "b"}}}`:                                      "a failed its args has the wrong type",
		`{"servers": {"a": {"url": "notes.json"}}}`:                                              "a failed its url must start",
		`{"servers": {"a": null}}`: "a failed it has neither",
		"{\n\"servers\": hunter2}": "dotcall: can't import -: it isn't valid JSON at line 2",
		"```json\n" + `{"servers": {"a": {"url": "https://a.example", "headers": {"Authorization": "Bearer\u00a0k"}}}}` + "\n```": "a planned https://a.example a_token",
		"[mcp_servers.a]\ncommand = 'sh'\nargs = ['-c', 'srv ${API_TOKEN} ${REGION} ${1:-y}']":                                    "a planned sh -c srv ${API_TOKEN} ${REGION} ${1:-y}",
		`{"servers": {"a": {"url": "https://u:hunter2@a.example"}}}`:                                                              "a failed its url has a user name",
		"":   "dotcall: can't import -: it lists no servers",
		`[]`: "dotcall: can't import -: it lists no servers",
	} {
		out := home.Try(config, "source", "import", "-", "--dry-run", "--json")
		var results []struct {
			Namespace, Outcome, Reason, From string
			Secrets                          []string
		}
		got := out.Stderr
		if json.Unmarshal([]byte(out.Stdout), &results) == nil {
			r := results[0]
			got = strings.Join(append([]string{r.Namespace, r.Outcome, r.Reason + r.From}, r.Secrets...), " ")
		}
		if exact := strings.Contains(want, " planned "); exact && got != want || !strings.HasPrefix(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", config, got, want)
		}
	}
}

func TestImportWarnsOfAKeyThatStaysPlainText(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	const key = "Zk3j9Qw8Lm2Xp7Rt5Vb1Nc4H"
	for server, want := range map[string]string{
		`"command": "npx", "args": ["mcp-remote", "https://a.example", "--header", "Authorization: Bearer KEY"]`: "word 5",
		`"command": "npx", "args": ["mcp-remote", "https://a.example/mcp?team=a&token=KEY"]`:                     "word 3",
		`"command": "srv", "args": ["KEY"]`:          "word 2",
		`"url": "https://a.example/s/KEY/mcp"`:       "its url may be a key",
		`"url": "https://KEY.example/mcp?token=KEY"`: "",
		`"command": "npx", "args": ["-y", "@acme/server-auth@1.2.3", "/tmp/KEY", "--header", "Authorization:${A}"], "env": {"A": "KEY"}`: "",
	} {
		out := home.Try(`{"servers": {"a": {`+strings.ReplaceAll(server, "KEY", key)+`}}}`, "source", "import", "-", "--dry-run")
		if out.Code != 0 || !strings.Contains(out.Stderr, want) || want == "" && out.Stderr != "" {
			t.Errorf("%s gave %q, want %q", server, out.Stderr, want)
		}
	}
}
