package sandbox_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
)

const tapeLimit = 64 << 20

func loadTape(t testing.TB, pieces ...[]byte) *sandbox.Tape {
	t.Helper()
	tape, err := sandbox.NewTape(tapeLimit, pieces...)
	if err != nil {
		t.Fatal(err)
	}
	return tape
}

// runToPause runs a script until it waits only for the tool "pause", stops it, and adds its tape to the pieces.
func runToPause(t testing.TB, pool *sandbox.Pool, s sandbox.Script, pieces ...[]byte) [][]byte {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	others := &host{}
	s.Tape = loadTape(t, pieces...)
	_, err := pool.Run(ctx, s, &host{parked: stop, call: func(ctx context.Context, call *sandbox.Call) (sandbox.Value, error) {
		if call.ID != "pause" {
			return others.Call(ctx, call)
		}
		if len(pieces) > 0 && string(call.Args.JSON) == fmt.Sprint(len(pieces)) {
			return sandbox.Value{}, nil // the last life stopped here
		}
		call.Park()
		<-ctx.Done()
		return sandbox.Value{}, ctx.Err()
	}})
	if ctx.Err() == nil {
		t.Fatalf("the script ended before its pause: %v", err)
	}
	piece, _, _ := s.Tape.Unsaved()
	return append(slices.Clip(pieces), piece)
}

// goOn rebuilds a script and runs it to its end. Every call gives its arguments back.
func goOn(t testing.TB, pool *sandbox.Pool, s sandbox.Script, pieces [][]byte) (*host, string, error) {
	t.Helper()
	h := &host{call: func(_ context.Context, call *sandbox.Call) (sandbox.Value, error) { return call.Args, nil }}
	s.Tape = loadTape(t, pieces...)
	value, err := pool.Run(t.Context(), s, h)
	return h, string(value.JSON), err
}

func TestAReplayGivesTheScriptWhatItHadBefore(t *testing.T) {
	for name, expression := range map[string]string{
		"random numbers": `[Math.random(), crypto.randomUUID(), [...crypto.getRandomValues(new Uint8Array(8))]]`,
		"the clock":      `[Date.now(), new Date(), Date(), performance.now(), new File([], "a").lastModified]`,
		"a busy wait":    `(() => { let n = 0; for (const end = Date.now() + 20; Date.now() < end;) n++; return n })()`,
		"an interval":    `await new Promise(done => { let n = 0; const id = setInterval(() => n++, 1); setTimeout(() => { clearInterval(id); done(n) }, 30) })`,
		"a big integer":  `String(await tools.raw("9007199254740993"))`,
		"an error":       `await tools.missing().catch(e => [e.name, e.message, e.status, String(e.body.id)])`,
		"a file":         `await tools.echo({f: new File([new Uint8Array([0, 255])], "a.bin")}).then(async ({f}) => [f.name, [...await f.bytes()]])`,
		"keys":           `[Object.keys(tools), Object.keys(tools.shop.orders), "shop" in tools]`,
		"a race":         `await Promise.race([tools.slow(1), tools.echo(2), new Promise(done => setTimeout(done, 10, 3))])`,
		"large answers":  `(await Promise.all(Array.from({length: 200}, (_, i) => tools.echo("x".repeat(i % 50 ? 1 : 2e6))))).join("").length`,
	} {
		t.Run(name, func(t *testing.T) {
			s := sandbox.Script{Code: "const seen = " + expression + "; console.log(JSON.stringify(seen)); await tools.pause(seen); return seen"}
			pieces := runToPause(t, shared, s)
			h, got, err := goOn(t, shared, s, pieces) // a call that differed would fail the run
			if err != nil || len(h.calls) != 1 || string(h.calls[0].Args.JSON) != got || !slices.Equal(h.logs, []string{got}) {
				t.Errorf("got %s, %v, with %d calls and the logs %q", got, err, len(h.calls), h.logs)
			}
		})
	}
}

func TestAfterAReplayTheClockAndTimersAreLive(t *testing.T) {
	s := sandbox.Script{Code: `
		const before = Date.now();
		let fired = false;
		setTimeout(() => fired = true, 3600_000);
		await tools.pause();
		const after = Date.now();
		await new Promise(done => setTimeout(done, 20));
		return [after - before >= 50, Date.now() - after >= 20, fired]`}
	pieces := runToPause(t, shared, s)
	time.Sleep(50 * time.Millisecond)
	if _, got, err := goOn(t, shared, s, pieces); got != "[true,true,false]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEachRunHasItsOwnRandomNumbers(t *testing.T) {
	seen := map[string]bool{}
	for range 5 {
		value, err := shared.Run(t.Context(), sandbox.Script{Code: `return [Math.random(), crypto.randomUUID()]`}, &host{})
		if err != nil || seen[string(value.JSON)] {
			t.Fatalf("got %s, %v", value.JSON, err)
		}
		seen[string(value.JSON)] = true
	}
}

