package admin

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// Where servers and frameworks publish their document. The first list is also tried under the path that was given.
var (
	usualNames  = strings.Fields("/openapi.json /openapi.yaml /swagger.json /swagger.yaml /v3/api-docs")
	usualPlaces = strings.Fields("/swagger.v1.json /swagger/v1/swagger.json /swagger/doc.json /openapi/v1.json /v2/api-docs /api-docs " +
		"/api/openapi.json /api/swagger.json /api/schema/ /api-json /q/openapi /openapi /.well-known/openapi.json")
)

// takesBaseURL reports whether a kind needs no document. It doesn't go by the name, which an embedding program's kind may have.
func takesBaseURL(kind sources.Kind) bool {
	bare, ok := kind.(interface{ TakesBaseURL() bool })
	return ok && bare.TakesBaseURL()
}

// loadOrFind is load for a person's URL. If that has no document, it tries the usual places on its origin.
func (a *Admin) loadOrFind(ctx context.Context, d draft, t terms) (*loaded, error) {
	l, failure := a.load(ctx, d, t)
	if failure == nil || toolsproxy.Classify(failure).Name != sources.SourceError {
		return l, failure
	}
	given, err := url.Parse(d.config.Location)
	hadDocument := d.old != nil && d.old.Config.Location == d.config.Location && !takesBaseURL(a.opts.Catalog.Kind(d.old.Config.Kind))
	if err != nil || !isURL(d.config.Location) || d.config.Kind != "" && d.config.Kind != "openapi" || hadDocument || a.mayBeDocument(ctx, d, t, given) {
		return nil, failure
	}
	origin := outbound.Origin(given)
	outcome := sources.Errorf(sources.SourceError, "no document is in the usual places on %s either", origin)
	for _, place := range placesNear(given) {
		found := d
		found.config.Kind, found.config.Location = "openapi", origin+place
		l, err := a.load(ctx, found, t)
		if err != nil && toolsproxy.Classify(err).Name != sources.SourceError {
			outcome = sources.Errorf(sources.SourceError, "the search for a document stopped at %s: %v", found.config.Location, err)
			break
		}
		if err != nil || len(l.Tools) == 0 {
			continue
		}
		// Adding a source binds its secrets to its origins, and nobody has chosen this document.
		if others := without(l.Origins, d.givenOrigins()); len(others) > 0 {
			return nil, errors.Join(failure, sources.Errorf(sources.SourceError, "there is a document at %s, but it sends calls to %s. If it is the right one, add the source by that URL",
				found.config.Location, strings.Join(others, ", ")))
		}
		l.warn("%s gave no document, so the one at %s was taken", origin+given.EscapedPath(), found.config.Location)
		return l, nil
	}
	if takesBaseURL(a.opts.Catalog.Kind("http")) {
		outcome = outcome.With(hint.UseHTTPKind, "")
	}
	return nil, errors.Join(failure, outcome)
}

func namesFile(u *url.URL) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml", ".graphql"}, strings.ToLower(path.Ext(u.Path)))
}

// mayBeDocument reports whether a URL names a file that may well be there. Its own error then says what to mend, and another document would hide that.
func (a *Admin) mayBeDocument(ctx context.Context, d draft, t terms, given *url.URL) bool {
	if !namesFile(given) {
		return false
	}
	client, _ := a.loadClient(d.config, t)
	resp, err := client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: given, Header: http.Header{}, Safe: true, Document: true})
	return err != nil || resp.Status != http.StatusNotFound
}

// placesNear lists the paths to try, the nearest first.
func placesNear(given *url.URL) []string {
	folder := given.EscapedPath()
	if namesFile(given) || strings.HasSuffix(folder, ".html") {
		folder = path.Dir(folder)
	}
	var near []string
	for _, name := range usualNames {
		near = append(near, strings.TrimRight(folder, "/")+name)
	}
	return without(union(near, usualNames, usualPlaces), []string{given.EscapedPath()})
}
