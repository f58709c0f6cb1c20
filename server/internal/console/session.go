package console

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

// The purposes of tickets.
const (
	forLink    = "console link"
	forSession = "console session"
	forReport  = "console report"
	forLogin   = "console login"
	forForm    = "console form"
	forAnswer  = "console answer"
)

const sessionLife = 12 * time.Hour

// A session is a browser that has signed in.
type session struct {
	Person string `json:"person"`
	// ID is the person's, and is empty for the owner. Since is when they proved who they are, or their link was made.
	ID    string    `json:"id,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Proof goes in every form. Another site can make a browser send the cookie, but can't read this.
	Proof string `json:"proof"`
}

// Who is the same for all of a person's sessions. The script keeps their drafts under it.
func (s *session) Who() string { return cmp.Or(s.ID, "owner "+s.Person) }

// open serves a page to anyone.
func (c *console) open(serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := &request{console: c, w: w, r: r, ctx: r.Context(), status: http.StatusOK}
		err := req.readSession()
		if c.crossOrigin.Check(r) != nil {
			err = refuse(http.StatusForbidden, "This form was sent from another site, so nothing was changed.")
		}
		if err == nil {
			err = serve(req)
		}
		if err != nil {
			req.showError(err)
		}
	})
}

// signedIn serves a page to a browser with a session, and a form only with that session's proof.
func (c *console) signedIn(serve handler) http.Handler {
	return c.open(func(req *request) error {
		if req.session == nil {
			return req.askToSignIn()
		}
		if req.r.Method != http.MethodPost {
			return serve(req)
		}
		limit := c.MaxForm
		if req.r.URL.Path == addSourcePath && req.actor.Is(toolsproxy.AdminRole) {
			limit = c.MaxDocument + 1<<20
		}
		if err := req.readForm(limit); err != nil {
			return err
		}
		if subtle.ConstantTimeCompare([]byte(req.field("proof")), []byte(req.session.Proof)) != 1 {
			return refuse(http.StatusForbidden, "This form is from an earlier sign-in, so nothing was changed. Go back, reload the page and send it again.")
		}
		return req.once(serve)
	})
}

// readSession looks the person up each time, so that a new role or a removal holds at once.
func (req *request) readSession() error {
	var s session
	ticket := req.cookie("session")
	if ticket == "" {
		return nil
	}
	if found, err := req.Store.ReadTicket(req.ctx, forSession, ticket, &s); !found {
		return err
	}
	actor, err := req.actorOf(s)
	if errors.Is(err, admin.ErrRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	s.Person = actor.Name
	actor.Name, actor.Wording = actor.Name+" in the console", wording
	req.session, req.actor, req.admin, req.journal = &s, actor, req.Admin.As(actor), req.Runs.As(actor)
	return nil
}

// actorOf gives nobody the server's machine: a browser session must not read or run things there.
func (req *request) actorOf(s session) (toolsproxy.Actor, error) {
	if s.ID == "" {
		return toolsproxy.Actor{Name: s.Person}, nil
	}
	return req.Admin.ActorOf(req.ctx, s.ID, s.Since)
}

// caller is who the playground's runs belong to.
func (req *request) caller() toolsproxy.Caller {
	if req.actor.Person != nil {
		return *req.actor.Person
	}
	caller := toolsproxy.Unrestricted("console")
	caller.Person = toolsproxy.Owner
	return caller
}

func (req *request) readForm(limit int64) error {
	err := error(&http.MaxBytesError{})
	if req.r.ContentLength <= limit {
		req.r.Body = http.MaxBytesReader(req.w, req.r.Body, limit)
		if err = req.r.ParseForm(); err == nil {
			err = req.r.ParseMultipartForm(limit) // all in memory, so no secret lands in a temporary file
		}
	}
	switch {
	case err == nil, errors.Is(err, http.ErrNotMultipart):
		return nil
	case errors.As(err, new(*http.MaxBytesError)):
		return refuse(http.StatusRequestEntityTooLarge, "This form is larger than the limit of "+humanize.IBytes(uint64(limit))+", so nothing was changed.")
	}
	return refuse(http.StatusBadRequest, "This form can't be read, so nothing was changed. Go back and send it again.")
}

// origin is where the browser finds this server.
func (req *request) origin() string {
	if req.r.TLS != nil {
		return cmp.Or(req.PublicURL, "https://"+req.r.Host)
	}
	return cmp.Or(req.PublicURL, "http://"+req.r.Host)
}

func (req *request) secure() bool { return strings.HasPrefix(req.origin(), "https:") }

// cookieName holds the port, because a host's ports share their cookies and two servers would sign each other out.
func (req *request) cookieName(purpose string) string {
	name := "dotcall_" + purpose
	if u, err := url.Parse(req.origin()); err == nil && u.Port() != "" {
		name += "_" + u.Port()
	}
	if req.secure() {
		return "__Host-" + name // which a neighbouring subdomain can't set
	}
	return name
}

func (req *request) cookie(purpose string) string {
	cookie, err := req.r.Cookie(req.cookieName(purpose))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie uses Lax, so that the link in an agent's reply opens signed in. So no GET
// may change anything, but for the end of an OAuth login or a sign-in, which its state guards.
func (req *request) setCookie(purpose, value string, life time.Duration) {
	http.SetCookie(req.w, &http.Cookie{
		Name: req.cookieName(purpose), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: req.secure(), SameSite: http.SameSiteLaxMode,
	})
}
