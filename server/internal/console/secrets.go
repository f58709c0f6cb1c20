package console

import (
	"github.com/dotcall/dotcall/outbound/credentials"
)

func (req *request) secrets() error {
	secrets, err := req.admin.ListSecrets(req.ctx)
	if err != nil {
		return err
	}
	return req.show("secrets", "Secrets", secrets)
}

func (req *request) setSecret() error {
	name := req.field("name")
	if err := req.admin.SetSecret(req.ctx, name, credentials.Secret{Value: req.field("value")}, words(req.field("origins"))); err != nil {
		return req.retry(err, (*request).secrets)
	}
	return req.done("/secrets", "Stored `%s`.", name)
}

func (req *request) removeSecret() error {
	if err := req.admin.RemoveSecret(req.ctx, req.field("which")); err != nil {
		return req.retry(err, (*request).secrets)
	}
	return req.done("/secrets", "Removed `%s`.", req.field("which"))
}
