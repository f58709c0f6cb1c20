package gitea

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/giteatest"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

// TestTheNightlyJobInTheDocs runs the page's own script and commands, and then lets a server take the job over.
func TestTheNightlyJobInTheDocs(t *testing.T) {
	t.Parallel()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	gitea, repos := giteatest.Start(t), "/api/v1/repos/"+giteatest.User
	for _, name := range []string{"web", "infra"} {
		gitea.Do(t, http.MethodPost, "/api/v1/user/repos", `{"name":"`+name+`"}`)
		gitea.Do(t, http.MethodPost, repos+"/"+name+"/labels", `{"name":"stale","color":"#888888"}`)
		for i := 1; i <= giteatest.PageSize+2; i++ {
			gitea.Do(t, http.MethodPost, repos+"/"+name+"/issues", fmt.Sprintf(`{"title":"=Issue, no. %d"}`, i))
		}
	}
	db, err := sql.Open("sqlite", gitea.Database+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(MEMORY)")
	ok(err)
	defer db.Close()
	age := func(numbers string) {
		_, err := db.Exec(`UPDATE issue SET updated_unix = updated_unix - 40 * 86400 WHERE "index" IN (` + numbers + `)`)
		ok(err)
	}
	labelled := func(name string) string {
		return fmt.Sprint(giteatest.Get[[]struct{ Number int }](t, gitea, repos+"/"+name+"/issues?labels=stale"))
	}
	age("1, 6")

	page, err := os.ReadFile("../../docs/nightly.md")
	ok(err)
	home, dir := harness.NewHome(t), t.TempDir()
	var printed strings.Builder
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```").FindAllStringSubmatch(string(page), -1) {
		if block[1] == "js" {
			ok(os.WriteFile(filepath.Join(dir, "stale.js"), []byte(block[2]), 0o600))
			continue
		}
		shell := exec.CommandContext(t.Context(), "sh", "-ec", block[2])
		shell.Dir, shell.Env = dir, append(home.Command().Env, "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"),
			"GITEA_URL="+gitea.URL, "GITEA_TOKEN="+gitea.Token, "OWNER="+giteatest.User)
		out, err := shell.CombinedOutput()
		if printed.Write(out); err != nil {
			t.Fatalf("%s\n%s", block[2], out)
		}
	}
	harness.WantWords(t, printed.String(), "write skipped: gitea.issue.issueAddLabel", `"labelled": 2`, "03:00:00")
	reports, _ := filepath.Glob(filepath.Join(dir, "reports", "stale-*.csv"))
	if len(reports) != 1 || labelled("web") != "[{6} {1}]" || labelled("infra") != "[]" {
		t.Fatalf("the reports are %v, and these are labelled: %s, %s", reports, labelled("web"), labelled("infra"))
	}
	report, err := os.ReadFile(reports[0])
	ok(err)
	harness.WantWords(t, string(report), "number,title,updated\n", `6,"'=Issue, no. 6",`)

	age("3")
	home.Serve()
	home.Run("schedule", "add", "nightly", "labelStale", "--cron", "@every 1s", "--input", `{"owner": "`+giteatest.User+`"}`)
	harness.Eventually(t, "the server has run it", func() bool { return strings.Contains(home.Run("runs", "--export"), `{"labelled":1,"total":3}`) })
	harness.WantWords(t, labelled("web"), "[{6} {3} {1}]")
}
