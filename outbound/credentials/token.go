package credentials

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// A client is who dotcall is to one authorization server.
type client struct {
	ID            string           `json:"id"`
	SecretName    string           `json:"secretName,omitempty"`
	SecretUpdated time.Time        `json:"secretUpdated,omitzero"`
	Secret        string           `json:"secret,omitempty"` // from registration
	Style         oauth2.AuthStyle `json:"style,omitempty"`
	TokenURL      string           `json:"tokenUrl"`
	Scopes        []string         `json:"scopes,omitempty"`
	Resource      string           `json:"resource,omitempty"`
	// Asked, if set, is the scopes that were asked for. Scopes are only those that the source names.
	Asked     []string          `json:"asked,omitempty"`
	Params    map[string]string `json:"params,omitempty"`
	TokenPath string            `json:"tokenPath,omitempty"`
	// Issuer is set if TokenURL was discovered. For client credentials, DiscoveredAt is then the MCP server that named it.
	Issuer       string `json:"issuer,omitempty"`
	DiscoveredAt string `json:"discoveredAt,omitempty"`
	// PublicOnly says that a public server supplied TokenURL.
	PublicOnly bool `json:"publicOnly,omitempty"`
	// Private says that TokenURL was a private address when a person logged in through it.
	Private bool `json:"private,omitempty"`
}

// matches reports whether auth says nothing that goes against the client.
func (c client) matches(auth Auth) bool {
	return cmp.Or(auth.ClientID, c.ID) == c.ID && cmp.Or(auth.Secret, c.SecretName) == c.SecretName &&
		cmp.Or(auth.TokenURL, c.TokenURL) == c.TokenURL && (len(auth.Scopes) == 0 || slices.Equal(auth.Scopes, c.Scopes)) &&
		(len(auth.Params) == 0 || maps.Equal(auth.Params, c.Params)) && cmp.Or(auth.TokenPath, c.TokenPath) == c.TokenPath
}

func (c client) asked() []string {
	if len(c.Asked) > 0 {
		return c.Asked
	}
	return c.Scopes
}

func (c client) credentialsForm() url.Values {
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(c.asked()) > 0 {
		form.Set("scope", strings.Join(c.asked(), " "))
	}
	return form
}

func refreshForm(token string) url.Values {
	return url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}}
}

// clientSecret returns the secret to show to the token endpoint, if it may go there.
func (z *authorizer) clientSecret(ctx context.Context, c client) (secret, origin string, err error) {
	if origin, err = endpointOrigin(c.TokenURL); err != nil || c.SecretName == "" {
		z.vault.known.add(tokenValues, c.Secret)
		return c.Secret, origin, err
	}
	if c.SecretUpdated.IsZero() { // it is a login, and everyone logs in through the same client
		z = &authorizer{vault: z.vault.shared, access: z.access}
	}
	s, err := z.boundSecret(ctx, c.SecretName, origin, true)
	if err != nil {
		return "", "", err
	}
	secret, err = z.vault.resolve(ctx, c.SecretName, s.value)
	return secret, origin, err
}

// A clientConfig is one try at a request in the client's name. This Config, unlike oauth2's own, takes any grant type with any parameters.
type clientConfig struct {
	clientcredentials.Config
	transport *tokenTransport
}

// asClient has send post a form to the origin of the client's token endpoint, and notes in c how the server takes its secret.
func (z *authorizer) asClient(ctx context.Context, c *client, form url.Values, send func(clientConfig) error) error {
	secret, origin, err := z.clientSecret(ctx, *c)
	if err != nil {
		return err
	}
	c.addParams(form)
	if key, _ := pem.Decode([]byte(secret)); key != nil && c.SecretName != "" {
		assertion, err := c.assertion(key)
		if err != nil {
			return err
		}
		z.vault.known.add(tokenValues, assertion)
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", assertion)
		secret = ""
	}
	post := func(style oauth2.AuthStyle) (accepted bool, err error) {
		// Binding a secret to an origin names it.
		transport := &tokenTransport{client: z.vault.oauthClient(origin, c.Private || c.SecretName != ""), publicOnly: c.PublicOnly}
		config := clientcredentials.Config{ClientID: c.ID, ClientSecret: secret, TokenURL: c.TokenURL, EndpointParams: form, AuthStyle: style}
		if err = send(clientConfig{config, transport}); err != nil {
			err = z.vault.tokenError(origin, cmp.Or(transport.err, err))
		}
		refused, isRefusal := errors.AsType[*refusal](err)
		if accepted = err == nil || isRefusal && refused.isOfGrant(); accepted {
			c.Style, c.Private = style, transport.private
		}
		return accepted, err
	}
	if secret == "" {
		c.Style = oauth2.AuthStyleInParams
	}
	// Servers differ in where they want the secret. oauth2 can find out, but it
	// tries again after any failure, which may spend a refresh token twice.
	_, err = post(cmp.Or(c.Style, oauth2.AuthStyleInHeader))
	if first, ok := errors.AsType[*refusal](err); ok && c.Style == oauth2.AuthStyleAutoDetect {
		if accepted, second := post(oauth2.AuthStyleInParams); accepted || first.code == "invalid_client" {
			return second
		}
	}
	return err
}

// requestToken posts a form to the client's token endpoint.
func (z *authorizer) requestToken(ctx context.Context, c *client, form url.Values) (grant, error) {
	var token *oauth2.Token
	err := z.asClient(ctx, c, form, func(config clientConfig) (err error) {
		config.transport.pick = func(answer []byte) ([]byte, error) {
			return z.vault.tokenObject(answer, c.TokenPath, form.Has("refresh_token"))
		}
		token, err = config.Token(context.WithValue(ctx, oauth2.HTTPClient, config.transport.httpClient()))
		return err
	})
	if err != nil {
		return grant{}, err
	}
	return z.vault.newGrant(*c, token)
}

func (v *Vault) newGrant(c client, token *oauth2.Token) (grant, error) {
	v.known.add(tokenValues, token.AccessToken, token.RefreshToken)
	if !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return grant{}, errorf("the OAuth server issued a token that can't go in a header")
	}
	if granted, ok := token.Extra("scope").(string); ok && len(c.asked()) == 0 && c.SecretUpdated.IsZero() {
		c.Asked = latest(strings.Fields(granted)) // the server's defaults, which a login for one more scope has to name
	}
	g := grant{Client: c, Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry, RenewAt: token.Expiry}
	// A login with no refresh token is used to its last moment.
	if !g.Expiry.IsZero() && (g.Refresh != "" || !c.SecretUpdated.IsZero()) {
		g.RenewAt = g.Expiry.Add(-min(time.Minute, time.Until(g.Expiry)/4))
	}
	return g, nil
}
