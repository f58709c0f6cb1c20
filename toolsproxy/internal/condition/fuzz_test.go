package condition

import (
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
)

// FuzzCondition checks that no condition and no arguments cause a panic, which CEL would report as an internal error.
func FuzzCondition(f *testing.F) {
	for _, when := range []string{
		`args.a == {"b": [1, "2"]} || args.a != args`, `args.all(k, k.endsWith("a")) && size(args.a) > 0.5`, `"b" in args.a && type(args.a) == map`,
		`args.a.b.exists(n, n in [1, true, null]) ? path.contains("..") : "x" in recent.sources`,
	} {
		f.Add(when, `{"a":{"b":[1,"2"]},"A[x]":null}`)
	}
	f.Fuzz(func(t *testing.T, when, arguments string) {
		c, err := Compile(when)
		args, bad := sources.ParseValue([]byte(arguments))
		if err != nil || bad != nil {
			return
		}
		holds, err := c.Holds(&Call{Args: args, Path: "/a", Recent: func() ([]string, error) { return nil, nil }})
		if err != nil && (holds || strings.Contains(err.Error(), "internal error")) {
			t.Errorf("%s on %s gave %v, %v", when, arguments, holds, err)
		}
	})
}
