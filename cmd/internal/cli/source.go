package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const noSources = "There are no sources. Add one with `dotcall source add NAME LOCATION`."

func (a *app) sourceCommand() *cobra.Command {
	return group("source", "Add and manage the APIs that scripts can call", `  dotcall source add shop https://shop.example/openapi.json
  dotcall source list`,
		a.sourceAddCommand(),
		a.sourceSetCommand(),
		a.sourceImportCommand(),
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the sources", Example: `  dotcall source list --json`,
			Args: cobra.NoArgs, RunE: a.withServer(a.listSources),
		},
		&cobra.Command{
			Use: "show NAME", Short: "Show a source, with what was skipped and why", Example: `  dotcall source show shop`,
			Args: cobra.ExactArgs(1), RunE: a.withServer(a.showSource),
		},
		&cobra.Command{
			Use: "refresh NAME", Short: "Load a source again, and say what changed", Example: `  dotcall source refresh shop`,
			Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				busy := a.showProgress("Loading " + args[0])
				added, err := a.admin().RefreshSource(ctx, args[0])
				busy.stop()
				if err != nil {
					return err
				}
				return a.printAdded("Refreshed", added)
			}),
		},
		&cobra.Command{
			Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a source; its secrets and rules stay", Example: `  dotcall source remove shop`,
			Args: cobra.ExactArgs(1),
			RunE: a.withServer(func(ctx context.Context, args []string) error {
				if err := a.admin().RemoveSource(ctx, args[0]); err != nil {
					return err
				}
				return a.report(map[string]string{"removed": args[0]}, "Removed %s.", args[0])
			}),
		},
	)
}

// sourceView is a source as the command line shows it.
type sourceView struct {
	Namespace string             `json:"namespace"`
	Kind      string             `json:"kind"`
	Title     string             `json:"title,omitempty"`
	Tools     int                `json:"tools"`
	Location  string             `json:"location,omitempty"`
	Command   []string           `json:"command,omitempty"`
	Cwd       string             `json:"cwd,omitempty"`
	BaseURL   string             `json:"baseUrl,omitempty"`
	Origins   []string           `json:"origins,omitempty"`
	Auth      []credentials.Auth `json:"auth,omitempty"`
	PerCaller bool               `json:"perCaller,omitempty"`
	Connected []string           `json:"connected,omitempty"`
	Headers   []string           `json:"headers,omitempty"`
	Include   []string           `json:"include,omitempty"`
	Exclude   []string           `json:"exclude,omitempty"`
	Reads     []string           `json:"reads,omitempty"`
	Writes    []string           `json:"writes,omitempty"`
	Sensitive []string           `json:"sensitive,omitempty"`
	AtOnce    int                `json:"atOnce,omitempty"`
	Updated   time.Time          `json:"updated"`

	Login credentials.LoginStatus `json:"login,omitzero"`
	*sources.Notes
}

func viewOf(e *sources.Entry) sourceView {
	c := e.Config
	view := sourceView{
		Namespace: c.Namespace, Kind: c.Kind, Title: e.Title, Tools: e.Tools, Location: c.Location, Command: c.Command, BaseURL: c.BaseURL,
		Origins: e.Origins, Auth: c.Credentials.Auth, Include: c.Include, Exclude: c.Exclude, Updated: e.Updated,
		Reads: c.Reads, Writes: c.Writes, Sensitive: c.Sensitive, PerCaller: c.PerCaller, Cwd: c.Dir, AtOnce: c.AtOnce,
	}
	if c.Credentials.Headers != nil {
		view.Headers = c.Credentials.Headers.Names
	}
	return view
}

func (v sourceView) from() string { return cmp.Or(v.Location, strings.Join(v.Command, " "), "(text)") }

func (a *app) listSources(ctx context.Context, _ []string) error {
	entries, err := a.admin().Sources(ctx)
	if err != nil {
		return err
	}
	var views []sourceView
	for _, entry := range entries {
		views = append(views, viewOf(entry))
	}
	return printList(a, views, noSources, "SOURCE\tKIND\tTOOLS\tFROM", func(v sourceView) []string {
		return []string{v.Namespace, v.Kind, strconv.Itoa(v.Tools), v.from()}
	})
}

func (a *app) showSource(ctx context.Context, args []string) error {
	entry, err := a.admin().Source(ctx, args[0])
	if err != nil {
		return err
	}
	notes, err := entry.Notes()
	if err != nil {
		return err
	}
	v := viewOf(entry)
	v.Notes = &notes
	if v.Connected, err = a.admin().Connected(ctx, entry); err != nil {
		return err
	}
	var loginErr error // a wrong key mustn't hide the rest
	if v.Login, loginErr = a.admin().LoginStatus(ctx, args[0]); loginErr != nil {
		a.warnf("its login can't be read: %v", loginErr)
	}
	if a.json {
		return a.printJSON(v)
	}
	line := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			a.printf("%-9s %s\n", label, toolsproxy.Visible(text))
		}
	}
	line("source", v.Namespace+" ("+v.Kind+")")
	line("title", v.Title)
	line("from", v.from())
	line("cwd", v.Cwd)
	line("calls", v.Origins...)
	line("tools", strconv.Itoa(v.Tools))
	for _, auth := range v.Auth {
		line("auth", strings.Join(strings.Fields(strings.Join([]string{auth.Type, auth.Flow, auth.In, auth.Name, auth.Username, auth.Secret}, " ")), " "))
	}
	line("login", server.DescribeLogin(v.Login, v.Namespace))
	if v.PerCaller {
		line("callers", "each uses their own credential. Connected: "+cmp.Or(strings.Join(v.Connected, ", "), "nobody yet"))
	}
	line("headers", v.Headers...)
	line("include", v.Include...)
	line("exclude", v.Exclude...)
	line("reads", v.Reads...)
	line("writes", v.Writes...)
	line("sensitive", v.Sensitive...)
	if v.AtOnce > 0 {
		line("at once", strconv.Itoa(v.AtOnce))
	}
	line("updated", v.Updated.Local().Format(time.DateTime))
	for _, warning := range notes.Warnings {
		line("warning", warning)
	}
	for _, skipped := range notes.Skipped {
		line("skipped", skipped.Operation+": "+skipped.Reason)
	}
	return nil
}

func (a *app) printAdded(verb string, added *admin.Added) error {
	const listed = 10
	if a.json {
		return a.printJSON(added)
	}
	a.printf("%s %s (%s): %s", verb, added.Namespace, added.Kind, plural(added.Tools, "tool"))
	if len(added.Origins) > 0 {
		a.printf(", calling %s", strings.Join(added.Origins, ", "))
	}
	a.printf(".\n")
	for _, change := range []struct {
		what string
		ids  []string
	}{{"added", added.Added}, {"changed", added.Changed}, {"removed", added.Removed}} {
		if n := len(change.ids); n > listed {
			a.printf("  %s: %s, and %d more\n", change.what, strings.Join(change.ids[:listed], ", "), n-listed)
		} else if n > 0 {
			a.printf("  %s: %s\n", change.what, strings.Join(change.ids, ", "))
		}
	}
	for _, warning := range added.Warnings[:min(len(added.Warnings), listed)] {
		a.warnf("%s", warning)
	}
	if n := len(added.Skipped); n > 0 {
		a.notef("Skipped %s: `dotcall source show %s` says why.\n", plural(n, "operation"), added.Namespace)
	}
	return nil
}
