package credentials

import (
	"net/url"
	"path"
	"strings"
)

// A URLKey is a credential that is written in a URL.
//
// Deprecated: for use inside dotcall only.
type URLKey struct {
	// Lead is what stands before it: a parameter's name and "=", or a slash.
	Lead, Value string
}

// KeysIn finds the credentials in a URL's path and query, by their names or their shapes. It gives them as they are written.
//
// Deprecated: for use inside dotcall only.
func KeysIn(address string) (keys []URLKey) {
	_, rest, _ := strings.Cut(address, "://")
	rest, _, _ = strings.Cut(rest, "#")
	rest, query, _ := strings.Cut(rest, "?")
	for _, segment := range strings.Split(rest, "/")[1:] {
		isDocument := isOneOf(strings.ToLower(path.Ext(segment)), ".json .yaml .yml .graphql")
		if !isDocument && looksLikeKey(unescaped(segment)) {
			keys = append(keys, URLKey{"/", segment})
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if len(value) >= minSecretLength && IsCredential(unescaped(name), unescaped(value)) {
			keys = append(keys, URLKey{name + "=", value})
		}
	}
	return keys
}

// MaskURL hides what [KeysIn] finds.
//
// Deprecated: for use inside dotcall only.
func MaskURL(address string) string {
	for _, key := range KeysIn(address) {
		address = strings.Replace(address, key.Lead+key.Value, key.Lead+Marker, 1)
	}
	return address
}

// Forms lists the ways in which a request may write the value.
func (k URLKey) Forms() []string {
	plain := unescaped(k.Value)
	return union([]string{k.Value, plain, url.QueryEscape(plain), url.PathEscape(plain)})
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}
