package lookup

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// mounts repeats an operationId. The last two paths have the same words.
const mounts = `openapi: 3.0.3
paths:
  /first/{key}: {delete: {tags: [kv], operationId: drop, parameters: [{name: key, in: path}]}}
  /second: {delete: {tags: [kv], operationId: drop}}
  /a-b: {delete: {tags: [kv], operationId: drop}}
  /a_b: {delete: {tags: [kv], operationId: drop}}
`

// The two ids of DELETE /second.
const hashed, readable = "v.kv.dropDelete41F4F5", "v.kv.dropDelete_second"

func withMounts(t *testing.T, flags ...string) (*harness.Home, *harness.Upstream) {
	t.Helper()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	api.Handle("DELETE /second", harness.ServeText("gone"))
	home.Pipe(mounts, append([]string{"source", "add", "v", "-", "--base-url", api.URL}, flags...)...)
	return home, api
}

func eachPair(t *testing.T, test func(t *testing.T, written, called string)) {
	for _, written := range []string{hashed, readable} {
		for _, called := range []string{hashed, readable} {
			t.Run(written+" "+called, func(t *testing.T) {
				t.Parallel()
				test(t, written, called)
			})
		}
	}
}

func TestAReadableIDIsShownAndBothWork(t *testing.T) {
	t.Parallel()
	home, api := withMounts(t)
	client, _ := home.Stdio(harness.Accepting())
	for _, id := range []string{hashed, readable} {
		for _, args := range []harness.Args{{"query": id}, {"queries": []string{id}}, {"ids": []string{id}}} {
			if item := client.Search(args).Items[0]; item.ID != readable || !strings.HasPrefix(item.Signature, "tools."+readable+"(") {
				t.Errorf("%v gave %+v", args, item)
			}
		}
		client.Want("return tools."+id+"()", `"gone"`)
		harness.WantWords(t, home.Run("types", "v"), strings.TrimPrefix(id, "v.kv.")+":")
	}
	keys := client.Value("return Object.keys(tools.v.kv)")
	harness.WantWords(t, keys, "dropDelete_firstByKey", "dropDelete_second")
	wantNone(t, keys, "dropDelete_aB", strings.TrimPrefix(hashed, "v.kv."))
	client.WantError("await tools.v.kv.dropDelete_aB()", "ToolNotFoundError")

	failed := client.Execute("await tools." + readable + "(); throw new Error()")
	before := len(api.Requests())
	for _, id := range []string{hashed, readable} {
		if run := client.Call("execute", harness.Args{"from": failed.RunID, "code": "await tools." + id + "()"}); run.Error != nil || len(api.Requests()) != before {
			t.Errorf("the write was not reused under %s: %v", id, run)
		}
	}
}

func TestARuleOnEitherIDCoversBoth(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, written, called string) {
		home, api := withMounts(t)
		for _, action := range []string{"allow", "deny", "ask"} {
			home.Run("policy", "set", written, action)
			harness.WantWords(t, home.Run("policy", "check", called), ": "+action)
		}
		if written != called { // they are equally exact, so the ask wins
			home.Run("policy", "set", called, "allow")
			harness.WantWords(t, home.Run("policy", "check", called), ": ask")
		}
		home.Run("policy", "set", "v", "deny", "--when", `tool == "`+hashed+`"`)
		harness.WantWords(t, home.Try("", "run", "--yes", "-e", "await tools."+called+"()").Stderr, "DeniedError")
		harness.WantSent(t, api.Spy)
	})
}

func TestAScopeOrGrantOnEitherIDCoversBoth(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, written, called string) {
		home, _ := withMounts(t)
		home.Pipe("return tools."+called+"()", "script", "add", "drop", "-", "--allow", written)
		harness.WantWords(t, home.Run("run", "-e", "return tools.executor.saved.drop()"), "gone")

		token := strings.TrimSpace(home.Run("token", "create", "narrow", "--scope", written))
		client := harness.ConnectHTTP(t, home.Serve().URL, token, harness.Accepting())
		client.Want("return [Object.keys(tools.v.kv), await tools."+called+"()]", `[["dropDelete_second"],"gone"]`)
	})
}

func TestASourcesPatternsTakeEitherID(t *testing.T) {
	t.Parallel()
	eachPair(t, func(t *testing.T, written, called string) {
		pattern, code := strings.TrimPrefix(written, "v."), "return tools."+called+"()"
		home, _ := withMounts(t, "--exclude", pattern)
		harness.WantWords(t, home.Try("", "run", "--yes", "-e", code).Stderr, "ToolNotFoundError")

		home, _ = withMounts(t, "--include", pattern, "--reads", pattern, "--sensitive", pattern)
		client, _ := home.Stdio(harness.ClientOptions{})
		run := client.Execute(code + " // private")
		if string(run.Result) != `"gone"` {
			t.Fatal(run)
		}
		wantNone(t, home.Run("runs", run.RunID, "--json"), "gone", "private")
	})
}

func TestThePathsWordsWidenNoAllow(t *testing.T) {
	t.Parallel()
	home, _ := withMounts(t)
	home.Run("policy", "set", "v.*second*", "allow")
	harness.WantWords(t, home.Run("policy", "check", readable), ": ask")
	home.Run("policy", "set", "v.*second*", "deny")
	harness.WantWords(t, home.Run("policy", "check", hashed), ": deny")

	home.Run("policy", "set", "v.kv.dropDelete_aB", "deny")
	harness.WantWords(t, home.Run("run", "-e", "return Object.keys(tools.v.kv).join()"), "dropDelete_firstByKey")
	wantNone(t, home.Run("search", "--source", "v"), "/a-b", "/a_b")

	harness.WantWords(t, home.Try("", "policy", "set", "v", "deny", "--when", `tool == "v.kv.dropDelete_firstByKey"`).Stderr, "tool is never")
}
