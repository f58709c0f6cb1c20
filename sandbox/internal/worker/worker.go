// Package worker is the process that runs scripts.
//
// It has three goroutines. The main one owns the runtimes: it takes a frame, runs
// the script until it has nothing left to do, and reports. A second one reads
// frames, and ends the process when the parent's end of the pipe closes. The
// watchdog ends it when a script passes the CPU or memory limit.
package worker

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
	_ "time/tzdata" // a confined process can't read the system's zones

	"github.com/dotcall/dotcall/sandbox/internal/confine"
	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

const (
	maxGoStack = 128 << 20
	// freeMemoryAfter is how long a worker is idle before it gives memory back.
	freeMemoryAfter = time.Second
)

// A parent is the worker's end of the pipes.
type parent struct {
	frames chan wire.Frame
	keys   chan wire.Frame // answers to ListKeys, for which the script is blocked
	// readings go ahead of every frame, so that the parent has all that led to it. Only the main goroutine uses them.
	readings readings

	mu     sync.Mutex // guards writer, which the watchdog uses too; taken after watchdog.mu
	writer *wire.Writer
}

// Main serves runs from standard input until it closes. It never returns.
func Main() {
	// A service manager signals every process at once. The parent decides when runs end.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	runtime.GOMAXPROCS(2) // one for the script, one for the collector and the watchdog
	debug.SetMaxStack(maxGoStack)
	time.Local = time.UTC

	reader := wire.NewReader(os.Stdin, math.MaxInt32)
	var limits wire.Limits
	setup, err := reader.Read()
	if err != nil || setup.Kind != wire.Setup || json.Unmarshal(setup.Part(0), &limits) != nil {
		fmt.Fprintln(os.Stderr, "a worker is started by the server, not by hand")
		os.Exit(2)
	}
	p := &parent{frames: make(chan wire.Frame, max(wire.ReplayWindow, min(limits.Calls, 1<<13))), keys: make(chan wire.Frame, 1), writer: wire.NewWriter(os.Stdout)}
	watchdog := newWatchdog(limits, p)
	layers := confine.Apply(limits.Memory)
	go p.listen(reader)
	p.send(wire.JSONFrame(wire.Ready, 0, layers))

	freeMemory := time.AfterFunc(freeMemoryAfter, debug.FreeOSMemory)
	for {
		next := newRun(p, limits, watchdog) // made before the script arrives, to save it the time
		start := <-p.frames
		freeMemory.Stop()
		watchdog.beginRun()
		watchdog.receive(start)
		last := next.execute(start)
		if heavy := watchdog.endRun(); heavy {
			last.Number = wire.Retire
		}
		p.send(last)
		p.readings = readings{} // they lead to the run, and all its data
		watchdog.tidy()
		freeMemory.Reset(freeMemoryAfter)
	}
}

func (p *parent) listen(reader *wire.Reader) {
	for {
		f, err := reader.Read()
		switch {
		case err != nil:
			syscall.Exit(0)
		case f.Kind == wire.Keys:
			p.keys <- f
		default:
			p.frames <- f
		}
	}
}

// buffer writes a frame that can wait for the next send.
func (p *parent) buffer(f wire.Frame) {
	p.bufferReadings()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writer.Buffer(f)
}

func (p *parent) bufferReadings() {
	if fresh := p.readings.take(); fresh != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.writer.Buffer(wire.Frame{Kind: wire.Readings, Parts: [][]byte{fresh}})
	}
}

func (p *parent) send(f wire.Frame) {
	p.bufferReadings()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.writer.Send(f) != nil {
		syscall.Exit(0)
	}
}

// failAndExit fails the run and ends the process, whatever the script is doing.
func (p *parent) failAndExit(failure *wire.Failure) {
	p.mu.Lock()
	_ = p.writer.Send(failure.Frame(wire.Fail, wire.Retire))
	syscall.Exit(1)
}

func (p *parent) listKeys(prefix string) (keys []string) {
	p.send(wire.Frame{Kind: wire.ListKeys, Parts: [][]byte{[]byte(prefix)}})
	_ = json.Unmarshal((<-p.keys).Part(0), &keys) // the parent wrote it
	return keys
}
