package console

import (
	"net/http"
	"net/url"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

type secretsView struct {
	Secrets []admin.SecretUse
	// Replacing is the impact of storing a value under the name in the form.
	Replacing admin.Impact
}

// A confirmation asks before a form that sources would feel. Its button sends the form again, with the sources as "told".
type confirmation struct {
	admin.Impact
	Action, Button string
	Fields         url.Values
}

func (req *request) secrets() (err error) {
	var view secretsView
	if view.Secrets, err = req.admin.SecretUses(req.ctx); err != nil {
		return err
	}
	if name := req.query("name"); name != "" && req.r.Method == http.MethodGet {
		req.r.PostForm = url.Values{"name": {name}}
	}
	for _, secret := range view.Secrets {
		if secret.Name == req.field("name") {
			view.Replacing = secret.OfReplacing()
		}
	}
	return req.show("secrets", "Secrets", view)
}

// told lists the sources that the form's page has warned of.
func (req *request) told() []string { return words(req.field("told")) }

func (req *request) confirm(title string, c confirmation) error {
	req.status = http.StatusConflict
	return req.show("confirm", title, c)
}

func (req *request) setSecret() error {
	name, value := req.field("name"), req.field("value")
	use, err := req.admin.UseOf(req.ctx, name)
	if err != nil {
		return req.retry(err, (*request).secrets)
	}
	if impact := use.OfReplacing(); value != "" && impact.Unknown(req.told()) {
		// A value is never sent back, so it has to be given again.
		fields := url.Values{"name": {name}, "origins": {req.field("origins")}}
		return req.confirm("Replace "+name+"?", confirmation{impact, "/secrets", "Replace it", fields})
	}
	if err := req.admin.SetSecret(req.ctx, name, credentials.Secret{Value: value}, words(req.field("origins"))); err != nil {
		return req.retry(err, (*request).secrets)
	}
	if value == "" {
		return req.secretChanged(name, "Bound `"+name+"` to "+req.field("origins")+".")
	}
	return req.secretChanged(name, "Stored `"+name+"`.")
}

func (req *request) unbindSecret() error {
	name, origins := req.field("which"), []string{req.field("origin")}
	impact, err := req.admin.ImpactOfUnbinding(req.ctx, name, origins)
	if err == nil && impact.Unknown(req.told()) {
		return req.confirm("Unbind "+name+"?", confirmation{impact, "/secrets/unbind", "Unbind it", url.Values{"which": {name}, "origin": origins}})
	}
	if err == nil {
		err = req.admin.UnbindSecret(req.ctx, name, origins)
	}
	if err != nil {
		return req.retry(err, (*request).secrets)
	}
	return req.secretChanged(name, "`"+name+"` no longer goes to "+origins[0]+".")
}

func (req *request) removeSecret() error {
	name := req.field("which")
	use, err := req.admin.UseOf(req.ctx, name)
	if impact := use.OfRemoving(); impact.Unknown(req.told()) {
		return req.confirm("Remove "+name+"?", confirmation{impact, "/secrets/remove", "Remove it", url.Values{"which": {name}}})
	}
	if err == nil {
		err = req.admin.RemoveSecret(req.ctx, name)
	}
	if err != nil {
		return req.retry(err, (*request).secrets)
	}
	return req.secretChanged(name, "Removed `"+name+"`.")
}

// secretChanged ends a form, and says which sources can't use the secret now.
func (req *request) secretChanged(name, text string) error {
	r := report{Text: text}
	use, _ := req.admin.UseOf(req.ctx, name) // the page that follows says what is wrong
	for _, gap := range use.Gaps {
		r.Warnings = append(r.Warnings, gap.String())
	}
	return req.doneWith("/secrets", r)
}
