package server

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
)

// Options configure a [Server]. The zero value works.
type Options struct {
	// DataDir holds the SQLite database and the key. If it is empty, a
	// temporary folder is used, and removed by [Server.Close].
	DataDir string
	// Database is a PostgreSQL URL, to be used in place of SQLite.
	Database string
	// Key seals the secrets: 32 bytes in base64. The default is a file in DataDir.
	Key string

	// Model is the folder of a model for search by meaning. The default is "model" in DataDir, if that exists.
	Model string

	// Fetcher makes every outgoing request. The default is the real one, with the address guard.
	Fetcher outbound.Fetcher
	// Kinds are further kinds of source. Each gets search, types, policy, credentials, the journal and
	// tools.executor.NAME.addSource, and is tried after the built-in ones on a source of unknown kind.
	// One named folder takes the place of the built-in one.
	Kinds []sources.Kind
	// AllowHosts may be loopback or private addresses: each a host, host:port or origin.
	AllowHosts []string

	// Approvals says how a person is asked: "elicit" (the default), "pause" or "client".
	Approvals string
	// ReadOnly denies every call that changes something.
	ReadOnly bool
	// DiscardResponses stores nothing that an API answered. Runs then end with their process.
	DiscardResponses bool
	// RequireConfinement refuses to start unless the system can confine the workers.
	RequireConfinement bool

	// NotifyURL, if set, gets a JSON message when an approval waits or a scheduled run fails. It is never logged.
	NotifyURL string

	Limits Limits
	Traces Traces
	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Limits bound what a script and an upstream may cost. A zero field takes its default.
type Limits struct {
	Script   sandbox.Limits
	Upstream outbound.Limits
	// MCPTime replaces Upstream.Time for a call to an upstream MCP server.
	MCPTime time.Duration

	Wait     time.Duration // one MCP call, before it answers running or paused; 50 s
	Approval time.Duration // an unanswered approval; 30 min
	Shown    int           // characters of a result in a reply; 24,000
	Replay   int64         // bytes of the log that a run is rebuilt from; 64 MiB
	AtOnce   int           // a run's calls in flight; 64

	Workers, Queue int // scripts that run at once, and that may wait for a turn; 64 and 1,024

	// TotalMemory is the bytes that all workers may hold together. The default is half of the container's or the machine's memory.
	TotalMemory int64

	// CallerRate is one caller's searches and scripts a second (1,000), and
	// CallerRuns its unfinished runs (256). Neither holds for the local caller.
	CallerRate, CallerRuns int

	// KeepFor and KeepBytes bound the journal. They are stored with the data, and
	// zero leaves what is stored: at first, 30 days and 1 GiB.
	KeepFor   time.Duration
	KeepBytes int64
}

// maxParked is how many runs may keep their worker while they wait for a person.
const maxParked = 128

// memoryPerWorker is ample for a small script. Where memory is short, such scripts queue rather than end each other.
const memoryPerWorker = 16 << 20

// availableMemory is that of the container, if it has a limit, or else of the machine.
func availableMemory() int64 {
	const ifUnknown = 4 << 30
	machine, err := memlimit.FromSystem()
	if err != nil {
		machine = ifUnknown
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		return int64(min(container, machine))
	}
	return int64(machine)
}

func (l Limits) orDefault() Limits {
	l.Script.Calls, l.Script.Code = cmp.Or(l.Script.Calls, 5000), cmp.Or(l.Script.Code, 2<<20)
	l.Upstream = l.Upstream.OrDefault()
	l.MCPTime = cmp.Or(l.MCPTime, l.Upstream.Time)
	l.Wait, l.Approval = cmp.Or(l.Wait, 50*time.Second), cmp.Or(l.Approval, 30*time.Minute)
	l.Shown, l.AtOnce = cmp.Or(l.Shown, 24_000), cmp.Or(l.AtOnce, 64)
	l.Replay = cmp.Or(l.Replay, 64<<20)
	if l.TotalMemory == 0 {
		l.TotalMemory = max(availableMemory()/2, sandbox.MinTotalMemory)
	}
	l.Workers, l.Queue = cmp.Or(l.Workers, int(min(max(l.TotalMemory/memoryPerWorker, 1), 64))), cmp.Or(l.Queue, 1024)
	l.CallerRate, l.CallerRuns = cmp.Or(l.CallerRate, 1000), cmp.Or(l.CallerRuns, 256)
	return l
}

// maxMessage leaves room for code that is over its limit, so that it gets the error that names the limit.
func (l Limits) maxMessage() int64 { return max(16<<20, 8*l.Script.Code) }
