// Package replay keeps the sealed log that a run is rebuilt from.
//
// A log is a list of pieces, numbered from 0. Each is one line of JSON, and then
// the part of the sandbox's tape that is new since the piece before. The JSON has
// the session's memory, and in the first piece the request too.
//
// The answers to writes are sealed apart, since they outlast the log.
package replay

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
)

// A Request is what a run was started with.
type Request struct {
	Code    []byte            `json:"code"`
	Input   sandbox.Value     `json:"input,omitzero"`
	Caller  toolsproxy.Caller `json:"caller"`
	Timeout time.Duration     `json:"timeout,omitempty"`
	DryRun  bool              `json:"dryRun,omitempty"`
	Plan    bool              `json:"plan,omitempty"`
	From    string            `json:"from,omitempty"`
	// These are set for the run of a schedule.
	Previous     sandbox.Value `json:"previous,omitzero"`
	ApprovalTime time.Duration `json:"approvalTime,omitempty"`
}

// A heading is the first line of a piece.
type heading struct {
	Request *Request       `json:"request,omitempty"`
	Memory  carried.Memory `json:"memory"`
}

// A Log is safe for concurrent use.
type Log struct {
	// Tape is nil if the log was off from the start.
	Tape *sandbox.Tape

	off     bool
	runID   string
	vault   *credentials.Vault
	request func() Request

	keyOnce sync.Once // sets the next two
	key     *Key
	keyErr  error

	mu         sync.Mutex // guards what follows
	pieces     int        // that are stored
	answerRoom int64
}

// New returns the log of a new run. It holds up to limit bytes, and as many again of answers. With 0, it is off.
func New(vault *credentials.Vault, runID string, limit int64, request func() Request) *Log {
	l := &Log{runID: runID, vault: vault, request: request, answerRoom: limit, off: limit <= 0}
	if limit > 0 {
		l.Tape, _ = sandbox.NewTape(limit) // only pieces can be wrong
	}
	return l
}

// Open reads a stored log.
func Open(key *Key, limit int64, pieces [][]byte) (l *Log, request Request, memory carried.Memory, err error) {
	tapes := make([][]byte, len(pieces))
	for i, sealed := range pieces {
		h := heading{Request: &request}
		plain, err := key.open("piece", i, sealed)
		if err == nil {
			line, tape, _ := bytes.Cut(plain, []byte{'\n'})
			tapes[i], err = tape, json.Unmarshal(line, &h)
		}
		if err != nil {
			return nil, request, memory, fmt.Errorf("the run's log can't be read: %w", err)
		}
		memory = h.Memory
	}
	if request.Caller.Key() == "" {
		return nil, request, memory, errors.New("the run's log is missing")
	}
	l = &Log{key: key, pieces: len(pieces), answerRoom: limit, off: limit <= 0}
	l.keyOnce.Do(func() {})
	l.Tape, err = sandbox.NewTape(limit, tapes...)
	return l, request, memory, err
}

var (
	errOff     = errors.New("dotcall is set to keep no responses")
	errTooLong = hint.With(errors.New("its log has passed the limit"), hint.RaiseLimit, "replay")
	errCrowded = hint.With(errors.New("the logs of all runs together had passed their limit"), hint.RaiseLimit, "replay")
)

// Check says why the log can't be stored, if it can't. Its first use may read the store, and it comes before any other method.
func (l *Log) Check(ctx context.Context) error {
	if l.off {
		return errOff
	}
	l.keyOnce.Do(func() {
		if l.key, l.keyErr = newKey(ctx, l.vault, l.runID); l.keyErr != nil {
			l.keyErr = fmt.Errorf("there is no key to seal its log with: %w", l.keyErr)
		}
	})
	if _, whole := l.Tape.Size(); !whole && l.keyErr == nil {
		if l.Tape.CrowdedOut() {
			return errCrowded
		}
		return errTooLong
	}
	return l.keyErr
}

// Key returns the run's wrapped key, or nil.
func (l *Log) Key() []byte {
	if l.key == nil {
		return nil
	}
	return l.key.Wrapped
}

// Size is about the bytes of the next piece.
func (l *Log) Size() (unsaved int64) {
	if l.Tape != nil {
		unsaved, _ = l.Tape.Size()
	}
	return unsaved
}

// A Piece is the next part of a log.
type Piece struct {
	Number int
	Sealed []byte
	// Stored must be called once it is. Until then, each new piece takes its number and holds all that it did.
	Stored func()
}

// Next returns the next piece, or nil if the log is of no use. Without the tape, it only lets the script start again.
func (l *Log) Next(withTape bool, memory func() carried.Memory) *Piece {
	if l.key == nil {
		return nil
	}
	var tape []byte
	saved, whole := func() {}, true
	if withTape {
		tape, saved, whole = l.Tape.Unsaved()
	}
	if !whole {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h, number := heading{Memory: memory()}, l.pieces // the memory comes after the tape, so that it covers all of it
	if number == 0 {
		h.Request = new(l.request())
	}
	line, err := json.Marshal(h)
	if err != nil {
		return nil // a caller's time is out of range
	}
	return &Piece{number, l.key.seal("piece", number, slices.Concat(line, []byte{'\n'}, tape)), func() {
		saved()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pieces = number + 1
	}}
}

// SealAnswer returns the answer to a write as it is stored, or nil if it can't be.
func (l *Log) SealAnswer(seq int, answer carried.Answer) []byte {
	if l.key == nil {
		return nil
	}
	sealed := l.key.sealAnswer(seq, answer)
	if !l.CountAnswer(sealed) {
		return nil
	}
	return sealed
}

// SealDigest hides a write's digest, from which a short secret could be guessed. Without a key it returns "".
func (l *Log) SealDigest(seq int, digest string) string {
	if digest == "" || l.key == nil {
		return ""
	}
	return sealedDigest + base64.StdEncoding.EncodeToString(l.key.seal("digest", seq, []byte(digest)))
}

// CountAnswer charges the limit for an answer, if it fits.
func (l *Log) CountAnswer(sealed []byte) (fits bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if int64(len(sealed)) > l.answerRoom {
		return false
	}
	l.answerRoom -= int64(len(sealed))
	return true
}
