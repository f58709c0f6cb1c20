package credentials

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/dotcall/dotcall/outbound"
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
	// PublicOnly says that a public server supplied TokenURL.
	PublicOnly bool `json:"publicOnly,omitempty"`
	// Private says that TokenURL was a private address when a person logged in through it.
	Private bool `json:"private,omitempty"`
}

// matches reports whether auth says nothing that goes against the client.
func (c client) matches(auth Auth) bool {
	return cmp.Or(auth.ClientID, c.ID) == c.ID && cmp.Or(auth.Secret, c.SecretName) == c.SecretName &&
		cmp.Or(auth.TokenURL, c.TokenURL) == c.TokenURL && (len(auth.Scopes) == 0 || slices.Equal(auth.Scopes, c.Scopes))
}

func (c client) credentialsForm() url.Values {
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(c.Scopes) > 0 {
		form.Set("scope", strings.Join(c.Scopes, " "))
	}
	return form
}

func refreshForm(token string) url.Values {
	return url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}}
}

// A refusal is a token endpoint's no, as opposed to its silence.
type refusal struct{ code, reason string }

func (r *refusal) Error() string { return r.Unwrap().Error() }
func (r *refusal) Unwrap() error {
	return errorf("%s. A person can check the client's id, secret and scopes", r.reason)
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

// requestToken posts a form to the client's token endpoint.
func (z *authorizer) requestToken(ctx context.Context, c client, form url.Values) (grant, error) {
	secret, origin, err := z.clientSecret(ctx, c)
	if err != nil {
		return grant{}, err
	}
	if c.Resource != "" {
		form.Set("resource", c.Resource)
	}
	// Binding a secret to an origin names it.
	transport := &tokenTransport{client: z.vault.oauthClient(origin, c.Private || c.SecretName != ""), publicOnly: c.PublicOnly}
	post := func(style oauth2.AuthStyle) (*oauth2.Token, error) {
		// This Config, unlike oauth2's own, takes any grant type with any parameters.
		config := clientcredentials.Config{ClientID: c.ID, ClientSecret: secret, TokenURL: c.TokenURL, EndpointParams: form, AuthStyle: style}
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, transport.httpClient()))
		if err != nil {
			return nil, z.vault.tokenError(origin, cmp.Or(transport.err, err))
		}
		c.Style, c.Private = style, transport.private
		return token, nil
	}
	if secret == "" {
		c.Style = oauth2.AuthStyleInParams
	}
	// Servers differ in where they want the secret. oauth2 can find out, but it
	// tries again after any failure, which may spend a refresh token twice.
	token, err := post(cmp.Or(c.Style, oauth2.AuthStyleInHeader))
	if first, ok := errors.AsType[*refusal](err); ok && c.Style == oauth2.AuthStyleAutoDetect && first.code != "invalid_grant" {
		if token, err = post(oauth2.AuthStyleInParams); err != nil && first.code != "invalid_client" {
			err = first
		}
	}
	if err != nil {
		return grant{}, err
	}
	return z.vault.newGrant(c, token)
}

func (v *Vault) newGrant(c client, token *oauth2.Token) (grant, error) {
	v.known.add(tokenValues, token.AccessToken, token.RefreshToken)
	if !httpguts.ValidHeaderFieldValue(token.AccessToken) {
		return grant{}, errorf("the OAuth server issued a token that can't go in a header")
	}
	g := grant{Client: c, Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry, RenewAt: token.Expiry}
	// A login with no refresh token is used to its last moment.
	if !g.Expiry.IsZero() && (g.Refresh != "" || !c.SecretUpdated.IsZero()) {
		g.RenewAt = g.Expiry.Add(-min(time.Minute, time.Until(g.Expiry)/4))
	}
	return g, nil
}

// tokenError tells a refusal from an outage. It quotes only the error fields, since the rest of an answer may hold tokens.
func (v *Vault) tokenError(origin string, err error) error {
	if _, blocked := errors.AsType[*outbound.BlockedError](err); blocked {
		return fmt.Errorf("getting an OAuth token: %w", err)
	}
	if failure, ok := errors.AsType[*outbound.NetworkError](err); ok {
		return unavailable(origin, failure.Err)
	}
	if _, ok := errors.AsType[*outbound.LimitError](err); ok {
		return unavailable(origin, errors.New("its answer was too slow or too large"))
	}
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return unavailable(origin, errors.New("its answer holds no token"))
	}
	status := answer.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		answer.ErrorCode == "temporarily_unavailable" || answer.ErrorCode == "server_error" {
		return unavailable(origin, fmt.Errorf("status %d", status))
	}
	return &refusal{answer.ErrorCode, fmt.Sprintf("%s refused to issue a token (status %d, %s)", origin, status, v.quote(answer.ErrorCode, answer.ErrorDescription))}
}

// quote makes an OAuth server's error safe to show.
func (v *Vault) quote(code, description string) string {
	text := strings.Trim(code+": "+description, ": ")
	return fmt.Sprintf("%.300q", v.Mask([]byte(cmp.Or(text, "no reason given"))))
}

// oauthClient returns the vault's client, for which origin may also count as named by a person.
func (v *Vault) oauthClient(origin string, named bool) *outbound.Client {
	base := v.opts.Client
	if base == nil {
		base = &outbound.Client{Fetcher: noFetcher{}}
	}
	return &outbound.Client{
		Fetcher: base.Fetcher, Authorizer: maskOnly{v}, UserAgent: base.UserAgent,
		Limits: outbound.Limits{Time: base.Limits.Time, Attempts: base.Limits.Attempts, Response: 1 << 20},
		Named:  func(o string) bool { return named && o == origin || base.Named != nil && base.Named(o) },
	}
}

type noFetcher struct{}

func (noFetcher) Fetch(req *http.Request) (*http.Response, error) {
	return nil, &outbound.BlockedError{Origin: outbound.Origin(req.URL), Reason: "the vault was given no client for OAuth"}
}

// maskOnly keeps secrets out of redirects and errors, and adds none.
type maskOnly struct{ *Vault }

func (maskOnly) Authorize(*http.Request) error { return nil }
func (maskOnly) Renew(*http.Request) bool      { return false }

// A tokenTransport takes the oauth2 package's requests through [outbound.Client.Do], and keeps what that package would lose.
type tokenTransport struct {
	client     *outbound.Client
	publicOnly bool

	private bool
	err     error
}

func (t *tokenTransport) httpClient() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (t *tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	defer req.Body.Close()
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	header := req.Header.Clone()
	header.Set("Accept", "application/json")
	resp, err := t.client.Do(req.Context(), outbound.Request{Method: req.Method, URL: req.URL, Header: header, Body: body, PublicOnly: t.publicOnly})
	t.err = err
	if err != nil {
		return nil, err
	}
	t.private = resp.Private
	if bytes.HasPrefix(bytes.TrimSpace(resp.Body), []byte("{")) {
		resp.Header.Set("Content-Type", "application/json") // oauth2 reads text/plain as a form
	}
	return &http.Response{StatusCode: resp.Status, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(resp.Body)), Request: req}, nil
}
