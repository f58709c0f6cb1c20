// Package sandbox runs untrusted JavaScript within limits.
//
// The engine, goja, has no memory cap and can't interrupt a built-in, so
// scripts run in worker processes that can be killed. A [Pool] starts the
// running executable again as a worker, with an empty environment, and talks to
// it over pipes. A worker serves one run at a time, each in a fresh runtime.
//
// A script reaches nothing but its [Host]: tools.a.b(args) becomes a [Call].
// The pool doesn't trust a worker: it checks every frame, and itself enforces the
// time limit, counts the calls and schedules the script's timers.
//
// A program that makes a Pool calls [RunWorker] first.
package sandbox

import (
	"context"
	"encoding/json"
	"os"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
	"github.com/dotcall/dotcall/sandbox/internal/worker"
)

// workerArgument is the only argument of a process started as a worker.
const workerArgument = "--sandbox-worker"

// canBeWorker records that this executable calls RunWorker. Without that call,
// starting a worker would run the whole program again.
var canBeWorker atomic.Bool

// RunWorker serves scripts and then exits if a Pool started this process, and
// otherwise returns at once. Call it on the first line of main or TestMain.
func RunWorker() {
	if len(os.Args) == 2 && os.Args[1] == workerArgument {
		worker.Main()
	}
	canBeWorker.Store(true)
}

// A Script is the code of one run.
//
// Deprecated: for use inside dotcall only.
type Script struct {
	// Code is JavaScript or TypeScript, in a Markdown fence or not.
	Code string
	// Input is the global input.
	Input Value
	// Check only compiles the code.
	Check bool
	// Timeout, if positive, lowers Limits.Time for this run.
	Timeout time.Duration
	// Spec, if set, is a JSON document of at most 128 MiB. The script gets it as
	// the read-only global spec, with local $refs resolved, and has no tools.
	Spec []byte
	// Parent, if it is a call that a run made, nests the script in that run. The
	// script gets a fresh runtime in the run's worker, so a Host can run it without
	// waiting for another worker. It counts against that run's time, CPU and
	// memory, and ends with it at the latest. A nested script needs a Spec. Its
	// logs are dropped, and its Timeout and Host are not used.
	Parent *Call
	// Tape, if set, records the run, after a replay of what it holds already.
	Tape *Tape
	// StandInUsed, if set, is told when the script first looks into a stand-in, and how many calls it had made by then.
	StandInUsed func(which string, calls int)
}

// A Host is everything that a script can reach. Its methods are called
// concurrently, and never after Run has returned.
//
// Deprecated: for use inside dotcall only.
type Host interface {
	// Call performs one call, on a goroutine of its own, and must return soon
	// after ctx ends. An *Error is thrown in the script with its name and
	// fields, and any other error as a plain Error.
	Call(ctx context.Context, call *Call) (Value, error)
	// Keys lists the children of a dotted prefix. The prefix of tools is "".
	Keys(ctx context.Context, prefix string) []string
	// Log receives one console line. Lines arrive in order, within Limits.Logs,
	// and one last line says so if more were dropped.
	Log(line string)
	// Parked is called, on a goroutine of its own, each time the script is idle
	// and all of its outstanding calls are parked. See [Call.Park].
	Parked()
}

// A Call is one use of tools in a script.
//
// Deprecated: for use inside dotcall only.
type Call struct {
	// ID is the dotted path after "tools.".
	ID string
	// Seq is the order in which the script made the call, from 1.
	Seq int
	// Args and Options are the first two arguments. Each may be any JSON value,
	// and a BigInt is written as bare digits.
	Args, Options Value
	// Within is the label of the [Program] that makes the call, and Depth says how deeply that is nested. The run's own script has neither.
	Within string
	Depth  int

	run       *run
	delivered func() // see AfterDelivery
}

// Park says that the call waits for a person until unpark is called or the call
// returns. While the script is idle and all of its calls are parked, its time
// limit and timers are paused, and it counts against Options.Parked instead of
// Options.Workers. Park does nothing on a Call that no run made.
func (c *Call) Park() (unpark func()) {
	if c.run == nil {
		return func() {}
	}
	return c.run.park(c)
}

// AfterDelivery has f called once the script has taken the call's answer, or its run has ended.
// A Host may use it once, before it answers. f must not block.
func (c *Call) AfterDelivery(f func()) {
	if c.run == nil {
		f()
		return
	}
	c.delivered = f
}

// TimedOut reports whether the call's run has ended at its time limit.
func (c *Call) TimedOut() bool {
	if c.run == nil {
		return false
	}
	c.run.mu.Lock()
	defer c.run.mu.Unlock()
	return c.run.stopped != nil && c.run.stopped.LimitName() == string(wire.LimitTime)
}

// A Value is data that enters or leaves a script. Integers past 2^53 enter
// as BigInt, and a BigInt in a run's result leaves as a decimal string.
type Value struct {
	// JSON is nil for undefined. From a script it is valid JSON and UTF-8.
	JSON []byte
	// Blobs are kept apart from the JSON, so that no JSON can be mistaken for bytes.
	Blobs []Blob
	// StandIn, in an answer, says that JSON is only its shape. An object in it with the key "⟦" may be anything.
	StandIn bool `json:"-"`
	// Program, in an answer, stands for the value that it will return.
	Program *Program `json:"-"`
}

// A Program is a script that answers a call. It gets a fresh runtime in the run's worker, and is
// part of the run in every other way: its calls, logs and timers are the run's, and it is replayed with it.
//
// Deprecated: for use inside dotcall only.
type Program struct {
	Code string
	// Label names it in its calls. The part before any # names it in its errors.
	Label string
	// Input and Previous are the globals of those names.
	Input, Previous Value
}

// A Blob is bytes at one place in a Value. From a script, the JSON there is
// {"type", "size", "name"?}. Into a script, whatever JSON is there is replaced
// by a Blob, or by a File if it has a name.
type Blob struct {
	// Path holds the keys and indices from the root, and is empty for the root.
	Path       []string
	Type, Name string
	Data       []byte
}

// An Error is a JavaScript error: one that ended a run, or one for a Host to throw.
type Error struct {
	Name, Message string
	// Line counts from 1 in Script.Code, and is 0 if unknown.
	Line int
	// Fields is a JSON object of the error's own properties, or nil. A
	// LimitError has "limit".
	Fields json.RawMessage
}

// Error returns the name and the message.
func (e *Error) Error() string { return e.Name + ": " + e.Message }

// LimitName returns the limit that a LimitError names, or "".
func (e *Error) LimitName() string {
	var fields struct{ Limit string }
	if e.Name == "LimitError" {
		_ = json.Unmarshal(e.Fields, &fields) // a script's own error may have any fields, or none
	}
	return fields.Limit
}

func interrupted(message string) *Error {
	return &Error{Name: "InterruptedError", Message: message}
}

func cancelled(ctx context.Context) *Error {
	return interrupted("the run was stopped: " + context.Cause(ctx).Error())
}

func valueFromWire(v wire.Value) Value {
	value := Value{JSON: v.JSON}
	for _, blob := range v.Blobs {
		value.Blobs = append(value.Blobs, Blob(blob))
	}
	return value
}

func (v Value) toWire() wire.Value {
	value := wire.Value{JSON: v.JSON}
	for _, blob := range v.Blobs {
		value.Blobs = append(value.Blobs, wire.Blob(blob))
	}
	return value
}
