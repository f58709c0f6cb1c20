package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// terms say what one load may do.
type terms struct {
	// named lists origins that a person named just now, which may be private addresses.
	named []string
	// sendSecrets lets the source's secrets go to those before they are bound.
	sendSecrets bool
	// byPerson is [sources.LoadInput.ByPerson].
	byPerson bool
	// mayFetch, if set, is asked before each request.
	mayFetch func(origin string) bool
}

// load reads a draft's document and makes its tools. It stores nothing.
func (a *Admin) load(ctx context.Context, d draft, t terms) (*loaded, error) {
	l, err := a.loadOnce(ctx, d, t, "")
	if d.needsDiscovery(err) {
		d.config.Kind = "mcp"
		l, err = a.loadOnce(ctx, d, t, "")
	}
	// An API may show a stranger only a part of its document, or none.
	if a.wasAnonymous(l, err) && l.documentIsOnAPI() {
		l, err = a.loadWithCredentials(ctx, l, t, err)
	}
	if err != nil {
		return nil, err
	}
	if err := a.checkPerCaller(l.config); err != nil {
		return nil, err
	}
	l.Title = cmp.Or(l.config.Description, l.Title)
	if len(l.sentCredentials) > 0 {
		a.maskContent(l)
	}
	return l, l.filter()
}

func (a *Admin) wasAnonymous(l *loaded, err error) bool {
	if err != nil {
		return toolsproxy.Classify(err).Name == sources.SourceError && (l.config.Kind == "" || a.takesDocument(l.config.Kind))
	}
	return len(l.sentCredentials) == 0
}

// documentIsOnAPI reports whether the source has credentials, and its document is where they go anyway.
func (l *loaded) documentIsOnAPI() bool {
	profile, own, api := l.config.Credentials, originsOf(l.config.Location), originsOf(l.config.BaseURL)
	if l.Content != nil {
		api = l.Origins
	} else if l.old != nil && l.old.Config.Location == l.config.Location {
		api = union(api, l.old.Origins)
	}
	return (len(profile.Auth) > 0 || profile.Headers != nil) && len(own) > 0 && slices.Contains(api, own[0])
}

// loadWithCredentials falls back on the load without them, unless that failed or would lose stored tools.
func (a *Admin) loadWithCredentials(ctx context.Context, anonymous *loaded, t terms, anonymousErr error) (*loaded, error) {
	l, err := a.loadOnce(ctx, anonymous.draft, t, originsOf(anonymous.config.Location)[0])
	switch {
	case anonymousErr != nil, err == nil && len(l.Document) > 0, err != nil && l.old != nil && l.old.Tools > len(anonymous.Tools):
		return l, err
	case err == nil:
		anonymous.warn("the document may lack operations until a person logs in to the source")
	default:
		anonymous.warn("the document was read without the source's credentials, so it may lack operations. With them: %v", err)
	}
	return anonymous, nil
}

// loadOnce gives what it has even when it fails. A document from documentOrigin is fetched with credentials.
func (a *Admin) loadOnce(ctx context.Context, d draft, t terms, documentOrigin string) (l *loaded, err error) {
	l = &loaded{draft: d}
	shared, err := a.forLoading(ctx, d.config)
	if err != nil {
		return l, err
	}
	client, watch := a.loadClient(shared, t)
	client.DocumentOrigin = documentOrigin
	in := sources.LoadInput{Config: d.config, Document: d.document, Stored: d.stored, StoredIndex: d.storedIndex, ByPerson: t.byPerson || d.old == nil}
	in.Client, in.Environ = client, func(ctx context.Context) ([]string, error) { return a.opts.Environ(ctx, shared) }
	limit := client.Limits.OrDefault().Document
	if d.isFile() && d.stored == nil && !a.isFolder(d.config) {
		if info, err := os.Stat(d.config.Location); err == nil && info.IsDir() && takesFolder(a.opts.Catalog.Kind("folder")) {
			return l, sources.Errorf(sources.SourceError, "%s is a folder. Name a document in it, or give the source the kind folder to let scripts use its files", d.config.Location)
		}
		in.ReadFile = func(path string) ([]byte, error) { return readFile(path, limit) }
		if in.Document, err = in.ReadFile(d.config.Location); err != nil {
			return l, sources.Errorf(sources.SourceError, "%v. Give the path of a file, or a URL that starts with https://", err)
		}
	}
	if int64(len(in.Document)) > limit {
		return l, &outbound.LimitError{Limit: "document", Message: fmt.Sprintf("the document is larger than the limit of %d bytes", limit)}
	}
	if err := a.loadAnyKind(ctx, l, in); err != nil {
		return l, err
	}
	l.sentCredentials = watch.authorized.list()
	if l.config.Credentials.Auth, err = completeAuth(l.config.Kind, d.config.Credentials.Auth, l.Schemes); err != nil {
		return l, sources.Errorf(sources.ArgumentError, "%v", err)
	}
	return l, nil
}

