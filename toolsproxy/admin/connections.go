package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// Own returns an Admin whose secrets and logins are the actor's own, for per-caller sources.
func (a *Admin) Own() *Admin { return a.managing(a.actor.Holder()) }

// For is [Admin.Own] for the caller with a name.
func (a *Admin) For(ctx context.Context, name string) (*Admin, error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	id, err := a.activeID(ctx, name)
	return a.managing(id), err
}

func (a *Admin) managing(holder string) *Admin {
	other := *a
	other.holder = holder
	return &other
}

// mayChangeCredentials is mayChange, unless they are a holder's own.
func (a *Admin) mayChangeCredentials() error {
	if a.holder == "" {
		return a.mayChange()
	}
	return a.mayChangeOwn()
}

// A Connection is how one person stands with a per-caller source.
type Connection struct {
	Source, Title string
	// Secrets names the keys that it takes, and Origins is where they will go.
	Secrets, Origins []string
	// MayLogIn says that it may have an OAuth login to go through.
	MayLogIn bool
	// Stored says that they have given it something. Missing, if set, says what a call would lack.
	Stored  bool
	Missing string
}

// Connections lists the per-caller sources that the actor may use, and names the keys of theirs that no source takes.
func (a *Admin) Connections(ctx context.Context) (connections []Connection, unused []string, err error) {
	own := a.Own()
	entries, err := a.perCaller(ctx)
	if err != nil {
		return nil, nil, err
	}
	secrets, err := own.Secrets().List(ctx)
	if err != nil {
		return nil, nil, err
	}
	shown, err := a.opts.Proxy.Sources(ctx, a.caller())
	if err != nil {
		return nil, nil, err
	}
	for _, secret := range secrets {
		unused = append(unused, secret.Name)
	}
	stored := unused
	for _, entry := range entries {
		if !slices.ContainsFunc(shown, func(s toolsproxy.SourceInfo) bool { return s.Namespace == entry.Config.Namespace }) {
			continue
		}
		c := Connection{Source: entry.Config.Namespace, Title: entry.Title, Secrets: entry.Config.OwnSecrets(), Origins: entry.Origins, MayLogIn: MayLogIn(entry.Record)}
		for _, name := range c.Secrets {
			c.Origins = union(c.Origins, ownOrigins(entries, name))
		}
		if c.Stored, err = own.Secrets().HasLogin(ctx, c.Source); err != nil {
			return nil, nil, err
		}
		c.Stored = c.Stored || len(without(c.Secrets, stored)) < len(c.Secrets)
		_, err := own.Secrets().Stamp(ctx, entry.Access(), c.Secrets)
		if missing, ok := errors.AsType[*credentials.Error](err); ok {
			c.Missing = missing.Message
		} else if err != nil {
			return nil, nil, err
		}
		connections, unused = append(connections, c), without(unused, c.Secrets)
	}
	return connections, unused, nil
}

// caller is the one that the actor's own scripts run as.
func (a *Admin) caller() toolsproxy.Caller {
	if caller := cmp.Or(a.actor.Agent, a.actor.Person); caller != nil {
		return *caller
	}
	return toolsproxy.Unrestricted(toolsproxy.Owner)
}

// Connection returns one of [Admin.Connections]. A mark is the end of a connect link, which must have been made for the actor.
func (a *Admin) Connection(ctx context.Context, namespace, mark string) (Connection, error) {
	if mark != "" && mark != toolsproxy.ConnectMark(a.actor.Holder()) {
		return Connection{}, toolsproxy.Forbidden("this link was made for someone else, and you are signed in as %s. Nothing was connected. "+
			"If it came from your own agent, sign in as the person that its token belongs to", toolsproxy.NameOf(a.actor.Holder()))
	}
	all, _, err := a.Connections(ctx)
	if i := slices.IndexFunc(all, func(c Connection) bool { return c.Source == namespace }); i >= 0 {
		return all[i], nil
	}
	return Connection{}, cmp.Or(err, fmt.Errorf("a source %.80q that takes each person's own account: %w", namespace, ErrNotFound))
}

// Connect stores the actor's own keys for a source, by name. They were told that these would go to some origins.
func (a *Admin) Connect(ctx context.Context, namespace string, keys map[string]string, origins []string) error {
	c, err := a.Connection(ctx, namespace, "")
	switch err := cmp.Or(a.mayChangeOwn(), err); {
	case err != nil:
		return err
	case !slices.Equal(origins, c.Origins):
		return errors.New("the source's addresses have changed, so nothing was stored. Check them, and give your key again")
	case len(c.Secrets) == 0:
		return fmt.Errorf("%s takes no key", namespace)
	case slices.ContainsFunc(c.Secrets, func(name string) bool { return keys[name] == "" }):
		return errors.New("a key is empty, so nothing was stored. Paste it again")
	}
	for _, name := range c.Secrets {
		if err := a.Own().SetSecret(ctx, name, credentials.Secret{Value: keys[name]}, nil); err != nil {
			return err
		}
	}
	return nil
}

