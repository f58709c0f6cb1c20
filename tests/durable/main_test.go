// Package durable tests runs that outlive their process, with the built binary on SQLite. Package team has the replicas.
package durable

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A place is a data folder with the shop as a source.
type place struct {
	*harness.Home
	api *harness.Upstream
	t   *testing.T
}

func newPlace(t *testing.T, env ...string) place {
	t.Helper()
	t.Parallel()
	p := place{harness.NewHome(t, env...), harness.NewUpstream(t), t}
	p.Run("source", "add", "shop", p.api.ShopURL())
	return p
}

func (p place) editor(flags ...string) *harness.Client {
	client, _ := p.Stdio(harness.ClientOptions{}, flags...)
	return client
}

// pause runs a script in an editor until it waits for a person, and kills that.
func (p place) pause(code string, flags ...string) harness.Run {
	p.t.Helper()
	client, process := p.Stdio(harness.ClientOptions{}, flags...)
	run := client.Execute(code)
	if run.Status != runs.Paused {
		p.t.Fatalf("got %v", run)
	}
	ok(p.t, process.Kill())
	client.Session.Close() // it waits for the process
	return run
}

// finish approves all that waits until the run has ended, each time in a new process.
func (p place) finish(run harness.Run) harness.Run {
	p.t.Helper()
	for !p.report(run.RunID).Status.Finished() {
		p.Run("approve", "--yes")
	}
	return p.editor().Resume(run.RunID)
}

func (p place) report(id string) (report runs.Report) {
	p.t.Helper()
	ok(p.t, json.Unmarshal([]byte(p.Run("runs", id, "--json")), &report))
	return report
}

func (p place) count(query string) (n int) {
	p.t.Helper()
	db := p.Database()
	defer db.Close()
	ok(p.t, db.QueryRow(`SELECT COUNT(*) FROM `+query).Scan(&n))
	return n
}

func (p place) alter(statement string) {
	p.t.Helper()
	_, err := p.Database().Exec(statement)
	ok(p.t, err)
}

// onDisk reports whether any file of the data folder holds the text.
func (p place) onDisk(text string) (found bool) {
	ok(p.t, filepath.WalkDir(p.Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder, or a lock that has gone
		found = found || strings.Contains(string(data), text)
		return err
	}))
	return found
}

// hang leaves the requests of a route unanswered, and tells of each.
func (p place) hang(pattern string) <-chan struct{} {
	arrived := make(chan struct{}, 100)
	p.api.Handle(pattern, func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	})
	return arrived
}

func collect(t *testing.T, client *harness.Client, id string) (run harness.Run) {
	t.Helper()
	harness.Eventually(t, "the run has ended", func() bool {
		run = client.Resume(id)
		return run.Status.Finished()
	})
	return run
}

func kill(t *testing.T, served *harness.Served) {
	t.Helper()
	ok(t, served.Process.Kill())
	_ = served.Wait() // killed, as asked
}

func wantResult(t *testing.T, run harness.Run, want string) {
	t.Helper()
	if run.Status != runs.Completed || string(run.Result) != want {
		t.Errorf("got %v, want the result %s", run, want)
	}
}

func wantCompleted(t *testing.T, run harness.Run) {
	t.Helper()
	if run.Status != runs.Completed {
		t.Errorf("got %v", run)
	}
}

func wantFailure(t *testing.T, run harness.Run, name string, words ...string) {
	t.Helper()
	if run.ErrorName() != name {
		t.Errorf("got %v, want a %s", run, name)
	}
	harness.WantWords(t, run.String(), words...)
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