func TestAReplayThatDiffersSendsNothing(t *testing.T) {
	const recorded = `Date.now(); Object.keys(tools); await tools.echo(1); await tools.pause(2)`
	pieces := runToPause(t, shared, sandbox.Script{Code: recorded})
	for _, change := range [][2]string{
		{"echo(1)", "echo(3)"}, {"echo(1)", "other(1)"}, {"echo(1)", "echo(1, {all: true})"}, {"pause(2)", "pause(3)"},
		{"await tools.pause(2)", ""}, {"await tools.echo(1); await tools.pause(2)", "await new Promise(() => {})"},
		{"Date.now()", ""}, {"Date.now()", "setTimeout(() => {}, 9999)"}, {"Object.keys(tools)", ""}, {"keys(tools)", "keys(tools.shop)"},
	} {
		h, got, err := goOn(t, shared, sandbox.Script{Code: strings.Replace(recorded, change[0], change[1], 1)}, pieces)
		if err == nil || !strings.Contains(err.Error(), "couldn't be rebuilt") || len(h.calls) > 0 {
			t.Errorf("%q: got %s, %v, after %d calls", change, got, err, len(h.calls))
		}
	}
}

func TestATapeOfAnotherFormatIsRefused(t *testing.T) {
	piece := runToPause(t, shared, sandbox.Script{Code: `await tools.pause()`})[0]
	piece[2]++ // the number of the first frame
	if _, err := sandbox.NewTape(tapeLimit, piece); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Errorf("got %v", err)
	}
}

func TestATapePastItsLimitLetsTheRunGoOn(t *testing.T) {
	tape, _ := sandbox.NewTape(1 << 10)
	value, err := shared.Run(t.Context(), sandbox.Script{Code: `return (await tools.echo("x".repeat(2000))).length`, Tape: tape}, &host{})
	if size, whole := tape.Size(); string(value.JSON) != "2000" || whole || size != 0 {
		t.Errorf("got %s, %v, and a tape of %d bytes that is whole: %v", value.JSON, err, size, whole)
	}
}

func TestLimitsCountAcrossLives(t *testing.T) {
	t.Run("calls", func(t *testing.T) {
		s := sandbox.Script{Code: `await tools.echo(); await tools.pause(); await tools.echo(); await tools.echo()`}
		pieces := runToPause(t, newPool(t, sandbox.Options{Limits: sandbox.Limits{Calls: 3}}), s)
		if h, _, err := goOn(t, shared, s, pieces); limitOf(err) != "calls" || len(h.calls) != 2 {
			t.Errorf("got %v after %d calls", err, len(h.calls))
		}
	})
	t.Run("time", func(t *testing.T) {
		s := sandbox.Script{Timeout: 3 * time.Second, Code: `for (const n of [1, 2]) { await new Promise(done => setTimeout(done, 1600)); await tools.pause(n) }`}
		if h, _, err := goOn(t, shared, s, runToPause(t, shared, s)); limitOf(err) != "time" || len(h.calls) != 1 {
			t.Errorf("got %v after %d calls", err, len(h.calls))
		}
	})
	t.Run("a replay is free", func(t *testing.T) {
		// Each life replays the same work, which ten lives could not pay for.
		pool := newPool(t, sandbox.Options{Limits: sandbox.Limits{CPU: 800 * time.Millisecond}})
		s := sandbox.Script{Code: `for (const end = Date.now() + 200; Date.now() < end;); for (let n = 1; n <= 10; n++) await tools.pause(n); return "done"`}
		var pieces [][]byte
		for range 10 {
			pieces = runToPause(t, pool, s, pieces...)
		}
		if _, got, err := goOn(t, pool, s, pieces); got != `"done"` {
			t.Errorf("got %s, %v", got, err)
		}
	})
	t.Run("cpu", func(t *testing.T) {
		s := sandbox.Script{Timeout: 14 * time.Second, Code: `await tools.pause(); for (;;);`}
		pieces := runToPause(t, newPool(t, sandbox.Options{Limits: sandbox.Limits{CPU: 200 * time.Millisecond}}), s)
		if _, _, err := goOn(t, shared, s, pieces); limitOf(err) != "cpu" {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzTape(f *testing.F) {
	const code = `Date.now(); Object.keys(tools); await tools.missing().catch(() => {}); await tools.echo(1); await tools.pause(2)`
	f.Add(runToPause(f, shared, sandbox.Script{Code: code})[0])
	f.Fuzz(func(t *testing.T, piece []byte) {
		tape, err := sandbox.NewTape(tapeLimit, piece)
		if err != nil {
			return
		}
		h := &host{}
		_, _ = shared.Run(t.Context(), sandbox.Script{Code: code, Tape: tape}, h) // any end will do
		for _, call := range h.calls {
			if !bytes.Contains([]byte(code), []byte("tools."+call.ID+"(")) {
				t.Errorf("the tape made a call to %s", call.ID)
			}
		}
	})
}

func TestStoppingAParkedRunSparesItsWorker(t *testing.T) {
	pool := newPool(t, sandbox.Options{})
	runToPause(t, pool, sandbox.Script{Code: `globalThis.left = 1; setInterval(() => {}, 1); await tools.pause()`})
	if stats := pool.Stats(); stats != (sandbox.Stats{Idle: 1}) {
		t.Errorf("the pool has %+v", stats)
	}
	if value, err := pool.Run(t.Context(), sandbox.Script{Code: `return typeof left`}, &host{}); string(value.JSON) != `"undefined"` {
		t.Errorf("got %s, %v", value.JSON, err)
	}
}
