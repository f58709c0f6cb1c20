package admin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// awaitsLogin reports whether a new source is one that shows its tools only
// after a login. It has to be stored first, or there is nothing to log in to.
func (d draft) awaitsLogin(ctx context.Context, in sources.LoadInput, err error) bool {
	profile, failure := d.config.Credentials, toolsproxy.Classify(err)
	if failure.Name != sources.AuthError || !isURL(d.config.Location) || d.old != nil && d.old.Tools > 0 {
		return false
	}
	if len(profile.Auth) > 0 {
		// Every kind fails alike until the login. One that needs discovery is most likely an MCP server.
		fitsKind := func(a credentials.Auth) bool {
			return a.TokenURL != "" || d.config.Kind != "" || in.Config.Kind == "mcp"
		}
		return slices.ContainsFunc(profile.Auth, func(a credentials.Auth) bool { return isOAuth(a) && a.Flow != "clientCredentials" && fitsKind(a) })
	}
	return strings.Contains(failure.Headers["www-authenticate"], "resource_metadata") || offersOAuth(ctx, in.Client, d.config.Location)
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

const needsLogin = toolsproxy.NeedsLogin

func (d draft) beforeLogin() *sources.Content {
	return &sources.Content{
		Origins:  originsOf(cmp.Or(d.config.BaseURL, d.config.Location)),
		Warnings: []string{needsLogin},
	}
}

// loadAfterLogin refreshes a source. If it has shown nothing yet, its kind may have been a wrong guess, so the others are tried too.
func (a *Admin) loadAfterLogin(ctx context.Context, entry *sources.Entry) error {
	_, err := a.RefreshSource(ctx, entry.Config.Namespace)
	notes, _ := entry.Notes() // if they can't be read, the kind stays
	if err == nil || toolsproxy.Classify(err).Name != sources.SourceError || !slices.Contains(notes.Warnings, needsLogin) {
		return err
	}
	d := draft{config: entry.Config, old: entry, refresh: true}
	d.config.Kind = ""
	l, otherErr := a.load(ctx, d, terms{byPerson: true})
	if otherErr != nil || len(l.Document) == 0 {
		return err
	}
	l.warnOfMove()
	_, err = a.store(ctx, l, nil, l.wouldUndo)
	return err
}

// lacksTokenURL is true of client credentials whose token URL has to come from a document or from discovery.
func lacksTokenURL(auth credentials.Auth) bool {
	return auth.Flow == "clientCredentials" && auth.TokenURL == ""
}

// completeAuth is [credentials.Complete] for a source of a known kind. Only an MCP server is asked for its token URL.
func completeAuth(kind string, auth, declared []credentials.Auth) ([]credentials.Auth, error) {
	auth, err := credentials.Complete(auth, declared)
	if err == nil && kind != "mcp" && slices.ContainsFunc(auth, lacksTokenURL) {
		return nil, errors.New("auth: the clientCredentials flow needs `tokenUrl`, unless the document has it or the source is an MCP server")
	}
	return auth, err
}

// needsDiscovery reports whether a source of unknown kind was refused, and has client credentials that only an MCP server could complete.
func (d draft) needsDiscovery(err error) bool {
	failures, ok := err.(interface{ Unwrap() []error }) // one for each kind
	return ok && d.config.Kind == "" && slices.ContainsFunc(d.config.Credentials.Auth, lacksTokenURL) &&
		slices.ContainsFunc(failures.Unwrap(), func(err error) bool { return toolsproxy.Classify(err).Name == sources.AuthError })
}

// Challenge remembers a lacking scope, but no other challenge: that would leave something of a source that is never stored.
func (w *loadWatch) Challenge(ctx context.Context, origin string, header http.Header) (lacking []string, remembered bool) {
	challenged, ok := w.Authorizer.(credentials.Challenged)
	if !ok || !slices.Contains(w.authorized.list(), origin) || !strings.Contains(header.Get("WWW-Authenticate"), "insufficient_scope") {
		return nil, false
	}
	return challenged.Challenge(ctx, origin, header)
}
