// Package openapi is the kind of source for OpenAPI 3.0 to 3.2 and Swagger 2.0.
// Google Discovery documents and Postman collections are converted to OpenAPI first (convert.go).
//
// Loading never decodes a whole document. It is compacted and indexed as raw
// JSON, and each operation is read just far enough to name it and to find it by
// search (load.go, names.go). On first use an operation is decoded from the
// stored bytes (source.go, input.go, body.go), and a call then only fills in its
// arguments (prepare.go, pages.go). A document need not be valid: a mistake
// is repaired or ignored, and at worst its operation is skipped.
package openapi

import (
	"net/url"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// New returns the kind named "openapi".
func New() sources.Kind { return kind{} }

type kind struct{}

func (kind) Name() string { return "openapi" }

// TakesDocument makes the kind [sources.Described]: a script adds it by spec, not by url.
func (kind) TakesDocument() bool { return true }

// baseURL returns the URL that replaces the document's servers, or nil.
func baseURL(config sources.Config) (*url.URL, error) {
	if config.BaseURL == "" {
		return nil, nil
	}
	base, err := exchange.ParseURL(config.BaseURL)
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "baseUrl can't be used: %v", err).With(hint.SetBaseURL, "")
	}
	return base, nil
}

const needsBaseURL = "The source needs the API's URL as its base URL (baseUrl)"
