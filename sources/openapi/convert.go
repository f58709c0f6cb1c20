package openapi

import (
	"fmt"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/discovery"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
	"github.com/dotcall/dotcall/sources/openapi/internal/postman"
)

// asOpenAPI converts a Google Discovery document or a Postman collection, and returns an OpenAPI document as it is.
// Only its result is stored. notes gets what a conversion has to say.
func asOpenAPI(root rawjson.Value, limit int64, notes *sources.Notes) (rawjson.Value, error) {
	unknown := checkVersion(root)
	if unknown == nil {
		return root, nil
	}
	var converted *draft.Document
	err := unknown
	if fields := root.Fields(); discovery.Is(fields) {
		converted, err = discovery.Convert(fields, limit)
	} else if postman.Is(fields) {
		converted, err = postman.Convert(fields, limit)
	}
	if err != nil {
		return nil, err
	}
	if len(converted.Paths) == 0 && len(converted.Skipped) > 0 {
		first := converted.Skipped[0]
		return nil, fmt.Errorf("none of its operations can. %s: %s", first.Operation, first.Reason)
	}
	notes.Skipped, notes.Warnings = converted.Skipped, converted.Warnings
	return rawjson.Marshal(converted)
}
