package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

// newClient returns a client that has the guard and the limits, and no credentials.
func (s *Server) newClient(config sources.Config) *outbound.Client {
	limits := s.opts.Limits.Upstream
	limits.Time = cmp.Or(config.Timeout, limits.Time)
	return &outbound.Client{Fetcher: s.opts.Fetcher, Named: s.named, Limits: limits, UserAgent: "dotcall/" + Version()}
}

// sharedLink gives a per-caller source a vault that holds nothing, so that no mistake can make a call with a shared credential.
func (s *Server) sharedLink(record sources.Record) sources.Link {
	if record.Config.PerCaller {
		return s.link(record, s.vault.For(""))
	}
	return s.link(record, s.vault)
}

func (s *Server) link(record sources.Record, vault *credentials.Vault) sources.Link {
	client := s.newClient(record.Config)
	client.Authorizer = vault.Authorizer(record.Access())
	return sources.Link{Client: client, Environ: func(ctx context.Context) ([]string, error) { return environ(ctx, record.Config, vault) }}
}

func (s *Server) sharedEnviron(ctx context.Context, config sources.Config) ([]string, error) {
	return environ(ctx, config, s.vault)
}

func environ(ctx context.Context, config sources.Config, vault *credentials.Vault) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(config.Env)) {
		env = append(env, name+"="+config.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(config.SecretEnv)) {
		value, err := vault.Reveal(ctx, config.SecretEnv[name])
		if err != nil {
			return nil, err
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// named reports whether a person named an origin, for a source or with --allow-host.
func (s *Server) named(origin string) bool {
	return s.catalog.Named(origin) || s.allowed(origin)
}

func (s *Server) allowed(origin string) bool {
	return slices.ContainsFunc(s.opts.AllowHosts, func(host string) bool { return hostCovers(host, origin) })
}

// hostCovers matches an origin against an origin, a host and port, or a host with any port.
func hostCovers(allowed, origin string) bool {
	u, err := url.Parse(origin)
	if err != nil {
		return false
	}
	if !strings.Contains(allowed, "://") {
		if _, _, err := net.SplitHostPort(allowed); err != nil {
			allowed = net.JoinHostPort(strings.Trim(allowed, "[]"), u.Port())
		}
		allowed = u.Scheme + "://" + allowed
	}
	want, err := outbound.ParseOrigin(allowed)
	return err == nil && want == origin
}

func checkAllowHosts(hosts []string) error {
	for _, host := range hosts {
		_, rest, _ := strings.Cut(host, "://")
		if bare := strings.TrimSuffix(cmp.Or(rest, host), "/"); bare == "" || strings.ContainsAny(bare, "*/ @") {
			return fmt.Errorf("--allow-host is %q: give one host, host:port or origin, like localhost:8080", host)
		}
	}
	return nil
}
