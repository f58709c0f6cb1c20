package condition

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
)

// FuzzCondition checks that no condition and no arguments cause a panic, which CEL would report as an internal error,
// and that a condition which is ruled out without evaluation is false with it.
func FuzzCondition(f *testing.F) {
	for _, when := range []string{
		`args.a == {"b": [1, "2"]} || args.a != args`, `args.all(k, k.endsWith("a")) && size(args.a) > 0.5`, `"b" in args.a && type(args.a) == map`,
		`args.a.b.exists(n, n in [1, true, null]) ? path.contains("..") : "x" in recent.sources`,
	} {
		f.Add(when, `{"a":{"b":[1,"2"]},"A[x]":null}`)
	}
	values := []string{`"a"`, `"A "`, `"b"`, `"b,a"`, `5`, `"5"`, `"05"`, `"5.0"`, `"５"`, `"-0"`, `0`, `6`, `"inf"`, `""`, `true`}
	for _, wanted := range values {
		for _, given := range values {
			f.Add(`args.a == `+wanted+` && args.b == 1`, `{"b":1,"a":`+given+`}`)
		}
	}
	f.Fuzz(func(t *testing.T, when, arguments string) {
		c, err := Compile(when)
		args, bad := sources.ParseValue([]byte(arguments))
		if err != nil || bad != nil {
			return
		}
		call := &Call{Args: args, Path: "/a", Recent: func() ([]string, error) { return nil, nil }}
		ruledOut := c.rulesOut(call)
		c.needs = nil
		holds, err := c.Holds(call)
		if ruledOut && (holds || err != nil && !strings.Contains(err.Error(), "cost limit")) {
			t.Errorf("%s on %s was ruled out, but gives %v, %v", when, arguments, holds, err)
		}
		if err != nil && (holds || strings.Contains(err.Error(), "internal error")) {
			t.Errorf("%s on %s gave %v, %v", when, arguments, holds, err)
		}
	})
}
