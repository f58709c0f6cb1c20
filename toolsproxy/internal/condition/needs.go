package condition

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unique"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Each narrow answer saves a rule like args.repo == "web" && args.id == 7, so one tool can have
// hundreds. This file rules out most of them by comparing two numbers, with no evaluation.

// A need is a value that an argument must have for a condition to hold.
type need struct {
	argument unique.Handle[string]
	key      key
}

// A key stands for a value that can be read in one way only. Two of one kind that differ are surely unequal.
type key struct {
	kind byte // 0 for any other value
	hash uint64
}

var seed = maphash.MakeSeed()

func keyOf(v ref.Val) key {
	switch v := v.(type) {
	case types.Int:
		return key{'n', uint64(v)}
	case types.String:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil && strconv.FormatInt(n, 10) == string(v) {
			return key{'n', uint64(n)}
		}
		folded := foldText(string(v))
		if _, err := strconv.ParseFloat(folded, 64); err != nil && !strings.Contains(folded, ",") {
			return key{'t', maphash.String(seed, folded)}
		}
	}
	return key{}
}

func needsOf(e ast.Expr) []need {
	switch call := e.AsCall(); call.FunctionName() {
	case operators.LogicalAnd:
		return append(needsOf(call.Args()[0]), needsOf(call.Args()[1])...)
	case operators.Equals:
		left, right := call.Args()[0], call.Args()[1]
		if name, ok := argumentOf(left); ok && !left.AsSelect().IsTestOnly() && right.Kind() == ast.LiteralKind {
			return []need{{unique.Make(name), keyOf(right.AsLiteral())}}
		}
	}
	return nil
}

// Pack moves the needs of some conditions together, since a walk over them spends most of its time waiting for memory.
func Pack(conditions []Condition) {
	var all []need
	for _, c := range conditions {
		all = append(all, c.needs...)
	}
	for i, c := range conditions {
		conditions[i].needs, all = slices.Clip(all[:len(c.needs)]), all[len(c.needs):]
	}
}

func (c *Condition) rulesOut(call *Call) bool {
	for _, need := range c.needs {
		if given := call.keyOf(need.argument); given.kind != 0 && given.kind == need.key.kind && given.hash != need.key.hash {
			return true
		}
	}
	return false
}

func (call *Call) keyOf(argument unique.Handle[string]) key {
	for _, known := range call.keys {
		if known.argument == argument {
			return known.key
		}
	}
	var found key
	if args, ok := call.arguments().(*object); ok {
		found = keyOf(args.Get(types.String(argument.Value())))
	}
	call.keys = append(call.keys, need{argument, found})
	return found
}
