package openapi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

func TestConversionKeepsToTheLimit(t *testing.T) {
	f := inline(`{"discoveryVersion":"v1","parameters":{"long":{"description":"` + strings.Repeat("x", 2000) + `"}},"methods":{` +
		strings.Repeat(`"a":{"httpMethod":"GET","path":"a"},`, 50) + `"b":{}}}`)
	f.in.Client = &outbound.Client{Fetcher: f, Limits: outbound.Limits{Document: 10_000}}
	wantParts(t, describe(f.load()), "LimitError ... converted to OpenAPI")
}

// FuzzConvert checks that whatever is converted can be described, and loads again as it was stored.
func FuzzConvert(f *testing.F) {
	seeds, _ := filepath.Glob("../../tests/formats/testdata/*.json")
	for _, path := range seeds {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, document string) {
		first := inline(document)
		if first.load() != nil {
			return
		}
		if !rawjson.IsValid(first.content.Document) {
			t.Fatalf("it stored %s", first.content.Document)
		}
		for _, tool := range first.content.Tools {
			if _, err := first.source.Describe(tool); err != nil {
				t.Error(err)
			}
		}
		if again := inline(string(first.content.Document)).must(t); len(again.content.Tools) != len(first.content.Tools) {
			t.Errorf("%d tools became %d", len(first.content.Tools), len(again.content.Tools))
		}
	})
}
