// Package textfile reads text however it was saved.
package textfile

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// UTF8 returns data as valid UTF-8 with no byte order mark. It knows UTF-16 and
// UTF-32, with or without a mark, and takes stray bytes for Windows-1252.
// Clean input is returned as it is, and not copied.
func UTF8(data []byte) []byte {
	if wide := wideEncoding(data); wide != nil {
		if decoded, err := wide.NewDecoder().Bytes(data); err == nil {
			data = decoded
		}
	}
	for bytes.HasPrefix(data, []byte("\ufeff")) {
		data = data[len("\ufeff"):]
	}
	return Repair(data)
}

// Repair reads each byte that isn't part of a UTF-8 character as Windows-1252,
// which also mends a file that was pasted together from both.
func Repair(data []byte) []byte {
	if utf8.Valid(data) {
		return data
	}
	out := make([]byte, 0, len(data)+len(data)/8)
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(data[0])
		}
		out, data = utf8.AppendRune(out, r), data[size:]
	}
	return out
}

// wideEncoding goes by the mark, or by the zeros around a first character that is ASCII.
func wideEncoding(data []byte) encoding.Encoding {
	if len(data) < 2 {
		return nil
	}
	switch head := string(data[:2]); {
	case head == "\x00\x00" && len(data)%4 == 0:
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case (head == "\xff\xfe" || data[1] == 0) && len(data)%4 == 0 && data[2] == 0 && data[3] == 0:
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case head == "\xfe\xff", data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case head == "\xff\xfe", data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
