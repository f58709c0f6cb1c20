package setupfile_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dotcall/dotcall/cmd/internal/setupfile"
)

const clean = `sources:
  a:
    location: specs/a.yaml
    auth:
      - type: bearer
        secret: "010"
    include: [books]
  b:
    command: [server, "no"]
    env: {PORT: "8080"}
    include: [books]
policy:
  "*.delete": deny
`

func TestOtherSpellingsReadTheSame(t *testing.T) {
	dir := t.TempDir()
	want, err := setupfile.Read([]byte(clean), dir)
	if err != nil || want.Sources[0].Location != filepath.Join(dir, "specs", "a.yaml") {
		t.Fatalf("got %+v, %v", want, err)
	}
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no-break indents": strings.ReplaceAll(clean, "  ", "\u00a0\u00a0"),
		"no-break colons":  strings.Replace(clean, "location: ", "location:\u00a0", 1),
		"capitals":         strings.Replace(clean, "deny", "DENY", 1),
		"blank lines":      strings.ReplaceAll(clean, "\n", " \n\t\n"),
		"document marks":   "---\n" + clean + "---\n",
		"backslashes":      strings.Replace(clean, "specs/", `.\specs\`, 1),
		"bare values":      strings.NewReplacer(`"010"`, "010", `"no"`, "no", `"8080"`, "8080", "[books]", "books").Replace(clean),
		"anchors":          strings.Replace(strings.Replace(clean, "include: [books]", "<<: &both {include: [books]}", 1), "    include: [books]", "    <<: *both", 1),
	} {
		got, err := setupfile.Read([]byte(text), dir)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestProblemsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                                    "it is empty",
		"source:\n  a: {}":                             `line 1: "source" is not a key of the file. Did you mean sources?`,
		"policy:\n  a: deny\n  a: allow":               `line 3: "a" is already on line 2`,
		"policy: {a: deny}\npolicy: {}":                `line 2: "policy" is already on line 1`,
		"policy:\n  a: never":                          `line 2: "never" is not an action`,
		"policy:\n  *.delete: deny":                    "line 2: a pattern that starts with * needs quotes",
		"```yaml\npolicy: {}\n```":                     "line 1: a Markdown fence",
		"policy:\n\ta: deny":                           "line 2: it is indented with a tab",
		"policy:\n  a:deny":                            "line 2: policy must be lines of key: value",
		"policy: {}\n---\nsources: {}":                 "line 2: a second YAML document",
		"sources:\n  a:\n    command: npx server":      "line 3: no shell splits a command",
		"sources:\n  a: {location: x, command: y}":     "line 2: a has a location and a command",
		"sources:\n  a:\n    timeout: 30":              "line 3: timeout is a duration",
		"sources:\n  a:\n    location: “a.yaml”":       "line 3: YAML takes curly quotes",
		"sources:\n  a:\n    exclude:\n      - !admin": "line 4: YAML takes a leading !",
		"sources:\n  a:\n    headers: {K: hunter2}":    "line 3: headers lists names only",
		"sources:\n  a:\n    auth: {token: hunter2}":   `line 3: "token" is not a key of auth`,
		"sources:\n  a:\n    auth: {type: bearer}":     "line 3: auth: bearer needs `secret`",
		"sources: &s\n  a: *s":                         `line 2: "a" is not a key of a source`,
		strings.Repeat("#", setupfile.MaxSize+1):       "larger than 1 MiB",
	} {
		_, err := setupfile.Read([]byte(text), "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

// Whatever can be read must survive being written and read again.
func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add("sources: {a: &a {timeout: 1s, headers: K, <<: *a}}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		setup, err := setupfile.Read([]byte(text), dir)
		if err != nil {
			return
		}
		path := filepath.Join(dir, "dotcall.yaml")
		written, err := setupfile.New(setup, path).YAML()
		if err != nil {
			t.Fatal(err)
		}
		again, err := setupfile.Read(written, dir)
		if diff := cmp.Diff(setupfile.New(setup, path), setupfile.New(again, path), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(setupfile.File{}, "Notes")); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, diff, written)
		}
	})
}
