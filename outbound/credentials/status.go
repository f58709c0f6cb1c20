package credentials

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// A LoginState says whether a source can be called with a login.
//
// Deprecated: for use inside dotcall only.
type LoginState string

// The states. The zero one is for a source that is not known to take a login.
const (
	LoginMissing LoginState = "missing"
	LoginEnded   LoginState = "ended"
	LoginActive  LoginState = "active"
)

// A LoginStatus is what is stored of a login. The provider may have revoked it since it was last used.
//
// Deprecated: for use inside dotcall only.
type LoginStatus struct {
	State LoginState `json:"state"`
	// Ends is set if the login can't be renewed.
	Ends time.Time `json:"ends,omitzero"`
	// Lacks lists the scopes that the server has asked for since.
	Lacks []string `json:"lacks,omitempty"`
}

// Problem says what a new login would mend, to follow "the source X". It is empty if there is nothing.
func (s LoginStatus) Problem() string {
	switch {
	case s.State == LoginMissing:
		return "has no login"
	case s.State == LoginEnded:
		return "has a login that has expired or was revoked"
	case len(s.Lacks) > 0:
		return "has a login that lacks the scope " + strings.Join(s.Lacks[:min(len(s.Lacks), 5)], " and ")
	}
	return ""
}

// takesLogin is false for a profile that fills the Authorization header in another way.
func (p Profile) takesLogin() bool { return p.takesToken() && p.oauth().Flow != clientCredentials }

// login returns the stored login that calls to the source would use, even if it has ended, or nil.
func (v *Vault) login(ctx context.Context, a Access) (*grant, error) {
	stored, err := cached[grant](ctx, v, v.loginRecord(a.Source))
	if err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	if len(a.Origins) == 0 || !(slot{origin: a.Origins[0], auth: a.Profile.oauth()}).fits(stored) {
		return nil, nil
	}
	return &stored.value, nil
}

func (g grant) hasEnded() bool { return g.Access == "" || g.Refresh == "" && !g.lastsUntil(g.Expiry) }

// LoginStatus sends no request.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) LoginStatus(ctx context.Context, a Access) (status LoginStatus, err error) {
	if !a.Profile.takesLogin() || len(a.Origins) == 0 {
		return status, nil
	}
	login, err := v.login(ctx, a)
	if err != nil {
		return status, err
	}
	asked, err := v.storedChallenge(ctx, a)
	switch {
	case login == nil && asked == nil && a.Profile.oauth().Type == "":
	case login == nil:
		status.State = LoginMissing
	case login.hasEnded():
		status.State = LoginEnded
	default:
		status.State = LoginActive
		if login.Refresh == "" {
			status.Ends = login.Expiry
		}
		if asked != nil {
			status.Lacks = slices.DeleteFunc(slices.Clone(asked.Lacking), func(scope string) bool { return slices.Contains(login.Client.asked(), scope) })
		}
	}
	return status, err
}
