package openapi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

// This file adds Google's media upload to an operation. It is an argument and not a
// second tool, so that a rule on files.create holds whether or not a file goes with it.

const mediaArgument = "media"

func mediaSchema() *sources.Schema {
	return &sources.Schema{Types: []string{"bytes", "string"}, Description: "The content to upload. A Blob's type is sent as its media type."}
}

// media returns what the call uploads, if anything.
func (c *call) media(args sources.Value) (media sources.Value, uploads bool) {
	media, _ = args.Get(mediaArgument)
	return media, c.op.Upload != nil && media.Kind != sources.Null
}

// encodeUpload sends media alone, or after its metadata if the call has a body.
func (c *call) encodeUpload(b *wire.Builder, metadata wire.Body, media sources.Value) (wire.Body, error) {
	if slices.ContainsFunc(c.opts.Headers, named("Content-Type")) {
		return wire.Body{}, errors.New(`an upload sets its own Content-Type. Give media a type instead, like new Blob([text], {type: "text/csv"})`)
	}
	c.warnOfFileNames(mediaArgument, media, mediaSchema())
	c.sent = append(c.sent, sources.Member{Name: mediaArgument, Value: media})
	if metadata.Data == nil {
		b.AddQuery("uploadType=media")
	} else {
		b.AddQuery("uploadType=multipart")
	}
	body, err := wire.EncodeUpload(metadata, media)
	if err != nil {
		return wire.Body{}, fmt.Errorf("the argument media %w", err)
	}
	return body, nil
}
