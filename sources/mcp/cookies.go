package mcp

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"sync"

	"github.com/dotcall/dotcall/outbound"
)

const (
	maxCookies    = 20
	maxCookieSize = 4096 // of a name and its value, as in a browser
)

// A cookieJar keeps the latest cookies of one origin, so that a load balancer
// sends a session's requests to the machine that has the session.
type cookieJar struct {
	origin string
	jar    *cookiejar.Jar // knows about paths and expiry, but has no limit, and doesn't tell ports apart

	mu   sync.Mutex  // guards kept, and is held while jar changes
	kept []cookieKey // oldest first
}

// A cookieKey is what it takes to remove a cookie from the jar.
type cookieKey struct{ name, path, setAt string }

func newCookieJar(endpoint *url.URL) *cookieJar {
	jar, _ := cookiejar.New(nil) // it never fails
	return &cookieJar{origin: outbound.Origin(endpoint), jar: jar}
}

func (j *cookieJar) Cookies(u *url.URL) []*http.Cookie {
	if outbound.Origin(u) != j.origin {
		return nil
	}
	return j.jar.Cookies(u)
}

func (j *cookieJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	if outbound.Origin(u) != j.origin {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, cookie := range cookies {
		if len(cookie.Name)+len(cookie.Value)+len(cookie.Path) > maxCookieSize {
			continue
		}
		cookie.Domain = "" // it goes to this origin, whatever else it asks for
		j.jar.SetCookies(u, []*http.Cookie{cookie})
		key := cookieKey{cookie.Name, cookie.Path, u.Path}
		j.kept = append(slices.DeleteFunc(j.kept, func(other cookieKey) bool { return other == key }), key)
		if len(j.kept) > maxCookies {
			oldest := j.kept[0]
			j.jar.SetCookies(&url.URL{Scheme: u.Scheme, Host: u.Host, Path: oldest.setAt}, []*http.Cookie{{Name: oldest.name, Path: oldest.path, MaxAge: -1}})
			j.kept = slices.Delete(j.kept, 0, 1)
		}
	}
}
