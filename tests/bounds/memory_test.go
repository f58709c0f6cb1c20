package bounds

import (
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestTheLargestRunEndsAndSmallOnesGoOn(t *testing.T) {
	t.Parallel()
	home, waiting := newHome(t), newGate()
	addShop(t, home, func(_ http.ResponseWriter, r *http.Request) { waiting.hold(r) })
	client, _ := home.Stdio(harness.ClientOptions{}, "--limit-total-memory", "256MiB")
	keep := func(megabytes string) harness.Run {
		return client.Execute(`const kept = Array.from({length: ` + megabytes + `}, () => new Uint8Array(1e6).fill(1))
			await tools.shop.orders.list()
			return kept.length`)
	}
	small, largest := keep("1"), keep("160")
	waiting.await(t, 2)
	latest := keep("80")

	failed := end(client, largest)
	if failed.ErrorName() != "LimitError" || string(failed.Error.Fields["limit"]) != `"total-memory"` {
		t.Fatalf("got %v", failed)
	}
	harness.WantWords(t, failed.Error.Message, "together may hold 256 MiB", "the largest of 3 runs", "Try again", "--limit-total-memory")
	waiting.open()
	wantResult(t, client, small, "1")
	wantResult(t, client, latest, "80")
}

func TestSmallRunsQueueWhenMemoryIsShort(t *testing.T) {
	t.Parallel()
	home, waiting := newHome(t), newGate()
	addShop(t, home, func(_ http.ResponseWriter, r *http.Request) { waiting.hold(r) })
	client, _ := home.Stdio(harness.ClientOptions{}, "--limit-total-memory", "64MiB", "--limit-wait", "20ms")
	var started []harness.Run
	for range 30 {
		started = append(started, client.Execute(`await tools.shop.orders.list(); return 1`))
	}
	waiting.await(t, 3)
	waiting.open()
	for _, run := range started {
		wantResult(t, client, run, "1")
	}
}

func TestATotalThatIsTooLowIsRefused(t *testing.T) {
	t.Parallel()
	harness.WantWords(t, harness.NewHome(t, "DOTCALL_LIMIT_TOTAL_MEMORY=10MiB").Try("", "run", "-e", "1").Stderr, "at least 64 MiB")
}
