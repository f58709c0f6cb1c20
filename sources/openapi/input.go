package openapi

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/paging"
	"github.com/dotcall/dotcall/sources/openapi/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

const bodyArgument = "body"

// An input is a parameter, as an argument of a tool.
type input struct {
	*spec.Param
	argument string
	// fallback is sent when the argument is left out. Null sends nothing.
	fallback sources.Value
}

// input works out a tool's arguments. It records them in op, and returns their schema.
func (s *source) input(view *document.View, op *operation) *sources.Schema {
	object := &sources.Schema{Types: []string{"object"}, Closed: true}
	add := func(name string, schema *sources.Schema, required bool) {
		object.Properties = append(object.Properties, sources.Property{Name: name, Schema: schema})
		if required {
			object.Required = append(object.Required, name)
		}
	}
	body := s.body(view, op)
	params := slices.DeleteFunc(slices.Clone(op.Params), s.isSupplied)
	taken := ident.Set{}
	for _, p := range params {
		schema := s.types.Convert(view, p.RawSchema)
		schema.Description, schema.Deprecated = cmp.Or(p.Description, schema.Description), schema.Deprecated || p.Deprecated
		schema.ReadOnly = false // a parameter may share its schema with a property of a response
		in := input{Param: p, argument: taken.Claim(argumentName(p, params, body != nil))}
		if p.Required {
			in.fallback = s.fallback(schema, p.In != "path" || isSafeMethod(op.Method))
		}
		op.inputs = append(op.inputs, in)
		add(in.argument, schema, p.Required && in.fallback.Kind == sources.Null && !s.isImplied(p))
		if (p.In == "query" || p.In == "header") && schema.Format != "date" && schema.Format != "date-time" {
			op.plan.Fields = append(op.plan.Fields, paging.Field{Name: p.Name, In: p.In, Default: rawjson.Value(schema.Default).Text()})
		}
	}
	if body != nil {
		// Generators give a DELETE a required body with nothing in it.
		empty := op.Method == http.MethodDelete && body.Ref == "" && body.Items == nil && len(body.Properties)+len(body.AllOf)+len(body.OneOf) == 0
		add(bodyArgument, body, op.Body.Required && !isBodiless(op.Method) && !empty)
	}
	return object
}

// argumentName leaves a name that several want to the body, or else to the path parameter.
func argumentName(p *spec.Param, all []*spec.Param, hasBody bool) string {
	clashes := slices.ContainsFunc(all, func(other *spec.Param) bool { return other != p && other.Name == p.Name })
	if hasBody && p.Name == bodyArgument || clashes && p.In != "path" {
		return p.In + "." + p.Name
	}
	return p.Name
}

// isSupplied reports whether a parameter is the business of the credentials or of the connection.
func (s *source) isSupplied(p *spec.Param) bool {
	return p.In == "header" && exchange.IsTransportHeader(p.Name) || s.credentials.Fills(p.In, p.Name) ||
		p.In != "path" && s.bearerStandsFor(p.Name) && (p.In == "header" || p.Name != "token" || isAboutAuth(p.Description))
}

// isImplied reports whether a request does well without a parameter that the document requires.
func (s *source) isImplied(p *spec.Param) bool {
	return p.In == "header" && slices.Contains([]string{"accept", "content-type", "user-agent", "authorization"}, strings.ToLower(p.Name)) ||
		p.In != "path" && s.bearerStandsFor(p.Name)
}

// bearerStandsFor knows the parameters through which an API also takes a bearer token.
func (s *source) bearerStandsFor(name string) bool {
	if name != "token" && name != "access_token" && name != "oauth_token" {
		return false
	}
	isBearer := func(auth credentials.Auth) bool { return auth.Type == "bearer" || auth.Type == "oauth2" }
	return slices.ContainsFunc(s.credentials.Auth, isBearer) || s.credentials.Headers != nil && s.credentials.Fills("header", "Authorization")
}

func isAboutAuth(description string) bool {
	return strings.Contains(strings.ToLower(description), "auth")
}

// fallback finds a required parameter's only possible value, or else its default.
func (s *source) fallback(schema *sources.Schema, useDefault bool) sources.Value {
	if schema.Ref != "" && schema.Default == nil {
		schema = cmp.Or(s.types.Named(schema.Ref), schema)
	}
	raw := schema.Default
	if len(schema.Enum) == 1 {
		raw = schema.Enum[0]
	} else if !useDefault || string(raw) == `""` {
		return sources.Value{}
	}
	value, _ := sources.ParseValue(raw) // none, or a broken one, gives null
	return value
}

