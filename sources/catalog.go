package sources

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
)

// A Record is the part of a stored source that is always in memory.
type Record struct {
	Config  Config             `json:"config"`
	Title   string             `json:"title,omitempty"`
	Tools   int                `json:"tools"`
	Origins []string           `json:"origins,omitempty"`
	Schemes []credentials.Auth `json:"schemes,omitempty"`
	// Named lists the origins that a person named in adding or approving the source.
	Named   []string  `json:"named,omitempty"`
	Updated time.Time `json:"updated"`

	// ContentID names the stored parts, which never change. Sizes are their lengths.
	ContentID string           `json:"contentId"`
	Sizes     map[string]int64 `json:"sizes"`
}

// A Store keeps sources.
//
// Deprecated: for use inside dotcall only.
type Store interface {
	// Revision grows with every change to sources, policy or secrets, by any process.
	Revision(context.Context) (int64, error)
	// Sources lists the records by namespace.
	Sources(context.Context) ([]Record, error)
	// PutSource adds or replaces a source in one step. With nil parts it keeps the stored ones.
	PutSource(ctx context.Context, record Record, parts map[string][]byte) error
	DeleteSource(ctx context.Context, namespace string) error
	// Part reads one part. Those of a replaced source stay readable for some minutes.
	Part(contentID, name string) io.ReaderAt
}

// CatalogOptions are the parts of a [Catalog]. All are required.
//
// Deprecated: for use inside dotcall only.
type CatalogOptions struct {
	Store Store
	Kinds []Kind
	// Link makes the client and environment for a source.
	Link func(Record) Link
	// OwnLink is Link for a PerCaller source, with a holder's own part of Vault.
	OwnLink func(Record, *credentials.Vault) Link
	Vault   *credentials.Vault
	// Reload starts loading a source again, for [OpenInput.Reload].
	Reload func(namespace string)
	// Changed is called before a new snapshot is handed out.
	Changed func()
}

// A Catalog hands out the stored sources as snapshots. It reads a source's
// tools on their first use, so starting costs the same whatever it holds.
//
// Deprecated: for use inside dotcall only.
type Catalog struct {
	opts    CatalogOptions
	mu      sync.Mutex // held while a snapshot is built, and while kinds are told what to keep
	latest  atomic.Pointer[Snapshot]
	checked atomic.Pointer[time.Time]

	// These are guarded by mu.
	own    map[ownKey]*ownSource
	sweep  *time.Timer // set while own has anything in it
	closed bool
}

// NewCatalog returns a catalog that has read nothing yet.
//
// Deprecated: for use inside dotcall only.
func NewCatalog(opts CatalogOptions) *Catalog {
	c := &Catalog{opts: opts, own: map[ownKey]*ownSource{}}
	c.latest.Store(&Snapshot{Revision: -1})
	return c
}

// A Snapshot is all the sources at one revision. It never changes.
//
// Deprecated: for use inside dotcall only.
type Snapshot struct {
	Revision int64
	Entries  []*Entry // by namespace

	byName map[string]*Entry
	named  map[string]bool
}

// Entry returns a source, or nil.
func (s *Snapshot) Entry(namespace string) *Entry { return s.byName[namespace] }

// Kinds lists the kinds of source, in the order in which to try them on an unknown one.
func (c *Catalog) Kinds() []Kind { return c.opts.Kinds }

// Kind returns a kind by name, or nil.
func (c *Catalog) Kind(name string) Kind {
	if i := slices.IndexFunc(c.opts.Kinds, func(k Kind) bool { return k.Name() == name }); i >= 0 {
		return c.opts.Kinds[i]
	}
	return nil
}

// Named reports whether a person named the origin for any source.
func (c *Catalog) Named(origin string) bool { return c.latest.Load().named[origin] }

// Recent returns a snapshot that was current a moment ago. It spares a run of
// quick reads a query each.
func (c *Catalog) Recent(ctx context.Context) (*Snapshot, error) {
	if checked := c.checked.Load(); checked != nil && time.Since(*checked) < 200*time.Millisecond {
		return c.latest.Load(), nil
	}
	return c.Current(ctx)
}

// Current returns the sources as they are now, whichever process changed them.
func (c *Catalog) Current(ctx context.Context) (*Snapshot, error) {
	now := time.Now()
	revision, err := c.opts.Store.Revision(ctx)
	if err == nil && revision != c.latest.Load().Revision {
		err = c.rebuild(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the sources and policy: %w", err)
	}
	c.checked.Store(&now)
	return c.latest.Load(), nil
}

func (c *Catalog) rebuild(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.latest.Load()
	revision, err := c.opts.Store.Revision(ctx)
	if err != nil || revision == old.Revision {
		return err
	}
	records, err := c.opts.Store.Sources(ctx)
	if err != nil {
		return err
	}
	next := &Snapshot{Revision: revision, byName: map[string]*Entry{}, named: map[string]bool{}}
	for _, record := range records {
		entry := old.Entry(record.Config.Namespace)
		if entry == nil || entry.ContentID != record.ContentID || !entry.Updated.Equal(record.Updated) {
			entry = &Entry{Record: record, catalog: c}
		}
		next.Entries, next.byName[record.Config.Namespace] = append(next.Entries, entry), entry
		for _, origin := range record.Named {
			next.named[origin] = true
		}
	}
	c.opts.Changed()
	c.latest.Store(next)
	c.trimOwn()
	c.keep(next.Entries)
	return nil
}

func (c *Catalog) keep(entries []*Entry) {
	for _, kind := range c.opts.Kinds {
		if keeper, ok := kind.(Keeper); ok {
			var configs []Config
			for _, entry := range entries {
				if entry.Config.Kind == kind.Name() {
					configs = append(configs, entry.Config)
				}
			}
			for _, own := range c.own {
				if own.config.Kind == kind.Name() {
					configs = append(configs, own.config)
				}
			}
			keeper.Keep(configs)
		}
	}
}

// Put stores a source in one step. With nil content only the record changes.
func (c *Catalog) Put(ctx context.Context, record Record, content *Content) error {
	var parts map[string][]byte
	if content != nil {
		var err error
		if parts, err = record.setContent(content); err != nil {
			return err
		}
	}
	record.Updated = time.Now().UTC()
	if err := c.opts.Store.PutSource(ctx, record, parts); err != nil {
		return err
	}
	_, err := c.Current(ctx)
	return err
}

// Delete removes a source.
func (c *Catalog) Delete(ctx context.Context, namespace string) error {
	if err := c.opts.Store.DeleteSource(ctx, namespace); err != nil {
		return err
	}
	_, err := c.Current(ctx)
	return err
}

// Close ends the sessions and programs that sources hold.
func (c *Catalog) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.own, c.closed = map[ownKey]*ownSource{}, true
	c.keep(nil)
}