func (a *Admin) loadClient(config sources.Config, t terms) (*outbound.Client, *loadWatch) {
	client := a.opts.Client(config)
	alreadyNamed := client.Named
	client.Named = func(origin string) bool { return slices.Contains(t.named, origin) || alreadyNamed(origin) }
	// What needs the document to be complete can't be sent to fetch the document.
	profile := credentials.Profile{Headers: config.Credentials.Headers}
	for _, auth := range config.Credentials.Auth {
		if complete, err := completeAuth(config.Kind, []credentials.Auth{auth}, nil); err == nil {
			profile.Auth = append(profile.Auth, complete...)
		}
	}
	watch := &loadWatch{fetcher: client.Fetcher, mayFetch: t.mayFetch, Authorizer: a.opts.Vault.Authorizer(credentials.Access{
		Source: config.Namespace, Profile: profile, Origins: originsOf(config.BaseURL, config.Location), MCP: sources.Record{Config: config}.Access().MCP,
		Grant: func(origin string) bool { return t.sendSecrets && slices.Contains(t.named, origin) },
	})}
	client.Fetcher, client.Authorizer = watch, watch
	return client, watch
}

// toolsOf returns nil for a source that can't be read, since exporting it or adding it again must still work.
func toolsOf(entry *sources.Entry) []sources.Tool {
	opened, err := entry.Open()
	if err != nil {
		return nil
	}
	return opened.Tools
}

// readFile reads one byte past the limit at most, so that its caller can tell.
func readFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := bytes.NewBuffer([]byte{})
	if info, err := f.Stat(); err == nil {
		data.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	}
	_, err = data.ReadFrom(io.LimitReader(f, limit+1))
	return data.Bytes(), err
}

// loadAnyKind fills in l's content and kind. It tries each kind in turn when none was given.
func (a *Admin) loadAnyKind(ctx context.Context, l *loaded, in sources.LoadInput) error {
	kinds := slices.DeleteFunc(a.apiKinds(), takesBaseURL) // that would accept any URL
	if l.config.Kind != "" {
		kind := a.opts.Catalog.Kind(l.config.Kind)
		if kind == nil {
			return sources.Errorf(sources.ArgumentError, "%q is not a kind of source: use %s", l.config.Kind, a.kindNames())
		}
		kinds = []sources.Kind{kind}
	}
	var failures []error
	for _, kind := range kinds {
		in.Config.Kind, in.Previous = kind.Name(), l.previous(kind.Name())
		content, err := kind.Load(ctx, in)
		if err != nil && l.awaitsLogin(ctx, in, err) {
			content, err = l.beforeLogin(), nil
		}
		if err == nil {
			l.Content, l.config.Kind = content, kind.Name()
			return nil
		}
		name := toolsproxy.Classify(err).Name
		if len(kinds) == 1 || len(failures) == 0 && name != sources.SourceError && name != sources.AuthError {
			return err // out of reach, so no other kind would do better
		}
		failures = append(failures, fmt.Errorf("  as %s: %w", kind.Name(), err))
	}
	return errors.Join(slices.Insert(failures, 0, error(sources.Errorf(sources.SourceError, "this can't be read as any kind of source").With(hint.PickKind, "")))...)
}

