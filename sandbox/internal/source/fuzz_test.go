package source_test

import (
	"testing"

	"github.com/dotcall/dotcall/sandbox/internal/source"
)

// Any text gives a program or a SyntaxError.
func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		"[a < b, c > (d)]", "for (const [x = y, ...z] of w) f<[, x]>(x)", "try {} catch { await !r?.exec(...s)<1>`` }", "```ts\nexport default (n: number) => /a/.test(n)",
		"r.sort((a, b) => f(a?.x, 1n) - f(b?.x, 1n) || b.s.localeCompare(a.s))", "r.toSorted(function (a, b) { if (a < b) return -1; else return })",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, code string) {
		if len(code) > 1000 { // deep nesting overflows the stack, which only a worker survives
			return
		}
		if program, failure := source.Compile(code); (program == nil) == (failure == nil) || failure != nil && failure.Name != "SyntaxError" {
			t.Errorf("%q gives %v, %v", code, program, failure)
		}
	})
}
