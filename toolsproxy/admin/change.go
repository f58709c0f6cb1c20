package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

// A draft is a source as someone wants it. Every change to a source takes the
// same three steps: a draft is made, it is loaded, and what was loaded is stored.
// People and scripts differ only in the terms on which they load and store.
type draft struct {
	config              sources.Config
	document            []byte
	stored, storedIndex []byte // see sources.LoadInput.Stored
	headers             map[string]string
	names               map[string]string // see Setup.Names
	old                 *sources.Entry    // nil for a new source
	refresh             bool              // config is that of old
}

// A loaded is a draft with its tools, ready to be stored.
type loaded struct {
	draft
	*sources.Content
	// sentCredentials lists the origins that were sent credentials while it loaded.
	sentCredentials []string
}

func (a *Admin) newDraft(ctx context.Context, source NewSource) (d draft, err error) {
	d = draft{config: source.Config, document: source.Document, headers: source.Headers}
	if err := checkConfig(d.config); err != nil {
		return d, err
	}
	if d.old, err = a.existing(ctx, d.config.Namespace); err != nil {
		return d, err
	}
	if !a.actor.Local && (a.isFolder(d.config) || d.old != nil && a.isFolder(d.old.Config)) {
		return d, sources.Errorf(sources.DeniedError, "%s is a folder source, which can be added or replaced only from the server itself", d.config.Namespace).With(hint.AddSource, "")
	}
	if err := a.checkFolder(d.config, d.headers); err != nil {
		return d, err
	}
	if !a.actor.Local && (d.isFile() || len(d.config.Command) > 0) {
		return d, sources.Errorf(sources.DeniedError, "the URL must start with https:// or http://, "+
			"since a file or a program on the server can be named only from the server itself").With(hint.AddSource, "")
	}
	if d.isFile() {
		if d.config.Location, err = filepath.Abs(d.config.Location); err != nil {
			return d, err
		}
	}
	if len(d.headers) > 0 {
		if d.config.Credentials.Headers, err = a.opts.Vault.Seal(ctx, d.headers, d.givenOrigins()); err != nil {
			return d, err
		}
	}
	return d, nil
}

func (a *Admin) refreshDraft(ctx context.Context, namespace string) (draft, error) {
	old, err := a.Source(ctx, namespace)
	if err != nil {
		return draft{}, err
	}
	if isInline(old.Config) {
		return draft{}, sources.Errorf(sources.SourceError, "%s was added from text, so there is nothing to fetch. Add it again with the new document", namespace)
	}
	return draft{config: old.Config, old: old, refresh: true}, nil
}

func (d draft) isFile() bool { return d.config.Location != "" && !isURL(d.config.Location) }

// givenOrigins are those that were spelt out, as opposed to found in a document.
func (d draft) givenOrigins() []string {
	return union(originsOf(d.config.Location, d.config.BaseURL), authOrigins(d.config.Credentials.Auth))
}

// movedTo lists the origins that the source didn't call before.
func (l *loaded) movedTo() []string {
	if l.old == nil {
		return nil
	}
	return without(l.Origins, l.old.Origins)
}

func (l *loaded) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *loaded) warnOfMove() {
	if moved := l.movedTo(); len(moved) > 0 {
		l.warn("the document now sends calls to %s. No secret or header goes there, and no private address is reached, until you add the source again", strings.Join(moved, ", "))
	}
}

// storeForPerson does what a person's adding a source means: its origins are named and
// get its secrets. An origin that the same document has since moved to is not one that they chose.
func (a *Admin) storeForPerson(ctx context.Context, l *loaded) (*Added, error) {
	return a.storeChosen(ctx, l, func(*sources.Entry) bool { return false })
}

// chooseOrigins returns those that the person chose, and warns of the others.
func (l *loaded) chooseOrigins() []string {
	if l.old != nil && l.config.Location != "" && l.old.Config.Location == l.config.Location && l.old.Config.BaseURL == l.config.BaseURL {
		l.warnOfMove()
		return without(l.Origins, l.movedTo())
	}
	return l.Origins
}

func (a *Admin) storeChosen(ctx context.Context, l *loaded, conflicts func(now *sources.Entry) bool) (*Added, error) {
	chosen := l.chooseOrigins()
	if err := a.bindHeaders(ctx, l, chosen); err != nil {
		return nil, err
	}
	if err := a.bind(ctx, l.config, union(chosen, l.sentCredentials)); err != nil {
		return nil, err
	}
	return a.store(ctx, l, union(l.givenOrigins(), chosen), conflicts)
}

