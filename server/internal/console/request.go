package console

import (
	"context"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A request is one HTTP request to the console, with its session.
type request struct {
	*console
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	session *session // nil unless signed in

	// These act as the session's person.
	actor   toolsproxy.Actor
	admin   *admin.Admin
	journal runs.Viewer

	status  int
	problem string // why a form failed
	reports map[string]*runs.Report
}

// A handler's error is shown as a page of its own.
type handler func(*request) error

func (req *request) query(name string) string { return strings.TrimSpace(req.r.URL.Query().Get(name)) }
func (req *request) field(name string) string { return strings.TrimSpace(req.r.PostForm.Get(name)) }

// offset is where a long list starts.
func (req *request) offset() int {
	n, _ := strconv.ParseInt(req.query("offset"), 10, 32) // anything else is the first page
	return max(int(n), 0)
}

// linkWith is the page's own address with one parameter changed.
func (req *request) linkWith(name, value string) string {
	query := req.r.URL.Query()
	query.Del("notice")
	query.Set(name, value)
	return "?" + query.Encode()
}

// A pager links the parts of a long list.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

func (req *request) pager(size, total int) pager {
	offset := min(req.offset(), total)
	p := pager{First: offset + 1, Last: min(offset+size, total), Total: total}
	if offset > 0 {
		p.Previous = req.linkWith("offset", strconv.Itoa(max(offset-size, 0)))
	}
	if p.Last < total {
		p.Next = req.linkWith("offset", strconv.Itoa(p.Last))
	}
	return p
}

// at makes the links lead to a page's own address. The page also answers forms, whose addresses have no further parts.
func (p pager) at(path string) pager {
	for _, link := range []*string{&p.Previous, &p.Next} {
		if query, _ := url.ParseQuery(strings.TrimPrefix(*link, "?")); len(query) > 0 {
			maps.DeleteFunc(query, func(name string, _ []string) bool { return name != "q" && name != "offset" })
			*link = path + "?" + query.Encode()
		}
	}
	return p
}

// A page is what every template is given.
type page struct {
	Title, Section, Version string
	Session                 *session
	Actor                   toolsproxy.Actor
	Waiting                 int
	Problem                 string
	Report                  report
	Data                    any // the page's own

	form   url.Values
	worked bool
}

// AfterForm says that the page follows a form that worked.
func (p page) AfterForm() bool { return p.Report.Text != "" || p.worked }

// Typed is what a field held when its form was sent.
func (p page) Typed(name string) string { return p.form.Get(name) }

// IsAdmin says whether to offer what only an admin may do.
func (p page) IsAdmin() bool { return p.Actor.Is(toolsproxy.AdminRole) }

// templates are parsed at the first request, since every worker is this program too.
var templates = sync.OnceValues(func() (*template.Template, error) {
	return template.New("").Funcs(functions()).ParseFS(files, "templates/*.html")
})

// show sends a page. The whole of it passes through VisibleLines, so no template can forget to.
func (req *request) show(name, title string, data any) error {
	p := page{Title: title, Section: sectionOf(req.r.URL.Path), Version: req.Version, Session: req.session, Actor: req.actor, Problem: req.problem, Data: data, form: req.r.PostForm}
	p.worked = req.r.Method == http.MethodPost && req.status == http.StatusOK
	if req.session != nil {
		// A page is of use without these two, and may be the one that says that the database is down.
		pending, _ := req.journal.Pending(req.ctx)
		p.Waiting, p.Report = len(pending), req.report()
	}
	all, err := templates()
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := all.ExecuteTemplate(&html, name+".html", p); err != nil {
		return err
	}
	req.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	req.w.WriteHeader(req.status)
	_, _ = io.WriteString(req.w, toolsproxy.VisibleLines(markForms(req.hideKeys(html.String())))) // the browser has gone
	return nil
}

func sectionOf(path string) string {
	section, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if section == "tools" || section == "oauth" {
		return "sources"
	}
	if section == "schedules" {
		return "scripts"
	}
	return section
}

func (req *request) sendJSON(value any) error {
	req.w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(req.w).Encode(value)
}

func (req *request) redirect(path string) error {
	http.Redirect(req.w, req.r, path, http.StatusSeeOther)
	return nil
}

// retry ends a form that failed: its page comes again, with the reason and what was typed.
func (req *request) retry(err error, again handler) error {
	req.status, req.problem = http.StatusUnprocessableEntity, req.explain(err)
	if errors.Is(err, toolsproxy.ErrForbidden) {
		req.status = http.StatusForbidden
	}
	return again(req)
}

// explain masks an error, which may quote an upstream that echoed a secret.
func (req *request) explain(err error) string {
	return string(req.Admin.As(req.actor).Own().Secrets().Mask([]byte(withLabels(hint.Wording(wording).Explain(err)))))
}

// A refusal is an error with an HTTP status.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

func refuse(status int, message string) error { return refusal{status, message} }

func (req *request) showError(err error) {
	known, ok := errors.AsType[refusal](err)
	switch {
	case ok:
	case errors.Is(err, runs.ErrNotFound):
		known = refusal{http.StatusNotFound, "The journal has no such run or approval. Old ones are dropped in time."}
	case errors.Is(err, admin.ErrNotFound):
		known = refusal{http.StatusNotFound, req.explain(err)}
	case errors.Is(err, toolsproxy.ErrForbidden):
		text := req.explain(err) // it starts with a word of ours
		known = refusal{http.StatusForbidden, strings.ToUpper(text[:1]) + text[1:] + "."}
	case req.ctx.Err() != nil:
		return
	default:
		req.Logger.Warn("a console page failed", "page", req.r.Pattern, "error", req.explain(err))
		known = (refusal{http.StatusInternalServerError, "The server's log says what went wrong. Try again shortly."})
		if req.session != nil {
			known.message = req.explain(err)
		}
	}
	req.status, req.problem = known.status, ""
	if req.show("error", http.StatusText(known.status), known.message) != nil {
		http.Error(req.w, known.message, known.status)
	}
}