// previous lists the tools whose names a kind should keep: the stored ones, and those that the setup names.
func (d draft) previous(kind string) (tools []sources.Tool) {
	if d.old != nil && d.old.Config.Kind == kind {
		tools = slices.DeleteFunc(slices.Clone(toolsOf(d.old)), func(t sources.Tool) bool { return d.names[t.Name] != "" })
	}
	for _, name := range slices.Sorted(maps.Keys(d.names)) {
		tools = append(tools, sources.Tool{Name: name, Key: d.names[name]})
	}
	return tools
}

// apiKinds lists the kinds that a script may add.
func (a *Admin) apiKinds() []sources.Kind {
	return slices.DeleteFunc(slices.Clone(a.opts.Catalog.Kinds()), takesFolder)
}

// takesFolder reports whether a kind's location is a local folder. It doesn't go by the name, which an embedding program's kind may have.
func takesFolder(kind sources.Kind) bool {
	local, ok := kind.(interface{ TakesFolder() bool })
	return ok && local.TakesFolder()
}

func (a *Admin) isFolder(config sources.Config) bool {
	return takesFolder(a.opts.Catalog.Kind(config.Kind))
}

func (a *Admin) kindNames() string {
	var names []string
	for _, kind := range a.opts.Catalog.Kinds() {
		names = append(names, kind.Name())
	}
	return strings.Join(names, ", ")
}

// filter applies include and exclude.
func (l *loaded) filter() error {
	if len(l.Tools) == 0 {
		return nil
	}
	config, example := l.config, l.config.Namespace+"."+l.Tools[0].Name
	l.Warnings = append(l.Warnings, idleAmong(slices.Concat(config.Include, config.Exclude), config.Namespace, l.Tools)...)
	kept := slices.DeleteFunc(slices.Clone(l.Tools), func(t sources.Tool) bool {
		return len(config.Include) > 0 && !policy.Grants(config.Include, config.Namespace, &t) || policy.Limits(config.Exclude, config.Namespace, &t)
	})
	if len(kept) == 0 {
		return sources.Errorf(sources.SourceError, "include and exclude leave none of the %s. Ids look like %s", plural(len(l.Tools), "tool"), example)
	}
	l.Tools = kept
	return nil
}

// idleAmong warns of each pattern that matches no tool.
func idleAmong(patterns []string, namespace string, tools []sources.Tool) (warnings []string) {
	for _, pattern := range patterns {
		matches := func(t sources.Tool) bool { return policy.Limits([]string{pattern}, namespace, &t) }
		if len(tools) > 0 && !slices.ContainsFunc(tools, matches) {
			warnings = append(warnings, fmt.Sprintf("the pattern %q matches no tool; ids look like %s.%s", pattern, namespace, tools[0].Name))
		}
	}
	return warnings
}

// A loadWatch sits between a load and the network. It holds requests back, and notes where credentials go.
type loadWatch struct {
	outbound.Authorizer
	fetcher    outbound.Fetcher
	mayFetch   func(origin string) bool
	authorized originSet
}

func (w *loadWatch) Fetch(req *http.Request) (*http.Response, error) {
	if origin := outbound.Origin(req.URL); w.mayFetch != nil && !w.mayFetch(origin) {
		return nil, &outbound.BlockedError{Origin: origin, Reason: "no person has approved it yet"}
	}
	return w.fetcher.Fetch(req)
}

func (w *loadWatch) Authorize(req *http.Request) error {
	headers, query := len(req.Header), req.URL.RawQuery
	err := w.Authorizer.Authorize(req)
	if err == nil && (len(req.Header) != headers || req.URL.RawQuery != query) {
		w.authorized.add(outbound.Origin(req.URL))
	}
	return err
}

// An originSet collects origins from the goroutines of one load.
type originSet struct {
	mu      sync.Mutex // guards origins
	origins []string
}

func (s *originSet) add(origin string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.origins = union(s.origins, []string{origin})
}

func (s *originSet) list() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.origins
}
