// Package gitea tests dotcall against a real Gitea.
package gitea

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/giteatest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const repo = "/api/v1/repos/" + giteatest.User + "/notes"

func TestGitea(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t)
	gitea.Do(t, http.MethodPost, "/api/v1/user/repos", `{"name":"notes","private":true,"auto_init":true,"default_branch":"main"}`)

	home := harness.NewHome(t)
	home.Pipe(gitea.Token, "secret", "set", "gitea_token")
	home.Run("source", "add", "gitea", gitea.URL+"/swagger.v1.json", "--base-url", gitea.URL+"/api/v1", "--bearer", "gitea_token")
	client, _ := home.Stdio(harness.Accepting())
	// run gives the result of a script that must neither fail nor warn.
	run := func(code string) string {
		t.Helper()
		run := client.Execute(fmt.Sprintf(`const at = {owner: %q, repo: "notes"}, {issue, repository} = tools.gitea;`, giteatest.User) + code)
		if run.Error != nil || len(run.Warnings) > 0 {
			t.Fatalf("%s\ngave %v", code, run)
		}
		return string(run.Result)
	}
	want := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}

	const listIssues = `return (await issue.issueListIssues(at, {all: true})).map((i) => i.number)`
	want("no issues", run(listIssues), "[]")
	for i := range 2*giteatest.PageSize + 2 {
		gitea.Do(t, http.MethodPost, repo+"/issues", fmt.Sprintf(`{"title":"Issue %d"}`, i))
	}
	var numbers []int
	for page := 1; page <= 3; page++ {
		for _, issue := range giteatest.Get[[]struct{ Number int }](t, gitea, fmt.Sprint(repo, "/issues?page=", page)) {
			numbers = append(numbers, issue.Number)
		}
	}
	want("the count of issues", fmt.Sprint(len(numbers)), fmt.Sprint(2*giteatest.PageSize+2))
	want("three pages of issues", run(listIssues), harness.JSON(numbers))

	const bytes, file = "\x89\xff\x00é", `new File([new Uint8Array([0x89, 0xff, 0]), "é"], "a b.zip")`
	number := run(`
		await repository.repoCreateFile({...at, filepath: "docs/a b.zip", body: {content: ` + file + `, new_branch: "topic"}});
		return (await repository.repoCreatePullRequest({...at, body: {head: "topic", base: "main", title: "Add Zürich"}})).number`)
	type pull struct {
		Title             string
		Mergeable, Merged bool
	}
	harness.Eventually(t, "Gitea has checked the pull request", func() bool { return giteatest.Get[pull](t, gitea, repo+"/pulls/"+number).Mergeable })
	run(`await repository.repoMergePullRequest({...at, index: ` + number + `, body: {Do: "merge"}})`)
	if got := giteatest.Get[pull](t, gitea, repo+"/pulls/"+number); !got.Merged || got.Title != "Add Zürich" {
		t.Errorf("the pull request is %+v", got)
	}
	want("the merged file", string(gitea.Do(t, http.MethodGet, repo+"/raw/docs/a%20b.zip?ref=main", "")), bytes)

	id := run(`return (await issue.issueCreateIssueAttachment({...at, index: 1, body: {attachment: ` + file + `}})).id`)
	attachment := giteatest.Get[struct{ Name, UUID string }](t, gitea, repo+"/issues/1/assets/"+id)
	want("the attachment's name", attachment.Name, "a b.zip")
	want("the attachment", string(gitea.Do(t, http.MethodGet, "/attachments/"+attachment.UUID, "")), bytes)

	// Gitea ignores the case of a repository's name, so a condition that didn't would let these through.
	home.Run("policy", "set", "gitea.*", "deny", "--when", `args.repo == "private"`)
	gitea.Do(t, http.MethodPost, "/api/v1/user/repos", `{"name":"private","private":true}`)
	for _, name := range []string{`"private"`, `"PRIVATE"`, `["private"]`, `"notes/../private"`} {
		run(`await issue.issueCreateIssue({...at, repo: ` + name + `, body: {title: "x"}}, {validate: false}).catch(() => {})`)
	}
	want("the other repository's issues", fmt.Sprint(giteatest.Get[[]struct{ Number int }](t, gitea, "/api/v1/repos/"+giteatest.User+"/private/issues")), "[]")
	want("the pages under a condition", run(`return (await issue.issueListIssues({...at, type: "issues"}, {all: true})).map((i) => i.number)`), harness.JSON(numbers))
}
