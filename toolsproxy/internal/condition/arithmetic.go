package condition

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// CEL's own arithmetic doesn't mix whole numbers with others, and JSON doesn't tell them apart.
var arithmetic = map[string]func(a, b ref.Val) ref.Val{
	operators.Add:      mixed(traits.Adder.Add, false),
	operators.Subtract: mixed(traits.Subtractor.Subtract, false),
	operators.Multiply: mixed(traits.Multiplier.Multiply, false),
	operators.Divide:   mixed(traits.Divider.Divide, true),
}

func mixed[T any](work func(T, ref.Val) ref.Val, neverWhole bool) func(a, b ref.Val) ref.Val {
	return func(a, b ref.Val) ref.Val {
		if isNumber(a) && isNumber(b) && (neverWhole || a.Type() != b.Type()) {
			a, b = a.ConvertToType(types.DoubleType), b.ConvertToType(types.DoubleType)
		}
		if left, ok := a.(T); ok {
			return work(left, b)
		}
		return types.NoSuchOverloadErr()
	}
}
