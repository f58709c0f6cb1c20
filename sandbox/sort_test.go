package sandbox_test

import (
	"testing"

	"github.com/dotcall/dotcall/sandbox"
)

// Wrapping a comparator hides its shape, so the wrapped one shows what the order must be.
func TestSortingByKeyGivesTheComparatorsOrder(t *testing.T) {
	const code = `
		let seed = 1, outer = {n: 3}, differences = [];
		const next = () => (seed = seed * 16807 % 2147483647) % 40 - 20;
		const list = make => Array.from({length: 500}, (_, i) => make(next(), i));
		const outcome = (items, f) => { try { return JSON.stringify(items.toSorted(f)) } catch (e) { return e.name } };
		const lists = [
			list(n => n / 2), list(n => n % 7 ? n : n < 0 ? -Infinity : Infinity), list(n => n ? n : NaN), list(String), list(BigInt),
			list((n, i) => ({n, i, deep: {n}})), list((n, i) => ({n: n ? n : undefined, i})), list((n, i) => n ? {n, i} : null),
			list((n, i) => ({n: new Date(n), i})),
		];
		for (const f of [
			(a, b) => a - b, (a, b) => b - a, (x, y) => { return y.n - x.n }, function (a, b) { return a.deep.n - b.deep.n },
			(a, b) => a.length - b.length, (a, b) => a.n - b.i, (a, b) => a.n - outer.n, (a, b) => a - a, (a, b) => a + b,
			(a, b) => { a - b }, async (a, b) => a - b, function* (a, b) { return a - b }, (a, b = 1) => a - b, ({n}, b) => n - b,
			((a, b) => a - b).bind(null, 0), Math.max,
		]) {
			for (const [i, items] of lists.entries()) {
				if (outcome(items, f) !== outcome(items, (a, b) => f(a, b))) differences.push(f + " on list " + i);
			}
		}
		return differences`
	value, err := shared.Run(t.Context(), sandbox.Script{Code: code}, &host{})
	if err != nil || string(value.JSON) != "[]" {
		t.Errorf("got %s, %v", value.JSON, err)
	}
}
