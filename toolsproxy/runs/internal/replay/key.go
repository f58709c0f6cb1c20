package replay

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
)

// A Key seals what one run stores. Each run has its own, wrapped by the
// vault's, because AES-GCM with random nonces is good for only so many messages.
type Key struct {
	// Wrapped is the form in which it is stored.
	Wrapped []byte
	aead    cipher.AEAD
}

func newKey(ctx context.Context, vault *credentials.Vault, runID string) (*Key, error) {
	raw := make([]byte, 32)
	rand.Read(raw)
	wrapped, err := vault.Wrap(ctx, runID, raw)
	if err != nil {
		return nil, err
	}
	return keyOf(raw, wrapped)
}

// OpenKey unwraps a run's stored key.
func OpenKey(ctx context.Context, vault *credentials.Vault, runID string, wrapped []byte) (*Key, error) {
	raw, err := vault.Unwrap(ctx, runID, wrapped)
	if err != nil {
		return nil, err
	}
	return keyOf(raw, wrapped)
}

func keyOf(raw, wrapped []byte) (*Key, error) {
	block, err := aes.NewCipher(raw)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{wrapped, aead}, err
}

// seal binds data to its place, so that no row can stand in for another.
func (k *Key) seal(what string, number int, plain []byte) []byte {
	return k.aead.Seal(nil, nil, s2.Encode(nil, plain), fmt.Append(nil, what, number))
}

func (k *Key) open(what string, number int, sealed []byte) ([]byte, error) {
	packed, err := k.aead.Open(nil, nil, sealed, fmt.Append(nil, what, number))
	if err != nil {
		return nil, errors.New("it was changed outside dotcall")
	}
	return s2.Decode(nil, packed)
}

// storedAnswer has JSON as bytes, so that it comes back exactly as it was.
type storedAnswer struct {
	JSON    []byte       `json:"json,omitempty"`
	Blobs   []storedBlob `json:"blobs,omitempty"`
	Error   string       `json:"error,omitempty"` // its name; JSON then holds its fields
	Message string       `json:"message,omitempty"`
}

type storedBlob struct {
	Path []string `json:"path"`
	Type string   `json:"type"`
	Name string   `json:"name"`
	Data []byte   `json:"data"`
}

func (k *Key) sealAnswer(seq int, a carried.Answer) []byte {
	stored := storedAnswer{JSON: a.Value.JSON}
	for _, blob := range a.Value.Blobs {
		stored.Blobs = append(stored.Blobs, storedBlob(blob))
	}
	if e := a.Error; e != nil {
		stored = storedAnswer{JSON: e.Fields, Error: e.Name, Message: e.Message}
	}
	plain, _ := json.Marshal(stored) // it has only text and bytes
	return k.seal("answer", seq, plain)
}

// OpenAnswer reads the stored answer to a write.
func (k *Key) OpenAnswer(seq int, sealed []byte) (a carried.Answer, err error) {
	var stored storedAnswer
	plain, err := k.open("answer", seq, sealed)
	if err == nil {
		err = json.Unmarshal(plain, &stored)
	}
	if stored.Error != "" {
		return carried.Answer{Error: &sandbox.Error{Name: stored.Error, Message: stored.Message, Fields: stored.JSON}}, err
	}
	a.Value.JSON = stored.JSON
	for _, blob := range stored.Blobs {
		a.Value.Blobs = append(a.Value.Blobs, sandbox.Blob(blob))
	}
	return a, err
}

// sealedDigest begins a digest that is sealed.
const sealedDigest = "sealed:"

// OpenDigest returns a stored digest as it was made, or "" if it is sealed and can't be opened. The Key may be nil.
func (k *Key) OpenDigest(seq int, stored string) string {
	text, isSealed := strings.CutPrefix(stored, sealedDigest)
	if !isSealed {
		return stored
	}
	sealed, err := base64.StdEncoding.DecodeString(text)
	if err != nil || k == nil {
		return ""
	}
	digest, _ := k.open("digest", seq, sealed) // a failure gives none
	return string(digest)
}
