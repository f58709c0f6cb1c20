package sandbox_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox"
)

func answering(json string) *host {
	value := sandbox.Value{JSON: []byte(json)}
	return &host{call: func(context.Context, *sandbox.Call) (sandbox.Value, error) { return value, nil }}
}

func benchmarkScript(b *testing.B, code, answer string) {
	run := func() {
		if _, err := shared.Run(b.Context(), sandbox.Script{Code: code}, answering(answer)); err != nil {
			b.Fatal(err)
		}
	}
	run()
	for b.Loop() {
		run()
	}
}

func BenchmarkTrivialRun(b *testing.B) { benchmarkScript(b, "return 1 > 0", "") }
func BenchmarkTypeScript(b *testing.B) { benchmarkScript(b, "const n: number = 1; return n", "") }

func BenchmarkCall(b *testing.B) {
	benchmarkScript(b, "for (let i = 0; i < 1000; i++) await tools.a.b({i})", "1")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/1000, "ns/call")
}

// againstGoja runs a script in the sandbox, and in this process on plain goja,
// where the answer to its call is the global text.
func againstGoja(b *testing.B, code, plain, text string) {
	b.Run("sandbox", func(b *testing.B) { benchmarkScript(b, code, text) })
	b.Run("goja", func(b *testing.B) {
		for b.Loop() {
			vm := goja.New()
			_ = vm.Set("text", text)
			if _, err := vm.RunString(plain); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkFilter5MB(b *testing.B) {
	rows := make([]string, 25000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":%d,"name":"item-%[1]d","state":%q,"tags":["a","b"],"text":%q}`, i, []string{"open", "closed"}[i%2], strings.Repeat("x", 130))
	}
	const filter = ".filter(row => row.state === 'closed').length"
	againstGoja(b, "(await tools.rows())"+filter, "JSON.parse(text)"+filter, "["+strings.Join(rows, ",")+"]")
}

func BenchmarkSort100000(b *testing.B) {
	const numbers = "let x = 1; const numbers = Array.from({length: 1e5}, () => x = x * 48271 % 2147483647);"
	const inline = numbers + "numbers.sort((a, b) => a - b).length"
	againstGoja(b, inline, inline, "")
	b.Run("by name", func(b *testing.B) {
		benchmarkScript(b, numbers+"const up = (a, b) => a - b; numbers.sort(up).length", "")
	})
}

func BenchmarkMatchNonASCII(b *testing.B) {
	const text = `const text = "é" + "Order INV-1 shipped by carrier 3, see ticket 77\n".repeat(20000), r = /INV-(\d+)/g;`
	b.Run("matchAll", func(b *testing.B) { benchmarkScript(b, text+"[...text.matchAll(r)].length", "") })
	b.Run("exec", func(b *testing.B) { benchmarkScript(b, text+"while (r.exec(text));", "") })
}

func BenchmarkQueue30000(b *testing.B) {
	b.Run("shift", func(b *testing.B) {
		benchmarkScript(b, "const q = Array.from({length: 30001}, (_, i) => i); q.pop(); while (q.length) q.shift()", "")
	})
	b.Run("unshift", func(b *testing.B) { benchmarkScript(b, "const q = []; while (q.length < 30000) q.unshift(1)", "") })
}

// BenchmarkCrowd has 200 clients make 10 runs each, of which one in 20 is a runaway.
func BenchmarkCrowd(b *testing.B) {
	for b.Loop() {
		var clients sync.WaitGroup
		for client := range 200 {
			clients.Go(func() {
				for i := range 10 {
					script := sandbox.Script{Code: "await tools.slow(); await tools.slow()"}
					if (client+i)%20 == 0 {
						script = sandbox.Script{Code: "for (;;);", Timeout: 200 * time.Millisecond}
					}
					if _, err := shared.Run(b.Context(), script, &host{}); err != nil && script.Timeout == 0 {
						b.Error(err)
					}
				}
			})
		}
		clients.Wait()
	}
	b.ReportMetric(2000*float64(b.N)/b.Elapsed().Seconds(), "runs/s")
}

func BenchmarkReplayOf1000Calls(b *testing.B) {
	s := sandbox.Script{Code: `for (let i = 0; i < 1000; i++) await tools.echo({i, text: "x".repeat(1000)}); await tools.pause()`}
	pieces := runToPause(b, shared, s)
	for b.Loop() {
		if _, _, err := goOn(b, shared, s, pieces); err != nil {
			b.Fatal(err)
		}
	}
}
