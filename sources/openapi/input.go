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
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

const bodyArgument = "body"

// An input is a parameter, as an argument of a tool.
type input struct {
	*spec.Param
	argument string
	schema   *sources.Schema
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
	if op.Upload != nil {
		taken.Claim(mediaArgument)
	}
	for _, p := range params {
		schema := s.types.Convert(view, p.RawSchema)
		schema.Description, schema.Deprecated = cmp.Or(p.Description, schema.Description), schema.Deprecated || p.Deprecated
		schema.ReadOnly = false // a parameter may share its schema with a property of a response
		in := input{Param: p, schema: schema, argument: taken.Claim(argumentName(p, params, body != nil))}
		required := p.Required
		if isIdempotencyKey(p, schema) && !isSafeMethod(op.Method) {
			op.keyHeader, required = p.Name, false // dotcall makes one, and a default would be the same for every write
		}
		if required {
			in.fallback = s.fallback(schema, p.In != "path" || isSafeMethod(op.Method))
			// Such an object is met by {}. A write such as DELETE still has to say so, as the object may be its filter.
			if in.fallback.Kind == sources.Null && (isSafeMethod(op.Method) || op.Method == http.MethodPost) && p.In != "path" && s.requiresNothing(schema) {
				in.fallback.Kind = sources.Object
			}
		}
		op.inputs = append(op.inputs, in)
		add(in.argument, schema, required && in.fallback.Kind == sources.Null && !s.isImplied(p))
		op.plan.Fields = append(op.plan.Fields, s.paramFields(p, schema)...)
	}
	if body != nil {
		// Generators give a DELETE a required body with nothing in it.
		empty := op.Method == http.MethodDelete && body.Ref == "" && body.Items == nil && len(body.Properties)+len(body.AllOf)+len(body.OneOf) == 0
		add(bodyArgument, body, op.RequestBody.Value.Required && !isBodiless(op.Method) && !empty)
	}
	if op.Upload != nil {
		add(mediaArgument, mediaSchema(), false)
	}
	return object
}

func isIdempotencyKey(p *spec.Param, schema *sources.Schema) bool {
	isText := len(schema.Types) == 0 || slices.Contains(schema.Types, "string")
	return p.In == "header" && strings.TrimPrefix(strings.ToLower(p.Name), "x-") == "idempotency-key" && isText
}

// argumentName adds the place to a name that clashes, as in "query.id". The body and a path parameter keep their names.
func argumentName(p *spec.Param, all []*spec.Param, hasBody bool) string {
	clashes := slices.ContainsFunc(all, func(other *spec.Param) bool { return other != p && other.Name == p.Name })
	if hasBody && p.Name == bodyArgument || clashes && p.In != "path" {
		return p.In + "." + p.Name
	}
	return p.Name
}

// isSupplied reports whether a parameter is set by the credentials or by the connection, and so is not an argument.
func (s *source) isSupplied(p *spec.Param) bool {
	return p.In == "header" && exchange.IsTransportHeader(p.Name) || s.credentials.Fills(p.In, p.Name) ||
		p.In != "path" && s.bearerStandsFor(p.Name) && (p.In == "header" || p.Name != "token" || isAboutAuth(p.Description))
}

// isImplied reports whether a required parameter may be left out, because the request gets it another way.
func (s *source) isImplied(p *spec.Param) bool {
	return p.In == "header" && slices.Contains([]string{"accept", "content-type", "user-agent", "authorization"}, strings.ToLower(p.Name)) ||
		p.In != "path" && s.bearerStandsFor(p.Name)
}

// bearerStandsFor reports whether a parameter is another way to pass the bearer token that the source already sends.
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

// properties lists the properties of a schema and of its parts.
func (s *source) properties(schema *sources.Schema) (properties []sources.Property, isObject bool) {
	for _, part := range s.types.Parts(schema) {
		properties = append(properties, part.Properties...)
		isObject = isObject || len(part.Properties) > 0 || slices.Contains(part.Types, "object")
	}
	return properties, isObject
}

// requiresNothing reports whether a schema is an object that may be empty.
func (s *source) requiresNothing(schema *sources.Schema) bool {
	_, isObject := s.properties(schema)
	return isObject && !slices.ContainsFunc(s.types.Parts(schema), func(part *sources.Schema) bool { return len(part.Required)+len(part.OneOf) > 0 })
}