func (a *Admin) bindHeaders(ctx context.Context, l *loaded, origins []string) (err error) {
	if profile := &l.config.Credentials; len(l.headers) > 0 {
		profile.Headers, err = a.opts.Vault.Rebind(ctx, profile.Headers, union(origins, l.sentCredentials))
	}
	return err
}

// store saves a source, with the origins that a person named in this change.
// If the source was changed while it loaded, conflicts says whether to give up.
func (a *Admin) store(ctx context.Context, l *loaded, named []string, conflicts func(now *sources.Entry) bool) (*Added, error) {
	namespace := l.config.Namespace
	unlock, err := a.opts.Store.Lock(ctx, "source:"+namespace)
	if err != nil {
		return nil, err
	}
	defer unlock()
	now, err := a.existing(ctx, namespace)
	if err != nil {
		return nil, err
	}
	if now != l.old && conflicts(now) {
		return nil, changedMeanwhile(namespace)
	}
	var lost []string
	if now != nil {
		lost = a.lostLoginWarnings(ctx, now.Config, l.config)
		kept := now.Named
		if !l.refresh { // what the source no longer uses is no longer named
			kept = without(kept, without(now.Origins, l.Origins))
		}
		named = union(kept, named)
		if endsLogin(now.Config.Credentials, l.config.Credentials) {
			if err := a.logoutAll(ctx, namespace); err != nil {
				return nil, err
			}
		}
	}
	if err := a.opts.Catalog.Put(a.changingSource(ctx, l.draft), sources.Record{Config: l.config, Named: named}, l.Content); err != nil {
		return nil, fmt.Errorf("storing the source: %w", err)
	}
	a.opts.Proxy.IndexNewSource(ctx, namespace, len(l.Tools))
	warnings, err := a.DenyWarnings(ctx, namespace)
	if err != nil {
		warnings = []string{"the deny rules couldn't be checked against the new tools: " + err.Error()}
	}
	added := a.report(l)
	added.Warnings = slices.Insert(added.Warnings, 0, slices.Concat(lost, warnings, a.perCallerWarnings(ctx, l.config))...)
	return added, nil
}

func changedMeanwhile(namespace string) error {
	return sources.Errorf(sources.SourceError, "the source %s was changed by someone else meanwhile, so this change was not stored. Try again", namespace)
}

// wouldUndo reports whether storing would undo or get round what happened since loading began.
func (l *loaded) wouldUndo(now *sources.Entry) bool {
	if now == nil {
		return true
	}
	stored := now.Config
	if len(l.headers) > 0 { // they replace whichever are there
		stored.Credentials.Headers = l.config.Credentials.Headers
	}
	return !sameJSON(stored, l.config) || !slices.Equal(now.Origins, l.Origins)
}

// sameJSON takes an empty list and none for the same.
func sameJSON[T any](x, y T) bool {
	one, errOne := json.Marshal(x)
	other, errOther := json.Marshal(y)
	return errOne == nil && errOther == nil && bytes.Equal(one, other)
}

func (a *Admin) report(l *loaded) *Added {
	const sampleSize = 12
	r := &Added{
		Namespace: l.config.Namespace, Kind: l.config.Kind, Title: l.Title, Tools: len(l.Tools), Origins: l.Origins,
		Skipped: append([]sources.Skipped{}, l.Skipped...), Warnings: append([]string{}, l.Warnings...),
		Sample: l.Tools[:min(len(l.Tools), sampleSize)],
	}
	r.Warnings = slices.Insert(r.Warnings, 0, patternWarnings(l.config, l.Tools)...)
	if i := slices.Index(r.Warnings, needsLogin); i >= 0 {
		r.Warnings[i] = a.actor.Wording.Append(needsLogin, hint.Hint{Code: hint.LogIn, Name: r.Namespace})
	}
	if l.old == nil {
		return r
	}
	r.Warnings = slices.Insert(r.Warnings, 0, droppedMarks(l.old.Config, l.config)...)
	r.Added, r.Changed, r.Removed = []string{}, []string{}, []string{}
	before := map[string]sources.Tool{}
	for _, tool := range toolsOf(l.old) {
		before[tool.Name] = tool
	}
	for _, tool := range l.Tools {
		if was, existed := before[tool.Name]; !existed {
			r.Added = append(r.Added, r.Namespace+"."+tool.Name)
		} else if was.Digest != tool.Digest || was.ReadOnly != tool.ReadOnly {
			r.Changed = append(r.Changed, r.Namespace+"."+tool.Name)
		}
		delete(before, tool.Name)
	}
	for name := range before {
		r.Removed = append(r.Removed, r.Namespace+"."+name)
	}
	slices.Sort(r.Removed)
	return r
}

func (r *Added) changes() int { return len(r.Added) + len(r.Changed) + len(r.Removed) }
