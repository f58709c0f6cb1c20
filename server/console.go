package server

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"

	"github.com/dotcall/dotcall/server/internal/console"
	"github.com/dotcall/dotcall/server/internal/oidc"
	"github.com/dotcall/dotcall/toolsproxy"
)

func (s *Server) consoleHandler(opts HTTPOptions, issuer *oidc.Verifier) (http.Handler, error) {
	if opts.OIDC.ClientID == "" {
		issuer = nil
	}
	return console.New(console.Options{
		Issuer: issuer, Runs: s.runs, Admin: s.admin, Proxy: s.proxy, Store: s.store, Logger: s.opts.Logger, Version: Version(), PublicURL: opts.PublicURL,
		MaxForm: s.opts.Limits.maxMessage(), MaxDocument: s.opts.Limits.Upstream.Document,
		Clients: func(mcpURL string) (clients []console.Client) {
			remote := ClientConfigs(Endpoint{URL: mcpURL, NoAuth: opts.NoAuth})
			for i, local := range ClientConfigs(s.stdioEndpoint()) {
				clients = append(clients, console.Client{Name: local.Client, Title: local.Title, File: local.File, Stdio: local.Text, HTTP: remote[i].Text})
			}
			return clients
		},
	})
}

// stdioEndpoint starts dotcall on this server's data. What may hold a password is left to the client's environment.
func (s *Server) stdioEndpoint() Endpoint {
	e := Endpoint{Command: "dotcall", Args: []string{"mcp", "--data", s.opts.DataDir}}
	if path, err := os.Executable(); err == nil {
		e.Command = path
	}
	if dir, err := filepath.Abs(s.opts.DataDir); err == nil {
		e.Args[2] = dir
	}
	if s.opts.ReadOnly {
		e.Args = append(e.Args, "--read-only")
	}
	if s.opts.Database != "" {
		e.Env = append(e.Env, "DOTCALL_DATABASE")
	}
	if s.opts.Key != "" {
		e.Env = append(e.Env, "DOTCALL_KEY")
	}
	return e
}

// ConsoleLink returns a link that signs one browser in to the console, within
// ten minutes. It leads to a server that is up on the same data, in whichever
// process. What is decided there is journalled under the name person.
func (s *Server) ConsoleLink(ctx context.Context, person string) (string, error) {
	origin, err := s.consoleOrigin(ctx)
	if err != nil {
		return "", err
	}
	return console.Link(ctx, s.store, origin, person, "")
}

// InviteLink is [Server.ConsoleLink] for someone other than the owner, who is signed in as the caller with that name. The link lasts a day.
func (s *Server) InviteLink(ctx context.Context, by toolsproxy.Actor, caller string) (string, error) {
	origin, err := s.consoleOrigin(ctx)
	if err != nil {
		return "", err
	}
	id, err := s.admin.As(by).Invite(ctx, caller)
	if err != nil {
		return "", err
	}
	return console.Link(ctx, s.store, origin, toolsproxy.NameOf(id), id)
}

func (s *Server) consoleOrigin(ctx context.Context) (string, error) {
	origin, err := s.store.ConsoleURL(ctx)
	if err == nil && origin == "" {
		err = errors.New("no server is up on this data, so there is no console. Start `dotcall serve`, with the same --data or --database")
	}
	return origin, err
}
