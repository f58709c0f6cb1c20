package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// StartLogin begins an OAuth login for a source. The person's browser comes
// back to redirectURL, and its query goes to [Admin.FinishLogin].
func (a *Admin) StartLogin(ctx context.Context, namespace, redirectURL string) (*credentials.Login, error) {
	access, location, err := a.loginAccess(ctx, namespace)
	if err != nil {
		return nil, err
	}
	return a.Secrets().StartLogin(ctx, access, location, redirectURL)
}

// LogInByDevice goes through the device flow. It has show tell the person where to enter a code, and waits until they have.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) LogInByDevice(ctx context.Context, namespace string, show func(*credentials.DeviceLogin) error) error {
	access, location, err := a.loginAccess(ctx, namespace)
	if err != nil {
		return err
	}
	login, err := a.Secrets().StartDeviceLogin(ctx, access, location)
	if err != nil {
		return err
	}
	if err := show(login); err != nil {
		return err
	}
	if err := login.Wait(ctx); err != nil {
		return err
	}
	return a.saveLogin(ctx, namespace, login.Save)
}

func (a *Admin) loginAccess(ctx context.Context, namespace string) (access credentials.Access, location string, err error) {
	entry, err := a.toLogInTo(ctx, namespace)
	if err != nil {
		return access, "", err
	}
	access = entry.Access()
	if !slices.ContainsFunc(access.Profile.Auth, isOAuth) && slices.ContainsFunc(entry.Schemes, isOAuth) {
		return access, "", sources.Errorf(sources.AuthError, "%s has no OAuth client. Register one with its provider", namespace).With(hint.SetOAuth, "")
	}
	return access, cmp.Or(entry.Config.BaseURL, entry.Config.Location), nil
}

// LoginStatus says how a source's login stands. The shared login of a per-caller source matters only until the source has tools.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) LoginStatus(ctx context.Context, namespace string) (credentials.LoginStatus, error) {
	find := a.Source
	if a.holder != "" {
		find = a.toLogInTo
	}
	entry, err := find(ctx, namespace)
	if err != nil || a.holder == "" && entry.Config.PerCaller && entry.Tools > 0 {
		return credentials.LoginStatus{}, err
	}
	return toolsproxy.LoginOf(ctx, a.Secrets(), entry)
}

// toLogInTo returns a source whose login the actor may change.
func (a *Admin) toLogInTo(ctx context.Context, namespace string) (*sources.Entry, error) {
	if err := a.mayChangeCredentials(); err != nil {
		return nil, err
	}
	if a.holder == "" {
		return a.Source(ctx, namespace)
	}
	entry, err := a.existing(ctx, namespace)
	if err == nil && (entry == nil || !entry.Config.PerCaller) {
		return nil, sources.Errorf(sources.SourceError, "there is no source %.80q that takes each caller's own login", namespace).With(hint.List, "source")
	}
	return entry, err
}

// MayLogIn reports whether a source may have an OAuth login to go through. A remote
// MCP server with no credential may, since one finds out about its OAuth only by trying.
//
// Deprecated: for use inside dotcall only.
func MayLogIn(r sources.Record) bool {
	if auth := r.Config.Credentials.Auth; len(auth) > 0 {
		return slices.ContainsFunc(auth, func(a credentials.Auth) bool { return isOAuth(a) && a.Flow != "clientCredentials" })
	}
	return r.Config.Location != "" && (r.Config.Kind == "mcp" || r.Tools == 0)
}

// FinishLogin saves the grant, and loads a source again that may show more tools now.
func (a *Admin) FinishLogin(ctx context.Context, namespace string, login *credentials.Login, query url.Values) error {
	return a.saveLogin(ctx, namespace, func(ctx context.Context) error { return login.Finish(ctx, query) })
}

func (a *Admin) saveLogin(ctx context.Context, namespace string, save func(context.Context) error) error {
	entry, err := a.toLogInTo(ctx, namespace)
	if err == nil {
		err = save(a.changing(ctx, "set", "login", namespace))
	}
	if err != nil || a.holder != "" {
		return err
	}
	onAPI := a.takesDocument(entry.Config.Kind) && isURL(entry.Config.Location) && len(without(originsOf(entry.Config.Location), entry.Origins)) == 0
	if entry.Tools == 0 || onAPI {
		return a.loadAfterLogin(ctx, entry)
	}
	return nil
}

// Logout deletes a source's OAuth tokens, and reports whether it had any. The provider is not told.
func (a *Admin) Logout(ctx context.Context, namespace string) (had bool, err error) {
	entry, err := a.toLogInTo(ctx, namespace)
	if err != nil {
		return false, err
	}
	if had, err = a.Secrets().HasLogin(ctx, namespace); err != nil {
		return false, err
	}
	return had, cmp.Or(a.logout(ctx, namespace), a.Secrets().ResetChallenge(ctx, entry.Access(), had))
}

func (a *Admin) logout(ctx context.Context, namespace string) error {
	return a.Secrets().Logout(a.changing(ctx, "remove", "login", namespace), namespace)
}

// logoutAll deletes a source's shared login, and each person's own.
func (a *Admin) logoutAll(ctx context.Context, namespace string) error {
	holders, err := a.opts.Vault.Holders(ctx, namespace, nil)
	for _, holder := range append(holders, "") {
		err = cmp.Or(err, a.managing(holder).logout(ctx, namespace))
	}
	return cmp.Or(err, a.opts.Vault.DropChallenges(ctx, namespace))
}

// lostLoginWarnings is for just before a change of credentials is stored.
func (a *Admin) lostLoginWarnings(ctx context.Context, was, now sources.Config) []string {
	needsNoPerson := func(auth credentials.Auth) bool { return auth.Flow == "clientCredentials" }
	if !endsLogin(was.Credentials, now.Credentials) || slices.ContainsFunc(was.Credentials.Auth, needsNoPerson) {
		return nil
	}
	// If these fail, so does the logout that follows.
	had, _ := a.opts.Vault.HasLogin(ctx, was.Namespace)
	holders, _ := a.opts.Vault.Holders(ctx, was.Namespace, nil)
	for _, holder := range holders {
		own, _ := a.managing(holder).Secrets().HasLogin(ctx, was.Namespace)
		had = had || own
	}
	if !had {
		return nil
	}
	return []string{"its way to authenticate changed, so its logins are deleted. If it still takes one, log in again"}
}

// endsLogin reports whether a change of credentials removes or replaces what a login was made with.
func endsLogin(before, after credentials.Profile) bool {
	oauth := func(p credentials.Profile) string {
		if i := slices.IndexFunc(p.Auth, isOAuth); i >= 0 {
			return fmt.Sprintf("%q", p.Auth[i])
		}
		return fmt.Sprint(p.Fills("header", "Authorization")) // a login by discovery needs only that header to be free
	}
	return oauth(before) != oauth(after)
}

func isOAuth(auth credentials.Auth) bool { return auth.Type == "oauth2" }
