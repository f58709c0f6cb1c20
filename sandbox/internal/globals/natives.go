package globals

import (
	"crypto/sha1" //nolint:gosec // crypto.subtle.digest offers it, and git ids need it
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/dotcall/dotcall/sandbox/internal/intl"
	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
	"github.com/dotcall/dotcall/sandbox/internal/source"
)

// newNatives returns what the files under js/ need from Go.
func (l *loader) newNatives() *goja.Object {
	natives := l.VM.NewObject()
	jsvalue.Define(natives, "bytes", l.BlobBytes)
	jsvalue.Define(natives, "noModules", l.VM.ToValue(source.NoModules))
	l.Method(natives, "load", func(call goja.FunctionCall) goja.Value { return l.load(call.Argument(0).String()) })
	l.Method(natives, "toBytes", l.toBytes)
	l.Method(natives, "toText", l.toText)
	l.Method(natives, "randomFill", l.randomFill)
	l.Method(natives, "digest", l.digest)
	l.Method(natives, "parseURL", l.parseURL)
	l.Method(natives, "parseCSV", l.parseCSV)
	l.Method(natives, "writeCSV", l.writeCSV)
	l.Method(natives, "numberFormat", l.numberFormat)
	l.Method(natives, "dateFormat", l.dateFormat)
	l.Method(natives, "collator", l.collator)
	return natives
}

func (l *loader) bytesArgument(call goja.FunctionCall) []byte {
	return l.BytesOf(call.Argument(0).ToObject(l.VM))
}

// toBytes(text, encoding) gives an ArrayBuffer, or null if the text isn't valid.
func (l *loader) toBytes(call goja.FunctionCall) goja.Value {
	text := call.Argument(0).String()
	var data []byte
	var err error
	switch call.Argument(1).String() {
	case "base64":
		data, err = base64.RawStdEncoding.DecodeString(text)
	case "hex":
		data, err = hex.DecodeString(text)
	case "latin1":
		data, err = charmap.ISO8859_1.NewEncoder().Bytes([]byte(text))
	default:
		data = []byte(text)
	}
	if err != nil {
		return goja.Null()
	}
	return l.VM.ToValue(l.VM.NewArrayBuffer(data))
}

// toText(bytes, encoding, fatal) gives a string, or null if fatal is set and the
// bytes aren't UTF-8.
func (l *loader) toText(call goja.FunctionCall) goja.Value {
	data := l.bytesArgument(call)
	// These decoders replace what is invalid, and never fail.
	switch call.Argument(1).String() {
	case "base64":
		return l.VM.ToValue(base64.StdEncoding.EncodeToString(data))
	case "hex":
		return l.VM.ToValue(hex.EncodeToString(data))
	case "latin1":
		data, _ = charmap.ISO8859_1.NewDecoder().Bytes(data)
	case "windows-1252":
		data, _ = charmap.Windows1252.NewDecoder().Bytes(data)
	case "utf-16le":
		data, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	case "utf-16be":
		data, _ = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(data)
	}
	if !utf8.Valid(data) {
		if call.Argument(2).ToBoolean() {
			return goja.Null()
		}
		data, _ = unicode.UTF8.NewDecoder().Bytes(data)
	}
	return l.VM.ToValue(string(data))
}

func (l *loader) randomFill(call goja.FunctionCall) goja.Value {
	_, _ = l.script.Random().Read(l.bytesArgument(call)) // never fails
	return call.Argument(0)
}

// digest(bytes, algorithm) gives an ArrayBuffer.
func (l *loader) digest(call goja.FunctionCall) goja.Value {
	name := strings.ToUpper(call.Argument(1).String())
	newHash := map[string]func() hash.Hash{"SHA-1": sha1.New, "SHA-256": sha256.New, "SHA-384": sha512.New384, "SHA-512": sha512.New}[name]
	if newHash == nil {
		panic(l.NewError("NotSupportedError", name+" isn't supported: use SHA-1, SHA-256, SHA-384 or SHA-512"))
	}
	h := newHash()
	h.Write(l.bytesArgument(call))
	return l.VM.ToValue(l.VM.NewArrayBuffer(h.Sum(nil)))
}

