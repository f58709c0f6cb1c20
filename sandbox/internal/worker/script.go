package worker

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"sync"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/dotcall/dotcall/sandbox/internal/globals"
	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
	"github.com/dotcall/dotcall/sandbox/internal/spec"
	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// timerGrace is how long timers still fire after a script has returned and its
// last call has settled. It is long enough for work that wasn't awaited and sleeps
// between calls, and short enough not to wait for a Promise.race's unused timeout.
const timerGrace = time.Second

// given names the globals that a script can be started with.
var given = []string{"input", "previous"}

// A script is one program in a runtime of its own, with its timers and calls.
// Only the main goroutine uses it.
type script struct {
	*jsvalue.Realm
	parent   *parent
	limits   wire.Limits
	logs     *wire.LogBudget // nil drops every line
	calls    calls
	timers   timers
	rejected rejections
	// launch is the call that the script answers, or 0. Once such a script has ended, end is set.
	launch int
	end    *outcome

	stopwatch *stopwatch
	readings  *readings // nil for a nested script
	seed      [wire.SeedSize]byte
	random    *rand.ChaCha8 // made on first use

	main       *goja.Promise // the script's value
	calledMain bool          // that value was a function, and main is now its value
	graceEnd   time.Duration // when timerGrace runs out; zero until it starts
}

// An outcome is how a script ended: with a value, or else a failure.
type outcome struct {
	value   wire.Value
	failure *wire.Failure
	retire  bool // it hit a limit or broke the engine, so the worker should be replaced
}

// newScript returns a runtime that has every global except tools and spec.
func newScript(p *parent, limits wire.Limits, w *stopwatch) *script {
	vm := goja.New()
	vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval could read files
	vm.SetMaxCallStackSize(wire.MaxStack)
	s := &script{Realm: jsvalue.NewRealm(vm), parent: p, limits: limits, stopwatch: w}
	vm.SetTimeSource(s.wallTime)
	vm.SetRandSource(func() float64 { return rand.New(s.Random()).Float64() })
	vm.SetPromiseRejectionTracker(s.rejected.track)
	s.InstallJSON()
	globals.Install(s.Realm, s)
	s.installTimers()
	for _, name := range given {
		jsvalue.DefineHidden(vm.GlobalObject(), name, goja.Undefined())
	}
	return s
}

// Random implements globals.Script. ChaCha8 is fit for secrets, and a replay gets the same bytes from the same seed.
func (s *script) Random() *rand.ChaCha8 {
	if s.random == nil {
		s.random = rand.NewChaCha8(s.seed)
	}
	return s.random
}

// Logging implements globals.Script.
func (s *script) Logging() bool { return s.logs != nil && !s.logs.Spent() }

// Log implements globals.Script. The line is sent at once, to survive a kill.
// The parent applies the same budget to it, and adds the notice.
func (s *script) Log(line string) {
	line = wire.Clip(line, s.limits.Logs+1)
	if s.Logging() && s.logs.Admit(line) != nil {
		s.parent.send(wire.Frame{Kind: wire.Log, Parts: [][]byte{[]byte(line)}})
	}
}

// advance does some of the script's work, and returns its outcome, or nil if
// the script hasn't ended.
func (s *script) advance(work func() error) (end *outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			end = &outcome{failure: crash(cause), retire: true}
		}
	}()
	var value wire.Value
	err := work()
	if err == nil {
		value, err = s.result()
	}
	switch {
	case err == nil:
		return &outcome{value: value}
	case errors.Is(err, jsvalue.ErrPending):
		return nil
	}
	failure := s.failure(err)
	_, thrown := errors.AsType[*goja.Exception](err)
	return &outcome{failure: failure, retire: !thrown && failure.Name == "LimitError"}
}

// runTask runs f, which may throw, and then every promise job.
func (s *script) runTask(f func()) error {
	call, _ := goja.AssertFunction(s.VM.ToValue(func(goja.FunctionCall) goja.Value {
		f()
		return goja.Undefined()
	}))
	_, err := call(goja.Undefined())
	return err
}

