package credentials

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/dotcall/dotcall/outbound"
)

// A server can't make a stored challenge grow past these.
const (
	maxScopes        = 100
	maxScopeLength   = 256
	maxMetadataBytes = 2 << 10
)

// A challenge is what an API has asked for in WWW-Authenticate headers. It is stored for the next
// login, since a server may let anyone list its tools and ask only when one is called.
type challenge struct {
	Metadata string `json:"metadata,omitempty"`
	// Scopes are from a 401, and count only if the source names none.
	Scopes []string `json:"scopes,omitempty"`
	// Lacking are from insufficient_scope, and are asked for on top of the others.
	Lacking []string `json:"lacking,omitempty"`
}

func parseChallenge(header http.Header) (c challenge, isBearer bool) {
	all, _ := oauthex.ParseWWWAuthenticate(header.Values("WWW-Authenticate")) // a malformed one asks for nothing
	i := slices.IndexFunc(all, func(c oauthex.Challenge) bool { return c.Scheme == "bearer" })
	if i < 0 {
		return c, false
	}
	params := all[i].Params
	if len(params["resource_metadata"]) <= maxMetadataBytes {
		c.Metadata = params["resource_metadata"]
	}
	scopes := slices.DeleteFunc(strings.Fields(params["scope"]), func(scope string) bool {
		return len(scope) > maxScopeLength || strings.ContainsFunc(scope, func(r rune) bool { return r < '!' || r > '~' })
	})
	if scopes = scopes[:min(len(scopes), maxScopes)]; params["error"] == "insufficient_scope" {
		c.Lacking = scopes
	} else {
		c.Scopes = scopes
	}
	return c, true
}

// addScopes keeps the order, and changes neither argument.
func addScopes(scopes, more []string) []string {
	scopes = slices.Clone(scopes)
	for _, scope := range more {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

func (v *Vault) challengeRecord(source string) string { return v.record("challenge:" + source) }

// storedChallenge returns nil unless there is one from the source's main origin.
func (v *Vault) storedChallenge(ctx context.Context, a Access) (*challenge, error) {
	stored, err := cached[challenge](ctx, v, v.challengeRecord(a.Source))
	if err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	if stored == nil || len(a.Origins) == 0 || !slices.Contains(stored.origins, a.Origins[0]) {
		return nil, nil
	}
	return &stored.value, nil
}

// A Challenged is an Authorizer that remembers what a server asks for.
//
// Deprecated: for use inside dotcall only.
type Challenged interface {
	// Challenge takes the header of a 401 or 403. It returns the scopes that the
	// server says are lacking, and whether the next login will ask for them.
	Challenge(ctx context.Context, origin string, header http.Header) (lacking []string, remembered bool)
}

func (z *authorizer) Challenge(ctx context.Context, origin string, header http.Header) (lacking []string, remembered bool) {
	c, _ := parseChallenge(header)
	// What is stored is later shown by processes that don't know the token, and so can't mask it.
	echoes := func(scope string) bool { return string(z.Mask([]byte(scope))) != scope }
	c.Scopes, c.Lacking = slices.DeleteFunc(c.Scopes, echoes), slices.DeleteFunc(c.Lacking, echoes)
	if a := z.access; !a.Profile.takesLogin() || len(a.Origins) == 0 || a.Origins[0] != origin || c.Metadata == "" && len(c.Scopes)+len(c.Lacking) == 0 {
		return c.Lacking, false
	}
	if login, err := z.vault.login(ctx, z.access); err != nil || login != nil && len(c.Lacking) == 0 {
		return c.Lacking, false // the token is at fault, and its login had what it needed
	}
	return c.Lacking, z.vault.changeChallenge(ctx, z.access, func(old challenge) challenge {
		return challenge{cmp.Or(c.Metadata, old.Metadata), latest(addScopes(old.Scopes, c.Scopes)), latest(addScopes(old.Lacking, c.Lacking))}
	}) == nil
}

func latest(scopes []string) []string { return scopes[max(0, len(scopes)-maxScopes):] }

// changeChallenge writes only what is news, since a script may get the same refusal many times.
func (v *Vault) changeChallenge(ctx context.Context, a Access, change func(old challenge) challenge) error {
	next := func() (_ challenge, isNews bool, _ error) {
		old, err := v.storedChallenge(ctx, a)
		if old == nil {
			return change(challenge{}), err == nil, err
		}
		c := change(*old)
		return c, c.Metadata != old.Metadata || !slices.Equal(c.Scopes, old.Scopes) || !slices.Equal(c.Lacking, old.Lacking), nil
	}
	if _, isNews, err := next(); !isNews {
		return err
	}
	// Before the lock, so that only one is ever held.
	if _, err := v.sealingKey(ctx); err != nil {
		return err
	}
	record := v.challengeRecord(a.Source)
	return v.locked(ctx, record, func() error {
		v.cache.Load().records.Delete(record) // another process may have added to it
		c, isNews, err := next()
		if !isNews {
			return err
		}
		return v.save(ctx, record, c, a.Origins[:1])
	})
}

// ResetChallenge is for a logout. It forgets the scopes that a source's server has asked for, and keeps only that the source takes a login.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) ResetChallenge(ctx context.Context, a Access, hadLogin bool) error {
	if !hadLogin || !a.Profile.takesLogin() || len(a.Origins) == 0 {
		return v.drop(ctx, v.challengeRecord(a.Source))
	}
	return v.changeChallenge(ctx, a, func(old challenge) challenge { return challenge{Metadata: old.Metadata} })
}

// DropChallenges forgets what a source's server has asked of anyone.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) DropChallenges(ctx context.Context, source string) error {
	records, err := v.opts.Store.Secrets(ctx)
	for _, record := range records {
		_, name, isOwn := splitRecord(record.Name)
		if wanted := v.shared.challengeRecord(source); err == nil && (record.Name == wanted || isOwn && name == wanted) {
			err = v.drop(ctx, record.Name)
		}
	}
	return err
}

// probe returns the challenge in the API's answer to a request with no token.
func (d *discovery) probe(ctx context.Context) (c challenge, isBearer bool) {
	requests := []outbound.Request{{Method: http.MethodGet, Header: http.Header{}}}
	if d.isMCP {
		// Many servers guard only POST, and some let anyone initialize. This opens no session.
		requests = slices.Insert(requests, 0, outbound.Request{
			Method: http.MethodPost, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`),
		})
	}
	for _, req := range requests {
		req.URL = d.api
		req.Header.Set("Accept", "application/json, text/event-stream")
		ctx, cancel := context.WithTimeout(ctx, probeTimeout) // it may be an event stream
		resp, err := d.client.Do(ctx, req)
		cancel()
		if err != nil {
			continue
		}
		d.isPrivate = resp.Private
		if c, isBearer = parseChallenge(resp.Header); isBearer && resp.Status == http.StatusUnauthorized {
			return c, true
		}
	}
	return challenge{}, false
}
