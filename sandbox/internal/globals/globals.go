// Package globals gives a runtime the globals that scripts expect and goja lacks,
// and replaces the few built-ins that are slow or wrong in goja.
//
// Most are written in JavaScript, under js/. Each file is one function that takes
// the Go helpers in natives.go and returns its exports. A file is compiled once in
// a process, and run in a runtime only when a script first uses one of its exports.
package globals

import (
	"embed"
	"math/rand/v2"
	"strings"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
)

//go:embed js
var files embed.FS

// programs caches compiled files. Only the worker's main goroutine uses it.
var programs = map[string]*goja.Program{}

// exports lists what each file provides. A name with a dot is a method of a built-in.
var exports = []struct{ file, names string }{
	{"blob", "Blob File"},
	{"form", "FormData"},
	{"url", "URL URLSearchParams"},
	{"text", "TextEncoder TextDecoder atob btoa Buffer"},
	{"csv", "CSV"},
	{"clone", "structuredClone"},
	{"errors", "DOMException ToolNotFoundError ArgumentError HttpError ToolError NetworkError DeniedError AuthError SourceError LimitError InterruptedError"},
	{"misc", "crypto performance queueMicrotask setImmediate fetch require Array.fromAsync Error.captureStackTrace"},
	{"intl", "Intl Number.prototype.toLocaleString BigInt.prototype.toLocaleString Array.prototype.toLocaleString String.prototype.localeCompare"},
}

// A loader runs the files for one runtime.
type loader struct {
	*jsvalue.Realm
	script  Script
	natives *goja.Object
	loaded  map[string]*goja.Object
}

// A Script is what the globals need from their runtime's owner.
type Script interface {
	Console
	// Random is the source of crypto's bytes.
	Random() *rand.ChaCha8
}

// Install adds the globals to a fresh realm.
func Install(realm *jsvalue.Realm, script Script) {
	installQueueMethods(realm)
	installSubjects(realm)
	installOperandCheck(realm)
	global := realm.VM.GlobalObject()
	l := &loader{Realm: realm, script: script, loaded: map[string]*goja.Object{}}
	l.installSort()
	realm.NewBlob = l.newBlob
	realm.NewStandIn = func(args ...goja.Value) goja.Value {
		return jsvalue.Call(jsvalue.Func(l.load("standin").Get("make")), goja.Undefined(), args...)
	}
	for _, export := range exports {
		l.defineExports(global, export.file, export.names)
	}
	// Each method costs every run a microsecond, so these wait until their owner is used.
	l.defineLazily(global, "console", func() goja.Value {
		console := newConsole(realm, script)
		l.defineExports(console, "console", "assert count dir groupEnd table time timeEnd timeLog")
		return console
	})
	date := global.Get("Date").(*goja.Object)
	l.defineLazily(global, "Date", func() goja.Value {
		l.defineExports(date.Get("prototype").(*goja.Object), "intl", "toLocaleString toLocaleDateString toLocaleTimeString")
		return wrapDate(realm, date)
	})
}

func installOperandCheck(realm *jsvalue.Realm) {
	realm.Constant(source.OperandFunction, realm.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		if _, isFunction := goja.AssertFunction(call.Argument(0)); isFunction {
			panic(realm.NewError("TypeError", "a function stands before a <, in code that was read as JavaScript. If f<T>(x) was meant as a call, leave out the <T>"))
		}
		return call.Argument(0)
	}))
}

// defineExports defines a file's exports, each at its dotted path from root.
func (l *loader) defineExports(root *goja.Object, file, names string) {
	for name := range strings.FieldsSeq(names) {
		owner, key := root, name
		for strings.Contains(key, ".") {
			var step string
			step, key, _ = strings.Cut(key, ".")
			owner = owner.Get(step).(*goja.Object)
		}
		l.defineLazily(owner, key, func() goja.Value { return l.load(file).Get(name) })
	}
}

// defineLazily defines an accessor that replaces itself with a plain property.
func (l *loader) defineLazily(owner *goja.Object, key string, value func() goja.Value) {
	// One function is both getter and setter, since a runtime is made for each run.
	var v goja.Value
	access := l.VM.ToValue(func(call goja.FunctionCall) goja.Value {
		if len(call.Arguments) > 0 {
			jsvalue.DefineHidden(call.This.ToObject(l.VM), key, call.Arguments[0])
			return goja.Undefined()
		}
		if v == nil {
			v = value()
		}
		_ = owner.DefineDataProperty(key, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE) // fails if the script froze owner
		return v
	})
	jsvalue.Must(owner.DefineAccessorProperty(key, access, access, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

func (l *loader) load(file string) *goja.Object {
	if l.loaded[file] != nil {
		return l.loaded[file]
	}
	if programs[file] == nil {
		text, err := files.ReadFile("js/" + file + ".js")
		jsvalue.Must(err)
		programs[file] = goja.MustCompile("built-in", string(text), true)
	}
	if l.natives == nil {
		l.natives = l.newNatives()
	}
	function, err := l.VM.RunProgram(programs[file])
	jsvalue.Must(err)
	l.loaded[file] = jsvalue.Call(jsvalue.Func(function), goja.Undefined(), l.natives).(*goja.Object)
	return l.loaded[file]
}

func (l *loader) newBlob(data []byte, mediaType, name string) goja.Value {
	vm := l.VM
	adopt := jsvalue.Func(l.load("blob").Get("adopt"))
	return jsvalue.Call(adopt, goja.Undefined(), vm.ToValue(vm.NewArrayBuffer(data)), vm.ToValue(mediaType), vm.ToValue(name))
}
