package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/confine"
	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

const (
	// spareDelay is how long a warm pool goes without an idle worker before it
	// starts one. Most runs give theirs back sooner.
	spareDelay = 100 * time.Millisecond
	// idleTimeout is how long a worker stays idle, unless it is the only one.
	idleTimeout = 2 * time.Second
)

// A Pool runs scripts in worker processes. It is safe for concurrent use.
//
// Deprecated: for use inside dotcall only.
type Pool struct {
	options   Options
	limits    wire.Limits
	ctx       context.Context // cancelled by Close, which kills every worker
	cancel    context.CancelCauseFunc
	processes sync.WaitGroup // one for each worker that hasn't exited
	logOnce   sync.Once      // for logLayers
	tapeBytes atomic.Int64   // that the tapes of its runs hold in memory

	// mu guards the fields below, and process.idleSince. It may be taken while
	// a run's mu is held, never the other way round.
	mu                     sync.Mutex
	idle                   []*process        // longest idle first
	queue                  []chan assignment // one for each run that waits for a worker
	starting, busy, parked int
	warm                   bool          // Warm was called
	maintenanceScheduled   bool          // a timer will call maintain
	running                map[*run]bool // those whose memory is watched
	checkScheduled         bool          // a timer will call checkMemory
	lastUsed               int64         // what checkMemory last found
}

// An assignment gives a queued run its worker, or the reason that there is none.
type assignment struct {
	worker *process
	err    *Error
}

// Stats counts a pool's idle workers and its runs by state.
//
// Deprecated: for use inside dotcall only.
type Stats struct{ Idle, Busy, Parked, Queued int }

// NewPool returns a pool that starts workers as runs need them. With
// RequireConfinement it starts one now, to check.
//
// Deprecated: for use inside dotcall only.
func NewPool(options Options) (*Pool, error) {
	if !canBeWorker.Load() {
		return nil, errors.New("this program can't start workers: call sandbox.RunWorker() on the first line of main or TestMain")
	}
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	if options.TotalMemory > 0 {
		if _, err := residentBytes(os.Getpid()); err != nil {
			return nil, fmt.Errorf("the memory of workers can't be measured, so their total can't be limited. On Linux, mount /proc: %w", err)
		}
	}
	p := &Pool{options: options, limits: wire.Limits(options.Limits), running: map[*run]bool{}}
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	if options.RequireConfinement {
		if _, failure := p.layers(p.ctx); failure != nil {
			return nil, errors.Join(errors.New(failure.Message), p.Close())
		}
	}
	return p, nil
}

// Warm makes the pool keep a worker ready from now on, and logs once which
// layers of confinement are on. It doesn't wait.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.warm = true
	if len(p.idle) > 0 {
		p.logLayers(p.idle[0].layers)
	}
	p.keepSpare()
}

// Confinement returns the layers that are on in a worker: "process" everywhere,
// and "rlimit", "landlock" and "seccomp" where the system has them.
func (p *Pool) Confinement(ctx context.Context) ([]string, error) {
	layers, err := p.layers(ctx)
	if err != nil {
		return nil, err
	}
	return layers, nil
}

func (p *Pool) layers(ctx context.Context) ([]string, *Error) {
	worker, err := p.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer p.release(worker, true)
	return slices.Clone(worker.layers), nil
}

// Stats returns the current counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{Idle: len(p.idle), Busy: p.busy, Parked: p.parked, Queued: len(p.queue)}
}

// Close interrupts every run and waits until all workers have exited.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.cancel(errors.New("the sandbox was closed"))
	for _, worker := range p.idle {
		worker.close()
	}
	p.idle = nil
	p.mu.Unlock()
	p.processes.Wait()
	return nil
}

// Run runs a script to its end. Its error is always an *Error; if ctx ends, an
// InterruptedError that gives the cause. Before it returns, Run cancels the
// calls that are still in flight and waits for them.
func (p *Pool) Run(ctx context.Context, s Script, host Host) (Value, error) {
	if int64(len(s.Code)) > p.limits.Code {
		return Value{}, (*Error)(p.limits.Exceeded(wire.LimitCode))
	}
	if len(s.Spec) > wire.MaxSpec {
		return Value{}, (*Error)(p.limits.Exceeded(wire.LimitSpec))
	}
	value, err := p.run(ctx, s, host)
	if err != nil {
		return Value{}, err
	}
	return value, nil
}

func (p *Pool) run(ctx context.Context, s Script, host Host) (Value, *Error) {
	if s.Parent != nil && s.Parent.run != nil {
		return s.Parent.run.runNested(ctx, s)
	}
	worker, err := p.acquire(ctx)
	if err != nil {
		return Value{}, err
	}
	return newRun(p, worker, host).execute(ctx, s)
}

