package credentials_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/outbound/outboundtest"
)

const (
	api   = "https://api.test"
	other = "https://other.test"
)

type memoryStore struct {
	mu      sync.Mutex
	records map[string]credentials.Record
	locks   sync.Map
	reads   atomic.Int32
	full    atomic.Bool
}

func (s *memoryStore) Secret(_ context.Context, name string) (credentials.Record, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reads.Add(1)
	record, ok := s.records[name]
	return record, ok, nil
}

func (s *memoryStore) Secrets(context.Context) ([]credentials.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.records)), nil
}

func (s *memoryStore) PutSecret(ctx context.Context, record credentials.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.full.Load() || ctx.Err() != nil {
		return errors.New("disk full")
	}
	s.records[record.Name] = record
	return nil
}

func (s *memoryStore) DeleteSecret(_ context.Context, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.records, name)
	return nil
}

func (s *memoryStore) Lock(_ context.Context, name string) (func(), error) {
	lock, _ := s.locks.LoadOrStore(name, make(chan struct{}, 1))
	lock.(chan struct{}) <- struct{}{}
	return func() { <-lock.(chan struct{}) }, nil
}

// A world is a vault with a store, a key file and a Spy for a network.
type world struct {
	*credentials.Vault
	t     testing.TB
	opts  credentials.Options
	store *memoryStore
	spy   *outboundtest.Spy
}

func newWorld(t testing.TB) *world {
	w := world{t: t, store: &memoryStore{records: map[string]credentials.Record{}}, spy: &outboundtest.Spy{}}
	w.opts = credentials.Options{Store: w.store, KeyFile: filepath.Join(t.TempDir(), "data", "key"), Client: &outbound.Client{Fetcher: w.spy}}
	return w.process()
}

// process returns the same world as a newly started process sees it.
func (w world) process() *world {
	var err error
	w.Vault, err = credentials.NewVault(w.opts)
	must(w.t, err)
	return &w
}

func (w *world) set(name, value string, origins ...string) {
	w.t.Helper()
	must(w.t, w.Set(w.t.Context(), name, credentials.Secret{Value: value}, origins))
}

// know makes each value a secret that has left the vault.
func (w *world) know(values ...string) {
	w.t.Helper()
	for _, value := range values {
		w.set("known", value)
		_, err := w.Reveal(w.t.Context(), "known")
		must(w.t, err)
	}
}

func shop(auth ...credentials.Auth) credentials.Access {
	return credentials.Access{Source: "shop", Profile: credentials.Profile{Auth: auth}, Origins: []string{api}}
}

func (w *world) get(ctx context.Context, a credentials.Access, rawURL string) (*outbound.Response, error) {
	c := &outbound.Client{Fetcher: w.opts.Client.Fetcher, Named: w.opts.Client.Named, Authorizer: w.Authorizer(a)}
	u, err := url.Parse(rawURL)
	must(w.t, err)
	return c.Do(ctx, outbound.Request{Method: http.MethodGet, URL: u, Safe: true})
}

func (w *world) authorize(a credentials.Access, rawURL string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, rawURL, nil)
	must(w.t, err)
	return req, w.Authorizer(a).Authorize(req)
}

func (w *world) wantAuthorization(a credentials.Access, rawURL, want string) {
	w.t.Helper()
	if req, err := w.authorize(a, rawURL); err != nil || req.Header.Get("Authorization") != want {
		w.t.Errorf("%s got Authorization %q, %v; want %q", rawURL, req.Header.Get("Authorization"), err, want)
	}
}

func (w *world) wantRefusal(a credentials.Access, rawURL, text string) {
	w.t.Helper()
	_, err := w.authorize(a, rawURL)
	wantAuthError(w.t, err, text)
}

func wantAuthError(t testing.TB, err error, text string) {
	t.Helper()
	facts := hint.Wording(func(h hint.Hint) string { return fmt.Sprintf("{%s %s %s}", h.Code, h.Name, h.Origin) })
	if _, ok := errors.AsType[*credentials.Error](err); !ok || !strings.Contains(facts.Explain(err), text) {
		t.Errorf("got %v, want a credentials.Error with %q", err, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
