// Package mcp makes MCP servers into sources, and is a small MCP client by itself.
//
// [New] returns the kind, and [Connect] a [Client] that needs nothing else of
// dotcall. Both use an upstream, which keeps one session with its server
// and replaces it when it goes stale or its program dies. A call passes through:
//
//	source.go, client.go   say whether the call may be repeated
//	invoke.go              attempts, pauses and the time limit
//	session.go             the SDK's session, and what its errors mean
//	remote.go, local.go    HTTP through an outbound.Client, or a program's pipes
//	message.go, result.go  the answer's exact bytes, and the plain value in them
//
// Resources and prompts are further tools (features.go), which join that road at invoke.go.
// A server's forms and links go to a person through question.go and link.go.
//
// A server can change its tools at any time, so each session reads the list for
// itself. A tool counts as read-only only while the definition that the session
// gives is the one that a person accepted.
package mcp

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

// Options apply to every server. The zero value works.
type Options struct {
	// Timeout limits one call with all its attempts, less the time spent waiting
	// for a person. The default is 30 s. A source's own timeout wins.
	Timeout time.Duration
	// Version is the client's version, as servers are told it.
	Version string
	Logger  *slog.Logger
}

// New returns the kind "mcp", which is also a [sources.Keeper].
func New(opts Options) sources.Kind {
	return &kind{opts: opts, kept: map[string]*upstream{}}
}

type kind struct {
	opts Options

	mu      sync.Mutex           // guards the fields below
	kept    map[string]*upstream // by identity
	closing []func()             // each returns once an upstream has closed
}

func (*kind) Name() string { return "mcp" }

// identity is the same for two Configs that can share a session.
func identity(config sources.Config) string {
	config.Kind, config.Include, config.Exclude, config.Timeout, config.AtOnce = "", nil, nil, 0, 0
	key, _ := json.Marshal(config) // a Config is stored as JSON
	return string(key)
}

// upstream returns the upstream that is kept for a source, and gives it the source's settings.
func (k *kind) upstream(s *source) *upstream {
	k.mu.Lock()
	defer k.mu.Unlock()
	u := k.kept[s.identity]
	if u == nil {
		u = newUpstream(k.opts, s.config, s.url, s.settings)
		k.kept[s.identity] = u
	}
	u.settings.Store(s.settings)
	return u
}

// Keep closes upstreams in the background. With an empty list it waits for them, since the process may be about to exit.
func (k *kind) Keep(configs []sources.Config) {
	wanted := map[string]bool{}
	for _, config := range configs {
		wanted[identity(config)] = true
	}
	k.mu.Lock()
	for key, u := range k.kept {
		if !wanted[key] {
			delete(k.kept, key)
			closeOnce := sync.OnceFunc(u.close)
			k.closing = append(k.closing, closeOnce)
			go closeOnce()
		}
	}
	var awaited []func()
	if len(configs) == 0 {
		awaited, k.closing = k.closing, nil
	}
	k.mu.Unlock()
	for _, wait := range awaited {
		wait()
	}
}

func (k *kind) Load(ctx context.Context, in sources.LoadInput) (*sources.Content, error) {
	if in.Document != nil {
		return nil, sources.Errorf(sources.SourceError, "an MCP server is a URL or a command, and not a document").With(hint.ImportServers, "")
	}
	address, err := endpoint(in.Config)
	if err != nil {
		return nil, err
	}
	// A server's tools can depend on its session, so the one that is in use is asked.
	k.mu.Lock()
	u := k.kept[identity(in.Config)]
	k.mu.Unlock()
	if u == nil || !u.connected() {
		u = newUpstream(k.opts, in.Config, address, newSettings(k.opts, in.Config, in.Link, nil))
		defer u.close()
	}
	found, fail := u.readInfo(ctx, len(in.Previous) == 0)
	if fail != nil {
		return nil, u.loadError(fail)
	}
	return found.content(in, address)
}

func (k *kind) Open(in sources.OpenInput) (sources.Source, error) {
	address, err := endpoint(in.Config)
	if err != nil {
		return nil, err
	}
	return &source{
		kind: k, config: in.Config, identity: identity(in.Config), url: address,
		settings: newSettings(k.opts, in.Config, in.Link, in.Reload),
		stored:   sync.OnceValues(func() (*listing, error) { return readDocument(in) }),
	}, nil
}
