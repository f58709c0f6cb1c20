// Package runs looks after a run from start to finish, for every front.
//
// A running script lives in one worker of one process. Its approvals and its
// outcome are rows, so any process on the same store can decide the one and
// collect the other. The process that has the script watches those rows.
//
// A run can outlive its script. Its log is stored with each write and question, so
// a run that waits, or whose process ends, goes to sleep (sleep.go), and is rebuilt
// by whichever process wakes it (wake.go). Each such stretch is one life of the run.
//
// Reads reach the journal in batches, off the run's path. A write, a question
// and the end of a run that had either are stored before anything goes on.
//
// Four types describe a run. [Run] is the reply that its caller gets. The others
// are the owner's view of the journal, each holding the one before: a [Summary]
// is a line in a list, a [Record] adds the code and the reply, and a [Report]
// adds the calls and the approvals.
package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/journal"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/quota"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/replay"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/state"
)

// Options are the parts and limits of a [Manager]. The first five are required.
//
// Deprecated: for use inside dotcall only.
type Options struct {
	Proxy  *toolsproxy.Proxy
	Pool   *sandbox.Pool
	Store  Store
	Vault  *credentials.Vault
	Logger *slog.Logger

	// Shown caps the characters of a result in a reply.
	Shown int
	// ApprovalTime is how long a question waits for an answer.
	ApprovalTime time.Duration
	// ReplayBytes bounds a run's log. With 0 there is none, and no response is stored.
	ReplayBytes int64
	// Quota keeps one caller from starving the others.
	Quota Quota
	// Wording is that of a [Request] that has none.
	Wording hint.Wording

	// KeepFor and KeepBytes bound the journal.
	KeepFor   time.Duration
	KeepBytes int64
	// Retention, if set, is asked before each pruning, in place of those two.
	Retention func(context.Context) (keepFor time.Duration, keepBytes int64, err error)
	// CodeDelay keeps a script's text out of its row for that long, or until its first call. It is
	// for a store that can't honour [Batch.Wipe], since that call may show part of the code to be a key.
	CodeDelay time.Duration

	// OnRun and OnCall are told of each run and call that ends in this process.
	OnRun  func(Summary)
	OnCall func(toolsproxy.CallRecord)
	// AroundCall is told of a call before it begins, and may add to its context.
	AroundCall func(ctx context.Context, runID, tool string) (_ context.Context, end func(error))
}

// Quota holds the limits on each caller.
//
// Deprecated: for use inside dotcall only.
type Quota = quota.Options

// A Manager starts runs and answers for them. It is safe for concurrent use.
type Manager struct {
	opts     Options
	logs     logStore
	quota    *quota.Quota
	journal  *journal.Writer[Batch]
	unpruned atomic.Int64 // about how many bytes were stored since the last pruning

	contacts contacts
	isServer atomic.Bool // see ActAsServer
	wordings sync.Map    // a sleeping run's id to its Request.Wording, which can't be stored

	waking sync.Mutex            // held while a run is woken, and taken before mu
	mu     sync.Mutex            // guards active and drain
	active map[string]*activeRun // until the last entry of a life is stored
	drain  context.Context       // that of Drain, once it is called

	running, background         sync.WaitGroup
	watchNow, wakeNow, pruneNow chan struct{}
	close                       func() error
}

// New returns a Manager. Close it to store what is still in memory.
//
// Deprecated: for use inside dotcall only.
func New(opts Options) *Manager {
	ctx, stop := context.WithCancel(context.Background())
	m := &Manager{opts: opts, quota: quota.New(opts.Quota), active: map[string]*activeRun{}, watchNow: make(chan struct{}, 1), pruneNow: make(chan struct{}, 1)}
	m.wakeNow, m.logs = make(chan struct{}, 1), noLogs{opts.Store}
	if logs, ok := opts.Store.(logStore); ok {
		m.logs = logs
	} else {
		m.opts.ReplayBytes = 0
	}
	m.journal = journal.New(m.save, storeTime, opts.Logger)
	m.background.Go(func() { m.watch(ctx) })
	m.background.Go(func() { m.wakeLoop(ctx) })
	m.background.Go(func() { m.pruneLoop(ctx) })
	m.close = sync.OnceValue(func() error {
		stop()
		m.Drain(ctx)
		m.background.Wait()
		if m.journal.Flush() == nil { // a command that runs one script never lives long enough to prune otherwise
			briefly, cancel := context.WithTimeout(context.Background(), pruneAtExit)
			defer cancel()
			m.prune(briefly)
		}
		return m.journal.Close()
	})
	return m
}

