// Package spec reads operations from an OpenAPI 3.x or Swagger 2.0 document.
//
// Loading only finds the operations, as a [Route] each. On first use one is
// rewritten as valid OpenAPI 3 (repair.go, swagger.go), and kin-openapi decodes
// that. Schemas stay raw JSON until [Types] converts them.
//
// go.mod keeps kin-openapi below v0.136.0, from which on a dependency compiles
// metaschemas in init. Check GODEBUG=inittrace=1 before raising it.
package spec

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/memo"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
)

// A Route is an operation that has been found but not decoded.
type Route struct {
	Method, Path string
	// Item and Fields are the path item and the operation, with their $refs resolved.
	Item, Fields rawjson.Fields
	// Err says why the operation can't be used.
	Err error
}

// Text returns a field of the operation, or else of its path item.
func (r Route) Text(name string) string { return cmp.Or(r.Fields[name].Text(), r.Item[name].Text()) }

// Routes lists the operations of a path item in a fixed order. One with no Method stands for a broken item.
func Routes(view *document.View, path string, pathItem rawjson.Value) (routes []Route) {
	item, missing := view.Resolve(pathItem)
	if missing != "" {
		routes = append(routes, Route{Path: path, Err: danglingRef("its", missing)})
	} else if !pathItem.IsObject() && !pathItem.IsNull() {
		routes = append(routes, Route{Path: path, Err: errors.New("it is not an object")})
	}
	add := func(method string, value rawjson.Value) {
		route := Route{Method: strings.ToUpper(method), Path: path, Item: item}
		if slices.ContainsFunc(routes, func(other Route) bool { return other.Method == route.Method }) {
			return
		}
		route.Fields, missing = view.Resolve(value)
		switch {
		case missing != "":
			route.Err = danglingRef("its", missing)
		case !value.IsObject():
			route.Err = errors.New("it is not an object")
		case exchange.CheckHeader(method, "") != nil, route.Method == http.MethodConnect:
			route.Err = fmt.Errorf("%q is not a method that can be sent", method)
		default:
			if _, missing = view.Resolve(route.Fields["requestBody"]); missing != "" {
				route.Err = danglingRef("its body's", missing)
			}
		}
		routes = append(routes, route)
	}
	for _, method := range []string{"get", "post", "put", "patch", "delete", "head", "options", "trace", "query"} {
		if value, ok := item[method]; ok {
			add(method, value)
		} else if value, ok := item[strings.ToUpper(method)]; ok {
			add(method, value)
		}
	}
	for method, value := range item["additionalOperations"].Members() {
		add(method, value)
	}
	return routes
}

func danglingRef(whose, ref string) error { return fmt.Errorf("%s $ref %q leads nowhere", whose, ref) }

// An Operation is a decoded operation, with what its path says about its parameters.
type Operation struct {
	openapi3.Operation
	Method   string
	Template Template
	// Upload takes the place of Template in a call that has media. Only Google's operations have one.
	Upload *Template
	// Params takes the place of Parameters. It has those that can be sent outside the body.
	Params []*Param
	// Unplaced are the required parameters that the document gives no usable place in the request.
	Unplaced []*Param

	schemas []rawjson.Value // see repairer.schemas
}

// A Media is one media type that a body or a parameter may have.
type Media struct {
	ContentType string // as the document writes it
	Format      Format
	Schema      rawjson.Value
	encodings   openapi3.Encodings
}

// Encoding says how a field of a form is written. It is never nil.
func (m Media) Encoding(field string) *openapi3.Encoding {
	return cmp.Or(m.encodings[field], &openapi3.Encoding{})
}

// IsForm reports whether the media type is a URL-encoded or a multipart form.
func (m Media) IsForm() bool { return m.Format == Form || m.Format == Multipart }

// A Format is a family of media types. They are listed in order of preference.
type Format int

// The formats.
const (
	JSON Format = iota
	Form
	Multipart
	Anything // a wildcard, such as */*
	XML
	Lines // NDJSON
	Opaque
)