var urlParts = []struct {
	name string
	get  func(*url.Url) string
	set  func(*url.Url, string)
}{
	{"protocol", (*url.Url).Protocol, (*url.Url).SetProtocol},
	{"username", (*url.Url).Username, (*url.Url).SetUsername},
	{"password", (*url.Url).Password, (*url.Url).SetPassword},
	{"host", (*url.Url).Host, (*url.Url).SetHost},
	{"hostname", (*url.Url).Hostname, (*url.Url).SetHostname},
	{"port", (*url.Url).Port, (*url.Url).SetPort},
	{"pathname", (*url.Url).Pathname, (*url.Url).SetPathname},
	{"search", (*url.Url).Search, (*url.Url).SetSearch},
	{"hash", (*url.Url).Hash, (*url.Url).SetHash},
}

// parseURL(text, base, part, value) gives the parts of a URL after setting one,
// or null if it isn't valid.
func (l *loader) parseURL(call goja.FunctionCall) goja.Value {
	u, err := url.Parse(call.Argument(0).String())
	if base := call.Argument(1); !goja.IsUndefined(base) {
		if u, err = url.Parse(base.String()); err == nil {
			u, err = u.Parse(call.Argument(0).String())
		}
	}
	if err != nil {
		return goja.Null()
	}
	for _, part := range urlParts {
		if part.name == call.Argument(2).String() {
			part.set(u, call.Argument(3).String())
		}
	}
	parts := l.VM.NewObject()
	jsvalue.Define(parts, "href", l.VM.ToValue(u.Href(false)))
	for _, part := range urlParts {
		jsvalue.Define(parts, part.name, l.VM.ToValue(part.get(u)))
	}
	return parts
}

// localeArguments reads (locale, options), where every option is a string.
func (l *loader) localeArguments(call goja.FunctionCall) (string, intl.Options) {
	given := call.Argument(1).ToObject(l.VM)
	options := intl.Options{}
	for _, key := range given.Keys() {
		options[key] = given.Get(key).String()
	}
	return call.Argument(0).String(), options
}

func (l *loader) throwRange(err error) {
	if err != nil {
		panic(l.NewError("RangeError", err.Error()))
	}
}

// numberFormat(locale, options) gives a function from a number's text to a string.
func (l *loader) numberFormat(call goja.FunctionCall) goja.Value {
	format, err := intl.NewNumberFormat(l.localeArguments(call))
	l.throwRange(err)
	return l.Function("format", func(call goja.FunctionCall) goja.Value {
		return l.VM.ToValue(format.Format(call.Argument(0).String()))
	})
}

// dateFormat(locale, options) gives a function from milliseconds to parts.
func (l *loader) dateFormat(call goja.FunctionCall) goja.Value {
	format, err := intl.NewDateFormat(l.localeArguments(call))
	l.throwRange(err)
	return l.Function("formatToParts", func(call goja.FunctionCall) goja.Value {
		var parts []any
		for _, p := range format.Parts(call.Argument(0).ToInteger()) {
			part := l.VM.NewObject()
			jsvalue.Define(part, "type", l.VM.ToValue(p.Type))
			jsvalue.Define(part, "value", l.VM.ToValue(p.Value))
			parts = append(parts, part)
		}
		return l.VM.NewArray(parts...)
	})
}

// collator(locale, options) gives a comparison function.
func (l *loader) collator(call goja.FunctionCall) goja.Value {
	compare, err := intl.NewCollator(l.localeArguments(call))
	l.throwRange(err)
	return l.Function("compare", func(call goja.FunctionCall) goja.Value {
		return l.VM.ToValue(compare(call.Argument(0).String(), call.Argument(1).String()))
	})
}