// A Request is a script to run.
type Request struct {
	Caller toolsproxy.Caller
	// Code may be left out with From, and is then that run's.
	Code string
	// Input is the script's global input. With From, it too defaults to that run's.
	Input sandbox.Value
	// From is one of the caller's ended runs. A write that is identical to one which that
	// run or its ancestors finished gets the recorded answer, and isn't sent.
	From string
	// Timeout can only lower the limit on a run's time.
	Timeout time.Duration
	DryRun  bool
	// Plan is a dry run in which each write resolves to a stand-in for its answer.
	Plan bool
	// Wording words the next step in the run's errors. The default is for an agent.
	Wording hint.Wording
	// Turn, if set, also has a say in when the run may take a worker.
	//
	// Deprecated: the Manager applies its own quota to every run.
	Turn Turn

	sensitive bool // the run that it continues is
}

// A Turn is a run's place in a share of the workers.
//
// Deprecated: the Manager applies its own quota to every run.
type Turn interface {
	// Wait returns when the run may start, or when ctx ends.
	Wait(ctx context.Context)
	// Park says that the run only waits for a person. Unpark follows each answer, parked or not.
	Park()
	Unpark()
	// End is called when a run that started has ended.
	End()
}

var (
	errShutdown  = errors.New("dotcall is shutting down")
	errCancelled = errors.New("it was cancelled")
)

// Start begins a run and returns its id. The run outlives ctx.
func (m *Manager) Start(ctx context.Context, req Request) (string, error) {
	if err := m.quota.Allow(req.Caller.Key()); err != nil {
		return "", err
	}
	if err := m.awaitRoom(); err != nil {
		return "", err
	}
	if req.From != "" {
		unlock, err := m.logs.Lock(ctx, "continuations:"+req.Caller.Key()) // so that two which start together see each other
		if err != nil {
			return "", err
		}
		defer unlock()
		if err := m.checkFrom(ctx, &req); err != nil {
			return "", err
		}
	}
	id := newID("run_")
	req.DryRun = req.DryRun || req.Plan
	earlier, err := m.ledgerOf(ctx, id, req.From, nil)
	if err != nil {
		return "", err
	}
	r := m.newActiveRun(ctx, id, req)
	r.log = replay.New(m.opts.Vault, r.id, m.opts.ReplayBytes, func() replay.Request {
		return replay.Request{Code: []byte(req.Code), Input: req.Input, Caller: req.Caller, Timeout: req.Timeout, DryRun: req.DryRun, Plan: req.Plan, From: req.From}
	})
	if err = r.openSession(ctx, toolsproxy.SessionOptions{Earlier: earlier}); err == nil {
		err = m.admit(r)
	}
	if err != nil {
		r.cancel(err)
		return "", err
	}
	if req.From != "" {
		r.recorder.addRow()
		r.recorder.flushUnlessStalled()
	}
	go r.run()
	return r.id, nil
}

func (m *Manager) admit(r *activeRun) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drain != nil {
		return sources.Errorf(sources.InterruptedError, "%v, so the script was not run. Try again", errShutdown)
	}
	if r.turn, err = m.quota.Admit(r.req.Caller.Key()); err != nil {
		return err
	}
	m.active[r.id] = r
	m.running.Add(1)
	return nil
}

// Search is [toolsproxy.Proxy.Search] under the caller's quota. One by code takes a worker, so it waits for its turn.
func (m *Manager) Search(ctx context.Context, caller toolsproxy.Caller, s toolsproxy.Search) (*toolsproxy.Found, error) {
	if err := m.quota.Allow(caller.Key()); err != nil {
		return nil, err
	}
	if s.Code != "" {
		turn, err := m.quota.Admit(caller.Key())
		if err != nil {
			return nil, err
		}
		defer turn.Follow(state.Ended)
		turn.Wait(ctx)
	}
	return m.opts.Proxy.Search(ctx, caller, s)
}

// QuotaStats counts the runs that wait for their caller's turn, and the refusals so far by limit.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) QuotaStats() (waiting int, refused map[string]int) { return m.quota.Stats() }

func (m *Manager) local(id string) *activeRun {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.active[id]
}

func (m *Manager) locals() []*activeRun {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.active))
}

// draining returns the context of Drain, or nil before that is called.
func (m *Manager) draining() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.drain
}

func (m *Manager) isDraining() bool { return m.draining() != nil }

// Cancel stops a run, in whichever process it is.
func (m *Manager) Cancel(ctx context.Context, id string) error {
	if r := m.local(id); r != nil {
		r.cancel(errCancelled)
		if !r.hasLeft() {
			return nil
		}
	}
	if _, err := m.stored(ctx, id); err != nil {
		return err
	}
	if err := m.opts.Store.RequestCancel(ctx, id); err != nil {
		return err
	}
	return m.closeOrphans(ctx)
}

// Close stops all runs and stores what is left of the journal.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) Close() error {
	if err := m.close(); err != nil {
		return fmt.Errorf("storing the journal: %w", err)
	}
	return nil
}

// newID returns 100 random bits behind a prefix.
func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:20]) }

// storeTime bounds one request to the store, so that a stalled database fails a run and doesn't hang it.
const storeTime = 10 * time.Second

func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), storeTime)
}

func notify(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
