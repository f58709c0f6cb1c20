package admin

import (
	"cmp"
	"context"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

// A NewSource is a source to add. Adding one that exists replaces it.
type NewSource struct {
	// Config needs no Kind, which is then worked out. Its Location is a URL or
	// the path of a file. Its credentials need only name their secrets.
	Config sources.Config
	// Document is the text of an inline document.
	Document []byte
	// Headers go with every request. They are stored sealed.
	Headers map[string]string
	// Secrets are stored with the source, by names that no secret has yet.
	Secrets map[string]credentials.Secret
	// Keep takes the settings that Config leaves out from the source that it replaces. Without it, they are dropped with a warning.
	Keep bool
}

// Added reports a source that was added or refreshed.
type Added struct {
	Namespace string            `json:"namespace"`
	Kind      string            `json:"kind"`
	Title     string            `json:"title,omitempty"`
	Tools     int               `json:"tools"`
	Origins   []string          `json:"origins,omitempty"`
	Skipped   []sources.Skipped `json:"skipped"`
	Warnings  []string          `json:"warnings"`
	// The ids that differ from before, when the source existed.
	Added   []string `json:"added,omitzero"`
	Changed []string `json:"changed,omitzero"`
	Removed []string `json:"removed,omitzero"`
	// Kept names the settings that [NewSource.Keep] took over.
	Kept []string `json:"kept,omitempty"`
	// Sample holds the first few tools, for a preview.
	Sample []sources.Tool `json:"-"`
}

// Sources lists the sources by namespace.
func (a *Admin) Sources(ctx context.Context) ([]*sources.Entry, error) {
	if err := a.mayRead(); err != nil {
		return nil, err
	}
	snapshot, err := a.opts.Catalog.Current(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Entries, nil
}

// Source returns one source.
func (a *Admin) Source(ctx context.Context, namespace string) (*sources.Entry, error) {
	if err := a.mayRead(); err != nil {
		return nil, err
	}
	entry, err := a.existing(ctx, namespace)
	if err == nil && entry == nil {
		return nil, sources.Errorf(sources.SourceError, "there is no source %q", namespace).With(hint.List, "source")
	}
	return entry, err
}

func (a *Admin) existing(ctx context.Context, namespace string) (*sources.Entry, error) {
	snapshot, err := a.opts.Catalog.Current(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Entry(namespace), nil
}

// AddSource adds a source for a person. That names its origins, and binds its secrets to them.
func (a *Admin) AddSource(ctx context.Context, source NewSource) (added *Added, err error) {
	err = a.WithNewSecrets(ctx, source.Secrets, true, func() error {
		l, replaced, err := a.loadForPerson(ctx, source)
		if err != nil {
			return err
		}
		// What was kept must still be what is stored.
		added, err = a.storeChosen(ctx, l, func(*sources.Entry) bool { return source.Keep })
		added = replaced.addTo(added)
		return err
	})
	return added, err
}

// PreviewSource reports what AddSource would do, and stores nothing.
func (a *Admin) PreviewSource(ctx context.Context, source NewSource) (added *Added, err error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	trial := *a
	if trial.opts.Vault, err = a.opts.Vault.Trial(ctx); err != nil {
		return nil, err
	}
	err = trial.WithNewSecrets(ctx, source.Secrets, true, func() error {
		l, replaced, err := trial.loadForPerson(ctx, source)
		if err != nil {
			return err
		}
		l.chooseOrigins()
		denies, err := trial.deniesLeftIdle(ctx, l)
		added = replaced.addTo(trial.report(l))
		added.Warnings = slices.Concat(denies, added.Warnings, trial.perCallerWarnings(ctx, l.config))
		return err
	})
	return added, err
}

func (a *Admin) loadForPerson(ctx context.Context, source NewSource) (l *loaded, replaced replacement, err error) {
	if err := a.mayChange(); err != nil {
		return nil, replaced, err
	}
	d, err := a.newDraft(ctx, source)
	if err != nil {
		return nil, replaced, err
	}
	if err := d.checkSwitch(); err != nil && source.Keep {
		return nil, replaced, err
	}
	d.unmask()
	replaced = d.replace(source.Keep)
	if err := cmp.Or(checkUnmasked(d.config), a.checkSecrets(ctx, d.config)); err != nil {
		return nil, replaced, err
	}
	if l, err = a.loadOrFind(ctx, d, terms{named: d.givenOrigins(), sendSecrets: !replaced.keptCredential, byPerson: true}); err != nil {
		return nil, replaced, err
	}
	return l, replaced, replaced.check(l)
}

// RefreshSource loads a source again for a person. If that fails, the old one stays whole.
func (a *Admin) RefreshSource(ctx context.Context, namespace string) (*Added, error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	l, err := a.loadAgain(ctx, namespace, true)
	if err != nil {
		return nil, err
	}
	l.warnOfMove()
	return a.store(ctx, l, nil, l.wouldUndo)
}

func (a *Admin) loadAgain(ctx context.Context, namespace string, byPerson bool) (*loaded, error) {
	d, err := a.refreshDraft(ctx, namespace)
	if err != nil {
		return nil, err
	}
	return a.load(ctx, d, terms{byPerson: byPerson})
}

// SetCredentials replaces how a source authenticates, and binds the secrets to its origins.
func (a *Admin) SetCredentials(ctx context.Context, namespace string, auth []credentials.Auth) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	unlock, err := a.opts.Store.Lock(ctx, "source:"+namespace)
	if err != nil {
		return err
	}
	defer unlock()
	entry, err := a.Source(ctx, namespace)
	if err != nil {
		return err
	}
	record := entry.Record
	if _, err := a.setAuth(ctx, &record, entry, auth); err != nil {
		return err
	}
	return a.opts.Catalog.Put(a.changing(ctx, "change", "source", namespace, "auth"), record, nil)
}

// bind lets a source's secrets go to origins.
func (a *Admin) bind(ctx context.Context, config sources.Config, origins []string) error {
	shared, err := a.forLoading(ctx, config)
	for _, auth := range config.Credentials.Auth {
		to := union(origins, originsOf(auth.TokenURL))
		binding := a.changing(ctx, "bind", "secret", auth.Secret, to...)
		if err == nil && slices.Contains(secretsOf(shared), auth.Secret) {
			err = a.opts.Vault.Bind(binding, auth.Secret, to)
		}
		if err == nil && slices.Contains(config.OwnSecrets(), auth.Secret) {
			err = a.opts.Vault.BindUnbound(binding, auth.Secret, to)
		}
	}
	return err
}

// RemoveSource removes a source and its OAuth logins. Its secrets and rules stay.
func (a *Admin) RemoveSource(ctx context.Context, namespace string) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	return a.removeSource(ctx, namespace)
}

func (a *Admin) removeSource(ctx context.Context, namespace string) error {
	unlock, err := a.opts.Store.Lock(ctx, "source:"+namespace)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := a.Source(ctx, namespace); err != nil {
		return err
	}
	if err := a.logoutAll(ctx, namespace); err != nil {
		return err
	}
	if err := a.opts.Catalog.Delete(a.changing(ctx, "remove", "source", namespace), namespace); err != nil {
		return err
	}
	if err := a.opts.Runs.CloseForRemovedSources(ctx); err != nil { // a call checks for its source again before it is sent
		a.opts.Logger.Warn("the requests to a removed source couldn't be closed", "source", namespace, "error", err)
	}
	return nil
}
