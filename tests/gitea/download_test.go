package gitea

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/giteatest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

// Gitea's document has no operation that gives an attachment's bytes.
func TestADownloadLink(t *testing.T) {
	t.Parallel()
	gitea := giteatest.StartDirect(t)
	gitea.Do(t, http.MethodPost, "/api/v1/user/repos", `{"name":"notes","private":true,"auto_init":true,"default_branch":"main"}`)
	for i := range giteatest.PageSize + 2 {
		gitea.Do(t, http.MethodPost, repo+"/issues", fmt.Sprintf(`{"title":"Issue %d"}`, i))
	}
	home := harness.NewHome(t)
	home.Pipe(gitea.Token, "secret", "set", "gitea_token")
	added := home.Try("", "source", "add", "gitea", gitea.URL, "--bearer", "gitea_token")
	harness.WantWords(t, added.Stdout+added.Stderr, "Added gitea (openapi)", gitea.URL+"/swagger.v1.json was taken")
	home.Run("source", "add", "web", gitea.URL, "--kind", "http", "--bearer", "gitea_token")
	home.Run("source", "add", "stranger", gitea.URL, "--kind", "http")
	home.Run("policy", "set", "gitea.repository.repoDelete", "deny")
	home.Run("policy", "set", "gitea.repository.repoGetRawFile", "deny")
	client, _ := home.Stdio(harness.Accepting())

	link := client.Value(`return (await tools.web.post({path: "` + repo + `/issues/1/assets",
		body: {attachment: new File([new Uint8Array([0x89, 0xff, 0])], "a b.zip")}})).browser_download_url`)
	client.Want(`const file = await tools.web.get({path: `+link+`}); return [file.name, ...await file.bytes()]`, `["a b.zip",137,255,0]`)
	client.WantError(`await tools.stranger.get({path: `+link+`})`, "HttpError")
	client.Want(`return (await tools.web.get({path: "`+repo+`/issues"}, {all: true})).length`, fmt.Sprint(giteatest.PageSize+2))

	client.WantError(`await tools.web.delete({path: "`+repo+`/"})`, "DeniedError", "repoDelete")
	client.WantError(`await tools.web.get({path: "`+repo+`/raw/main/README.md"})`, "DeniedError", "repoGetRawFile")
	client.Want(`return tools.web.delete({path: "`+repo+`/issues/2"})`, "null")
	gitea.Do(t, http.MethodGet, repo, "")
}
