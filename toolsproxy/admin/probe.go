package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// ProbeSource tries a source's reach and credentials, and sends it no write.
// It says what it saw, and whether that leaves a doubt. The error is for a source that can't be used.
func (a *Admin) ProbeSource(ctx context.Context, namespace string) (saw string, doubt bool, err error) {
	entry, err := a.Source(ctx, namespace)
	if err != nil {
		return "", false, err
	}
	config := entry.Config
	if a.isFolder(config) {
		if _, err := a.loadAgain(ctx, namespace, true); err != nil {
			return "", false, err
		}
		return "the folder " + config.Location + " can be opened", false, nil
	}
	if len(config.Command) > 0 || !a.takesDocument(config.Kind) && isURL(config.Location) && config.BaseURL == "" {
		return a.probeListing(ctx, namespace)
	}
	if config.PerCaller {
		connected, err := a.Connected(ctx, entry)
		return "it is called with each caller's own credentials, so none was tried. Connected: " + cmp.Or(strings.Join(connected, ", "), "nobody yet"), len(connected) == 0, err
	}
	opened, err := entry.Open()
	if err != nil {
		return "", false, err
	}
	if entry.Tools == 0 {
		return "it has no tools. If the API shows its document only to those who are signed in, give it a credential and refresh it", true, nil
	}
	if tool, ok := a.harmlessRead(ctx, namespace, opened); ok {
		return a.probeRead(ctx, namespace, tool)
	}
	return a.probeOrigin(ctx, entry)
}

// probeListing is for a server that lists its own tools.
func (a *Admin) probeListing(ctx context.Context, namespace string) (saw string, doubt bool, err error) {
	l, err := a.loadAgain(ctx, namespace, true)
	if err != nil {
		return "", false, err
	}
	if len(l.Document) == 0 {
		return "", false, hint.With(errors.New("it waits for a login"), hint.LogIn, namespace)
	}
	r := a.report(l)
	if n := r.changes(); n > 0 {
		return a.actor.Wording.Append("it answers, but "+plural(n, "tool")+" changed", hint.Hint{Code: hint.RefreshSource, Name: namespace}), true, nil
	}
	return "it answers with its " + plural(r.Tools, "tool"), r.Tools == 0, nil
}

// harmlessRead picks a GET that needs no argument and that policy allows. The shortest path is likely the cheapest.
func (a *Admin) harmlessRead(ctx context.Context, namespace string, opened *sources.Opened) (sources.Tool, bool) {
	tools := slices.DeleteFunc(slices.Clone(opened.Tools), func(t sources.Tool) bool { return !t.ReadOnly || t.Method != http.MethodGet || t.Deprecated })
	slices.SortStableFunc(tools, func(x, y sources.Tool) int { return cmp.Compare(len(x.Path), len(y.Path)) })
	for _, tool := range tools {
		about, err := opened.Describe(tool)
		if err != nil || len(about.Input.Required) > 0 {
			continue
		}
		if v, err := a.opts.Proxy.Check(ctx, prober(), namespace+"."+tool.Name); err == nil && v.Action == toolsproxy.Allow {
			return tool, true
		}
	}
	return sources.Tool{}, false
}

func prober() toolsproxy.Caller {
	return toolsproxy.Caller{Name: "doctor", Scope: toolsproxy.Scope{ReadOnly: true}}
}

// probeRead makes an ordinary call, so it gets the errors that an agent would, and is in the journal.
func (a *Admin) probeRead(ctx context.Context, namespace string, tool sources.Tool) (saw string, doubt bool, err error) {
	name, _ := json.Marshal(namespace + "." + tool.Name) // a string can't fail
	id, err := a.opts.Runs.Start(ctx, runs.Request{Caller: prober(), Wording: a.actor.Wording, Code: fmt.Sprintf("return (await tools[%s]({}, {response: true})).status", name)})
	if err != nil {
		return "", false, err
	}
	run, err := a.opts.Runs.Await(ctx, prober(), id, runs.Watch{Until: runs.AnyPending})
	switch {
	case err != nil:
		return "", false, err
	case run.Status == runs.Completed:
		return fmt.Sprintf("GET %s answers %s", tool.Path, run.Result), false, nil
	case run.Error == nil:
		return "", false, cmp.Or(ctx.Err(), errors.New("the call waits for a person"))
	case run.Error.Name != string(sources.HTTPError):
		return "", false, errors.New(run.Error.Message)
	}
	status := string(run.Error.Fields["status"])
	if status == strconv.Itoa(http.StatusUnauthorized) {
		return "", false, hint.With(fmt.Errorf("GET %s answers 401: the credential is wrong or missing", tool.Path), hint.ShowSource, namespace)
	}
	return a.actor.Wording.Append("GET "+tool.Path+" answers "+status, hint.Hint{Code: hint.ShowRun, Name: id}), true, nil
}

// probeOrigin finds the credentials, and shows that something answers. It can't show that they are right.
func (a *Admin) probeOrigin(ctx context.Context, entry *sources.Entry) (saw string, doubt bool, err error) {
	config := entry.Config
	if len(entry.Origins) == 0 {
		return "", false, hint.With(errors.New("its document names no server"), hint.SetBaseURL, "")
	}
	address, err := url.Parse(entry.Origins[0] + "/")
	if err != nil {
		return "", false, err
	}
	client := a.opts.Client(config)
	client.Authorizer = a.opts.Vault.Authorizer(entry.Access())
	if _, err := client.Do(ctx, outbound.Request{Method: http.MethodHead, URL: address, Header: http.Header{}}); err != nil {
		return "", false, err
	}
	if len(config.Credentials.Auth) > 0 {
		return entry.Origins[0] + " answers. Its credentials are there, but no plain read could try them", false, nil
	}
	return entry.Origins[0] + " answers", false, nil
}
