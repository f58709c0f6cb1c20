package bench

import (
	"fmt"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

// BenchmarkRules times a read through execute, with the Spy as its upstream, under 1,000 rules that each have a condition.
// They are spread over 100 tools, or all on the one that is called. None holds, so each that matches is evaluated.
func BenchmarkRules(b *testing.B) {
	for _, tc := range []struct {
		name         string
		rules, tools int
	}{{"none", 0, 1}, {"1000 on 100 tools", 1000, 100}, {"1000 on one tool", 1000, 1}} {
		b.Run(tc.name, func(b *testing.B) {
			const calls = 1000
			e := harness.Embed(b, server.Options{})
			e.AddShop(b, "shop")
			for i := range tc.rules {
				rule := toolsproxy.Rule{Pattern: "shop.orders.get", Action: toolsproxy.Deny, When: fmt.Sprintf(`args.id == "order%d"`, i)}
				if tool := i % tc.tools; tool > 0 {
					rule.Pattern = fmt.Sprintf("shop.group%d.*", tool)
				}
				if err := e.Admin().SetRule(b.Context(), rule); err != nil {
					b.Fatal(err)
				}
			}
			client := e.Connect(b, harness.ClientOptions{})
			client.Value(`await tools.shop.orders.get({id: "mine"})`)
			for b.Loop() {
				client.Value(fmt.Sprintf(`for (let i = 0; i < %d; i++) await tools.shop.orders.get({id: "mine"})`, calls))
				e.Spy.Reset()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*calls), "µs/call")
		})
	}
}
