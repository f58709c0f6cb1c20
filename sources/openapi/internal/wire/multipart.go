package wire

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

type part struct {
	name, fileName, contentType string
	data                        []byte
	related                     bool // it is no form field, so it has no name
}

func encodeMultipart(media Media, value sources.Value) (Body, error) {
	var parts []part
	for _, member := range value.Members {
		parts = appendParts(parts, member, media.Encoding(member.Name), slices.Contains(media.Files, member.Name))
	}
	return joinParts(strings.Replace(exchange.MediaType(media.ContentType), "*", "form-data", 1), parts)
}

func joinParts(contentType string, parts []part) (Body, error) {
	boundary := boundaryFor(parts)
	data, err := writeParts(parts, boundary)
	if err != nil {
		return Body{}, err
	}
	outline := func() []byte {
		shown := slices.Clone(parts)
		for i, p := range shown {
			if !utf8.Valid(p.data) || bytes.ContainsFunc(p.data, isBinary) {
				shown[i].data = fmt.Appendf(nil, "(%d bytes)", len(p.data))
			}
		}
		text, _ := writeParts(shown, boundary) // the same headers were written above
		return text
	}
	return Body{ContentType: contentType + "; boundary=" + boundary, Data: data, Outline: outline}, nil
}

// boundaryFor hashes the parts, so that none can hold the boundary, and the same form always gives the same bytes.
func boundaryFor(parts []part) string {
	h := sha256.New()
	for _, p := range parts {
		fmt.Fprint(h, p.name, p.fileName, p.contentType)
		h.Write(p.data)
	}
	return fmt.Sprintf("dotcall%x", h.Sum(nil)[:16])
}

func isBinary(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }

func appendParts(parts []part, field sources.Member, encoding *openapi3.Encoding, isFile bool) []part {
	declared, _, _ := strings.Cut(encoding.ContentType, ",")
	if declared = strings.TrimSpace(declared); strings.Contains(declared, "*") {
		declared = ""
	}
	add := func(name string, value sources.Value) {
		if value.Kind != sources.Null {
			parts = append(parts, newPart(name, value, declared, isFile))
		}
	}
	how, styled := fieldStyle(encoding)
	switch value := field.Value; {
	case how.Style == openapi3.SerializationDeepObject, adapt.HasBytes(value) && (value.Kind == sources.Object || !allScalars(value.Items)):
		leaves(field.Name, value, add)
	case styled && !adapt.HasBytes(value) && !isFile:
		for _, p := range appendPairs(nil, field.Name, value, how, escapeNothing) {
			add(p.name, sources.Value{Kind: sources.String, Text: p.value})
		}
	case value.Kind == sources.Array && (adapt.HasBytes(value) || declared == "" || spec.FormatOf(declared) != spec.JSON):
		for _, item := range value.Items {
			add(field.Name, item)
		}
	default:
		add(field.Name, value)
	}
	return parts
}

// newPart gives every file a file name, without which most servers take it for a text field.
func newPart(name string, value sources.Value, declared string, isFile bool) part {
	switch {
	case value.Kind == sources.Bytes:
		return part{name, cmp.Or(value.Blob.Name, name, "blob"), cmp.Or(value.Blob.Type, declared, "application/octet-stream"), value.Blob.Data, false}
	case !isScalar(value):
		return part{name, "", cmp.Or(declared, "application/json"), adapt.JSON(value), false}
	case isFile:
		return part{name, name, cmp.Or(declared, "application/octet-stream"), []byte(value.Text), false}
	}
	return part{name, "", declared, []byte(value.Text), false}
}

func writeParts(parts []part, boundary string) ([]byte, error) {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	if err := w.SetBoundary(boundary); err != nil {
		return nil, err
	}
	for _, p := range parts {
		disposition := "form-data; name=" + quoteName(p.name)
		if p.fileName != "" {
			disposition += "; filename=" + quoteName(p.fileName)
		}
		header := textproto.MIMEHeader{}
		if !p.related {
			header.Set("Content-Disposition", disposition)
		}
		if exchange.CheckHeader("Content-Type", p.contentType) != nil {
			return nil, fmt.Errorf("has a field %q whose type %q is not a valid Content-Type", p.name, p.contentType)
		} else if p.contentType != "" {
			header.Set("Content-Type", p.contentType)
		}
		if _, err := w.CreatePart(header); err != nil {
			return nil, err
		}
		out.Write(p.data)
	}
	err := w.Close()
	return out.Bytes(), err
}

// quoteName escapes as browsers do, and also the backslash, which could swallow the closing quote.
func quoteName(name string) string {
	var out strings.Builder
	for _, r := range name {
		if r < ' ' || r == '"' || r == '\\' || r == 0x7f {
			fmt.Fprintf(&out, "%%%02X", r)
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
