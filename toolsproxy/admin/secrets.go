package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// Secrets returns the vault, which lists and masks secrets.
func (a *Admin) Secrets() *credentials.Vault {
	if a.holder != "" {
		return a.opts.Vault.For(a.holder)
	}
	return a.opts.Vault
}

// ListSecrets describes the secrets, if the actor may know of them.
func (a *Admin) ListSecrets(ctx context.Context) ([]credentials.Info, error) {
	if err := a.mayRead(); err != nil && a.holder == "" {
		return nil, err
	}
	return a.Secrets().List(ctx)
}

// SetSecret stores a secret and lets it go to origins. With an empty secret, the stored one stays.
// A person's own also goes to the origins of the sources that take it.
func (a *Admin) SetSecret(ctx context.Context, name string, secret credentials.Secret, origins []string) error {
	isPointer := secret.Env != "" || secret.File != "" || len(secret.Command) > 0
	if err := a.mayChangeCredentials(); err != nil {
		return err
	}
	if a.holder != "" && (isPointer || secret.Value != "") {
		entries, err := a.perCaller(ctx)
		if err != nil {
			return err
		}
		origins = union(origins, ownOrigins(entries, name))
	}
	switch {
	case isPointer && !a.actor.Local:
		return sources.Errorf(sources.DeniedError, "a secret can be pointed at a variable, file or command only from the server itself. Give its value")
	case isPointer || secret.Value != "":
		return a.Secrets().Set(a.changing(ctx, "set", "secret", name), name, secret, origins)
	case len(origins) > 0:
		return a.Secrets().Bind(a.changing(ctx, "bind", "secret", name, origins...), name, origins)
	}
	return sources.Errorf(sources.ArgumentError, "nothing was stored: give a value, or origins to add to a secret that exists")
}

// RemoveSecret deletes a secret.
func (a *Admin) RemoveSecret(ctx context.Context, name string) error {
	if err := a.mayChangeCredentials(); err != nil {
		return err
	}
	return a.Secrets().Remove(a.changing(ctx, "remove", "secret", name), name)
}

// UnbindSecret keeps a secret from going to some of its origins.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) UnbindSecret(ctx context.Context, name string, origins []string) error {
	if err := a.mayChangeCredentials(); err != nil {
		return err
	}
	return a.Secrets().Unbind(a.changing(ctx, "unbind", "secret", name, originsOf(origins...)...), name, origins)
}

// WithNewSecrets stores secrets for use, and leaves them only if that works and keep is set.
// It never replaces a secret, which other sources may depend on.
func (a *Admin) WithNewSecrets(ctx context.Context, secrets map[string]credentials.Secret, keep bool, use func() error) (err error) {
	if len(secrets) == 0 {
		return use()
	}
	stored, err := a.ListSecrets(ctx)
	if err != nil {
		return err
	}
	for name, secret := range secrets {
		if slices.ContainsFunc(stored, func(s credentials.Info) bool { return s.Name == name }) {
			return fmt.Errorf("there is already a secret named %s. To use it, give its name and no value. Otherwise pick another name, or change the secret's value", name)
		}
		if err := a.SetSecret(ctx, name, secret, nil); err != nil {
			return err
		}
		defer func() {
			if err != nil || !keep {
				err = errors.Join(err, a.RemoveSecret(context.WithoutCancel(ctx), name))
			}
		}()
	}
	return use()
}
