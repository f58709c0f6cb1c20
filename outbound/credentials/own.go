package credentials

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"weak"
)

// ownPrefix starts the name of each record that is one person's. The name is part of the seal, so a record can't be given to another.
const ownPrefix = "own:"

// For returns the vault of one holder's own secrets and logins. It never gives a shared one in
// their place. It masks the shared values and its own, and no other vault masks its own, or
// anyone could blank a word for everyone by storing it as their key.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) For(holder string) *Vault {
	// All who use a holder's vault at one time must have the same one, since it knows what to
	// mask. A weak pointer does that, and lets it go with the last run or session that has it.
	for {
		known, found := v.own.Load(holder)
		if found {
			if own := known.(weak.Pointer[Vault]).Value(); own != nil {
				return own
			}
			v.own.CompareAndDelete(holder, known)
		}
		own := &Vault{storage: v.storage, known: &knownValues{}, holder: holder}
		pointer, all := weak.Make(own), &v.own
		if _, lost := all.LoadOrStore(holder, pointer); !lost {
			runtime.AddCleanup(own, func(holder string) { all.CompareAndDelete(holder, pointer) }, holder)
			return own
		}
	}
}

func (v *Vault) isOwn() bool { return v != v.shared }

// record returns the name under which this vault stores something.
func (v *Vault) record(name string) string {
	if !v.isOwn() {
		return name
	}
	return ownPrefix + url.QueryEscape(v.holder) + ":" + name
}

// splitRecord undoes [Vault.record] for a person's own record.
func splitRecord(record string) (holder, name string, isOwn bool) {
	rest, isOwn := strings.CutPrefix(record, ownPrefix)
	escaped, name, _ := strings.Cut(rest, ":")
	holder, err := url.QueryUnescape(escaped)
	return holder, name, isOwn && err == nil
}

// OwnSecrets names the secrets of a profile that each person has for themselves. An OAuth
// login is the person's too, but the secret of the client that they log in through is not.
//
// Deprecated: for use inside dotcall only.
func (p Profile) OwnSecrets() (names []string) {
	for _, auth := range p.Auth {
		if auth.Secret != "" && auth.Flow != authorizationCode {
			names = append(names, auth.Secret)
		}
	}
	return names
}

// Stamp returns a text that changes when one of the secrets, or the login to the source, is replaced.
// It fails with an [*Error] if a secret is missing or not bound to the source's main origin, or if a login that is needed is.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Stamp(ctx context.Context, a Access, secrets []string) (string, error) {
	var stamp strings.Builder
	for _, name := range secrets {
		s, err := v.secret(ctx, name)
		switch {
		case err != nil:
			return "", unusable(name, err)
		case s == nil:
			return "", errorf("no key of theirs is stored")
		case len(a.Origins) > 0 && !slices.Contains(s.origins, a.Origins[0]):
			return "", errorf("their key was not given for %s", a.Origins[0])
		}
		fmt.Fprint(&stamp, s.updated.UnixMicro(), " ")
	}
	login, err := cached[grant](ctx, v, v.loginRecord(a.Source))
	if err != nil && !errors.Is(err, errDamaged) {
		return "", err
	}
	auth := a.Profile.oauth()
	switch fits := len(a.Origins) > 0 && (slot{origin: a.Origins[0], auth: auth}).fits(login); {
	case fits && login.value.hasEnded():
		return "", errorf("their login has expired or was revoked")
	case fits:
		fmt.Fprint(&stamp, login.value.Began.UnixMicro())
	case auth.Flow == authorizationCode:
		return "", errorf("they have not logged in")
	}
	return stamp.String(), nil
}

// Holders lists those who have one of the secrets, or a login to the source, of their own.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Holders(ctx context.Context, source string, secrets []string) ([]string, error) {
	wanted := append([]string{v.shared.loginRecord(source), v.shared.tokenRecord(source)}, secrets...)
	records, err := v.opts.Store.Secrets(ctx)
	var holders []string
	for _, record := range records {
		if holder, name, isOwn := splitRecord(record.Name); isOwn && slices.Contains(wanted, name) {
			holders = append(holders, holder)
		}
	}
	return union(holders), err
}

// Erase deletes all of one holder's own secrets and logins.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Erase(ctx context.Context, holder string) error {
	records, err := v.opts.Store.Secrets(ctx)
	for _, record := range records {
		if of, _, isOwn := splitRecord(record.Name); err == nil && isOwn && of == holder {
			err = v.drop(ctx, record.Name)
		}
	}
	return err
}

// BindUnbound gives origins to each person's own secret of a name that has none yet. One that
// has some stays as it is, so that moving a source takes nobody's key along.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) BindUnbound(ctx context.Context, name string, origins []string) error {
	records, err := v.opts.Store.Secrets(ctx)
	for _, record := range records {
		if holder, own, isOwn := splitRecord(record.Name); err == nil && isOwn && own == name && len(record.Origins) == 0 {
			err = v.For(holder).Bind(ctx, name, origins)
		}
	}
	return err
}

// CredentialHeaders names the fixed headers that are left out of a call with a person's own credentials.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) CredentialHeaders(ctx context.Context, h *Headers) []string {
	if h == nil {
		return nil
	}
	values, _ := v.openHeaders(ctx, h) // then no call can be made at all
	return slices.DeleteFunc(slices.Clone(h.Names), func(name string) bool { return !IsCredential(name, values[name]) })
}
