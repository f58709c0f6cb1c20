package toolsproxy

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
	"github.com/dotcall/dotcall/toolsproxy/internal/ledger"
	"github.com/dotcall/dotcall/toolsproxy/internal/standin"
)

// An Approver gets a person's answer for one run.
//
// Deprecated: for use inside dotcall only.
type Approver interface {
	// Ask blocks until the question is answered, and fails unless the answer
	// is yes. While a person is awaited, the call is parked.
	Ask(ctx context.Context, q Question, park func() (unpark func())) (Answer, error)
}

// A Journal records one run's calls.
//
// Deprecated: for use inside dotcall only.
type Journal interface {
	// Intend makes the record of a write durable. If it fails, the write is not sent.
	Intend(context.Context, CallRecord) error
	// Record notes how a call ended.
	Record(CallRecord)
	// Progress notes what an upstream says of a call in flight.
	Progress(message string)
}

// An Outcome is what became of a call.
type Outcome string

// The outcomes.
const (
	Done    Outcome = "done"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown" // it was sent, and may have taken effect
	Skipped Outcome = "skipped" // it was not sent
)

// A CallRecord is one call in the journal.
type CallRecord struct {
	Seq       int             `json:"seq"`
	Tool      string          `json:"tool"`
	Source    string          `json:"source,omitempty"` // empty unless the tool exists
	Method    string          `json:"method,omitempty"`
	URL       string          `json:"url,omitempty"`
	Arguments json.RawMessage `json:"arguments"`
	Options   json.RawMessage `json:"options,omitempty"`
	Write     bool            `json:"write,omitempty"`
	// Decision is "allowed", "approved", "denied", [Unanswered], "dry run" or [Reused].
	Decision  string    `json:"decision,omitempty"`
	DecidedBy string    `json:"decidedBy,omitempty"`
	Rule      string    `json:"rule,omitempty"` // the name of the one that allowed, denied or asked
	Outcome   Outcome   `json:"outcome"`
	Status    int       `json:"status,omitempty"`
	Error     string    `json:"error,omitempty"`
	Warnings  []string  `json:"warnings,omitempty"`
	Started   time.Time `json:"started"`
	// Waited is the time before it was sent, and Took the time after.
	Waited time.Duration `json:"waitedNs"`
	Took   time.Duration `json:"tookNs"`
	Bytes  int           `json:"bytes"`
	// Asked is the part of Took in which a person was asked.
	Asked time.Duration `json:"askedNs,omitempty"`
	// Requests are those that it sent to its API. Retries counts those that followed a failure, and Pages is set if it read several.
	Requests []outbound.Sent `json:"requests,omitzero"`
	Retries  int             `json:"retries,omitempty"`
	Pages    int             `json:"pages,omitempty"`

	// Launched is the version of a saved script that the call started, and Within that of the one that made it, like report@3.
	Launched string `json:"launched,omitempty"`
	Within   string `json:"within,omitempty"`
	// Sensitive says that its arguments and answer stay out of the readable journal.
	Sensitive bool `json:"sensitive,omitempty"`
	// Carried lists the sources behind an earlier run's result that it read.
	Carried []string `json:"carried,omitempty"`
	// Digest is equal for identical writes.
	Digest string `json:"digest,omitempty"`
	// IdempotencyKey is set if dotcall added one to the request.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	// Repeats names the identical write of a run that this one continues, as RUN_ID/SEQ.
	Repeats string `json:"repeats,omitempty"`
	// Answer is what the script got for a write that was sent. It is stored sealed, or not at all.
	Answer *carried.Answer `json:"-"`
}

// Unanswered is the decision on a call whose question expired, or ended with its run.
const Unanswered = "unanswered"

// Reused is the decision on a write that was answered from an earlier run's record, and not sent.
const Reused = "reused"

