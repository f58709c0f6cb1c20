package results_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

const tracker = `
openapi: 3.0.3
info: {title: Tracker, version: "1"}
servers: [{url: "ORIGIN"}]
paths:
  /issues/{id}:
    post:
      tags: [issues]
      operationId: attach
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      requestBody:
        content:
          multipart/form-data:
            schema: {type: object, properties: {attachment: {type: string, format: binary}}}
`

func TestCallUploadsAFile(t *testing.T) {
	t.Parallel()
	home, api := harness.NewHome(t), harness.NewUpstream(t)
	write(t, filepath.Join(home.Dir, "tracker.yaml"), strings.ReplaceAll(tracker, "ORIGIN", api.URL))
	write(t, filepath.Join(home.Dir, "a=b.png"), "\x89\xff\x00")
	home.Run("source", "add", "tracker", "tracker.yaml")
	api.Handle("/", func(w http.ResponseWriter, r *http.Request) {
		file, header, err := r.FormFile("attachment")
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		data, _ := io.ReadAll(file)
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, harness.JSON([]any{r.URL.Path, header.Filename, header.Header.Get("Content-Type"), data}))
	})
	got := home.Run("call", "tracker.issues.attach", "--input", `{"id": 9007199254740993}`, "--file", "body.attachment=a=b.png", "--yes")
	harness.WantWords(t, got, `"/issues/9007199254740993"`, `"a=b.png"`, `"image/png"`, `"if8A"`)
}

func TestRunGivesAScriptItsInput(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	write(t, filepath.Join(home.Dir, "a,b.json"), `[1, /* two */ 2]`)
	for _, c := range []struct {
		stdin, code, want string
		flags             []string
	}{
		{"", "typeof input", "undefined", nil},
		{"", "input", "null", []string{"--input", "null"}},
		{`"piped"`, "input", "piped", []string{"--input", "-"}},
		{"", "input", "1,2", []string{"--input", "@a,b.json"}},
		{
			"hi", "[input.n, input.all.length, input.all[0] instanceof File, input.all[0].name, input.all[0].type, await input.all[1].text()]",
			"1,2,true,a,b.json,application/json,hi", []string{"--input", `{"n": 1}`, "--file", "all.0=a,b.json", "--file", "all.1=-"},
		},
	} {
		if got := home.Pipe(c.stdin, append([]string{"run", "-e", "return String(" + c.code + ")"}, c.flags...)...); got != `"`+c.want+"\"\n" {
			t.Errorf("%q gave %s, want %s", c.flags, got, c.want)
		}
	}
}

func TestInputThatCannotWorkIsRefused(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	write(t, filepath.Join(home.Dir, "a"), "x")
	write(t, filepath.Join(home.Dir, "huge"), "")
	if err := os.Truncate(filepath.Join(home.Dir, "huge"), 64<<20+1); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]string{
		"run -e 1 --file a":                        "ARGUMENT=PATH",
		"run -e 1 --file x..y=a":                   "ARGUMENT=PATH",
		"run -e 1 --file x=missing":                "missing",
		"run -e 1 --file x=huge":                   "64 MiB",
		"run -e 1 --file x=a --file x=a":           "a value there already",
		"run -e 1 --file x=a --file x.y=a":         "inside a value",
		"run -e 1 --file x.1=a":                    "next index is 0",
		"run -e 1 --file x=a --input [1]":          "one JSON object",
		"run -e 1 --input {":                       "not JSON",
		"run --input -":                            "can't both come from standard input",
		"call shop.orders.list - --file x=-":       "can't both come from standard input",
		"call shop.orders.list {} --input {}":      "not both",
		`call shop.orders.list {"x":1} --file x=a`: "a value there already",
	} {
		if out := home.Try("", strings.Fields(command)...); out.Code == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("%s gave %+v, want %q", command, out, want)
		}
	}
}
