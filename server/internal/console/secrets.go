package console

import (
	"errors"

	"github.com/dotcall/dotcall/outbound/credentials"
)

func (v *visit) secrets() error {
	secrets, err := v.Admin.Secrets().List(v.ctx)
	if err != nil {
		return err
	}
	return v.show("secrets", "Secrets", secrets)
}

// setSecret stores only values. A secret that points at a file, variable or command would let a browser session read or run things on the server.
func (v *visit) setSecret() (err error) {
	vault, name, origins := v.Admin.Secrets(), v.field("name"), words(v.field("origins"))
	switch value := v.field("value"); {
	case value != "":
		err = vault.Set(v.ctx, name, credentials.Secret{Value: value}, origins)
	case len(origins) > 0:
		err = vault.Bind(v.ctx, name, origins)
	default:
		err = errors.New("nothing was stored: give a value, or origins to add to a secret that exists")
	}
	if err != nil {
		return v.retry(err, (*visit).secrets)
	}
	return v.done("/secrets", "Stored `%s`.", name)
}

func (v *visit) removeSecret() error {
	if err := v.Admin.Secrets().Remove(v.ctx, v.field("which")); err != nil {
		return v.retry(err, (*visit).secrets)
	}
	return v.done("/secrets", "Removed `%s`.", v.field("which"))
}
