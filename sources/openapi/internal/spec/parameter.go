package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/rawjson"
)

// Names that kin-openapi has no constant for.
const (
	InQueryString     = "querystring" // OpenAPI 3.2: the whole query is one value
	StyleTabDelimited = "tabDelimited"
)

// A Param is a parameter outside the body.
type Param struct {
	openapi3.Parameter
	// RawSchema is the schema, which is left out of the Parameter.
	RawSchema rawjson.Value
	// ContentType is set if the value is sent as a document, and not in a style.
	ContentType string
	// MultiSegment says that the slashes in a path value are part of the route.
	MultiSegment bool
}

// A Declared is a parameter as the document has it.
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
			p := Declared{Name: fields["name"].Text(), In: strings.ToLower(fields["in"].Text()), Fields: fields, raw: value}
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

func (p Declared) replaces(other Declared) bool {
	return p.In == other.In && (p.Name == other.Name || p.In == "body" || p.In == "header" && strings.EqualFold(p.Name, other.Name))
}

// schema finds the schema, which in Swagger 2.0 is the parameter itself.
func (p Declared) schema(view *document.View) rawjson.Value {
	if schema := p.Fields["schema"]; schema.IsObject() {
		return schema
	}
	return view.Target(p.raw)
}

// decodeParams lets the template decide which path parameters there are.
func decodeParams(view *document.View, declared []Declared, template Template) (params []*Param) {
	for _, d := range declared {
		inTemplate := slices.ContainsFunc(template.Path, d.fills) || slices.ContainsFunc(template.Query, d.fills)
		switch d.In {
		case "path":
			if inTemplate {
				params = append(params, decodeParam(view, d))
			}
		case "query":
			p := decodeParam(view, d)
			if slices.ContainsFunc(template.Query, d.fills) {
				p.In, p.Required = openapi3.ParameterInPath, true
			}
			params = append(params, p)
		case "header", "cookie", InQueryString:
			params = append(params, decodeParam(view, d))
		}
	}
	for _, part := range slices.Concat(template.Path, template.Query) {
		if !part.Variable {
			continue
		}
		i := slices.IndexFunc(params, func(p *Param) bool { return p.In == "path" && variableName(p.Name) == part.Text })
		if i < 0 {
			i, params = len(params), append(params, &Param{Parameter: *openapi3.NewPathParameter(part.Text), RawSchema: rawjson.Value(`{"type":"string"}`)})
		}
		params[i].Name, params[i].MultiSegment = part.Text, params[i].MultiSegment || part.Greedy
	}
	return params
}

func (p Declared) fills(part Part) bool { return part.Variable && part.Text == variableName(p.Name) }

func decodeParam(view *document.View, d Declared) *Param {
	f := d.Fields
	p := &Param{RawSchema: d.schema(view), Parameter: openapi3.Parameter{
		Name: d.Name, In: d.In, Description: f["description"].Text(),
		Required: f["required"].Flag() || d.In == "path", Deprecated: f["deprecated"].Flag(),
		Style: f["style"].Text(), Explode: optionalFlag(f["explode"]), AllowReserved: f["allowReserved"].Flag(),
	}}
	if content := decodeContent(view, f["content"]); len(content) > 0 {
		p.ContentType, p.RawSchema = content[0].ContentType, content[0].Schema
	}
	if f["schema"] == nil && p.Style == "" && (f["type"].Text() == "array" || f["collectionFormat"] != nil) {
		p.Style, p.Explode = collectionStyle(f["collectionFormat"].Text(), d.In)
	}
	if p.Explode == nil && strings.HasSuffix(p.Style, "Delimited") {
		p.Explode = new(false)
	}
	p.MultiSegment = d.In == "path" && (p.AllowReserved || f["x-multi-segment"].Flag() || f["x-ms-skip-url-encoding"].Flag())
	return p
}