func isBodiless(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// body records the forms that the body may take, and returns its schema, or nil if there is no body.
func (s *source) body(view *document.View, op *operation) *sources.Schema {
	if op.Body == nil {
		return nil
	}
	var choices []*sources.Schema
	var fields []sources.Property
	for i, declared := range op.Body.Media {
		schema, media := s.types.Convert(view, declared.Schema), wire.Media{Media: declared}
		properties := s.inspect(schema, &media)
		if i == 0 {
			fields, choices = properties, append(choices, s.withoutCredentials(schema))
		} else if len(media.Files) > 0 && len(op.media[0].Files) == 0 {
			choices = append(choices, withAFile(schema, media.Files))
		}
		choices = appendRawForms(choices, media, i == 0)
		op.media = append(op.media, media)
	}
	first := op.media[0].Format
	if isBodiless(op.Method) && len(fields) == 0 && first == spec.Form {
		op.media = nil // a generator's empty form
		return nil
	}
	if in := pagingPlace(first, op.Method); in != "" {
		for _, field := range fields {
			op.plan.Fields = append(op.plan.Fields, paging.Field{Name: field.Name, In: in, Default: rawjson.Value(field.Schema.Default).Text()})
		}
	}
	schema := choices[0]
	if len(choices) > 1 {
		schema = &sources.Schema{OneOf: choices}
	}
	schema.Description = cmp.Or(op.Body.Description, schema.Description)
	return schema
}

// withAFile keeps a form from matching a body that will be sent as the preferred media type.
func withAFile(form *sources.Schema, files []string) *sources.Schema {
	oneFile := &sources.Schema{}
	for _, name := range files {
		oneFile.OneOf = append(oneFile.OneOf, &sources.Schema{Required: []string{name}})
	}
	if len(files) == 1 {
		oneFile = oneFile.OneOf[0]
	}
	return &sources.Schema{AllOf: []*sources.Schema{form, oneFile}}
}

func pagingPlace(format spec.Format, method string) string {
	switch {
	case format == spec.JSON, format == spec.Anything:
		return "json"
	case format == spec.Form && isBodiless(method):
		return "query"
	case format == spec.Form:
		return "form"
	}
	return ""
}

// inspect notes in media what encoding needs to know of a schema, and returns the schema's properties.
func (s *source) inspect(schema *sources.Schema, media *wire.Media) (properties []sources.Property) {
	s.types.Walk(schema, func(part *sources.Schema) {
		properties = append(properties, part.Properties...)
		media.Text = media.Text || slices.Contains(part.Types, "string") || slices.Contains(part.Types, "bytes")
	})
	for _, property := range properties {
		if media.Format == spec.Multipart && s.holdsFiles(property.Schema, true) {
			media.Files = append(media.Files, property.Name)
		}
	}
	return properties
}

// holdsFiles is false for a property that may also be text, such as a file or its URL.
func (s *source) holdsFiles(schema *sources.Schema, orList bool) bool {
	var file, text bool
	s.types.Walk(schema, func(part *sources.Schema) {
		file = file || slices.Contains(part.Types, "bytes") || orList && part.Items != nil && s.holdsFiles(part.Items, false)
		text = text || slices.Contains(part.Types, "string")
	})
	return file && !text
}

// appendRawForms allows ready-made text or bytes for a media type that a script may well hold as such.
func appendRawForms(choices []*sources.Schema, media wire.Media, preferred bool) []*sources.Schema {
	raw := &sources.Schema{Types: []string{"string", "bytes"}}
	switch {
	case media.Format < spec.XML, !preferred && media.Format == spec.XML:
		return choices
	case preferred && (media.Text || media.Schema == nil && media.Format == spec.Opaque):
		raw.Description = choices[0].Description
		return []*sources.Schema{raw}
	case slices.ContainsFunc(choices, func(other *sources.Schema) bool { return slices.Equal(other.Types, raw.Types) }):
		return choices
	}
	return append(choices, raw)
}

// withoutCredentials stops a body from requiring the token that the credentials send another way.
func (s *source) withoutCredentials(schema *sources.Schema) *sources.Schema {
	for _, property := range schema.Properties {
		if s.bearerStandsFor(property.Name) && isAboutAuth(property.Schema.Description) {
			schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == property.Name })
		}
	}
	return schema
}
