package files

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func scriptClient(t *testing.T) *harness.Client {
	t.Parallel()
	return harness.Embed(t, server.Options{}).Connect(t, harness.ClientOptions{})
}

func TestCSVParse(t *testing.T) {
	c := scriptClient(t)
	for _, test := range []struct{ args, want string }{
		{`"b,a\r\n007,\"x,\"\"y\"\"\nz\"\r\n\r\n  \r\n1,\r\n"`, `[{"b":"007","a":"x,\"y\"\nz"},{"b":"1","a":""}]`},
		{`""`, `[]`},
		{`"a,b\n"`, `[]`},
		{`"a,b\r1,2\r"`, `[{"a":"1","b":"2"}]`},
		{`"a,b\n1\n1,2,3", {headers: false}`, `[["a","b"],["1"],["1","2","3"]]`},
		{`"1,2", {headers: ["a", "b"]}`, `[{"a":"1","b":"2"}]`},
		{`"a;b\n1,5;2", {separator: ";"}`, `[{"a":"1,5","b":"2"}]`},
		{`"1,5\n2,5", {separator: ";", headers: false}`, `[["1,5"],["2,5"]]`},
		{`"a;b\n1;2", {separator: ","}`, `[{"a;b":"1;2"}]`},
		{`"note\nx;y\nz"`, `[{"note":"x;y"},{"note":"z"}]`},
		{`"sep=;\r\na;b\r\n1;2"`, `[{"a":"1","b":"2"}]`},
		{`"a,,\n1,,,"`, `[{"a":"1"}]`},
		{`"__proto__,constructor\n1,2"`, `[{"__proto__":"1","constructor":"2"}]`},
		{`"\uFEFF\"a\"\né"`, `[{"a":"é"}]`},
		{`new File(["\uFEFFa\né"], "x.csv")`, `[{"a":"é"}]`},
		{`new Uint8Array([0xff, 0xfe, 97, 0, 10, 0, 0xe9, 0])`, `[{"a":"é"}]`},
		{`new Uint8Array([0xfe, 0xff, 0, 97, 0, 10, 0, 0xe9]).buffer`, `[{"a":"é"}]`},
		{`Buffer.from("xa\n1").subarray(1)`, `[{"a":"1"}]`},
	} {
		c.Want("return JSON.stringify(CSV.parse("+test.args+"))", harness.JSON(test.want))
	}
	c.Want(`return CSV.parse("a, b ,\n1, 2,")`, `[{"a":"1","b":" 2"}]`)
	c.Want(`const CSV = 1; return CSV`, "1")
}

func TestCSVParseSaysWhatIsWrong(t *testing.T) {
	c := scriptClient(t)
	for _, test := range []struct{ args, name, words string }{
		{`"a;b\n1,5;2"`, "SyntaxError", `{separator: ";"}`},
		{`"\"a\";\"b\"\n\"1\";\"2\""`, "SyntaxError", `{separator: ";"}`},
		{`"a;b, net;c\n1;2,5;3"`, "SyntaxError", `{separator: ";"}`},
		{`"a\tb\n1\t2", {headers: false}`, "SyntaxError", `{separator: "\t"}`},
		{`"a,b\n1,2", {separator: ";"}`, "SyntaxError", `{separator: ","}`},
		{`"a,a\n1,2"`, "SyntaxError", `line 1 names the column "a" twice`},
		{`"1,2", {headers: ["a", "a"]}`, "SyntaxError", `"a" twice`},
		{`"a,,\n1,2,3"`, "SyntaxError", "line 2 has a value in column 3"},
		{`"a,b\n\"1\n\",2\n\n1,2,3"`, "SyntaxError", "line 5 has a different number of cells (3)"},
		{`"a,b\n1"`, "SyntaxError", "line 2"},
		{`"a,b\n1,\"2\n3,4\n"`, "SyntaxError", "line 2 has a quoted cell that isn't closed"},
		{`"a,b\n1,5\" disk"`, "SyntaxError", "line 2"},
		{`new Uint8Array([97, 10, 0xe9])`, "SyntaxError", "line 2 is not valid UTF-8"},
		{`new Uint8Array([97, 0, 10, 0])`, "SyntaxError", "UTF-16"},
		{`new Blob(["a"]).text()`, "TypeError", "await"},
		{`"a", {delimiter: ";"}`, "TypeError", "separator, headers"},
		{`"a", {separator: "||"}`, "TypeError", "one character"},
	} {
		c.WantError("CSV.parse("+test.args+")", test.name, test.words)
	}
}

