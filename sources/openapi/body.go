package openapi

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

// body records the forms that the body may take, and returns its schema, or nil if there is no body.
func (s *source) body(view *document.View, op *operation) *sources.Schema {
	declared := op.Body()
	if len(declared) == 0 {
		return nil
	}
	var choices []*sources.Schema
	var fields []sources.Property
	for i := range declared {
		schema := s.types.Convert(view, declared[i].Schema)
		media := wire.Media{Media: declared[i], Type: schema}
		properties := s.inspect(schema, &media)
		if i == 0 {
			fields, choices = properties, append(choices, s.withoutCredentials(schema))
		} else if len(media.Files) > 0 && len(op.media[0].Files) == 0 {
			choices = append(choices, withAFile(schema, media.Files))
		}
		choices = appendRawForms(choices, media, i == 0)
		if op.Method == http.MethodPatch {
			choices = appendPatchForms(choices, media, declared[0])
		}
		op.media = append(op.media, media)
	}
	first := op.media[0].Format
	if isBodiless(op.Method) && len(fields) == 0 && first == spec.Form {
		op.media = nil // a generator's empty form
		return nil
	}
	op.plan.Fields = append(op.plan.Fields, s.bodyFields(fields, first, op.Method)...)
	schema := choices[0]
	if len(choices) > 1 {
		schema = &sources.Schema{OneOf: choices}
	}
	if len(fields) > 0 && slices.ContainsFunc(declared, spec.Media.IsForm) {
		schema.Format = "form" // the argument check then takes one value for a list, which is all that a FormData can say
	}
	schema.Description = cmp.Or(op.RequestBody.Value.Description, schema.Description)
	return schema
}

func isJSONPatch(media spec.Media) bool {
	return exchange.MediaType(media.ContentType) == "application/json-patch+json"
}

// appendPatchForms allows both a JSON Patch and a merge patch where the document has both.
// Documents often give the two one schema, though the first is a list and the second an object.
func appendPatchForms(choices []*sources.Schema, media wire.Media, preferred spec.Media) []*sources.Schema {
	generated := exchange.MediaType(preferred.ContentType) == "application/json" && bytes.Equal(media.Schema, preferred.Schema) // ASP.NET lists every JSON type
	switch {
	case isJSONPatch(media.Media) && !generated && (media.Type != choices[0] || media.Type.Items == nil):
		return append(choices, &sources.Schema{Types: []string{"array"}, Items: &sources.Schema{Types: []string{"object"}}})
	case isJSONPatch(preferred) && media.Format == spec.JSON && !bytes.Equal(media.Schema, preferred.Schema):
		return append(choices, media.Type)
	}
	return choices
}

// withAFile returns a form's schema with one of its files required. A body without a file is sent as the preferred media type, and must fit that.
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

