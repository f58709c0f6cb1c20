package console

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const forReport = "console report"

// A report is a notice with more to say than that a form worked. With warnings, it isn't green.
type report struct {
	Text     string
	Warnings []string
	Lists    []namedList
}

// A namedList has the first of Total items.
type namedList struct {
	Label string
	Items []string
	Total int
}

// More counts the items that are left out.
func (l namedList) More() int { return l.Total - len(l.Items) }

// listsOf names the tools that came, changed and went, and the settings that were kept.
func listsOf(a *admin.Added) (lists []namedList) {
	const most = 500
	for _, l := range []namedList{{Label: "New", Items: a.Added}, {Label: "Changed", Items: a.Changed}, {Label: "Gone", Items: a.Removed}, {Label: "Settings kept", Items: a.Kept}} {
		if len(l.Items) > 0 {
			lists = append(lists, namedList{l.Label, l.Items[:min(len(l.Items), most)], len(l.Items)})
		}
	}
	return lists
}

// doneWith is [request.done] with a report.
func (req *request) doneWith(path string, r report) error {
	if ticket, err := req.Store.IssueTicket(req.ctx, forReport, r, time.Minute); err == nil {
		path += "?notice=" + ticket
	}
	return req.redirect(path)
}

// report returns the one that the page's address names, if any.
func (req *request) report() (r report) {
	if ticket := req.query("notice"); ticket != "" {
		_, _ = req.Store.ReadTicket(req.ctx, forReport, ticket, &r) // the page is of use without it
	}
	return r
}

// loaded ends a form that changed a source.
func (req *request) loaded(verb string, a *admin.Added) error {
	text := fmt.Sprintf("%s %s, with %s", verb, a.Namespace, plural(a.Tools, "tool"))
	if a.Added != nil {
		text += fmt.Sprintf(": %d new, %d changed, %d gone", len(a.Added), len(a.Changed), len(a.Removed))
	}
	return req.doneWith(sourcePath(a.Namespace), report{text + ".", a.Warnings, listsOf(a)})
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
