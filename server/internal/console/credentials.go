package console

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A credentialForm is what the fields for a source's credential need.
type credentialForm struct {
	Secrets  []credentials.Info
	Callback string
}

func (req *request) credentialForm() (credentialForm, error) {
	secrets, err := req.admin.ListSecrets(req.ctx)
	if !errors.Is(err, toolsproxy.ErrForbidden) {
		err = nil // they are only suggestions, and the Secrets page says what is wrong
	}
	return credentialForm{secrets, req.origin() + callbackPath}, err
}

// auth reads the credential fields. A new value that was given no name is named for its source.
func (req *request) auth(namespace string) []credentials.Auth {
	auth := credentials.Auth{Type: req.field("auth"), Secret: req.field("secret")}
	if takesOwnKey := req.field("perCaller") != "" && auth.Type != "oauth2"; auth.Secret == "" && (req.field("value") != "" || takesOwnKey) {
		auth.Secret = namespace + "_secret"
	}
	switch auth.Type {
	case "":
		return nil
	case "apiKey":
		auth.In, auth.Name = req.field("in"), req.field("keyName")
	case "basic":
		auth.Username = req.field("username")
	case "oauth2":
		auth.Flow, auth.ClientID, auth.Scopes = req.field("flow"), req.field("clientId"), words(req.field("scopes"))
		auth.AuthorizationURL, auth.TokenURL = req.field("authorizationUrl"), req.field("tokenUrl")
	}
	return []credentials.Auth{auth}
}

// fieldsOfAuth fills the form with a source's present credential, so that saving it unchanged removes nothing.
func fieldsOfAuth(auth []credentials.Auth) url.Values {
	if len(auth) == 0 {
		return nil
	}
	a := auth[0]
	return url.Values{
		"auth": {a.Type}, "secret": {a.Secret}, "in": {a.In}, "keyName": {a.Name}, "username": {a.Username}, "flow": {a.Flow}, "clientId": {a.ClientID},
		"scopes": {strings.Join(a.Scopes, " ")}, "authorizationUrl": {a.AuthorizationURL}, "tokenUrl": {a.TokenURL},
	}
}

// newSecrets holds the value in the form, if there is one.
func (req *request) newSecrets(auth []credentials.Auth) map[string]credentials.Secret {
	if len(auth) == 0 || req.field("value") == "" {
		return nil
	}
	return map[string]credentials.Secret{auth[0].Secret: {Value: req.field("value")}}
}

func (req *request) setCredential() error {
	entry, err := req.sourceInPath()
	if err != nil {
		return err
	}
	name := entry.Config.Namespace
	auth := req.auth(name)
	if old := entry.Config.Credentials.Auth; auth != nil && len(old) > 0 && auth[0].Type == old[0].Type && auth[0].TokenURL == old[0].TokenURL && auth[0].ClientID == old[0].ClientID {
		// The form has no fields for these.
		auth[0].Params, auth[0].TokenPath, auth[0].DeviceURL, auth[0].ClientURL = old[0].Params, old[0].TokenPath, old[0].DeviceURL, old[0].ClientURL
	}
	set := func() error { return req.admin.SetCredentials(req.ctx, name, auth) }
	isOwn := func(old credentials.Auth) bool { return old.Secret == auth[0].Secret }
	if auth != nil && req.field("value") != "" && slices.ContainsFunc(entry.Config.Credentials.Auth, isOwn) {
		err = req.rotate(auth, entry.Schemes)
		if err == nil {
			err = set()
		}
	} else {
		err = req.admin.WithNewSecrets(req.ctx, req.newSecrets(auth), true, set)
	}
	switch {
	case err != nil:
		return req.retry(err, (*request).source)
	case auth == nil:
		return req.done(sourcePath(name), "Removed the credential of %s.", name)
	}
	return req.done(sourcePath(name), "Saved the credential of %s.", name)
}

// rotate gives a source's own secret a new value, unless the rest of the form would fail.
func (req *request) rotate(auth, declared []credentials.Auth) error {
	if _, err := credentials.Complete(auth, declared); err != nil {
		return err
	}
	return req.admin.SetSecret(req.ctx, auth[0].Secret, credentials.Secret{Value: req.field("value")}, nil)
}
