// Package postman converts a Postman collection, version 2.0 or 2.1, to OpenAPI.
//
// Collections often hold working keys, so the result is built from the little that a tool
// needs, and nothing else is copied. Scripts aren't read. Bodies and saved responses give only
// their types. Every name, description and value that is kept goes through [keys] first.
package postman

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

// maxDepth is far beyond the nesting of any real folder or example.
const maxDepth = 32

// Is reports whether a document, given as its top-level fields, was written by Postman.
func Is(root rawjson.Fields) bool {
	root = unwrap(root)
	return root["item"].IsArray() && root["info"].IsObject() || root["info"].Get("_postman_id") != nil || isVersion1(root) || isEnvironment(root)
}

// unwrap takes a collection out of the answer of Postman's own API.
func unwrap(root rawjson.Fields) rawjson.Fields {
	if inner := root["collection"]; inner.IsObject() {
		return inner.Fields()
	}
	return root
}

func isVersion1(root rawjson.Fields) bool {
	return root["requests"].IsArray() && root["order"].IsArray()
}

func isEnvironment(root rawjson.Fields) bool { return root["values"].Get("0").Get("key") != nil }

type converter struct {
	*draft.Document
	keys     *keys
	requests []*request
	scripts  bool            // some item has one
	unusable map[string]bool // the kinds of auth that dotcall can't send
}

// A request is one item of the collection that isn't a folder.
type request struct {
	item, fields rawjson.Fields // the item, and its "request"
	folders      []string
	variables    *variables

	method, server, path string
	op                   draft.Operation
}

// Convert returns the collection as OpenAPI. Its errors finish the sentence "The document can't be used: ...".
func Convert(root rawjson.Fields, limit int64) (*draft.Document, error) {
	switch root = unwrap(root); {
	case root["item"].IsArray():
	case isVersion1(root):
		return nil, errors.New("it is a Postman collection of version 1. Import it into Postman, and export it as Collection v2.1")
	case isEnvironment(root):
		return nil, errors.New("it is a Postman environment. Give the collection, with the environment's URL as the base URL")
	default:
		return nil, errors.New(`it is a Postman collection with no list of "item". Export it again as Collection v2.1`)
	}
	c := &converter{Document: draft.New(limit), keys: newKeys(), unusable: map[string]bool{}}
	if err := c.findKeys(root, nil, 0); err != nil {
		return nil, err
	}
	c.keys.finish()
	info := root["info"].Fields()
	c.Info = draft.Info{Title: c.keys.name(info["name"].Text()), Version: "1", Description: c.description(info["description"])}
	c.collect(root, nil, nil)
	c.requests = slices.DeleteFunc(c.requests, func(r *request) bool { return !c.convert(r) })
	c.group()
	c.chooseServer()
	if err := c.addAll(); err != nil {
		return nil, err
	}
	c.warn()
	return c.Document, nil
}

// collect lists the requests in an item, and notes how they authenticate. findKeys has checked the depth.
func (c *converter) collect(item rawjson.Fields, folders []string, outer *variables) {
	vars := outer.with(item["variable"])
	for event := range item["event"].Items() {
		c.scripts = c.scripts || strings.TrimSpace(strings.Join(event.At("script", "exec").Texts(), "")) != ""
	}
	c.addAuth(item["auth"], vars)
	if raw := item["request"]; !raw.IsNull() {
		r := &request{item: item, fields: requestFields(raw), folders: slices.Clone(folders), variables: vars}
		c.addAuth(r.fields["auth"], vars)
		c.requests = append(c.requests, r)
	}
	// Generated collections have a folder for each segment of a path, such as {id}.
	if name := c.keys.name(item["name"].Text()); outer != nil && ident.Camel(name) != "" && !strings.ContainsAny(name[:1], "{:") {
		folders = append(folders, name)
	}
	for inner := range item["item"].Items() {
		c.collect(inner.Fields(), folders, vars)
	}
}

// requestFields allows for a request that is only its URL.
func requestFields(raw rawjson.Value) rawjson.Fields {
	if raw.IsString() {
		return rawjson.Fields{"url": raw}
	}
	return raw.Fields()
}

func (c *converter) description(raw rawjson.Value) string {
	return c.keys.prose(cmp.Or(raw.Get("content").Text(), raw.Text()))
}

// group tags each request with its folder, led by as many outer folders as tell it from others of that name.
func (c *converter) group() {
	owners := map[string]map[string]bool{} // for each possible group, the folders that end in it
	for _, r := range c.requests {
		for i := range r.folders {
			name := ident.Camel(strings.Join(r.folders[i:], " "))
			if owners[name] == nil {
				owners[name] = map[string]bool{}
			}
			owners[name][strings.Join(r.folders, "\n")] = true
		}
	}
	for _, r := range c.requests {
		for i := range slices.Backward(r.folders) {
			name := strings.Join(r.folders[i:], " ")
			if i == 0 || len(owners[ident.Camel(name)]) == 1 {
				r.op.Tags = append([]string{name}, r.folders[:i]...)
				break
			}
		}
	}
}

// chooseServer makes the most used server the document's own.
func (c *converter) chooseServer() {
	uses := map[string]int{}
	for _, r := range c.requests {
		uses[r.server]++
	}
	servers := slices.SortedFunc(maps.Keys(uses), func(a, b string) int { return cmp.Or(uses[b]-uses[a], cmp.Compare(a, b)) })
	if len(servers) == 0 {
		return
	}
	c.Servers = []draft.Server{{URL: servers[0]}}
	for _, r := range c.requests {
		if r.server != servers[0] {
			r.op.Servers = []draft.Server{{URL: r.server}}
		}
	}
	if len(servers) > 1 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the collection's requests start with %d different URLs, such as %s and %s. A base URL replaces them all",
			len(servers), servers[0], servers[1]))
	}
}

// addAll tells requests with one method and path apart by a fragment, which is never sent.
func (c *converter) addAll() error {
	uses, taken, twins := map[string]int{}, ident.Set{}, 0
	for _, r := range c.requests {
		uses[r.method+" "+r.path]++
	}
	for _, r := range c.requests {
		path := r.path
		if route := r.method + " " + r.path; uses[route] > 1 {
			twins++
			label := ident.Camel(strings.Join(r.op.Tags[:min(1, len(r.op.Tags))], "") + " " + r.op.ID)
			path = strings.TrimPrefix(taken.Claim(route+"#"+label), r.method+" ")
		}
		if err := c.Add(r.method, path, r.op); err != nil {
			return err
		}
	}
	if twins > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%d requests share their method and path with another. A rule on one of them doesn't cover the others, "+
			"but a condition on the path does", twins))
	}
	return nil
}

func (c *converter) warn() {
	if c.keys.found {
		c.Warnings = append(c.Warnings, "the collection has values that may be keys. They were not stored, and are never sent: give the source a credential of its own")
	}
	if c.scripts {
		c.Warnings = append(c.Warnings, "the collection's scripts don't run, so pass what they would set as arguments")
	}
	if len(c.unusable) > 0 {
		c.Warnings = append(c.Warnings, "the collection uses auth that dotcall can't send: "+strings.Join(slices.Sorted(maps.Keys(c.unusable)), ", "))
	}
}
