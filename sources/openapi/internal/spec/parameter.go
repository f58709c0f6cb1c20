package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
)

// Names that kin-openapi has no constant for.
const (
	InQueryString     = "querystring" // OpenAPI 3.2: the whole query is one value
	StyleTabDelimited = "tabDelimited"
)

// A Param is a parameter outside the body.
type Param struct {
	openapi3.Parameter
	// RawSchema is the schema of the value. Parameter.Schema is always nil: see repairer.schemas.
	RawSchema rawjson.Value
	// ContentType is set if the value is sent as a document, and not in a style.
	ContentType string
	Slashes     Slashes
	// Form, if set, is what a resource name must look like: * stands for a segment, and ** for the rest.
	Form string
}

// Fits reports whether a value has the parameter's Form. Many of Google's operations share
// one route, so with a name of another form a call would reach another operation.
func (p *Param) Fits(value string) bool {
	if p.Form == "" {
		return true
	}
	want, got := strings.Split(p.Form, "/"), strings.Split(strings.TrimPrefix(value, "/"), "/")
	if want[len(want)-1] == "**" {
		want = want[:len(want)-1]
		got = got[:min(len(got), len(want))]
	}
	return slices.EqualFunc(want, got, func(want, got string) bool { return want == got || want == "*" && got != "" })
}

// A Declared is a parameter that has been found but not decoded.
type Declared struct {
	Name, In string
	Fields   rawjson.Fields
	raw      rawjson.Value
}

// Parameters lists a path item's parameters and the operation's own, which
// replace them. It fails if one is unknown, as the request could then be wrong.
func Parameters(view *document.View, route Route) (list []Declared, err error) {
	const maxParameters = 5000
	for _, parameters := range []rawjson.Value{route.Item["parameters"], route.Fields["parameters"]} {
		for value := range view.Target(parameters).Items() {
			fields, missing := view.Resolve(value)
			if missing != "" {
				return nil, danglingRef("a parameter's", missing)
			}
			if len(list) == maxParameters {
				return nil, fmt.Errorf("it has more than %d parameters", maxParameters)
			}
			p := Declared{Name: fields["name"].Text(), In: place(fields["in"].Text()), Fields: fields, raw: value}
			if p.In == "" && strings.Contains(route.Path, "{"+p.Name+"}") {
				p.In = openapi3.ParameterInPath
			}
			p.In = cmp.Or(p.In, openapi3.ParameterInQuery)
			if i := slices.IndexFunc(list, p.replaces); i >= 0 {
				list[i] = p
			} else if p.Name != "" || p.In == "body" {
				list = append(list, p)
			}
		}
	}
	return list, nil
}

// place corrects the usual misspellings of a parameter's "in".
func place(in string) string {
	in = strings.ToLower(strings.TrimSpace(in))
	switch in {
	case "headers", "cookies":
		return strings.TrimSuffix(in, "s")
	case "form", "form-data":
		return "formdata"
	}
	return in
}

// HasPlace reports whether In is a place that some version of OpenAPI has.
func (p Declared) HasPlace() bool {
	return slices.Contains([]string{"path", "query", "header", "cookie", InQueryString, "body", "formdata"}, p.In)
}

func (p Declared) replaces(other Declared) bool {
	return p.In == other.In && (p.Name == other.Name || p.In == "body" || p.In == "header" && strings.EqualFold(p.Name, other.Name))
}

// schema returns the schema, which in Swagger 2.0 is the parameter itself.
func (p Declared) schema(view *document.View) rawjson.Value {
	if schema := p.Fields["schema"]; schema.IsObject() {
		return schema
	}
	return view.Target(p.raw)
}

// placeParams fills in Template, Params and Unplaced. The path's variables decide which path parameters there are.
func (op *Operation) placeParams(view *document.View, path string, params []*Param) {
	var pathNames []string
	for _, p := range params {
		op.completeParam(view, p)
		if p.In == "path" {
			pathNames = append(pathNames, p.Name)
		}
	}
	op.Template = ParseTemplate(path, pathNames)
	variables := slices.Concat(op.Template.Path, op.Template.Query)
	for _, p := range params {
		switch {
		case p.In == "query" && slices.ContainsFunc(op.Template.Query, p.fills), p.In == "path" && slices.ContainsFunc(variables, p.fills):
			p.In, p.Required = openapi3.ParameterInPath, true
			op.Params = append(op.Params, p)
		case slices.Contains([]string{"query", "header", "cookie", InQueryString}, p.In):
			op.Params = append(op.Params, p)
		case p.In == "body", p.In == "formdata" && op.Body()[0].IsForm():
		case p.In == "path", p.Required:
			op.Unplaced = append(op.Unplaced, p)
		}
	}
	fromGoogle := slices.ContainsFunc(params, func(p *Param) bool { return p.Name == "$.xgafv" })
	for i, part := range variables {
		if !part.Variable {
			continue
		}
		at := slices.IndexFunc(op.Params, func(p *Param) bool { return p.In == "path" && p.fills(part) })
		if at < 0 {
			at = len(op.Params)
			op.Params = append(op.Params, &Param{Parameter: *openapi3.NewPathParameter(part.Text), RawSchema: rawjson.Value(`{"type":"string"}`)})
			// A path parameter that matches no variable is most likely this one under another name.
			op.Unplaced = slices.DeleteFunc(op.Unplaced, func(p *Param) bool { return p.In == "path" })
		}
		p := op.Params[at]
		p.Name, p.Slashes = part.Text, max(p.Slashes, part.Slashes)
		if p.Slashes == OneSegment && isResourceName(p, variables[i-1].Text, fromGoogle) {
			p.Slashes = ResourceName
		}
	}
}

var (
	endsInVersion = regexp.MustCompile(`/v\d\w*/$`)
	showsName     = regexp.MustCompile("(?i)resource name|[ `\"'][a-z]+s/[{*<\\[]")
)

// isResourceName recognises routes such as /v1/{name} in documents that were converted
// from Google's format, which loses the parameter's pattern. before is the text in front of the variable.
func isResourceName(p *Param, before string, fromGoogle bool) bool {
	if endsInVersion.MatchString(before) {
		return fromGoogle || showsName.MatchString(p.Description)
	}
	// After a fixed prefix, as in /v1/admin/{name}, but not within a longer route such as /{project}/users/{name}.
	return fromGoogle && strings.HasPrefix(before, "/v") && (p.Name == "name" || p.Name == "parent")
}

// fills reports whether the parameter gives a variable its value. Its name may repeat the variable's operators, such as "+name".
func (p *Param) fills(part Part) bool {
	return part.Variable && (part.Text == p.Name || part.Text == parseVariable(p.Name, nil).Text)
}

// completeParam works out what a decoded parameter leaves unsaid.
func (op *Operation) completeParam(view *document.View, p *Param) {
	if media := op.Media(p.Content); len(media) > 0 {
		p.ContentType, p.RawSchema = media[0].ContentType, media[0].Schema
	}
	if p.Explode == nil && strings.HasSuffix(p.Style, "Delimited") {
		p.Explode = new(false) // kin-openapi's default is true for every style of a query
	}
	if p.In == "path" {
		p.Form = p.RawSchema.Get("x-dotcall-form").Text()
	}
	switch {
	case p.In != "path":
	case p.AllowReserved:
		p.Slashes = AnySegments
	case needsSlash(view.Target(p.RawSchema).Get("pattern").Text()):
		p.Slashes = ResourceName
	}
}
