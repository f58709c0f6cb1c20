package durable

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	sharedKey = "DOTCALL_KEY=ZG90Y2FsbCB0ZXN0IGtleSwgbm90IGEgc2VjcmV0ISE="
	// readAndWrite makes a write that is allowed, and then one that asks.
	readAndWrite = `await tools.shop.orders.list(); await tools.shop.orders.delete({id: 1}); await tools.shop.orders.create({body: {}})`
)

func newBusyPlace(t *testing.T, env ...string) place {
	p := newPlace(t, env...)
	p.Run("policy", "set", "shop.orders.delete", "allow")
	p.api.JSON("/", http.StatusOK, "a-private-answer")
	return p
}

func TestAnswersAreSealedAndReadsAreNotKept(t *testing.T) {
	p := newBusyPlace(t)
	p.editor().Value(`await tools.shop.orders.list(); return 1`)
	if _, err := os.Stat(filepath.Join(p.Dir, "key")); err == nil || p.count("runs WHERE wrapped_key IS NOT NULL") > 0 {
		t.Error("a run that only read stored a log")
	}
	run := p.pause(readAndWrite)
	if p.count("logs") == 0 || p.onDisk("a-private-answer") {
		t.Errorf("%d pieces are stored, and an answer can be read: %v", p.count("logs"), p.onDisk("a-private-answer"))
	}
	wantCompleted(t, p.finish(run))
	if pieces, answers := p.count("logs"), p.count("calls WHERE answer IS NOT NULL"); pieces != 0 || answers != 2 {
		t.Errorf("the ended run has %d pieces and %d answers", pieces, answers)
	}
}

func TestARunWithoutALogSaysSoAndEndsWithItsProcess(t *testing.T) {
	t.Parallel()
	for flag, words := range map[string]string{"--keep-responses=false": "keep no responses", "--limit-replay=300": "raise the limit with --limit-replay"} {
		t.Run(flag, func(t *testing.T) {
			p := newBusyPlace(t)
			run := p.pause(readAndWrite, flag)
			harness.WantWords(t, run.String(), "ends if its dotcall process does", words)
			wantFailure(t, p.editor().Resume(run.RunID), "InterruptedError", `"outcome":"done"`, `\"from\"`)
			if answers := p.count("calls WHERE answer IS NOT NULL"); p.count("logs") > 0 || answers > 0 && flag == "--keep-responses=false" {
				t.Error("a response was stored")
			}

			client, _ := p.Stdio(harness.Accepting(), flag)
			client.Value(readAndWrite)
		})
	}
}

func TestTheWrongKeyLosesNothing(t *testing.T) {
	p := newBusyPlace(t)
	run := p.pause(readAndWrite)
	right := p.Env
	p.Env = append(right, sharedKey)
	harness.WantWords(t, p.Try("", "approve", "--yes").Stderr, "is unchanged", "sealed with another key")
	harness.WantWords(t, p.editor().Resume(run.RunID).String(), "sealed with another key", "says nothing of the run")
	p.Env = right
	wantCompleted(t, collect(t, p.editor(), run.RunID))
	harness.WantSent(t, p.api.Spy, "GET /orders", "DELETE /orders/1", "POST /orders")
}

func TestALogThatCannotBeReadFailsItsRunWithItsWrites(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"changed":   `UPDATE logs SET sealed = sealed || 'x' WHERE seq = 1`,
		"beheaded":  `DELETE FROM logs WHERE seq = 0`,
		"not there": `DELETE FROM logs`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newBusyPlace(t)
			run := p.pause(readAndWrite)
			p.alter(damage)
			wantFailure(t, p.finish(run), "InterruptedError", "the run's log", `"arguments":{"id":1},"outcome":"done"`, `\"from\"`)
			harness.WantSent(t, p.api.Spy, "GET /orders", "DELETE /orders/1")
		})
	}
}

func (p place) restored() place {
	copied := place{harness.NewHome(p.t, sharedKey), p.api, p.t}
	copied.Pipe(p.Run("backup", "-"), "restore", "-")
	return copied
}

func TestARestoredRunWaitsForANewDecision(t *testing.T) {
	p := newBusyPlace(t, sharedKey)
	run := p.pause(`await Promise.all([1, 2].map(id => tools.shop.orders.replace({id, body: {}})))`)
	// The backup is made after a decision, and before the run has acted on it.
	e := harness.Embed(t, server.Options{DataDir: p.Dir})
	pending, err := e.Runs().Pending(t.Context())
	ok(t, err)
	_, err = e.Runs().Decide(t.Context(), pending[:1], runs.Decision{Ruling: runs.Approved, Span: runs.ForRun})
	ok(t, err)

	copied := p.restored()
	if got := copied.editor("--limit-wait", "300ms").Resume(run.RunID); got.Status != runs.Paused {
		t.Errorf("got %v", got)
	}
	harness.WantWords(t, copied.Try("", "approve").Stdout, "restored from a backup")
	harness.WantSent(t, p.api.Spy)
	copied.Run("approve", "--yes")
	harness.WantSent(t, p.api.Spy, "PUT /orders/2")
	wantCompleted(t, copied.finish(run))
	harness.WantSent(t, p.api.Spy, "PUT /orders/2", "PUT /orders/1")
}

func TestARestoredCopyGoesOnWithNothingByItself(t *testing.T) {
	p := newBusyPlace(t, sharedKey, "DOTCALL_LIMIT_WAIT=300ms")
	expiring := p.pause(`await tools.shop.orders.create({body: {}}).catch(() => tools.shop.orders.delete({id: 1}))`, "--limit-approval", "3s", "--limit-wait", "1m")
	copied := p.restored()
	wantFailure(t, collect(t, copied.editor(), expiring.RunID), "DeniedError", "expired")

	arrived := p.hang("GET /orders")
	running := p.Serve().Connect(harness.ClientOptions{}).Execute(`await tools.shop.orders.delete({id: 2}); await tools.shop.orders.list()`)
	<-arrived
	wantFailure(t, collect(t, p.restored().Serve().Connect(harness.ClientOptions{}), running.RunID), "InterruptedError", `"outcome":"done"`)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/2", "GET /orders")
}