// inspect notes in media what encoding needs to know of a schema, and returns the schema's properties.
func (s *source) inspect(schema *sources.Schema, media *wire.Media) (properties []sources.Property) {
	properties, _ = s.properties(schema)
	media.Text = slices.ContainsFunc(s.types.Parts(schema), func(part *sources.Schema) bool {
		return slices.Contains(part.Types, "string") || slices.Contains(part.Types, "bytes")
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
	for _, part := range s.types.Parts(schema) {
		file = file || slices.Contains(part.Types, "bytes") || orList && part.Items != nil && s.holdsFiles(part.Items, false)
		text = text || slices.Contains(part.Types, "string")
	}
	return file && !text
}

// appendRawForms allows ready-made text or bytes for a media type such as XML or CSV, which a script often has in that form.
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

func (c *call) encodeBody(args sources.Value, header http.Header) (wire.Body, error) {
	value, given := args.Get(bodyArgument)
	if !given || slices.ContainsFunc(c.op.inputs, func(in input) bool { return in.argument == bodyArgument }) {
		return wire.Body{}, nil
	}
	contentType := header.Get("Content-Type")
	for _, member := range c.opts.Headers {
		if strings.EqualFold(member.Name, "Content-Type") {
			contentType = member.Value.Text
		}
	}
	media := chooseMedia(c.op.media, contentType, value)
	if value.Kind == sources.Null && (media.Format != spec.JSON || isBodiless(c.op.Method)) {
		return wire.Body{}, nil
	}
	c.adapter.KeepBlobs = value.Kind == sources.Bytes || media.Format == spec.Multipart
	value, err := c.adapter.Value(bodyArgument, value, media.Type)
	if err != nil {
		return wire.Body{}, err
	}
	c.warnOfUnsentFields(media, value)
	c.warnOfFileNames(bodyArgument, value, media.Type)
	c.noteBody(media, value)
	body, err := wire.EncodeBody(media, value, c.source.reader)
	if err != nil {
		return wire.Body{}, fmt.Errorf("the argument body %w", err)
	}
	return body, nil
}

// warnOfUnsentFields names the nulls and empty lists that a form or XML has no way to write.
func (c *call) warnOfUnsentFields(media wire.Media, body sources.Value) {
	for _, field := range body.Members {
		encoding := media.Encoding(field.Name)
		switch {
		case field.Value.Kind == sources.Null && (media.Format == spec.Multipart || media.Format == spec.XML):
			c.warn("body.%s is null, which %s can't express, so nothing was sent for it", field.Name, media.ContentType)
		case encoding.ContentType != "": // the field is sent as a document
		case media.Format == spec.Multipart, media.Format == spec.Form && encoding.Style != openapi3.SerializationDeepObject:
			c.warnOfEmptyLists("body."+field.Name, field.Value)
		}
	}
}

// warnOfFileNames names each "@path" that stands where a file belongs. That is how curl names a file, but here it is only text.
func (c *call) warnOfFileNames(name string, value sources.Value, schema *sources.Schema) {
	if schema == nil || !holdsFileName(value) {
		return
	}
	if value.Kind == sources.String && c.source.takesFile(schema) {
		warning := fmt.Sprintf("%s is the string %q, which was sent as text: no file was read. A script passes a File, such as new File([data], name) or one that a folder source read", name, value.Text)
		if !slices.Contains(c.adapter.Warnings, warning) { // several media types may declare the field
			c.warn("%s", warning)
		}
	}
	for _, part := range c.source.types.Parts(schema) {
		for i, item := range value.Items {
			c.warnOfFileNames(fmt.Sprintf("%s[%d]", name, i), item, part.Items)
		}
	}
	properties, _ := c.source.properties(schema)
	for _, property := range properties {
		if member, given := value.Get(property.Name); given {
			c.warnOfFileNames(name+"."+property.Name, member, property.Schema)
		}
	}
}

func (s *source) takesFile(schema *sources.Schema) bool {
	return slices.ContainsFunc(s.types.Parts(schema), func(part *sources.Schema) bool {
		return slices.Contains(part.Types, "bytes") || part.Items != nil && s.holdsFiles(part.Items, false)
	})
}

// holdsFileName passes over text that merely starts with an @, such as a style sheet or a batch file.
func holdsFileName(value sources.Value) bool {
	const maxPath = 1024
	text := value.Text
	return len(text) > 1 && len(text) <= maxPath && text[0] == '@' && !strings.ContainsAny(text, "\n{") ||
		slices.ContainsFunc(value.Items, holdsFileName) ||
		slices.ContainsFunc(value.Members, func(m sources.Member) bool { return holdsFileName(m.Value) })
}

// chooseMedia takes the Content-Type that the script set, or else the first declared one that suits the value.
func chooseMedia(declared []wire.Media, contentType string, value sources.Value) wire.Media {
	if len(declared) == 0 {
		declared = []wire.Media{{Media: spec.Media{Format: spec.Anything}, Text: true}}
	}
	first := func(tests ...func(wire.Media) bool) wire.Media {
		for _, test := range tests {
			if i := slices.IndexFunc(declared, test); i >= 0 {
				return declared[i]
			}
		}
		return declared[0]
	}
	named := func(name string) func(wire.Media) bool {
		return func(m wire.Media) bool { return exchange.MediaType(m.ContentType) == exchange.MediaType(name) }
	}
	isRaw := func(m wire.Media) bool { return m.Format >= spec.Anything && m.Format != spec.XML }
	switch {
	case contentType != "":
		media := first(named(contentType))
		media.ContentType, media.Format = contentType, spec.FormatOf(contentType)
		return media
	case value.Kind == sources.Bytes:
		return first(named(value.Blob.Type), named("application/octet-stream"), isRaw)
	case value.Kind == sources.String && !declared[0].Text:
		return first(func(m wire.Media) bool { return isRaw(m) && m.Format != spec.Anything })
	case len(declared) > 1 && adapt.HasBytes(value):
		return first(func(m wire.Media) bool { return m.Format == spec.Multipart })
	case value.Kind == sources.Array && listsOperations(value):
		return first(func(m wire.Media) bool { return isJSONPatch(m.Media) })
	case value.Kind == sources.Object && isJSONPatch(declared[0].Media):
		return first(named("application/merge-patch+json"), func(m wire.Media) bool { return m.Format == spec.JSON && !isJSONPatch(m.Media) })
	}
	return declared[0]
}

// listsOperations reports whether every item is an operation of a JSON Patch.
func listsOperations(list sources.Value) bool {
	return !slices.ContainsFunc(list.Items, func(item sources.Value) bool {
		_, hasOp := item.Get("op")
		return !hasOp
	})
}
