package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Person is someone who has signed in, was invited or was given a role.
type Person struct {
	// ID is their [toolsproxy.Caller.Holder].
	ID string `json:"id"`
	// Label is what the issuer calls them, such as an email address.
	Label string `json:"label,omitempty"`
	// Given is the role that an admin set. It goes before Claimed, which is the issuer's word at their last sign-in.
	Given   toolsproxy.Role `json:"given,omitempty"`
	Claimed toolsproxy.Role `json:"claimed,omitempty"`
	// Scope is what the issuer allowed them then.
	Scope    toolsproxy.Scope `json:"scope,omitzero"`
	SignedIn time.Time        `json:"signedIn,omitzero"`
	// Removed keeps them out until they are given a role again. No session or link from before RemovedAt ever counts.
	Removed   bool      `json:"removed,omitempty"`
	RemovedAt time.Time `json:"removedAt,omitzero"`
}

// Name is the person's name as a caller.
func (p Person) Name() string { return toolsproxy.NameOf(p.ID) }

// Role is the one that counts.
func (p Person) Role() toolsproxy.Role { return cmp.Or(p.Given, p.Claimed, toolsproxy.MemberRole) }

// A peopleStore is a [Store] that keeps people and the record of changes.
type peopleStore interface {
	People(context.Context) ([]Person, error)
	Person(ctx context.Context, id string) (p Person, found bool, err error)
	// PutPerson also stops the runs of one who is removed.
	PutPerson(context.Context, Person) error
	RotateToken(ctx context.Context, name, hash string) error
	Changes(context.Context, ChangeFilter) ([]toolsproxy.Change, error)
}

var errNoPeopleStore = errors.New("this store keeps no people")

// ErrRemoved is in the error for a person who was removed, or whose token has ended.
var ErrRemoved = errors.New("no longer has access to this dotcall")

func removed(id string) error { return fmt.Errorf("%s %w", toolsproxy.NameOf(id), ErrRemoved) }

// People lists the people by name, but not those who were a token that is gone.
func (a *Admin) People(ctx context.Context) ([]Person, error) {
	if err := a.mayRead(); err != nil || a.people == nil {
		return nil, err
	}
	people, err := a.people.People(ctx)
	return slices.DeleteFunc(people, func(p Person) bool { return p.Removed && isToken(p.ID) }), err
}

func isToken(id string) bool { return strings.HasPrefix(id, "token:") }

// idOf returns the id of the person that a name stands for. A token that belongs to nobody counts as a person of its own.
func (a *Admin) idOf(ctx context.Context, name string) (string, error) {
	const advice = "Give a token's name, oidc:SUBJECT@HOST as the list of runs shows it, or person:NAME for someone who has neither"
	name = toolsproxy.Rule{Caller: name}.Tidy().Caller
	kind, rest, _ := strings.Cut(name, ":")
	switch {
	case name == toolsproxy.Owner || name == "console":
		return toolsproxy.Owner, nil
	case kind == "token":
		token, err := a.token(ctx, rest)
		if errors.Is(err, ErrNotFound) {
			return "", fmt.Errorf("person or %w. %s", err, advice)
		} else if err == nil && token.Person != "" {
			return "", fmt.Errorf("the token %s belongs to %s, and uses their credentials and role. Name them instead", rest, toolsproxy.NameOf(token.Person))
		}
		return token.caller().ID, err
	case len(name) > 600 || strings.ContainsFunc(name, unicode.IsControl):
	case kind == "oidc" && strings.Contains(rest, "@"), kind == "person" && isPlainName(rest), name == "env:DOTCALL_TOKEN":
		return name, nil
	}
	return "", fmt.Errorf("%.80q names no person. %s", name, advice)
}

// activeID is idOf for someone who has not been removed.
func (a *Admin) activeID(ctx context.Context, name string) (string, error) {
	id, err := a.idOf(ctx, name)
	if err == nil {
		_, _, err = a.active(ctx, id)
	}
	return id, err
}

