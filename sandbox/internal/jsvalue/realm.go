// Package jsvalue moves data between JSON and goja values without losing any:
// large integers stay exact, and bytes stay bytes.
//
// Like goja's own API, functions here throw JavaScript errors by panicking, so
// they are called from native functions or under Runtime.Try.
package jsvalue

import (
	"math/big"
	"reflect"

	"github.com/dop251/goja"
)

// A Native is a JavaScript function as Go calls it. It throws by panicking.
type Native = func(goja.FunctionCall) goja.Value

// A Realm is one runtime, with the built-ins that conversions need, taken
// before a script can replace them.
type Realm struct {
	VM *goja.Runtime
	// BlobBytes is the key under which a Blob holds its ArrayBuffer.
	BlobBytes *goja.Symbol
	// NewBlob makes a Blob, or a File if it has a name.
	NewBlob func(data []byte, mediaType, name string) goja.Value
	// NewStandIn takes a shape, a call's number, and a function that is told of each use.
	NewStandIn func(args ...goja.Value) goja.Value
	// ToolID returns the dotted id if o is a node of the tools Proxy.
	ToolID func(o *goja.Object) (id string, ok bool)

	objectProto *goja.Object
	isArray     Native
}

// NewRealm returns the realm of a runtime in which no script has run yet.
func NewRealm(vm *goja.Runtime) *Realm {
	return &Realm{
		VM:          vm,
		BlobBytes:   goja.NewSymbol("bytes"),
		ToolID:      func(*goja.Object) (string, bool) { return "", false },
		objectProto: vm.NewObject().Prototype(),
		isArray:     Func(vm.Get("Array").ToObject(vm).Get("isArray")),
	}
}

// Func returns v as a Go function that throws by panicking, or nil if v isn't
// callable. It is cheaper than a goja.Callable, and doesn't run promise jobs.
func Func(v goja.Value) Native {
	o, ok := v.(*goja.Object)
	if !ok {
		return nil
	}
	if o.ExportType() == funcType {
		return o.Export().(Native)
	}
	callable, ok := goja.AssertFunction(o)
	if !ok {
		return nil
	}
	return func(call goja.FunctionCall) goja.Value {
		result, err := callable(call.This, call.Arguments...)
		Must(err)
		return result
	}
}

// Call calls f, which Func returned.
func Call(f Native, this goja.Value, args ...goja.Value) goja.Value {
	return f(goja.FunctionCall{This: this, Arguments: args})
}

// Must throws on an error that goja returned.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// Get is o.Get with undefined for a missing property.
func Get(o *goja.Object, name string) goja.Value { return orUndefined(o.Get(name)) }

// Item is o.GetIdx with undefined for a missing item.
func Item(o *goja.Object, index int64) goja.Value { return orUndefined(o.GetIdx(index)) }

func orUndefined(v goja.Value) goja.Value {
	if v == nil {
		return goja.Undefined()
	}
	return v
}

