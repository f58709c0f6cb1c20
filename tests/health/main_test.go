// Package health tests what dotcall says and does when its disk, its folder or its database fails.
package health

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shop is a data folder with a source whose deletes need no approval.
type shop struct {
	*harness.Home
	api *harness.Upstream
	t   *testing.T
}

func newShop(t *testing.T, env ...string) shop {
	t.Helper()
	s := shop{harness.NewHome(t, env...), harness.NewUpstream(t), t}
	s.Run("source", "add", "shop", s.api.ShopURL())
	s.Run("policy", "set", "shop.orders.delete", "allow")
	return s
}

const deleteOrder = `await tools.shop.orders.delete({id: 1})`

// wantFailure runs a command that must fail with the words.
func wantFailure(t *testing.T, home *harness.Home, args string, words ...string) {
	t.Helper()
	out := home.Try("", strings.Fields(args)...)
	if out.Code != 1 {
		t.Errorf("%s gave %+v", args, out)
	}
	harness.WantWords(t, out.Stdout+out.Stderr, words...)
}

// awaitReadiness waits for the whole text of /readyz, which leaves no room in it for a path.
func awaitReadiness(t *testing.T, served *harness.Served, want string) {
	t.Helper()
	wantStatus, last := http.StatusServiceUnavailable, ""
	if want == "ok" {
		wantStatus = http.StatusOK
	}
	harness.Eventually(t, "/readyz says "+want, func() bool {
		resp, err := http.Get(served.URL + "/readyz")
		ok(t, err)
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if ok(t, err); string(body) != last {
			last = string(body)
			t.Logf("/readyz: %d %s", resp.StatusCode, last)
		}
		return resp.StatusCode == wantStatus && last == want+"\n"
	})
}

// wantRefused checks that a write fails with the words, and isn't sent.
func (s shop) wantRefused(client *harness.Client, words ...string) {
	s.t.Helper()
	s.api.Reset()
	run := client.Execute(deleteOrder)
	if run.Error == nil {
		s.t.Fatalf("got %v", run)
	}
	harness.WantWords(s.t, run.Error.Message, words...)
	harness.WantSent(s.t, s.api.Spy)
}

// wantRecovered checks that the server gets ready, sends a write, and records it where another process finds it.
func (s shop) wantRecovered(served *harness.Served, client *harness.Client) {
	s.t.Helper()
	awaitReadiness(s.t, served, "ok")
	s.api.Reset()
	run := client.Execute(deleteOrder)
	harness.WantSent(s.t, s.api.Spy, "DELETE /orders/1")
	harness.WantWords(s.t, s.Run("runs", run.RunID), "shop.orders.delete")
	// The write is stored before it is sent. Its outcome may meet a connection from before, and be stored at the next try.
	harness.Eventually(s.t, "the run's end is stored", func() bool { return strings.Contains(s.Run("runs", run.RunID), "completed") })
}
