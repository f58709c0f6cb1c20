// Package draft writes the OpenAPI document that another format is converted to.
package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// A Document is an OpenAPI document that is being written. Make one with [New].
type Document struct {
	OpenAPI    string                    `json:"openapi"`
	Info       Info                      `json:"info"`
	Servers    []Server                  `json:"servers,omitempty"`
	Paths      map[string]rawjson.Fields `json:"paths"`
	Components Components                `json:"components"`

	// Skipped and Warnings say what the conversion left out.
	Skipped  []sources.Skipped `json:"-"`
	Warnings []string          `json:"-"`

	size, limit int64
}

// Info names the API.
type Info struct {
	Title       string `json:"title"`
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
}

// A Server is the URL that paths are added to.
type Server struct {
	URL string `json:"url"`
}

// Components holds what operations refer to.
type Components struct {
	Schemas         rawjson.Value     `json:"schemas,omitzero"`
	SecuritySchemes map[string]Scheme `json:"securitySchemes,omitempty"`
}

// A Scheme is a way to authenticate.
type Scheme struct {
	Type   string          `json:"type"`
	Scheme string          `json:"scheme,omitempty"`
	In     string          `json:"in,omitempty"`
	Name   string          `json:"name,omitempty"`
	Flows  map[string]Flow `json:"flows,omitempty"`
}

// A Flow is one way to get an OAuth token.
type Flow struct {
	AuthorizationURL string            `json:"authorizationUrl,omitempty"`
	TokenURL         string            `json:"tokenUrl"`
	Scopes           map[string]string `json:"scopes"`
}

// An Operation is one method of a path.
type Operation struct {
	ID          string                `json:"operationId,omitempty"`
	Tags        []string              `json:"tags,omitempty"`
	Summary     string                `json:"summary,omitempty"`
	Description string                `json:"description,omitempty"`
	Deprecated  bool                  `json:"deprecated,omitzero"`
	Servers     []Server              `json:"servers,omitempty"`
	Parameters  []Parameter           `json:"parameters,omitempty"`
	Body        *Body                 `json:"requestBody,omitzero"`
	Responses   map[string]Body       `json:"responses,omitempty"`
	Security    []map[string][]string `json:"security,omitempty"`
	// Upload is the path that takes the operation's media.
	Upload string `json:"x-dotcall-upload,omitempty"`
}

// A Parameter is a value in the path, the query or a header.
type Parameter struct {
	Name        string        `json:"name"`
	In          string        `json:"in"`
	Description string        `json:"description,omitempty"`
	Required    bool          `json:"required,omitzero"`
	Deprecated  bool          `json:"deprecated,omitzero"`
	Schema      rawjson.Value `json:"schema"`
}

// A Body is that of a request or of a response.
type Body struct {
	Description string           `json:"description"`
	Content     map[string]Media `json:"content"`
}

// Media describes one media type of a body.
type Media struct {
	Schema rawjson.Value `json:"schema,omitzero"`
}

// NewBody returns a body with one media type.
func NewBody(contentType string, schema rawjson.Value) *Body {
	return &Body{Content: map[string]Media{contentType: {schema}}}
}

// Binary returns the schema of a file's content.
func Binary() rawjson.Value { return rawjson.Value(`{"type":"string","format":"binary"}`) }

// New returns an empty document whose operations may take up limit bytes.
func New(limit int64) *Document {
	return &Document{OpenAPI: "3.2.0", Paths: map[string]rawjson.Fields{}, Components: Components{SecuritySchemes: map[string]Scheme{}}, limit: limit}
}

// Has reports whether a method of a path has been added.
func (d *Document) Has(method, path string) bool {
	return d.Paths[path][strings.ToLower(method)] != nil || d.Paths[path]["additionalOperations"].Get(method) != nil
}

// Add fails once the limit is passed, since every operation may repeat a long text that the original has once.
func (d *Document) Add(method, path string, op Operation) error {
	text, err := rawjson.Marshal(op)
	if err != nil {
		return err
	}
	if d.size += int64(len(path) + len(text)); d.size > d.limit {
		return &sources.Error{Name: sources.LimitError, Limit: "document", Message: fmt.Sprintf(
			"the document, converted to OpenAPI, is larger than the limit of %d bytes. Use a smaller one", d.limit)}
	}
	if d.Paths[path] == nil {
		d.Paths[path] = rawjson.Fields{}
	}
	item := d.Paths[path]
	if slices.Contains([]string{"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "TRACE", "QUERY"}, method) {
		item[strings.ToLower(method)] = text
	} else {
		item["additionalOperations"] = item["additionalOperations"].With(method, text)
	}
	return nil
}

// Skip notes an operation that can't be converted.
func (d *Document) Skip(operation, reason string) {
	d.Skipped = append(d.Skipped, sources.Skipped{Operation: fmt.Sprintf("%.200s", operation), Reason: reason})
}
