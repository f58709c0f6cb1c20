package sources_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
)

// What ParseValue accepts is JSON, and is written back with the meaning that encoding/json gives it.
func FuzzParseValue(f *testing.F) {
	for _, seed := range []string{
		`null`, ` [true, false, -0, 1e400, 9007199254740993] `, `{"b": {"0": [""]}, "a": "\u00e9\n"}`, `{"a": 1, "\u0061": 2}`,
		`"\ud83d"`, `{"\ud83d": 1, "\ud83e": 2}`, "{\"\xff\": 1, \"\xfe\": 2}", `[1,]`, `{} {}`, `{"a"`, ``, strings.Repeat("[", 501) + strings.Repeat("]", 501),
	} {
		f.Add([]byte(seed), "b/0/0")
	}
	f.Fuzz(func(t *testing.T, data []byte, path string) {
		value, err := sources.ParseValue(data)
		if err != nil {
			return
		}
		written := value.JSON()
		if want, got := decode(t, data), decode(t, written); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q was written as %q", data, written)
		}
		if again, err := sources.ParseValue(written); err != nil || !bytes.Equal(again.JSON(), written) {
			t.Fatalf("%q was read back as %q: %v", written, again.JSON(), err)
		}
		blob := sources.Blob{Path: strings.Split(path, "/"), Name: path}
		if withBytes, err := sources.ParseValue(data, blob); err == nil && !json.Valid(withBytes.JSON()) {
			t.Fatalf("with bytes at %q, %q was written as %q", path, data, withBytes.JSON())
		}
	})
}

func decode(t *testing.T, data []byte) (value any) {
	t.Helper()
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&value); err != nil || !json.Valid(data) {
		t.Fatalf("%q is not JSON: %v", data, err)
	}
	return value
}
