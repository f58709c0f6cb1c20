package worker

import (
	"errors"
	"fmt"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// callStackDepth is enough frames to get past built-ins to the script's own.
const callStackDepth = 8

// calls tracks a script's calls to the host.
type calls struct {
	mainArgument goja.Value              // tools or spec, for a script that is a function
	toolIDs      map[*goja.Object]string // of each Proxy under tools

	outstanding int
	usedStandIn bool
	*traffic
}

// traffic is the calls of all the scripts in a run.
type traffic struct {
	parent   *parent
	sent     int // the number of the last call sent
	inFlight map[int]*call
	bytes    int     // of the calls in flight
	held     []*call // until their arguments fit within wire.MaxArguments
}

type call struct {
	owner           *script
	frame           wire.Frame // until it is sent
	size            int
	stack           []goja.StackFrame
	resolve, reject func(any) error
}

// call starts a call and returns its promise. Its arguments are written now, so
// later changes to them don't reach the host.
func (s *script) call(id string, args []goja.Value) goja.Value {
	promise, resolve, reject := s.VM.NewPromise()
	c := &call{owner: s, resolve: resolve, reject: reject, stack: s.VM.CaptureCallStack(callStackDepth, nil)}
	thrown := s.VM.Try(func() { c.frame = s.callFrame(id, args) })
	if thrown != nil {
		jsvalue.Must(reject(thrown.Value()))
	} else {
		c.size = c.frame.Size()
		s.calls.held = append(s.calls.held, c)
		s.calls.outstanding++
		s.calls.sendHeld()
	}
	return s.VM.ToValue(promise)
}

func (s *script) callFrame(id string, args []goja.Value) wire.Frame {
	if id == "" {
		panic(s.NewError("TypeError", "tools isn't a function: call tools.source.group.operation({...}), or tools[id]({...})"))
	}
	f := wire.Frame{Kind: wire.Call, Number: s.launch, Parts: [][]byte{[]byte(id)}}
	for i, what := range []string{"arguments", "options"} {
		value, err := s.Encode(goja.FunctionCall{Arguments: args}.Argument(i), jsvalue.ForArguments, wire.MaxArguments)
		f.Parts = append(f.Parts, value.Parts()...)
		switch {
		case errors.Is(err, jsvalue.ErrTooLarge) || f.Size() > wire.MaxArguments:
			panic(s.throwable(s.limits.Exceeded(wire.LimitArguments)))
		case err != nil:
			panic(s.NewError("ArgumentError", fmt.Sprintf("nothing was sent to %s: in its %s, %v", id, what, err)))
		}
	}
	return f
}

// sendHeld sends calls in the order they were made. They are written together
// when the script next waits, or sooner if they fill the buffer.
func (calls *traffic) sendHeld() {
	for len(calls.held) > 0 && calls.bytes+calls.held[0].size <= wire.MaxArguments {
		c := calls.held[0]
		calls.held = calls.held[1:]
		calls.sent++
		calls.bytes += c.size
		calls.inFlight[calls.sent] = c
		calls.parent.buffer(c.frame)
		c.frame = wire.Frame{}
	}
}

// take returns a call that has been answered.
func (calls *traffic) take(number int) *call {
	c := calls.inFlight[number]
	delete(calls.inFlight, number)
	calls.bytes -= c.size
	calls.sendHeld()
	return c
}

// settle resolves or rejects a call with the answer in f.
func (s *script) settle(c *call, f wire.Frame) {
	s.calls.outstanding--
	var value goja.Value
	thrown := s.VM.Try(func() { value = s.answer(f) })
	if thrown == nil {
		jsvalue.Must(c.resolve(value))
		return
	}
	if e, ok := thrown.Value().(*goja.Object); ok {
		s.setCallStack(e, c.stack)
	}
	jsvalue.Must(c.reject(thrown.Value()))
}

// answer returns the value in f, or throws the error in it.
func (s *script) answer(f wire.Frame) goja.Value {
	if f.Kind == wire.Reject {
		panic(s.throwable(&wire.Failure{Name: string(f.Part(0)), Message: string(f.Part(1)), Fields: f.Part(3)}))
	}
	value, err := f.Value(0)
	if err != nil {
		panic(s.NewError("Error", "the call's answer can't be read: "+err.Error()))
	}
	if f.Part(2) != nil {
		return s.NewStandIn(s.Decode(value), s.VM.ToValue(f.Number), s.VM.ToValue(s.useStandIn))
	}
	return s.Decode(value)
}

func (s *script) useStandIn(call goja.FunctionCall) goja.Value {
	if !s.calls.usedStandIn {
		s.calls.usedStandIn = true
		s.parent.buffer(wire.Frame{Kind: wire.StandInUsed, Parts: [][]byte{[]byte(wire.Clip(call.Argument(0).String(), wire.MaxName))}})
	}
	return goja.Undefined()
}

// setCallStack gives an error the stack of the call that it answers.
func (s *script) setCallStack(e *goja.Object, frames []goja.StackFrame) {
	stack := e.String() + "\n"
	for _, frame := range frames {
		if at := frame.Position(); at.Filename == source.Name {
			stack += "\tat " + at.String() + "\n"
		}
	}
	jsvalue.DefineHidden(e, "stack", s.VM.ToValue(stack))
}
