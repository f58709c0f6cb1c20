package saved

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const count = `const n = (previous ?? 0) + 1; await tools.shop.orders.create({body: {n}}); return n`

func (p place) awaitWrites(n int) {
	p.t.Helper()
	harness.Eventually(p.t, fmt.Sprint(n, " writes"), func() bool { return len(p.api.Requests()) >= n })
}

func TestAScheduleRunsOnceHoweverManyServersThereAre(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"SQLite", "PostgreSQL"} {
		t.Run(engine, func(t *testing.T) {
			env := []string{"DOTCALL_KEY=" + strings.Repeat("A", 43) + "="}
			if engine == "PostgreSQL" {
				env = append(env, "DOTCALL_DATABASE="+postgrestest.Start(t).NewDatabase(t))
			}
			p := newPlace(t, env...)
			p.save("count", count, "--allow", "shop.orders.create")
			servers := []*harness.Served{p.Serve(), p.Serve(), p.Serve()}
			began := time.Now()
			p.Run("schedule", "add", "often", "count", "--cron", "@every 1s")
			p.awaitWrites(3)
			ok(t, servers[0].Process.Signal(os.Interrupt))
			ok(t, servers[1].Process.Signal(os.Interrupt))
			p.awaitWrites(6)
			p.Run("schedule", "pause", "often")
			sent, due := p.bodies(), int(time.Since(began)/time.Second)+1
			for i, body := range sent {
				if body != fmt.Sprintf(`{"n":%d}`, i+1) || len(sent) > due {
					t.Fatalf("after %d due times, sent %q", due, sent)
				}
			}
		})
	}
}

func TestAfterDowntimeItRunsOnceAndSaysSo(t *testing.T) {
	p := newPlace(t)
	p.save("count", count, "--allow", "shop.orders.create")
	harness.WantWords(t, p.Try("", "schedule", "add", "hourly", "count", "--cron", "@every 1h").Stderr, "no server is up")
	_, err := p.Database().Exec(`UPDATE schedules SET record = json_set(record, '$.next', $1)`, time.Now().Add(-270*time.Minute).Format(time.RFC3339))
	ok(t, err)
	p.Serve()
	harness.Eventually(t, "it has run", func() bool { return p.schedule().Last.Status == runs.Completed })
	for _, shown := range []string{p.Run("schedule", "list"), p.Run("runs", p.schedule().Last.ID)} {
		harness.WantWords(t, shown, "4 due times had no run", "no server was up")
	}
	harness.WantSent(t, p.api.Spy, "POST /orders")
}

func TestARunThatWasNamedButNeverStoredIsStarted(t *testing.T) {
	p := newPlace(t)
	p.save("count", count, "--allow", "shop.orders.create")
	p.Run("schedule", "add", "yearly", "count", "--cron", "@yearly")
	_, err := p.Database().Exec(`UPDATE schedules SET record = json_set(record, '$.last', json('{"id": "run_lostinacrash"}'))`)
	ok(t, err)
	p.Serve()
	p.Serve()
	harness.Eventually(t, "it has run", func() bool { return p.schedule().Last.Status == runs.Completed })
	harness.WantWords(t, p.Run("runs", "run_lostinacrash"), "by schedule:yearly")
	harness.WantSent(t, p.api.Spy, "POST /orders")
}

func TestAWriteOutsideTheGrantWaitsAcrossARestart(t *testing.T) {
	p := newPlace(t)
	p.save("count", count)
	served := p.Serve()
	p.Run("schedule", "add", "often", "count", "--cron", "@every 1s")
	harness.Eventually(t, "due times pass while it waits", func() bool { return p.schedule().Gap.Missed >= 2 })
	ok(t, served.Process.Kill())
	waiting := p.schedule().Last.ID
	harness.WantWords(t, p.Try("", "schedule", "run", "often").Stderr, "may not overlap")
	var days float64
	ok(t, p.Database().QueryRow(`SELECT (expires - created) / 86400e6 FROM approvals`).Scan(&days))
	if days != 7 || len(p.api.Requests()) > 0 {
		t.Errorf("it waits for %v days, after %q", days, p.bodies())
	}
	p.Serve()
	p.Run("approve", "--yes")
	harness.Eventually(t, "the next run waits", func() bool { s := p.schedule(); return s.Last.ID != waiting && s.Last.Status == runs.Paused })
	next := p.schedule().Last.ID
	harness.WantWords(t, p.Run("runs", next)+p.Try("", "approve").Stdout, "the run before had not ended", `"n":2`)

	p.Run("schedule", "remove", "often")
	harness.Eventually(t, "its run has stopped", func() bool { return strings.Contains(p.Run("runs", next), "interrupted") })
	harness.WantSent(t, p.api.Spy, "POST /orders")
}

