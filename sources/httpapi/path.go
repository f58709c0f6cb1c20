package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

const (
	maxPath = 16 << 10 // more than servers accept
	// maxDecodings is more than any chain of proxies does.
	maxDecodings = 8
	// inPath is what a path may hold unescaped. With % among them, its own escapes stay.
	inPath = "!$&'()*+,;=:@/%"
)

var (
	wholeURL  = regexp.MustCompile(`^\s*((?i:https?):/*|[A-Za-z][\w+.-]*://)[^/?#]*`)
	escape    = regexp.MustCompile(`%(?:[uU][[:xdigit:]]{4}|[[:xdigit:]]{2})`)
	parameter = regexp.MustCompile(`;[^/]*`)
	// lookalikes are what some servers take for a slash or a dot: a backslash, and UTF-8 in too many bytes.
	lookalikes = strings.NewReplacer(`\`, "/", "\xc0\xaf", "/", "\xe0\x80\xaf", "/", "\xc1\x9c", "/", "\xc0\xae", ".", "\xe0\x80\xae", ".")
)

// basePath is escaped, and has no slash at its end.
func (s *source) basePath() string { return strings.TrimRight(s.base.EscapedPath(), "/") }

// split reads the argument path. It returns the escaped path that follows the base URL's, and the query.
func (s *source) split(text string) (path, query string, err error) {
	start := wholeURL.FindString(text)
	if start != "" {
		text, _, _ = strings.Cut(text[len(start):], "#")
	}
	path, query, _ = strings.Cut(text, "?")
	switch {
	case strings.Contains(text, "#"):
		return "", "", errors.New("what follows a # would not be sent. Write it as %23")
	case strings.Contains(path, `\`):
		return "", "", errors.New("it has a backslash. Write / between segments, and %5C inside one")
	case start == "" && strings.HasPrefix(path, "//"):
		return "", "", fmt.Errorf("it starts with //, which names a host. Give a path, or a whole URL under %s", s.base)
	}
	path = exchange.Escape(path, inPath)
	if start == "" {
		if path != "" && path[0] != '/' {
			path = "/" + path
		}
		return path, query, checkSegments(path)
	}
	target, err := url.Parse(strings.TrimSpace(start) + path)
	if err != nil || target.User != nil {
		return "", "", errors.New("a whole URL must be valid, and hold no user name or password")
	}
	path, err = s.relative(target)
	return path, query, err
}

// relative returns the escaped path that follows the base URL's, and fails if a URL isn't under that.
func (s *source) relative(target *url.URL) (string, error) {
	path := target.EscapedPath()
	base, segments := strings.Split(s.basePath(), "/"), strings.Split(path, "/")
	same := func(a, b string) bool { return unescape(a) == unescape(b) }
	if outbound.Origin(target) != outbound.Origin(s.base) || len(segments) < len(base) || !slices.EqualFunc(base, segments[:len(base)], same) {
		return "", fmt.Errorf("%.200q is not under the base URL, %s", outbound.Origin(target)+path, s.base)
	}
	rest := path[len(strings.Join(segments[:len(base)], "/")):]
	return rest, checkSegments(rest)
}

// checkSegments refuses whatever some server could read as "." or "..". One that would stay under
// the base URL is refused too, so that the path which is judged and approved is the one that is served.
func checkSegments(path string) error {
	if len(path) > maxPath {
		return fmt.Errorf("it has %d bytes, and the most is %d", len(path), maxPath)
	}
	decoded, complete := decode(path)
	if !complete {
		return errors.New("it is escaped too many times over. Escape each value once")
	}
	if strings.ContainsFunc(decoded, unicode.IsControl) {
		return errors.New("it has a control character. Leave that out")
	}
	for segment := range strings.SplitSeq(decoded, "/") {
		if end := strings.IndexAny(segment, ";?#"); end >= 0 {
			segment = segment[:end]
		}
		if strings.Contains(segment, ".") && strings.Trim(segment, ". +") == "" {
			return errors.New(`it has a segment that reads as "." or "..", which could lead out of the base URL. Write the path out`)
		}
	}
	return nil
}

// unescape decodes once, and leaves a stray % as it is.
func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(match string) string {
		code, _ := strconv.ParseUint(strings.TrimLeft(match, "%uU"), 16, 16) // the pattern has checked it
		if len(match) > len("%00") {
			return string(rune(code))
		}
		return string([]byte{byte(code)})
	})
}

// decode does all that a chain of servers might do to the characters of a path.
func decode(path string) (decoded string, complete bool) {
	for range maxDecodings {
		next := norm.NFKC.String(lookalikes.Replace(unescape(path)))
		if next == path {
			return path, true
		}
		path = next
	}
	return path, false
}

// Readings lists the decoded paths that servers may take an escaped one for, and gives the base URL's
// in the same form. None has an empty segment, a ;parameter or a slash at its end. Policy judges them all.
func (s *source) Readings(path string) (base string, paths []string) {
	base, _ = decode(s.basePath())
	for _, spelling := range []string{path, parameter.ReplaceAllString(path, "")} { // parameters may go before or after decoding
		decoded, _ := decode(spelling)
		paths = append(paths, tidy(decoded))
		if end := strings.IndexAny(decoded, "?#"); end >= 0 {
			paths = append(paths, tidy(decoded[:end]))
		}
	}
	return strings.TrimSuffix(tidy(base), "/"), slices.Compact(paths)
}

func tidy(decoded string) string {
	var path strings.Builder
	for segment := range strings.SplitSeq(parameter.ReplaceAllString(decoded, ""), "/") {
		if segment = strings.TrimRight(strings.TrimSpace(segment), ". "); segment != "" {
			path.WriteString("/" + segment)
		}
	}
	return cmp.Or(path.String(), "/")
}