// active returns a person, who may have no row yet, and the caller of their scripts. It fails with [ErrRemoved] for one who is gone.
func (a *Admin) active(ctx context.Context, id string) (p Person, caller toolsproxy.Caller, err error) {
	if a.people != nil {
		if p, _, err = a.people.Person(ctx, id); err != nil {
			return p, caller, err
		}
	}
	p.ID, caller = id, toolsproxy.Caller{Name: id, Person: id, Scope: p.Scope}
	if isToken(id) {
		token, err := a.token(ctx, strings.TrimPrefix(p.Name(), "token:"))
		if err != nil && !errors.Is(err, ErrNotFound) {
			return p, caller, err
		}
		caller = token.caller()
		p.Removed = p.Removed || caller.ID != id || token.hasExpired()
	}
	if p.Removed {
		return p, caller, removed(id)
	}
	if p.Role() == toolsproxy.AdminRole {
		caller.Scope = toolsproxy.Unrestricted(id).Scope
	}
	return p, caller, nil
}

// CheckPerson fails with [ErrRemoved] for a person who may not call any more.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) CheckPerson(ctx context.Context, id string) error {
	_, _, err := a.active(ctx, id)
	return err
}

// ActorOf returns a person who proved who they are at some time, with the role that they have now.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) ActorOf(ctx context.Context, id string, since time.Time) (toolsproxy.Actor, error) {
	p, caller, err := a.active(ctx, id)
	if err == nil && since.Before(p.RemovedAt) {
		err = removed(id)
	}
	return toolsproxy.Actor{Name: cmp.Or(p.Label, p.Name()), Person: &caller, Role: p.Role()}, err
}

// changePerson changes a person's row, or makes it, while no other process does.
func (a *Admin) changePerson(ctx context.Context, id string, change func(*Person) (write context.Context, err error)) error {
	if a.people == nil {
		return errNoPeopleStore
	}
	if id == toolsproxy.Owner {
		return errors.New("local is the owner, who has the server's machine and so can always do everything. Name someone else")
	}
	unlock, err := a.opts.Store.Lock(ctx, "people:")
	if err != nil {
		return err
	}
	defer unlock()
	p, _, err := a.people.Person(ctx, id)
	if err != nil {
		return err
	}
	p.ID = id
	write, err := change(&p)
	if err != nil {
		return err
	}
	return a.people.PutPerson(write, p)
}

// SignIn stores what the issuer has just said of a person: their Label, Claimed role and Scope.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) SignIn(ctx context.Context, said Person) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	return a.changePerson(ctx, said.ID, func(p *Person) (context.Context, error) {
		if p.Removed {
			return nil, removed(p.ID)
		}
		was := p.Role()
		p.Label, p.Claimed, p.Scope, p.SignedIn = said.Label, said.Claimed, said.Scope, time.Now().UTC()
		if p.Role() == was {
			return ctx, nil
		}
		issuer := a.As(toolsproxy.Actor{Name: "the issuer", Person: &toolsproxy.Caller{Name: p.ID}})
		return issuer.changing(ctx, "set", "role", p.Name(), string(p.Role()), "by a claim"), nil
	})
}

// Invite returns the id of the person with a name, for a link that signs them in.
//
// Deprecated: for use inside dotcall only.
func (a *Admin) Invite(ctx context.Context, name string) (id string, err error) {
	if err := a.mayChange(); err != nil {
		return "", err
	}
	if id, err = a.activeID(ctx, name); err != nil {
		return "", err
	}
	return id, a.changePerson(ctx, id, func(p *Person) (context.Context, error) {
		return a.changing(ctx, "invite", "person", p.Name()), nil
	})
}