// Disconnect deletes the actor's own keys and login for a source.
func (a *Admin) Disconnect(ctx context.Context, namespace string) error {
	c, err := a.Connection(ctx, namespace, "")
	if err != nil {
		return err
	}
	own := a.Own()
	secrets, err := own.Secrets().List(ctx)
	for _, secret := range secrets {
		if slices.Contains(c.Secrets, secret.Name) {
			err = errors.Join(err, own.RemoveSecret(ctx, secret.Name))
		}
	}
	_, logoutErr := own.Logout(ctx, namespace)
	return errors.Join(err, logoutErr)
}

// Connected names those who have given a per-caller source a key or a login of their own.
func (a *Admin) Connected(ctx context.Context, entry *sources.Entry) (names []string, err error) {
	if err := a.mayRead(); err != nil || !entry.Config.PerCaller {
		return nil, err
	}
	holders, err := a.opts.Vault.Holders(ctx, entry.Config.Namespace, entry.Config.OwnSecrets())
	for _, holder := range holders {
		names = append(names, toolsproxy.NameOf(holder))
	}
	return names, err
}

func (a *Admin) perCaller(ctx context.Context) ([]*sources.Entry, error) {
	snapshot, err := a.opts.Catalog.Current(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(snapshot.Entries), func(e *sources.Entry) bool { return !e.Config.PerCaller }), nil
}

// ownOrigins lists where the sources send a person's own secret of a name.
func ownOrigins(entries []*sources.Entry, secret string) (origins []string) {
	for _, entry := range entries {
		if slices.Contains(entry.Config.Credentials.OwnSecrets(), secret) {
			origins = union(origins, entry.Origins, authOrigins(entry.Config.Credentials.Auth))
		}
	}
	return origins
}

// forLoading leaves out those of a per-caller source's secrets that have no shared value, since it needs none.
func (a *Admin) forLoading(ctx context.Context, config sources.Config) (sources.Config, error) {
	absent := config.OwnSecrets()
	if len(absent) == 0 {
		return config, nil
	}
	stored, err := a.opts.Vault.List(ctx)
	for _, secret := range stored {
		absent = without(absent, []string{secret.Name})
	}
	config.Credentials.Auth = slices.DeleteFunc(slices.Clone(config.Credentials.Auth), func(auth credentials.Auth) bool { return slices.Contains(absent, auth.Secret) })
	config.SecretEnv = maps.Clone(config.SecretEnv)
	maps.DeleteFunc(config.SecretEnv, func(_, secret string) bool { return slices.Contains(absent, secret) })
	return config, err
}

// checkPerCaller refuses a shared credential in the URL that calls go to.
func (a *Admin) checkPerCaller(config sources.Config) error {
	address := config.BaseURL
	if !a.takesDocument(config.Kind) {
		address = cmp.Or(address, config.Location)
	}
	u, err := url.Parse(address)
	if err != nil || !config.PerCaller {
		return nil //nolint:nilerr // it is a file, or has been checked
	}
	for name, values := range u.Query() {
		if credentials.IsCredential(name, values[0]) {
			return sources.Errorf(sources.ArgumentError, "the parameter %.40q in the URL looks like a credential, which every caller would share. Leave it out, and send it as an API key in the query", name)
		}
	}
	return nil
}

// perCallerWarnings says where a per-caller source may not do what was meant.
func (a *Admin) perCallerWarnings(ctx context.Context, config sources.Config) (warnings []string) {
	if !config.PerCaller {
		return nil
	}
	if withheld := a.opts.Vault.CredentialHeaders(ctx, config.Credentials.Headers); len(withheld) > 0 {
		warnings = append(warnings, "these headers look like a shared credential, so they only load the source, and go with no call: "+strings.Join(withheld, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		if credentials.IsCredential(name, config.Env[name]) {
			warnings = append(warnings, "the variable "+name+" looks like a credential, and every caller's program gets it. Make it a secret, so that each has their own")
		}
	}
	if len(config.Credentials.Auth)+len(config.SecretEnv) == 0 && !MayLogIn(sources.Record{Config: config, Tools: 1}) {
		warnings = append(warnings, "it names no secret and no OAuth client, so callers have nothing to connect")
	}
	return warnings
}
