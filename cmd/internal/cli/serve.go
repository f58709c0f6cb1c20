package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		listen   string
		withDemo bool
		opts     server.HTTPOptions
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP over HTTP at /mcp, and the console",
		Long: `Serve MCP over HTTP at /mcp, and the console.

A client sends a bearer token: DOTCALL_TOKEN, or one from "dotcall token create".
With neither, the first start makes a token and prints it once.`,
		Example: `  dotcall serve
  dotcall serve --demo --no-auth
  dotcall serve --listen :4790 --public-url https://dotcall.example.com`,
		Args: cobra.NoArgs,
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", listen)
			if err != nil {
				return fmt.Errorf("%w. Pick another address with --listen", err)
			}
			defer listener.Close()
			if opts.Token = a.Getenv("DOTCALL_TOKEN"); opts.Token == "" && !opts.NoAuth {
				if err := a.makeFirstToken(ctx); err != nil {
					return err
				}
			}
			if err := a.offerDemo(ctx, withDemo); err != nil {
				return err
			}
			return a.srv.Serve(ctx, listener, opts)
		}),
	}
	f := cmd.Flags()
	f.StringVar(&listen, "listen", "127.0.0.1:4790", "the `address` to listen on")
	f.BoolVar(&opts.NoAuth, "no-auth", false, "open /mcp without a token; on loopback only")
	f.StringSliceVar(&opts.AllowOrigins, "allow-origin", nil, "a web `origin` whose pages may call /mcp")
	f.StringVar(&opts.PublicURL, "public-url", "", "the `URL` under which clients reach this server")
	f.Var(duration(&opts.SessionIdle), "session-idle", "how long an unused session is kept (default 30m)")
	f.Var(duration(&opts.Grace), "grace", "how long runs may finish after SIGTERM (default 25s)")
	f.BoolVar(&withDemo, "demo", false, "add the sample API as the source demo")
	allowEnvironment(f)
	return cmd
}

func (a *app) makeFirstToken(ctx context.Context) error {
	tokens, err := a.srv.Admin().Tokens(ctx)
	if err != nil || len(tokens) > 0 {
		return err
	}
	secret, err := a.srv.Admin().CreateToken(ctx, admin.Token{Name: "default", Scope: server.LocalCaller().Scope})
	if err != nil {
		if tokens, _ := a.srv.Admin().Tokens(ctx); len(tokens) > 0 {
			return nil // a replica that started with this one made it
		}
		return err
	}
	a.notef("This is the first start, so here is a token for your agent. It is shown only once:\n\n  %s\n\n", secret)
	return nil
}
