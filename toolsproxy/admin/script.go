package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// A scriptChange is a change to a source that a script asked for. It fetches
// nothing before a person has agreed, and can't get round policy or a secret's binding.
type scriptChange struct {
	a      *Admin
	caller toolsproxy.Caller
	draft
	loaded *loaded // nil until a load has got all that it needs
	// reaches lists every origin that the change is known to fetch from or call.
	reaches []string
}

// planAdd prepares a script's addSource. It reads an inline document, so that the question can name its origins.
func (a *Admin) planAdd(ctx context.Context, caller toolsproxy.Caller, source NewSource) (*toolsproxy.Plan, error) {
	if err := checkScope(caller, source.Config.Namespace); err != nil {
		return nil, err
	}
	d, err := a.newDraft(ctx, source)
	if err != nil {
		return nil, err
	}
	verb := "Add"
	if d.old != nil {
		verb = "Replace"
		if was := d.old.Config; takesBaseURL(a.opts.Catalog.Kind(was.Kind)) && was.Kind == d.config.Kind && was.Location != d.config.Location {
			return nil, sources.Errorf(sources.DeniedError, "a script can't give the source %s another base URL. Use another namespace", was.Namespace).With(hint.AddSource, "")
		}
		if err := d.inherit(); err != nil {
			return nil, err
		}
	}
	c := &scriptChange{a: a, caller: caller, draft: d, reaches: d.givenOrigins()}
	action := fmt.Sprintf("%s the %s source %q", verb, d.config.Kind, d.config.Namespace)
	if d.document == nil {
		action += " from " + brief(d.config.Location)
	} else if err := c.tryLoad(ctx, nil, func(string) bool { return false }); err != nil {
		return nil, err
	}
	if names := secretsOf(d.config); len(names) > 0 {
		action += ", with the secret " + strings.Join(names, " and ")
	}
	return c.plan(ctx, action, nil)
}

// brief keeps a long URL from burying the rest of a question. The arguments hold all of it.
func brief(url string) string {
	if start := fmt.Sprintf("%.200s", url); start != url {
		return start + "…"
	}
	return url
}

// inherit makes adding a source again a refresh: what the script leaves out stays as it was.
func (d *draft) inherit() error {
	old, config := d.old.Config, &d.config
	if old.Kind != config.Kind || len(old.Command) > 0 {
		return sources.Errorf(sources.DeniedError, "the namespace %s is taken by another sort of source. Use another namespace", config.Namespace)
	}
	config.BaseURL, config.Timeout = cmp.Or(config.BaseURL, old.BaseURL), old.Timeout
	config.Description, config.AtOnce = old.Description, old.AtOnce
	config.Reads, config.Writes, config.Sensitive, config.PerCaller = old.Reads, old.Writes, old.Sensitive, old.PerCaller
	if config.Credentials.Auth == nil {
		config.Credentials.Auth = old.Credentials.Auth
	}
	if d.headers == nil {
		config.Credentials.Headers = old.Credentials.Headers
	}
	if config.Include == nil {
		config.Include = old.Include
	}
	if config.Exclude == nil {
		config.Exclude = old.Exclude
	}
	// The move would be refused after the fetch. This spares the question, and keeps the fetch from happening.
	return d.refuseMove(originsOf(config.BaseURL))
}

// refuseMove fails if a stored source would call an origin that it didn't before.
func (d draft) refuseMove(origins []string) error {
	if d.old == nil || len(d.old.Origins) == 0 || len(without(origins, d.old.Origins)) == 0 {
		return nil
	}
	return sources.Errorf(sources.DeniedError, "a script can't move the source %s from %s to %s. Use another namespace",
		d.config.Namespace, strings.Join(d.old.Origins, ", "), strings.Join(without(origins, d.old.Origins), ", ")).With(hint.AddSource, "")
}

func (a *Admin) planRefresh(ctx context.Context, caller toolsproxy.Caller, namespace string) (*toolsproxy.Plan, error) {
	if err := checkScope(caller, namespace); err != nil {
		return nil, err
	}
	d, err := a.refreshDraft(ctx, namespace)
	if err != nil {
		return nil, err
	}
	if a.isFolder(d.config) {
		return nil, sources.Errorf(sources.DeniedError, "%s is a folder, whose files are always read as they are now. It needs no refresh", namespace)
	}
	if d.isFile() {
		return nil, sources.Errorf(sources.DeniedError, "%s comes from a local file, which a script can't read", namespace).With(hint.RefreshSource, namespace)
	}
	c := &scriptChange{a: a, caller: caller, draft: d, reaches: d.givenOrigins()}
	return c.plan(ctx, fmt.Sprintf("Refresh the source %q", namespace), union(d.old.Origins, d.old.Named))
}

