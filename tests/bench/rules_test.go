package bench

import (
	"fmt"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

// BenchmarkRules times the steps of a read up to its sending, under 1,000 rules that each have a condition.
// They are spread over 100 tools, or all on the one that is called. None holds, so each that matches is tried.
func BenchmarkRules(b *testing.B) {
	for _, tc := range []struct {
		name         string
		rules, tools int
		when         string
	}{
		{"none", 0, 1, ""}, {"equality on one tool", 1000, 1, `args.id == "order%d"`},
		{"prefix on 100 tools", 1000, 100, `args.id.startsWith("order%d")`}, {"prefix on one tool", 1000, 1, `args.id.startsWith("order%d")`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			e := harness.Embed(b, server.Options{})
			e.AddShop(b, "shop")
			for i := range tc.rules {
				rule := toolsproxy.Rule{Pattern: "shop.orders.get", Action: toolsproxy.Deny, When: fmt.Sprintf(tc.when, i)}
				if tool := i % tc.tools; tool > 0 {
					rule.Pattern = fmt.Sprintf("shop.group%d.*", tool)
				}
				if err := e.Admin().SetRule(b.Context(), rule); err != nil {
					b.Fatal(err)
				}
			}
			check := func() {
				verdict, err := e.Proxy().CheckCall(b.Context(), server.LocalCaller(), "shop.orders.get", []byte(`{"id": "mine"}`))
				if err != nil || verdict.Action != toolsproxy.Allow {
					b.Fatal(verdict, err)
				}
			}
			check() // compiles them
			for b.Loop() {
				check()
			}
		})
	}
}
