package gitea

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/giteatest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

// TestOneLookUpIsEnough checks that one reply names all that a script for ten everyday steps needs, and runs that script.
func TestOneLookUpIsEnough(t *testing.T) {
	t.Parallel()
	gitea, home := giteatest.Start(t), harness.NewHome(t)
	home.Pipe(gitea.Token, "secret", "set", "gitea_token")
	home.Run("source", "add", "gitea", gitea.URL+"/swagger.v1.json", "--base-url", gitea.URL+"/api/v1", "--bearer", "gitea_token")
	home.Run("policy", "set", "gitea", "allow")
	client, _ := home.Stdio(harness.ClientOptions{})

	steps := []struct{ query, tool, needs, args string }{
		{"create a repository", "repository.createCurrentUserRepo", "auto_init default_branch", `body: {name: "notes", auto_init: true, default_branch: "main"}`},
		{"create a branch", "repository.repoCreateBranch", "new_branch_name old_ref_name", `...at, body: {new_branch_name: "draft", old_ref_name: "main"}`},
		{"create a file", "repository.repoCreateFile", "base64 new_branch", `...at, filepath: "a.txt", body: {content: btoa("a"), new_branch: "topic"}`},
		{"create a pull request", "repository.repoCreatePullRequest", "title head base", `...at, body: {title: "A", head: "topic", base: "main"}`},
		{"create a label", "issue.issueCreateLabel", "color", `...at, body: {name: "bug", color: "#ff0000"}`},
		{"create an issue", "issue.issueCreateIssue", "assignees", `...at, body: {title: "B", assignees: [at.owner]}`},
		{"add a label to an issue", "issue.issueAddLabel", "names", `...at, index: 2, body: {labels: ["bug"]}`},
		{"edit an issue", "issue.issueEditIssue", "state", `...at, index: 2, body: {state: "closed"}`},
		{"create a release", "repository.repoCreateRelease", "tag_name", `...at, body: {tag_name: "v1"}`},
		{"upload a release asset", "repository.repoCreateReleaseAttachment", "attachment Blob", `...at, id: last.id, body: {attachment: new File(["c"], "c.txt")}`},
	}
	var queries []string
	script := `const at = {owner: "` + giteatest.User + `", repo: "notes"}; let last;`
	for _, step := range steps {
		queries, script = append(queries, step.query), script+"\nlast = await tools.gitea."+step.tool+"({"+step.args+"});"
	}
	found := client.Search(harness.Args{"queries": queries})
	signatures := map[string]string{}
	for _, item := range found.Items {
		signatures[item.ID] = item.Signature
	}
	for _, step := range steps {
		harness.WantWords(t, signatures["gitea."+step.tool], strings.Fields(step.needs)...)
	}
	reply := harness.JSON(found.Found)
	t.Logf("%d hits in %d characters", len(found.Items), len(reply))
	if len(reply) > 9000 || strings.Contains(reply, "old_branch_name") {
		t.Errorf("the reply is long, or has a deprecated field: %s", reply)
	}
	if run := client.Execute(script + "return last.name"); string(run.Result) != `"c.txt"` || len(run.Warnings) > 0 {
		t.Error(run)
	}
}