func TestThePreviousResultOutlastsItsRunAndAFailure(t *testing.T) {
	p := newPlace(t)
	p.Run("source", "set", "shop", "--sensitive", "orders.get")
	p.api.JSON("GET /orders/1", http.StatusOK, "the-card-number")
	p.save("job", `await tools.shop.orders.list(); return previous ? previous + "!" : tools.shop.orders.get({id: 1})`)
	p.Run("schedule", "add", "yearly", "job", "--cron", "@yearly")
	p.Run("schedule", "run", "yearly")
	p.Run("runs", "--delete", p.schedule().Last.ID)
	p.api.JSON("GET /orders", http.StatusNotFound, "gone")
	harness.WantWords(t, p.Try("", "schedule", "run", "yearly").Stderr, "HttpError")
	p.api.JSON("GET /orders", http.StatusOK, "back")
	harness.WantWords(t, p.Run("schedule", "run", "yearly"), "the-card-number!")
	var kept string
	ok(t, p.Database().QueryRow(`SELECT previous FROM schedules`).Scan(&kept))
	if !strings.HasPrefix(kept, `{"sealed":`) || strings.Contains(p.Run("runs", "--export"), "card-number") {
		t.Errorf("a sensitive result is readable: %s", kept)
	}

	copied := harness.NewHome(t)
	harness.WantWords(t, copied.Try(p.Run("backup", "-"), "restore", "-").Stderr+copied.Run("schedule", "list"), "The schedules are paused", "@yearly  paused")
	harness.WantWords(t, copied.Try("", "schedule", "run", "yearly").Stderr, "Bring the key back")
	harness.WantWords(t, copied.Run("schedule", "list"), "failed", "it didn't start")
}

func TestThePreviousResultKeepsItsSourcesAndItsScript(t *testing.T) {
	p := newPlace(t)
	p.Run("policy", "set", "shop.orders.create", "deny", "--when", `"shop" in run.sources`)
	p.save("a", `if (!previous) return tools.shop.orders.list(); await tools.shop.orders.create({body: previous}).catch(() => {}); return previous`, "--allow", "shop.*")
	p.Run("schedule", "add", "job", "a", "--cron", "@yearly")
	for range 3 {
		p.Run("schedule", "run", "job")
	}
	harness.WantSent(t, p.api.Spy, "GET /orders")

	p.save("a", `await tools.shop.orders.delete({id: 1}); return "from a"`)
	p.save("b", `return previous ?? "none"`)
	harness.WantWords(t, p.Try("", "schedule", "run", "job").Stderr, "waits for approval")
	p.Run("schedule", "add", "job", "b", "--cron", "@yearly")
	p.Run("approve", "--yes")
	harness.WantWords(t, p.Run("schedule", "run", "job"), "none")
}

func TestABadScheduleIsRefused(t *testing.T) {
	p := newPlace(t)
	p.save("job", "1", "--schema", `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`)
	for words, flags := range map[string][]string{
		"not a cron expression": {"--cron", "daily"}, "not a time zone": {"--cron", "@daily", "--timezone", "Berlin"}, "like --cron": {}, "n": {"--cron", "@daily"},
	} {
		out := p.Try("", append([]string{"schedule", "add", "a", "job"}, flags...)...)
		if harness.WantWords(t, out.Stderr, words); out.Code == 0 {
			t.Errorf("%v was taken", flags)
		}
	}
}

func TestAWebhookHearsOfABatchAndOfAFailure(t *testing.T) {
	p, chat := newPlace(t), harness.NewUpstream(t)
	hook := chat.URL + "/hooks/the-hook-key"
	served := p.Serve("--notify-url", hook)
	served.Connect(harness.Accepting()).Value(`await tools.shop.orders.delete({id: 1})`) // it never waits
	run := served.Connect(harness.ClientOptions{}).Execute(`await Promise.all([1, 2, 3].map(() => tools.shop.orders.create({body: {note: "private-note"}})))`)
	harness.Eventually(t, "a message", func() bool { return len(chat.Requests()) > 0 })
	chat.JSON("POST /", http.StatusInternalServerError, "down")
	p.save("job", `throw new Error("private-note")`)
	p.Run("schedule", "add", "often", "job", "--cron", "@every 2s")
	harness.Eventually(t, "the log has the trouble", func() bool { return strings.Contains(served.Stderr.String(), "the status 500") })

	first, second := string(chat.Requests()[0].Body), string(chat.Requests()[1].Body)
	harness.WantWords(t, first, `{"text":"dotcall: `, "3 calls, the first to shop.orders.create", served.URL+"/approvals/"+run.Approvals[0].ID)
	harness.WantWords(t, second, "A run of schedule:often has failed", served.URL+"/runs/run_")
	if strings.Contains(first+second, "private-note") || strings.Contains(served.Stderr.String()+p.Run("connect", "claude", "--notify-url", hook), "hook-key") {
		t.Errorf("something private is in %s %s, or in the log", first, second)
	}
}

func TestADeadReceiverHoldsNothingUp(t *testing.T) {
	p, chat := newPlace(t), harness.NewUpstream(t)
	chat.Handle("POST /", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	client := p.silent("--notify-url", chat.URL+"/hook")
	run := client.Execute(`await tools.shop.orders.delete({id: 1})`)
	harness.Eventually(t, "the message hangs", func() bool { return len(chat.Requests()) > 0 })
	harness.WantWords(t, string(chat.Requests()[0].Body), "dotcall approve")
	p.Run("approve", "--yes")
	harness.WantWords(t, client.Resume(run.RunID).String(), `"completed"`)
}
