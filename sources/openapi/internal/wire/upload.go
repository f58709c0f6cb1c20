package wire

import (
	"cmp"
	"fmt"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// EncodeUpload writes media as the whole body, or as the second part of a multipart/related one if there is metadata.
// Its error finishes a sentence about the media.
func EncodeUpload(metadata Body, media sources.Value) (Body, error) {
	content := part{contentType: "text/plain; charset=utf-8", data: []byte(media.Text)}
	switch media.Kind {
	case sources.String:
	case sources.Bytes:
		content = part{contentType: cmp.Or(media.Blob.Type, "application/octet-stream"), data: media.Blob.Data}
	default:
		return Body{}, fmt.Errorf("must be a Blob or a string, but its type is %s", media.Kind)
	}
	if exchange.CheckHeader("Content-Type", content.contentType) != nil {
		return Body{}, fmt.Errorf("has the type %q, which is not a valid Content-Type", content.contentType)
	}
	if metadata.Data == nil {
		return Body{ContentType: content.contentType, Data: content.data}, nil
	}
	content.related = true
	return joinParts("multipart/related", []part{{contentType: metadata.ContentType, data: metadata.Data, related: true}, content})
}
