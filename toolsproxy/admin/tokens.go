package admin

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// A Token lets an agent use the HTTP server. Only its hash is stored.
type Token struct {
	Name string `json:"name"`
	toolsproxy.Scope
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

// caller has the time of creation in its id, so a token that is made again under its name is another caller.
func (t Token) caller() toolsproxy.Caller {
	name := "token:" + t.Name
	return toolsproxy.Caller{Name: name, ID: name + "#" + strconv.FormatInt(t.Created.UnixNano(), 36), Since: t.Created, Expires: t.Expires, Scope: t.Scope}
}

// ErrBadToken is the error for a token that is unknown, revoked or expired.
var ErrBadToken = errors.New("the token is unknown, revoked or expired")

// A token has 260 random bits, so a fast hash is enough.
func hashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CreateToken stores a token and returns its value, which can't be had again.
func (a *Admin) CreateToken(ctx context.Context, token Token) (string, error) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"
	if err := a.mayChange(); err != nil {
		return "", err
	}
	if token.Name == "" || len(token.Name) > 64 || strings.Trim(token.Name, allowed) != "" {
		return "", fmt.Errorf("%q can't name a token: use up to 64 letters, digits and . _ - @", token.Name)
	}
	for _, pattern := range token.Patterns {
		if err := policy.CheckPattern(pattern); err != nil {
			return "", err
		}
	}
	token.When = strings.TrimSpace(token.When)
	if token.When != "" {
		if _, err := condition.Compile(token.When); err != nil {
			return "", err
		}
	}
	secret := "dc_" + strings.ToLower(rand.Text()+rand.Text())
	token.Created = time.Now().UTC()
	added, err := a.opts.Store.AddToken(ctx, token, hashToken(secret))
	if err != nil {
		return "", err
	}
	if !added {
		return "", hint.With(fmt.Errorf("there is already a token named %s. Pick another name, or revoke it first", token.Name), hint.RevokeToken, token.Name)
	}
	return secret, nil
}

// Tokens lists the tokens by name.
func (a *Admin) Tokens(ctx context.Context) ([]Token, error) { return a.opts.Store.Tokens(ctx) }

// Caller returns the caller of a name, to check what it may do. Only a stored token's scope is known, so any other is unrestricted.
func (a *Admin) Caller(ctx context.Context, name string) (toolsproxy.Caller, error) {
	name = toolsproxy.Rule{Caller: name}.Tidy().Caller
	if !strings.HasPrefix(name, "token:") {
		return toolsproxy.Unrestricted(name), nil
	}
	tokens, err := a.Tokens(ctx)
	if i := slices.IndexFunc(tokens, func(t Token) bool { return t.caller().Name == name }); i >= 0 {
		return tokens[i].caller(), nil
	}
	return toolsproxy.Caller{}, cmp.Or(err, hint.With(fmt.Errorf("caller %q: %w", name, ErrNotFound), hint.List, "token"))
}

// RevokeToken ends a token, and stops the runs that it started.
func (a *Admin) RevokeToken(ctx context.Context, name string) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	unlock, err := a.opts.Store.Lock(ctx, "tokens:")
	if err != nil {
		return err
	}
	defer unlock()
	tokens, err := a.Tokens(ctx)
	found := false
	if i := slices.IndexFunc(tokens, func(t Token) bool { return t.Name == name }); i >= 0 {
		found, err = a.opts.Store.DeleteToken(ctx, name, tokens[i].caller().ID)
	}
	if err == nil && !found {
		return hint.With(fmt.Errorf("token %q: %w", name, ErrNotFound), hint.List, "token")
	}
	return err
}

// Authenticate returns the caller that a token stands for.
func (a *Admin) Authenticate(ctx context.Context, secret string) (toolsproxy.Caller, error) {
	token, found, err := a.opts.Store.TokenByHash(ctx, hashToken(secret))
	if err != nil {
		return toolsproxy.Caller{}, err
	}
	if !found || !token.Expires.IsZero() && time.Now().After(token.Expires) {
		return toolsproxy.Caller{}, ErrBadToken
	}
	return token.caller(), nil
}
