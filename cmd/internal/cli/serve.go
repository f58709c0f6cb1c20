package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func (a *app) serveCommand() *cobra.Command {
	var (
		listen, otlp string
		opts         server.HTTPOptions
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP over HTTP at /mcp, and the console",
		Long: `Serve MCP over HTTP at /mcp, and the console.

A client sends a bearer token: DOTCALL_TOKEN, or one from "dotcall token create".
With neither, the first start makes a token and prints it once. With
--oidc-issuer, it makes none, and a client may also send a JWT of that issuer.
With --oidc-client-id too, people sign in to the console there. The client's
redirect URL is /signin/callback, and its secret is in DOTCALL_OIDC_CLIENT_SECRET.

/metrics wants DOTCALL_METRICS_TOKEN as its bearer token.`,
		Example: `  dotcall serve
  dotcall serve --demo --no-auth
  dotcall serve --listen :4790 --public-url https://dotcall.example.com`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) (err error) {
			a.options.Traces, err = a.traces(otlp)
			return err
		},
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", listen)
			if err != nil {
				return fmt.Errorf("%w. Pick another address with --listen", err)
			}
			defer listener.Close()
			opts.Token, opts.MetricsToken = a.Getenv("DOTCALL_TOKEN"), a.Getenv("DOTCALL_METRICS_TOKEN")
			opts.OIDC.ClientSecret = a.Getenv("DOTCALL_OIDC_CLIENT_SECRET")
			if opts.Token == "" && !opts.NoAuth && opts.OIDC.Issuer == "" {
				if err := a.makeFirstToken(ctx); err != nil {
					return err
				}
			}
			defer tendMemory(ctx)()
			return a.srv.Serve(ctx, listener, opts)
		}),
	}
	f := cmd.Flags()
	f.StringVar(&listen, "listen", "127.0.0.1:4790", "the `address` to listen on")
	f.BoolVar(&opts.NoAuth, "no-auth", false, "open /mcp without a token; on loopback only")
	f.StringSliceVar(&opts.AllowOrigins, "allow-origin", nil, "a web `origin` whose pages may call /mcp")
	f.StringVar(&opts.PublicURL, "public-url", "", "the `URL` under which clients reach this server")
	f.StringVar(&opts.CertFile, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	f.StringVar(&opts.KeyFile, "tls-key", "", "the certificate's key, a PEM `file`")
	f.StringVar(&opts.OIDC.Issuer, "oidc-issuer", "", "accept the JWTs of the issuer at this `URL`")
	f.StringVar(&opts.OIDC.Audience, "oidc-audience", "", "the `audience` that a JWT must name")
	f.StringSliceVar(&opts.OIDC.Grant, "oidc-grant", nil, "give every JWT a `scope`: dotcall:write, dotcall:sources or dotcall:rules")
	f.StringVar(&opts.OIDC.ClientID, "oidc-client-id", "", "sign people in to the console as the issuer's client with this `id`")
	f.StringVar(&opts.OIDC.RoleClaim, "oidc-role-claim", "", "the `claim` that may hold dotcall:admin or dotcall:approver (default roles)")
	f.Var(count(&a.options.Limits.CallerRate), "caller-rate", "one caller's searches and scripts a second (default 1000)")
	f.Var(count(&a.options.Limits.CallerRuns), "caller-runs", "one caller's unfinished runs (default 256)")
	f.StringVar(&otlp, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL` (default: OTEL_EXPORTER_OTLP_ENDPOINT)")
	f.Var(duration(&opts.SessionIdle), "session-idle", "how long an unused session is kept (default 30m)")
	f.Var(duration(&opts.Grace), "grace", "how long runs may finish after SIGTERM (default 25s)")
	allowEnvironment(f)
	return cmd
}

// traces reads OpenTelemetry's own variables. The flag goes before them.
func (a *app) traces(endpoint string) (server.Traces, error) {
	traces := server.Traces{Header: http.Header{}}
	if endpoint == "" {
		if strings.EqualFold(a.Getenv("OTEL_SDK_DISABLED"), "true") || a.Getenv("OTEL_TRACES_EXPORTER") == "none" {
			return traces, nil
		}
		traces.URL, endpoint = a.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), a.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
	}
	if traces.URL == "" && endpoint == "" {
		return traces, nil
	}
	traces.URL = cmp.Or(traces.URL, strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/v1/traces")+"/v1/traces")
	headers := cmp.Or(a.Getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"), a.Getenv("OTEL_EXPORTER_OTLP_HEADERS"))
	for pair := range strings.FieldsFuncSeq(headers, func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !found || name == "" || err != nil {
			return traces, usageErrorf("OTEL_EXPORTER_OTLP_HEADERS can't be read: write it like api-key=KEY,other=a%%20b")
		}
		traces.Header.Add(name, value)
	}
	return traces, nil
}

func (a *app) makeFirstToken(ctx context.Context) error {
	tokens, err := a.admin().Tokens(ctx)
	if err != nil || len(tokens) > 0 {
		return err
	}
	secret, err := a.admin().CreateToken(ctx, admin.Token{Name: "default", Scope: server.LocalCaller().Scope})
	if err != nil {
		if tokens, _ := a.admin().Tokens(ctx); len(tokens) > 0 {
			return nil // a replica that started with this one made it
		}
		return err
	}
	a.notef("This is the first start, so here is a token for your agent. It is shown only once:\n\n  %s\n\n", secret)
	return nil
}
