package saved

import (
	"testing"

	"github.com/dotcall/dotcall/sources"
)

// FuzzInput checks that no schema hangs or panics, and that an input which passes is left alone by a second check.
func FuzzInput(f *testing.F) {
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"type":"object","properties":{"next":{"$ref":"#/$defs/a"},"n":{"type":"integer","default":1}}}}}`, `{"next":{"n":2}}`)
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`, `{}`)
	f.Add(`{"properties":{"a":{"allOf":[{"$ref":"#/properties/a"}]}}}`, `{"a":1}`)
	f.Add(`{"$ref":"#/$defs/a","$defs":{"a":{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}}},"n":{"type":"integer","default":1}}}`, `{"n":"2"}`)
	f.Fuzz(func(t *testing.T, schema, input string) {
		script, err := Script{Name: "a", Code: "1", Input: []byte(schema)}.Tidy()
		args, bad := sources.ParseValue([]byte(input))
		if err != nil || bad != nil || args.Kind != sources.Object {
			return
		}
		in, _ := ReadInput(script.Input)
		if once, err := in.Check(args); err == nil {
			if twice, err := in.Check(once); err != nil || string(twice.JSON()) != string(once.JSON()) {
				t.Errorf("%s became %s, and then %s, %v", input, once.JSON(), twice.JSON(), err)
			}
		}
	})
}
