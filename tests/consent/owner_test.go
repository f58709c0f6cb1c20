package consent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestAnOwnerCorrectsWhatIsARead(t *testing.T) {
	home, api := newHome(t, "--reads", "t.search,t.old", "--writes", "t.old")
	client, _ := home.Stdio(harness.ClientOptions{})
	wantOutcomes(t, client, map[string]string{`await tools.w.t.search({body: {}})`: "completed", `await tools.w.t.old()`: "paused"})
	readOnly, _ := home.Stdio(harness.ClientOptions{}, "--read-only")
	readOnly.Want(`return Object.keys(tools.w.t)`, `["list","search"]`)

	api.Reset()
	api.JSON("GET /old", http.StatusServiceUnavailable, nil)
	harness.WantWords(t, home.Try("", "call", "w.t.old", "--yes").Stderr, "write unknown")
	harness.WantSent(t, api.Spy, "GET /old") // a read would have been tried again
	home.Run("source", "set", "w", "--reads", "")
	wantOutcomes(t, client, map[string]string{`await tools.w.t.search({body: {}})`: "paused"})
}

func TestAScriptCannotShedWhatAnOwnerSaid(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	docs := httptest.NewServer(harness.ServeText(tracker(api.URL)))
	t.Cleanup(docs.Close)
	home.Run("source", "add", "w", docs.URL, "--writes", "t.old", "--sensitive", "t.create")
	client, _ := home.Stdio(harness.Accepting())
	add := func(args harness.Args) string {
		return `await tools.executor.openapi.addSource(` + harness.JSON(args) + `)`
	}
	wantOutcomes(t, client, map[string]string{
		add(harness.Args{"namespace": "w", "spec": docs.URL}):                         "completed",
		`await tools.executor.sources.refresh({namespace: "w"})`:                      "completed",
		add(harness.Args{"namespace": "w", "spec": docs.URL, "reads": []string{"t"}}): "ArgumentError",
		add(harness.Args{"namespace": "w", "spec": tracker(api.URL)}):                 "DeniedError",
		add(harness.Args{"namespace": "twin", "spec": tracker(api.URL)}):              "DeniedError",
		`await tools.executor.sources.remove({namespace: "w"})`:                       "DeniedError",
	})
	harness.WantWords(t, home.Run("source", "show", "w"), "writes    t.old", "sensitive t.create")
	harness.WantWords(t, home.Try("", "source", "add", "w", docs.URL).Stderr, "no longer marked", "t.create")
}

func TestASensitiveToolLeavesNothingReadable(t *testing.T) {
	home, api := newHome(t, "--sensitive", "t.create,t.list")
	secrets := []string{"secret-in-the-path", "secret-in-the-body", "secret-in-the-answer", "secret-in-the-error"}
	api.JSON("POST /", http.StatusOK, secrets[2]+strings.Repeat(" ", 30000))
	api.JSON("GET /", http.StatusBadRequest, secrets[3])
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(fmt.Sprintf(`const args = {repo: %q, body: {password: %q}};
		console.log(args);
		await tools.w.t.craete(args).catch(() => {});
		await tools.w.t.list({repo: args.repo}).catch(e => console.log(e.message));
		return tools.w.t.create(args)`, secrets[0], secrets[1]))
	client.Session.Close()
	wantHidden := func(when string) {
		t.Helper()
		for _, secret := range secrets {
			if strings.Contains(home.Run("runs", "--export")+home.Run("runs", run.RunID), secret) || onDisk(t, home, secret) {
				t.Errorf("%s can be read %s", secret, when)
			}
		}
	}
	wantHidden("while the run waits")
	harness.WantWords(t, home.Try("", "approve").Stdout, secrets[0], secrets[1]) // nobody approves what they can't see
	home.Run("approve", "--yes")

	client, _ = home.Stdio(harness.ClientOptions{})
	harness.WantWords(t, client.Resume(run.RunID).String(), secrets[1:]...)
	client.Want(`return (await tools.executor.runs.result({runId: "`+run.RunID+`"})).trim()`, `"`+secrets[2]+`"`)
	harness.WantWords(t, client.Call("execute", harness.Args{"from": run.RunID}).String(), secrets[2], `"reused"`)
	client.Session.Close()
	wantHidden("after the run")
	harness.WantWords(t, home.Run("runs", run.RunID), "w.t.create: done", "approved by", "called a sensitive tool")
}

func TestNorDoesWhatAScriptDoesWithIt(t *testing.T) {
	home, api := newHome(t, "--sensitive", "t.create,t.list")
	api.JSON("GET /a/issues", http.StatusOK, "secret-answer")
	client, _ := home.Stdio(harness.Accepting())
	client.Execute(`null.x; await tools.w.t.create({repo: "a", body: {password: "secret-unreached"}})`)
	client.Execute(`throw Object.assign(new Error(), {name: await tools.w.t.list({repo: "a"})})`)
	client.Value(`await tools.w.t.search({body: {text: await tools.w.t.list({repo: "a"})}})`)
	first := client.Execute(`await tools.w.t.old(); await tools.w.t["create"]({repo: "a", body: {password: "secret-" + "continued"}})`)
	api.JSON("GET /old", http.StatusNotFound, "gone")
	client.Call("execute", harness.Args{"from": first.RunID})
	client.Session.Close()
	if journal := home.Run("runs", "--export"); strings.Contains(journal, "secret-") || onDisk(t, home, "secret-") {
		t.Errorf("the journal has %s", journal)
	}
}