// acquire waits, first come first served, for a worker. It takes whichever
// comes first, a new one or a released one, so a burst of short runs doesn't
// start a process for each.
func (p *Pool) acquire(ctx context.Context) (*process, *Error) {
	if ctx.Err() != nil {
		return nil, cancelled(ctx)
	}
	assigned := make(chan assignment, 1)
	p.mu.Lock()
	if len(p.queue)-p.freeSlots() >= p.options.Queue {
		p.mu.Unlock()
		return nil, (*Error)(wire.Busy(p.options.Workers))
	}
	p.queue = append(p.queue, assigned)
	p.dispatch()
	p.mu.Unlock()

	var err *Error
	select {
	case a := <-assigned:
		return a.worker, a.err
	case <-ctx.Done():
		err = cancelled(ctx)
	case <-p.ctx.Done():
		err = cancelled(p.ctx)
	}
	p.leaveQueue(assigned)
	return nil, err
}

func (p *Pool) leaveQueue(assigned chan assignment) {
	p.mu.Lock()
	p.queue = slices.DeleteFunc(p.queue, func(c chan assignment) bool { return c == assigned })
	p.mu.Unlock()
	select {
	case a := <-assigned: // a worker was assigned in the meantime
		if a.worker != nil {
			p.release(a.worker, true)
		}
	default:
	}
}

// release takes back a busy worker, to reuse or to stop.
func (p *Pool) release(worker *process, keep bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy--
	if keep {
		p.addIdle(worker)
	} else {
		worker.close()
	}
	p.dispatch()
	if !keep {
		p.keepSpare()
	}
}

// park moves a run from the busy count to the parked one, if there is room.
func (p *Pool) park() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parked >= p.options.Parked {
		return false
	}
	p.busy--
	p.parked++
	p.dispatch()
	return true
}

// unpark undoes park. The run has its process already, so it doesn't queue
// again: busy may pass Workers for a while, and new runs wait until it is below.
func (p *Pool) unpark() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.parked--
	p.busy++
}

// The methods below need p.mu held, up to start.

func (p *Pool) freeSlots() int { return max(0, p.options.Workers-p.busy) }

func (p *Pool) addIdle(worker *process) {
	if p.ctx.Err() != nil {
		worker.close()
		return
	}
	worker.idleSince = time.Now()
	p.idle = append(p.idle, worker)
}

// dispatch gives idle workers to queued runs, and starts more if some still wait.
func (p *Pool) dispatch() {
	for len(p.queue) > 0 && len(p.idle) > 0 && p.freeSlots() > 0 {
		last := len(p.idle) - 1
		worker := p.idle[last]
		p.idle = slices.Delete(p.idle, last, last+1)
		if worker.hasExited() {
			worker.close()
			continue
		}
		p.busy++
		p.queue[0] <- assignment{worker: worker}
		p.queue = p.queue[1:]
	}
	for p.ctx.Err() == nil && p.starting < min(len(p.queue), p.freeSlots(), 2*runtime.GOMAXPROCS(0)) {
		p.launch()
	}
	if !p.maintenanceScheduled && (len(p.idle) > 1 || p.needsSpare()) {
		p.maintenanceScheduled = true
		time.AfterFunc(spareDelay, p.maintain)
	}
}

func (p *Pool) needsSpare() bool {
	return p.warm && len(p.idle)+p.starting == 0 && p.freeSlots() > 0 && p.ctx.Err() == nil
}

func (p *Pool) keepSpare() {
	if p.needsSpare() {
		p.launch()
	}
}

func (p *Pool) launch() {
	p.starting++
	p.processes.Go(p.start)
}

func (p *Pool) logLayers(layers []string) {
	p.logOnce.Do(func() {
		if missing := confine.Missing(layers); len(missing) > 0 {
			p.options.Logger.Warn("scripts run with partial confinement", "layers", layers, "missing", missing)
			return
		}
		p.options.Logger.Info("scripts run confined", "layers", layers)
	})
}

// start adds a worker to the pool and waits until it exits.
func (p *Pool) start() {
	worker, err := startProcess(p.ctx, p.limits)
	if err == nil {
		defer func() { <-worker.exited }()
		if missing := confine.Missing(worker.layers); p.options.RequireConfinement && len(missing) > 0 {
			worker.close()
			err = fmt.Errorf("confinement is required, but this system lacks %v: use Linux 5.13 or later with Landlock and seccomp on, or do without that requirement", missing)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting--
	switch {
	case p.ctx.Err() != nil && err != nil:
		return
	case err == nil:
		if p.warm {
			p.logLayers(worker.layers)
		}
		p.addIdle(worker)
	case len(p.queue) > 0:
		p.queue[0] <- assignment{err: interrupted("no worker could start: " + err.Error())}
		p.queue = p.queue[1:]
	default:
		// Trying again now could go on for ever. The next run will.
		p.options.Logger.Error("no spare worker could start", "error", err)
		return
	}
	p.dispatch()
}

// maintain stops the extra idle workers, and starts a spare one if there is none.
func (p *Pool) maintain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.maintenanceScheduled = false
	for len(p.idle) > 1 && time.Since(p.idle[0].idleSince) > idleTimeout {
		p.idle[0].close()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.keepSpare()
	p.dispatch()
}
