package credentials

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
)

const renewalTimeout = 2 * time.Minute

// A grant is an OAuth token and all that it takes to get the next one. It
// relies on nothing in the source's profile, which may have changed since.
type grant struct {
	Client  client    `json:"client"`
	Access  string    `json:"access,omitempty"` // empty once the server has ended the grant
	Refresh string    `json:"refresh,omitempty"`
	Expiry  time.Time `json:"expiry,omitzero"`
	RenewAt time.Time `json:"renewAt,omitzero"`
	// Began is when a person logged in. A renewal keeps it.
	Began time.Time `json:"began,omitzero"`
}

func (g grant) lastsUntil(t time.Time) bool {
	return g.Access != "" && (t.IsZero() || time.Now().Before(t))
}

func (v *Vault) loginRecord(source string) string { return v.record("login:" + source) }
func (v *Vault) tokenRecord(source string) string { return v.record("token:" + source) }

// HasLogin reports whether OAuth tokens are stored for a source.
func (v *Vault) HasLogin(ctx context.Context, source string) (bool, error) {
	for _, name := range []string{v.loginRecord(source), v.tokenRecord(source)} {
		if _, found, err := v.opts.Store.Secret(ctx, name); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Logout drops a source's OAuth tokens. It is not an error if there are none.
func (v *Vault) Logout(ctx context.Context, source string) error {
	return cmp.Or(v.drop(ctx, v.loginRecord(source)), v.drop(ctx, v.tokenRecord(source)))
}

// drop deletes a record if it is there. The lock keeps a renewal that is under way from bringing it back.
func (v *Vault) drop(ctx context.Context, record string) error {
	defer v.Forget()
	return v.locked(ctx, record, func() error {
		v.unsaved.Delete(record)
		if _, ok, err := v.opts.Store.Secret(ctx, record); err != nil || !ok {
			return err
		}
		return v.opts.Store.DeleteSecret(ctx, record)
	})
}

// oauth returns the profile's OAuth entry, or the zero Auth.
func (p Profile) oauth() Auth {
	if i := slices.IndexFunc(p.Auth, func(a Auth) bool { return a.Type == "oauth2" }); i >= 0 {
		return p.Auth[i]
	}
	return Auth{}
}

// takesToken is false for a profile that has another use for the Authorization header.
func (p Profile) takesToken() bool {
	return p.oauth().Type != "" || !p.Fills("header", "Authorization")
}

// A slot is where the token for one source and origin is kept.
type slot struct {
	record string
	origin string
	auth   Auth
	// fresh is the client to start from under client credentials. It is nil for a login.
	fresh *client
}

// fits reports whether a stored grant is for this slot, and not left over from other auth or another origin.
func (s slot) fits(g *opened[grant]) bool {
	if g == nil {
		return false
	}
	c := g.value.Client
	if s.fresh != nil {
		return c.matches(s.auth) && slices.Equal(c.Scopes, s.auth.Scopes) && maps.Equal(c.Params, s.auth.Params) &&
			c.SecretUpdated.Equal(s.fresh.SecretUpdated) && c.DiscoveredAt == s.fresh.DiscoveredAt
	}
	return c.matches(s.auth) && slices.Contains(g.origins, s.origin)
}

// slot returns nil if no token may go to the origin.
func (z *authorizer) slot(ctx context.Context, origin string) (*slot, error) {
	auth := z.access.Profile.oauth()
	if !z.access.Profile.takesToken() {
		return nil, nil
	}
	if auth.Flow != clientCredentials {
		return &slot{record: z.vault.loginRecord(z.access.Source), origin: origin, auth: auth}, nil
	}
	// The token is worth as much as the secret, so it goes only where that may.
	s, err := z.boundSecret(ctx, auth.Secret, origin, z.callsGoTo(origin))
	if s == nil {
		return nil, err
	}
	if err := auth.checkOAuth(); err != nil {
		return nil, err
	}
	fresh := z.newClient(auth)
	fresh.SecretUpdated = s.updated
	if auth.TokenURL == "" {
		if fresh.DiscoveredAt = fresh.Resource; z.access.MCP == "" || len(z.access.Origins) == 0 {
			return nil, errorf("the source %s needs oauth2's `tokenUrl`. Add it again with that", z.access.Source)
		}
	}
	return &slot{record: z.vault.tokenRecord(z.access.Source), origin: origin, auth: auth, fresh: &fresh}, nil
}

func (z *authorizer) addToken(req *http.Request, origin string) error {
	s, err := z.slot(req.Context(), origin)
	if s == nil {
		return err
	}
	token, err := z.token(req.Context(), *s)
	if token != "" {
		z.vault.known.add(tokenValues, token)
		setHeader(req.Header, "Authorization", "Bearer "+token)
	}
	return err
}

// token returns "" if the request should go without one.
func (z *authorizer) token(ctx context.Context, s slot) (string, error) {
	stored, err := cached[grant](ctx, z.vault, s.record)
	if err != nil && !errors.Is(err, errDamaged) {
		return "", err
	}
	var held grant
	switch {
	case s.fits(stored):
		held = stored.value
	case s.fresh != nil:
	case s.auth.Type != "" && z.callsGoTo(s.origin):
		return "", z.needsLogin("has no login for " + s.origin)
	default:
		return "", nil
	}
	switch {
	case held.lastsUntil(held.RenewAt):
		return held.Access, nil
	case held.Access == "" && s.fresh == nil:
		return "", z.loginEnded()
	}
	token, err := z.renew(ctx, s, held.Access)
	if _, refused := errors.AsType[*Error](err); err != nil && !refused && held.lastsUntil(held.Expiry) {
		return held.Access, nil // it was only due, and the outage may pass
	}
	return token, err
}

func (z *authorizer) renewToken(sent *http.Request, origin string) bool {
	rejected, ok := strings.CutPrefix(sent.Header.Get("Authorization"), "Bearer ")
	if !ok {
		return false
	}
	s, _ := z.slot(sent.Context(), origin)
	if s == nil {
		return false
	}
	if stored, _ := cached[grant](sent.Context(), z.vault, s.record); !s.fits(stored) {
		return false
	}
	if _, err := z.renew(sent.Context(), *s, rejected); err == nil {
		return true
	}
	// If the grant has ended, another try sends nothing and says how to log in, which is more use than a 401.
	stored, _ := cached[grant](sent.Context(), z.vault, s.record)
	return s.fits(stored) && stored.value.Access == ""
}

// renew returns a token other than stale. However many calls and processes ask, one of them goes to the server.
func (z *authorizer) renew(ctx context.Context, s slot, stale string) (string, error) {
	key := fmt.Sprintf("%q %q %q %q", s.record, s.origin, s.auth, stale)
	token, err := shared(ctx, &z.vault.renewals, key, renewalTimeout, func(ctx context.Context) (token string, err error) {
		err = z.vault.locked(ctx, s.record, func() error {
			token, err = z.renewLocked(ctx, s, stale)
			return err
		})
		return token, err
	})
	if err != nil && ctx.Err() != nil {
		return "", &outage{s.origin, "none came for " + s.origin + " before the call ended", context.Cause(ctx)}
	}
	return token, err
}

// A rotation is a grant that the server has issued and the store has not yet
// taken. The refresh token in the store is spent, so this is the only way on.
type rotation struct {
	spent string
	next  grant
}

func (z *authorizer) renewLocked(ctx context.Context, s slot, stale string) (string, error) {
	z.vault.cache.Load().records.Delete(s.record) // another process may have renewed or ended it
	stored, err := load[grant](ctx, z.vault, s.record)
	if err != nil && !errors.Is(err, errDamaged) {
		return "", err
	}
	if !s.fits(stored) {
		if s.fresh == nil {
			return "", z.needsLogin("has no login for " + s.origin)
		}
		stored = &opened[grant]{value: grant{Client: *s.fresh}, origins: []string{}}
	}
	held := stored.value
	if held.Access != stale && held.lastsUntil(held.Expiry) {
		return held.Access, nil // another process renewed it
	}
	next, err := z.successor(ctx, s, held)
	if err != nil {
		return "", err
	}
	next.Began = held.Began
	z.vault.unsaved.Store(s.record, rotation{held.Refresh, next})
	if err := z.vault.save(ctx, s.record, next, stored.origins); err != nil {
		return "", fmt.Errorf("saving the new OAuth token of %s: %w", z.access.Source, err)
	}
	z.vault.unsaved.Delete(s.record)
	if next.Access == "" {
		return "", z.loginEnded()
	}
	return next.Access, nil
}

// successor returns what to store in place of a grant. If the server has ended it, that has no tokens.
func (z *authorizer) successor(ctx context.Context, s slot, held grant) (grant, error) {
	if s.fresh != nil {
		return z.newToken(ctx, held.Client)
	}
	if held.Refresh == "" {
		return grant{}, z.loginEnded()
	}
	if r, ok := z.vault.unsaved.Load(s.record); ok && r.(rotation).spent == held.Refresh {
		return r.(rotation).next, nil
	}
	z.vault.known.add(tokenValues, held.Refresh)
	next, err := z.requestToken(ctx, &held.Client, refreshForm(held.Refresh))
	if refusal, ok := errors.AsType[*refusal](err); ok {
		if refusal.code == "invalid_grant" {
			return grant{Client: held.Client}, nil
		}
		return grant{}, z.needsLogin("can't renew its login: " + refusal.reason)
	}
	return next, err
}

// newToken uses client credentials. The secret goes to a token URL that was discovered only if it is bound there, like to any other.
func (z *authorizer) newToken(ctx context.Context, c client) (grant, error) {
	if c.TokenURL == "" {
		if _, err := z.discoverFor(ctx, &c, z.access.MCP, challenge{}); err != nil {
			return grant{}, cmp.Or(transportError(z.access.Origins[0], err), err)
		}
	}
	return z.requestToken(ctx, &c, c.credentialsForm())
}

func (z *authorizer) loginEnded() error {
	return z.needsLogin(LoginStatus{State: LoginEnded}.Problem())
}

func (z *authorizer) needsLogin(problem string) error {
	return hint.With(errorf("the source %s %s", z.access.Source, problem), hint.LogIn, z.access.Source)
}
