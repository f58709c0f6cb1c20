package source

import (
	"strings"

	"github.com/dop251/goja/ast"
)

// SubjectFunction is the name of a global that compiled programs call. It must
// return its argument, or a string equal to it. No script can spell the name.
const SubjectFunction = "<subject>"

// markSubjects turns x.exec(text) and x.test(text) into x.exec(<subject>(text)),
// so that the runtime sees what a regular expression is about to search.
func markSubjects(tree *ast.Program, code string) {
	if !strings.Contains(code, ".exec(") && !strings.Contains(code, ".test(") {
		return
	}
	walk(tree, func(node ast.Node) bool {
		call, ok := node.(*ast.CallExpression)
		if !ok || len(call.ArgumentList) != 1 {
			return true
		}
		if _, spreads := call.ArgumentList[0].(*ast.SpreadElement); !spreads && isMethod(call, "exec", "test") {
			call.ArgumentList[0] = passThrough(SubjectFunction, call.ArgumentList[0])
		}
		return true
	})
}
