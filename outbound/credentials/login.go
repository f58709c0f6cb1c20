package credentials

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
)

// A Login is an OAuth authorization code flow that waits for its redirect.
type Login struct {
	// URL is for the person's browser.
	URL string
	// State comes back in the redirect's query.
	State string
	// TokenURL is where the code will go. A script may have chosen it, so show
	// it to the person, with the source's origins.
	TokenURL string

	authorizer *authorizer
	server     authServer
	client     client
	form       url.Values
	finished   atomic.Bool
}

// StartLogin begins an authorization code flow with PKCE. If the profile names
// no endpoints they are discovered from location, and if it names no client
// one is registered. The token will go to a.Origins only.
func (v *Vault) StartLogin(ctx context.Context, a Access, location, redirectURL string) (*Login, error) {
	auth := a.Profile.oauth()
	switch {
	case auth.Flow == clientCredentials:
		return nil, errorf("the source %s uses client credentials, so it needs no login", a.Source)
	case !a.Profile.takesToken():
		return nil, errorf("the source %s already sends an Authorization header. To log in instead, add it again without that", a.Source)
	case len(a.Origins) == 0:
		return nil, errorf("the source %s has no URL to log in to", a.Source)
	}
	auth.Flow = authorizationCode
	if err := auth.checkOAuth(); err != nil {
		return nil, err
	}
	// Find out about a wrong key before the person has gone through the provider's pages.
	if _, err := v.sealingKey(ctx); err != nil {
		return nil, err
	}
	l := &Login{State: rand.Text(), authorizer: &authorizer{vault: v, access: a}}
	if err := l.prepare(ctx, auth, location, redirectURL); err != nil {
		return nil, err
	}
	verifier := oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if l.client.Resource != "" {
		options = append(options, oauth2.SetAuthURLParam("resource", l.client.Resource))
	}
	config := oauth2.Config{ClientID: l.client.ID, RedirectURL: redirectURL, Scopes: l.client.Scopes}
	var err error
	if l.URL, err = withQuery(l.server.AuthorizationURL, config.AuthCodeURL(l.State, options...)); err != nil {
		return nil, err
	}
	l.TokenURL = l.client.TokenURL
	l.form = url.Values{"grant_type": {"authorization_code"}, "redirect_uri": {redirectURL}, "code_verifier": {verifier}}
	return l, nil
}

// prepare settles the server and the client.
func (l *Login) prepare(ctx context.Context, auth Auth, location, redirectURL string) (err error) {
	v := l.authorizer.vault
	l.server = authServer{AuthorizationURL: auth.AuthorizationURL, TokenURL: auth.TokenURL}
	if auth.TokenURL == "" {
		if l.server, err = v.discover(ctx, location, l.authorizer.access.Origins); err != nil {
			return err
		}
	}
	l.client = client{
		ID: auth.ClientID, SecretName: auth.Secret, Scopes: auth.Scopes,
		TokenURL: l.server.TokenURL, Resource: l.server.resource, PublicOnly: l.server.publicOnly,
	}
	if len(auth.Scopes) == 0 {
		l.client.Scopes = l.server.wantedScopes
	}
	if auth.ClientID == "" {
		return v.register(ctx, l.server, &l.client, redirectURL)
	}
	_, _, err = l.authorizer.clientSecret(ctx, l.client)
	return err
}

// withQuery sets parameters on an endpoint. It keeps its own, such as an audience, but not a second redirect_uri or state.
func withQuery(endpoint, query string) (string, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		return "", err
	}
	ours, err := url.ParseQuery(query[len("?"):])
	all := u.Query()
	for name, values := range ours {
		all[name] = values
	}
	u.RawQuery = all.Encode()
	return u.String(), err
}

// Finish takes the query of the redirect, gets the tokens and saves them. A
// query with another state is refused, and leaves the login waiting.
func (l *Login) Finish(ctx context.Context, query url.Values) error {
	z := l.authorizer
	if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(l.State)) != 1 {
		return errorf("this answer belongs to another login. Use the latest link")
	}
	if l.finished.Swap(true) {
		return errorf("this login has already had its answer")
	}
	switch issuer := query.Get("iss"); {
	case l.server.Issuer != "" && issuer != l.server.Issuer && (issuer != "" || l.server.SendsIssuer):
		return z.needsLogin("got an answer that isn't from " + z.vault.quote(l.server.Issuer, ""))
	case query.Has("error"):
		return z.needsLogin("was refused a login (" + z.vault.quote(query.Get("error"), query.Get("error_description")) + ")")
	case query.Get("code") == "":
		return z.needsLogin("got an answer with no code")
	}
	// The code works once, so a browser that hangs up must not waste it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewalTimeout)
	defer cancel()
	l.form.Set("code", query.Get("code"))
	g, err := z.requestToken(ctx, l.client, l.form)
	if err != nil {
		return err
	}
	g.Began = time.Now().UTC()
	name := z.vault.loginRecord(z.access.Source)
	return z.vault.locked(ctx, name, func() error { return z.vault.save(ctx, name, g, union(z.access.Origins)) })
}

// A sealedLogin is all that another process needs to finish a login.
type sealedLogin struct {
	Source, State string
	Profile       Profile
	Origins       []string
	Server        authServer
	Client        client
	Form          url.Values
}

// Seal returns the login in a form that may be stored, for [Vault.OpenLogin].
//
// Deprecated: for use inside dotcall only.
func (l *Login) Seal(ctx context.Context) ([]byte, error) {
	v, a := l.authorizer.vault, l.authorizer.access
	return v.seal(ctx, v.record(loginSeal), sealedLogin{a.Source, l.State, a.Profile, a.Origins, l.server, l.client, l.form}, nil)
}

const loginSeal = "vault:login" // only a name for the seal

// OpenLogin undoes [Login.Seal], in the same holder's vault. Its caller sees to it that a login is finished only once.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) OpenLogin(ctx context.Context, sealed []byte) (*Login, error) {
	var s sealedLogin
	if err := v.unseal(ctx, Record{Name: v.record(loginSeal), Sealed: sealed}, &s); err != nil {
		return nil, err
	}
	z := &authorizer{vault: v, access: Access{Source: s.Source, Profile: s.Profile, Origins: s.Origins}}
	return &Login{State: s.State, TokenURL: s.Client.TokenURL, authorizer: z, server: s.Server, client: s.Client, form: s.Form}, nil
}
