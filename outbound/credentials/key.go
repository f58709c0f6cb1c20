package credentials

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	keySize = 32
	// keyRecord is written before anything else is sealed, and tells the right
	// key from a wrong one. Like all of the vault's own records, it has a colon
	// in its name, which a secret can't.
	keyRecord = "vault:key"
)

// Check reports whether the key opens what is stored. It creates nothing.
func (v *Vault) Check(ctx context.Context) error {
	_, err := v.storedKey(ctx)
	return err
}

// storedKey returns the key that the store was sealed with, or nil if nothing was sealed yet.
func (v *Vault) storedKey(ctx context.Context) (cipher.AEAD, error) {
	c := v.cache.Load()
	if key := c.key.Load(); key != nil {
		return *key, nil
	}
	record, ok, err := v.opts.Store.Secret(ctx, keyRecord)
	if err != nil || !ok {
		return nil, err
	}
	key, place, err := v.readKey()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errorf("secrets are stored, but the key file %s is missing. Put it back, or set DOTCALL_KEY to the key that sealed them", place)
	}
	if err != nil {
		return nil, err
	}
	if _, err := key.Open(nil, nil, record.Sealed, binding(keyRecord, nil)); err != nil {
		return nil, errorf("the key in %s is not the one that sealed the stored secrets. "+
			"Use the original key, from DOTCALL_KEY or the key file. Nothing was changed", place)
	}
	c.key.Store(&key)
	return key, nil
}

// sealingKey is storedKey, but settles on a key if there is none yet.
func (v *Vault) sealingKey(ctx context.Context) (cipher.AEAD, error) {
	key, err := v.storedKey(ctx)
	if key != nil || err != nil {
		return key, err
	}
	err = v.locked(ctx, keyRecord, func() error {
		if key, err = v.storedKey(ctx); key != nil || err != nil {
			return err
		}
		if key, err = v.readOrMakeKey(); err != nil {
			return err
		}
		proof := key.Seal(nil, nil, nil, binding(keyRecord, nil))
		return v.opts.Store.PutSecret(ctx, newRecord(keyRecord, proof, []string{}))
	})
	return key, err
}

func (v *Vault) readOrMakeKey() (cipher.AEAD, error) {
	key, _, err := v.readKey()
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := makeKeyFile(v.opts.KeyFile); err != nil {
		return nil, errorf("can't make the key file: %v. Make its folder writable, or set DOTCALL_KEY", err)
	}
	key, _, err = v.readKey()
	return key, err
}

func (v *Vault) readKey() (key cipher.AEAD, place string, err error) {
	text, place := v.opts.Key, "DOTCALL_KEY"
	if text == "" {
		if place = v.opts.KeyFile; place == "" {
			return nil, "", errorf("there is no key to seal secrets with. Set DOTCALL_KEY to the output of `openssl rand -base64 32`")
		}
		if text, err = readFile(place); errors.Is(err, fs.ErrNotExist) {
			return nil, place, err
		} else if err != nil {
			return nil, place, errorf("can't read the key file: %v", err)
		}
	}
	key, err = parseKey(text, place)
	return key, place, err
}

func parseKey(text, place string) (cipher.AEAD, error) {
	text = strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(strings.TrimSpace(text), "="))
	raw, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(raw) != keySize {
		return nil, errorf("%s must hold 32 bytes in base64, like the output of `openssl rand -base64 32`", place)
	}
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// makeKeyFile lets nobody see half a key, and never replaces a key that another process made first.
func makeKeyFile(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".key-*") // 0600
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	raw := make([]byte, keySize)
	rand.Read(raw)
	_, err = draft.WriteString(base64.StdEncoding.EncodeToString(raw) + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		// This file system has no links, so the store's lock has to do.
		if err := os.Rename(draft.Name(), path); err != nil {
			return err
		}
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every system can
		folder.Close()
	}
	return nil
}

// binding is what a seal covers besides its value.
func binding(name string, origins []string) []byte {
	return []byte("dotcall 1\x00" + name + "\x00" + strings.Join(union(origins), "\x00"))
}

func (v *Vault) seal(ctx context.Context, name string, value any, origins []string) ([]byte, error) {
	key, err := v.sealingKey(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return key.Seal(nil, nil, plain, binding(name, origins)), nil
}

var errDamaged = errors.New("a sealed value or its origins were changed outside dotcall")

func (v *Vault) unseal(ctx context.Context, record Record, value any) error {
	key, err := v.storedKey(ctx)
	if err != nil {
		return err
	}
	if key == nil {
		return errDamaged
	}
	plain, err := key.Open(nil, nil, record.Sealed, binding(record.Name, record.Origins))
	if err != nil || json.Unmarshal(plain, value) != nil {
		return errDamaged
	}
	return nil
}
