package runs

import (
	"context"
	"errors"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/journal"
)

// ErrNotFound is a [Store]'s answer for an id that it doesn't have.
var ErrNotFound = errors.New("not found")

// ErrClosed is a [Store]'s answer when one of [Batch.Open] is not open.
//
// Deprecated: for use inside dotcall only.
var ErrClosed = journal.ErrRefused

// A Store keeps runs where every process can see them.
//
// Deprecated: for use inside dotcall only.
type Store interface {
	// Save writes a batch in one step. A finished run is never changed again,
	// and finishing one closes its pending approvals.
	Save(context.Context, Batch) error
	Run(ctx context.Context, id string) (Record, error)
	Runs(context.Context, Filter) ([]Summary, error)
	Calls(ctx context.Context, runID string) ([]toolsproxy.CallRecord, error)

	Approval(ctx context.Context, id string) (Approval, error)
	// Approvals lists a run's approvals, or for "" all that are pending, oldest first.
	Approvals(ctx context.Context, runID string) ([]Approval, error)
	// Decide settles those of the approvals that are still pending, and returns their ids.
	Decide(ctx context.Context, ids []string, d Decision) ([]string, error)
	MarkReported(ctx context.Context, ids []string) error
	Rules(context.Context) ([]toolsproxy.Rule, error)
	PutRule(context.Context, toolsproxy.Rule) error

	// RequestCancel asks the process that has the run to stop it.
	RequestCancel(ctx context.Context, runID string) error
	// Signals gives the state of each unfinished run whose script is in this process.
	Signals(context.Context) (map[string]Signal, error)
	// Changed is closed when a run or an approval may have changed. It can miss a change, so poll too.
	Changed() <-chan struct{}

	// Orphans takes the runs of dead processes from them, and lists the unfinished runs that nothing will go on with.
	Orphans(context.Context) ([]string, error)
	// Prune drops finished runs, oldest first, until none is older and all fit.
	Prune(ctx context.Context, before time.Time, maxBytes int64) error
}

// A Batch is one write to the journal.
//
// Deprecated: for use inside dotcall only.
type Batch struct {
	Runs      []Record
	Calls     []RunCall
	Approvals []Approval
	// Checkpoints has at most one for each run.
	Checkpoints []Checkpoint
	Contacts    []Contact
	// Open names runs that must still be this process's, and not cancelled. This stops
	// a process that was taken for dead from adding to a list of writes that others have closed.
	Open []string
	// Deprecated: Open has taken its place.
	Unfinished string
	// Wipe asks that no earlier version of a row is left in the store's files.
	Wipe bool
	// Durable waits for the disk.
	Durable bool
}

// A RunCall is a call and its run.
//
// Deprecated: for use inside dotcall only.
type RunCall struct {
	RunID string
	toolsproxy.CallRecord
	Life int
	// SealedAnswer is what a write gave the script, if that is kept.
	SealedAnswer []byte
}

// A Signal is what other processes have to say to a run.
//
// Deprecated: for use inside dotcall only.
type Signal struct {
	Decisions int // how often its approvals were decided
	Cancel    bool
}
