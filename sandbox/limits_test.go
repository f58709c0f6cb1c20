package sandbox_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
)

func TestLimits(t *testing.T) {
	short, cpu, memory := sandbox.Limits{Time: 300 * time.Millisecond}, sandbox.Limits{CPU: 150 * time.Millisecond}, sandbox.Limits{Memory: 96 << 20}
	for _, c := range []struct {
		limit  string
		limits sandbox.Limits
		code   string
	}{
		{"time", short, "for (;;) try { for (;;); } catch {}"},
		{"time", short, "await new Promise(r => setTimeout(r, 1e6))"},
		{"time", short, "await tools.hang()"},
		{"cpu", cpu, "for (;;) await null"},
		{"cpu", cpu, `/^(a+)+\1$/.test("a".repeat(60) + "b")`},
		{"cpu", cpu, "let n = 7n; n ** 1000000000n > 0n"},
		{"cpu", cpu, "return {get a() { for (;;); }}"},
		{"cpu", cpu, "throw {get message() { for (;;); }}"},
		{"cpu", cpu, "for (;;) { await tools.echo(); for (let i = 0; i < 5e3; i++); }"},
		{"memory", memory, "const a = []; for (let i = 0; ; i++) a.push({i})"},
		{"memory", memory, "new Uint8Array(2 ** 32).length"},
		{"memory", memory, "let s = 'x'.repeat(1e6); for (;;) s = s.repeat(4)"},
		{"stack", sandbox.Limits{}, "const f = () => f() + 1; try { f() } catch {}"},
		{"stack", sandbox.Limits{}, "const f = () => [1].map(f); f()"},
		{"stack", sandbox.Limits{}, "const a = []; a[0] = a; a.flat(Infinity)"},
		{"stack", sandbox.Limits{}, "let a: number = " + strings.Repeat("[", 1e6)},
		{"result", sandbox.Limits{Result: 1000}, "'x'.repeat(1000)"},
		{"result", sandbox.Limits{Result: 1000}, "new Uint8Array(1000)"},
		{"result", sandbox.Limits{Result: 1000}, "return (function* () { for (;;) yield 1 })()"},
		{"result", sandbox.Limits{Result: 1000}, "new Array(2 ** 32 - 1)"},
		{"calls", sandbox.Limits{Calls: 10}, "for (;;) try { await tools.echo() } catch {}"},
		{"calls", sandbox.Limits{Calls: 10}, "for (;;) tools.hang()"},
		{"arguments", sandbox.Limits{}, "await tools.echo(new Uint8Array(65 << 20))"},
	} {
		t.Run(c.limit, func(t *testing.T) {
			pool, h := newPool(t, sandbox.Options{Limits: c.limits}), &host{}
			_, err := pool.Run(t.Context(), sandbox.Script{Code: "console.log('before');" + c.code}, h)
			if got := limitOf(err); got != c.limit {
				t.Errorf("%.80s: got %s", c.code, got)
			}
			if len(c.code) < 1e6 && !slices.Equal(h.logs, []string{"before"}) {
				t.Errorf("%s: the logs are %q", c.code, h.logs)
			}
			if got, err := pool.Run(t.Context(), sandbox.Script{Code: "1"}, h); string(got.JSON) != "1" {
				t.Errorf("the next run gave %s, %v", got.JSON, err)
			}
		})
	}
}

func TestHonestScriptsFit(t *testing.T) {
	checkResults(t, []returns{
		{"const depth = (n) => n ? depth(n - 1) + 1 : 0; depth(4000)", "4000"},
		{"let n = 0; for (let i = 0; i < 700; i++) { n += new Uint8Array(1 << 20).length >> 20; await new Promise(r => setTimeout(r, 1)) } n", "700"},
		{"try { JSON.parse('['.repeat(1e6)) } catch (e) { e.name }", `"RangeError"`},
	})
}