func (a *Admin) planRemove(ctx context.Context, caller toolsproxy.Caller, namespace string) (*toolsproxy.Plan, error) {
	if err := checkScope(caller, namespace); err != nil {
		return nil, err
	}
	entry, err := a.Source(ctx, namespace)
	if err != nil {
		return nil, err
	}
	c := &scriptChange{a: a, caller: caller, draft: draft{config: entry.Config}}
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	return &toolsproxy.Plan{
		Action: fmt.Sprintf("Remove the source %q and its %s", namespace, plural(entry.Tools, "tool")),
		Run: func(ctx context.Context, _ toolsproxy.Consent) (*sources.Result, error) {
			if err := c.check(ctx); err != nil {
				return nil, err
			}
			if err := a.removeSource(ctx, namespace); err != nil {
				return nil, err
			}
			return resultOf(map[string]string{"removed": namespace})
		},
	}, nil
}

func (c *scriptChange) plan(ctx context.Context, action string, known []string) (*toolsproxy.Plan, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	origins := union(c.reaches, known)
	if len(origins) > 0 {
		action += ". It will reach " + strings.Join(origins, ", ")
	}
	return &toolsproxy.Plan{Action: action, Origins: origins, Run: func(ctx context.Context, consent toolsproxy.Consent) (*sources.Result, error) {
		named, err := c.loadWithConsent(ctx, consent, origins)
		if err != nil {
			return nil, err
		}
		if err := c.a.bindHeaders(ctx, c.loaded, c.loaded.Origins); err != nil {
			return nil, err
		}
		added, err := c.a.store(ctx, c.loaded, named, c.loaded.wouldUndo)
		if err != nil {
			return nil, err
		}
		result, err := resultOf(struct {
			*Added
			toolsproxy.Overview
		}{added, c.a.opts.Proxy.Overview(ctx, c.caller, added.Namespace)})
		if added.Tools == 0 {
			result.Warnings = added.Warnings
		}
		return result, err
	}}, nil
}

// tryLoad sets c.loaded, unless the load wanted an origin that it may not fetch from. Either way it adds to c.reaches.
func (c *scriptChange) tryLoad(ctx context.Context, named []string, mayFetch func(origin string) bool) error {
	var refused originSet
	l, err := c.a.load(ctx, c.draft, terms{named: named, mayFetch: func(origin string) bool {
		if !mayFetch(origin) {
			refused.add(origin)
		}
		return mayFetch(origin)
	}})
	c.reaches = union(c.reaches, refused.list())
	if len(refused.list()) > 0 {
		return nil
	}
	if err == nil {
		c.loaded, c.reaches = l, union(l.Origins, l.givenOrigins(), c.reaches)
	}
	return err
}

// loadWithConsent loads the source, and asks again before it fetches from or stores
// an origin that no question has named. It returns the origins that a person approved.
func (c *scriptChange) loadWithConsent(ctx context.Context, consent toolsproxy.Consent, asked []string) (named []string, err error) {
	const maxQuestions = 5
	asks := consent.Confirm != nil // a rule that allows the change leaves nobody to ask
	if asks {
		named = asked
	}
	for range maxQuestions {
		barred, err := c.barred(ctx)
		if err == nil && c.loaded == nil {
			err = c.tryLoad(ctx, named, func(origin string) bool {
				return !leadsToAny(origin, barred) && (!asks || slices.Contains(named, origin))
			})
		}
		if err != nil {
			return nil, err
		}
		if err := c.check(ctx); err != nil {
			return nil, err
		}
		if unnamed := without(c.reaches, named); asks && len(unnamed) > 0 {
			action := fmt.Sprintf("The document of the source %q also points at %s. Let it reach that too", c.config.Namespace, strings.Join(unnamed, ", "))
			if err := consent.Confirm(ctx, action, unnamed); err != nil {
				return nil, err
			}
			named = union(named, unnamed)
		}
		if c.loaded != nil {
			return named, nil
		}
	}
	return nil, sources.Errorf(sources.SourceError, "the document keeps pointing at further origins").With(hint.AddSource, "")
}

