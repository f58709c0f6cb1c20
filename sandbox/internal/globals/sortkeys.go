package globals

import (
	"cmp"
	"math"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/intl"
	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
)

// A term is one of a comparator's comparisons, with each item's key as far as it was needed.
type term struct {
	rule  source.Rule
	keyOf jsvalue.Native
	keys  []sortKey
	// collate orders text under source.AsLocale.
	collate func(a, b string) int
}

type sortKey struct {
	kind   keyKind
	number float64
	text   goja.String
}

type keyKind byte

const (
	unreadKey keyKind = iota
	numberKey
	textKey
	otherKey // such as NaN or a BigInt, which only the comparator can place
)

// newTerms reads the arguments that follow the comparator in a call of source.KeysFunction.
func (l *loader) newTerms(marks []goja.Value, items int) (terms []term) {
	for ; len(marks) > 0; marks = marks[2:] {
		t := term{rule: source.Rule(marks[0].String()), keyOf: jsvalue.Func(marks[1]), keys: make([]sortKey, items)}
		if t.rule.Reading() == source.AsLocale {
			if t.collate = l.usualCollator(); t.collate == nil {
				return nil
			}
		}
		terms = append(terms, t)
	}
	return terms
}

// compareByKeys returns the sign that the comparator would for two of items, unless the keys can't tell.
func compareByKeys(terms []term, items []goja.Value, a, b int) (sign int, known bool) {
	for i := range terms {
		t := &terms[i]
		x, y := t.key(items, a), t.key(items, b)
		switch {
		case x.kind != y.kind || x.kind == otherKey:
			return 0, false
		case x.kind == numberKey:
			sign = cmp.Compare(x.number, y.number)
		case t.collate != nil:
			sign = t.collate(x.text.String(), y.text.String())
		default:
			sign = cmp.Compare(x.text.CompareTo(y.text), 0)
		}
		if sign = t.rule.Sign(sign); sign != 0 {
			break
		}
	}
	return sign, terms != nil
}

// key works out an item's key when it is first needed, since a later term's may throw for an item that never ties.
func (t *term) key(items []goja.Value, i int) *sortKey {
	if t.keys[i].kind == unreadKey {
		t.keys[i] = readKey(jsvalue.Call(t.keyOf, goja.Undefined(), items[i]), t.rule.Reading())
	}
	return &t.keys[i]
}

func readKey(v goja.Value, reading source.Reading) sortKey {
	text, isText := v.(goja.String)
	object, isObject := v.(*goja.Object)
	switch {
	case isText && reading != source.AsNumber:
		return sortKey{kind: textKey, text: text}
	case reading == source.AsLocale:
	case isText, goja.IsNumber(v), isObject && object.ClassName() == "Date":
		if number := v.ToFloat(); !math.IsNaN(number) {
			return sortKey{kind: numberKey, number: number}
		}
	}
	return sortKey{kind: otherKey}
}

// usualCollator returns the order of localeCompare with no options, or nil if the script has replaced that method.
func (l *loader) usualCollator() func(a, b string) int {
	if l.VM.ToValue("").ToObject(l.VM).Get("localeCompare") != l.load("intl").Get("String.prototype.localeCompare") {
		return nil
	}
	compare, err := intl.NewCollator("en-US", nil)
	jsvalue.Must(err)
	return compare
}