func TestSourceSetKeepsARelativeServerAndWarnsOfALostMark(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	api.Handle("GET /doc.yaml", harness.ServeText(tracker("/api")).ServeHTTP)
	home.Pipe("the-first-key", "secret", "set", "first")
	home.Run("source", "add", "w", api.URL+"/doc.yaml", "--sensitive", "t.create", "--bearer", "first")
	home.Run("source", "set", "w", "--exclude", "t.search")
	harness.WantWords(t, home.Try("", "source", "set", "w", "--sensitive", "t.list").Stderr, "no longer marked", "t.create")
	harness.WantWords(t, home.Try("", "source", "set", "w", "--oauth-scope", "").Stderr, "changes nothing")
	api.Reset()
	home.Run("call", "w.t.old")
	harness.WantSent(t, api.Spy, "GET /api/old")
	harness.WantWords(t, api.Requests()[0].Header.Get("Authorization"), "the-first-key")
}

func TestADeletedRunLeavesOnlyWhoDeletedIt(t *testing.T) {
	home, _ := newHome(t)
	client, _ := home.Stdio(harness.ClientOptions{})
	run := client.Execute(create("a", `{note: "to-be-deleted"}`))
	harness.WantWords(t, home.Try("", "runs", "--delete", run.RunID).Stderr, "is paused", "Stop it first")
	home.Run("approve", "--yes")
	client.Resume(run.RunID)
	home.Env = append(home.Env, "USER=owner")
	home.Run("runs", "--delete", run.RunID)
	harness.WantWords(t, home.Run("runs", run.RunID)+home.Run("runs", "--export"), "deleted by owner at the command line", `"deletedBy"`)
	if onDisk(t, home, "to-be-deleted") {
		t.Error("the run's text is still in the files")
	}
	harness.WantWords(t, client.Resume(run.RunID).String()+client.Call("execute", harness.Args{"from": run.RunID, "code": "1"}).String(), "was deleted by")
}

func TestSourceSetKeepsTheOtherSettings(t *testing.T) {
	t.Parallel()
	home, api, moved := harness.NewHome(t), harness.NewUpstream(t), harness.NewUpstream(t)
	file := filepath.Join(t.TempDir(), "tracker.yaml")
	ok(t, os.WriteFile(file, []byte(tracker(api.URL)), 0o600))
	home.Pipe("the-first-key", "secret", "set", "first")
	home.Pipe("the-second-key", "secret", "set", "second")
	for name, from := range map[string]string{"piped": "-", "filed": file} {
		home.Pipe(tracker(api.URL), "source", "add", name, from, "--bearer", "first", "--header", "X-One: 1", "--header", "X-Two: 2", "--include", "t.old", "--sensitive", "t.old")
	}
	ok(t, os.Remove(file))
	for _, name := range []string{"piped", "filed"} {
		wantHeaders := func(api *harness.Upstream, want string) {
			t.Helper()
			home.Run("call", name+".t.old")
			h := api.Requests()[len(api.Requests())-1].Header
			if got := fmt.Sprint(h.Get("Authorization"), h["X-One"], h["X-Two"]); got != want {
				t.Errorf("%s sent %s, want %s", name, got, want)
			}
		}
		home.Run("source", "set", name, "--timeout", "5s")
		harness.WantWords(t, home.Run("source", "set", name, "--include", "t.old,t.list"), "added: "+name+".t.list")
		wantHeaders(api, "Bearer the-first-key[1] [2]")
		home.Run("source", "set", name, "--header", "x-two: 3", "--bearer", "second")
		home.Run("source", "set", name, "--base-url", moved.URL, "--header", "X-One:")
		wantHeaders(moved, "Bearer the-second-key[] [3]")
	}
	harness.WantWords(t, home.Run("export"), "timeout: 5s", "sensitive:")
	harness.WantWords(t, home.Try("", "source", "set", "piped", "--writes", "t.nothing").Stderr, "matches no tool")
	for words, args := range map[string][]string{"name a setting": {"piped"}, "no source": {"none", "--timeout", "1s"}, "no secret": {"piped", "--bearer", "none"}} {
		harness.WantWords(t, home.Try("", append([]string{"source", "set"}, args...)...).Stderr, words)
	}

	home.Pipe(`type Query { a: Int b: Int }`, "source", "add", "g", "-", "--kind", "graphql", "--base-url", api.URL, "--include", "query.a")
	harness.WantWords(t, home.Run("source", "set", "g", "--include", ""), "added: g.query.b")
	harness.WantWords(t, home.Pipe("sources: {g: {baseUrl: '"+api.URL+"', writes: query.b}}", "apply", "-"), "change  source  g  writes")
	harness.WantWords(t, home.Run("policy", "check", "g.query.b"), "ask")
}
