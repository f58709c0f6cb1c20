package wire_test

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

func encode(t testing.TB, f wire.Frame) []byte {
	var out bytes.Buffer
	if err := wire.NewWriter(&out).Send(f); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Whatever bytes arrive, they are refused or mean exactly one thing.
func FuzzRead(f *testing.F) {
	value := wire.Value{JSON: []byte(`[0]`), Blobs: []wire.Blob{{Path: []string{"0"}, Type: "a/b", Name: "c", Data: []byte{1}}}}
	f.Add(encode(f, wire.Frame{Kind: wire.Return, Number: wire.Retire, Parts: value.Parts()}))
	f.Add(encode(f, (&wire.Failure{Name: "Error", Line: 1, Fields: []byte(`{}`)}).Frame(wire.Fail, 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := wire.NewReader(bytes.NewReader(data), 1<<16).Read()
		if err != nil {
			return
		}
		if again := encode(t, frame); !bytes.HasPrefix(data, again) {
			t.Errorf("%x came back as %x", data, again)
		}
		if failure, err := frame.Failure(); err == nil && failure.Line < 0 {
			t.Errorf("accepted %+v", failure)
		}
		if value, err := frame.CheckedValue(0); err == nil {
			again, err := wire.Frame{Parts: value.Parts()}.CheckedValue(0)
			if diff := cmp.Diff(value, again); diff != "" || err != nil {
				t.Error(diff, err)
			}
		}
	})
}
