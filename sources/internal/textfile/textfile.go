// Package textfile turns bytes into text, and says where they aren't text. It never guesses an encoding.
package textfile

import (
	"bytes"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var replacement = []byte(string(utf8.RuneError))

// Decode reads data by its byte order mark, else by the charset of a Content-Type, else as UTF-8.
// The text is valid UTF-8, and may be data itself. If it may not be what was written, problem says why, as a clause for a warning.
func Decode(data []byte, contentType string) (text []byte, problem string) {
	text, problem = decode(data, contentType)
	if problem != "" {
		text = bytes.ToValidUTF8(text, replacement)
	}
	return text, problem
}

// decode leaves a byte that isn't UTF-8 at each place that it couldn't read.
func decode(data []byte, contentType string) (text []byte, problem string) {
	decoder, charset := transform.Transformer(transform.Nop), "UTF-8"
	if strings.Contains(contentType, ";") {
		_, params, _ := mime.ParseMediaType(contentType) // a malformed parameter declares nothing
		// The web's table reads ASCII as Windows-1252, which would be a guess.
		if declared, err := htmlindex.Get(params["charset"]); err == nil && declared != unicode.UTF8 && !strings.Contains(strings.ToLower(params["charset"]), "ascii") {
			decoder, charset = declared.NewDecoder(), params["charset"]
		}
	}
	if decoder == transform.Nop && !bytes.HasPrefix(data, []byte("\uFEFF")) && utf8.Valid(data) {
		return data, "" // which spares a large response a copy
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(decoder), data) // these decoders write U+FFFD and never fail
	if converted := !bytes.HasSuffix(data, text); converted {
		if utf8.Valid(data) && utf8.RuneCount(data) < len(data) {
			return text, fmt.Sprintf("it was read as %s, as the server declares, but looks like UTF-8, so letters may be garbled", charset)
		}
		text, charset = bytes.ReplaceAll(text, replacement, []byte{0xff}), "text in its declared encoding"
	}
	if utf8.Valid(text) {
		return text, ""
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			break
		}
	}
	return text, fmt.Sprintf("line %d has bytes that are not valid %s", number, charset)
}
