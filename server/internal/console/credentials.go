package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
)

const (
	callbackPath = "/oauth/callback"
	loginLife    = 10 * time.Minute
)

// A credentialForm is what the fields for a source's credential need.
type credentialForm struct {
	Secrets  []credentials.Info
	Callback string
}

func (v *visit) credentialForm() credentialForm {
	secrets, _ := v.Admin.Secrets().List(v.ctx) // they are only suggestions, and the Secrets page says what is wrong
	return credentialForm{secrets, v.origin() + callbackPath}
}

// auth reads the credential fields. A new value that was given no name is named for its source.
func (v *visit) auth(namespace string) []credentials.Auth {
	auth := credentials.Auth{Type: v.field("auth"), Secret: v.field("secret")}
	if auth.Secret == "" && v.field("value") != "" {
		auth.Secret = namespace + "_secret"
	}
	switch auth.Type {
	case "":
		return nil
	case "apiKey":
		auth.In, auth.Name = v.field("in"), v.field("keyName")
	case "basic":
		auth.Username = v.field("username")
	case "oauth2":
		auth.Flow, auth.ClientID, auth.Scopes = v.field("flow"), v.field("clientId"), words(v.field("scopes"))
		auth.AuthorizationURL, auth.TokenURL = v.field("authorizationUrl"), v.field("tokenUrl")
	}
	return []credentials.Auth{auth}
}

// withNewSecret stores the value in the form, if there is one, for use. It stays only if that works and keep is set.
// It never replaces a secret, which other sources may depend on.
func (v *visit) withNewSecret(auth []credentials.Auth, keep bool, use func() error) error {
	if len(auth) == 0 || v.field("value") == "" {
		return use()
	}
	vault, name := v.Admin.Secrets(), auth[0].Secret
	secrets, err := vault.List(v.ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(secrets, func(s credentials.Info) bool { return s.Name == name }) {
		return fmt.Errorf("there is already a secret named %s. To use it, give its name and no value. Otherwise pick another name, or change its value under Secrets", name)
	}
	if err := vault.Set(v.ctx, name, credentials.Secret{Value: v.field("value")}, nil); err != nil {
		return err
	}
	if err = use(); err != nil || !keep {
		err = errors.Join(err, vault.Remove(context.WithoutCancel(v.ctx), name))
	}
	return err
}

func (v *visit) setCredential() error {
	name := v.r.PathValue("name")
	auth := v.auth(name)
	if err := v.withNewSecret(auth, true, func() error { return v.Admin.SetCredentials(v.ctx, name, auth) }); err != nil {
		return v.retry(err, (*visit).source)
	}
	if auth == nil {
		return v.done(sourcePath(name), "Removed the credential of %s.", name)
	}
	return v.done(sourcePath(name), "Saved the credential of %s.", name)
}

// A login is an OAuth login that waits for the browser to come back.
type login struct {
	*credentials.Login
	Source  string
	Origins []string
	proof   string // of the session that started it
}

// Provider is the address of the provider's page, without its parameters.
func (l *login) Provider() string {
	address, _, _ := strings.Cut(l.URL, "?")
	return address
}

// logins are in memory, because each holds a PKCE verifier.
type logins struct{ byState sync.Map }

func (l *logins) add(waiting *login) {
	l.byState.Store(waiting.State, waiting)
	time.AfterFunc(loginLife, func() { l.byState.Delete(waiting.State) })
}

// take returns nil unless this session started a login with this state.
func (l *logins) take(state string, s *session) *login {
	value, _ := l.byState.Load(state)
	if waiting, ok := value.(*login); ok && waiting.proof == s.Proof && l.byState.CompareAndDelete(state, waiting) {
		return waiting
	}
	return nil
}

// startLogin shows where the login leads before it goes there, since a script may have chosen the addresses.
func (v *visit) startLogin() error {
	entry, err := v.sourceInPath()
	if err != nil {
		return err
	}
	waiting := &login{Source: entry.Config.Namespace, Origins: entry.Origins, proof: v.session.Proof}
	if waiting.Login, err = v.Admin.StartLogin(v.ctx, waiting.Source, v.origin()+callbackPath); err != nil {
		return v.retry(err, (*visit).source)
	}
	v.logins.add(waiting)
	return v.show("login", "Log in to "+waiting.Source, waiting)
}

func (v *visit) finishLogin() error {
	waiting := v.logins.take(v.query("state"), v.session)
	if waiting == nil {
		return refuse(http.StatusBadRequest, "This server isn't waiting for this login. Start again from the source's page. "+
			"If several replicas share this address and it fails again, use `dotcall login`.")
	}
	if err := v.Admin.FinishLogin(v.ctx, waiting.Source, waiting.Login, v.r.URL.Query()); err != nil {
		v.r.SetPathValue("name", waiting.Source)
		return v.retry(err, (*visit).source)
	}
	return v.done(sourcePath(waiting.Source), "Logged in to %s.", waiting.Source)
}
