package credentials

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"github.com/dotcall/dotcall/outbound"
)

// Access is what one source may use.
//
// Deprecated: for use inside dotcall only.
type Access struct {
	Source  string
	Profile Profile
	// Origins are where the source's calls go. There, a secret that is missing
	// or not bound is an error. Elsewhere it is just left out.
	Origins []string
	// MCP is the source's URL, if it is a remote MCP server.
	MCP string
	// Grant, if set, says that a person who is adding the source right now
	// vouches for an origin that its secrets aren't bound to yet.
	Grant func(origin string) bool
}

// Authorizer returns what puts a source's credentials on its requests. Between
// changes it reads the store only to renew an OAuth token.
func (v *Vault) Authorizer(a Access) outbound.Authorizer {
	return &authorizer{vault: v, access: a}
}

type authorizer struct {
	vault   *Vault
	access  Access
	headers atomic.Pointer[fixedHeaders]
}

type fixedHeaders struct {
	values  map[string]string
	secrets []string
}

func (z *authorizer) Mask(text []byte) []byte { return z.vault.Mask(text) }

func (z *authorizer) Authorize(req *http.Request) error {
	origin := outbound.Origin(req.URL)
	if err := z.addHeaders(req, origin); err != nil {
		return err
	}
	for _, auth := range z.access.Profile.Auth {
		if auth.Type == "oauth2" {
			continue
		}
		if err := z.addSecret(req, origin, auth); err != nil {
			return err
		}
	}
	return z.addToken(req, origin)
}

func (z *authorizer) Renew(sent *http.Request) bool {
	origin := outbound.Origin(sent.URL)
	renewed := z.renewToken(sent, origin)
	for _, auth := range z.access.Profile.Auth {
		renewed = auth.Type != "oauth2" && z.reread(sent, origin, auth) || renewed
	}
	return renewed
}

// reread reports whether a secret's command now prints something other than what was sent.
func (z *authorizer) reread(sent *http.Request, origin string, auth Auth) bool {
	s, _ := z.boundSecret(sent.Context(), auth.Secret, origin, false)
	if s == nil || len(s.value.Command) == 0 {
		return false
	}
	value, err := z.vault.read(sent.Context(), auth.Secret, s.value, fileLifetime)
	next := sent.Clone(sent.Context())
	if err != nil || auth.apply(next, value) != nil {
		return false
	}
	_, name := auth.place()
	carried := func(r *http.Request) [3]string {
		return [3]string{r.Header.Get(name), r.Header.Get("Cookie"), r.URL.Query().Get(name)}
	}
	return carried(next) != carried(sent)
}

func (z *authorizer) addHeaders(req *http.Request, origin string) error {
	sealed := z.access.Profile.Headers
	if sealed == nil || !slices.Contains(sealed.Origins, origin) {
		return nil
	}
	fixed := z.headers.Load()
	if fixed == nil {
		values, err := z.vault.openHeaders(req.Context(), sealed)
		if err != nil {
			return err
		}
		if z.vault.isOwn() {
			maps.DeleteFunc(values, IsCredential)
		}
		fixed = &fixedHeaders{values, headerSecrets(values)}
		z.headers.Store(fixed)
	}
	z.vault.known.add(sealedValues, fixed.secrets...)
	for name, value := range fixed.values {
		if name != "Cookie" {
			setHeader(req.Header, name, value)
			continue
		}
		for cookie := range strings.SplitSeq(value, ";") {
			setCookie(req.Header, strings.TrimSpace(cookie))
		}
	}
	return nil
}

func (z *authorizer) addSecret(req *http.Request, origin string, auth Auth) error {
	s, err := z.boundSecret(req.Context(), auth.Secret, origin, z.callsGoTo(origin))
	if s == nil {
		return err
	}
	value, err := z.vault.resolve(req.Context(), auth.Secret, s.value)
	if err != nil {
		return err
	}
	if auth.Type == "basic" {
		z.vault.known.add(secretValues, auth.basicToken(value))
	}
	return auth.apply(req, value)
}

func (z *authorizer) callsGoTo(origin string) bool { return slices.Contains(z.access.Origins, origin) }

// boundSecret is the one check that lets a named secret go to an origin. If it
// may not, the result is nil, and an error only if the secret is required.
func (z *authorizer) boundSecret(ctx context.Context, name, origin string, required bool) (*opened[Secret], error) {
	vouched := z.access.Grant != nil && z.access.Grant(origin)
	s, err := z.vault.secret(ctx, name)
	switch {
	case s != nil && (vouched || slices.Contains(s.origins, origin)):
		return s, nil
	case !required && !vouched:
		return nil, nil
	case s == nil:
		return nil, unusable(name, err, origin)
	}
	return nil, toSet(name, origin).On(errorf("the secret %s is not bound to %s. Bind it only if it belongs there", name, origin))
}

// basicToken takes a secret with no user name to be the whole pair, or else the user name, as APIs with one key want.
func (a Auth) basicToken(value string) string {
	if a.Username != "" {
		value = a.Username + ":" + value
	} else if !strings.Contains(value, ":") {
		value += ":"
	}
	return base64.StdEncoding.EncodeToString([]byte(value))
}

// apply puts a secret's value on a request, in place of whatever stands there.
func (a Auth) apply(req *http.Request, value string) error {
	in, name := a.place()
	switch a.Type {
	case "bearer":
		value = "Bearer " + strings.TrimPrefix(strings.TrimSpace(value), "Bearer ")
	case "basic":
		value = "Basic " + a.basicToken(value)
	case "apiKey":
		if err := a.checkPlace(); err != nil {
			return err
		}
		value = strings.TrimSpace(value)
	default:
		return errorf("the auth type %.40q is unknown. Add the source again", a.Type)
	}
	switch {
	case in == "query":
		setParameter(req.URL, name, value)
	case !httpguts.ValidHeaderFieldValue(value), in == "cookie" && strings.Contains(value, ";"):
		return toSet(a.Secret).On(errorf("the secret %s has a line break or another character that can't go in a %s", a.Secret, in))
	case in == "cookie":
		setCookie(req.Header, name+"="+value)
	default:
		setHeader(req.Header, name, value)
	}
	return nil
}

// setHeader also replaces a name that was put in the map with another case.
func setHeader(header http.Header, name, value string) {
	maps.DeleteFunc(header, func(other string, _ []string) bool { return strings.EqualFold(other, name) })
	header.Set(name, value)
}

// setParameter leaves the other parameters byte for byte as they were.
func setParameter(u *url.URL, name, value string) {
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return pair == "" || key == name
	})
	u.RawQuery = strings.Join(append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(value)), "&")
}

func setCookie(header http.Header, cookie string) {
	if cookie == "" {
		return
	}
	name, _, _ := strings.Cut(cookie, "=")
	var cookies []string
	for other := range strings.SplitSeq(strings.Join(header.Values("Cookie"), ";"), ";") {
		other = strings.TrimSpace(other)
		if otherName, _, _ := strings.Cut(other, "="); other != "" && strings.TrimSpace(otherName) != name {
			cookies = append(cookies, other)
		}
	}
	header.Set("Cookie", strings.Join(append(cookies, cookie), "; "))
}
