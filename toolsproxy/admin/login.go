package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// StartLogin begins an OAuth login for a source. The person's browser comes
// back to redirectURL, and its query goes to [Admin.FinishLogin].
func (a *Admin) StartLogin(ctx context.Context, namespace, redirectURL string) (*credentials.Login, error) {
	entry, err := a.toLogInTo(ctx, namespace)
	if err != nil {
		return nil, err
	}
	access := entry.Access()
	if !slices.ContainsFunc(access.Profile.Auth, isOAuth) && slices.ContainsFunc(entry.Schemes, isOAuth) {
		return nil, sources.Errorf(sources.AuthError, "%s has no OAuth client. Register one with its provider", namespace).With(hint.SetOAuth, "")
	}
	return a.Secrets().StartLogin(ctx, access, cmp.Or(entry.Config.BaseURL, entry.Config.Location), redirectURL)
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
	entry, err := a.toLogInTo(ctx, namespace)
	if err == nil {
		err = login.Finish(a.changing(ctx, "set", "login", namespace), query)
	}
	if err != nil || a.holder != "" {
		return err
	}
	onAPI := a.takesDocument(entry.Config.Kind) && isURL(entry.Config.Location) && len(without(originsOf(entry.Config.Location), entry.Origins)) == 0
	if entry.Tools == 0 || onAPI {
		_, err = a.RefreshSource(ctx, namespace)
	}
	return err
}

// Logout deletes a source's OAuth tokens, and reports whether it had any. The provider is not told.
func (a *Admin) Logout(ctx context.Context, namespace string) (had bool, err error) {
	if _, err = a.toLogInTo(ctx, namespace); err != nil {
		return false, err
	}
	if had, err = a.Secrets().HasLogin(ctx, namespace); err != nil {
		return false, err
	}
	return had, a.logout(ctx, namespace)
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
	return err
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

// awaitsLogin reports whether a new source is one that shows its tools only
// after a login. It has to be stored first, or there is nothing to log in to.
func (d draft) awaitsLogin(ctx context.Context, in sources.LoadInput, err error) bool {
	profile := d.config.Credentials
	if toolsproxy.Classify(err).Name != sources.AuthError || !isURL(d.config.Location) || d.old != nil && d.old.Tools > 0 {
		return false
	}
	if len(profile.Auth) > 0 {
		return slices.ContainsFunc(profile.Auth, func(a credentials.Auth) bool { return isOAuth(a) && a.Flow != "clientCredentials" })
	}
	return offersOAuth(ctx, in.Client, d.config.Location)
}

// offersOAuth looks for the signs of RFC 9728 and RFC 8414.
func offersOAuth(ctx context.Context, client *outbound.Client, location string) bool {
	u, err := url.Parse(location)
	if err != nil {
		return false
	}
	const resource = "/.well-known/oauth-protected-resource"
	for _, path := range []string{u.Path, resource + strings.TrimSuffix(u.Path, "/"), resource, "/.well-known/oauth-authorization-server"} {
		resp, err := client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: u.ResolveReference(&url.URL{Path: path})})
		if err != nil {
			return false
		}
		if strings.Contains(resp.Header.Get("WWW-Authenticate"), "resource_metadata") ||
			resp.Status == http.StatusOK && strings.Contains(string(resp.Body), `"authorization_`) {
			return true
		}
	}
	return false
}

const needsLogin = "it shows its tools only after a login"

func (d draft) beforeLogin() *sources.Content {
	return &sources.Content{
		Origins:  originsOf(cmp.Or(d.config.BaseURL, d.config.Location)),
		Warnings: []string{needsLogin},
	}
}
