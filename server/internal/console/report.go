package console

import (
	"fmt"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// A report tells, on the page that follows a form, what the form did. With warnings, it isn't green.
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

// done ends a form that worked, and has one sentence to report.
func (req *request) done(path, format string, args ...any) error {
	return req.doneWith(path, report{Text: fmt.Sprintf(format, args...)})
}

// doneWith ends a form that worked. The report travels as a ticket, so that a link can't put words in the console's mouth.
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
