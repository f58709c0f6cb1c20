package condition

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"golang.org/x/text/unicode/norm"
)

// In plain CEL, "Infra", ["infra"] and "infra" simply differ, and so do "5" and 5. An
// API may take each pair for the same, so a script could spell its way round a deny. These
// comparisons stand in for CEL's. They give an error unless every reading gives one answer.
var ours = map[string]func(a, b ref.Val) ref.Val{
	operators.Equals:        equal,
	operators.NotEquals:     func(a, b ref.Val) ref.Val { return not(equal(a, b)) },
	operators.In:            isIn,
	operators.Less:          ordered(-1),
	operators.LessEquals:    ordered(-1, 0),
	operators.Greater:       ordered(1),
	operators.GreaterEquals: ordered(0, 1),
	overloads.StartsWith:    textual(strings.HasPrefix, true),
	overloads.EndsWith:      textual(strings.HasSuffix, true),
	overloads.Contains:      textual(strings.Contains, false),
	overloads.Matches:       matches,
}

// ourPrefix makes a name that no condition can write.
const ourPrefix = "@dotcall"

func comparisons() (options []cel.EnvOption) {
	for name, compare := range ours {
		options = append(options, cel.Function(ourPrefix+name,
			cel.Overload(ourPrefix+name, []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.BinaryBinding(compare))))
	}
	for name, work := range arithmetic {
		options = append(options, cel.Function(ourPrefix+name,
			cel.Overload(ourPrefix+name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(work))))
	}
	return options
}

func useOurComparison(e ast.Expr) {
	if call := e.AsCall(); e.Kind() == ast.CallKind && (ours[call.FunctionName()] != nil || arithmetic[call.FunctionName()] != nil) {
		args := call.Args()
		if len(args) == 2 && strings.HasPrefix(args[0].AsIdent(), "@") { // what a macro collects in
			return
		}
		if call.IsMemberFunction() {
			args = append([]ast.Expr{call.Target()}, args...)
		}
		e.SetKindCase(ast.NewExprFactory().NewCall(e.ID(), ourPrefix+call.FunctionName(), args...))
	}
}

// comparisonCost charges our comparisons by size, as CEL does its own.
type comparisonCost struct{}

func (comparisonCost) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	if !strings.HasPrefix(function, ourPrefix) {
		return nil
	}
	total := uint64(1)
	for _, arg := range args {
		if text, ok := arg.(types.String); ok {
			total += uint64(len(text)) / 50
		} else if list, ok := arg.(traits.Sizer); ok {
			total += uint64(list.Size().(types.Int))
		}
	}
	return &total
}

func not(v ref.Val) ref.Val {
	if b, ok := v.(types.Bool); ok {
		return !b
	}
	return v
}

func isNumber(v ref.Val) bool {
	return v.Type() == types.IntType || v.Type() == types.UintType || v.Type() == types.DoubleType
}

// asOther reads text as the number or boolean that it is compared with, if that is written in the one plain way.
func asOther(v, other ref.Val) ref.Val {
	text, isText := v.(types.String)
	switch {
	case isText && other.Type() == types.BoolType && (text == "true" || text == "false"):
		return types.Bool(text == "true")
	case isText && isNumber(other) && plainNumber(string(text)):
		return number(string(text))
	}
	return v
}

func plainNumber(text string) bool {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	digits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	return digits(whole) && (whole == "0" || whole[0] != '0') && (!hasPoint || digits(fraction))
}

func equal(a, b ref.Val) ref.Val {
	a, b = asOther(a, b), asOther(b, a)
	switch {
	case a == types.NullValue || b == types.NullValue:
		return types.Bool(a == b)
	case isNumber(a) && isNumber(b):
		return a.Equal(b)
	case a.Type() != b.Type():
		return types.NewErr("it compares a %s with a %s", a.Type().TypeName(), b.Type().TypeName())
	}
	switch a := a.(type) {
	case types.String:
		x, y := string(a), string(b.(types.String))
		if x != y && (mayMean(x, y) || mayMean(y, x)) {
			return errSpelling()
		}
		return types.Bool(x == y)
	case traits.Lister:
		return equalParts(a, b.(traits.Lister))
	case traits.Mapper:
		return equalParts(a, b.(traits.Mapper))
	}
	return a.Equal(b)
}

func errSpelling() ref.Val { return types.NewErr("two values differ only in how they are written") }

// mayMean reports whether an API may read one text as the other, or as a list with the other in it.
func mayMean(text, other string) bool {
	wanted := foldText(other)
	number, err := strconv.ParseFloat(wanted, 64)
	same := func(part string) bool {
		if part = strings.TrimSpace(part); part == wanted || err != nil {
			return part == wanted
		}
		n, err := strconv.ParseFloat(part, 64)
		return err == nil && n == number && (!plainNumber(part) || !plainNumber(wanted) || strings.Contains(part+wanted, ".")) // long ids round to one float
	}
	folded := foldText(text)
	return same(folded) || wanted != "" && slices.ContainsFunc(strings.Split(folded, ","), same)
}

func foldText(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, strings.TrimSpace(norm.NFKC.String(text)))
}

// A container is a list or a map.
type container interface {
	traits.Indexer
	traits.Iterable
	traits.Sizer
}

func equalParts(a, b container) ref.Val {
	if a.Size() != b.Size() {
		return types.False
	}
	var result ref.Val = types.True
	_, isList := a.(traits.Lister)
	for i, keys := 0, a.Iterator(); keys.HasNext() == types.True; i++ {
		key := keys.Next()
		if isList {
			key = types.Int(i)
		}
		x, y := a.Get(key), b.Get(key)
		switch same := equalOrError(x, y); {
		case same == types.False:
			return same
		case same != types.True:
			result = same
		}
	}
	return result
}

func equalOrError(a, b ref.Val) ref.Val {
	for _, v := range []ref.Val{a, b} {
		if types.IsError(v) {
			return v
		}
	}
	return equal(a, b)
}

func isIn(item, within ref.Val) ref.Val {
	var result ref.Val = types.False
	switch within := within.(type) {
	case *object:
		return within.Contains(item)
	case traits.Iterable: // a list, or the keys of a map that the condition wrote out
		for items := within.Iterator(); items.HasNext() == types.True; {
			switch same := equal(item, items.Next()); {
			case same == types.True:
				return same
			case same != types.False:
				result = same
			}
		}
		return result
	}
	return types.NoSuchOverloadErr()
}

// ordered returns a comparison that holds for some of the results -1, 0 and 1.
func ordered(holds ...types.Int) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		comparer, ok := asOther(a, b).(traits.Comparer)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		result := comparer.Compare(asOther(b, a))
		if order, ok := result.(types.Int); ok {
			return types.Bool(slices.Contains(holds, order))
		}
		return result
	}
}
