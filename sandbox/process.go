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

	mu       sync.Mutex
	outbox   []wire.Frame
	flushing bool
	writer   *wire.Writer // used by the goroutine that is flushing

	exited    chan struct{}
	lastWords string // the start of its standard error; set before exited closes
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
	go p.reap()
	if err := p.greet(limits); err != nil {
		p.close()
		<-p.exited
		return nil, fmt.Errorf("%w (%s)", err, p.fate())
	}
	return p, nil
}

func (p *process) greet(limits wire.Limits) error {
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

// reap keeps what the Go runtime says as it dies, which is the only sign of a
// failed allocation or a stack overflow.
func (p *process) reap() {
	words, _ := io.ReadAll(io.LimitReader(p.pipes.stderr, 1024))
	_, _ = io.Copy(io.Discard, p.pipes.stderr)
	p.kill()
	_ = p.cmd.Wait() // fate reports the status
	_ = p.pipes.stderr.Close()
	p.lastWords = string(words)
	close(p.exited)
}

// post queues a frame. It never blocks, so callers may hold the locks that
// decide the order of frames.
func (p *process) post(f wire.Frame) {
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

// holds reports whether a frame of that kind is still queued.
func (p *process) holds(kind wire.Kind) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.outbox, func(f wire.Frame) bool { return f.Kind == kind })
}

func (p *process) send(f wire.Frame) {
	p.post(f)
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

// fate describes the end of a worker that has exited.
func (p *process) fate() string {
	first, _, _ := strings.Cut(p.lastWords, "\n")
	return strings.TrimSuffix(p.cmd.ProcessState.String()+": "+strings.ToValidUTF8(first, ""), ": ")
}

// fatalLimit names the limit that a worker died of, if any.
func (p *process) fatalLimit() (limit wire.Limit, ok bool) {
	says := func(words string) bool { return strings.Contains(p.lastWords, words) }
	switch {
	case says("stack overflow"), says("stack exceeds"):
		return wire.LimitStack, true
	case says("out of memory"), says("cannot allocate memory"), says("failed to create new OS thread"), says("pthread_create failed"):
		return wire.LimitMemory, true
	}
	return "", false
}
