package jsvalue_test

import (
	"testing"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

// compare gives "" if our parse and stringify agree with goja's. Ours alone
// keeps large integers and half surrogate pairs, so those are levelled first.
var compare = goja.MustCompile("compare", `(text, parse, stringify) => {
	const level = (v) => typeof v === "bigint" ? +String(v) : typeof v === "string" ? v.toWellFormed() : v;
	const attempt = (f) => { try { return f(text) } catch (e) { return e } };
	const ours = attempt(JSON.parse), theirs = attempt(parse);
	if (ours instanceof RangeError) return "";
	if (ours instanceof Error || theirs instanceof Error) return ours instanceof Error && theirs instanceof Error ? "" : ours + " against " + theirs;
	const a = stringify(ours, (_, v) => Object.is(v, -0) ? "-0" : level(v)), b = stringify(theirs, (_, v) => Object.is(v, -0) ? "-0" : v);
	if (a !== b) return a + " against " + b;
	return text.length > 1000 || JSON.stringify(theirs, null, 1) === stringify(theirs, null, 1) ? "" : "stringify gives " + JSON.stringify(theirs, null, 1);
}`, true)

func FuzzAgainstBuiltInJSON(f *testing.F) {
	for _, seed := range []string{
		``, ` {"a": [1, -0, 1.5e3, true, null], "a": 2, "1": {}, "__proto__": []} `, `"\ud83d\ude00 \ud800 \u00e9\n\/"`, "\"\xff é\"",
		`9007199254740993`, `1e400`, `01`, `1.`, `[1,]`, `{"a" 1}`, `"\x"`, "\"\n\"", `nul`, `[] []`, `"\u+123"`,
		`["longer than a word", "with é after eight bytes", "é before eight bytes", "an \"escape\" between two runs"]`, "\"eight by\xff\xfe and \\n\x01\"",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		vm := goja.New()
		builtIn := vm.Get("JSON").ToObject(vm)
		parse, stringify := builtIn.Get("parse"), builtIn.Get("stringify")
		jsvalue.NewRealm(vm).InstallJSON()
		function, err := vm.RunProgram(compare)
		if err != nil {
			t.Fatal(err)
		}
		call, _ := goja.AssertFunction(function)
		if difference, err := call(goja.Undefined(), vm.ToValue(text), parse, stringify); err != nil || difference.String() != "" {
			t.Errorf("%q: %v %v", text, difference, err)
		}
	})
}
