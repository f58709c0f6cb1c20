package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/admin"
)

const (
	linkLife = 10 * time.Minute
	// inviteLife is longer, since the link has to reach someone else.
	inviteLife = 24 * time.Hour
	returnLife = 30 * time.Minute
	// maxOpenForm is all that someone who isn't signed in can make the server read.
	maxOpenForm = 4 << 10

	issuerCallbackPath = "/signin/callback"
)

// Link returns an address under origin that signs one browser in under a name: as the person with an id, or else as the owner.
func Link(ctx context.Context, tickets Store, origin, name, id string) (string, error) {
	life := linkLife
	if id != "" {
		life = inviteLife
	}
	ticket, err := tickets.IssueTicket(ctx, forLink, session{Person: name, ID: id, Since: time.Now()}, life)
	if err != nil {
		return "", err
	}
	return origin + "/signin?ticket=" + ticket, nil
}

type signInView struct {
	// Ticket is that of a link that is still good, and Invited the name of whom it is for, unless that is the owner.
	Ticket, Invited string
	HasIssuer       bool
}

func (req *request) showSignIn(view signInView) error {
	req.session, view.HasIssuer = nil, req.Issuer != nil
	return req.show("signin", "Sign in", view)
}

func (req *request) refuseSignIn(status int, problem string) error {
	req.status, req.problem = status, problem
	return req.showSignIn(signInView{})
}

// askToSignIn remembers the page that a person was after, or whose form they sent.
func (req *request) askToSignIn() error {
	page, problem := req.r.URL, ""
	if req.r.Method == http.MethodPost {
		page, _ = url.Parse(req.r.Referer()) // nil if it is damaged
		problem = "You are signed out, so this form changed nothing."
	}
	if req.r.URL.Path == "/signout" {
		return req.refuseSignIn(http.StatusUnauthorized, "")
	}
	if page != nil && page.Path != callbackPath && strings.Contains(req.r.Header.Get("Accept"), "text/html") {
		req.setCookie("return", url.QueryEscape(ownPage(page.Path+"?"+page.RawQuery)), returnLife)
	}
	return req.refuseSignIn(http.StatusUnauthorized, problem)
}

const usedLink = "This link has been used or has expired."

// offerSignIn leaves the link unused, since a GET may come from a program that previews links.
func (req *request) offerSignIn() error {
	var link session
	view := signInView{Ticket: req.query("ticket")}
	found, err := req.Store.ReadTicket(req.ctx, forLink, view.Ticket, &link)
	switch {
	case err != nil:
		return err
	case req.session != nil && !found:
		return req.redirect("/")
	case !found && view.Ticket != "":
		return req.refuseSignIn(http.StatusUnauthorized, usedLink)
	case link.ID != "":
		view.Invited = link.Person
	}
	return req.showSignIn(view)
}

func (req *request) signIn() error {
	if err := req.readForm(maxOpenForm); err != nil {
		return err
	}
	return req.once((*request).useLink)
}

func (req *request) useLink() error {
	var s session
	if found, err := req.Store.TakeTicket(req.ctx, forLink, req.field("ticket"), &s); err != nil {
		return err
	} else if !found {
		return req.refuseSignIn(http.StatusUnauthorized, usedLink)
	}
	return req.startSession(s)
}

func (req *request) goToIssuer() error {
	if req.Issuer == nil {
		return req.refuseSignIn(http.StatusNotFound, "This server has no issuer to sign in with.")
	}
	page, secret, err := req.Issuer.StartSignIn(req.ctx, req.origin()+issuerCallbackPath)
	if err != nil {
		req.Logger.Warn("a sign-in couldn't start", "error", err)
		return req.refuseSignIn(http.StatusServiceUnavailable, "The issuer doesn't answer as it should. The server's log says why.")
	}
	req.setCookie("signin", secret, returnLife)
	return req.redirect(page)
}

func (req *request) returnFromIssuer() error {
	if req.Issuer == nil {
		return req.goToIssuer()
	}
	person, err := req.Issuer.FinishSignIn(req.ctx, req.origin()+issuerCallbackPath, req.cookie("signin"), req.r.URL.Query())
	if err != nil {
		return req.refuseSignIn(http.StatusUnauthorized, req.explain(err))
	}
	req.setCookie("signin", "", -time.Second)
	s := session{ID: person.ID, Since: time.Now()}
	if err := req.Admin.SignIn(req.ctx, person); err != nil && !errors.Is(err, admin.ErrRemoved) {
		return err
	}
	return req.startSession(s)
}

func (req *request) startSession(s session) error {
	if _, err := req.actorOf(s); errors.Is(err, admin.ErrRemoved) {
		return req.refuseSignIn(http.StatusForbidden, "The account "+err.Error()+". Ask an admin.")
	} else if err != nil {
		return err
	}
	if req.session == nil || req.session.ID != s.ID { // otherwise the session stays, and with it the forms in other tabs
		s.Proof = rand.Text()
		ticket, err := req.Store.IssueTicket(req.ctx, forSession, s, sessionLife)
		if err == nil && req.session != nil {
			err = req.endSession()
		}
		if err != nil {
			return err
		}
		req.setCookie("session", ticket, sessionLife)
	}
	path, _ := url.QueryUnescape(req.cookie("return")) // a damaged one is empty
	req.setCookie("return", "", -time.Second)
	return req.redirect(ownPage(path))
}

// ownPage is [ownPath] for a path with a query. It leaves out what may be a credential, and a query that no cookie could hold.
func ownPage(address string) string {
	const maxQuery = 3000
	path, raw, _ := strings.Cut(address, "?")
	query, _ := url.ParseQuery(raw) // the parts that can be read
	for _, name := range []string{"code", "state", "ticket", "notice"} {
		query.Del(name)
	}
	if raw = query.Encode(); raw == "" || ownPath(path) != path || len(url.QueryEscape(raw)) > maxQuery {
		return ownPath(path)
	}
	return path + "?" + raw
}

// ownPath returns path if no browser could read it as the address of another site, and otherwise the root.
func ownPath(path string) string {
	const plain = "/abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	if !strings.HasPrefix(path, "/") || strings.Contains(path, "//") || strings.Trim(path, plain) != "" {
		return "/"
	}
	return path
}

func (req *request) endSession() error {
	_, err := req.Store.TakeTicket(req.ctx, forSession, req.cookie("session"), &session{})
	return err
}

func (req *request) signOut() error {
	if err := req.endSession(); err != nil {
		return err
	}
	req.setCookie("session", "", -time.Second)
	return req.redirect("/signin")
}