// FormatOf classifies a Content-Type.
func FormatOf(contentType string) Format {
	switch name := exchange.MediaType(contentType); {
	case exchange.IsJSON(name):
		return JSON
	case name == "application/x-www-form-urlencoded":
		return Form
	case strings.HasPrefix(name, "multipart/"):
		return Multipart
	case name == "*/*", name == "application/*", !strings.Contains(name, "/"):
		return Anything
	case strings.HasSuffix(name, "/xml"), strings.HasSuffix(name, "+xml"):
		return XML
	case strings.HasSuffix(name, "ndjson"), strings.HasSuffix(name, "jsonl"), strings.HasSuffix(name, "jsonlines"):
		return Lines
	}
	return Opaque
}

// A Decoder decodes the operations of one document. The zero value is ready, and is safe for concurrent use.
//
// Most operations repeat the parameters and the outline of others, so it decodes each distinct
// text once, and they share the result. Without that, BenchmarkDocumentDescribe takes over twice as long.
type Decoder struct {
	operations memo.Map[openapi3.Operation] // without their parameters
	parameters memo.Map[openapi3.Parameter]
}

// Decode reads an operation.
func (d *Decoder) Decode(view *document.View, route Route) (*Operation, error) {
	declared, err := Parameters(view, route)
	if err != nil {
		return nil, err
	}
	r, op := &repairer{view: view, route: route}, &Operation{Method: route.Method}
	if op.Operation, err = d.operations.Get(string(r.operation(declared)), unmarshal); err != nil {
		return nil, err
	}
	var params []*Param
	for _, p := range declared {
		parameter, err := d.parameters.Get(string(r.parameter(p)), unmarshal)
		if err != nil {
			return nil, err
		}
		params = append(params, &Param{Parameter: parameter, RawSchema: p.schema(view)})
	}
	op.Description, op.schemas = route.Text("description"), r.schemas
	op.placeParams(view, route.Path, params)
	if path := route.Fields["x-dotcall-upload"].Text(); path != "" {
		op.Upload = new(ParseTemplate(path, nil))
	}
	return op, nil
}

// unmarshal runs kin-openapi's decoder for one of its types.
func unmarshal[T any](text string) (value T, err error) {
	err = json.Unmarshal([]byte(text), &value)
	return value, err
}

// schemaIndex reads a $ref that [repairer.content] wrote.
func schemaIndex(schema *openapi3.SchemaRef) int {
	i, _ := strconv.Atoi(schema.Ref)
	return i
}

// Media lists the media types of a body or a parameter, the preferred one first.
func (op *Operation) Media(content openapi3.Content) (list []Media) {
	// Content is a map, so the document's order comes from the positions of the schemas.
	order := func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), schemaIndex(content[a].Schema)-schemaIndex(content[b].Schema))
	}
	for _, name := range slices.SortedFunc(maps.Keys(content), order) {
		list = append(list, Media{strings.TrimSpace(name), FormatOf(name), op.schemas[schemaIndex(content[name].Schema)], content[name].Encoding})
	}
	return list
}

// rank is lowest for the preferred media type. Plain JSON goes before its variants, which generators list by the handful.
func rank(contentType string) int {
	switch {
	case exchange.MediaType(contentType) == "application/json":
		return -1
	case strings.Contains(contentType, "*"):
		return 2*int(FormatOf(contentType)) + 1
	}
	return 2 * int(FormatOf(contentType))
}

// Body lists the media types of the request body. It is empty if there is no body.
func (op *Operation) Body() []Media {
	if op.RequestBody == nil {
		return nil
	}
	return op.Media(op.RequestBody.Value.Content)
}

// Success lists the media types of the lowest success that has content.
// links reports whether that response, or a lower one, declares a Link header.
func (op *Operation) Success() (media []Media, links bool) {
	for _, code := range slices.Sorted(maps.Keys(op.Responses.Map())) {
		response := op.Responses.Value(code).Value
		links = links || response.Headers["Link"] != nil
		if len(response.Content) > 0 {
			return op.Media(response.Content), links
		}
	}
	return nil, links
}
