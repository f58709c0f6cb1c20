package globals

import (
	"math"
	"slices"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

// Most comparators subtract one number from another, like (a, b) => b.stars - a.stars.
// Reading each item's number once gives the same order, and saves a call into the
// script for every comparison. The standard leaves open when a comparator is called.

// A sortKey is what such a comparator orders by.
type sortKey struct {
	path []string // from an item to its number
	sign float64  // -1 for descending
}

// sortByKey sorts items if the comparator has a key, and every item a number there.
func sortByKey(vm *goja.Runtime, items []goja.Value, comparator goja.Value) bool {
	const worthParsing = 100
	if len(items) < worthParsing {
		return false
	}
	key, ok := keyOf(comparator.String())
	if !ok {
		return false
	}
	type keyed struct {
		number float64
		index  int
	}
	order := make([]keyed, len(items))
	for i, value := range items {
		for _, name := range key.path {
			if value == nil || goja.IsNull(value) || goja.IsUndefined(value) {
				return false // the comparator will throw, at its own line
			}
			value = value.ToObject(vm).Get(name)
		}
		if value == nil || !goja.IsNumber(value) || math.IsNaN(value.ToFloat()) {
			return false
		}
		order[i] = keyed{key.sign * value.ToFloat(), i}
	}
	mergeSort(order, make([]keyed, len(order)/2+1), func(later, earlier keyed) bool { return later.number < earlier.number })
	unsorted := slices.Clone(items)
	for i, item := range order {
		items[i] = unsorted[item.index]
	}
	return true
}

func keyOf(source string) (sortKey, bool) {
	const longest = 500
	if len(source) > longest {
		return sortKey{}, false
	}
	program, err := parser.ParseFile(nil, "", "("+source+")", 0, parser.WithDisableSourceMaps)
	if err != nil || len(program.Body) != 1 {
		return sortKey{}, false
	}
	first, second, value := comparatorParts(program.Body[0])
	difference, ok := value.(*ast.BinaryExpression)
	if !ok || difference.Operator != token.MINUS || first == "" || second == "" || first == second {
		return sortKey{}, false
	}
	left, right := memberPath(difference.Left), memberPath(difference.Right)
	switch {
	case left == nil || right == nil || !slices.Equal(left[1:], right[1:]):
	case left[0] == first && right[0] == second:
		return sortKey{left[1:], 1}, true
	case left[0] == second && right[0] == first:
		return sortKey{left[1:], -1}, true
	}
	return sortKey{}, false
}

// comparatorParts takes apart a plain function of two parameters that only returns a value.
func comparatorParts(statement ast.Statement) (first, second string, value ast.Expression) {
	var params *ast.ParameterList
	var body ast.Node
	if expression, ok := statement.(*ast.ExpressionStatement); ok {
		if f, ok := expression.Expression.(*ast.ArrowFunctionLiteral); ok && !f.Async {
			params, body = f.ParameterList, f.Body
		} else if f, ok := expression.Expression.(*ast.FunctionLiteral); ok && !f.Async && !f.Generator {
			params, body = f.ParameterList, f.Body
		}
	}
	if params == nil || len(params.List) != 2 || params.Rest != nil {
		return "", "", nil
	}
	if concise, ok := body.(*ast.ExpressionBody); ok {
		value = concise.Expression
	} else if block, ok := body.(*ast.BlockStatement); ok && len(block.List) == 1 {
		if returned, ok := block.List[0].(*ast.ReturnStatement); ok {
			value = returned.Argument
		}
	}
	return plainName(params.List[0]), plainName(params.List[1]), value
}

func plainName(param *ast.Binding) string {
	if name, ok := param.Target.(*ast.Identifier); ok && param.Initializer == nil {
		return name.Name.String()
	}
	return ""
}

// memberPath gives ["a", "b", "c"] for a.b.c, and nil for anything else.
func memberPath(e ast.Expression) []string {
	switch e := e.(type) {
	case *ast.Identifier:
		return []string{e.Name.String()}
	case *ast.DotExpression:
		if path := memberPath(e.Left); path != nil {
			return append(path, e.Identifier.Name.String())
		}
	}
	return nil
}