// SessionOptions tie a [Session] to its run.
//
// Deprecated: for use inside dotcall only.
type SessionOptions struct {
	Caller Caller
	DryRun bool
	// Plan, if set, gives each write of a dry run a stand-in for its answer.
	Plan     *standin.Plan
	Approver Approver
	Journal  Journal
	// Cancelled is closed when the run is stopped from outside.
	Cancelled <-chan struct{}
	// StillOpen, if set, fails once another process has closed the run.
	StillOpen func(context.Context) error
	// Concealed, if set, is told when [Session.Mask] has more to hide than before.
	Concealed func()
	// Sensitive, if set, is told of each call to a sensitive tool, before anything is done with it.
	Sensitive func()
	// Answered, if set, is told of each answer's source. With now, it returns once every process can see that.
	Answered func(source string, now bool) error
	// Wording words the next step in a call's error.
	Wording hint.Wording

	// Previous is that global of a saved script which the run's own script calls.
	Previous sandbox.Value
	// RunID makes the run's idempotency keys its own.
	RunID string
	// Earlier holds the writes of the runs that this one continues.
	Earlier *ledger.Ledger
	// Memory and Resumed come from the run's earlier lives. Resumed is by Seq.
	Memory  carried.Memory
	Resumed map[int]Resumed
}

// Resumed is how far a call got in the earlier lives of its run.
//
// Deprecated: for use inside dotcall only.
type Resumed struct {
	// Asked says that a person was asked to approve it, and AskedAgain that this was after its first question.
	Asked, AskedAgain bool
	// InFlight is its record, if it is a write that was sent and got no answer.
	InFlight *CallRecord
}

// A Session carries the calls of one run.
//
// Deprecated: for use inside dotcall only.
type Session struct {
	SessionOptions
	proxy    *Proxy
	vault    *credentials.Vault // the caller's own, which masks the shared values too
	slots    chan struct{}
	flow     *flow.Run // nil if the proxy has no Flow
	requests atomic.Int64
	offered  credentials.Offered
	sawMask  atomic.Bool // the script was handed a masked value

	admitting sync.Mutex // held while a write is judged and counted, and taken before mu
	mu        sync.Mutex // guards the lists and counts in Memory
}

func (p *Proxy) sessionFor(opts SessionOptions) *Session {
	s := &Session{SessionOptions: opts, proxy: p, vault: p.opts.Vault.For(opts.Caller.Holder()), slots: make(chan struct{}, p.opts.AtOnce)}
	if p.opts.Flow != nil {
		s.flow = p.opts.Flow.NewRun(opts.Caller.Key(), opts.Caller.Key() == Owner)
	}
	return s
}

// NewSession starts from the sources and policy as they are now.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) NewSession(ctx context.Context, opts SessionOptions) (*Session, error) {
	if _, err := p.current(ctx); err != nil {
		return nil, err
	}
	s := p.sessionFor(opts)
	s.requests.Store(opts.Memory.Requests)
	s.sawMask.Store(opts.Memory.SawMask)
	for _, headers := range opts.Memory.Offered {
		s.offered.Add(headers)
	}
	return s, nil
}

// Remember returns what a later life of the run needs, since a replay passes no call through its session.
func (s *Session) Remember() carried.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	memory := s.Memory
	memory.Requests, memory.SawMask, memory.ReadOnly = s.requests.Load(), s.sawMask.Load(), memory.ReadOnly || s.proxy.opts.ReadOnly
	return memory
}

func (s *Session) remember(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// takeSlot waits until the run may have one more call in flight, and reports whether it had to.
func (s *Session) takeSlot(ctx context.Context) (queued bool, err error) {
	select {
	case s.slots <- struct{}{}:
		return false, nil
	default:
	}
	select {
	case s.slots <- struct{}{}:
		return true, nil
	case <-ctx.Done():
		return true, context.Cause(ctx)
	}
}

func (s *Session) freeSlot() { <-s.slots }

// countRequest charges the run for one upstream request.
func (s *Session) countRequest() error {
	limit := s.proxy.opts.Requests
	if s.requests.Add(1) <= int64(limit) {
		return nil
	}
	failure := sources.Errorf(sources.LimitError, "the run reached its limit of %d calls, pages included. Ask for larger pages, or split the work into several runs", limit)
	failure.Limit = "calls"
	return failure
}
