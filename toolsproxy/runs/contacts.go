package runs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

const (
	// contactInterval is how often a process stores that one source has answered one caller.
	contactInterval = 30 * time.Second
	// RecentFor is how long a stored [Contact] counts, so that every answer counts for at least an hour.
	//
	// Deprecated: for use inside dotcall only.
	RecentFor = time.Hour + contactInterval
)

// A Contact says that a source has just answered a caller. Conditions read them as recent.sources.
//
// Deprecated: for use inside dotcall only.
type Contact struct{ CallerID, Source string }

// contacts spares most answers a write. The zero value is ready.
type contacts struct {
	mu      sync.Mutex // guards what follows
	last    map[Contact]contactEntry
	sweepAt int
}

type contactEntry struct {
	at     time.Time
	stored bool // or else it is only queued
}

// noteContact stores a contact soon, so that a rule which is added later knows of it, or else now.
func (m *Manager) noteContact(contact Contact, now bool) error {
	began := time.Now().Round(0) // only the wall clock counts a machine's sleep
	m.contacts.mu.Lock()
	last := m.contacts.last[contact]
	m.contacts.mu.Unlock()
	if began.Sub(last.at) < contactInterval && (last.stored || !now) {
		return nil
	}
	e := entry{Size: rowSize, AddTo: func(b *Batch) { b.Contacts = append(b.Contacts, contact) }}
	if !now {
		m.journal.Add(e)
	} else if err := m.journal.Commit(e); err != nil {
		return err
	}
	m.contacts.set(contact, contactEntry{began, now})
	return nil
}

func (c *contacts) set(contact Contact, e contactEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.last) >= c.sweepAt {
		maps.DeleteFunc(c.last, func(_ Contact, e contactEntry) bool { return time.Since(e.at) > contactInterval })
		c.sweepAt = 2*len(c.last) + 100
	}
	if c.last == nil {
		c.last = map[Contact]contactEntry{}
	}
	c.last[contact] = e
}

// Provenance lists the sources whose answers may be in a run's result, and reports whether a sensitive one is among them.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) Provenance(ctx context.Context, id string) (namespaces []string, sensitive bool, err error) {
	calls, err := m.opts.Store.Calls(ctx, id)
	for _, call := range calls {
		namespaces, sensitive = append(namespaces, call.Carried...), sensitive || call.Sensitive
		if call.Source != "" && call.Outcome != toolsproxy.Skipped {
			namespaces = append(namespaces, call.Source)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces))), sensitive, err
}
