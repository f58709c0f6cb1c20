package credentials

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"maps"
	"net/url"
	"strings"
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
func (v *Vault) StartLogin(ctx context.Context, a Access, location, redirectURL string) (_ *Login, err error) {
	if redirectURL == "" {
		return nil, errorf("a login needs an address for the browser to come back to")
	}
	l := &Login{State: rand.Text(), authorizer: &authorizer{vault: v, access: a}}
	if l.server, l.client, err = l.authorizer.prepareLogin(ctx, location, redirectURL); err != nil {
		return nil, err
	}
	page, err := url.Parse(l.server.AuthorizationURL)
	if err != nil {
		return nil, err
	}
	// The endpoint keeps its own parameters, such as an audience, but not a second redirect_uri or state.
	verifier, scopes := oauth2.GenerateVerifier(), l.client.asked()
	query := refreshParams(page, scopes)
	maps.Copy(query, page.Query())
	l.client.addParams(query)
	maps.Copy(query, url.Values{
		"response_type": {"code"}, "client_id": {l.client.ID}, "redirect_uri": {redirectURL}, "state": {l.State},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	})
	if len(scopes) > 0 {
		query.Set("scope", strings.Join(scopes, " "))
	}
	page.RawQuery = query.Encode()
	l.URL, l.TokenURL = page.String(), l.client.TokenURL
	l.form = url.Values{"grant_type": {"authorization_code"}, "redirect_uri": {redirectURL}, "code_verifier": {verifier}}
	return l, nil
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
	g, err := z.requestToken(ctx, &l.client, l.form)
	if err != nil {
		return err
	}
	return z.saveLogin(ctx, g)
}

func (z *authorizer) saveLogin(ctx context.Context, g grant) error {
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
