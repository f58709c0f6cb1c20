package source

import (
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// KeysFunction is the name of a global that compiled programs call, with a comparator and then a Rule
// and a key function for each of its terms. It must return the comparator. No script can spell the name.
const KeysFunction = "<keys>"

// A Reading is how a term of a comparator reads its two keys.
type Reading byte

// The readings.
const (
	AsNumber Reading = 'n' // a - b
	AsValue  Reading = 'v' // a < b
	AsLocale Reading = 'l' // a.localeCompare(b)
)

// A Rule is a Reading, and then the sign of the term, as -, 0 or +, when the first
// item's key is less than the second's, when it is equal, and when it is greater.
type Rule string

// Reading returns how the keys are read.
func (r Rule) Reading() Reading { return Reading(r[0]) }

// Sign returns the term's sign, given how the keys compare: -1, 0 or 1.
func (r Rule) Sign(order int) int { return strings.IndexByte(signs, r[2+order]) - 1 }

const signs = "-0+"

// markComparators tells sort which keys a comparator compares, as in (a, b) => f(a) - f(b) || g(b) - g(a).
// It can then work out each key once, and not in each of the item's many comparisons. The standard
// leaves open when a comparator is called and how often, so no correct script can tell.
func markComparators(tree *ast.Program, code string) {
	if !strings.Contains(code, ".sort(") && !strings.Contains(code, ".toSorted(") {
		return
	}
	walk(tree, func(node ast.Node) bool {
		if call, ok := node.(*ast.CallExpression); ok && len(call.ArgumentList) == 1 && isMethod(call, "sort", "toSorted") {
			if keys := keysOf(call.ArgumentList[0]); keys != nil {
				call.ArgumentList[0] = passThrough(KeysFunction, call.ArgumentList[0], keys...)
			}
		}
		return true
	})
}

// A comparator is a function of two items, being read.
type comparator struct {
	first, second unistring.String // its parameters
	keys          []ast.Expression // a rule and a key function for each term so far
}

// keysOf returns the further arguments of KeysFunction, or nil unless e is a comparator made only of terms that compare keys.
func keysOf(e ast.Expression) []ast.Expression {
	var parameters *ast.ParameterList
	var body ast.Node
	switch f := e.(type) {
	case *ast.ArrowFunctionLiteral:
		if !f.Async {
			parameters, body = f.ParameterList, f.Body
		}
	case *ast.FunctionLiteral:
		if !f.Async && !f.Generator && f.Name == nil {
			parameters, body = f.ParameterList, f.Body
		}
	}
	if parameters == nil || len(parameters.List) != 2 || parameters.Rest != nil {
		return nil
	}
	c := comparator{first: plainName(parameters.List[0]), second: plainName(parameters.List[1])}
	if c.first == "" || c.second == "" || c.first == c.second || !c.addTerms(returned(body)) {
		return nil
	}
	return c.keys
}

func plainName(parameter *ast.Binding) unistring.String {
	if name, ok := parameter.Target.(*ast.Identifier); ok && parameter.Initializer == nil {
		return name.Name
	}
	return ""
}

// returned gives what a function's body returns as one expression, or nil if the body does more than choose what to return.
func returned(body ast.Node) ast.Expression {
	switch body := body.(type) {
	case *ast.ExpressionBody:
		return body.Expression
	case *ast.ReturnStatement:
		return body.Argument
	case *ast.IfStatement:
		return &ast.ConditionalExpression{Test: body.Test, Consequent: returned(body.Consequent), Alternate: returned(body.Alternate)}
	case *ast.BlockStatement:
		if len(body.List) == 1 {
			return returned(body.List[0])
		}
		if len(body.List) > 1 {
			if first, ok := body.List[0].(*ast.IfStatement); ok && first.Alternate == nil {
				return returned(&ast.IfStatement{Test: first.Test, Consequent: first.Consequent, Alternate: &ast.BlockStatement{List: body.List[1:]}})
			}
		}
	}
	return nil
}

func (c *comparator) addTerms(e ast.Expression) bool {
	switch e := e.(type) {
	case *ast.BinaryExpression:
		if e.Operator == token.LOGICAL_OR {
			return c.addTerms(e.Left) && c.addTerms(e.Right)
		}
		return e.Operator == token.MINUS && c.addDifference(AsNumber, e.Left, e.Right)
	case *ast.CallExpression:
		return isMethod(e, "localeCompare") && len(e.ArgumentList) == 1 && c.addDifference(AsLocale, e.Callee.(*ast.DotExpression).Left, e.ArgumentList[0])
	case *ast.ConditionalExpression:
		return c.addChoice(e)
	}
	return false
}

// keyOf returns whichever of two operands is the first item's key, if the other is the same key of the second.
func (c *comparator) keyOf(left, right ast.Expression) (key ast.Expression, direction int) {
	switch {
	case isSameKey(left, right, c.first, c.second):
		return left, 1
	case isSameKey(right, left, c.first, c.second):
		return right, -1
	}
	return nil, 0
}

func (c *comparator) addDifference(reading Reading, left, right ast.Expression) bool {
	key, direction := c.keyOf(left, right)
	return key != nil && c.add(key, []byte{byte(reading), signs[1-direction], '0', signs[1+direction]})
}

// addChoice adds a term such as a.x < b.x ? -1 : a.x > b.x ? 1 : 0, by following it for each way that the keys can compare.
func (c *comparator) addChoice(term *ast.ConditionalExpression) bool {
	rule := []byte{byte(AsValue)}
	var key ast.Expression
	for order := -1; order <= 1; order++ {
		var result ast.Expression = term
		for choice, more := term, true; more; choice, more = result.(*ast.ConditionalExpression) {
			test, ok := choice.Test.(*ast.BinaryExpression)
			if !ok {
				return false
			}
			tested, direction := c.keyOf(test.Left, test.Right)
			holds, known := relation(test.Operator, order*direction)
			if tested == nil || !known || key != nil && !isSameKey(key, tested, c.first, c.first) {
				return false
			}
			if key, result = tested, choice.Alternate; holds {
				result = choice.Consequent
			}
		}
		sign, ok := constantSign(result)
		if !ok {
			return false
		}
		rule = append(rule, signs[1+sign])
	}
	return c.add(key, rule)
}

func relation(operator token.Token, order int) (holds, known bool) {
	holds, known = map[token.Token]bool{
		token.LESS: order < 0, token.LESS_OR_EQUAL: order <= 0, token.GREATER: order > 0, token.GREATER_OR_EQUAL: order >= 0,
	}[operator]
	return holds, known
}

func constantSign(e ast.Expression) (sign int, ok bool) {
	switch e := e.(type) {
	case *ast.NumberLiteral:
		n, ok := e.Value.(int64)
		return int(min(n, 1)), ok
	case *ast.UnaryExpression:
		sign, ok := constantSign(e.Operand)
		return -sign, ok && e.Operator == token.MINUS
	}
	return 0, false
}

func (c *comparator) add(key ast.Expression, rule []byte) bool {
	at := key.Idx0()
	item := &ast.Binding{Target: &ast.Identifier{Name: c.first, Idx: at}}
	c.keys = append(c.keys,
		&ast.StringLiteral{Idx: at, Value: unistring.String(rule)},
		&ast.ArrowFunctionLiteral{Start: at, End: at, ParameterList: &ast.ParameterList{Opening: at, List: []*ast.Binding{item}, Closing: at}, Body: &ast.ExpressionBody{Expression: key}})
	return true
}
