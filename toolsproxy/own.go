package toolsproxy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

func (t target) isPerCaller() bool { return t.entry != nil && t.entry.Config.PerCaller }

// useOwn points a target at the caller's own session with a per-caller source. It comes
// before any question, so that nobody approves a call that can't be made.
func (c *call) useOwn(ctx context.Context, t *target) error {
	if !t.isPerCaller() {
		return nil
	}
	holder := c.session.Caller.Holder()
	source, done, err := t.entry.OpenFor(ctx, holder)
	if missing, ok := errors.AsType[*credentials.Error](err); ok {
		return sources.Errorf(sources.AuthError, "%s is called with each person's own account, and %s has not connected one: %s", t.namespace, NameOf(holder), missing.Message)
	}
	if err == nil {
		t.source, c.releases = source, append(c.releases, done)
	}
	return err
}

func (c *call) releaseOwn() {
	for _, done := range c.releases {
		done()
	}
}

// offerConnecting makes the failure of a caller's own credentials say how to connect, in place of how to mend the shared ones.
func (c *call) offerConnecting(ctx context.Context, err error) error {
	if err == nil || !c.target.isPerCaller() {
		return err
	}
	failure, config, holder := *Classify(err), c.target.entry.Config, c.session.Caller.Holder()
	if failure.Name != sources.AuthError && failure.Status != http.StatusUnauthorized {
		return err
	}
	failure.ConnectURL = c.session.proxy.connectURL(ctx, holder, config.Namespace)
	failure.Hint = hint.Hint{Code: hint.Connect, Name: config.Namespace, URL: failure.ConnectURL, Caller: NameOf(holder)}
	if secrets := config.OwnSecrets(); len(secrets) > 0 {
		failure.Hint.Secret = secrets[0]
	}
	// A script may catch the error, and the person must still hear of it.
	if failure.ConnectURL != "" {
		c.warn(fmt.Sprintf("to use %s, %s connects their own account at %s", config.Namespace, NameOf(holder), failure.ConnectURL))
	}
	return &failure
}

// ConnectMark ends a connect link. It says whom the link is for, and lets nobody do anything.
//
// Deprecated: for use inside dotcall only.
func ConnectMark(holder string) string {
	sum := sha256.Sum256([]byte("connect\x00" + holder))
	return fmt.Sprintf("%x", sum[:10])
}

// A consoleStore is a [RuleStore] that knows the origin of a console that is up, if there is one.
type consoleStore interface {
	ConsoleURL(context.Context) (string, error)
}

// connectURL returns "" if no console is up.
func (p *Proxy) connectURL(ctx context.Context, holder, namespace string) string {
	store, ok := p.opts.Rules.(consoleStore)
	if !ok {
		return ""
	}
	origin, _ := store.ConsoleURL(ctx) // the hint has another way
	if origin == "" {
		return ""
	}
	return origin + "/connections/" + namespace + "/" + ConnectMark(holder)
}

// ConnectsTo returns the source for which a URL is the caller's connect link, or "". A script can throw any URL.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) ConnectsTo(ctx context.Context, caller Caller, url string) string {
	v, err := p.recent(ctx)
	if err != nil || url == "" {
		return ""
	}
	i := slices.IndexFunc(v.Entries, func(e *sources.Entry) bool {
		return e.Config.PerCaller && url == p.connectURL(ctx, caller.Holder(), e.Config.Namespace)
	})
	if i < 0 {
		return ""
	}
	return v.Entries[i].Config.Namespace
}
