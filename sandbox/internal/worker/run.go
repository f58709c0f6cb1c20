package worker

import (
	"errors"
	"fmt"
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

// linger is how long a script that has returned may go without a call while its
// timers still run. It keeps the work of a forgotten await that sleeps between
// calls, and doesn't wait out the unused timeout of a Promise.race.
const linger = time.Second

// A run is one script and its event loop. Only the main goroutine touches it.
type run struct {
	*jsvalue.Realm
	parent   *parent
	watchdog *watchdog
	limits   wire.Limits
	logs     wire.LogBudget
	calls    calls
	timers   timers
	rejected rejections

	handled    int           // frames that woke this run
	main       *goja.Promise // the script's value
	calledMain bool          // that value was a function, and main is now its value
	lingerEnd  time.Time
}

func newRun(p *parent, limits wire.Limits, w *watchdog) *run {
	vm := goja.New()
	vm.SetParserOptions(parser.WithDisableSourceMaps) // or eval could read files
	vm.SetMaxCallStackSize(wire.MaxStack)
	r := &run{Realm: jsvalue.NewRealm(vm), parent: p, watchdog: w, limits: limits, logs: wire.NewLogBudget(limits.Logs)}
	vm.SetPromiseRejectionTracker(r.rejected.track)
	r.InstallJSON()
	globals.Install(r.Realm, r)
	r.installTimers()
	r.installTools()
	return r
}

// Logging implements globals.Console.
func (r *run) Logging() bool { return !r.logs.Spent() }

// Log implements globals.Console. The line leaves at once, to survive a kill.
// The parent applies the same budget to it, and adds the notice.
func (r *run) Log(line string) {
	if line = wire.Clip(line, r.limits.Logs+1); r.logs.Admit(line) != nil {
		r.parent.send(wire.Frame{Kind: wire.Log, Parts: [][]byte{[]byte(line)}})
	}
}

// execute runs a script and returns the run's last frame.
func (r *run) execute(code string, document []byte) (last wire.Frame) {
	defer func() {
		if cause := recover(); cause != nil {
			last = crash(cause).Frame(wire.Fail, wire.Retire)
		}
	}()
	program, failure := source.Compile(code)
	if failure != nil {
		return failure.Frame(wire.Fail, r.handled)
	}
	result, err := r.loop(program, document)
	if err == nil {
		return wire.Frame{Kind: wire.Return, Number: r.handled, Parts: result.Parts()}
	}
	failure = r.failure(err)
	if _, thrown := errors.AsType[*goja.Exception](err); !thrown && failure.Name == "LimitError" {
		return failure.Frame(wire.Fail, wire.Retire)
	}
	return failure.Frame(wire.Fail, r.handled)
}

func (r *run) loop(program *goja.Program, document []byte) (wire.Value, error) {
	err := r.start(program, document)
	for err == nil {
		var result wire.Value
		if result, err = r.result(); !errors.Is(err, jsvalue.ErrPending) {
			return result, err
		}
		err = r.wait()
	}
	return wire.Value{}, err
}

// turn runs f, which may throw, and then every promise job.
func (r *run) turn(f func()) error {
	call, _ := goja.AssertFunction(r.VM.ToValue(func(goja.FunctionCall) goja.Value {
		f()
		return goja.Undefined()
	}))
	_, err := call(goja.Undefined())
	return err
}

func (r *run) start(program *goja.Program, document []byte) error {
	body, err := r.VM.RunProgram(program)
	if err != nil {
		return err
	}
	return r.turn(func() {
		if document != nil {
			r.replaceToolsWithSpec(spec.Open(r.Realm, string(document)))
		}
		r.setMain(jsvalue.Call(jsvalue.Func(body), goja.Undefined()))
	})
}

func (r *run) setMain(v goja.Value) {
	main, resolve, _ := r.VM.NewPromise()
	r.main = main
	jsvalue.Must(resolve(v))
}

var destructures = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w\s$]*\(\s*\{`) })

// callMain calls the script's value if that is a function, as in async () => {...}.
func (r *run) callMain() error {
	function, ok := r.main.Result().(*goja.Object)
	if r.calledMain || r.main.State() != goja.PromiseStateFulfilled || !ok {
		return nil
	}
	r.calledMain = true
	return r.turn(func() {
		if r.KindOf(function) != jsvalue.Function {
			return
		}
		// A parameter must not hide the global: (tools) => ... or ({tools}) => ...
		argument := r.calls.given
		if jsvalue.Length(function) > 0 && destructures().MatchString(function.String()) {
			argument = r.VM.GlobalObject()
		}
		r.setMain(jsvalue.Call(jsvalue.Func(function), goja.Undefined(), argument))
	})
}

// result returns how the run ends, or jsvalue.ErrPending if it goes on.
func (r *run) result() (wire.Value, error) {
	if err := r.callMain(); err != nil {
		return wire.Value{}, err
	}
	switch {
	case r.main.State() == goja.PromiseStateRejected:
		return wire.Value{}, thrown{r.main.Result()}
	case r.calls.outstanding() > 0:
		r.lingerEnd = time.Time{}
		return wire.Value{}, jsvalue.ErrPending
	case r.main.State() == goja.PromiseStatePending:
		return wire.Value{}, r.stillPending()
	}
	if r.lingerEnd.IsZero() {
		r.lingerEnd = time.Now().Add(linger)
	}
	if r.timers.hasTimeoutBy(r.lingerEnd) {
		return wire.Value{}, jsvalue.ErrPending
	}
	return r.encodeResult()
}

func (r *run) encodeResult() (result wire.Value, err error) {
	encode := func() { result, err = r.Encode(r.main.Result(), jsvalue.ForResult, r.limits.Result) }
	if thrown := r.turn(encode); thrown != nil {
		return result, thrown
	}
	switch {
	case r.calls.outstanding() > 0: // a getter made a call
		return result, jsvalue.ErrPending
	case errors.Is(err, jsvalue.ErrPending):
		return result, r.stillPending()
	case errors.Is(err, jsvalue.ErrTooLarge):
		return result, r.limits.Exceeded(wire.LimitResult)
	case err != nil:
		return result, &wire.Failure{Name: "TypeError", Message: "the result can't be returned: " + err.Error()}
	}
	if reason := r.rejected.first(); reason != nil {
		return result, thrown{reason}
	}
	if r.timers.hasTimeout() {
		r.Log(fmt.Sprintf("[the script ended, and timers due more than %v later were dropped; await one to keep it]", linger))
	}
	return result, nil
}

// stillPending decides about a promise that no call is left to settle.
func (r *run) stillPending() error {
	if r.timers.next() > 0 {
		return jsvalue.ErrPending
	}
	if reason := r.rejected.first(); reason != nil {
		return thrown{reason}
	}
	return &wire.Failure{Name: "Error", Message: "the script waits for a promise that will never settle: no call or timer is left. Check that each new Promise calls resolve or reject"}
}

// wait sleeps until the parent sends a frame, and acts on it.
func (r *run) wait() error {
	r.parent.send(wire.DurationFrame(wire.Idle, r.handled, r.timers.next()))
	r.watchdog.setBusy(false)
	f := <-r.parent.frames
	r.watchdog.setBusy(true)
	r.handled++
	switch f.Kind {
	case wire.Shift:
		r.timers.shift(f.Duration(0))
		return nil
	case wire.Resolve, wire.Reject:
		if err := r.turn(func() { r.settle(f) }); err != nil {
			return err
		}
	}
	return r.fireTimers()
}
