// Package consent tests conditions, questions, plans, and what a source's owner says of its tools.
package consent

import (
	"context"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestMain(m *testing.M) { harness.Main(m) }

// tracker returns a document whose tools are t.list, t.search, t.create, t.comment and t.old.
func tracker(origin string) string {
	return strings.ReplaceAll(`
openapi: 3.0.3
info: {title: Tracker, version: "1"}
servers: [{url: "ORIGIN"}]
paths:
  /{repo}/issues:
    parameters: [&repo {name: repo, in: path, required: true, schema: {type: string}}]
    get:
      tags: [t]
      operationId: list
      parameters:
        - {name: state, in: query, schema: {type: string}}
        - {name: team, in: query, schema: {type: integer}}
        - {name: filter, in: query, schema: {type: object}}
        - {name: page, in: query, schema: {type: integer}}
        - {name: X-Org, in: header, schema: {type: string}}
    post:
      tags: [t]
      operationId: create
      requestBody: &body {content: {application/json: {schema: {type: object}}}}
      responses:
        "201":
          description: ok
          content:
            application/json:
              schema:
                type: object
                properties:
                  number: {type: integer}
                  title: {type: string}
                  labels: {type: array, items: {type: object, properties: {name: {type: string}}}}
                  extra: {type: object}
  /{repo}/issues/{id}/comments:
    parameters: [*repo, {name: id, in: path, required: true, schema: {type: integer}}]
    post: {tags: [t], operationId: comment, requestBody: *body}
  /search:
    post: {tags: [t], operationId: search, requestBody: *body}
  /old:
    get: {tags: [t], operationId: old}
`, "ORIGIN", origin)
}

const origin = "https://tracker.example"

// A place is a server in this process, with the tracker as the source w.
type place struct {
	*harness.Embedded
	t *testing.T
}

func newPlace(t *testing.T, rules ...toolsproxy.Rule) place {
	t.Helper()
	t.Parallel()
	p := place{harness.Embed(t, server.Options{}), t}
	p.add("w", origin)
	p.set(rules...)
	return p
}

func (p place) add(namespace, origin string) {
	_, err := p.Admin().AddSource(p.t.Context(), admin.NewSource{Config: sources.Config{Namespace: namespace}, Document: []byte(tracker(origin))})
	ok(p.t, err)
}

func (p place) set(rules ...toolsproxy.Rule) {
	p.t.Helper()
	for _, rule := range rules {
		ok(p.t, p.Admin().SetRule(p.t.Context(), rule))
	}
}

func rule(pattern string, action toolsproxy.Action, when string) toolsproxy.Rule {
	return toolsproxy.Rule{Pattern: pattern, Action: action, When: when}
}

func (p place) silent() *harness.Client { return p.Connect(p.t, harness.ClientOptions{}) }

func (p place) withToken(token admin.Token, opts harness.ClientOptions) *harness.Client {
	secret, err := p.Admin().CreateToken(p.t.Context(), token)
	ok(p.t, err)
	handler, err := p.Handler(server.HTTPOptions{})
	ok(p.t, err)
	front := httptest.NewServer(handler)
	p.t.Cleanup(func() { front.CloseClientConnections(); front.Close() })
	return harness.ConnectHTTP(p.t, front.URL, secret, opts)
}

func (p place) decide(d runs.Decision, waiting ...runs.Waiting) {
	p.t.Helper()
	for _, w := range waiting {
		a, err := p.Runs().Approval(context.Background(), w.ID)
		ok(p.t, err)
		_, err = p.Runs().Decide(p.t.Context(), []runs.Approval{a}, d)
		ok(p.t, err)
	}
}

func (p place) report(run harness.Run) *runs.Report {
	report, err := p.Runs().Report(p.t.Context(), run.RunID)
	ok(p.t, err)
	return report
}

// outcome is the name of a run's error, or else its status.
func outcome(run harness.Run) string {
	if run.Error != nil {
		return run.Error.Name
	}
	return string(run.Status)
}

func wantOutcomes(t *testing.T, client *harness.Client, byCode map[string]string) {
	t.Helper()
	for code, want := range byCode {
		if run := client.Execute(code); outcome(run) != want {
			t.Errorf("%s\ngave %v, want %s", code, run, want)
		}
	}
}

// newHome is a data folder for the built binary, with the tracker as w.
func newHome(t *testing.T, flags ...string) (*harness.Home, *harness.Upstream) {
	t.Helper()
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Pipe(tracker(api.URL), append([]string{"source", "add", "w", "-"}, flags...)...)
	return home, api
}

func onDisk(t *testing.T, home *harness.Home, text string) (found bool) {
	ok(t, filepath.WalkDir(home.Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder, or a lock that has gone
		found = found || strings.Contains(string(data), text)
		return err
	}))
	return found
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
