// Package ledger holds the writes of the runs that a run continues, so that its script repeats none.
package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// A Write is one that an earlier run sent.
type Write struct {
	RunID        string
	Seq          int
	Tool, Digest string
	// IdempotencyKey is the one that dotcall sent with it, if any.
	IdempotencyKey string
	// Done is false if it may or may not have taken effect.
	Done   bool
	Status int
	// Answer is nil unless it is done and its answer was kept.
	Answer *sandbox.Value
}

// ID names the write in the journal.
func (w *Write) ID() string { return fmt.Sprintf("%s/%d", w.RunID, w.Seq) }

// A Ledger holds the writes that the script has yet to match. The nil Ledger has none. It is safe for concurrent use.
type Ledger struct {
	aside map[string]*Write // by digest

	mu     sync.Mutex          // guards byTool
	byTool map[string][]*Write // oldest first
}

// New returns a ledger of writes, which are in the order in which they were made.
// aside has the writes of other runs that continued the same ones. A script isn't expected to match those.
func New(writes, aside []*Write) *Ledger {
	l := &Ledger{byTool: map[string][]*Write{}, aside: map[string]*Write{}}
	for _, w := range aside {
		l.aside[w.Digest] = w
	}
	for _, w := range writes {
		l.byTool[w.Tool] = append(l.byTool[w.Tool], w)
	}
	return l
}

// Take removes a write with that digest and returns it, or nil. It prefers one that has an answer.
func (l *Ledger) Take(tool, digest string) *Write {
	l.mu.Lock()
	defer l.mu.Unlock()
	writes := l.byTool[tool]
	i := slices.IndexFunc(writes, func(w *Write) bool { return w.Digest == digest && w.Answer != nil })
	if i < 0 {
		i = slices.IndexFunc(writes, func(w *Write) bool { return w.Digest == digest })
	}
	if i < 0 {
		return nil
	}
	taken := writes[i]
	l.byTool[tool] = slices.Delete(writes, i, i+1)
	return taken
}

// PutBack returns a write whose match came to nothing.
func (l *Ledger) PutBack(w *Write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byTool[w.Tool] = slices.Insert(l.byTool[w.Tool], 0, w)
}

// Aside returns a write with that digest from another continuation, or nil.
func (l *Ledger) Aside(digest string) *Write {
	if l == nil || digest == "" {
		return nil
	}
	return l.aside[digest]
}

// Has reports whether a tool has writes left.
func (l *Ledger) Has(tool string) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.byTool[tool]) > 0
}

// Len counts the writes that are left.
func (l *Ledger) Len() (n int) {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, writes := range l.byTool {
		n += len(writes)
	}
	return n
}

// Digest is equal for two calls if they have the same tool, origins and values, whatever the order of keys.
// Digests are stored, so it must stay as it is.
func Digest(tool string, origins []string, values ...sources.Value) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q%q", tool, origins)
	for _, value := range values {
		addValue(h, value)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func addValue(h hash.Hash, v sources.Value) {
	fmt.Fprintf(h, "%d %d %d %d:%s", v.Kind, len(v.Items), len(v.Members), len(v.Text), v.Text)
	if v.Blob != nil {
		fmt.Fprintf(h, "%q%q%d:", v.Blob.Type, v.Blob.Name, len(v.Blob.Data))
		h.Write(v.Blob.Data)
	}
	for _, item := range v.Items {
		addValue(h, item)
	}
	for _, member := range slices.SortedFunc(slices.Values(v.Members), func(a, b sources.Member) int { return strings.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(h, "%q", member.Name)
		addValue(h, member.Value)
	}
}
