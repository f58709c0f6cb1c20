package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const toolsPerPage = 50

func sourcePath(namespace string) string { return "/sources/" + url.PathEscape(namespace) }

func (req *request) sources() error {
	entries, err := req.admin.Sources(req.ctx)
	if err != nil {
		return err
	}
	return req.show("sources", "Sources", entries)
}

// findSource returns nil if there is none of that name.
func (req *request) findSource(namespace string) (*sources.Entry, error) {
	entries, err := req.admin.Sources(req.ctx)
	if i := slices.IndexFunc(entries, func(e *sources.Entry) bool { return e.Config.Namespace == namespace }); i >= 0 {
		return entries[i], nil
	}
	return nil, err
}

func (req *request) sourceInPath() (*sources.Entry, error) {
	entry, err := req.findSource(req.r.PathValue("name"))
	if err == nil && entry == nil {
		err = refuse(http.StatusNotFound, "There is no source of this name. It may have been removed.")
	}
	return entry, err
}

type sourceView struct {
	sources.Record
	sources.Notes
	credentialForm
	Query string
	Rows  []toolRow
	Pager pager
	// Trouble says why there are no rows. The page still comes, since it has the means to mend the source.
	Trouble string
	// MayLogIn says that the source may have an OAuth login to go through.
	MayLogIn bool
	LoggedIn bool
	// Connected names those who have given a per-caller source their own credentials.
	Connected []string
}

type toolRow struct {
	toolsproxy.Item
	Action toolsproxy.Action
}

func (req *request) source() error {
	entry, err := req.sourceInPath()
	if err != nil {
		return err
	}
	if !req.r.PostForm.Has("auth") {
		req.r.PostForm = fieldsOfAuth(entry.Config.Credentials.Auth)
	}
	view := sourceView{Record: entry.Record, Query: req.query("q"), MayLogIn: admin.MayLogIn(entry.Record)}
	if view.credentialForm, err = req.credentialForm(); err != nil {
		return err
	}
	if view.Notes, err = entry.Notes(); err == nil {
		view.Rows, view.Pager, err = req.toolRows(entry, view.Query)
	}
	denies, deniesErr := req.admin.DenyWarnings(req.ctx, entry.Config.Namespace)
	loggedIn, loginErr := req.admin.Secrets().HasLogin(req.ctx, entry.Config.Namespace)
	connected, connectedErr := req.admin.Connected(req.ctx, entry)
	view.Warnings, view.LoggedIn, view.Connected = append(denies, view.Warnings...), loggedIn, connected
	if err := cmp.Or(err, deniesErr, loginErr, connectedErr); err != nil {
		view.Trouble = req.explain(err)
	}
	return req.show("source", entry.Config.Namespace, view)
}

func (req *request) toolRows(entry *sources.Entry, query string) ([]toolRow, pager, error) {
	items, p, err := req.findTools(entry, query)
	if err != nil {
		return nil, p, err
	}
	rows := make([]toolRow, len(items))
	for i, item := range items {
		verdict, err := req.Proxy.Check(req.ctx, req.caller(), item.ID)
		if err != nil {
			return nil, p, err
		}
		rows[i] = toolRow{item, verdict.Action}
	}
	return rows, p, nil
}

// findTools searches as an agent would. With no query it lists all, even the tools that policy hides from agents.
func (req *request) findTools(entry *sources.Entry, query string) (items []toolsproxy.Item, p pager, err error) {
	namespace := entry.Config.Namespace
	if query != "" {
		found, err := req.Runs.Search(req.ctx, req.caller(), toolsproxy.Search{Source: namespace, Query: query, Limit: toolsPerPage, Offset: req.offset()})
		if err != nil {
			return nil, p, err
		}
		return found.Items, req.pager(toolsPerPage, found.Total), nil
	}
	opened, err := entry.Open()
	if err != nil {
		return nil, p, err
	}
	p = req.pager(toolsPerPage, len(opened.Tools))
	for _, tool := range opened.Tools[p.First-1 : p.Last] {
		items = append(items, toolsproxy.Item{ID: namespace + "." + tool.Name, Method: tool.Method, Path: tool.Path, Summary: tool.Summary})
	}
	return items, p, nil
}

type toolView struct {
	toolsproxy.Item
	Source  string
	Verdict toolsproxy.Verdict
}

func (req *request) tool() (err error) {
	view := toolView{Item: toolsproxy.Item{ID: req.r.PathValue("id")}}
	view.Source, _, _ = strings.Cut(view.ID, ".")
	if view.Verdict, err = req.Proxy.Check(req.ctx, req.caller(), view.ID); err != nil {
		if toolsproxy.Classify(err).Name == sources.ToolNotFoundError {
			return refuse(http.StatusNotFound, err.Error())
		}
		return err
	}
	if view.Verdict.Action != toolsproxy.Deny {
		found, err := req.Runs.Search(req.ctx, req.caller(), toolsproxy.Search{IDs: []string{view.ID}})
		if err != nil {
			return err
		}
		view.Item = found.Items[0]
	}
	return req.show("tool", view.ID, view)
}

func (req *request) refreshSource() error {
	added, err := req.admin.RefreshSource(req.ctx, req.r.PathValue("name"))
	if err != nil {
		return req.retry(err, (*request).source)
	}
	return req.loaded("Refreshed", added)
}

func (req *request) setMarks() error {
	name := req.r.PathValue("name")
	changed, err := req.admin.SetSource(req.ctx, name, admin.SourceChange{Change: func(c *sources.Config) {
		c.Reads, c.Writes, c.Sensitive = words(req.field("reads")), words(req.field("writes")), words(req.field("sensitive"))
	}})
	if err != nil {
		return req.retry(err, (*request).source)
	}
	return req.done(sourcePath(name), "%s", withNotes("Saved what you said of "+name, changed.Warnings))
}

func (req *request) setPerCaller() error {
	name := req.r.PathValue("name")
	changed, err := req.admin.SetSource(req.ctx, name, admin.SourceChange{Change: func(c *sources.Config) { c.PerCaller = req.field("perCaller") != "" }})
	if err != nil {
		return req.retry(err, (*request).source)
	}
	return req.done(sourcePath(name), "%s", withNotes("Saved whose credentials "+name+" uses", changed.Warnings))
}

func withNotes(notice string, warnings []string) string {
	return strings.Join(append([]string{notice}, warnings...), ". Note: ") + "."
}

func (req *request) loaded(verb string, a *admin.Added) error {
	if a.Added == nil {
		return req.done(sourcePath(a.Namespace), "%s %s, with %s.", verb, a.Namespace, plural(a.Tools, "tool"))
	}
	return req.done(sourcePath(a.Namespace), "%s %s, with %s: %d new, %d changed, %d gone.", verb, a.Namespace, plural(a.Tools, "tool"), len(a.Added), len(a.Changed), len(a.Removed))
}

func (req *request) removeSource() error {
	name := req.r.PathValue("name")
	if err := req.admin.RemoveSource(req.ctx, name); err != nil {
		return req.retry(err, (*request).source)
	}
	return req.done("/sources", "Removed %s. Its secrets and rules stay.", name)
}