func TestCSVStringify(t *testing.T) {
	c := scriptClient(t)
	for _, test := range []struct{ args, want string }{
		{`[{a: 1, b: 'x,"y"'}, {constructor: true, a: null}]`, "a,b,constructor\n1,\"x,\"\"y\"\"\",\n,,true\n"},
		{`[]`, ""},
		{`[], {headers: ["a", "b"]}`, "a,b\n"},
		{`[[1, 2], [3]], {separator: ";", bom: true}`, "\uFEFF1;2\n3\n"},
		{`[[1, 2]], {headers: ["a", "b"]}`, "a,b\n1,2\n"},
		{`[{a: 1, b: 2, c: 3}], {headers: ["c", "a"]}`, "c,a\n3,1\n"},
		{`[{a: 1, b: 2}], {headers: false}`, "1,2\n"},
		{`[{a: ""}, {a: "x"}]`, "a\n\"\"\nx\n"},
		{`CSV.parse("__proto__,a\n1,2")`, "__proto__,a\n1,2\n"},
		{`[[new Date(0), new Date(NaN), 2n ** 64n, undefined, {n: 1n}, new Set([1]), new URL("https://a.example")]]`,
			"1970-01-01T00:00:00.000Z,,18446744073709551616,,\"{\"\"n\"\":1}\",[1],https://a.example/\n"},
		{`[{"=h": "=1+1", b: "+1+1", c: "-x", d: "@a", e: "\t1", f: "\r1", g: {toJSON: () => "=1"}}]`, "'=h,b,c,d,e,f,g\n'=1+1,'+1+1,'-x,'@a,'\t1,\"'\r1\",'=1\n"},
		{`[[-1, -1n, "-1.50", "+2", "-1e-7", "a=b", "-1\n"]]`, "-1,-1,-1.50,+2,-1e-7,a=b,\"'-1\n\"\n"},
	} {
		c.Want("return CSV.stringify("+test.args+")", harness.JSON(test.want))
	}
	for args, words := range map[string]string{
		`{a: 1}`: "a list of rows", `["a"]`: "rows[0]", `[[1], {a: 1}]`: "rows[1]", `[{a: Promise.resolve(1)}]`: "await", `[[new Blob([])]]`: "rows[0][0]",
	} {
		c.WantError("CSV.stringify("+args+")", "TypeError", words)
	}
}

func TestCSVRoundTrips(t *testing.T) {
	c := scriptClient(t)
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "é", "😀", " ", ",", ";", "|", "x\t", `"`, "\n", "x\rx", "1", "x=", `\.`, "'"}
	cell := func() string {
		var text strings.Builder
		for range random.IntN(4) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	tables := make([][][]string, 300)
	for i := range tables {
		width := 1 + random.IntN(4)
		for range 1 + random.IntN(4) {
			row := make([]string, width)
			for j := range row {
				row[j] = cell()
			}
			tables[i] = append(tables[i], row)
		}
	}
	c.Want(`return `+harness.JSON(tables)+`.filter((arrays, i) => {
		const separator = ",;\t|"[i % 4], objects = arrays.map((row) => Object.fromEntries(row.map((cell, j) => ["c" + j, cell])));
		const survives = (rows, headers) => JSON.stringify(rows) ===
			JSON.stringify(CSV.parse(new Blob([CSV.stringify(rows, {separator, bom: i % 3 === 0})]), {separator, headers}));
		return !survives(arrays, false) || !survives(objects, true);
	})`, "[]")
}
