package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// startTimeout is generous because a loaded machine is no reason to fail a run.
const startTimeout = 30 * time.Second

// A process is the parent's end of one worker.
type process struct {
	cmd       *exec.Cmd
	pipes     pipes
	layers    []string
	reader    *wire.Reader // used by the run that holds the worker
	idleSince time.Time    // guarded by Pool.mu

	mu       sync.Mutex // guards outbox and flushing; no other lock is taken under it
	outbox   []wire.Frame
	flushing bool
	writer   *wire.Writer // used by the goroutine that is flushing

	exited      chan struct{}
	stderrStart string // set before exited closes
}

// startProcess starts a worker and waits until it has confined itself. The
// worker is killed when ctx ends.
func startProcess(ctx context.Context, limits wire.Limits) (*process, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, path, workerArgument)
	cmd.Args[0] = "dotcall-worker"
	cmd.Env = []string{}
	cmd.SysProcAttr = ownProcessGroup()
	pipes, err := startWithPipes(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{
		cmd:    cmd,
		pipes:  pipes,
		reader: wire.NewReader(pipes.stdout, limits.MaxFrame()),
		writer: wire.NewWriter(pipes.stdin),
		exited: make(chan struct{}),
	}
	go p.awaitExit()
	if err := p.handshake(limits); err != nil {
		p.close()
		<-p.exited
		return nil, fmt.Errorf("%w (%s)", err, p.describeExit())
	}
	return p, nil
}

func (p *process) handshake(limits wire.Limits) error {
	defer time.AfterFunc(startTimeout, p.kill).Stop()
	p.send(wire.JSONFrame(wire.Setup, 0, limits))
	ready, err := p.reader.Read()
	if err != nil {
		return fmt.Errorf("the worker didn't answer; nothing may write to standard output before sandbox.RunWorker: %w", err)
	}
	if ready.Kind != wire.Ready {
		return errors.New("the worker spoke out of turn")
	}
	return json.Unmarshal(ready.Part(0), &p.layers)
}

// awaitExit waits for the worker to exit, and keeps the start of its standard
// error. That is the only sign of a failed allocation or a stack overflow.
func (p *process) awaitExit() {
	start, _ := io.ReadAll(io.LimitReader(p.pipes.stderr, 1024))
	_, _ = io.Copy(io.Discard, p.pipes.stderr)
	p.kill()
	_ = p.cmd.Wait() // describeExit reports the status
	_ = p.pipes.stderr.Close()
	p.stderrStart = string(start)
	close(p.exited)
}

// enqueue queues a frame. It never blocks, so callers may hold the locks that
// decide the order of frames.
func (p *process) enqueue(f wire.Frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outbox = append(p.outbox, f)
}

// flush writes the queued frames, unless another goroutine is doing so. A
// failure kills the worker, and its reader reports that.
func (p *process) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.flushing && len(p.outbox) > 0 {
		frames := p.outbox
		p.outbox, p.flushing = nil, true
		p.mu.Unlock()
		if p.writer.Send(frames...) != nil {
			p.kill()
		}
		p.mu.Lock()
		p.flushing = false
	}
}

// hasQueued reports whether a frame of that kind is still queued.
func (p *process) hasQueued(kind wire.Kind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.outbox, func(f wire.Frame) bool { return f.Kind == kind })
}

func (p *process) send(f wire.Frame) {
	p.enqueue(f)
	p.flush()
}

// kill ends the worker, but leaves what it has written to be read.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

func (p *process) close() {
	p.kill()
	closeAll(p.pipes.stdin, p.pipes.stdout)
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// describeExit describes the end of a worker that has exited.
func (p *process) describeExit() string {
	first, _, _ := strings.Cut(p.stderrStart, "\n")
	return strings.TrimSuffix(p.cmd.ProcessState.String()+": "+strings.ToValidUTF8(first, ""), ": ")
}

// fatalLimit names the limit that made the Go runtime end the worker, if any.
func (p *process) fatalLimit() (limit wire.Limit, ok bool) {
	printed := func(text string) bool { return strings.Contains(p.stderrStart, text) }
	switch {
	case printed("stack overflow"), printed("stack exceeds"):
		return wire.LimitStack, true
	case printed("out of memory"), printed("cannot allocate memory"), printed("failed to create new OS thread"), printed("pthread_create failed"):
		return wire.LimitMemory, true
	case printed("SIGSEGV") && printed("runtime/mgc"): // the collector doesn't check for memory that the system refuses it
		return wire.LimitMemory, true
	}
	return "", false
}
