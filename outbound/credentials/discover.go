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

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
)

// An authServer is an authorization server's metadata (RFC 8414), and what the way to it told us.
type authServer struct {
	Issuer           string   `json:"issuer"`
	AuthorizationURL string   `json:"authorization_endpoint"`
	TokenURL         string   `json:"token_endpoint"`
	RegistrationURL  string   `json:"registration_endpoint"`
	Scopes           []string `json:"scopes_supported"`
	AuthMethods      []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
	SendsIssuer      bool     `json:"authorization_response_iss_parameter_supported"`

	resource     string
	wantedScopes []string
	publicOnly   bool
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
	// publicOnly is set once a public server has had a say in where we go next.
	publicOnly bool
}

func (v *Vault) discover(ctx context.Context, location string, origins []string) (authServer, error) {
	// A document may be hosted by a third party, which has no say in who issues the API's tokens.
	if origin, err := outbound.ParseOrigin(location); err != nil || !slices.Contains(origins, origin) {
		location = origins[0]
	}
	api, err := url.Parse(strings.TrimSpace(location))
	if err != nil {
		return authServer{}, err
	}
	d := &discovery{client: v.oauthClient("", false), api: api}
	resource, err := d.resource(ctx)
	if err != nil {
		return authServer{}, err
	}
	server, err := d.server(ctx, resource.Servers[0])
	server.resource, server.wantedScopes, server.publicOnly = resource.Resource, resource.Scopes, d.publicOnly
	// Without this scope, many servers issue no refresh token.
	if len(resource.Scopes) > 0 && slices.Contains(server.Scopes, "offline_access") && !slices.Contains(resource.Scopes, "offline_access") {
		server.wantedScopes = append(resource.Scopes, "offline_access")
	}
	return server, err
}

// challenge returns the parameters of the API's answer to a request with no token.
func (d *discovery) challenge(ctx context.Context) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second) // it may be an event stream
	defer cancel()
	resp, err := d.client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: d.api, Header: http.Header{"Accept": {"application/json, text/event-stream"}}})
	if err != nil || resp.Status != http.StatusUnauthorized {
		return nil
	}
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	for _, c := range challenges {
		if c.Scheme == "bearer" {
			d.publicOnly = !resp.Private
			return c.Params
		}
	}
	return nil
}

func (d *discovery) resource(ctx context.Context) (protectedResource, error) {
	const wellKnown = "/.well-known/oauth-protected-resource"
	origin, path := outbound.Origin(d.api), strings.TrimSuffix(d.api.EscapedPath(), "/")
	challenge := d.challenge(ctx)
	r, err := firstDocument(ctx, d, func(r protectedResource) bool { return len(r.Servers) > 0 },
		challenge["resource_metadata"], origin+wellKnown+path, origin+wellKnown)
	if err != nil {
		return r, err
	}
	if len(r.Servers) == 0 { // older MCP servers are their own authorization server
		r = protectedResource{Resource: origin + d.api.EscapedPath(), Servers: []string{origin}}
	}
	// Otherwise a server could have us fetch it a token that is meant for another.
	claimed, err := url.Parse(r.Resource)
	if err != nil || outbound.Origin(claimed) != origin {
		return r, errorf("%s describes itself as another resource, %.200q, so dotcall won't log in to it", origin, r.Resource)
	}
	if scope := challenge["scope"]; scope != "" {
		r.Scopes = strings.Fields(scope)
	}
	return r, nil
}

func (d *discovery) server(ctx context.Context, issuer string) (authServer, error) {
	u, err := url.Parse(issuer)
	if err := cmp.Or(d.checkEndpoint(issuer), err); err != nil {
		return authServer{}, err
	}
	origin, path := outbound.Origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	s, err := firstDocument(ctx, d, func(s authServer) bool { return s.AuthorizationURL != "" && s.TokenURL != "" },
		origin+"/.well-known/oauth-authorization-server"+path, origin+"/.well-known/openid-configuration"+path, origin+path+"/.well-known/openid-configuration")
	switch {
	case err != nil:
		return s, err
	case s.TokenURL == "":
		return s, errorf("%s doesn't say how to log in. Add the source again with oauth2's `authorizationUrl`, `tokenUrl` and `clientId`, or with a token", origin)
	case strings.TrimSuffix(s.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return s, errorf("the authorization server %.200q calls itself %.200q, so dotcall won't log in to it", issuer, s.Issuer)
	case len(s.ChallengeMethods) > 0 && !slices.Contains(s.ChallengeMethods, "S256"):
		return s, errorf("%s doesn't support PKCE with S256, which dotcall needs", origin)
	}
	return s, cmp.Or(d.checkEndpoint(s.AuthorizationURL), d.checkEndpoint(s.TokenURL), d.checkEndpoint(cmp.Or(s.RegistrationURL, s.TokenURL)))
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

// register makes dotcall a client of the server (RFC 7591).
func (v *Vault) register(ctx context.Context, server authServer, c *client, redirectURL string) error {
	endpoint, err := url.Parse(server.RegistrationURL)
	if err != nil || server.RegistrationURL == "" {
		return errorf("%.200q doesn't register clients by itself. Register an app there with the redirect URL %s, "+
			"and add the source again with oauth2's `clientId`", server.Issuer, redirectURL)
	}
	method := "none"
	if len(server.AuthMethods) > 0 && !slices.Contains(server.AuthMethods, method) {
		if method = "client_secret_basic"; !slices.Contains(server.AuthMethods, method) {
			method = "client_secret_post"
		}
	}
	body, err := json.Marshal(oauthex.ClientRegistrationMetadata{
		ClientName: "dotcall", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: method, Scope: strings.Join(c.Scopes, " "),
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	})
	if err != nil {
		return err
	}
	resp, err := v.oauthClient("", false).Do(ctx, outbound.Request{
		Method: http.MethodPost, URL: endpoint, Body: body, PublicOnly: server.publicOnly,
		Header: http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}},
	})
	if err != nil {
		return err
	}
	var answer struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if err := json.Unmarshal(resp.Body, &answer); err != nil || resp.Status >= http.StatusMultipleChoices || answer.ID == "" {
		return errorf("%s refused to register dotcall (status %d, %s). Register an app there, and add the source again with oauth2's `clientId`",
			outbound.Origin(endpoint), resp.Status, v.quote(answer.Error, answer.Description))
	}
	c.ID, c.Secret = answer.ID, answer.Secret
	if cmp.Or(answer.Method, method) == "client_secret_post" {
		c.Style = oauth2.AuthStyleInParams
	}
	return nil
}
