package shorten_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
)

func TestJSON(t *testing.T) {
	long := `"` + strings.Repeat("x", 200) + `"`
	for _, c := range []struct {
		value      string
		limit      int
		want, cuts string
	}{
		{`[ "éé" ]`, 8, `[ "éé" ]`, "[]"},
		{`[ 1, 2 ]`, 5, `[1,2]`, "[]"},
		{`[10,20,30,40]`, 8, `[10,20]`, "[{$ 2}]"},
		{`{"rows":[{"i":0},{"i":1},{"i":2},{"i":3}],"total":9007199254740993}`, 55, `{"rows":[{"i":0},{"i":1}],"total":9007199254740993}`, "[{$.rows 2}]"},
		{`{"a b":[{"text":` + long + `},2]}`, 26, `{"a b":[{"text":"xxxxx"}]}`, `[{$["a b"][0].text 195} {$["a b"] 1}]`},
		{`{"a":` + long + `,"b":"ok","c":` + long + `}`, 34, `{"a":"xxxxx","b":"ok","c":"xxxxx"}`, "[{$.a 195} {$.c 195}]"},
		{`{"a":1,"b":2,"c":3}`, 14, `{"a":1,"b":2}`, "[{$ 1}]"},
		{`"é\n\ud83d\ude00z"`, 16, `"é\n"`, "[{$ 2}]"},
		{`123456`, 3, `123456`, "[]"},
	} {
		got, cuts := shorten.JSON([]byte(c.value), c.limit)
		if string(got) != c.want || fmt.Sprint(cuts) != c.cuts {
			t.Errorf("%.60s in %d:\n got %s %v\nwant %s %s", c.value, c.limit, got, cuts, c.want, c.cuts)
		}
	}
}

func TestExtremeShapes(t *testing.T) {
	var wide strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&wide, `,"k%d":"%0200d"`, i, i)
	}
	for _, value := range []string{strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5), "{" + wide.String()[1:] + "}"} {
		got, cuts := shorten.JSON([]byte(value), 24000)
		if !json.Valid(got) || len(got) > 24000 || len(cuts) == 0 || len(cuts) > 20 {
			t.Errorf("%.20s: got %d bytes and %d cuts", value, len(got), len(cuts))
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"a": ["é\"", {"b": [1, 2, 3]}], "": "\ud83d\ude00", "c": null}`), uint8(30))
	f.Fuzz(func(t *testing.T, value []byte, room uint8) {
		if !json.Valid(value) || !utf8.Valid(value) || !strings.Contains(`"[{`, string(value[:1])) {
			return
		}
		limit := int(room) + 2
		got, cuts := shorten.JSON(value, limit)
		if !json.Valid(got) || utf8.RuneCount(got) > limit || got[0] != value[0] {
			t.Errorf("%s in %d gives %s", value, limit, got)
		}
		if whole, _ := shorten.JSON(append(value, strings.Repeat(" ", 300)...), len(value)); len(cuts) == 0 && len(got) < len(whole) {
			t.Errorf("%s became %s with no cut", value, got)
		}
	})
}

func BenchmarkJSON16MiB(b *testing.B) {
	value := []byte(`{"data":{"rows":[` + strings.Repeat(`{"id":1234567,"text":"a row of data"},`, 16<<20/38) + `0]}}`)
	for b.Loop() {
		shorten.JSON(value, 24000)
	}
}
