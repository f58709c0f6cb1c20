package openapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/prose"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

func (kind) Load(ctx context.Context, in sources.LoadInput) (*sources.Content, error) {
	base, err := baseURL(in.Config)
	if err != nil {
		return nil, err
	}
	var notes sources.Notes
	loaded, err := document.Load(ctx, in, func(root rawjson.Value, limit int64) (rawjson.Value, error) { return asOpenAPI(root, limit, &notes) })
	if err != nil {
		return nil, err
	}
	if in.StoredIndex != nil { // a relative server needs the URL that the document came from
		loaded.URL = document.InMemory(in.Stored, in.StoredIndex).View().URL()
	}
	indexer := document.NewIndexer(loaded.Text)
	view := document.InMemory(loaded.Text, indexer.Bytes(loaded.URL)).View()
	spec.LabelTypes(view, indexer)

	l := &toolLister{view: view, base: base, sums: map[string][]byte{}, servers: map[string]server{}, Content: sources.Content{
		Title: view.At("info", "title").Text(), Document: loaded.Text, Index: indexer.Bytes(loaded.URL),
		Warnings: append(loaded.Warnings, notes.Warnings...), Skipped: notes.Skipped,
	}}
	for _, section := range []string{"paths", "x-ms-paths"} {
		if err := l.addSection(ctx, section); err != nil {
			return nil, err
		}
	}
	if err := l.finish(); err != nil {
		return nil, err
	}
	nameTools(l.Tools, l.wanted, in.Previous)
	return &l.Content, nil
}

// checkVersion says what a file is, if it isn't an OpenAPI document that we read.
func checkVersion(root rawjson.Value) error {
	const expected = `An OpenAPI document is an object with an "openapi" or "swagger" version and "paths"`
	var keys []string
	for key, value := range root.Members() {
		version := value.Text()
		switch {
		case key == "openapi" && strings.HasPrefix(version, "3"), key == "swagger" && strings.HasPrefix(version, "2"):
			return nil
		case key == "swaggerVersion", key == "openapi" && version > "4" && version < ":":
			return fmt.Errorf("its %s is %s. Swagger 2.0 and OpenAPI 3.0 to 3.2 can be read: convert it to one of them", key, version)
		case key == "asyncapi":
			return errors.New("it is an AsyncAPI document. " + expected)
		case key == "paths" && (strings.HasPrefix(string(value[:min(3, len(value))]), `{"/`)):
			return nil
		}
		keys = append(keys, key)
	}
	const maxShown = 200
	switch {
	case root.IsArray():
		return errors.New("it is a list. " + expected)
	case !root.IsObject():
		return errors.New("it is plain text. " + expected)
	case len(root) <= maxShown:
		return fmt.Errorf("it is %s. %s", root, expected)
	}
	return fmt.Errorf("it is an object with the keys %.200q. %s", strings.Join(keys, ", "), expected)
}

// A toolLister makes a tool of each operation.
type toolLister struct {
	sources.Content
	view   *document.View
	base   *url.URL
	wanted []string // for each tool, its name if there is no clash

	sums          map[string][]byte // by $ref
	servers       map[string]server // by the text that decides them
	withoutServer int
	serverErr     error
	unplaced      []string // describes each parameter whose place is unknown
}

// A server is the URL that an operation is called at, or the reason that there is none.
type server struct {
	url *url.URL
	err error
}

func (l *toolLister) addSection(ctx context.Context, section string) error {
	paths := l.view.At(section)
	if !paths.IsNull() && !paths.IsObject() {
		return sources.Errorf(sources.SourceError, "the document can't be used: its %q is not an object that maps each path to its operations", section)
	}
	if paths = l.view.Target(paths); paths == nil && l.view.At(section) != nil {
		l.Skipped = append(l.Skipped, sources.Skipped{Operation: section, Reason: "its $ref leads nowhere"})
	}
	for path, item := range paths.Members() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if strings.HasPrefix(path, "x-") {
			continue
		}
		current := l.view.At(section, path)
		replaced := len(current) == 0 || len(item) == 0 || &current[0] != &item[0]
		for _, route := range spec.Routes(l.view, path, item) {
			if replaced {
				route.Err = errors.New("the document lists its path again, and the later entry counts")
			}
			if err := l.add(route, document.Ref(section, path)); err != nil {
				l.Skipped = append(l.Skipped, sources.Skipped{Operation: strings.TrimSpace(route.Method + " " + path), Reason: err.Error()})
			}
		}
	}
	return nil
}

