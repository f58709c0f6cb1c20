// Package lookup tests what an agent is shown before it writes a script, and what it is told of a near miss.
package lookup

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

//go:embed testdata/desk.yaml
var desk string

// withDesk adds the help desk in testdata as the source desk, and connects a client.
func withDesk(t *testing.T) (*harness.Home, *harness.Upstream, *harness.Client) {
	t.Helper()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	api.Handle("/desk/", harness.ServeText("{}"))
	home.Pipe(desk, "source", "add", "desk", "-", "--base-url", api.URL+"/desk")
	client, _ := home.Stdio(harness.Accepting())
	return home, api, client
}

func wantNone(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q is in %s", word, text)
		}
	}
}