// The script keeps enough that the collector, at its usual pace, would come too late.
func TestGarbageOfTwiceTheMemoryLimitFits(t *testing.T) {
	const code = "const kept = new Uint8Array(32 << 20); let n = 0; while (n < 256 << 20) n += new Uint8Array(4096).length; (n + kept.length) >> 20"
	pool := newPool(t, sandbox.Options{Limits: sandbox.Limits{Memory: 128 << 20}})
	if got, err := pool.Run(t.Context(), sandbox.Script{Code: code}, &host{}); string(got.JSON) != "288" {
		t.Errorf("got %s, %v", got.JSON, err)
	}
}

// The rows and their copies are live together, and take over 70% of the limit.
func TestALargeResponseCanBeReshaped(t *testing.T) {
	var rows strings.Builder
	for i := 0; rows.Len() < 30e6; i++ {
		fmt.Fprintf(&rows, `{"id":%d,"buyer":"Renée %[1]d","price":%[1]d.25,"labels":["new","paid"],"at":"2026-03-04T05:06:07.000Z","memo":"Parcel %[1]d left the depot today"},`, i)
	}
	pool := newPool(t, sandbox.Options{Limits: sandbox.Limits{CPU: 5 * time.Minute}}) // for the race detector
	const code = "const rows = await tools.rows(), priced = rows.map((r) => ({...r, net: r.price * 0.5})); priced.length === rows.length && priced[4].net"
	if got, err := pool.Run(t.Context(), sandbox.Script{Code: code}, answering("["+strings.TrimSuffix(rows.String(), ",")+"]")); string(got.JSON) != "2.125" {
		t.Errorf("got %s, %v", got.JSON, err)
	}
}

func TestCodeLimitAndTimeout(t *testing.T) {
	pool := newPool(t, sandbox.Options{Limits: sandbox.Limits{Code: 20, Time: 200 * time.Millisecond}})
	for _, c := range []struct {
		script   sandbox.Script
		mentions string
	}{
		{sandbox.Script{Code: strings.Repeat(" ", 21)}, "code limit of 20 bytes"},
		{sandbox.Script{Code: "for (;;);", Timeout: time.Hour}, "time limit of 200ms"},
		{sandbox.Script{Code: "for (;;);", Timeout: 5 * time.Millisecond}, "time limit of 5ms"},
	} {
		if _, err := pool.Run(t.Context(), c.script, &host{}); err == nil || !strings.Contains(err.Error(), c.mentions) {
			t.Errorf("got %v, want %q", err, c.mentions)
		}
	}
}

func TestLogsAreCapped(t *testing.T) {
	pool := newPool(t, sandbox.Options{Limits: sandbox.Limits{Logs: 5}})
	const notice = "[more logs were dropped: the limit is 5 characters]"
	for code, want := range map[string][]string{
		"console.log('ééééé')":                            {"ééééé"},
		"console.log('é'.repeat(1e6))":                    {"éééé…", notice},
		"for (let i = 0; i < 1e4; i++) console.log('')":   {"", "", "", "", "", notice},
		"for (let i = 0; i < 1e4; i++) console.log('ab')": {"ab", "ab", "…", notice},
	} {
		h := &host{}
		if _, err := pool.Run(t.Context(), sandbox.Script{Code: code}, h); err != nil || !slices.Equal(h.logs, want) {
			t.Errorf("%s: got %q, %v", code, h.logs, err)
		}
	}
}

func TestLargeArgumentsWaitTheirTurn(t *testing.T) {
	var inFlight atomic.Int64
	h := &host{call: func(context.Context, *sandbox.Call) (sandbox.Value, error) {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > 1 {
			t.Error("two calls of 33 MiB were in flight")
		}
		time.Sleep(100 * time.Millisecond)
		return sandbox.Value{}, nil
	}}
	_, err := shared.Run(t.Context(), sandbox.Script{Code: "const b = new Blob([new Uint8Array(33 << 20)]); tools.a(b); tools.a(b)"}, h)
	if err != nil || len(h.calls) != 2 {
		t.Errorf("%d calls, %v", len(h.calls), err)
	}
}
