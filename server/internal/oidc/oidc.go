// Package oidc accepts the JWTs of one issuer as callers, and signs its users in to the console.
//
// For a caller it only reads the issuer's metadata and keys, and
// sends it nothing of the caller's. The keys are fetched on first need, so an
// issuer that is down keeps out its own users and nobody else.
package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy"
)

// The scopes that widen what a caller may do. Without any, it only reads.
const (
	scopeWrite   = "dotcall:write"
	scopeSources = "dotcall:sources"
	scopeRules   = "dotcall:rules"
)

func scopes() []string { return []string{scopeWrite, scopeSources, scopeRules} }

// ErrUnavailable is in the error for a token that couldn't be checked. Any other error refuses it.
var ErrUnavailable = errors.New("the issuer's keys can't be fetched")

// Options configure a [Verifier].
type Options struct {
	Issuer, Audience string
	// Grant lists the scopes that every caller has, whatever its token says.
	Grant []string
	// ClientID, if set, is the console's at the issuer. A public client has no ClientSecret.
	ClientID, ClientSecret string
	// RoleClaim is the claim that holds a person's roles, with a dot before each nested name.
	RoleClaim string
	// Client reaches the issuer.
	Client *outbound.Client
}

// A Verifier is safe for concurrent use.
type Verifier struct {
	opts Options
	host string
	keys *keyCache
}

// New checks the options. It sends no request.
func New(opts Options) (*Verifier, error) {
	if opts.Issuer == "" || opts.Audience == "" {
		return nil, errors.New("--oidc-issuer and --oidc-audience go together: without an audience, a token for any other service would open this one")
	}
	if opts.ClientID == "" && opts.ClientSecret+opts.RoleClaim != "" {
		return nil, errors.New("DOTCALL_OIDC_CLIENT_SECRET and --oidc-role-claim are for signing in to the console, which needs --oidc-client-id")
	}
	issuer, err := secureURL(opts.Issuer)
	if err != nil {
		return nil, fmt.Errorf("--oidc-issuer: %w", err)
	}
	for _, scope := range opts.Grant {
		if !slices.Contains(scopes(), scope) {
			return nil, fmt.Errorf("--oidc-grant is %q: use %s", scope, strings.Join(scopes(), ", "))
		}
	}
	return &Verifier{opts: opts, host: issuer.Host, keys: &keyCache{issuer: opts.Issuer, issuerURL: issuer, client: opts.Client}}, nil
}

// Wanted lists the scopes that a client should ask the issuer for. There are
// none once the operator grants by flag, since the issuer may not know them.
func (v *Verifier) Wanted() []string {
	if len(v.opts.Grant) > 0 {
		return nil
	}
	return scopes()
}

// secureURL refuses plain HTTP across a network, where anyone on the way could swap the keys.
func secureURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err == nil && u.Hostname() != "" && u.User == nil {
		addr, _ := netip.ParseAddr(u.Hostname())
		if u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || u.Hostname() == "localhost") {
			return u, nil
		}
	}
	return nil, fmt.Errorf("%q is not an https URL like https://login.example.com; http is accepted on loopback only", text)
}

type claims struct {
	jwt.Claims
	// Issuers differ in where they put what a token may do.
	Scope       words `json:"scope"`
	Scp         words `json:"scp"`
	Roles       words `json:"roles"`
	Permissions words `json:"permissions"`

	all map[string]json.RawMessage
}

// words is a list, or one string with spaces. Any other shape grants nothing.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*w = strings.Fields(text)
	} else if json.Unmarshal(data, (*[]string)(w)) != nil {
		*w = nil
	}
	return nil
}

// Caller returns who a token stands for.
func (v *Verifier) Caller(ctx context.Context, raw string) (toolsproxy.Caller, error) {
	c, err := v.verify(ctx, raw, v.opts.Audience)
	if err != nil {
		return toolsproxy.Caller{}, err
	}
	return v.callerOf(c), nil
}

func (v *Verifier) verify(ctx context.Context, raw, audience string) (*claims, error) {
	c, err := v.signedClaims(ctx, raw)
	if err != nil {
		return nil, err
	}
	return c, v.check(c, audience)
}

func (v *Verifier) callerOf(c *claims) toolsproxy.Caller {
	name, granted := "oidc:"+c.Subject+"@"+v.host, slices.Concat(v.opts.Grant, c.Scope, c.Scp, c.Roles, c.Permissions)
	return toolsproxy.Caller{Name: name, Person: name, Scope: toolsproxy.Scope{
		ReadOnly:   !slices.Contains(granted, scopeWrite),
		AddSources: slices.Contains(granted, scopeSources),
		SaveRules:  slices.Contains(granted, scopeRules),
	}}
}

func (v *Verifier) signedClaims(ctx context.Context, raw string) (*claims, error) {
	token, err := jwt.ParseSigned(raw, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil {
		return nil, errors.New("the token is not a JWT signed with a public-key algorithm")
	}
	var c claims
	header := token.Headers[0]
	err = v.keys.find(ctx, func(key jose.JSONWebKey) bool {
		return (header.KeyID == "" || header.KeyID == key.KeyID) && (key.Algorithm == "" || key.Algorithm == header.Algorithm) &&
			token.Claims(key.Key, &c, &c.all) == nil
	})
	return &c, err
}

func (v *Verifier) check(c *claims, audience string) error {
	const leeway, maxSubject = 30 * time.Second, 255
	if c.Expiry == nil {
		return errors.New("the token has no expiry")
	}
	if c.Subject == "" || len(c.Subject) > maxSubject || strings.ContainsFunc(c.Subject, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return errors.New("the token has no usable subject")
	}
	err := c.ValidateWithLeeway(jwt.Expected{Issuer: v.opts.Issuer, AnyAudience: jwt.Audience{audience}}, leeway)
	switch {
	case errors.Is(err, jwt.ErrInvalidIssuer):
		return fmt.Errorf("the token's issuer is not %s", v.opts.Issuer)
	case errors.Is(err, jwt.ErrInvalidAudience):
		return fmt.Errorf("the token's audience is not %s", audience)
	case errors.Is(err, jwt.ErrExpired):
		return errors.New("the token has expired")
	case err != nil:
		return errors.New("the token is not valid yet")
	}
	return nil
}
