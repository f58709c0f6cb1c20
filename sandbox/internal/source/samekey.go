package source

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// isSameKey reports whether x uses the variable inX, and y is x with inY in its place. It refuses an
// expression that changes a variable or a property, or that would mean something else in a function of its own.
func isSameKey(x, y ast.Expression, inX, inY unistring.String) bool {
	m := keyMatch{inX: inX, inY: inY}
	return m.same(reflect.ValueOf(x), reflect.ValueOf(y)) && m.used
}

type keyMatch struct {
	inX, inY unistring.String
	used     bool
}

func (m *keyMatch) same(x, y reflect.Value) bool {
	if !x.IsValid() || !y.IsValid() || x.Type() != y.Type() {
		return !x.IsValid() && !y.IsValid()
	}
	switch x.Kind() {
	case reflect.Interface, reflect.Pointer:
		return m.same(x.Elem(), y.Elem())
	case reflect.Slice:
		return x.Len() == y.Len() && m.all(x.Len(), x.Index, y.Index)
	case reflect.Struct:
		return x.Type().PkgPath() == astPackage && m.sameNode(x, y)
	default:
		return x.Type() == reflect.TypeFor[file.Idx]() || x.Equal(y)
	}
}

func (m *keyMatch) all(count int, x, y func(int) reflect.Value) bool {
	for i := range count {
		if !m.same(x(i), y(i)) {
			return false
		}
	}
	return true
}

func (m *keyMatch) sameNode(x, y reflect.Value) bool {
	switch node := x.Addr().Interface().(type) {
	case *ast.Identifier:
		other := y.Addr().Interface().(*ast.Identifier)
		if node.Name == m.inX {
			m.used = true
			return other.Name == m.inY
		}
		return node.Name == other.Name && node.Name != m.inY && node.Name != "arguments" && node.Name != "eval"
	case *ast.DotExpression: // a property's name is no variable
		other := y.Addr().Interface().(*ast.DotExpression)
		return node.Identifier.Name == other.Identifier.Name && m.same(reflect.ValueOf(node.Left), reflect.ValueOf(other.Left))
	case *ast.UnaryExpression:
		if node.Operator == token.INCREMENT || node.Operator == token.DECREMENT || node.Operator == token.DELETE {
			return false
		}
	case *ast.BinaryExpression, *ast.ConditionalExpression, *ast.BracketExpression, *ast.CallExpression, *ast.NewExpression,
		*ast.OptionalChain, *ast.Optional, *ast.ArrayLiteral, *ast.TemplateLiteral, *ast.TemplateElement,
		*ast.StringLiteral, *ast.NumberLiteral, *ast.BooleanLiteral, *ast.NullLiteral, *ast.RegExpLiteral,
		*ast.ArrowFunctionLiteral, *ast.ParameterList, *ast.Binding, *ast.ExpressionBody:
	default:
		return false
	}
	return m.all(x.NumField(), x.Field, y.Field)
}
