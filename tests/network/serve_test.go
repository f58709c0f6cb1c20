package network

import (
	"net/http"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

func TestOneSessionAddsReadsAndWrites(t *testing.T) {
	t.Parallel()
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		api := harness.NewUpstream(t)
		client := harness.NewHome(t).Serve().Connect(harness.ClientOptions{Protocol: protocol, Answer: harness.Say("accept")})
		session := client.Session.ID()
		client.AddSource("shop", api.ShopURL())
		for range 20 {
			client.Want(`return await tools.shop.orders.list()`, `{"ok":true}`)
		}
		api.Reset()
		client.Value(`for (const id of [1, 2, 3]) await tools.shop.orders.delete({id})`)
		harness.WantSent(t, api.Spy, "DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/3")
		if got := api.Requests()[0].Header.Get("Authorization"); got != "" {
			t.Errorf("the caller's token was forwarded as %q", got)
		}
		if len(client.Questions()) != 4 || client.Session.ID() != session || (session == "") != (protocol == harness.NewProtocol) {
			t.Errorf("%d questions; session %q, then %q", len(client.Questions()), session, client.Session.ID())
		}
	})
}

func TestAPausedWriteIsApprovedFromAnotherProcess(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	home.Run("source", "add", "shop", api.ShopURL())
	served := home.Serve()
	run := served.Connect(harness.ClientOptions{}).Execute(`return await tools.shop.orders.create({body: {note: "x".repeat(5000) + "the end\u202e"}})`)
	if run.Status != runs.Paused {
		t.Fatalf("got %v", run)
	}
	id := run.Approvals[0].ID
	harness.WantWords(t, run.Next, served.URL+"/approvals/"+id)

	unconfirmed := home.Try("y\n", "approve", id)
	if harness.WantWords(t, unconfirmed.Stdout, strings.Repeat("x", 5000)+`the end\u202e`); unconfirmed.Code != 3 || strings.Contains(unconfirmed.Stderr, "--yes") {
		t.Errorf("without a terminal, approve gave %+v", unconfirmed)
	}
	harness.WantSent(t, api.Spy)

	home.Run("approve", id, "--yes")
	other := home.Serve().Connect(harness.ClientOptions{})
	if got := other.Resume(run.RunID); string(got.Result) != `{"ok":true}` {
		t.Errorf("resume on another server gave %v", got)
	}
	if again := home.Try("", "approve", id, "--yes"); again.Code == 0 {
		t.Errorf("a repeated approval gave %+v", again)
	}
	harness.WantSent(t, api.Spy, "POST /orders")
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	harness.EachProtocol(t, func(t *testing.T, protocol string) {
		home, api := harness.NewHome(t), harness.NewUpstream(t)
		home.Run("source", "add", "shop", api.ShopURL())
		served := home.Serve()
		client := served.Connect(harness.ClientOptions{Protocol: protocol})
		paused := client.Execute(`await tools.shop.orders.delete({id: 1})`)
		api.Handle("GET /orders", func(http.ResponseWriter, *http.Request) {
			if err := served.Process.Signal(syscall.SIGTERM); err != nil {
				t.Error(err)
			}
			harness.Eventually(t, "the server drains", func() bool { return strings.Contains(served.Stderr.String(), "draining") })
		})
		client.Want(`await tools.shop.orders.list(); return await tools.shop.orders.get({id: 2})`, `{"ok":true}`)
		if err := served.Wait(); err != nil {
			t.Errorf("the server ended with %v", err)
		}
		harness.WantWords(t, home.Run("runs", paused.RunID), "paused", paused.Approvals[0].ID)
		harness.WantSent(t, api.Spy, "GET /orders", "GET /orders/2")
	})
}

func TestTheFirstStartMakesAToken(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t, "DOTCALL_TOKEN=")
	shown := regexp.MustCompile(`dc_\w+`)
	token := shown.FindString(home.Serve().Stderr.String())
	second := home.Serve("--demo")
	harness.ConnectHTTP(t, second.URL, token, harness.ClientOptions{}).Want(`return (await tools.demo.books.get({id: 2})).title`, `"Emma"`)
	if shown.MatchString(second.Stderr.String()) {
		t.Errorf("the second start showed a token:\n%s", second.Stderr)
	}
}

func TestNoAuthIsForLoopbackOnly(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	harness.ConnectHTTP(t, home.Serve("--no-auth").URL, "", harness.ClientOptions{}).Want(`return 1`, "1")
	for _, flags := range [][]string{{"--listen", ":0"}, {"--listen", "127.0.0.1:0", "--public-url", "https://dotcall.example"}} {
		out := home.Try("", append([]string{"--no-auth", "serve"}, flags...)...)
		if harness.WantWords(t, out.Stderr, "loopback only"); out.Code == 0 {
			t.Errorf("%v was accepted", flags)
		}
	}
}
