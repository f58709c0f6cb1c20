package globals

import (
	"math/big"
	"slices"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
)

// shortRun is the length up to which sorting by insertion is quickest.
const shortRun = 8

// installSort replaces goja's sort, which merges in place and so makes many more
// comparisons, each a call into the script.
func (l *loader) installSort() {
	realm := l.Realm
	var marked []goja.Value // the comparator that is about to be passed, and its keys
	realm.Constant(source.KeysFunction, realm.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		marked = slices.Clone(call.Arguments)
		return marked[0]
	}))
	sortedItems := func(call goja.FunctionCall) ([]goja.Value, bool) {
		if marked == nil || marked[0] != call.Argument(0) {
			return l.sortedItems(call, nil)
		}
		return l.sortedItems(call, marked[1:])
	}
	proto := realm.VM.NewArray().Prototype()
	realm.Wrap(proto, "sort", func(builtIn jsvalue.Native, call goja.FunctionCall) goja.Value {
		items, ok := sortedItems(call)
		if !ok {
			return builtIn(acceptBigInt(realm, call))
		}
		for i, item := range items {
			setItem(call.This.(*goja.Object), int64(i), item)
		}
		return call.This
	})
	realm.Wrap(proto, "toSorted", func(builtIn jsvalue.Native, call goja.FunctionCall) goja.Value {
		items, ok := sortedItems(call)
		if !ok {
			return builtIn(acceptBigInt(realm, call))
		}
		sorted := realm.VM.NewArray()
		for i, item := range items {
			setItem(sorted, int64(i), item)
		}
		return sorted
	})
}

// order reads a comparator's result. The standard refuses a BigInt, but large ids
// arrive as BigInt, and a script that subtracts them can mean only one thing.
func order(result goja.Value) float64 {
	if goja.IsBigInt(result) {
		return float64(result.Export().(*big.Int).Sign())
	}
	return result.ToFloat()
}

// acceptBigInt returns a call of goja's own sort whose comparator goes through order.
func acceptBigInt(realm *jsvalue.Realm, call goja.FunctionCall) goja.FunctionCall {
	if compare := jsvalue.Func(call.Argument(0)); compare != nil {
		call.Arguments = []goja.Value{realm.VM.ToValue(func(pair goja.FunctionCall) goja.Value { return realm.VM.ToValue(order(compare(pair))) })}
	}
	return call
}

// sortedItems returns the items of an array in a comparator's order. It leaves
// other calls to goja, including those on an array with holes or undefined,
// which the standard orders specially.
func (l *loader) sortedItems(call goja.FunctionCall, marks []goja.Value) (items []goja.Value, ok bool) {
	array, ok := call.This.(*goja.Object)
	compare := jsvalue.Func(call.Argument(0))
	if !ok || array.ClassName() != "Array" || compare == nil {
		return nil, false
	}
	for i := range jsvalue.Length(array) {
		item := jsvalue.Item(array, i)
		if goja.IsUndefined(item) {
			return nil, false
		}
		items = append(items, item)
	}
	pair := goja.FunctionCall{This: goja.Undefined(), Arguments: make([]goja.Value, 2)}
	terms := l.newTerms(marks, len(items))
	places := make([]int, len(items))
	for i := range places {
		places[i] = i
	}
	// Like V8, ask whether the later item goes first: comparators that never
	// return 0, such as a < b ? -1 : 1, then give the same order as there.
	mergeSort(places, make([]int, len(items)/2+1), func(later, earlier int) bool {
		if sign, known := compareByKeys(terms, items, later, earlier); known {
			return sign < 0
		}
		pair.Arguments[0], pair.Arguments[1] = items[later], items[earlier]
		return order(compare(pair)) < 0
	})
	sorted := make([]goja.Value, len(items))
	for i, place := range places {
		sorted[i] = items[place]
	}
	return sorted, true
}

// mergeSort is stable. scratch holds at least half of items.
func mergeSort(items, scratch []int, before func(later, earlier int) bool) {
	if len(items) <= shortRun {
		insertionSort(items, before)
		return
	}
	middle := len(items) / 2
	mergeSort(items[:middle], scratch, before)
	mergeSort(items[middle:], scratch, before)
	if !before(items[middle], items[middle-1]) {
		return
	}
	left, right := scratch[:copy(scratch, items[:middle])], items[middle:]
	out := 0
	for ; len(left) > 0 && len(right) > 0; out++ {
		if before(right[0], left[0]) {
			items[out], right = right[0], right[1:]
		} else {
			items[out], left = left[0], left[1:]
		}
	}
	copy(items[out:], left)
}

func insertionSort(items []int, before func(later, earlier int) bool) {
	for i := 1; i < len(items); i++ {
		item, low, high := items[i], 0, i
		for low < high {
			if middle := (low + high) / 2; before(item, items[middle]) {
				high = middle
			} else {
				low = middle + 1
			}
		}
		copy(items[low+1:i+1], items[low:i])
		items[low] = item
	}
}
