// Package saved tests saved scripts, their grants, schedules and notifications.
package saved

import (
	"encoding/json"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A place is a data folder for the built binary, with the shop as a source.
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

func (p place) save(name, code string, flags ...string) {
	p.t.Helper()
	p.Pipe(code, append([]string{"script", "add", name, "-"}, flags...)...)
}

// silent is a client that can't ask, so a question pauses its run.
func (p place) silent(flags ...string) *harness.Client {
	client, _ := p.Stdio(harness.ClientOptions{}, flags...)
	return client
}

func (p place) schedule() admin.Schedule {
	var list []admin.Schedule
	if err := json.Unmarshal([]byte(p.Run("schedule", "list", "--json")), &list); err != nil || len(list) != 1 {
		p.t.Fatalf("the schedules are %v: %v", list, err)
	}
	return list[0]
}

func (p place) bodies() (bodies []string) {
	for _, request := range p.api.Requests() {
		bodies = append(bodies, string(request.Body))
	}
	return bodies
}

func wantOutcomes(t *testing.T, client *harness.Client, byCode map[string]string) {
	t.Helper()
	for code, want := range byCode {
		if run := client.Execute(code); run.ErrorName() != want && string(run.Status) != want {
			t.Errorf("%s\ngave %v, want %s", code, run, want)
		}
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
