package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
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
	rows := make([]sourceRow, len(entries))
	gaps, err := req.admin.SecretGaps(req.ctx)
	for i, entry := range entries {
		rows[i] = sourceRow{entry.Record, gaps[entry.Config.Namespace], req.loginOf(entry)}
	}
	if err != nil {
		req.problem = req.explain(err)
	}
	return req.show("sources", "Sources", rows)
}

// A sourceRow is a source with what keeps its calls from working.
type sourceRow struct {
	sources.Record
	Gaps  []admin.SecretGap
	Login loginState
}

// A loginState is how a source's shared OAuth login stands.
type loginState struct {
	credentials.LoginStatus
	// Stored says that there are tokens to delete.
	Stored bool
}

// loginOf gives no state if the vault can't be read. Listing the secrets then fails too, and says why.
func (req *request) loginOf(entry *sources.Entry) (login loginState) {
	login.LoginStatus, _ = req.admin.LoginStatus(req.ctx, entry.Config.Namespace)
	login.Stored, _ = req.admin.Secrets().HasLogin(req.ctx, entry.Config.Namespace)
	return login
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
	sourceRow
	sources.Notes
	credentialForm
	Settings settingsForm
	// From is the location, with any key in it masked.
	From string
	// Shared is the impact that a new value of its secret has on other sources.
	Shared admin.Impact
	Query  string
	Rows   []toolRow
	Pager  pager
	// Trouble says why there are no rows. The page still comes, since it has the means to mend the source.
	Trouble string
	// MayLogIn says that the source may have an OAuth login to go through.
	MayLogIn bool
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
	name, auth := entry.Config.Namespace, entry.Config.Credentials.Auth
	view := sourceView{
		Settings: req.settingsForm(entry.Config), From: credentials.MaskURL(entry.Config.Location), Query: req.query("q"), MayLogIn: admin.MayLogIn(entry.Record),
	}
	if !req.r.PostForm.Has("auth") {
		req.r.PostForm = fieldsOfAuth(auth)
	}
	if view.credentialForm, err = req.credentialForm(); err != nil {
		return err
	}
	if view.Notes, err = entry.Notes(); err == nil {
		view.Rows, view.Pager, err = req.toolRows(entry, view.Query)
	}
	view.Pager = view.Pager.at(sourcePath(name))
	warnings, warningsErr := req.admin.SourceWarnings(req.ctx, entry)
	gaps, gapsErr := req.admin.SecretGaps(req.ctx)
	connected, connectedErr := req.admin.Connected(req.ctx, entry)
	reported := req.report().Warnings
	view.Warnings = slices.DeleteFunc(append(warnings, view.Warnings...), func(w string) bool { return slices.Contains(reported, w) })
	view.sourceRow, view.Connected = sourceRow{entry.Record, gaps[name], req.loginOf(entry)}, connected
	if len(auth) > 0 {
		use, _ := req.admin.UseOf(req.ctx, auth[0].Secret) // gapsErr says why not
		view.Shared = use.OfReplacing(name)
	}
	if err := cmp.Or(err, warningsErr, gapsErr, connectedErr); err != nil {
		view.Trouble = req.explain(err)
	}
	return req.show("source", name, view)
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

func (req *request) refreshSource() error {
	added, err := req.admin.RefreshSource(req.ctx, req.r.PathValue("name"))
	if err != nil {
		return req.retry(err, (*request).source)
	}
	return req.loaded("Refreshed", added)
}

func (req *request) removeSource() error {
	name := req.r.PathValue("name")
	if err := req.admin.RemoveSource(req.ctx, name); err != nil {
		return req.retry(err, (*request).source)
	}
	return req.done("/sources", "Removed %s. Its secrets and rules stay.", name)
}
