package console

import (
	"html/template"
	"net/url"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
)

// withoutPassword is for a URL that is sent back to the browser.
func withoutPassword(address string) string {
	if u, err := url.Parse(address); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return address
}

// hideKeys masks, in a whole page, the keys that are written in sources' URLs. They also show in calls and errors.
// It looks only for escaped text, so it can't touch the markup.
func (req *request) hideKeys(html string) string {
	if req.session == nil {
		return html
	}
	keys, _ := req.Admin.URLKeys(req.ctx) // without the database, a page has no source to show
	return replaceKeys(html, keys, func(text string) []string {
		escaped := template.HTMLEscapeString(text)
		return []string{escaped, strings.ReplaceAll(escaped, "+", "&#43;")}
	})
}

func replaceKeys(text string, keys []credentials.URLKey, escapes func(string) []string) string {
	for _, key := range keys {
		for _, form := range key.Forms() {
			for _, written := range escapes(key.Lead + form) {
				text = strings.ReplaceAll(text, written, escapes(key.Lead)[0]+credentials.Marker)
			}
		}
	}
	return text
}
