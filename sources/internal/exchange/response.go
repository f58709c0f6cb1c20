package exchange

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/textfile"
)

// OK reports whether a response's status is a success.
func OK(resp *outbound.Response) bool { return resp.Status/100 == 2 }

// Decode gives a response's body as a script sees it: JSON, a string for text,
// an array for a stream, a blob for bytes, or null. With expectJSON, an object
// or an array counts as JSON whatever the Content-Type says.
func Decode(resp *outbound.Response, expectJSON bool) *sources.Result {
	result := &sources.Result{JSON: []byte("null"), Status: resp.Status}
	mediaType, charset := contentType(resp.Header)
	unlabelled := mediaType == "" || mediaType == "*/*"
	switch {
	case isStream(mediaType):
		result.JSON = decodeStream(mediaType, toUTF8(resp.Body, charset), resp.Partial)
	case len(resp.Body) == 0:
	case IsJSON(mediaType):
		result.JSON = decodeJSON(resp.Body, charset)
	case IsText(mediaType) && !isMislabelled(resp.Body, charset), unlabelled && isText(resp.Body):
		text := toUTF8(resp.Body, charset)
		if result.JSON = text; !expectJSON && !unlabelled || !isContainer(text) {
			result.JSON = quote(text)
		}
	case expectJSON && isText(resp.Body) && isContainer(resp.Body):
		result.JSON = resp.Body
	default:
		result.Blobs = []sources.Blob{{Type: cmp.Or(mediaType, "application/octet-stream"), Name: fileName(resp.Header), Data: resp.Body}}
	}
	return result
}

// Envelope wraps a result as {status, headers, body}, for the option response.
func Envelope(resp *outbound.Response, body *sources.Result) *sources.Result {
	headers, _ := json.Marshal(headerMap(resp.Header), json.Deterministic(true)) // headerMap gives valid UTF-8
	out := strconv.AppendInt([]byte(`{"status":`), int64(resp.Status), 10)
	out = append(append(out, `,"headers":`...), headers...)
	if resp.Partial {
		out = append(out, `,"partial":true`...)
	}
	result := &sources.Result{JSON: append(append(append(out, `,"body":`...), body.JSON...), '}'), Status: resp.Status}
	for _, blob := range body.Blobs {
		blob.Path = append([]string{"body"}, blob.Path...)
		result.Blobs = append(result.Blobs, blob)
	}
	return result
}

// headerMap leaves out Set-Cookie, which is a credential that no mask knows.
func headerMap(header http.Header) map[string]string {
	headers := make(map[string]string, len(header))
	for name, values := range header {
		if name = strings.ToLower(name); name != "set-cookie" {
			headers[name] = string(textfile.Repair([]byte(strings.Join(values, ", "))))
		}
	}
	return headers
}

func contentType(header http.Header) (mediaType, charset string) {
	value := header.Get("Content-Type")
	if strings.Contains(value, ";") {
		_, params, _ := mime.ParseMediaType(value) // a malformed parameter leaves the charset to be guessed
		charset = strings.ToLower(params["charset"])
	}
	return MediaType(value), charset
}

// MediaType returns a Content-Type in lower case and without its parameters.
func MediaType(contentType string) string {
	if i := strings.IndexAny(contentType, ";,"); i >= 0 {
		contentType = contentType[:i]
	}
	return strings.ToLower(strings.TrimSpace(contentType))
}

// IsJSON reports whether a [MediaType] stands for one JSON value.
func IsJSON(mediaType string) bool {
	return !isStream(mediaType) && (strings.HasSuffix(mediaType, "json") || strings.HasPrefix(mediaType, "application/x-amz-json"))
}

// IsText reports whether a [MediaType] reaches a script as a string.
func IsText(mediaType string) bool {
	family, subtype, _ := strings.Cut(mediaType, "/")
	if i := strings.LastIndexAny(subtype, "+."); i >= 0 {
		subtype = subtype[i+1:]
	}
	switch strings.TrimPrefix(subtype, "x-") {
	case "xml", "yaml", "toml", "csv", "javascript", "ecmascript", "graphql", "sql", "sh", "html", "markdown",
		"www-form-urlencoded", "jwt", "pem-file", "diff", "patch":
		return family != "image"
	}
	return family == "text"
}

// isMislabelled spots bytes that are served as text, which decoding would damage.
func isMislabelled(body []byte, charset string) bool {
	wide := strings.HasPrefix(charset, "utf-16") || bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff"))
	return !wide && bytes.IndexByte(body, 0) >= 0 && !bytes.Equal(textfile.Repair(body), body)
}

func toUTF8(body []byte, charset string) []byte {
	marked := bytes.HasPrefix(body, []byte("\ufeff")) || bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff"))
	if marked {
		return textfile.UTF8(body)
	}
	if charset != "" && charset != "utf-8" && charset != "us-ascii" {
		if encoding, err := htmlindex.Get(charset); err == nil {
			if text, err := encoding.NewDecoder().Bytes(body); err == nil {
				return text
			}
		}
	}
	return textfile.Repair(body)
}

// decodeJSON falls back to lines of JSON, and then to text, so that nothing is lost.
func decodeJSON(body []byte, charset string) []byte {
	text := toUTF8(body, charset)
	switch {
	case isValid(text):
		return text
	case len(bytes.TrimSpace(text)) == 0:
		return []byte("null")
	case isValid(textfile.UTF8(body)):
		return textfile.UTF8(body)
	}
	for line := range bytes.Lines(bytes.TrimSpace(text)) {
		if !isContainer(line) {
			return quote(text)
		}
	}
	return array(records(text, false))
}

// isValid lets a lone surrogate and a repeated key by, as JSON.parse does.
func isValid(text []byte) bool {
	return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func isContainer(text []byte) bool {
	kind := jsontext.Value(text).Kind()
	return (kind == '{' || kind == '[') && isValid(text)
}

func quote(text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // it replaces invalid UTF-8 as well as reporting it
	return quoted
}

func fileName(header http.Header) string {
	_, params, err := mime.ParseMediaType(header.Get("Content-Disposition"))
	if err != nil || params["filename"] == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(params["filename"], `\`, "/"))
}
