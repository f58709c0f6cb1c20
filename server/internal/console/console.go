// Package console is the web front for the person behind the agent.
//
// It decides nothing itself: a page reads from runs, admin or toolsproxy and
// fills a template, and a form calls one of their methods, which check the person's
// role. A page only leaves out the controls that would be refused. Everything works as plain HTML.
// The script only keeps pages current.
//
// Four things hold for every page, because they are done in one place each: session.go admits
// a request, once.go makes a form safe to send twice, request.go makes hidden characters visible
// in the whole of what it sends, and the headers below forbid all inline and foreign content.
package console

import (
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"time"

	"github.com/dotcall/dotcall/server/internal/oidc"
	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/admin"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

//go:embed templates static
var files embed.FS

// A Store keeps sign-in links, sessions, OAuth logins and notices as tickets, so that any replica can serve any request.
type Store interface {
	IssueTicket(ctx context.Context, purpose string, state any, life time.Duration) (string, error)
	PutTicket(ctx context.Context, purpose, ticket string, state any, life time.Duration) error
	ReadTicket(ctx context.Context, purpose, ticket string, state any) (found bool, err error)
	TakeTicket(ctx context.Context, purpose, ticket string, state any) (found bool, err error)
	Stats(ctx context.Context, holder string, from time.Time, step time.Duration, steps int) (*store.Stats, error)
}

// Options are the parts of the console.
type Options struct {
	Runs   *runs.Manager
	Admin  *admin.Admin
	Proxy  *toolsproxy.Proxy
	Store  Store
	Logger *slog.Logger
	// Issuer, if set, signs people in.
	Issuer *oidc.Verifier

	Version string
	// PublicURL is the origin under which people reach the server, if that is not its own address.
	PublicURL string
	// Clients gives each MCP client's configuration for the server at a URL.
	Clients func(mcpURL string) []Client
	// MaxForm caps a form, and MaxDocument an API document in one.
	MaxForm, MaxDocument int64
}

type console struct {
	Options
	crossOrigin http.CrossOriginProtection
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// New returns the console's handler.
func New(opts Options) (http.Handler, error) {
	c := &console{Options: opts}
	if opts.PublicURL != "" { // a proxy may pass on another Host
		if err := c.crossOrigin.AddTrustedOrigin(opts.PublicURL); err != nil {
			return nil, err
		}
	}
	mux := c.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Frame-Options", "DENY")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	}), nil
}

func (c *console) routes() *http.ServeMux {
	mux := http.NewServeMux()
	static, _ := fs.Glob(files, "static/*") // the pattern is valid
	for _, path := range static {
		mux.HandleFunc("GET /"+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, path) })
	}
	mux.Handle("/", c.open(func(*request) error { return refuse(http.StatusNotFound, "There is no page at this address.") }))
	mux.Handle("GET /signin", c.open((*request).offerSignIn))
	mux.Handle("POST /signin", c.open((*request).signIn))
	mux.Handle("GET /signin/issuer", c.open((*request).goToIssuer))
	mux.Handle("GET "+issuerCallbackPath, c.open((*request).returnFromIssuer))
	for pattern, serve := range pages() {
		mux.Handle(pattern, c.signedIn(serve))
	}
	return mux
}

// pages are those that need a session.
func pages() map[string]handler {
	return map[string]handler{
		"POST /signout": (*request).signOut,
		"GET /{$}":      (*request).overview,

		"GET /waiting":         (*request).waiting,
		"GET /approvals":       (*request).approvals,
		"POST /approvals":      (*request).decideMany,
		"GET /approvals/{id}":  (*request).approval,
		"POST /approvals/{id}": (*request).decide,

		"GET /runs":              (*request).runs,
		"GET /runs/{id}":         (*request).run,
		"GET /runs/{id}/json":    (*request).exportRun,
		"POST /runs/{id}/delete": (*request).deleteRun,
		"POST /runs/{id}/cancel": (*request).cancelRun,
		"GET /playground":        (*request).playground,
		"POST /playground":       (*request).play,

		"GET /runs/{id}/files/{index}": (*request).download,

		"GET /scripts":           (*request).scripts,
		"GET /scripts/{title}":   (*request).script,
		"POST /scripts/remove":   (*request).removeScript,
		"POST /schedules":        (*request).addSchedule,
		"POST /schedules/{name}": (*request).changeSchedule,
		"POST /runs/{id}/save":   (*request).saveRun,

		"GET /sources":                    (*request).sources,
		"GET " + addSourcePath:            (*request).sourceForm,
		"POST " + addSourcePath:           (*request).addSource,
		"GET /sources/{name}":             (*request).source,
		"POST /sources/{name}/refresh":    (*request).refreshSource,
		"POST /sources/{name}/remove":     (*request).removeSource,
		"POST /sources/{name}/settings":   (*request).saveSettings,
		"POST /sources/{name}/credential": (*request).setCredential,
		"POST /sources/{name}/login":      (*request).startLogin,
		"POST /sources/{name}/logout":     (*request).logout,
		"GET " + callbackPath:             (*request).finishLogin,
		"GET /tools/{id}":                 (*request).tool,

		"GET /policy":          (*request).policy,
		"POST /policy":         (*request).setRule,
		"POST /policy/remove":  (*request).removeRule,
		"GET /secrets":         (*request).secrets,
		"POST /secrets":        (*request).setSecret,
		"POST /secrets/remove": (*request).removeSecret,
		"POST /secrets/unbind": (*request).unbindSecret,
		"GET /tokens":          (*request).tokens,
		"POST /tokens":         (*request).createToken,
		"POST /tokens/revoke":  (*request).revokeToken,
		"POST /tokens/rotate":  (*request).rotateToken,
		"GET /connect":         (*request).connect,

		"GET /connections":                    (*request).connections,
		"POST /connections":                   (*request).removeOwnKey,
		"GET /connections/{name}":             (*request).connection,
		"GET /connections/{name}/{mark}":      (*request).connection,
		"POST /connections/{name}/key":        (*request).saveOwnKeys,
		"POST /connections/{name}/login":      (*request).startOwnLogin,
		"POST /connections/{name}/disconnect": (*request).disconnect,

		"GET /people":         (*request).people,
		"POST /people":        (*request).changePerson,
		"GET /changes":        (*request).changes,
		"GET /changes/export": (*request).exportChanges,
	}
}
