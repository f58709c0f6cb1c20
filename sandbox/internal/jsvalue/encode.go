package jsvalue

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// A Purpose decides how values that JSON lacks are written.
type Purpose int

const (
	// ForArguments is strict, since an API will act on what is written: it
	// refuses NaN, invalid dates and promises. A BigInt is bare digits.
	ForArguments Purpose = iota
	// ForResult writes a BigInt as a string, and a promise as its value.
	ForResult
	// ForCaller is ForResult for a value that another script gets, so a BigInt stays one.
	ForCaller
	// forStringify follows JSON.stringify, with a BigInt as bare digits.
	forStringify
)

// Errors of Encode that the caller handles, and that aren't thrown in the script.
var (
	ErrTooLarge = errors.New("the value is too large")
	ErrPending  = errors.New("the value holds a promise that is pending")
)

// An Unwritable error says which part of a value has no JSON.
type Unwritable string

func (e Unwritable) Error() string { return string(e) }

// Encode returns v as JSON and blobs of at most limit bytes. Getters and toJSON
// methods run, and may throw.
func (r *Realm) Encode(v goja.Value, purpose Purpose, limit int64) (wire.Value, error) {
	e := encoder{Realm: r, purpose: purpose, maxBytes: limit}
	err := e.run(nil, v)
	return wire.Value{JSON: e.out, Blobs: e.blobs}, err
}

type encoder struct {
	*Realm
	purpose  Purpose
	maxBytes int64 // of out; each blob lowers it
	out      []byte
	blobs    []wire.Blob

	path  []step
	stack []*goja.Object // the objects being written

	refs refs

	// The options of JSON.stringify.
	replacer func(goja.FunctionCall) goja.Value
	onlyKeys []string
	gap      string
}

// A step is a key, or an index if that isn't negative.
type step struct {
	key   string
	index int64
}

func (s step) String() string {
	if s.index >= 0 {
		return strconv.FormatInt(s.index, 10)
	}
	return s.key
}

// abort is a panic that stops the encoder. encoder.run recovers it, and no
// JavaScript frame is ever between the two.
type abort struct{ error }

func (e *encoder) run(holder *goja.Object, v goja.Value) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			aborted, ok := cause.(abort)
			if !ok {
				panic(cause)
			}
			err = aborted.error
		}
	}()
	e.member(holder, step{index: -1}, v)
	return nil
}

func (e *encoder) refuse(problem string) {
	var where strings.Builder
	for _, s := range e.path[1:min(len(e.path), 20)] {
		if s.index >= 0 {
			fmt.Fprintf(&where, "[%d]", s.index)
		} else {
			where.WriteString("." + wire.Clip(s.key, 60))
		}
	}
	panic(abort{Unwritable("$" + where.String() + " " + problem)})
}

// member writes the value at one step from holder, or nothing if JSON omits it.
func (e *encoder) member(holder *goja.Object, at step, v goja.Value) (written bool) {
	e.path = append(e.path, at)
	start := len(e.out)
	e.value(e.replace(holder, at, orUndefined(v)))
	if int64(len(e.out)) > e.maxBytes {
		panic(abort{ErrTooLarge})
	}
	e.path = e.path[:len(e.path)-1]
	return len(e.out) > start
}

// replace returns what to write for v: a promise's value, then what toJSON and a
// replacer make of it.
func (e *encoder) replace(holder *goja.Object, at step, v goja.Value) goja.Value {
	if promise, ok := AsPromise(v); ok && e.purpose != forStringify {
		v = e.settled(promise)
	}
	if o, ok := v.(*goja.Object); ok {
		if toJSON := Func(o.Get("toJSON")); toJSON != nil {
			v = Call(toJSON, o, e.VM.ToValue(at.String()))
			if e.purpose == ForArguments && goja.IsNull(v) && o.ClassName() == "Date" {
				e.refuse("is an Invalid Date")
			}
		}
	}
	if e.replacer != nil {
		v = Call(e.replacer, holder, e.VM.ToValue(at.String()), v)
	}
	return v
}