// checkScope comes first, since any other error would tell of a source that the caller may not know.
func checkScope(caller toolsproxy.Caller, namespace string) error {
	// No real id has a NUL, so only a pattern that covers the whole source matches.
	if len(caller.Patterns) > 0 && !policy.MatchAny(caller.Patterns, namespace+".\x00") {
		return sources.Errorf(sources.DeniedError, "the namespace %s is outside the scope of the caller's token, which is %s", namespace, strings.Join(caller.Patterns, ", "))
	}
	return nil
}

// check refuses what would let a script get round policy or a secret's binding.
func (c *scriptChange) check(ctx context.Context) error {
	if c.loaded != nil {
		if err := c.refuseMove(c.loaded.Origins); err != nil {
			return err
		}
	}
	barred, err := c.barred(ctx)
	if err != nil {
		return err
	}
	// Fetching counts as much as calling: a "document" could be the answer to a denied read.
	for _, origin := range c.reaches {
		if leadsToAny(origin, barred) {
			return sources.Errorf(sources.DeniedError, "%s belongs to a source that is per caller or has tools that are denied or marked, so a script can't add a source on it or from it", origin).With(hint.AddSource, "")
		}
	}
	return c.checkBound(ctx)
}

// barred lists the origins of sources with denied tools, which the change may
// neither fetch from nor call. It fails if the change would replace such a source.
func (c *scriptChange) barred(ctx context.Context) (origins []string, err error) {
	restricted, err := c.a.opts.Proxy.Restricted(ctx, c.caller)
	if err != nil {
		return nil, err
	}
	for _, entry := range restricted {
		if name := entry.Config.Namespace; name == c.config.Namespace && !c.refresh {
			return nil, sources.Errorf(sources.DeniedError, "policy denies some of %s, so a script can't replace or remove it. Only a person can", name)
		}
		origins = union(origins, entry.Origins)
	}
	marked, err := c.marked(ctx)
	if err != nil {
		return nil, err
	}
	origins = union(origins, marked)
	if c.refresh { // it keeps the location and the ids, so the rules still fit what it already reached
		known := union(c.givenOrigins(), c.old.Origins, c.old.Named)
		origins = slices.DeleteFunc(origins, func(origin string) bool { return leadsToAny(origin, known) })
	}
	return origins, nil
}

// marked keeps a script from shedding what a person has said of a source's tools. It lists the origins of the
// other sources that are per caller or have writes or sensitive tools marked, and fails if such a source would get another document or be removed.
func (c *scriptChange) marked(ctx context.Context) (origins []string, err error) {
	entries, err := c.a.Sources(ctx)
	for _, entry := range entries {
		was := entry.Config
		switch guarded := len(was.Writes)+len(was.Sensitive) > 0 || was.PerCaller; {
		case was.Namespace != c.config.Namespace && guarded:
			origins = union(origins, entry.Origins)
		case was.Namespace != c.config.Namespace, c.refresh:
		case was.PerCaller:
			return nil, sources.Errorf(sources.DeniedError, "people have given %s their own credentials, so a script can't replace or remove it", was.Namespace)
		case c.old == nil && guarded, c.old != nil && (guarded || len(was.Reads) > 0) && (isInline(was) || was.Location != c.config.Location):
			return nil, sources.Errorf(sources.DeniedError, "a person has said which tools of %s read, write or are sensitive, so a script can't remove it or give it another document", was.Namespace)
		}
	}
	if c.old != nil { // it is there already, and can't move
		origins = without(origins, c.old.Origins)
	}
	return origins, err
}

// checkBound fails now what the first call would fail, so that no half-usable source is stored.
func (c *scriptChange) checkBound(ctx context.Context) error {
	names := secretsOf(c.config)
	if len(names) == 0 || c.refresh || c.loaded == nil || len(c.loaded.Origins) == 0 {
		return nil
	}
	secrets, err := c.a.opts.Vault.List(ctx)
	if err != nil {
		return err
	}
	origin := c.loaded.Origins[0]
	for _, name := range names {
		if !slices.ContainsFunc(secrets, func(s credentials.Info) bool { return s.Name == name && slices.Contains(s.Origins, origin) }) {
			return hint.Hint{Code: hint.SetSecret, Name: name, Origin: origin}.On(
				sources.Errorf(sources.AuthError, "no secret named %s is bound to %s. Add the source again once it is", name, origin))
		}
	}
	return nil
}
