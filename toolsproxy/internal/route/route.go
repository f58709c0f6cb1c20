// Package route says whether a request may be for an operation of an API.
//
// A template is an escaped path with {} for each variable, as in /orders/{}.
package route

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const variable = "{}"

// SameService reports whether two origins plainly lead to one place: they
// differ at most in http against https, or in how they spell loopback.
func SameService(a, b string) bool {
	service := func(origin string) string {
		u, err := url.Parse(origin)
		if err != nil {
			return origin
		}
		host := u.Hostname()
		addr, _ := netip.ParseAddr(host) // a name gives the zero address, which is neither
		if addr = addr.Unmap(); addr.IsLoopback() || addr.IsUnspecified() || strings.HasSuffix("."+host, ".localhost") {
			host = "localhost"
		}
		return host + " " + u.Port()
	}
	return service(a) == service(b)
}

// Fits reports whether an escaped path is spelt just as a template says, with each variable inside one segment.
func Fits(template, path string) bool {
	return slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"), fills)
}

// MayFit reports whether some server could take a path for a template. It ignores case and an ending
// such as .json, and lets a variable hold slashes, since documents often don't say that one can.
func MayFit(template, path string) bool {
	fold := func(text string) string { return strings.ToLower(strings.ToUpper(text)) }
	template, path = fold(template), fold(path)
	return fills(template, path) || fills(withoutEnding(template), withoutEnding(path))
}

// Literals counts the fixed characters of a template. Of two that fit, a router takes the one with more.
func Literals(template string) int { return len(strings.ReplaceAll(template, variable, "")) }

func withoutEnding(path string) string {
	last := strings.LastIndexByte(path, '/') + 1
	if dot := strings.LastIndexByte(path, '.'); dot > last && !strings.Contains(path[dot:], variable) {
		return path[:dot]
	}
	return path
}

// fills reports whether text is a template with at least one character for each variable.
func fills(template, text string) bool {
	literal, template, more := strings.Cut(template, variable)
	text, ok := strings.CutPrefix(text, literal)
	for ok && more && text != "" {
		if literal, template, more = strings.Cut(template, variable); !more {
			return strings.HasSuffix(text[1:], literal)
		}
		_, text, ok = strings.Cut(text[1:], literal)
	}
	return ok && !more && text == ""
}