func (e *encoder) settled(promise *goja.Promise) goja.Value {
	switch {
	case e.purpose == ForArguments:
		e.refuse("is a promise: await it first")
	case promise.State() == goja.PromiseStatePending:
		panic(abort{ErrPending})
	case promise.State() == goja.PromiseStateRejected:
		panic(promise.Result())
	}
	return promise.Result()
}

func (e *encoder) value(v goja.Value) {
	switch v := v.(type) {
	case *goja.Object:
		e.object(v)
	case goja.String:
		e.text(v.String())
	case *goja.Symbol:
	default:
		e.scalar(v)
	}
}

func (e *encoder) text(s string) {
	if int64(len(e.out)+len(s)) > e.maxBytes {
		panic(abort{ErrTooLarge})
	}
	e.out, _ = jsontext.AppendQuote(e.out, s) // invalid UTF-8 is replaced
}

func (e *encoder) scalar(v goja.Value) {
	switch {
	case goja.IsUndefined(v):
	case goja.IsBigInt(v) && e.purpose == ForResult:
		e.text(v.String())
	case goja.IsNumber(v):
		e.number(v)
	default:
		e.out = append(e.out, v.String()...)
	}
}

func (e *encoder) number(v goja.Value) {
	switch f := v.ToFloat(); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		if e.purpose == ForArguments {
			e.refuse("is " + v.String() + ", which JSON can't hold")
		}
		e.out = append(e.out, "null"...)
	case f == math.Trunc(f) && math.Abs(f) <= maxSafeInteger:
		e.out = strconv.AppendInt(e.out, int64(f), 10)
	default:
		e.out = append(e.out, v.String()...)
	}
}

func (e *encoder) object(o *goja.Object) {
	outer := e.refs
	if e.writeAsRef(o) {
		return
	}
	if i := slices.Index(e.stack, o); i >= 0 && !slices.ContainsFunc(e.stack[i:], isReferent) {
		e.refuse("is a circular reference to an object that contains it")
	}
	if len(e.stack) >= wire.MaxDepth {
		e.refuse(fmt.Sprintf("is nested more than %d levels deep", wire.MaxDepth))
	}
	e.stack = append(e.stack, o)
	switch kind := e.KindOf(o); {
	case kind == Array:
		e.list(o)
	case kind == Boxed:
		e.value(e.unbox(o))
	case e.purpose != forStringify:
		e.builtIn(o, kind)
	case kind != Function && kind != Tool:
		e.properties(o, o.Keys())
	}
	e.stack = e.stack[:len(e.stack)-1]
	e.refs = outer
}

func (e *encoder) unbox(o *goja.Object) goja.Value {
	switch o.ClassName() {
	case "String":
		return e.VM.ToValue(o.String())
	case "Number":
		return o.ToNumber()
	}
	return e.VM.ToValue(o.Export())
}

func (e *encoder) newline(depth int) {
	if e.gap != "" {
		e.out = append(e.out, '\n')
		for range depth {
			e.out = append(e.out, e.gap...)
		}
	}
}

func (e *encoder) list(o *goja.Object) {
	e.out = append(e.out, '[')
	length := Length(o)
	for i := range length {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.newline(len(e.path))
		if !e.member(o, step{index: i}, o.GetIdx(i)) {
			e.out = append(e.out, "null"...)
		}
	}
	if length > 0 {
		e.newline(len(e.path) - 1)
	}
	e.out = append(e.out, ']')
}

func (e *encoder) properties(o *goja.Object, keys []string) {
	if e.onlyKeys != nil {
		keys = e.onlyKeys
	}
	e.out = append(e.out, '{')
	empty := true
	for _, key := range keys {
		start := len(e.out)
		if !empty {
			e.out = append(e.out, ',')
		}
		e.newline(len(e.path))
		e.text(key)
		e.out = append(e.out, ':')
		if e.gap != "" {
			e.out = append(e.out, ' ')
		}
		if e.member(o, step{key, -1}, o.Get(key)) {
			empty = false
		} else {
			e.out = e.out[:start]
		}
	}
	if !empty {
		e.newline(len(e.path) - 1)
	}
	e.out = append(e.out, '}')
}
