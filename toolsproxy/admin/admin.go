// Package admin makes every change to sources, secrets, policy, tokens, saved scripts, schedules and roles, and has each recorded.
//
// Its exported methods act for a person, and check that person's role: a
// front only says who they are, with [Admin.As]. A script gets only the built-in tools in builtins.go, which do less and ask first.
package admin

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A Store keeps the policy and the tokens.
//
// Deprecated: for use inside dotcall only.
type Store interface {
	Rules(context.Context) ([]toolsproxy.Rule, error)
	PutRule(context.Context, toolsproxy.Rule) error
	DeleteRule(ctx context.Context, pattern string) (found bool, err error)

	Tokens(context.Context) ([]Token, error)
	TokenByHash(ctx context.Context, hash string) (token Token, found bool, err error)
	// AddToken reports false if the name is taken.
	AddToken(ctx context.Context, token Token, hash string) (bool, error)
	// DeleteToken also asks the runs of the token's caller, given by its id, to stop.
	DeleteToken(ctx context.Context, name, caller string) (found bool, err error)

	// Lock holds a name against all processes.
	Lock(ctx context.Context, name string) (unlock func(), err error)
}

// Options are the parts of an [Admin]. All but the last two are required.
//
// Deprecated: for use inside dotcall only.
type Options struct {
	Store   Store
	Catalog *sources.Catalog
	Vault   *credentials.Vault
	Proxy   *toolsproxy.Proxy
	Runs    *runs.Manager
	Logger  *slog.Logger
	// Client returns a new client with no credentials, for a source that is being loaded.
	Client func(sources.Config) *outbound.Client
	// Environ resolves a local program's environment.
	Environ func(context.Context, sources.Config) ([]string, error)
	// Wording words the next step in the warnings that a script gets.
	Wording hint.Wording
	// OnScheduleFailed is told of a schedule's run that didn't complete, in one process only.
	OnScheduleFailed func(runs.Summary)
}

// An Admin makes changes as one actor. It is safe for concurrent use.
type Admin struct {
	opts     Options
	actor    toolsproxy.Actor
	reloader *reloader
	saved    savedStore  // nil if the store keeps no scripts
	people   peopleStore // nil if it keeps no people
	// holder, if set, is whose own secrets and logins it manages in place of the shared ones.
	holder string
}

// New returns an Admin for the owner of the machine, and registers the built-in tools with the proxy.
//
// Deprecated: for use inside dotcall only.
func New(opts Options) *Admin {
	a := &Admin{opts: opts, actor: toolsproxy.Actor{Name: "the owner", Local: true, Wording: opts.Wording}, reloader: &reloader{wanted: map[string]bool{}}}
	a.reloader.ctx, a.reloader.stop = context.WithCancel(context.Background())
	a.saved, _ = opts.Store.(savedStore)
	a.people, _ = opts.Store.(peopleStore)
	forScripts := a.As(toolsproxy.Actor{Name: "a script", Wording: opts.Wording})
	opts.Proxy.Register(append(forScripts.builtins(), forScripts.scriptTools()...)...)
	return a
}

// As returns the Admin of another actor.
func (a *Admin) As(actor toolsproxy.Actor) *Admin {
	other := *a
	other.actor, other.holder = actor, ""
	return &other
}

// asOwner is for a check that must see more than the actor may.
func (a *Admin) asOwner() *Admin { return a.As(toolsproxy.Actor{}) }

// mayChange comes first in every method that changes what everyone shares.
func (a *Admin) mayChange() error { return cmp.Or(a.mayChangeOwn(), a.mayRead()) }

// mayChangeOwn comes first in those with which a member changes what is their own.
func (a *Admin) mayChangeOwn() error {
	if a.actor.Agent != nil {
		return sources.Errorf(sources.DeniedError, "only a person can change dotcall's settings")
	}
	return nil
}

// mayRead guards the settings, which can hold addresses, arguments and names that not everyone should see.
func (a *Admin) mayRead() error {
	if a.isLimited() {
		return toolsproxy.Forbidden("only an admin can see or change sources, policy, secrets and people, and your role is %s", a.actor.Role)
	}
	return nil
}

// isLimited is true of a person who is no admin.
func (a *Admin) isLimited() bool { return a.actor.Person != nil && !a.actor.Is(toolsproxy.AdminRole) }

// manages reports whether the actor may see and change what belongs to a holder.
func (a *Admin) manages(holder string) bool { return !a.isLimited() || holder == a.actor.Holder() }

// ErrNotFound is in the error for a rule, token, script, schedule or person that doesn't exist.
var ErrNotFound = errors.New("not found")
