package credentials

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
)

// Trial returns a vault for a preview. It reads what the shared vault has stored, and keeps
// its own changes in memory. Both mask the same values.
//
// Deprecated: for use inside dotcall only.
func (v *Vault) Trial(ctx context.Context) (*Vault, error) {
	opts := v.opts
	opts.Store = &trialStore{Store: opts.Store, vault: v.shared, written: map[string]*Record{}}
	// The first secret would make the key file. An error comes again where a key is needed.
	if key, err := v.storedKey(ctx); key == nil && err == nil {
		passing := make([]byte, keySize)
		rand.Read(passing)
		opts.Key = base64.StdEncoding.EncodeToString(passing)
	}
	trial, err := NewVault(opts)
	if err == nil {
		trial.known = v.shared.known
	}
	return trial, err
}

// A trialStore holds writes back from a store.
type trialStore struct {
	Store
	vault *Vault // the store's own

	mu      sync.Mutex         // guards written
	written map[string]*Record // nil for one that was deleted
}

func (s *trialStore) Secret(ctx context.Context, name string) (Record, bool, error) {
	s.mu.Lock()
	record, isWritten := s.written[name]
	s.mu.Unlock()
	switch {
	case !isWritten:
		return s.Store.Secret(ctx, name)
	case record == nil:
		return Record{}, false, nil
	}
	return *record, true, nil
}

func (s *trialStore) Secrets(ctx context.Context) ([]Record, error) {
	records, err := s.Store.Secrets(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, record := range s.written {
		records = slices.DeleteFunc(records, func(r Record) bool { return r.Name == name })
		if record != nil {
			records = append(records, *record)
		}
	}
	return records, err
}

// PutSecret does store a login that was renewed, since the provider may have ended the old refresh token.
func (s *trialStore) PutSecret(ctx context.Context, record Record) error {
	if strings.HasPrefix(record.Name, s.vault.loginRecord("")) {
		defer s.vault.Forget()
		return s.Store.PutSecret(ctx, record)
	}
	s.write(record.Name, &record)
	return nil
}

func (s *trialStore) DeleteSecret(_ context.Context, name string) error {
	s.write(name, nil)
	return nil
}

func (s *trialStore) write(name string, record *Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written[name] = record
}
