package runs

import (
	"cmp"
	"mime"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/dotcall/dotcall/sandbox"
)

// A File is a Blob in a run's result, as every front hands it out.
//
// Deprecated: for use inside dotcall only.
type File struct {
	// Name is one visible path element that is valid on every system. Two files may share it.
	Name string
	// Type is a well-formed media type.
	Type string
	Data []byte
}

// Files returns a result's blobs as files, in the same order. A script or an API
// chose their names and types, so neither is passed on unchecked.
//
// Deprecated: for use inside dotcall only.
func Files(blobs []sandbox.Blob) []File {
	files := make([]File, len(blobs))
	for i, blob := range blobs {
		mediaType := safeType(blob.Type)
		name := safeName(blob.Name[strings.LastIndexAny(blob.Name, `/\`)+1:])
		if name == "" {
			name = safeName(cmp.Or(strings.Join(blob.Path, "-"), "result") + extensionOf(mediaType))
		}
		files[i] = File{Name: name, Type: mediaType, Data: blob.Data}
	}
	return files
}

func safeType(given string) string {
	const maxType = 200
	mediaType, params, err := mime.ParseMediaType(given)
	if err != nil || len(given) > maxType || !strings.Contains(mediaType, "/") {
		return "application/octet-stream"
	}
	return cmp.Or(mime.FormatMediaType(mediaType, params), mediaType)
}

// specialName matches a hidden file, a name that a command would take for a flag, and a device of Windows.
var specialName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^[.-]|^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)`)
})

// safeName returns "" if nothing is left of the name.
func safeName(name string) string {
	const maxName, maxExtension = 150, 20 // bytes; a file system allows 255
	name = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) || strings.ContainsRune(`/\<>:"|?*`, r) {
			return '_'
		}
		return r
	}, name)
	if len(name) > maxName {
		extension := path.Ext(name)
		if len(extension) > maxExtension {
			extension = ""
		}
		name = strings.ToValidUTF8(name[:maxName-len(extension)], "") + extension
	}
	name = strings.TrimLeft(strings.TrimRight(name, ". "), " ")
	if specialName().MatchString(name) {
		return "_" + name
	}
	return name
}

// extensionOf doesn't ask the mime package, whose answer differs between machines.
func extensionOf(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	kind, subtype, _ := strings.Cut(mediaType, "/")
	switch subtype {
	case "avif", "css", "csv", "gif", "html", "json", "mp4", "ogg", "pdf", "png", "tiff", "wav", "webm", "webp", "xml", "yaml", "zip":
		return "." + subtype
	case "jpeg":
		return ".jpg"
	case "svg+xml":
		return ".svg"
	case "markdown":
		return ".md"
	case "gzip", "x-gzip":
		return ".gz"
	case "x-tar":
		return ".tar"
	}
	switch {
	case mediaType == "audio/mpeg":
		return ".mp3"
	case strings.HasSuffix(subtype, "+json"):
		return ".json"
	case strings.HasSuffix(subtype, "+xml"):
		return ".xml"
	case kind == "text":
		return ".txt"
	}
	return ".bin"
}
