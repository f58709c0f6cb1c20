package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
)

// Of the sources that are open for one holder each, so many stay open with no call in flight, and for so long.
const (
	maxIdleOwn      = 256
	maxIdlePrograms = 32
	ownIdleTime     = 10 * time.Minute
)

type ownKey struct {
	entry  *Entry
	holder string // as in [Config.Holder]
}

// An ownSource is a PerCaller source, opened with one holder's credentials.
type ownSource struct {
	Source
	config   Config
	holder   string
	calls    int
	lastCall time.Time
	replaced bool // the holder has other credentials now
}

// Access returns what the source may use of a vault.
//
// Deprecated: for use inside dotcall only.
func (r Record) Access() credentials.Access {
	access := credentials.Access{Source: r.Config.Namespace, Profile: r.Config.Credentials, Origins: r.Origins}
	if r.Config.Kind == "mcp" {
		access.MCP = cmp.Or(r.Config.BaseURL, r.Config.Location)
	}
	return access
}

// OwnSecrets names the secrets that each caller has for themselves, if the source is PerCaller.
//
// Deprecated: for use inside dotcall only.
func (c Config) OwnSecrets() []string {
	if !c.PerCaller {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(c.Credentials.OwnSecrets(), maps.Values(c.SecretEnv)))))
}

// OpenFor returns a PerCaller source with a holder's own credentials, and keeps its sessions until done is called.
// If they have none, it fails with a [*credentials.Error].
//
// Deprecated: for use inside dotcall only.
func (e *Entry) OpenFor(ctx context.Context, holder string) (_ Source, done func(), err error) {
	c := e.catalog
	vault := c.opts.Vault.For(holder)
	stamp, err := vault.Stamp(ctx, e.Access(), e.Config.OwnSecrets())
	if err != nil {
		return nil, nil, err
	}
	shared, err := e.Open()
	if err != nil {
		return nil, nil, err
	}
	// The stamp ends a session, or a program, that began with other credentials.
	key := ownKey{e, fmt.Sprintf("%x", sha256.Sum256([]byte(stamp+"\x00"+holder)))}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.own[key]
	if own == nil {
		own = &ownSource{config: e.Config, holder: holder}
		own.config.Holder = key.holder
		if own.Source, err = e.openAgain(shared, own.config, c.opts.OwnLink(e.Record, vault)); err != nil {
			return nil, nil, err
		}
		for _, other := range c.own {
			other.replaced = other.replaced || other.holder == holder && other.config.Namespace == e.Config.Namespace && other.config.Holder != key.holder
		}
		c.own[key] = own
	}
	own.calls++
	return own.Source, func() { c.release(own) }, nil
}

func (e *Entry) openAgain(shared *Opened, config Config, link Link) (Source, error) {
	if source, ok := shared.Source.(Relinker); ok {
		return source.Relink(link), nil
	}
	return e.catalog.Kind(config.Kind).Open(e.openInput(config, link, shared.Tools))
}

func (c *Catalog) release(own *ownSource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own.calls, own.lastCall = own.calls-1, time.Now()
	if own.calls == 0 {
		c.closeIdle()
	}
}

// closeIdle needs c.mu held.
func (c *Catalog) closeIdle() {
	if c.trimOwn() && !c.closed {
		c.keep(c.latest.Load().Entries)
	}
	if len(c.own) > 0 && c.sweep == nil {
		c.sweep = time.AfterFunc(ownIdleTime/10, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.sweep = nil
			c.closeIdle()
		})
	}
}

// trimOwn drops the idle sources that are out of date, too old or too many, and reports whether there were any. It needs c.mu held.
func (c *Catalog) trimOwn() (dropped bool) {
	var idle, programs []ownKey
	before, latest := len(c.own), c.latest.Load()
	for key, own := range c.own {
		switch {
		case own.calls > 0:
		case own.replaced || latest.Entry(own.config.Namespace) != key.entry || time.Since(own.lastCall) > ownIdleTime:
			delete(c.own, key)
		case len(own.config.Command) > 0:
			programs = append(programs, key)
		default:
			idle = append(idle, key)
		}
	}
	c.keepLatest(idle, maxIdleOwn)
	c.keepLatest(programs, maxIdlePrograms)
	return len(c.own) < before
}

func (c *Catalog) keepLatest(keys []ownKey, most int) {
	if len(keys) <= most {
		return
	}
	slices.SortFunc(keys, func(a, b ownKey) int { return c.own[b].lastCall.Compare(c.own[a].lastCall) })
	for _, key := range keys[most:] {
		delete(c.own, key)
	}
}