// Define adds a property the way a literal does, without calling a setter.
func Define(o *goja.Object, name string, v goja.Value) {
	Must(o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// DefineHidden adds a property that isn't enumerable, as built-ins are.
func DefineHidden(o *goja.Object, name string, v goja.Value) {
	Must(o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

// Function returns a native function. goja would name it after its Go symbol.
func (r *Realm) Function(name string, f Native) *goja.Object {
	function := r.VM.ToValue(f).(*goja.Object)
	Must(function.DefineDataProperty("name", r.VM.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	return function
}

// Method adds a native function to o.
func (r *Realm) Method(o *goja.Object, name string, f Native) {
	DefineHidden(o, name, r.Function(name, f))
}

// Wrap replaces a built-in method of o with f, which is given the built-in.
func (r *Realm) Wrap(o *goja.Object, name string, f func(builtIn Native, call goja.FunctionCall) goja.Value) {
	original := o.Get(name).(*goja.Object)
	builtIn := Func(original)
	wrapper := r.Function(name, func(call goja.FunctionCall) goja.Value { return f(builtIn, call) })
	Must(wrapper.DefineDataProperty("length", original.Get("length"), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE))
	DefineHidden(o, name, wrapper)
}

// Constant adds a global that a script can't change.
func (r *Realm) Constant(name string, v goja.Value) {
	Must(r.VM.GlobalObject().DefineDataProperty(name, v, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
}

// NewError returns an error of a built-in class, or else an Error with that name.
func (r *Realm) NewError(name, message string) *goja.Object {
	class := "Error"
	switch name {
	case "TypeError", "RangeError", "SyntaxError", "ReferenceError":
		class = name
	}
	e, err := r.VM.New(r.VM.Get(class), r.VM.ToValue(message))
	Must(err)
	if class != name {
		DefineHidden(e, "name", r.VM.ToValue(name))
	}
	return e
}

// A Kind is what an object is, whatever its prototype is.
type Kind int

// The kinds of object that aren't written as their properties.
const (
	Plain Kind = iota
	Array
	Function
	Error
	Date
	RegExp
	Boxed
	Map
	Set
	Promise
	Blob
	Bytes // a Uint8Array or an ArrayBuffer
	Tool
)

var (
	plainType    = reflect.TypeFor[map[string]any]()
	funcType     = reflect.TypeFor[Native]()
	mapType      = reflect.TypeFor[[][2]any]()
	setType      = reflect.TypeFor[[]any]()
	promiseType  = reflect.TypeFor[*goja.Promise]()
	bytesType    = reflect.TypeFor[[]byte]()
	bufferType   = reflect.TypeFor[goja.ArrayBuffer]()
	proxyType    = reflect.TypeFor[goja.Proxy]()
	bigIntType   = reflect.TypeFor[*big.Int]()
	referentType = reflect.TypeFor[Referent]()
)

// KindOf classifies o.
func (r *Realm) KindOf(o *goja.Object) Kind {
	exported := o.ExportType()
	if exported == proxyType {
		if _, ok := r.ToolID(o); ok {
			return Tool
		}
		if Call(r.isArray, goja.Undefined(), o).ToBoolean() {
			return Array
		}
	}
	switch o.ClassName() {
	case "Array":
		return Array
	case "Error":
		return Error
	case "Date":
		return Date
	case "RegExp":
		return RegExp
	case "Number", "String", "Boolean":
		return Boxed
	}
	if exported == plainType && o.Prototype() == r.objectProto {
		return Plain
	}
	switch exported {
	case mapType:
		return Map
	case setType:
		return Set
	case promiseType:
		return Promise
	case bytesType, bufferType:
		return Bytes
	case bigIntType:
		return Boxed
	}
	if _, ok := goja.AssertFunction(o); ok {
		return Function
	}
	if buffer, ok := o.GetSymbol(r.BlobBytes).(*goja.Object); ok && buffer.ExportType() == bufferType {
		return Blob
	}
	return Plain
}

// BytesOf returns the memory of an object of kind Bytes or Blob, not a copy.
func (r *Realm) BytesOf(o *goja.Object) []byte {
	if buffer, ok := o.GetSymbol(r.BlobBytes).(*goja.Object); ok {
		o = buffer
	}
	switch o.ExportType() {
	case bytesType:
		return o.Export().([]byte)
	case bufferType:
		return o.Export().(goja.ArrayBuffer).Bytes()
	}
	panic(r.VM.NewTypeError("expected a Uint8Array, an ArrayBuffer or a Blob"))
}

// Length returns the length property of o.
func Length(o *goja.Object) int64 { return Get(o, "length").ToInteger() }

// AsPromise returns v as a promise, if it is one.
func AsPromise(v goja.Value) (*goja.Promise, bool) {
	if o, ok := v.(*goja.Object); ok && o.ExportType() == promiseType {
		return o.Export().(*goja.Promise), true
	}
	return nil, false
}
