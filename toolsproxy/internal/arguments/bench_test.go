package arguments_test

import (
	"encoding/json"
	"testing"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
)

func BenchmarkReview(b *testing.B) {
	input := body(&sources.Schema{Properties: []sources.Property{
		{Name: "title", Schema: of("string")}, {Name: "state", Schema: &sources.Schema{Enum: []json.RawMessage{[]byte(`"open"`), []byte(`"closed"`)}}},
	}})
	for name, text := range map[string]string{"correct": `{"body":{"title":"a","state":"closed"}}`, "near miss": `{"body":{"titel":"a","state":"close"}}`} {
		args, err := sources.ParseValue([]byte(text))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := arguments.Review(input, resolve, args, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
