package store

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// This file turns calls into the text that a search reads. That is stored, so a change to it needs a migration.

const (
	// No folded text has either of these, so a match can't span two values.
	lineEnd, valueEnd = "\x1e", "\x1f"
	// partSize is the size at which a part takes no more calls.
	partSize = 1 << 20
)

// A textPart is a row of call_texts: some calls of one run, which all wrote or all didn't.
// Each has a line in tools, and one in texts.
type textPart struct {
	writes       bool
	tools, texts string
}

// hasWritten reports whether a call changed something, or may have.
func hasWritten(call toolsproxy.CallRecord) bool {
	return call.Write && call.Decision != toolsproxy.Reused && (call.Outcome == toolsproxy.Done || call.Outcome == toolsproxy.Unknown)
}

func partsOf(calls []toolsproxy.CallRecord) (parts []textPart) {
	for _, writes := range []bool{true, false} {
		var tools, texts strings.Builder
		for i, call := range calls {
			if hasWritten(call) == writes {
				tools.WriteString(fold(call.Tool) + lineEnd)
				texts.WriteString(strings.Join(valuesOf(call), valueEnd) + lineEnd)
			}
			if texts.Len() >= partSize || texts.Len() > 0 && i == len(calls)-1 {
				parts = append(parts, textPart{writes, tools.String(), texts.String()})
				tools.Reset()
				texts.Reset()
			}
		}
	}
	return parts
}

// valuesOf lists a call's URL, and the names and values in its arguments, without the escapes of either.
func valuesOf(call toolsproxy.CallRecord) []string {
	if call.Sensitive {
		return nil
	}
	values := []string{fold(call.URL)}
	if plain, err := url.PathUnescape(call.URL); err == nil && plain != call.URL {
		values = append(values, fold(plain))
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(call.Arguments), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if !strings.ContainsRune("{}[]", rune(token.Kind())) {
			values = append(values, fold(token.String()))
		}
	}
	return values
}

// fold makes texts equal that differ only in case, or in how their accents are encoded. The engines disagree on both.
func fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	text = norm.NFC.String(cases.Fold().String(key(text)))
	return strings.ReplaceAll(strings.ReplaceAll(text, lineEnd, "\uFFFD"), valueEnd, "\uFFFD")
}

// A signature has one bit set for every three bytes in a row of some texts. A part can hold a text only if
// it has all of that text's bits, so a search passes over most parts in the index, without reading them.
type signature [8]int64

func signatureOf(texts ...string) (s signature) {
	for _, text := range texts {
		for i := range len(text) - 2 {
			bit := (uint32(text[i])<<16 | uint32(text[i+1])<<8 | uint32(text[i+2])) * 0x9e3779b1 >> 23
			s[bit/64] |= 1 << (bit % 64)
		}
	}
	return s
}

// A search is what a filter asks of one of a run's calls.
type search struct {
	text   string
	writes bool
	// tool is nil for any tool. toolPieces are the parts of its pattern between the stars.
	tool       *regexp.Regexp
	toolPieces []string
}

func searchOf(f runs.Filter) (q search, err error) {
	q = search{text: fold(f.Find), writes: f.Writes}
	if f.Tool != "" {
		pattern := fold(f.Tool)
		q.toolPieces = slices.DeleteFunc(strings.Split(pattern, "*"), func(piece string) bool { return piece == "" })
		q.tool, err = regexp.Compile(`^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `(\.|$)`)
	}
	return q, err
}

func (q search) matches(p textPart) bool {
	if q.writes && !p.writes {
		return false
	}
	texts := p.texts
	for tool := range strings.SplitSeq(strings.TrimSuffix(p.tools, lineEnd), lineEnd) {
		var text string
		text, texts, _ = strings.Cut(texts, lineEnd)
		if strings.Contains(text, q.text) && (q.tool == nil || q.tool.MatchString(tool)) {
			return true
		}
	}
	return false
}
