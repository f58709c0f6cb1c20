package credentials

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/hint"
)

// prepareLogin settles the server, the client and the scopes. With no redirectURL, it is for the device flow.
func (z *authorizer) prepareLogin(ctx context.Context, location, redirectURL string) (server authServer, c client, err error) {
	v, auth := z.vault, z.access.Profile.oauth()
	if err := z.checkLogin(ctx, auth); err != nil {
		return server, c, err
	}
	stored, err := v.storedChallenge(ctx, z.access)
	if err != nil {
		return server, c, err
	}
	asked := *cmp.Or(stored, &challenge{})
	server, c = authServer{AuthorizationURL: auth.AuthorizationURL, TokenURL: auth.TokenURL}, z.newClient(auth)
	if auth.TokenURL == "" {
		if server, err = z.discoverFor(ctx, &c, location, asked); err != nil {
			return server, c, err
		}
	}
	earlier, err := v.login(ctx, z.access)
	if err != nil {
		return server, c, err
	}
	if earlier != nil && earlier.Client.TokenURL == c.TokenURL && len(asked.Lacking) > 0 {
		c.Asked = addScopes(c.asked(), earlier.Client.asked())
	}
	c.Asked = addScopes(c.asked(), asked.Lacking)
	if auth.TokenURL != "" && (c.mayAddOffline() || redirectURL == "" && auth.DeviceURL == "") {
		published := v.published(ctx, server)
		server.Scopes, server.DeviceURL = published.Scopes, published.DeviceURL
	}
	// Without this scope, many servers issue no refresh token. Those that don't list it may refuse the login.
	if c.mayAddOffline() && slices.Contains(server.Scopes, offlineAccess) {
		c.Asked = append(c.Asked, offlineAccess)
	}
	server.DeviceURL = cmp.Or(auth.DeviceURL, server.DeviceURL)
	if err := z.checkFlow(server, redirectURL); err != nil {
		return server, c, err
	}
	switch {
	case c.ID != "":
		_, _, err = z.clientSecret(ctx, c)
	case auth.ClientURL != "" && server.TakesClientURL:
		c.ID = auth.ClientURL
	default:
		err = v.register(ctx, server, &c, redirectURL)
	}
	return server, c, err
}

func (z *authorizer) checkLogin(ctx context.Context, auth Auth) error {
	switch a := z.access; {
	case auth.Flow == clientCredentials:
		return errorf("the source %s uses client credentials, so it needs no login", a.Source)
	case !a.Profile.takesToken():
		return errorf("the source %s already sends an Authorization header. To log in instead, add it again without that", a.Source)
	case len(a.Origins) == 0:
		return errorf("the source %s has no URL to log in to", a.Source)
	}
	auth.Flow = authorizationCode
	if err := auth.checkOAuth(); err != nil {
		return err
	}
	// Find out about a wrong key before the person has gone through the provider's pages.
	_, err := z.vault.sealingKey(ctx)
	return err
}

// checkFlow fails if the server doesn't offer the way to log in that was chosen.
func (z *authorizer) checkFlow(server authServer, redirectURL string) error {
	source := z.access.Source
	switch {
	case redirectURL == "" && server.DeviceURL == "":
		return hint.With(errorf("the provider of %s names no endpoint for the device flow", source), hint.SetDeviceURL, source)
	case redirectURL == "":
		return checkDeviceURL(server.DeviceURL, server.TokenURL)
	case server.AuthorizationURL == "" && server.DeviceURL != "":
		return hint.With(errorf("the source %s has only the device flow", source), hint.LogInByDevice, source)
	case server.AuthorizationURL == "":
		return errorf("the provider of %s has no page to log in on. If it gave you a client id and secret, use the clientCredentials flow", source)
	case len(server.ChallengeMethods) > 0 && !slices.Contains(server.ChallengeMethods, "S256"):
		return errorf("%.200q doesn't support PKCE with S256, which dotcall needs", server.Issuer)
	}
	return nil
}

// newClient returns the client as far as the source's settings describe it.
func (z *authorizer) newClient(auth Auth) client {
	c := client{ID: auth.ClientID, SecretName: auth.Secret, TokenURL: auth.TokenURL, Scopes: auth.Scopes, Params: auth.Params, TokenPath: auth.TokenPath}
	if u, err := url.Parse(strings.TrimSpace(z.access.MCP)); err == nil && z.access.MCP != "" {
		c.Resource = resourceOf(u)
	}
	return c
}

// resourceOf leaves out the query, which may hold a key.
func resourceOf(api *url.URL) string { return outbound.Origin(api) + api.EscapedPath() }

// discoverFor completes a client that has no token URL.
func (z *authorizer) discoverFor(ctx context.Context, c *client, location string, asked challenge) (authServer, error) {
	server, err := z.vault.discover(ctx, z.access, location, asked)
	if err != nil {
		return server, err
	}
	if server.isGuess && c.ID != "" { // only a registration would show that the guess is right
		return server, saysNothing(server.Issuer)
	}
	c.TokenURL, c.Resource, c.PublicOnly, c.Issuer = server.TokenURL, server.resource, server.publicOnly, server.Issuer
	if len(c.Scopes) == 0 {
		c.Asked = server.wantedScopes
	}
	if c.ID != "" && slices.Contains(server.AuthMethods, "client_secret_post") && !slices.Contains(server.AuthMethods, "client_secret_basic") {
		c.Style = oauth2.AuthStyleInParams
	}
	return server, c.checkResource()
}
