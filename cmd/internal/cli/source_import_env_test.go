package cli

import (
	"maps"
	"strings"
	"testing"
)

const sampleEnvFile = "A=plain text # note\r\n\n  # comment\nexport B = 'it''s\nC=\nD= # note\nE=a#b\nF=\"two\nlines\\n\\\"\"\nG={\"a\":\"$b\"}\nH='C:\\new'\nI=`it's \"x\"`"

func TestParseEnvFile(t *testing.T) {
	if _, err := parseEnvFile(sampleEnvFile); err == nil || !strings.HasPrefix(err.Error(), "line 4 ") {
		t.Errorf("a stray quote gave %v", err)
	}
	got, err := parseEnvFile(strings.Replace(sampleEnvFile, "'it''s", "'x'", 1))
	want := map[string]string{"A": "plain text", "B": "x", "C": "", "D": "", "E": "a#b", "F": "two\nlines\n\"", "G": `{"a":"$b"}`, "H": `C:\new`, "I": `it's "x"`}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzParseEnvFile(f *testing.F) {
	f.Add(sampleEnvFile)
	f.Add("A=1\nB=\"2\"")
	f.Fuzz(func(t *testing.T, text string) {
		values, _ := parseEnvFile(text)
		for name := range values {
			if !strings.Contains(text, name) || strings.ContainsAny(name, "= \n") {
				t.Errorf("it found the name %q", name)
			}
		}
	})
}
