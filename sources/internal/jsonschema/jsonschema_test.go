package jsonschema_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/sources/internal/jsonschema"
)

// Each pair is a dialect or a mistake, and the plain schema that it means.
var spellings = [][2]string{
	{`{"type":["string","null"]}`, `{"type":"string","nullable":true}`},
	{`{"type":"Int","x-nullable":"true"}`, `{"type":"integer","nullable":true}`},
	{`{"anyOf":[{"type":"string"},{"type":"null"}]}`, `{"oneOf":[{"type":"string"}],"nullable":true}`},
	{`{"properties":{"a":{"required":true}}}`, `{"properties":{"a":{}},"required":["a"]}`},
	{`{"items":[{"type":"string"}]}`, `{"items":{"type":"string"}}`},
	{`{"const":1}`, `{"enum":[1]}`},
	{`{"type":"file","format":"binary"}`, `{"type":"string","format":"binary"}`},
	{`{"$ref":"a","required":["b"]}`, `{"allOf":[{"$ref":"a"}],"required":["b"]}`},
	{`{"type":"uuid","properties":[],"additionalProperties":false}`, `true`},
}

func TestSpellings(t *testing.T) {
	for _, c := range spellings {
		got, want := jsonschema.Convert([]byte(c[0]), strings.ToUpper), jsonschema.Convert([]byte(c[1]), strings.ToUpper)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", c[0], diff)
		}
	}
	got := jsonschema.Convert([]byte(`{"type":"array","items":{"$ref":"pet"}}`), strings.ToUpper)
	if got.Types[0] != "array" || got.Items.Ref != "PET" {
		t.Errorf("got %+v", got)
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(strings.Repeat(`{"items":`, 20_000))
	for _, c := range spellings {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if jsonschema.Convert([]byte(text), nil) == nil {
			t.Error("no schema")
		}
	})
}