func (l *toolLister) add(route spec.Route, key string) error {
	if route.Err != nil {
		return route.Err
	}
	params, err := spec.Parameters(l.view, route)
	if err != nil {
		return err
	}
	fields := route.Fields
	operationID, description := fields["operationId"].Text(), route.Text("description")
	tool := sources.Tool{
		Method: route.Method, Path: route.Path, Key: key, Digest: l.digest(route),
		Summary:    summarize(route.Text("summary"), description),
		Deprecated: fields["deprecated"].Flag(),
		ReadOnly:   isSafeMethod(route.Method) && !saysItChanges(operationID, route.Path),
		Text:       sources.Text{Description: description, Tags: fields["tags"].Texts(), States: statesOf(l.view, route, params)},
	}
	for _, p := range params {
		if p.In != "body" {
			tool.Text.Params = append(tool.Text.Params, p.Name)
		}
		if !p.HasPlace() {
			l.unplaced = append(l.unplaced, fmt.Sprintf("%s of %s %s is in %q", p.Name, route.Method, route.Path, p.In))
		}
	}
	l.Tools, l.wanted = append(l.Tools, tool), append(l.wanted, wantedName(tool, operationID))
	if to := l.server(route); to.err != nil {
		l.withoutServer, l.serverErr = l.withoutServer+1, cmp.Or(l.serverErr, to.err)
	} else if origin := outbound.Origin(to.url); !slices.Contains(l.Origins, origin) {
		l.Origins = append(l.Origins, origin)
	}
	return nil
}

func (l *toolLister) server(route spec.Route) server {
	if l.base != nil {
		return server{url: l.base}
	}
	key := string(route.Fields["servers"]) + " " + string(route.Item["servers"]) + " " + string(route.Fields["schemes"])
	found, ok := l.servers[key]
	if !ok {
		found.url, found.err = spec.Server(l.view, route)
		l.servers[key] = found
	}
	return found
}

// digest covers an operation and what it refers to, two $refs deep: as far as a shared body's schema.
func (l *toolLister) digest(route spec.Route) string {
	hash := sha256.New()
	add := func(value rawjson.Value) {
		hash.Write(value)
		for ref := range value.Refs() {
			hash.Write(l.sum(ref))
		}
	}
	add(route.Item["parameters"])
	add(route.Item["servers"])
	for _, name := range slices.Sorted(maps.Keys(route.Fields)) {
		hash.Write([]byte(name))
		add(route.Fields[name])
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// sum hashes what a $ref leads to, and what the $refs in that lead to.
func (l *toolLister) sum(ref rawjson.Value) []byte {
	if sum, ok := l.sums[string(ref)]; ok {
		return sum
	}
	hash, target := sha256.New(), l.view.Follow(ref.Text())
	hash.Write(target)
	for inner := range target.Refs() {
		key := "inner " + string(inner)
		if l.sums[key] == nil {
			sum := sha256.Sum256(l.view.Follow(inner.Text()))
			l.sums[key] = sum[:]
		}
		hash.Write(l.sums[key])
	}
	l.sums[string(ref)] = hash.Sum(nil)
	return l.sums[string(ref)]
}

// finish adds what concerns the source as a whole.
func (l *toolLister) finish() error {
	if len(l.Tools) == 0 && len(l.Skipped) > 0 {
		first := l.Skipped[0]
		return sources.Errorf(sources.SourceError, "the document can't be used: none of its operations can. %s",
			strings.Join(append([]string{first.Operation + ": " + first.Reason}, l.Warnings...), ". Also, "))
	}
	if len(l.Tools) == 0 {
		l.Warnings = append(l.Warnings, "the document has no operations under paths, so the source has no tools")
	}
	if l.withoutServer > 0 {
		l.Warnings = append(l.Warnings, fmt.Sprintf("%d of %d tools have no server to call: %v. %s", l.withoutServer, len(l.Tools), l.serverErr, needsBaseURL))
	}
	if len(l.unplaced) > 0 {
		l.Warnings = append(l.Warnings, fmt.Sprintf("parameters with an unknown place are left out, %d in all: %s. "+
			"Correct the document, or send them with a call's option query or headers", len(l.unplaced), l.unplaced[0]))
	}
	main := l.server(spec.Route{})
	if main.err == nil {
		origin := outbound.Origin(main.url)
		if i := slices.Index(l.Origins, origin); i >= 0 || len(l.Origins) == 0 {
			l.Origins = slices.Insert(slices.DeleteFunc(l.Origins, func(other string) bool { return other == origin }), 0, origin)
		}
	}
	l.Schemes = spec.Schemes(l.view, main.url)
	return nil
}

// summarize gives one short line, from the description's first sentence if there is no summary.
func summarize(summary, description string) string {
	const maxRead = 1000
	if strings.TrimSpace(summary) == "" {
		summary, _, _ = strings.Cut(withoutTags(strings.TrimSpace(description[:min(len(description), maxRead)])), "\n\n")
		if end := strings.Index(strings.ReplaceAll(summary, "\n", " "), ". "); end >= 0 {
			summary = summary[:end+1]
		}
	}
	return prose.Line(summary)
}

func withoutTags(text string) string {
	if !strings.HasPrefix(text, "<") {
		return text
	}
	var plain strings.Builder
	for piece := range strings.SplitSeq(strings.ReplaceAll(text, "</p>", "</p>\n\n"), "<") {
		_, after, _ := strings.Cut(piece, ">")
		plain.WriteString(after)
	}
	return strings.TrimSpace(plain.String())
}
