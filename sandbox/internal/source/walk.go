package source

import (
	"reflect"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"
)

// walk calls visit for root and the nodes under it, except those under a node
// for which visit returns false. goja has no such function, and reflection
// covers node types that it adds later.
func walk(root ast.Node, visit func(ast.Node) bool) { walkValue(reflect.ValueOf(root), visit) }

var astPackage = reflect.TypeFor[ast.Program]().PkgPath()

func walkValue(v reflect.Value, visit func(ast.Node) bool) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		walkValue(v.Elem(), visit)
	case reflect.Slice:
		// A function lists its var declarations again, beside its body.
		if v.Type() != reflect.TypeFor[[]*ast.VariableDeclaration]() {
			for i := range v.Len() {
				walkValue(v.Index(i), visit)
			}
		}
	case reflect.Struct:
		if v.Type().PkgPath() != astPackage {
			return
		}
		if node, ok := v.Addr().Interface().(ast.Node); ok && !visit(node) {
			return
		}
		for i := range v.NumField() {
			walkValue(v.Field(i), visit)
		}
	default:
	}
}

// isMethod reports whether a call is of a method with one of the names.
func isMethod(call *ast.CallExpression, names ...unistring.String) bool {
	method, ok := call.Callee.(*ast.DotExpression)
	return ok && slices.Contains(names, method.Identifier.Name)
}

// passThrough returns a call of a global function with e as its first argument.
func passThrough(function unistring.String, e ast.Expression, more ...ast.Expression) ast.Expression {
	return &ast.CallExpression{
		Callee:          &ast.Identifier{Name: function, Idx: e.Idx0()},
		LeftParenthesis: e.Idx0(), ArgumentList: append([]ast.Expression{e}, more...), RightParenthesis: e.Idx0(),
	}
}
