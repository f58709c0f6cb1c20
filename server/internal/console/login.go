package console

import (
	"net/http"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const (
	callbackPath = "/oauth/callback"
	loginLife    = 10 * time.Minute
)

// A login is an OAuth login that waits for the browser to come back, to any replica.
type login struct {
	Source string `json:"source"`
	// Own says that it is the person's, and not the source's shared one.
	Own    bool   `json:"own"`
	Sealed []byte `json:"sealed"`
}

func (l login) Page() string {
	if l.Own {
		return connectionPath(l.Source)
	}
	return sourcePath(l.Source)
}

// parts gives the admin that keeps the login, and the page that shows its failure.
func (l login) parts(req *request) (*admin.Admin, handler) {
	if l.Own {
		return req.admin.Own(), (*request).connection
	}
	return req.admin, (*request).source
}

type loginView struct {
	login
	*credentials.Login
	Origins []string
}

// Provider is the address of the provider's page, without its parameters.
func (l loginView) Provider() string {
	address, _, _ := strings.Cut(l.URL, "?")
	return address
}

// loginPurpose ties a login to the session that started it.
func (req *request) loginPurpose() string { return forLogin + " " + req.session.Proof }

func (req *request) startLogin() error {
	entry, err := req.sourceInPath()
	if err != nil {
		return err
	}
	return req.offerLogin(login{Source: entry.Config.Namespace}, entry.Origins)
}

// offerLogin shows where a login leads before it goes there, since a script may have chosen the addresses.
func (req *request) offerLogin(waiting login, origins []string) error {
	keeper, page := waiting.parts(req)
	started, err := keeper.StartLogin(req.ctx, waiting.Source, req.origin()+callbackPath)
	if err == nil {
		waiting.Sealed, err = started.Seal(req.ctx)
	}
	if err == nil {
		err = req.Store.PutTicket(req.ctx, req.loginPurpose(), started.State, waiting, loginLife)
	}
	if err != nil {
		return req.retry(err, page)
	}
	return req.show("login", "Log in to "+waiting.Source, loginView{waiting, started, origins})
}

func (req *request) logout() error {
	name := req.r.PathValue("name")
	if _, err := req.admin.Logout(req.ctx, name); err != nil {
		return req.retry(err, (*request).source)
	}
	return req.done(sourcePath(name), "Logged out of %s.", name)
}

func (req *request) finishLogin() error {
	var waiting login
	if found, err := req.Store.TakeTicket(req.ctx, req.loginPurpose(), req.query("state"), &waiting); err != nil {
		return err
	} else if !found {
		return refuse(http.StatusBadRequest, "This server isn't waiting for this login from you. Start it again, and finish within ten minutes.")
	}
	keeper, page := waiting.parts(req)
	started, err := keeper.Secrets().OpenLogin(req.ctx, waiting.Sealed)
	if err == nil {
		err = keeper.FinishLogin(req.ctx, waiting.Source, started, req.r.URL.Query())
	}
	if err != nil {
		req.r.SetPathValue("name", waiting.Source)
		return req.retry(err, page)
	}
	return req.done(waiting.Page(), "Logged in to %s.", waiting.Source)
}
