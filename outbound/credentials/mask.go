package credentials

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// Marker stands in the place of a value that was masked.
const Marker = "[redacted]"

const (
	// Masking anything shorter would spoil all data and hide nothing.
	minSecretLength = gramSize
	// minOpaqueLength is the shortest part or encoding of a value that is masked on its own.
	minOpaqueLength = 8

	poolSize      = 1 << 20
	valueOverhead = 256
)

// A pool is one sort of value to mask. Each has its own bound, so that a flood of one sort pushes out no other.
type pool int

const (
	secretValues pool = iota
	tokenValues
	sealedValues
	poolCount
)

// rank is lower for values that a script had less say in.
func (p pool) rank() int { return max(0, int(p-tokenValues)) }

// knownValues are those that have left the vault. Each use adds its value again, so only unused ones stay dropped.
type knownValues struct {
	mu    sync.RWMutex // guards pools
	pools [poolCount]struct {
		has   map[string]bool
		order []string
		size  int
	}
	matcher atomic.Pointer[matcher] // nil after a change
}

func (k *knownValues) add(p pool, values ...string) {
	for _, value := range values {
		// What is sent is often trimmed, and a stored token may have come with its scheme.
		if value = strings.TrimPrefix(strings.TrimSpace(value), "Bearer "); len(value) < minSecretLength {
			continue
		}
		k.mu.RLock()
		has := k.pools[p].has[value]
		k.mu.RUnlock()
		if !has {
			k.insert(p, strings.Clone(value))
		}
	}
}

func (k *knownValues) insert(p pool, value string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	set := &k.pools[p]
	if set.has == nil {
		set.has = map[string]bool{}
	} else if set.has[value] {
		return
	}
	set.has[value], set.order, set.size = true, append(set.order, value), set.size+len(value)+valueOverhead
	for set.size > poolSize && len(set.order) > 1 {
		oldest := set.order[0]
		delete(set.has, oldest)
		set.order, set.size = set.order[1:], set.size-len(oldest)-valueOverhead
	}
	k.matcher.Store(nil)
}

func (k *knownValues) current() *matcher {
	if m := k.matcher.Load(); m != nil {
		return m
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.matcher.Load() == nil {
		var needles []needle
		for p := range poolCount {
			for _, value := range k.pools[p].order {
				for _, form := range forms(value) {
					needles = append(needles, needle{form, p.rank()})
				}
			}
		}
		k.matcher.Store(newMatcher(needles))
	}
	return k.matcher.Load()
}

// Mask hides every secret, token and credential header that this vault has revealed
// or sent: as it is, in base64, and escaped for JSON, a URL or HTML, up to
// three layers deep. It never changes text, and returns it if there is nothing to hide.
func (v *Vault) Mask(text []byte) []byte {
	if v.isOwn() { // the shared values go first, so that a person's own can't be used to guess at them
		text = v.shared.known.mask(text)
	}
	return v.known.mask(text)
}

func (k *knownValues) mask(text []byte) []byte {
	spans := k.current().find(text)
	if len(spans) == 0 {
		return text
	}
	return replace(make([]byte, 0, len(text)+len(Marker)), text, spans)
}

// replace appends text to out, with the marker in place of each span.
func replace(out, text []byte, spans []span) []byte {
	done := 0
	for _, s := range spans {
		out = append(append(out, text[done:s.start]...), Marker...)
		done = s.end
	}
	return append(out, text[done:]...)
}

// MaskJSON is [Vault.Mask] for valid JSON, which stays valid. A number that holds a secret becomes a string.
func (v *Vault) MaskJSON(json []byte) []byte {
	if v.isOwn() {
		json = v.shared.known.maskJSON(json)
	}
	return v.known.maskJSON(json)
}

func (k *knownValues) maskJSON(json []byte) []byte {
	spans := k.current().find(json)
	if len(spans) == 0 {
		return json
	}
	out := make([]byte, 0, len(json)+len(Marker))
	done := 0
	dec := jsontext.NewDecoder(bytes.NewBuffer(json), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for len(spans) > 0 {
		start := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil { // too deep to walk, and what can't be masked mustn't be shown
			return []byte(`"` + Marker + `"`)
		}
		end := int(dec.InputOffset())
		start = end - len(bytes.TrimLeft(json[start:end], ",: \t\r\n"))
		for len(spans) > 0 && spans[0].end <= start {
			spans = spans[1:]
		}
		if len(spans) == 0 || spans[0].start >= end || strings.ContainsRune("{}[]", rune(token.Kind())) {
			continue
		}
		out = append(out, json[done:start]...)
		done = end
		if token.Kind() == '"' {
			out = replace(out, json[start:end], withinString(json[start:end], start, spans))
		} else {
			out = append(out, `"`+Marker+`"`...)
		}
	}
	return append(out, json[done:]...)
}

// withinString moves spans into a string token that starts at offset. They
// shrink to spare its quotes, and grow so as to split no character or escape.
func withinString(token []byte, offset int, spans []span) (within []span) {
	for at := 1; at < len(token)-1 && len(spans) > 0; {
		if spans[0].end <= offset+at {
			spans = spans[1:]
			continue
		}
		_, size := jsonEscape(token[at:])
		for size = max(size, 1); at+size < len(token) && token[at+size]&0xc0 == 0x80; {
			size++
		}
		if spans[0].start < offset+at+size {
			within = extend(within, span{start: at, end: at + size})
		}
		at += size
	}
	return within
}

// A span is a part of a text that holds a value of some rank.
type span struct{ start, end, rank int }

// extend adds s to spans, as part of the last if they touch. None of them starts after s.
func extend(spans []span, s span) []span {
	if last := len(spans) - 1; last >= 0 && s.start <= spans[last].end {
		spans[last].end = max(spans[last].end, s.end)
		return spans
	}
	return append(spans, s)
}

// settle merges matches into ordered spans that don't touch.
//
// A match that starts or ends inside one of a lower rank doesn't count. If it
// did, a script could offer "Bearer a", "Bearer b" and so on as headers, see
// which of them widens the mask on an echo, and so spell out a secret.
func settle(matches []span) (spans []span) {
	byStart := func(a, b span) int { return a.start - b.start }
	for rank := 0; len(matches) > 0; rank++ {
		inside := func(at int) bool {
			i, _ := slices.BinarySearchFunc(spans, span{start: at}, byStart)
			return i > 0 && at < spans[i-1].end
		}
		kept := slices.Clone(spans)
		matches = slices.DeleteFunc(matches, func(m span) bool {
			if m.rank == rank && !inside(m.start) && !inside(m.end) {
				kept = append(kept, m)
			}
			return m.rank == rank
		})
		slices.SortFunc(kept, byStart)
		spans = nil
		for _, s := range kept {
			spans = extend(spans, s)
		}
	}
	return spans
}
