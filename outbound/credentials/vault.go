// Package credentials keeps secrets and puts them on requests.
//
// A [Vault] seals values with AES-GCM and stores them with the origins that a
// person bound them to. The origins are part of the seal, so editing the store
// moves no secret. A [Profile] only names secrets and may have been written by
// a hostile script: whatever it says, [Vault.Authorizer] sends a value only
// where it is bound. Every value that leaves the vault is remembered, and
// [Vault.Mask] hides it in whatever comes back. [Vault.For] gives one person's own part of it.
package credentials

import (
	"context"
	"crypto/cipher"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/dotcall/dotcall/outbound"
)

// A Record is one sealed value as it is stored. Origins must come back as they were put.
//
// Deprecated: for use inside dotcall only.
type Record struct {
	Name    string
	Sealed  []byte
	Origins []string
	Updated time.Time
}

// A Store holds a vault's records. Several processes may share it.
//
// Deprecated: for use inside dotcall only.
type Store interface {
	Secret(ctx context.Context, name string) (Record, bool, error)
	Secrets(ctx context.Context) ([]Record, error)
	PutSecret(ctx context.Context, record Record) error
	DeleteSecret(ctx context.Context, name string) error
	// Lock excludes every other holder of the name, in any process.
	Lock(ctx context.Context, name string) (unlock func(), err error)
}

// Options configure a [Vault].
//
// Deprecated: for use inside dotcall only.
type Options struct {
	Store Store
	// Key is 32 bytes in base64. It takes the place of KeyFile.
	Key string
	// KeyFile is made on first need, unless something is already sealed.
	KeyFile string
	// Remote says that other machines may use the Store, and would not have a KeyFile that is made here.
	Remote bool
	// Client makes OAuth requests. Its Authorizer is not used.
	Client *outbound.Client
	// Getenv reads the variables that secrets point at. The default is [os.Getenv].
	Getenv func(string) string
}

// An Error reports a secret or login that is missing or can't be used.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

func errorf(format string, args ...any) error { return &Error{fmt.Sprintf(format, args...)} }

// A Vault is safe for concurrent use.
type Vault struct {
	*storage
	known *knownValues
	// holder is set in a person's own vault. See [Vault.For].
	holder string
}

// storage is what the shared vault and each person's have in common.
type storage struct {
	opts     Options
	shared   *Vault
	own      sync.Map // holder to weak.Pointer[Vault]
	cache    atomic.Pointer[cache]
	renewals singleflight.Group
	unsaved  sync.Map // record name to rotation
}

// A cache holds what was read since the last change. It is replaced whole, so
// a read that was under way during a change can't leave a stale entry behind.
type cache struct {
	key      atomic.Pointer[cipher.AEAD] // checked against the store
	records  sync.Map                    // name to *opened[T], nil if there is none
	readings sync.Map                    // file or command to reading
	reads    singleflight.Group
}

// NewVault touches neither the store nor the key file. It fails only on a malformed Key.
//
// Deprecated: for use inside dotcall only.
func NewVault(opts Options) (*Vault, error) {
	if opts.Key != "" {
		if _, err := parseKey(opts.Key, "DOTCALL_KEY"); err != nil {
			return nil, err
		}
	}
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	v := &Vault{storage: &storage{opts: opts}, known: &knownValues{}}
	v.shared = v
	v.Forget()
	return v, nil
}

// Forget drops what the vault has read. Call it when another process may have
// changed the store. What is masked stays masked.
func (v *Vault) Forget() { v.cache.Store(&cache{}) }

// opened is a record's content. It is shared, so nobody changes it.
type opened[T any] struct {
	value   T
	origins []string
	updated time.Time
}

// cached is [load], once between changes.
func cached[T any](ctx context.Context, v *Vault, name string) (*opened[T], error) {
	c := v.cache.Load()
	if hit, ok := c.records.Load(name); ok {
		return hit.(*opened[T]), nil
	}
	record, err := load[T](ctx, v, name)
	if err == nil {
		c.records.Store(name, record)
	}
	return record, err
}

// load returns nil if there is no such record.
func load[T any](ctx context.Context, v *Vault, name string) (*opened[T], error) {
	record, ok, err := v.opts.Store.Secret(ctx, name)
	if err != nil || !ok {
		return nil, err
	}
	out := &opened[T]{origins: record.Origins, updated: record.Updated}
	if err := v.unseal(ctx, record, &out.value); err != nil {
		return nil, err
	}
	return out, nil
}

func (v *Vault) save(ctx context.Context, name string, value any, origins []string) error {
	sealed, err := v.seal(ctx, name, value, origins)
	if err != nil {
		return err
	}
	defer v.Forget()
	return v.opts.Store.PutSecret(ctx, newRecord(name, sealed, origins))
}

func newRecord(name string, sealed []byte, origins []string) Record {
	return Record{Name: name, Sealed: sealed, Origins: origins, Updated: time.Now().UTC()}
}

func (v *Vault) locked(ctx context.Context, name string, change func() error) error {
	unlock, err := v.opts.Store.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	return change()
}

// shared runs work once for all who ask at the same time. A caller that gives
// up leaves it running, since others wait for it and it may have effects.
func shared[T any](ctx context.Context, group *singleflight.Group, key string, limit time.Duration, work func(context.Context) (T, error)) (T, error) {
	outcome := group.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		return work(ctx)
	})
	select {
	case result := <-outcome:
		return result.Val.(T), result.Err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}

// parseOrigins returns the origins of URLs, sorted and each once.
func parseOrigins(urls []string) ([]string, error) {
	origins := make([]string, len(urls))
	for i, raw := range urls {
		var err error
		if origins[i], err = outbound.ParseOrigin(raw); err != nil {
			return nil, &Error{err.Error()}
		}
	}
	return union(origins), nil
}

func union(lists ...[]string) []string {
	all := append([]string{}, slices.Concat(lists...)...)
	slices.Sort(all)
	return slices.Compact(all)
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
