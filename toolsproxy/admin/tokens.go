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
	// Person, if set, is the id of the person whose credentials it uses, and who sees its runs.
	Person string `json:"person,omitempty"`
	// SelfMade says that they made it themselves, so it may do no more than they may now.
	SelfMade bool      `json:"selfMade,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
}

// caller has the time of creation in its id, so a token that is made again under its name is another caller.
func (t Token) caller() toolsproxy.Caller {
	name := "token:" + t.Name
	return toolsproxy.Caller{Name: name, ID: name + "#" + strconv.FormatInt(t.Created.UnixNano(), 36), Since: t.Created, Expires: t.Expires, Person: t.Person, Scope: t.Scope}
}

func (t Token) hasExpired() bool { return !t.Expires.IsZero() && time.Now().After(t.Expires) }

// ErrBadToken is the error for a token that is unknown, revoked or expired.
var ErrBadToken = errors.New("the token is unknown, revoked or expired")

// A token has 260 random bits, so a fast hash is enough.
func hashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func isPlainName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@"
	return name != "" && len(name) <= 64 && strings.Trim(name, allowed) == ""
}

func newSecret() string { return "dc_" + strings.ToLower(rand.Text()+rand.Text()) }

// CreateToken stores a token and returns its value, which can't be had again.
// Its Person is given by name. One that a signed-in person makes is their own, unless an admin names another.
func (a *Admin) CreateToken(ctx context.Context, token Token) (string, error) {
	if err := a.mayChangeOwn(); err != nil {
		return "", err
	}
	token.When = strings.TrimSpace(token.When)
	if err := cmp.Or(token.check(), a.settleOwner(ctx, &token)); err != nil {
		return "", err
	}
	secret, detail := newSecret(), ""
	if token.Created = time.Now().UTC(); token.Person != "" {
		detail = "for " + toolsproxy.NameOf(token.Person)
	}
	added, err := a.opts.Store.AddToken(a.changing(ctx, "create", "token", token.Name, detail), token, hashToken(secret))
	if err != nil {
		return "", err
	}
	if !added {
		return "", hint.With(fmt.Errorf("there is already a token named %s. Pick another name, or revoke it first", token.Name), hint.RevokeToken, token.Name)
	}
	return secret, nil
}

func (t Token) check() (err error) {
	if !isPlainName(t.Name) {
		return fmt.Errorf("%q can't name a token: use up to 64 letters, digits and . _ - @", t.Name)
	}
	for _, pattern := range t.Patterns {
		err = cmp.Or(err, policy.CheckPattern(pattern))
	}
	if err == nil && t.When != "" {
		_, err = condition.Compile(t.When)
	}
	return err
}

// settleOwner turns a new token's Person into an id. A member's token may do no more than they may.
func (a *Admin) settleOwner(ctx context.Context, token *Token) (err error) {
	if token.Person != "" {
		if token.Person, err = a.activeID(ctx, token.Person); a.isLimited() && (err != nil || token.Person != a.actor.Holder()) {
			return toolsproxy.Forbidden("only an admin can make a token for someone else")
		}
	} else if a.actor.Person != nil {
		token.Person = a.actor.Holder()
	}
	token.SelfMade = a.actor.Person != nil && token.Person == a.actor.Holder()
	if err != nil || !a.isLimited() {
		return err
	}
	own, err := a.Tokens(ctx)
	switch person := a.actor.Person; {
	case len(person.Patterns) > 0 || person.When != "":
		return toolsproxy.Forbidden("you are signed in as a token with a scope, so only an admin can make you another")
	case person.ReadOnly && !token.ReadOnly:
		return toolsproxy.Forbidden("you may only read, so your token must be read-only too")
	case token.AddSources && !person.AddSources, token.SaveRules && !person.SaveRules:
		return toolsproxy.Forbidden("only an admin can make a token that adds sources or saves rules")
	case len(own) >= maxOwn:
		return fmt.Errorf("you have %d tokens, which is the most. Revoke one first", len(own))
	}
	return cmp.Or(err, a.mayName(ctx, "token:"+token.Name))
}

// Tokens lists the tokens by name. A member gets their own.
func (a *Admin) Tokens(ctx context.Context) ([]Token, error) {
	tokens, err := a.opts.Store.Tokens(ctx)
	return slices.DeleteFunc(tokens, func(t Token) bool { return !a.manages(t.caller().Holder()) }), err
}

// token finds anyone's.
func (a *Admin) token(ctx context.Context, name string) (Token, error) {
	tokens, err := a.opts.Store.Tokens(ctx)
	if i := slices.IndexFunc(tokens, func(t Token) bool { return t.Name == name }); i >= 0 {
		return tokens[i], nil
	}
	return Token{}, cmp.Or(err, hint.With(fmt.Errorf("token %.80q: %w", name, ErrNotFound), hint.List, "token"))
}

// Caller returns the caller of a name, to check what it may do. Only a stored token's scope is known, so any other is unrestricted.
func (a *Admin) Caller(ctx context.Context, name string) (toolsproxy.Caller, error) {
	name = toolsproxy.Rule{Caller: name}.Tidy().Caller
	if err := a.mayRead(); err != nil || !isToken(name) {
		return toolsproxy.Unrestricted(name), err
	}
	token, err := a.token(ctx, strings.TrimPrefix(name, "token:"))
	if err == nil && token.Person != "" {
		return a.ownedCaller(ctx, token)
	}
	return token.caller(), err
}

// withToken changes a token of the actor's while no other process does.
func (a *Admin) withToken(ctx context.Context, name string, change func(Token) error) error {
	if err := a.mayChangeOwn(); err != nil {
		return err
	}
	unlock, err := a.opts.Store.Lock(ctx, "tokens:")
	if err != nil {
		return err
	}
	defer unlock()
	token, err := a.token(ctx, name)
	if err != nil {
		return err
	}
	if !a.manages(token.caller().Holder()) {
		return toolsproxy.Forbidden("the token %s is not yours, so only an admin can change it", name)
	}
	return change(token)
}

// RotateToken gives a token a new value, and ends the old one. It stays the same caller, with its runs and credentials.
func (a *Admin) RotateToken(ctx context.Context, name string) (secret string, err error) {
	secret = newSecret()
	err = a.withToken(ctx, name, func(token Token) error {
		if a.people == nil {
			return errNoPeopleStore
		}
		if token.hasExpired() {
			return hint.With(fmt.Errorf("the token %s has expired, and a new value would be expired too. Revoke it, and make another", name), hint.RevokeToken, name)
		}
		return a.people.RotateToken(a.changing(ctx, "rotate", "token", name), name, hashToken(secret))
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// RevokeToken ends a token, and stops the runs that it started. One that belongs to nobody is a person of its own, and is removed like one.
func (a *Admin) RevokeToken(ctx context.Context, name string) error {
	return a.withToken(ctx, name, func(token Token) error {
		if err := a.deleteToken(ctx, token); err != nil || token.Person != "" || a.people == nil {
			return err
		}
		id := token.caller().ID
		_, wasInvited, err := a.people.Person(ctx, id)
		if wasInvited {
			err = a.shutOut(ctx, id)
		}
		return errors.Join(err, a.endBelongings(ctx, id))
	})
}

func (a *Admin) deleteToken(ctx context.Context, token Token) error {
	_, err := a.opts.Store.DeleteToken(a.changing(ctx, "revoke", "token", token.Name), token.Name, token.caller().ID)
	return err
}

// Authenticate returns the caller that a token stands for.
func (a *Admin) Authenticate(ctx context.Context, secret string) (toolsproxy.Caller, error) {
	token, found, err := a.opts.Store.TokenByHash(ctx, hashToken(secret))
	caller := token.caller()
	if err == nil && token.Person != "" {
		caller, err = a.ownedCaller(ctx, token)
	}
	switch {
	case errors.Is(err, ErrRemoved), err == nil && (!found || token.hasExpired()):
		return toolsproxy.Caller{}, ErrBadToken
	case err != nil:
		return toolsproxy.Caller{}, err
	}
	return caller, nil
}

// ownedCaller returns the caller of a token that belongs to a person.
func (a *Admin) ownedCaller(ctx context.Context, token Token) (toolsproxy.Caller, error) {
	caller := token.caller()
	p, theirs, err := a.active(ctx, token.Person)
	if token.SelfMade && p.Role() != toolsproxy.AdminRole {
		caller.NamedByMember = true
		caller.ReadOnly, caller.AddSources, caller.SaveRules = caller.ReadOnly || theirs.ReadOnly, caller.AddSources && theirs.AddSources, caller.SaveRules && theirs.SaveRules
	}
	return caller, err
}
