package credentials

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound"
)

const probeTimeout = 5 * time.Second

// An authServer is an authorization server's metadata (RFC 8414), and what the way to it told us.
type authServer struct {
	Issuer           string   `json:"issuer"`
	AuthorizationURL string   `json:"authorization_endpoint"`
	TokenURL         string   `json:"token_endpoint"`
	RegistrationURL  string   `json:"registration_endpoint"`
	DeviceURL        string   `json:"device_authorization_endpoint"`
	TakesClientURL   bool     `json:"client_id_metadata_document_supported"`
	Scopes           []string `json:"scopes_supported"`
	AuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
	SendsIssuer      bool     `json:"authorization_response_iss_parameter_supported"`

	resource     string
	wantedScopes []string
	publicOnly   bool
	isGuess      bool // it has no metadata
}

// A protectedResource is an API's account of who issues its tokens (RFC 9728).
type protectedResource struct {
	Resource string   `json:"resource"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// A discovery follows the metadata from an API to its authorization server.
type discovery struct {
	client *outbound.Client
	api    *url.URL
	isMCP  bool
	// isPrivate is set once the API has answered from a private address.
	isPrivate bool
	// publicOnly is set once a public server has had a say in where we go next.
	publicOnly bool
}

// discover goes by the challenge that is stored, if the API gives none when it is asked.
func (v *Vault) discover(ctx context.Context, a Access, location string, stored challenge) (authServer, error) {
	// A document may be hosted by a third party, which has no say in who issues the API's tokens.
	if origin, err := outbound.ParseOrigin(location); err != nil || !slices.Contains(a.Origins, origin) {
		location = a.Origins[0]
	}
	api, err := url.Parse(strings.TrimSpace(location))
	if err != nil {
		return authServer{}, err
	}
	d := &discovery{client: v.oauthClient("", false), api: api, isMCP: a.MCP != ""}
	asked, wantsToken := d.probe(ctx)
	asked.Metadata, asked.Scopes = cmp.Or(asked.Metadata, stored.Metadata), addScopes(asked.Scopes, stored.Scopes)
	d.publicOnly = (wantsToken || asked.Metadata != "") && !d.isPrivate
	resource, isPublished, err := d.resource(ctx, asked)
	if err != nil {
		return authServer{}, err
	}
	server, err := d.server(ctx, resource.Servers[0], isPublished, d.isMCP && wantsToken)
	server.resource, server.wantedScopes, server.publicOnly = resource.Resource, resource.Scopes, d.publicOnly
	return server, err
}

// published looks for the metadata of a server whose endpoints were given, in the folders above its login page.
// Many servers have none, so a failure gives the zero value.
func (v *Vault) published(ctx context.Context, given authServer) authServer {
	u, err := url.Parse(cmp.Or(given.AuthorizationURL, given.TokenURL))
	if err != nil {
		return authServer{}
	}
	origin, folders := outbound.Origin(u), strings.Split(u.EscapedPath(), "/")
	var urls []string
	for depth := range min(len(folders), 5) - 1 {
		urls = append(urls, origin+strings.Join(folders[:depth+1], "/")+"/.well-known/openid-configuration")
	}
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	d := &discovery{client: v.oauthClient("", false), api: u}
	server, _ := firstDocument(ctx, d, func(s authServer) bool { return s.TokenURL == given.TokenURL }, append(urls, origin+"/.well-known/oauth-authorization-server")...)
	return server
}

func (d *discovery) resource(ctx context.Context, asked challenge) (r protectedResource, isPublished bool, err error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin, path := outbound.Origin(d.api), strings.TrimSuffix(d.api.EscapedPath(), "/")
	r, err = firstDocument(ctx, d, func(r protectedResource) bool { return len(r.Servers) > 0 }, asked.Metadata, origin+wellKnown+path, origin+wellKnown)
	if err != nil {
		return r, false, err
	}
	if isPublished = len(r.Servers) > 0; !isPublished { // older MCP servers are their own authorization server
		r = protectedResource{Resource: resourceOf(d.api), Servers: []string{origin}}
	}
	// Otherwise a server could have us fetch it a token that is meant for another.
	claimed, err := url.Parse(r.Resource)
	if err != nil || outbound.Origin(claimed) != origin {
		return r, false, errorf("%s describes itself as another resource, %.200q, so dotcall won't log in to it", origin, r.Resource)
	}
	if len(asked.Scopes) > 0 {
		r.Scopes = asked.Scopes
	}
	return r, isPublished, nil
}

// server reads an issuer's metadata. One that the API didn't name is the API's own origin, as in MCP 2025-03-26.
// It may then call itself by any path there, or have no metadata and the default paths of that version.
func (d *discovery) server(ctx context.Context, issuer string, isNamed, mayGuess bool) (authServer, error) {
	u, err := url.Parse(issuer)
	if err := cmp.Or(d.checkEndpoint(issuer), err); err != nil {
		return authServer{}, err
	}
	origin, path := outbound.Origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	s, err := firstDocument(ctx, d, func(s authServer) bool { return s.TokenURL != "" },
		origin+"/.well-known/oauth-authorization-server"+path, origin+"/.well-known/openid-configuration"+path, origin+path+"/.well-known/openid-configuration")
	switch {
	case err != nil:
		return s, err
	case s.TokenURL == "" && !isNamed && mayGuess:
		return authServer{Issuer: origin, AuthorizationURL: origin + "/authorize", TokenURL: origin + "/token", RegistrationURL: origin + "/register", isGuess: true}, nil
	case s.TokenURL == "":
		return s, saysNothing(origin)
	case strings.TrimSuffix(s.Issuer, "/") != strings.TrimSuffix(issuer, "/") && (isNamed || !strings.HasPrefix(s.Issuer, origin+"/")):
		return s, errorf("the authorization server %.200q calls itself %.200q, so dotcall won't log in to it", issuer, s.Issuer)
	}
	return s, cmp.Or(d.checkEndpoint(s.TokenURL), d.checkEndpoint(cmp.Or(s.AuthorizationURL, s.TokenURL)), d.checkEndpoint(cmp.Or(s.RegistrationURL, s.TokenURL)))
}

func saysNothing(origin string) error {
	return errorf("%s doesn't say how to log in. Add the source again with oauth2's `tokenUrl`, `clientId` and, for a login, `authorizationUrl`. Or give it a token", origin)
}

func (d *discovery) checkEndpoint(endpoint string) error {
	origin, err := endpointOrigin(endpoint)
	if err == nil && d.api.Scheme == "https" && !strings.HasPrefix(origin, "https:") {
		return errorf("%s sends logins to %s, which isn't https, so dotcall won't log in to it", outbound.Origin(d.api), origin)
	}
	return err
}

// firstDocument returns the first complete JSON document at those URLs, or else the zero value.
func firstDocument[T any](ctx context.Context, d *discovery, complete func(T) bool, urls ...string) (none T, _ error) {
	for _, raw := range slices.Compact(urls) {
		if raw == "" {
			continue
		}
		u, err := url.Parse(raw)
		if err := cmp.Or(d.checkEndpoint(raw), err); err != nil {
			return none, err
		}
		resp, err := d.client.Do(ctx, outbound.Request{
			Method: http.MethodGet, URL: u, Header: http.Header{"Accept": {"application/json"}}, Safe: true, PublicOnly: d.publicOnly,
		})
		if _, tooMuch := errors.AsType[*outbound.LimitError](err); tooMuch && ctx.Err() == nil {
			continue // a site that answers every path with its app
		} else if err != nil {
			return none, err
		}
		var document T
		if resp.Status == http.StatusOK && json.Unmarshal(resp.Body, &document) == nil && complete(document) {
			d.publicOnly = d.publicOnly || !resp.Private
			return document, nil
		}
	}
	return none, nil
}
