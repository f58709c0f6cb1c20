package globals

import (
	"strings"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

// wrapDate returns a Date that respells text before the built-in one reads it.
// It is a Proxy because a constructor written in JavaScript is several times slower.
func wrapDate(realm *jsvalue.Realm, date *goja.Object) goja.Value {
	vm := realm.VM
	construct, _ := goja.AssertConstructor(date)
	var proxy goja.Value
	proxy = vm.ToValue(vm.NewProxy(date, &goja.ProxyTrapConfig{
		Construct: func(_ *goja.Object, args []goja.Value, newTarget *goja.Object) *goja.Object {
			if len(args) == 1 && goja.IsString(args[0]) {
				args = []goja.Value{readableDate(vm, args[0])}
			}
			if newTarget == proxy {
				newTarget = date // its prototype is the same, and quicker to read
			}
			made, err := construct(newTarget, args...)
			jsvalue.Must(err)
			return made
		},
	}))
	realm.Wrap(date, "parse", func(parse jsvalue.Native, call goja.FunctionCall) goja.Value {
		return jsvalue.Call(parse, date, readableDate(vm, call.Argument(0).ToString()))
	})
	proto := date.Get("prototype").(*goja.Object)
	jsvalue.DefineHidden(proto, "constructor", proxy)

	// goja's instanceof refuses a Proxy.
	isPrototypeOf := jsvalue.Func(proto.Get("isPrototypeOf"))
	hasInstance := realm.Function("[Symbol.hasInstance]", func(call goja.FunctionCall) goja.Value {
		return jsvalue.Call(isPrototypeOf, jsvalue.Get(call.This.ToObject(vm), "prototype"), call.Argument(0))
	})
	jsvalue.Must(date.DefineDataPropertySymbol(goja.SymHasInstance, hasInstance, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE))
	return proxy
}

// readableDate respells a date, unless it has the shape that toISOString and most APIs write.
func readableDate(vm *goja.Runtime, date goja.Value) goja.Value {
	const day, longest = len("2006-01-02"), len("2006-01-02T15:04:05.000Z")
	if text := date.String(); len(text) <= day || len(text) > longest || text[day] != 'T' || text[len(text)-1] != 'Z' {
		return vm.ToValue(respellDate(text))
	}
	return date
}

// respellDate returns a date's text in a form that goja reads as V8 does.
//
// goja refuses a small t or z, and misreads two other spellings with no error:
// a tenth digit of a second, and a negative offset right after a time that no T
// precedes, as in "2024-01-15 10:30:00-08:00".
func respellDate(text string) string {
	const digits = "0123456789"
	text = strings.ToUpper(text)
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return text
	}
	zone := strings.TrimLeft(text[colon:], digits+":.")
	dateTime := strings.TrimSuffix(text, zone)
	if point := strings.LastIndexByte(dateTime, '.'); point > colon {
		dateTime = dateTime[:min(len(dateTime), point+len(".000"))]
	}
	if strings.HasPrefix(zone, "-") && !strings.HasSuffix(strings.TrimRight(text[:colon], digits), "T") {
		dateTime += " "
	}
	return dateTime + zone
}
