package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// A CredentialChange is what a form says of a source's first credential.
//
// Deprecated: for use inside dotcall only.
type CredentialChange struct {
	// Type is the credential's. With none, the source loses all that it has.
	Type string
	// Fill sets what the form has fields for. It gets the stored credential if that is of the same type.
	Fill func(*credentials.Auth)
	// Value, if set, is stored as the secret. If that has no name, it is named for the source.
	Value string
	// Told lists the other sources that the person knows a new value will reach.
	Told []string
}

// ChangeCredential changes a source's first credential, and keeps its others. A key never
// becomes an OAuth client secret, nor the other way round: each was given for another server.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) ChangeCredential(ctx context.Context, namespace string, change CredentialChange) (warnings []string, err error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	if change.Type == "" {
		return nil, a.SetCredentials(ctx, namespace, nil)
	}
	entry, err := a.Source(ctx, namespace)
	if err != nil {
		return nil, err
	}
	old, auth := entry.Config.Credentials.Auth, credentials.Auth{Type: change.Type}
	if len(old) > 0 && old[0].Type == change.Type {
		auth = old[0]
	}
	change.Fill(&auth)
	var unused error
	if switchesSecret(old, auth) {
		unused = fmt.Errorf("the secret `%s` was given for another sort of credential, so this one doesn't use it. It stays stored", auth.Secret)
		auth.Secret, warnings = "", []string{unused.Error()}
	}
	if auth.Secret == "" && (change.Value != "" || entry.Config.PerCaller && !isOAuth(auth)) {
		if auth.Secret, err = a.nameSecret(ctx, entry, auth); err != nil {
			return nil, err
		}
	}
	all := slices.Concat([]credentials.Auth{auth}, old[min(1, len(old)):])
	if _, err := completeAuth(entry.Config.Kind, all, entry.Schemes); err != nil {
		return nil, errors.Join(err, unused)
	}
	set := func() error { return a.SetCredentials(ctx, namespace, all) }
	switch secret := (credentials.Secret{Value: change.Value}); {
	case change.Value == "":
		return warnings, set()
	case !slices.Contains(secretsOf(entry.Config), auth.Secret):
		return warnings, a.WithNewSecrets(ctx, map[string]credentials.Secret{auth.Secret: secret}, true, set)
	}
	if err := a.rotate(ctx, namespace, auth.Secret, change); err != nil {
		return nil, err
	}
	return warnings, set()
}

// switchesSecret reports whether a credential takes a source's key for an OAuth client secret, or the other way round.
func switchesSecret(old []credentials.Auth, auth credentials.Auth) bool {
	return auth.Secret != "" && slices.ContainsFunc(old, func(o credentials.Auth) bool { return o.Secret == auth.Secret && isOAuth(o) != isOAuth(auth) })
}

// rotate gives a source's secret a new value, unless that would surprise the person.
func (a *Admin) rotate(ctx context.Context, namespace, name string, change CredentialChange) error {
	use, err := a.UseOf(ctx, name)
	if err != nil {
		return err
	}
	if impact := use.OfReplacing(namespace); impact.Unknown(change.Told) {
		return sources.Errorf(sources.ArgumentError, "nothing was stored, because %s. Confirm that and give the value again, or give it another name for %s alone", impact.Warning, namespace)
	}
	return a.SetSecret(ctx, name, credentials.Secret{Value: change.Value}, nil)
}

// nameSecret returns a name that no secret has, or the one that the source has been given for this sort of credential.
func (a *Admin) nameSecret(ctx context.Context, entry *sources.Entry, auth credentials.Auth) (string, error) {
	base := entry.Config.Namespace + "_secret"
	if isOAuth(auth) {
		base = entry.Config.Namespace + "_client_secret"
	}
	if slices.ContainsFunc(entry.Config.Credentials.Auth, func(o credentials.Auth) bool { return o.Secret == base && isOAuth(o) == isOAuth(auth) }) {
		return base, nil
	}
	uses, err := a.SecretUses(ctx)
	name := base
	for n := 2; slices.ContainsFunc(uses, func(u SecretUse) bool { return u.Name == name }); n++ {
		name = fmt.Sprint(base, "_", n)
	}
	return name, err
}

// URLKeys lists the credentials that are written in sources' URLs, so that they can be hidden from anyone.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) URLKeys(ctx context.Context) (keys []credentials.URLKey, err error) {
	entries, err := a.asOwner().Sources(ctx)
	for _, entry := range entries {
		keys = slices.Concat(keys, credentials.KeysIn(entry.Config.Location), credentials.KeysIn(entry.Config.BaseURL))
	}
	return keys, err
}
