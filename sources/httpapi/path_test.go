package httpapi

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

// FuzzSplit checks an accepted path against the standard library's reading of it, after each round of decoding.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"/a/b?c", "https://api.example/v1/a%2Fb", "/%252e%252e/x", `..\x`, "//h", "/a;b/%u002e", "https://api.example/v1"} {
		f.Add(seed)
	}
	s := &source{base: &url.URL{Scheme: "https", Host: "api.example", Path: "/v1"}}
	f.Fuzz(func(t *testing.T, text string) {
		rest, query, err := s.split(text)
		if err != nil {
			return
		}
		pairs(query)
		s.Readings(rest)
		target, err := url.Parse(s.base.String() + rest)
		if err != nil || target.Host != s.base.Host || target.RawQuery != "" {
			t.Fatalf("%q gave %v, %v", text, target, err)
		}
		for now, before := target.Path, ""; err == nil && now != before; now, err = url.PathUnescape(now) {
			if before = now; !strings.HasPrefix(path.Clean(strings.ReplaceAll(now, `\`, "/"))+"/", "/v1/") {
				t.Fatalf("%q leads to %q", text, now)
			}
		}
	})
}
