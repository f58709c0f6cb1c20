// Package toolsproxy carries out the calls that scripts make. Whatever front a script came
// through, each of its calls is resolved, checked, judged by policy, approved,
// journalled and invoked here, in that order: see call.go.
//
// The package also answers searches, since what a caller may find is what it may call.
package toolsproxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
	"github.com/dotcall/dotcall/toolsproxy/internal/shape"
	"github.com/dotcall/dotcall/toolsproxy/internal/usage"
)

// RuleStore reads the policy.
//
// Deprecated: for use inside dotcall only.
type RuleStore interface {
	Rules(context.Context) ([]Rule, error)
}

// Options are the parts and limits of a [Proxy].
//
// Deprecated: for use inside dotcall only.
type Options struct {
	Catalog *sources.Catalog
	Rules   RuleStore
	Vault   *credentials.Vault
	Pool    *sandbox.Pool

	// ReadOnly denies every call that changes something, whatever the rules say.
	ReadOnly bool
	// Requests caps a run's upstream requests, pages included, and AtOnce those in flight.
	Requests, AtOnce int
	// Flow, if set, shares the sources and the memory for responses between runs.
	Flow *flow.Control
	// CallTime and MCPTime are the limits on one call to a source that has none of its own. Flow needs them.
	CallTime, MCPTime time.Duration
	// Shown caps the characters of a value that is returned to a model.
	Shown int
	// Learn keeps the shapes of answers, if Rules is a store that can.
	Learn bool
}

// A Proxy stands between scripts and sources. It is safe for concurrent use.
type Proxy struct {
	opts     Options
	builtins builtins
	latest   atomic.Pointer[view]
	usage    usage.Counts
	learner  *shape.Learner // nil if nothing is learnt

	indexMu sync.Mutex                       // guards indexes
	indexes map[*sources.Entry]*search.Index // the nil entry is the built-in tools

	indexer *search.Indexer // nil unless there is a model
}

// New returns a Proxy with no built-in tools.
//
// Deprecated: for use inside dotcall only.
func New(opts Options) *Proxy {
	p := &Proxy{opts: opts, indexes: map[*sources.Entry]*search.Index{}}
	if store, ok := opts.Rules.(shape.Store); ok && opts.Learn {
		p.learner = shape.NewLearner(store)
	}
	return p
}

// A view is the sources, the policy and the saved scripts at one revision.
type view struct {
	*sources.Snapshot
	rules    *policy.Set
	readOnly bool
	builtins *builtins
}

// current returns the view as it is in the store now.
func (p *Proxy) current(ctx context.Context) (*view, error) {
	return p.viewOf(ctx, p.opts.Catalog.Current)
}

// recent returns a view that may be a moment old.
func (p *Proxy) recent(ctx context.Context) (*view, error) {
	return p.viewOf(ctx, p.opts.Catalog.Recent)
}

func (p *Proxy) viewOf(ctx context.Context, read func(context.Context) (*sources.Snapshot, error)) (*view, error) {
	snapshot, err := read(ctx)
	if err != nil {
		return nil, storeDown(ctx, err)
	}
	if v := p.latest.Load(); v != nil && v.Snapshot == snapshot {
		return v, nil
	}
	rules, err := p.opts.Rules.Rules(ctx)
	if err != nil {
		return nil, storeDown(ctx, err)
	}
	v := &view{Snapshot: snapshot, rules: policy.NewSet(rules), readOnly: p.opts.ReadOnly}
	if v.builtins, err = p.withScripts(ctx); err != nil {
		return nil, storeDown(ctx, err)
	}
	p.latest.Store(v)
	return v, nil
}

func storeDown(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return sources.Errorf(sources.DeniedError, "nothing was sent, because dotcall can't check its policy without its database: %v. Try again shortly", err)
}
