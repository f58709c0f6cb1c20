package httpapi

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// This file reads a request's fields from its bytes, since a script can write a query or a form as text.

func text(value string) sources.Value { return sources.Value{Kind: sources.String, Text: value} }

// pairs reads a query or a form. Some servers split at a semicolon too, so a pair that has one stands both ways.
func pairs(encoded string) (fields []sources.Member) {
	add := func(pair string) {
		name, value, _ := strings.Cut(strings.ReplaceAll(pair, "+", " "), "=")
		if pair != "" {
			fields = append(fields, sources.Member{Name: unescape(name), Value: text(unescape(value))})
		}
	}
	for pair := range strings.SplitSeq(encoded, "&") {
		add(pair)
		if strings.Contains(pair, ";") {
			for part := range strings.SplitSeq(pair, ";") {
				add(part)
			}
		}
	}
	return fields
}

func isJSON(req outbound.Request) bool {
	return exchange.IsJSON(exchange.MediaType(req.Header.Get("Content-Type")))
}

// formFields lists the fields of a body that is a form, without the content of its files.
func formFields(req outbound.Request) (fields []sources.Member, err error) {
	const maxValue = 64 // enough for the name of a method
	contentType := req.Header.Get("Content-Type")
	switch mediaType := exchange.MediaType(contentType); {
	case len(req.Body) == 0:
		return nil, nil
	case strings.HasPrefix(mediaType, "application/x-www-form-urlencoded"), mediaType == "":
		return pairs(string(req.Body)), nil
	case !strings.HasPrefix(mediaType, "multipart/"):
		return nil, nil
	}
	_, params, err := mime.ParseMediaType(contentType)
	if err != nil {
		return nil, err
	}
	for parts := multipart.NewReader(bytes.NewReader(req.Body), params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one means that the body is cut short
			return fields, nil
		} else if err != nil {
			return nil, err
		}
		if disposition := part.Header.Get("Content-Disposition"); disposition != "" {
			if _, params, err = mime.ParseMediaType(disposition); err != nil {
				return nil, err
			}
			value, _ := io.ReadAll(io.LimitReader(part, maxValue)) // the next part reports a failure
			fields = append(fields, sources.Member{Name: params["name"], Value: text(string(value))})
		}
	}
}

// checkMethod refuses a request whose query or body asks to be taken for another method, since policy goes by the method.
func checkMethod(req outbound.Request) error {
	fields, err := formFields(req)
	if isJSON(req) {
		body, _ := rawjson.Compact(req.Body) // what isn't JSON has no fields
		for name := range body.Members() {
			fields = append(fields, sources.Member{Name: name}) // with no value, since {method: "POST"} is ordinary data there
		}
	}
	if req.Header.Get("Content-Encoding") != "" && (isJSON(req) || len(fields) > 0) {
		err = errors.New("it has a Content-Encoding")
	}
	if err != nil {
		return sources.Errorf(sources.ArgumentError, "the fields of the body can't be checked: %v. Pass them as an object", err)
	}
	for _, field := range append(fields, pairs(req.URL.RawQuery)...) {
		if exchange.OverridesMethod(field.Name, field.Value.Text) {
			return sources.Errorf(sources.ArgumentError, "%.80q would override the method. Call the tool for that method", field.Name)
		}
	}
	return nil
}
