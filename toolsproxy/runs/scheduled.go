package runs

import (
	"context"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
)

// Scheduled is what the run of a schedule has beside its request.
//
// Deprecated: for use inside dotcall only.
type Scheduled struct {
	// ID is from [NewID]. The schedule stores it first, so that it can tell after a crash whether the run began.
	ID           string
	Previous     Previous
	ApprovalTime time.Duration
	// Note, if set, is among the run's warnings.
	Note string
}

// Previous is a result that is kept for a later run, with where its data came from.
//
// Deprecated: for use inside dotcall only.
type Previous struct {
	Value     sandbox.Value `json:"value"`
	Sources   []string      `json:"sources,omitempty"`
	Sensitive bool          `json:"sensitive,omitempty"`
}

func (p Previous) memory() carried.Memory {
	return carried.Memory{Sources: p.Sources, SawSensitive: p.Sensitive}
}

// NewID returns an id for a run.
//
// Deprecated: for use inside dotcall only.
func NewID() string { return newID("run_") }

// StartScheduled is [Manager.Start] for a schedule. Unless the store is failing, every process can see the run when it returns.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) StartScheduled(ctx context.Context, req Request, s Scheduled) error {
	req.scheduled, req.sensitive = s, s.Previous.Sensitive
	_, err := m.Start(ctx, req)
	return err
}

// beginScheduled stores the run, since no caller waits who could start it again.
func (r *activeRun) beginScheduled() {
	if note := r.req.scheduled.Note; note != "" {
		r.recorder.note(note)
	}
	r.recorder.withCode.Store(true) // it is ours, and holds no key
	r.recorder.addRow()
	r.recorder.share()
	r.recorder.flushUnlessStalled()
}

// Look returns how a run stands, for the owner, or [ErrNotFound].
//
// Deprecated: for use inside dotcall only.
func (m *Manager) Look(ctx context.Context, id string) (Summary, error) {
	record, err := m.stored(ctx, id)
	if err != nil && m.local(id) != nil {
		return Summary{ID: id, Status: Running}, nil
	}
	return record.Summary, err
}

// Code returns the code of a run that worked, for an actor to save. An agent has only its own runs.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) Code(ctx context.Context, actor toolsproxy.Actor, id string) (string, error) {
	_ = m.journal.Flush() // what is stored can still be read
	record, err := m.storedAs(ctx, actor, id)
	switch {
	case err != nil:
		return "", err
	case record.Status != Completed:
		return "", sources.Errorf(sources.ArgumentError, "run %s is %s, and only one that has completed can be saved. Save the code itself", id, record.Status)
	case record.Sensitive || record.Code == "" || strings.Contains(record.Code, credentials.Marker):
		return "", sources.Errorf(sources.ArgumentError, "the journal hides some of the code of run %s, and a saved script is readable. Save code that holds no secret", id)
	}
	return record.Code, nil
}
