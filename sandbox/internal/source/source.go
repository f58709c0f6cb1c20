// Package source compiles a script's text into a goja program.
//
// The code becomes the body of an async function, and every change keeps its
// lines where they were. goja parses it first, since that is far quicker; esbuild
// is for TypeScript and for syntax that goja lacks.
package source

import (
	"bytes"
	"errors"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
	"github.com/go-sourcemap/sourcemap"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// Name is the file name that positions in the script's own code have.
const Name = "script"

const (
	opening = "(async function () {"
	closing = "\n})"
)

// Compile returns a program whose value is an async function that runs the code.
func Compile(code string) (*goja.Program, *wire.Failure) {
	code = unwrap(code)
	program, failure := compileBody(code)
	if failure != nil && strings.HasSuffix(strings.TrimRight(code, "; \t\r\n"), "}") {
		// An object literal or a function with no name is only an expression.
		if program, again := compileBody("(" + strings.TrimRight(code, "; \t\r\n") + ")"); again == nil {
			return program, nil
		}
	}
	return program, failure
}

func compileBody(code string) (*goja.Program, *wire.Failure) {
	if !mayHaveTypeArguments(code) {
		if tree, err := parse(Name, opening+code+closing, nil); err == nil {
			if program, err := compile(tree, code); err == nil {
				return program, nil
			}
		}
	}
	tree, failure := parseTranspiled(code)
	if failure != nil {
		return nil, failure
	}
	program, err := compile(tree, code)
	if err != nil {
		return nil, syntaxFailure(err)
	}
	return program, nil
}

// parseTranspiled reads the code as TypeScript, unless it is also JavaScript
// with another meaning that makes sense.
func parseTranspiled(code string) (*ast.Program, *wire.Failure) {
	typed, failure := transpile(code, api.LoaderTS)
	if strings.Contains(code, "<") {
		plain, invalid := transpile(code, api.LoaderJS)
		if invalid == nil && !bytes.Equal(plain.Code, typed.Code) {
			if tree, invalid := parseOutput(plain); failure != nil || invalid == nil && readAsJavaScript(tree) {
				return tree, invalid
			}
		}
	}
	if failure != nil {
		return nil, failure
	}
	return parseOutput(typed)
}

func parseOutput(output api.TransformResult) (*ast.Program, *wire.Failure) {
	positions, err := sourcemap.Parse("", output.Map)
	if err != nil {
		positions = nil // code with no statements has no mappings
	}
	tree, err := parse("transpiled", string(output.Code), positions)
	if err != nil {
		return nil, syntaxFailure(err)
	}
	return tree, nil
}

func parse(name, text string, positions *sourcemap.Consumer) (*ast.Program, error) {
	// With source maps on, a comment in the code could make goja read a file.
	tree, err := parser.ParseFile(nil, name, text, 0, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	tree.File.SetSourceMap(positions)
	if wrapperBody(tree) == nil || positions == nil && len(tree.Body) > 1 {
		return nil, errors.New(`a "}" has no "{" to close`)
	}
	return tree, nil
}

func compile(tree *ast.Program, code string) (*goja.Program, error) {
	returnLastValue(wrapperBody(tree), code)
	markSubjects(tree, code)
	markComparators(tree, code)
	return goja.CompileAST(tree, false)
}

// wrapperBody finds the function around the code. esbuild's helpers may precede it.
func wrapperBody(tree *ast.Program) *ast.BlockStatement {
	if len(tree.Body) == 0 {
		return nil
	}
	if statement, ok := tree.Body[len(tree.Body)-1].(*ast.ExpressionStatement); ok {
		if function, ok := statement.Expression.(*ast.FunctionLiteral); ok {
			return function.Body
		}
	}
	return nil
}

// syntaxFailure reports code that esbuild took and goja didn't.
func syntaxFailure(err error) *wire.Failure {
	failure := &wire.Failure{Name: "SyntaxError", Message: err.Error()}
	if syntax, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok {
		failure.Message = syntax.Message
		if syntax.File != nil {
			failure.Line = syntax.File.Position(syntax.Offset).Line
		}
	}
	return failure
}

// unwrap blanks what surrounds code: a byte order mark, a #! line, or a
// Markdown fence and any prose after it.
func unwrap(code string) string {
	code = strings.TrimPrefix(code, "\uFEFF")
	if strings.HasPrefix(code, "#!") {
		return "//" + code[2:]
	}
	trimmed := strings.TrimSpace(code)
	if !strings.HasPrefix(trimmed, "```") && !strings.HasPrefix(trimmed, "~~~") {
		return code
	}
	fence := trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
	before, inside, _ := strings.Cut(code, fence)
	if end := strings.LastIndex(inside, fence); end >= 0 && closesFence(inside[:end], inside[end+len(fence):]) {
		inside = inside[:end]
	}
	language := inside[:len(inside)-len(strings.TrimLeft(inside, " \t"))]
	if end := strings.IndexAny(inside[len(language):], " \t\r\n"); end > 0 {
		switch word := inside[len(language):][:end]; strings.ToLower(word) {
		case "js", "javascript", "mjs", "jsx", "node", "ts", "typescript", "tsx":
			language += word
		}
	}
	return before + inside[len(language):]
}

// closesFence tells a closing fence from one inside a string of unclosed code.
func closesFence(before, after string) bool {
	return strings.TrimSpace(after) == "" || strings.HasSuffix(before, "\n")
}
