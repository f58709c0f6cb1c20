package runs

import (
	"context"
	"errors"
	"time"
)

// A logStore is a [Store] whose runs can outlive their process.
//
// An unfinished run is awake or asleep. One that is awake has its script in the
// process that owns it. One that is asleep is only rows, and is due once it has something
// to do. It keeps its owner for as long as that lives, and only a run without one is anyone's to claim.
type logStore interface {
	// Sleepers lists this process's sleeping runs, or those without an owner, the first to be due first.
	Sleepers(ctx context.Context, own bool, limit int) ([]Sleeper, error)
	// Sealed reads what a run has stored beside its record.
	Sealed(ctx context.Context, runID string) (Sealed, error)
	// Answers reads a run's wrapped key, and by Seq the sealed answers to some of its writes.
	Answers(ctx context.Context, runID string, first, last int) (wrappedKey []byte, sealed map[int][]byte, err error)
	// Claim wakes a run that is due in that life, and begins its next one. It reports whether this process won.
	Claim(ctx context.Context, runID string, life int) (bool, error)
	// Release gives up this process's sleeping runs.
	Release(context.Context) error
	// Erase replaces an ended run, and all its rows, with what is left of its record.
	Erase(ctx context.Context, left Record) error
	// Lock holds a name against all processes.
	Lock(ctx context.Context, name string) (unlock func(), err error)
}

// noLogs stands in for a Store that is no logStore. None of its runs sleeps, and no answer is kept.
type noLogs struct{ Store }

func (noLogs) Sleepers(context.Context, bool, int) ([]Sleeper, error) { return nil, nil }
func (noLogs) Claim(context.Context, string, int) (bool, error)       { return false, nil }
func (noLogs) Release(context.Context) error                          { return nil }
func (noLogs) Erase(context.Context, Record) error                    { return errors.ErrUnsupported }
func (noLogs) Lock(context.Context, string) (func(), error)           { return func() {}, nil }

func (noLogs) Answers(context.Context, string, int, int) ([]byte, map[int][]byte, error) {
	return nil, nil, nil
}

func (s noLogs) Sealed(ctx context.Context, runID string) (sealed Sealed, err error) {
	calls, err := s.Calls(ctx, runID)
	for _, call := range calls {
		sealed.Calls = append(sealed.Calls, RunCall{RunID: runID, CallRecord: call})
	}
	return sealed, err
}

// MaxTakeovers is how often a run is taken over from a process that died, since the run may be what killed it.
//
// Deprecated: for use inside dotcall only.
const MaxTakeovers = 3

// A Lease says who may go on with an unfinished run.
//
// Deprecated: for use inside dotcall only.
type Lease struct {
	// Life grows whenever the run changes hands. The store drops what is written under an earlier one.
	Life int
	// Due says that the run is asleep, has something to do, and may be claimed by this process.
	Due bool
	// HasLog says that there may be a log to drop when the run ends.
	HasLog bool
	// Kept is [Checkpoint.Keep], as last stored.
	Kept, Cancelled bool
	// Crashes counts the processes that died while its script was at work.
	Crashes int
}

// A Sleeper is a run that is asleep.
//
// Deprecated: for use inside dotcall only.
type Sleeper struct {
	RunID string
	DueAt time.Time
}

// Sealed is what a run is rebuilt from.
//
// Deprecated: for use inside dotcall only.
type Sealed struct {
	Key    []byte
	Pieces [][]byte
	Calls  []RunCall
	// Void lists the approvals that were decided before the run was restored from a backup.
	Void []string
}

// A Checkpoint adds to a run's log, and says what becomes of the run without its process.
//
// Deprecated: for use inside dotcall only.
type Checkpoint struct {
	RunID string
	Life  int
	Key   []byte
	// Piece, unless it is nil, replaces the one with that Number.
	Number int
	Piece  []byte

	// Keep says that the run goes on if its process ends.
	Keep bool
	// Served says that it then goes on at an expiry too, and not only at a decision.
	Served bool
	// Awaited is how many questions the run waits for. It is due at once unless
	// exactly that many are pending, and otherwise when one is decided or expires.
	Awaited int
	// Sleep puts the run to sleep, and Release then leaves it without an owner.
	Sleep, Release bool

	// One of these follows if the batch was stored, or may have been.
	stored, maybeStored func()
}