// start runs the code as far as it can go without waiting. A document, if there
// is one, becomes the global spec. values holds those of the given globals, as far as it goes.
func (s *script) start(code, document []byte, values wire.Frame) error {
	program, failure := source.Compile(string(code))
	if failure != nil {
		return failure
	}
	return s.runTask(func() {
		if document != nil {
			s.replaceToolsWithSpec(spec.Open(s.Realm, document))
		}
		for i, name := range given {
			value, err := values.Value(2 * i)
			if jsvalue.Must(err); value.JSON != nil {
				jsvalue.DefineHidden(s.VM.GlobalObject(), name, s.Decode(value))
			}
		}
		body, err := s.VM.RunProgram(program)
		jsvalue.Must(err)
		s.setMain(jsvalue.Call(jsvalue.Func(body), goja.Undefined()))
	})
}

func (s *script) setMain(v goja.Value) {
	main, resolve, _ := s.VM.NewPromise()
	s.main = main
	jsvalue.Must(resolve(v))
}

var destructures = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w\s$]*\(\s*\{`) })

// callMain calls the script's value if that is a function, as in async () => {...}.
func (s *script) callMain() error {
	function, ok := s.main.Result().(*goja.Object)
	if s.calledMain || s.main.State() != goja.PromiseStateFulfilled || !ok {
		return nil
	}
	s.calledMain = true
	return s.runTask(func() {
		if s.KindOf(function) != jsvalue.Function {
			return
		}
		// A parameter must not hide the global: (tools) => ... or ({tools}) => ...
		argument := s.calls.mainArgument
		if jsvalue.Length(function) > 0 && destructures().MatchString(function.String()) {
			argument = s.VM.GlobalObject()
		}
		s.setMain(jsvalue.Call(jsvalue.Func(function), goja.Undefined(), argument))
	})
}

// result returns how the script ends, or jsvalue.ErrPending if it goes on.
func (s *script) result() (wire.Value, error) {
	if err := s.callMain(); err != nil {
		return wire.Value{}, err
	}
	switch {
	case s.main.State() == goja.PromiseStateRejected:
		return wire.Value{}, thrown{s.main.Result()}
	case s.calls.outstanding > 0:
		s.graceEnd = 0
		return wire.Value{}, jsvalue.ErrPending
	case s.main.State() == goja.PromiseStatePending:
		return wire.Value{}, s.stillPending()
	}
	if s.graceEnd == 0 && s.timers.Len() > 0 {
		s.graceEnd = s.timerTime() + timerGrace
	}
	if s.timers.hasTimeoutBy(s.graceEnd) {
		return wire.Value{}, jsvalue.ErrPending
	}
	return s.encodeResult()
}

func (s *script) encodeResult() (result wire.Value, err error) {
	purpose := jsvalue.ForResult
	if s.launch != 0 {
		purpose = jsvalue.ForCaller
	}
	encode := func() { result, err = s.Encode(s.main.Result(), purpose, s.limits.Result) }
	if thrown := s.runTask(encode); thrown != nil {
		return result, thrown
	}
	switch {
	case s.calls.outstanding > 0: // a getter made a call
		return result, jsvalue.ErrPending
	case errors.Is(err, jsvalue.ErrPending):
		return result, s.stillPending()
	case errors.Is(err, jsvalue.ErrTooLarge):
		return result, s.limits.Exceeded(wire.LimitResult)
	case err != nil:
		return result, &wire.Failure{Name: "TypeError", Message: "the result can't be returned: " + err.Error()}
	}
	if reason := s.rejected.first(); reason != nil {
		return result, thrown{reason}
	}
	if s.timers.hasTimeout() {
		s.Log(fmt.Sprintf("[the script ended, and timers due more than %v later were dropped; await one to keep it]", timerGrace))
	}
	return result, nil
}

// stillPending is for a pending promise that no call is left to settle. It
// returns jsvalue.ErrPending if a timer still could, and otherwise the failure.
func (s *script) stillPending() error {
	if s.timers.Len() > 0 {
		return jsvalue.ErrPending
	}
	if reason := s.rejected.first(); reason != nil {
		return thrown{reason}
	}
	return &wire.Failure{Name: "Error", Message: "the script waits for a promise that will never settle: no call or timer is left. Check that each new Promise calls resolve or reject"}
}
