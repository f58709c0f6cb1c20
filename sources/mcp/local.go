package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
)

// exitGrace is how long a program gets to exit after its input ends, and again after SIGTERM.
const exitGrace = 500 * time.Millisecond

// A process is a local server, as an SDK transport and connection. Unlike the
// SDK's own it skips the banners and logs that servers print on standard
// output, and gives up on a write that the program doesn't read.
type process struct {
	cmd     *exec.Cmd
	group   *group
	stdin   io.WriteCloser
	stdout  *os.File
	lines   *bufio.Scanner
	maxLine int
	backlog *backlog
	output  *outputTail // standard error, and lines of standard output that aren't messages

	writing *semaphore.Weighted // held while a line is being written
	exited  chan struct{}
	closing sync.Once
	broken  atomic.Bool // a pipe has closed
}

// startProcess runs a command with env and the few variables that any program needs.
func startProcess(dir string, command, env, secrets []string, maxLine int) (*process, error) {
	env = append(inheritedEnv(runtime.GOOS, os.LookupEnv), env...)
	p := &process{
		cmd:     exec.Command(findProgram(command[0], env), command[1:]...),
		output:  &outputTail{secrets: secrets},
		maxLine: maxLine, backlog: newBacklog(), writing: semaphore.NewWeighted(1), exited: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stderr, p.cmd.WaitDelay = dir, env, p.output, exitGrace
	if err := p.start(); isNamed(err, sources.SourceError) {
		return nil, err
	} else if err != nil {
		return nil, sources.Errorf(sources.SourceError, "can't start %q: %v. Check that the program is installed and on the PATH, or give its full path", command[0], err)
	}
	p.lines = bufio.NewScanner(p.stdout)
	p.lines.Buffer(nil, maxLine)
	go func() {
		_ = p.cmd.Wait() // ProcessState tells how it went
		p.group.kill()   // a child that outlives it would hold its output open
		close(p.exited)
	}()
	return p, nil
}

// start makes its own pipe for the output, because Wait would close that of exec.Cmd before the last answer is read.
func (p *process) start() error {
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childOut.Close()
	p.cmd.Stdout, p.stdout = childOut, stdout
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		p.group, err = startGroup(p.cmd)
	}
	if err != nil {
		stdout.Close()
	}
	return err
}

// findProgram looks on the PATH that the program will get, as a shell would.
func findProgram(name string, env []string) string {
	if filepath.Base(name) != name {
		return name
	}
	for _, entry := range slices.Backward(env) {
		path, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(path) {
			if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
				return found
			}
		}
	}
	return name
}

func (p *process) Connect(context.Context) (sdk.Connection, error) { return p, nil }

func (p *process) SessionID() string { return "" }

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	p.backlog.await()
	for p.lines.Scan() {
		if msg, err := jsonrpc.DecodeMessage(filterMessage(p.lines.Bytes(), "")); err == nil {
			return msg, nil
		}
		fmt.Fprintf(p.output, "%s\n", p.lines.Bytes())
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, &outbound.LimitError{Limit: "response", MayHaveArrived: true, Message: fmt.Sprintf(
			"the response is larger than the limit of %d bytes. Ask for less", p.maxLine)}
	}
	p.broken.Store(true)
	return nil, io.EOF
}

func (p *process) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	if err := p.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	req, _ := msg.(*jsonrpc.Request)
	call := req != nil && isCall(req.Method)
	if call {
		if err := outbound.CheckGate(ctx, filepath.Base(p.cmd.Path)); err != nil {
			p.writing.Release(1)
			traceFrom(ctx).cancel(&failure{err: err}) // the SDK keeps the session only if the context has ended
			return err
		}
	}
	// The write goes on after ctx ends, since half a line would spoil the next.
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.Write(append(data, '\n'))
		p.writing.Release(1)
		written <- err
	}()
	select {
	case err = <-written:
		if err != nil {
			p.broken.Store(true)
			return err
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	if call {
		traceFrom(ctx).arrived.Store(true)
	}
	return err
}

// Close ends the program and all that it started: first by ending its input, then by force.
func (p *process) Close() error {
	p.closing.Do(func() {
		p.stdin.Close()
		if !p.exitsWithin(exitGrace) {
			p.group.terminate()
		}
		if !p.exitsWithin(exitGrace) {
			p.group.kill()
			_ = p.cmd.Process.Kill() // in case it left its group
		}
		<-p.exited
		p.stdout.Close()
	})
	return nil
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// describeExit says how the program ended and what it last printed. The program must have ended.
func (p *process) describeExit() string {
	return fmt.Sprintf("%s ended (%v).%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.output.quote())
}

const (
	tailKept  = 32 << 10
	tailShown = 2 << 10
)

// An outputTail keeps the end of what a program printed. It keeps far more than it
// shows, so that a secret is whole when it is masked.
type outputTail struct {
	secrets []string
	mu      sync.Mutex // guards text
	text    []byte
}

func (t *outputTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p[max(0, len(p)-tailKept):]...)
	t.text = t.text[max(0, len(t.text)-tailKept):]
	return len(p), nil
}

// quote returns the end of the output as a sentence to add to an error, or nothing.
func (t *outputTail) quote() string {
	t.mu.Lock()
	text := string(t.text)
	t.mu.Unlock()
	for _, secret := range t.secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	if text = strings.TrimSpace(strings.ToValidUTF8(text[max(0, len(text)-tailShown):], "")); text == "" {
		return ""
	}
	return " It printed:\n" + text + "\n"
}
