package shape

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// manyKeys of one type are more likely a table than a record.
const manyKeys = 24

// The patterns are compiled on first use, since every worker is this program too.
var (
	// A name is words, with a digit or two at the end of one, as in line1 or sha256.
	namePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(@odata\.|[@$_]*)[A-Za-z]+(\d{1,2}|256|512)?([_-]*[A-Za-z]+\d?)*(_\d)?_*$`)
	})
	// As in byEmail, totals_per_user and userMap, but not created_by.
	mapPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|_)(by|per)[_A-Z]|(By|Per)[A-Z]|(Map|_map)$`) })
)

// isName reports whether a key could have been written by the API's author. An id, an address, a date or a token could not.
func isName(key string) bool {
	const maxLength, maxDigitRuns = 48, 1
	if len(key) > maxLength || !namePattern().MatchString(key) {
		return false
	}
	digitRuns := len(strings.FieldsFunc(key, func(r rune) bool { return !unicode.IsDigit(r) }))
	return digitRuns <= maxDigitRuns && !looksRandom(key)
}

// looksRandom finds the runs of letters that words don't have.
func looksRandom(key string) bool {
	const longest = 6
	consonants, flips := 0, 0
	for i, r := range key {
		if startsWord := i > 0 && unicode.IsUpper(r) && unicode.IsLower(rune(key[i-1])); startsWord {
			consonants, flips = 0, flips+1
		}
		if consonants++; !unicode.IsLetter(r) || strings.ContainsRune("aeiouyAEIOUY", r) {
			consonants = 0
		}
		if consonants > longest {
			return true
		}
	}
	return flips > 2 && flips*3 > len(key) || flips > 1 && strings.Contains(strings.Trim(key, "_"), "_")
}

// recordWords are plurals that name a record as often as a collection.
const recordWords = "links urls settings options details stats statistics metrics totals params parameters attributes properties fields permissions " +
	"features capabilities preferences dates timestamps times coordinates dimensions counts limits resources alias"

// isMapUnder reports whether the key above an object whose members have one type says that their keys are data.
func (s *Shape) isMapUnder(key string) bool {
	if key == "" || len(s.Fields) == 0 || !s.isUniform() {
		return false
	}
	isPlural := strings.HasSuffix(key, "s") && !strings.HasSuffix(key, "ss") && !strings.HasSuffix(key, "us") &&
		!slices.ContainsFunc(strings.Fields(recordWords), func(record string) bool { return strings.HasSuffix(strings.ToLower(key), record) })
	capitalised := func(f Field) bool { return unicode.IsUpper(rune(f.Name[0])) }
	return mapPattern().MatchString(key) || isPlural || unicode.IsLower(rune(key[0])) && slices.ContainsFunc(s.Fields, capitalised)
}

// isFailure is true of the answer that a tool gives in place of its usual one.
func (s *Shape) isFailure() bool {
	return slices.ContainsFunc(s.Fields, func(f Field) bool { return slices.Contains([]string{"error", "errors", "message"}, f.Name) })
}

// isIdentity reports whether a field holds what a map of its objects would be keyed by.
func isIdentity(field string) bool {
	return slices.Contains([]string{"id", "key", "name", "login", "username", "slug", "code"}, strings.ToLower(field))
}

// keysAreData looks at an object whose keys each look like a name.
func (s *Shape) keysAreData() bool {
	if len(s.Fields) == 0 || !s.isUniform() {
		return false
	}
	first := s.Fields[0]
	return s.Values != nil || // other keys, with the same type of value, were data
		len(s.Fields) >= manyKeys && first.Kinds&(isString|isBoolean) == 0 || len(s.Fields) >= 4*manyKeys ||
		len(s.Fields) >= 3 && (len(first.Fields) > 1 || first.Items != nil && len(first.Items.Fields) > 0)
}

// isUniform reports whether all members have one type.
func (s *Shape) isUniform() bool {
	first := s.Fields[0].Shape
	return (s.Values == nil || alike(first, s.Values)) && !slices.ContainsFunc(s.Fields, func(f Field) bool { return !alike(first, f.Shape) })
}

// alike looks one level down, and lets records differ in a few of their fields.
func alike(a, b *Shape) bool {
	if a.Items != nil && b.Items != nil {
		return alike(a.Items, b.Items)
	}
	common := 0
	for _, f := range a.Fields {
		if _, found := b.field(f.Name); found {
			common++
		}
	}
	return a.Kinds&^isNull == b.Kinds&^isNull && 3*common >= 2*max(len(a.Fields), len(b.Fields))
}
