package sandbox

import (
	"cmp"
	"errors"
	"log/slog"
	"time"
)

// Limits bound one run. A zero field takes its default.
type Limits struct {
	// Time bounds the run, less what it spends queued or parked (5 minutes).
	// CPU bounds the processor time of its worker (15 seconds).
	Time, CPU time.Duration
	// Memory is the bytes that a worker may hold (512 MiB), Code the bytes of a
	// script (2 MiB), and Result the bytes of a result's JSON and blobs (16 MiB).
	Memory, Code, Result int64
	// Logs is the characters of console output that are kept (8,000), and Calls
	// the calls that a run may make (5,000).
	Logs, Calls int
}

// Options configure a Pool. The zero value works.
//
// Deprecated: for use inside dotcall only.
type Options struct {
	Limits Limits
	// Workers is how many runs execute at once (64), Queue how many more may wait for
	// a worker (1,024), and Parked how many may wait for a person (128).
	Workers, Queue, Parked int
	// TotalMemory, if positive, is the bytes that all workers may hold together.
	TotalMemory int64
	// RequireConfinement refuses workers that lack Landlock or seccomp.
	RequireConfinement bool
	// Logger records confinement and failed workers. Nil discards.
	Logger *slog.Logger
}

// minMemory is what a worker needs for itself and a small script.
const minMemory = 32 << 20

// MinTotalMemory is the lowest Options.TotalMemory.
//
// Deprecated: for use inside dotcall only.
const MinTotalMemory = 2 * minMemory

func (o Options) withDefaults() (Options, error) {
	l := &o.Limits
	l.Time = cmp.Or(l.Time, 5*time.Minute)
	l.CPU = cmp.Or(l.CPU, 15*time.Second)
	l.Memory = cmp.Or(l.Memory, 512<<20)
	l.Code = cmp.Or(l.Code, 2<<20)
	l.Result = cmp.Or(l.Result, 16<<20)
	l.Logs = cmp.Or(l.Logs, 8000)
	l.Calls = cmp.Or(l.Calls, 5000)
	// Scripts mostly wait for the network, so memory sizes these, not cores.
	o.Workers = cmp.Or(o.Workers, 64)
	o.Queue = cmp.Or(o.Queue, 1024)
	o.Parked = cmp.Or(o.Parked, 128)
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	switch {
	case min(l.Time, l.CPU) < 0, min(l.Memory, l.Code, l.Result) < 0, min(l.Logs, l.Calls, o.Workers, o.Queue, o.Parked) < 0:
		return o, errors.New("a sandbox limit is negative: give a positive value, or zero for the default")
	case l.Memory < minMemory:
		return o, errors.New("the memory limit is too low for a worker to start: give at least 32 MiB")
	case o.TotalMemory != 0 && o.TotalMemory < MinTotalMemory:
		return o, errors.New("the total memory limit is too low for workers to run: give at least 64 MiB")
	case max(l.Code, l.Result) > 1<<30:
		return o, errors.New("the code or result limit is too high: give at most 1 GiB")
	}
	return o, nil
}
