package postman

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources/internal/ident"
)

// removed stands in text where a key was.
const removed = "[removed]"

// keys decides what may be kept. It knows a key by its place in the collection, by the name before it, or by its shape.
type keys struct {
	values          map[string]bool // what stands in a place for a key
	secretVariables map[string]bool // the names of those that are used in such a place
	remover         *strings.Replacer
	found           bool
}

func newKeys() *keys { return &keys{values: map[string]bool{}, secretVariables: map[string]bool{}} }

func (k *keys) note(value string) {
	if value = strings.TrimSpace(value); !isStandIn(value) {
		k.values[value], k.found = true, true
	}
}

// finish is called when all keys have been noted.
func (k *keys) finish() {
	// A password such as "admin" or "1234" is also an ordinary word, which other text needs.
	const minLength, minWordLength = 6, 8
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	for _, value := range slices.SortedFunc(maps.Keys(k.values), longestFirst) {
		if len(value) >= minWordLength || len(value) >= minLength && !isWords(value) {
			pairs = append(pairs, value, removed)
		}
	}
	k.remover = strings.NewReplacer(pairs...)
}

var standInWords = strings.Fields("a access api apikey auth authorization basic bearer client code enter false goes here id insert key my name none null " +
	"password refresh secret session string the token true user username value your")

// isStandIn recognises what authors write in place of a key, such as <token>, {{token}} or YOUR_API_KEY.
func isStandIn(value string) bool {
	value = strings.TrimSpace(reference().ReplaceAllString(value, ""))
	return strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") ||
		!slices.ContainsFunc(ident.Words(value), func(word string) bool { return !slices.Contains(standInWords, word) })
}

var (
	// wordOrNumber matches one word of an ordinary value: letters, a short number, or a version such as v2beta1.
	wordOrNumber = pattern(`^(\pL{1,20}|\d{1,8}|\pL\d{1,3}((alpha|beta)\d?)?|utf8)$`)
	// assignment matches a name that may be a key's, what follows it, and the value: "token": "x", api_key=x, <Password>x.
	assignment = pattern(`([\w-]*(?i:key|token|secret|pass|pwd|auth|sig|session|cookie|credential|jwt)[\w-]*)` +
		"([\"'`*]*[ \t]*[:=>][ \t\"'`*]*(?:(?i:bearer|basic|token) +)?)([^\\s\"'`&<>,;]+)")
	// afterLabel matches a credential in an example of a command.
	afterLabel  = pattern(`((?i:bearer) +|(?:-u|--user) +["']?[^\s:]+:)([^\s"'` + "`" + `@<>]+)`)
	urlPassword = pattern(`(://[^\s/:@]+:)[^\s/]+@`)
	longToken   = pattern(`[\w+~-]{16,}`)
	base64Text  = pattern(`[A-Za-z0-9+/]{30,}`)
	// manyDigits matches a long number, or digits and letters that alternate, as in groups of hexadecimal.
	manyDigits = pattern(`\d{16}|(\d[A-Za-z].*){4}`)
)

// isWords reports whether a value is short, and made of words and small numbers.
func isWords(value string) bool {
	const maxLength = 80
	return len(value) <= maxLength && !isGenerated(value) &&
		!slices.ContainsFunc(ident.Words(value), func(word string) bool { return !wordOrNumber().MatchString(word) })
}

// isGenerated reports whether text has the shape of a key. It spares long names such as get3dsAvailability.
func isGenerated(text string) bool {
	if !credentials.IsCredential("", text) {
		return longToken().MatchString(text) && manyDigits().MatchString(text)
	}
	var digits, inWords int
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLower(r) }) {
		if len(run) >= 3 && strings.ContainsAny(run, "aeiouy") {
			inWords += len(run) + 1 // with its capital or separator
		}
	}
	return digits > 3 || inWords*3 < len(text)*2
}

// holds reports whether a part of a URL, or the name of a field, has a key in it.
func (k *keys) holds(text string) bool {
	return k.remover.Replace(text) != text || slices.ContainsFunc(longToken().FindAllString(text, -1), isGenerated)
}

// setting returns a value with its variables filled in, if it is plainly no key. Otherwise it returns "".
func (k *keys) setting(name, value string, vars *variables) string {
	value = k.words(name, value, vars)
	if slices.ContainsFunc(ident.Words(value), func(word string) bool { return credentials.IsCredential(word, "") }) {
		return ""
	}
	return value
}

// words is [keys.setting] for a value that may have a word such as "token" in it.
func (k *keys) words(name, value string, vars *variables) string {
	value = strings.TrimSpace(vars.expand(value, k.isOpen))
	if credentials.IsCredential(name, "") || k.secretVariables[name] || k.values[value] || k.holds(value) || slices.Contains(ident.Words(value), "your") ||
		!isWords(value) || strings.ContainsAny(value, "{}<>@!#$%^&?\r\n") {
		return ""
	}
	return value
}

// isOpen reports whether a variable's value may be looked at.
func (k *keys) isOpen(variable string) bool { return !k.secretVariables[variable] }

// prose returns a description without its keys.
func (k *keys) prose(text string) string {
	text = urlPassword().ReplaceAllString(k.remover.Replace(text), "${1}"+removed+"@")
	text = assignment().ReplaceAllStringFunc(text, func(whole string) string {
		match := assignment().FindStringSubmatch(whole)
		// In a sentence such as "Token: the one from the login", a word follows a bare colon.
		inSentence := strings.Trim(match[2], "* \t") == ":" && isWords(match[3]) && !strings.Contains(strings.ToLower(match[1]), "password")
		if !credentials.IsCredential(match[1], "") || inSentence || isStandIn(match[3]) {
			return whole
		}
		return match[1] + match[2] + removed
	})
	text = afterLabel().ReplaceAllStringFunc(text, func(whole string) string {
		match := afterLabel().FindStringSubmatch(whole)
		if isStandIn(match[2]) || strings.HasSuffix(match[1], " ") && isWords(match[2]) {
			return whole
		}
		return match[1] + removed
	})
	for _, tokens := range []*regexp.Regexp{base64Text(), longToken()} {
		text = tokens.ReplaceAllStringFunc(text, func(token string) string {
			if isGenerated(strings.ReplaceAll(token, "/", "")) {
				return removed
			}
			return token
		})
	}
	return strings.TrimSpace(text)
}

// name returns the name of a request or a folder, short enough for an id. Its accents are joined to their letters, as a script types them.
func (k *keys) name(text string) string { return fmt.Sprintf("%.100s", norm.NFC.String(k.prose(text))) }
