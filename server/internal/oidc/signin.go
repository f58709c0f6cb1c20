package oidc

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// A sign-in keeps nothing on the server, so any replica can finish it, and a stranger can't fill the
// database by starting many. The browser holds one secret, which is the PKCE verifier and gives the state and the nonce.

func derive(purpose, secret string) string {
	return oauth2.S256ChallengeFromVerifier(purpose + " " + secret)
}

func (v *Verifier) config(ctx context.Context, redirectURL string) (*oauth2.Config, metadata, error) {
	about, err := v.keys.metadata(ctx)
	if err != nil {
		return nil, about, err
	}
	for _, endpoint := range []string{about.Authorization, about.Token} {
		if _, err := secureURL(endpoint); err != nil {
			return nil, about, fmt.Errorf("the issuer's endpoint for signing in: %w", err)
		}
	}
	// Some issuers refuse a scope that they don't know.
	known := slices.DeleteFunc(append([]string{"profile", "email"}, v.Wanted()...), func(scope string) bool { return !slices.Contains(about.Scopes, scope) })
	config := &oauth2.Config{
		ClientID: v.opts.ClientID, ClientSecret: v.opts.ClientSecret, RedirectURL: redirectURL, Scopes: append([]string{"openid"}, known...),
		Endpoint: oauth2.Endpoint{AuthURL: about.Authorization, TokenURL: about.Token},
	}
	if config.ClientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, about, nil
}

// StartSignIn returns the issuer's page for a browser, and the secret that the browser must bring back.
func (v *Verifier) StartSignIn(ctx context.Context, redirectURL string) (page, secret string, err error) {
	config, _, err := v.config(ctx, redirectURL)
	if err != nil {
		return "", "", err
	}
	secret = oauth2.GenerateVerifier()
	return config.AuthCodeURL(derive("state", secret), oauth2.S256ChallengeOption(secret), oauth2.SetAuthURLParam("nonce", derive("nonce", secret))), secret, nil
}

// FinishSignIn takes the query with which the browser came back, and returns who the issuer says it is.
func (v *Verifier) FinishSignIn(ctx context.Context, redirectURL, secret string, query url.Values) (person admin.Person, err error) {
	switch {
	case secret == "" || subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(derive("state", secret))) != 1:
		return person, errors.New("this browser didn't start this sign-in, or took too long. Start again")
	case query.Has("iss") && query.Get("iss") != v.opts.Issuer:
		return person, fmt.Errorf("the answer is not from %s", v.opts.Issuer)
	case query.Has("error"):
		return person, fmt.Errorf("the issuer refused: %.200s", cmp.Or(query.Get("error_description"), query.Get("error")))
	}
	config, about, err := v.config(ctx, redirectURL)
	if err != nil {
		return person, err
	}
	ctx, cancel := context.WithTimeout(ctx, 4*fetchTime)
	defer cancel()
	token, err := config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, v.opts.Client.HTTPClient()), query.Get("code"), oauth2.VerifierOption(secret))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text would quote the whole answer
		return person, fmt.Errorf("the issuer gave no token (status %d, %.80q). Start again, and if it lasts, check the client's id and secret", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return person, err
	}
	raw, _ := token.Extra("id_token").(string)
	identity, err := v.verify(ctx, raw, v.opts.ClientID)
	if err != nil {
		return person, fmt.Errorf("the issuer's ID token can't be used: %w", err)
	}
	if identity.text("nonce") != derive("nonce", secret) || cmp.Or(identity.text("azp"), v.opts.ClientID) != v.opts.ClientID {
		return person, errors.New("the issuer's ID token is for another sign-in. Start again")
	}
	if err := v.addUserInfo(ctx, about, token, identity); err != nil {
		return person, err
	}
	return v.personOf(ctx, identity, token), nil
}

// addUserInfo fills in the claims that an issuer leaves out of its ID tokens.
func (v *Verifier) addUserInfo(ctx context.Context, about metadata, token *oauth2.Token, identity *claims) error {
	location, err := secureURL(about.UserInfo)
	if err != nil || identity.label() != "" && identity.role(v.opts.RoleClaim) != "" {
		return nil //nolint:nilerr // an issuer need not have this endpoint
	}
	header := http.Header{"Accept": {"application/json"}, "Authorization": {"Bearer " + token.AccessToken}}
	resp, err := v.opts.Client.Do(ctx, outbound.Request{Method: http.MethodGet, URL: location, Header: header, Safe: true})
	if err != nil {
		return fmt.Errorf("asking the issuer for your role: %w", err)
	}
	if resp.Status >= http.StatusInternalServerError {
		return fmt.Errorf("the issuer answered %d when asked for your role. Try again shortly", resp.Status)
	}
	// It refuses an access token that is meant for another audience, and then the tokens are all there is.
	more := claims{}
	if resp.Status == http.StatusOK && json.Unmarshal(resp.Body, &more.all) == nil && more.text("sub") == identity.Subject {
		maps.Copy(more.all, identity.all)
		identity.all = more.all
	}
	return nil
}

// personOf goes by the access token where that would open /mcp, since some issuers give each audience its own subject.
func (v *Verifier) personOf(ctx context.Context, identity *claims, token *oauth2.Token) admin.Person {
	role := identity.role(v.opts.RoleClaim)
	access, err := v.verify(ctx, token.AccessToken, v.opts.Audience)
	if err != nil {
		granted, _ := token.Extra("scope").(string)
		access = identity
		access.Scope = strings.Fields(granted)
	}
	if other := access.role(v.opts.RoleClaim); !role.Covers(other) {
		role = other
	}
	caller := v.callerOf(access)
	return admin.Person{ID: caller.Person, Label: identity.label(), Claimed: role, Scope: caller.Scope}
}

func (c *claims) text(name string) (text string) {
	_ = json.Unmarshal(c.all[name], &text) // any other shape counts as absent
	return text
}

func (c *claims) label() string {
	return toolsproxy.Visible(fmt.Sprintf("%.100s", cmp.Or(c.text("email"), c.text("preferred_username"), c.text("name"))))
}

// role reads a claim by its whole name, which may be a URL, or else by its path.
func (c *claims) role(claim string) toolsproxy.Role {
	claim = cmp.Or(claim, "roles")
	value, found := c.all[claim]
	if !found {
		object := c.all
		for name := range strings.SplitSeq(claim, ".") {
			value, object = object[name], nil
			_ = json.Unmarshal(value, &object) // the last is no object
		}
	}
	var held words
	_ = json.Unmarshal(value, &held) // an absent claim gives no role
	for _, role := range []toolsproxy.Role{toolsproxy.AdminRole, toolsproxy.ApproverRole} {
		if slices.Contains(held, "dotcall:"+string(role)) {
			return role
		}
	}
	return ""
}
