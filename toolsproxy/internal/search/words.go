package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
	"golang.org/x/text/unicode/norm"
)

// maxWord is the length in bytes past which a word is taken for data.
const maxWord = 48

// eachWord splits text at punctuation and at camelCase humps, and yields each
// word in its own case. A script that has no spaces gives overlapping pairs.
func eachWord(text string, yield func(word string)) {
	start := 0
	flush := func(end, next int) {
		if end > start && end-start <= maxWord {
			yield(text[start:end])
		}
		start = next
	}
	var previous rune
	for i, r := range text {
		switch {
		case i < start: // inside a run that was given as pairs
		case r >= utf8.RuneSelf && isUnspaced(r):
			flush(i, i+eachPair(text[i:], nil))
			eachPair(text[i:], yield)
		case !isWordRune(r):
			_, size := utf8.DecodeRuneInString(text[i:])
			flush(i, i+size)
		case unicode.IsUpper(r) && startsHump(previous, text[i+utf8.RuneLen(r):]):
			flush(i, i)
		}
		previous = r
	}
	flush(len(text), len(text))
}

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// startsHump says whether a capital starts a word: the R of dnsRecord and DNSRecord, but not the D of IDs.
func startsHump(previous rune, rest string) bool {
	if !unicode.IsUpper(previous) {
		return true
	}
	lower := func(i int) bool { return i < len(rest) && 'a' <= rest[i] && rest[i] <= 'z' }
	return lower(0) && (lower(1) || rest[0] != 's' && rest[0] != 'v')
}

func isUnspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// eachPair measures the unspaced run that text starts with. It yields each pair
// of neighbours, and each Han character, which is a word by itself.
func eachPair(text string, yield func(string)) (length int) {
	previous := -1
	for i, r := range text {
		if !isUnspaced(r) {
			break
		}
		length = i + utf8.RuneLen(r)
		if yield != nil && previous >= 0 {
			yield(text[previous:length])
		}
		if yield != nil && unicode.Is(unicode.Han, r) {
			yield(text[i:length])
		}
		previous = i
	}
	return length
}

// fold drops case and accents.
func fold(word string) string {
	if isASCII(word) {
		return strings.ToLower(word)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if 0x0300 <= r && r <= 0x036F {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r)) // by way of the capital, for the final sigma
	}, norm.NFKD.String(word)))
}

func isASCII(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf })
}

func isPlural(folded string) bool {
	n := len(folded)
	return n > 2 && folded[n-1] == 's' && !strings.ContainsRune("su", rune(folded[n-2])) &&
		!strings.HasSuffix(folded, "sis") && folded != "alias" && folded != "dns" && folded != "tls" || folded == "people"
}

// termOf gives the form that a word shares with its plural. It needn't be a word: movie and movies are "movy".
func termOf(folded string) string {
	if folded == "people" {
		return "person"
	}
	if isPlural(folded) {
		folded = folded[:len(folded)-1]
	}
	if len(folded) <= 3 {
		return folded
	}
	if base, ok := strings.CutSuffix(folded, "ie"); ok {
		return base + "y"
	}
	for _, ending := range [...]string{"sse", "che", "she", "xe", "tuse", "iase"} {
		if strings.HasSuffix(folded, ending) {
			return folded[:len(folded)-1]
		}
	}
	return folded
}

// stemOf joins a family of terms, such as deploy and deployment. It also joins
// strangers, such as custom and customer, so a shared stem counts for less than a shared term.
func stemOf(term string) string {
	const kept = 5 // letters of a word in a language that has no stemmer here
	first, _ := utf8.DecodeRuneInString(term)
	env := snowballstem.NewEnv(term)
	switch {
	case isASCII(term):
		english.Stem(env)
	case unicode.Is(unicode.Cyrillic, first):
		russian.Stem(env)
	default:
		letters := []rune(term)
		return string(letters[:min(len(letters), kept)])
	}
	return env.Current()
}
