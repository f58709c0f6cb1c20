package sandbox_test

import "testing"

func TestSort(t *testing.T) {
	t.Parallel()
	const rows = "let seed = 1; const rows = Array.from({length: 500}, (_, i) => ({n: (seed = seed * 16807 % 2147483647) % 40, i}));"
	const stable = ".every((row, i, all) => !i || (all[i - 1].n - row.n || all[i - 1].i - row.i) < 0)"
	checkResults(t, []returns{
		{rows + "rows.sort((a, b) => a.n - b.n) === rows && new Set(rows).size === 500 && rows" + stable, "true"},
		{rows + "rows.toSorted((a, b) => a.n < b.n ? -1 : 1)" + stable + " && rows.every((row, i) => row.i === i)", "true"},
		{"const a = [3, undefined, , 1].sort((a, b) => a - b); [a, 2 in a, 3 in a, [10, 9].sort()]", "[[1,3,null,null],true,false,[10,9]]"},
		{"const a = [2, 1]; try { a.sort(() => { throw 1 }) } catch { a }", "[2,1]"},
	})
	checkFailures(t, []fails{
		{"Object.freeze([2, 1]).sort((a, b) => a - b)", "TypeError", "", 1},
		{"[2, 1].sort(1)", "TypeError", "function", 1},
	})
}

// A comparator that is written in the call is read for its keys. One that is passed by name isn't, and gives the right order.
func TestSortingByKeysGivesTheComparatorsOrder(t *testing.T) {
	t.Parallel()
	const rows = `let seed = 7; const pick = (...from) => from[(seed = seed * 16807 % 2147483647) % from.length];
		const rows = Array.from({length: 300}, (_, i) => ({i, a: pick(1, 2, 3), b: pick(3, 2, 1), n: pick(0, -0, 1.5, -2, Infinity, -Infinity), s: pick("a", "B", "é", "\u{1F600}", "\uFFFD", "10", "9", ""),
			at: pick("2024-01-15T10:30:00Z", "2024-01-15 10:30:00-08:00", "1999-12-31", "soon"), odd: pick(1, "2", "x", null, undefined, NaN, true, [3], new Date(2)), id: pick(2n ** 60n, 5n), list: [pick(1, 2), pick(3, 5)]}));
		const rank = (row) => row.a * 2 % 3;`
	var cases []returns
	for _, comparator := range []string{
		"(a, b) => a.n - b.n", "(a, b) => b.n - a.n", "(a, b) => a.a - b.b", "(a, b) => a.a - a.a", "(b, a) => a.a - b.a", "(a, b) => a.a * b.b - b.a * b.b",
		"(a, b) => a.odd - b.odd", "(a, b) => a.odd < b.odd ? -1 : 1", "(a, b) => a.s - b.s", "(a, b) => a.id - b.id", "(a, b) => a.id > b.id ? 1 : -1",
		"(a, b) => new Date(a.at) - new Date(b.at) || b.i - a.i", "(a, b) => Date.parse(b.at) - Date.parse(a.at)", "(a, b) => new Date(a.at) >= new Date(b.at) ? -1 : 1",
		"(a, b) => a.s < b.s ? -1 : a.s > b.s ? 1 : 0", "(a, b) => b.s <= a.s ? 2 : -2", "(a, b) => a.a < b.a ? -1 : a.b < b.b ? 1 : 0", "(a, b) => a.a < b.a ? -0.5 : 0.5",
		"(a, b) => a.s.localeCompare(b.s) || a.a - b.a", "(a, b) => b.s.toLowerCase().localeCompare(a.s.toLowerCase())", "(a, b) => a.s.localeCompare(b.s, 'en', {numeric: true})",
		"function (x, y) { if (x.s > y.s) return -1; if (x.s < y.s) { return 1 } else return 0 }", "(a, b) => { if (a.a < b.a) return -1 }", "(a, b) => { if (a.a < b.a) return; return -1 }",
		"(a, b) => rank(a) - rank(b) || (a.no?.x ?? a.b) - (b.no?.x ?? b.b)", "(a, b) => a.list.reduce((sum, n) => sum + n) - b.list.reduce((sum, n) => sum + n)",
		"(a, b) => Object.keys({a}).join().localeCompare(Object.keys({b}).join())", "function (a, b) { return arguments[0].a * a.b - arguments[0].a * b.b }",
		"(a, b) => a.i - b.i || a.no.x - b.no.x", "(a, b) => /a/i.test(a.s) - /a/i.test(b.s)", "(a: any, b: any): number => a[`a`] - b[`a`]",
	} {
		cases = append(cases, returns{rows + "const named = " + comparator + ", order = (sorted) => sorted.map((row) => row.i).join();" +
			"order(rows.toSorted(named)) === order([...rows].sort(" + comparator + "))", "true"})
	}
	checkResults(t, append(cases,
		returns{"let reads = 0; const key = (n) => (reads++, n * 7 % 100); Array.from({length: 100}, (_, i) => i).sort((a, b) => key(a) - key(b)); reads", "100"},
		returns{"String.prototype.localeCompare = function (other) { return this < other ? 1 : -1 }; ['a', 'b'].sort((a, b) => a.localeCompare(b))", `["b","a"]`},
		returns{"({sort: (compare) => compare(1, 3)}).sort((a, b) => a - b)", "-2"},
		returns{"[[4, 3], [2, 1]].sort((a, b) => a.sort((x, y) => x - y)[0] - b.sort((x, y) => x - y)[0])", "[[1,2],[3,4]]"},
	))
	checkFailures(t, []fails{{"[{}, {}].sort((a, b) =>\n a.no.x - b.no.x)", "TypeError", "'x'", 2}})
}
