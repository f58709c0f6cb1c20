package console

import (
	"errors"
	"net/url"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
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

// auth reads the credential of a new source. A new value that was given no name is named for the source.
func (req *request) auth(namespace string) []credentials.Auth {
	auth := credentials.Auth{Type: req.field("auth")}
	if auth.Type == "" {
		return nil
	}
	req.fillAuth(&auth)
	if takesOwnKey := req.field("perCaller") != "" && auth.Type != "oauth2"; auth.Secret == "" && (req.field("value") != "" || takesOwnKey) {
		auth.Secret = namespace + "_secret"
	}
	return []credentials.Auth{auth}
}

// fillAuth sets what the form has fields for, and leaves the rest.
func (req *request) fillAuth(auth *credentials.Auth) {
	auth.Secret = req.field("secret")
	switch auth.Type {
	case "apiKey":
		auth.In, auth.Name = req.field("in"), req.field("keyName")
	case "basic":
		auth.Username = req.field("username")
	case "oauth2":
		auth.Flow, auth.ClientID, auth.Scopes = req.field("flow"), req.field("clientId"), words(req.field("scopes"))
		auth.AuthorizationURL, auth.TokenURL = req.field("authorizationUrl"), req.field("tokenUrl")
	}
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
	change := admin.CredentialChange{Type: req.field("auth"), Fill: req.fillAuth, Value: req.field("value"), Told: req.told()}
	warnings, err := req.admin.ChangeCredential(req.ctx, name, change)
	switch {
	case err != nil:
		return req.retry(err, (*request).source)
	case change.Type == "":
		return req.done(sourcePath(name), "Removed the credential of %s.", name)
	}
	return req.doneWith(sourcePath(name), report{Text: "Saved the credential of " + name + ".", Warnings: warnings})
}
