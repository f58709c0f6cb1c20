package formats

import (
	"io"
	"mime"
	"mime/multipart"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestDiscoveryCalls(t *testing.T) {
	t.Parallel()
	a := add(t, "discovery.json", "--api-key", "own")
	const key = "key=the-owners-own-key"
	a.wantSent(`projects.get({name: "projects/p", fields: "id"})`, "GET /notes/v1/projects/p?fields=id&"+key)
	a.wantSent(`projectsNotes.get({name: "projects/p/notes/a b/c", tag: ["x", "y"], full: true})`, "GET /notes/v1/projects/p/notes/a%20b/c?tag=x&tag=y&full=true&"+key)
	a.wantSent(`projectsNotes.archive({name: "projects/p/notes/1"})`, "POST /notes/v1/projects/p/notes/1:archive?"+key, "X-Goog-Api-Version: 2026-01-01")
	// Otherwise one tool would get round a rule on another.
	a.WantError(`await tools.w.projects.get({name: "projects/p/notes/1"})`, "ArgumentError", "must have the form projects/*")
	harness.WantWords(t, a.home.Run("describe", "w.projectsNotes.get"), "https://auth.example/notes", "replies?: Note[]")

	a.home.Run("source", "set", "w", "--oauth-client-id", "c", "--exclude", "files")
	harness.WantWords(t, a.home.Run("source", "show", "w", "--json"), "https://oauth2.googleapis.com/token", `"tools": 3`)
}

func TestDiscoveryMedia(t *testing.T) {
	t.Parallel()
	a := add(t, "discovery.json")
	const upload, file = "POST /upload/notes/v1/b/b1/files?uploadType=", `new Blob(["a,b"], {type: "text/csv"})`
	a.wantSent(`files.create({bucket: "b1", body: {title: "t"}})`, "POST /notes/v1/b/b1/files", "\n\n"+`{"title":"t"}`)
	a.wantSent(`files.create({bucket: "b1", media: `+file+`})`, upload+"media", "Content-Type: text/csv\n", "\n\na,b")
	a.wantSent(`files.create({bucket: "b1", media: ""})`, upload+"media", "Content-Type: text/plain")

	sent := a.wantSent(`files.create({bucket: "b1", body: {title: "t"}, media: `+file+`})`, upload+"multipart")
	_, body, _ := strings.Cut(sent, "\n\n")
	kind, params, _ := mime.ParseMediaType(regexp.MustCompile(`Content-Type: (.*)`).FindStringSubmatch(sent)[1])
	got, parts := kind, multipart.NewReader(strings.NewReader(body), params["boundary"])
	for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
		data, _ := io.ReadAll(part)
		got += " | " + part.Header.Get("Content-Type") + part.Header.Get("Content-Disposition") + " " + string(data)
	}
	if want := `multipart/related | application/json {"title":"t"} | text/csv a,b`; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}

	a.Want(`return await tools.w.files.get({id: "1"})`, `{"id":"1"}`)
	a.Want(`return (await tools.w.files.get({id: "1", alt: "media"})).size`, "3")
	a.Want(`return (await tools.w.files.export({id: "1"})).type`, `"image/png"`)

	a.home.Run("policy", "set", "w.files.create", "deny", "--when", `args.body.title == "no"`)
	a.WantError(`await tools.w.files.create({bucket: "b1", body: {title: "no"}, media: "x"})`, "DeniedError")
}
