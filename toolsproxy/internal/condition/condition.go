// Package condition evaluates the conditions of rules and tokens, which are CEL over one call.
//
// A condition has three results: it holds, it doesn't, or it can't be checked. Its
// user fails closed on the third. That is also the result wherever an API could read
// a value in another way than the condition does: see compare.go and values.go.
package condition

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/dotcall/dotcall/sources"
)

const (
	// MaxLength is the bytes of a condition. It also keeps a rule within what PostgreSQL can index.
	MaxLength = 2000
	// maxCost is about one unit for each step, and takes some tens of milliseconds.
	maxCost = 200_000

	recentSources = "recent.sources"
)

// environment is made on first use, so that a process without conditions doesn't pay for it.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	names := cel.ListType(cel.StringType)
	return cel.NewEnv(append(comparisons(),
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("tool", cel.StringType), cel.Variable("method", cel.StringType),
		cel.Variable("path", cel.StringType), cel.Variable("caller", cel.StringType), cel.Variable("person", cel.StringType),
		cel.Variable("run.writes", cel.DynType), cel.Variable("run.sources", names), cel.Variable(recentSources, names),
		cel.CrossTypeNumericComparisons(true), cel.EnableErrorOnBadPresenceTest(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals()),
	)...)
})

// A Condition is safe for concurrent use.
type Condition struct {
	program cel.Program
	broken  error
	needs   []need
	// Arguments lists the names that it reads from args.
	Arguments []string
}

// Compile checks a condition. Its error points to the place of the mistake.
func Compile(text string) (*Condition, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the condition has %d bytes, and the most is %d. Split it over several rules", len(text), MaxLength)
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		return nil, mistake(text, issues)
	}
	if kind := checked.OutputType().Kind(); kind != types.BoolKind && kind != types.DynKind {
		return nil, fmt.Errorf(`the condition gives a %s, and must give true or false, like args.repo == "web"`, checked.OutputType())
	}
	if estimate, err := env.EstimateCost(checked, noHints{}); err == nil && estimate.Min > maxCost {
		return nil, errors.New("the condition would pass its cost limit on every call. Nest fewer loops")
	}
	// It is checked as it was written, for the sake of the errors, and runs with our own comparisons.
	tree, _ := env.Parse(text)
	c := &Condition{needs: needsOf(tree.NativeRep().Expr())}
	ast.PostOrderVisit(tree.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if name, ok := argumentOf(e); ok && !slices.Contains(c.Arguments, name) {
			c.Arguments = append(c.Arguments, name)
		}
		useOurComparison(e)
	}))
	if tree, issues = env.Check(tree); issues.Err() != nil {
		return nil, mistake(text, issues)
	}
	c.program, err = env.Program(tree, cel.CostTracking(comparisonCost{}), cel.CostLimit(maxCost))
	return c, err
}

// Stored compiles a condition that was checked when it was saved. If it no longer compiles, it can never be checked.
func Stored(text string) Condition {
	c, err := Compile(text)
	if err != nil {
		return Condition{broken: err}
	}
	return *c
}

// Argument returns the expression for one of a call's arguments.
func Argument(name string) string {
	if plain, _ := regexp.MatchString(`^[A-Za-z_]\w*$`, name); plain && !slices.Contains([]string{"in", "true", "false", "null"}, name) { // the pattern is valid
		return "args." + name
	}
	return "args[" + strconv.Quote(name) + "]"
}

// UsesRecent reports whether a condition may read recent.sources, without the cost of compiling it.
func UsesRecent(text string) bool { return strings.Contains(text, "recent") }

func mistake(text string, issues *cel.Issues) error {
	first := issues.Errors()[0]
	message := strings.TrimSuffix(first.Message, " (in container '')")
	if strings.HasPrefix(message, "undeclared reference") {
		message += ". There are args, tool, method, path, caller, person, run.writes, run.sources and recent.sources"
	}
	// The parser lists what it expected by the names in its grammar.
	if token, ok := strings.CutPrefix(message, "Syntax error: mismatched input "); ok && strings.Contains(token, " expecting {") {
		token, _, _ = strings.Cut(token, " expecting {")
		if message = token + " can't stand there"; token == "'<EOF>'" {
			message = "it ends too soon"
		}
	}
	lines, line, column := strings.Split(text, "\n"), first.Location.Line(), max(0, first.Location.Column())
	if line < 1 || line > len(lines) {
		return fmt.Errorf("the condition has a mistake: %s", message)
	}
	return fmt.Errorf("the condition has a mistake at line %d, column %d: %s\n  %s\n  %s^", line, column+1, message, lines[line-1], strings.Repeat(" ", column))
}

// argumentOf recognises args.name.
func argumentOf(e ast.Expr) (string, bool) {
	if e.Kind() != ast.SelectKind || e.AsSelect().Operand().AsIdent() != "args" {
		return "", false
	}
	return e.AsSelect().FieldName(), true
}

type noHints struct{}

func (noHints) EstimateSize(cost.AstNode) *cost.SizeEstimate { return nil }
func (noHints) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

// A Call is what a condition sees. It serves one goroutine at a time.
type Call struct {
	// Args may have a name twice, which stands for one whose value isn't certain.
	Args                               sources.Value
	Tool, Method, Path, Caller, Person string
	Writes                             int
	Sources                            []string
	// EscapedPath is Path as it is sent. No condition reads it.
	EscapedPath string
	// Recent is called only if a condition needs it.
	Recent func() ([]string, error)

	args ref.Val // Args, once it was needed
	keys []need  // those of the arguments that were needed
}

// Copy returns a call whose fields may be changed.
func (call *Call) Copy() *Call {
	fresh := *call
	fresh.args, fresh.keys = nil, nil
	return &fresh
}

func (call *Call) arguments() ref.Val {
	if call.args == nil {
		call.args = valueOf(call.Args)
	}
	return call.args
}

// Holds evaluates the condition. An error says why it can't be checked.
func (c *Condition) Holds(call *Call) (bool, error) {
	if c.broken != nil || c.rulesOut(call) {
		return false, c.broken
	}
	result, _, err := c.program.Eval(variables{call})
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "no such key: "):
		return false, fmt.Errorf("the call has no %s", strings.TrimPrefix(err.Error(), "no such key: "))
	case err != nil && strings.HasPrefix(err.Error(), "no such overload"):
		return false, errors.New("a value has another type than it expects")
	case err != nil:
		return false, err
	case result.Type() != types.BoolType:
		return false, errors.New("it gives neither true nor false")
	}
	return result == types.True, nil
}

type variables struct{ call *Call }

func (variables) Parent() cel.Activation { return nil }

func (v variables) ResolveName(name string) (any, bool) {
	switch call := v.call; name {
	case "args":
		return call.arguments(), true
	case "tool":
		return call.Tool, true
	case "method":
		return call.Method, true
	case "path":
		if leavesFolder(call.Path) {
			return types.NewErr("the path has a .. in it"), true
		}
		return call.Path, true
	case "caller":
		return call.Caller, true
	case "person":
		return call.Person, true
	case "run.writes":
		return call.Writes, true
	case "run.sources":
		return call.Sources, true
	case recentSources:
		recent, err := call.Recent()
		if err != nil {
			return types.NewErr("%s can't be read: %v", recentSources, err), true
		}
		return recent, true
	}
	return nil, false
}