// SetRole gives a person a role, and lets them in again if they were removed. With none, the issuer's claim counts again.
func (a *Admin) SetRole(ctx context.Context, name string, role toolsproxy.Role) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	if role != "" && !role.Covers(toolsproxy.MemberRole) {
		return fmt.Errorf("%.40q is not a role: use member, approver or admin", role)
	}
	id, err := a.idOf(ctx, name)
	if err != nil {
		return err
	}
	return a.changePerson(ctx, id, func(p *Person) (context.Context, error) {
		p.Given, p.Removed = role, false
		return a.changing(ctx, "set", "role", p.Name(), cmp.Or(string(role), "left to the issuer")), nil
	})
}

// RemovePerson shuts a person out, and stops their runs. It revokes their tokens, pauses their schedules and deletes their credentials.
func (a *Admin) RemovePerson(ctx context.Context, name string) error {
	if err := a.mayChange(); err != nil {
		return err
	}
	id, err := a.idOf(ctx, name)
	switch {
	case err != nil:
		return err
	case isToken(id):
		return a.RevokeToken(ctx, strings.TrimPrefix(toolsproxy.NameOf(id), "token:"))
	case strings.HasPrefix(id, "env:"):
		return errors.New("this caller is the token in the server's environment, and no row can shut it out. Change or unset that")
	}
	if err := a.checkKnown(ctx, id); err != nil {
		return err
	}
	if err := a.shutOut(ctx, id); err != nil {
		return err
	}
	return a.endBelongings(ctx, id)
}

// checkKnown keeps a mistyped name from passing for a removal.
func (a *Admin) checkKnown(ctx context.Context, id string) error {
	people, peopleErr := a.People(ctx)
	tokens, tokensErr := a.Tokens(ctx)
	secrets, secretsErr := a.managing(id).ListSecrets(ctx)
	ran, err := a.opts.Runs.List(ctx, runs.Filter{Holder: id, Limit: 1})
	known := len(secrets)+len(ran) > 0 || slices.ContainsFunc(people, func(p Person) bool { return p.ID == id }) || slices.ContainsFunc(tokens, func(t Token) bool { return t.Person == id })
	if err := cmp.Or(peopleErr, tokensErr, secretsErr, err); err != nil || known {
		return err
	}
	return hint.With(fmt.Errorf("%s has no role, token, key or run, so nobody was removed. Check the spelling", id), hint.List, "person")
}

func (a *Admin) shutOut(ctx context.Context, id string) error {
	return a.changePerson(ctx, id, func(p *Person) (context.Context, error) {
		p.Removed, p.RemovedAt, p.Given, p.Claimed = true, time.Now().UTC(), "", ""
		return a.changing(ctx, "remove", "person", p.Name()), nil
	})
}

// endBelongings follows a person's removal. Their tokens and schedules are dead already, since each use checks the person.
func (a *Admin) endBelongings(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	tokens, err := a.opts.Store.Tokens(ctx)
	for _, token := range tokens {
		if token.Person == id {
			err = errors.Join(err, a.deleteToken(ctx, token))
		}
	}
	schedules, listErr := a.Schedules(ctx)
	for _, s := range schedules {
		if s.Person == id {
			err = errors.Join(err, a.PauseSchedule(ctx, s.Name, true))
		}
	}
	own := a.managing(id)
	if err := errors.Join(err, listErr, a.opts.Vault.Erase(own.changing(ctx, "remove", "secret", "(their own)"), id)); err != nil {
		return hint.With(fmt.Errorf("%s is shut out, but not all that was theirs could be removed: %w", toolsproxy.NameOf(id), err), hint.List, "token")
	}
	return nil
}

// mayName keeps a member from giving a token or a schedule a name that a rule was written for.
func (a *Admin) mayName(ctx context.Context, caller string) error {
	if !a.isLimited() {
		return nil
	}
	rules, err := a.opts.Store.Rules(ctx)
	if slices.ContainsFunc(rules, func(r toolsproxy.Rule) bool { return r.Caller == caller }) {
		return fmt.Errorf("a rule is written for the name %s, so only an admin can use it. Pick another", caller)
	}
	return err
}

// maxOwn is how many tokens a member may have, and how many schedules. Each is a caller with a quota of its own.
const maxOwn = 20
