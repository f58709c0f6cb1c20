package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/dotcall/dotcall/server"
)

// addLimitFlags leaves each limit zero unless it is set, so the defaults stay the server's.
func addLimitFlags(f *pflag.FlagSet, l *server.Limits) {
	f.Var(duration(&l.Script.Time), "limit-time", "a run, less time spent waiting for a person (default 5m)")
	f.Var(duration(&l.Script.CPU), "limit-cpu", "a script's busy time (default 15s)")
	f.Var(size(&l.Script.Memory), "limit-memory", "a worker's memory (default 512MiB)")
	f.Var(size(&l.TotalMemory), "limit-total-memory", "all workers' memory together (default half of the container's or the machine's)")
	f.Var(size(&l.Script.Code), "limit-code", "a script's code (default 2MiB)")
	f.Var(size(&l.Script.Result), "limit-result", "a result that is kept whole (default 16MiB)")
	f.Var(count(&l.Shown), "limit-shown", "characters of a result in a reply (default 24000)")
	f.Var(count(&l.Script.Logs), "limit-logs", "characters of a run's logs (default 8000)")
	f.Var(count(&l.Script.Calls), "limit-calls", "calls in a run (default 5000)")
	f.Var(count(&l.AtOnce), "limit-at-once", "a run's calls in flight; more queue (default 64)")
	f.Var(size(&l.Replay), "limit-replay", "the log that lets a run outlive its process (default 64MiB)")
	f.Var(duration(&l.Wait), "limit-wait", "one MCP call, before it answers running or paused (default 50s)")
	f.Var(duration(&l.Approval), "limit-approval", "an unanswered approval (default 30m)")
	f.Var(duration(&l.Upstream.Time), "limit-upstream-time", "one upstream call, body included (default 30s)")
	f.Var(duration(&l.MCPTime), "mcp-timeout", "one call to an upstream MCP server (default 30s)")
	f.Var(count(&l.Upstream.Attempts), "limit-attempts", "attempts at an upstream call (default 3)")
	f.Var(size(&l.Upstream.Response), "limit-response", "an upstream response, after decompression (default 32MiB)")
	f.Var(size(&l.Upstream.Document), "limit-document", "an API document with its $refs (default 128MiB)")
	f.Var(count(&l.Workers), "workers", "scripts that run at once (default 64, or fewer if memory is short)")
	f.Var(count(&l.Queue), "queue", "scripts that may wait for a worker (default 1024)")
	f.Var(duration(&l.KeepFor), "keep-for", "how long the journal keeps a run; stored with the data (at first 30d)")
	f.Var(size(&l.KeepBytes), "keep-size", "the journal's size; stored with the data (at first 1GiB)")
}

// A positive is a flag that takes a number above zero.
type positive[T ~int | ~int64] struct {
	value *T
	kind  string
	parse func(string) (T, error)
	want  string
	text  string
}

func (p *positive[T]) Type() string { return p.kind }

func (p *positive[T]) String() string { return p.text }

func (p *positive[T]) Set(text string) error {
	value, err := p.parse(strings.TrimSpace(text))
	if err != nil || value <= 0 {
		return errors.New("write " + p.want)
	}
	*p.value, p.text = value, text
	return nil
}

func count(value *int) pflag.Value {
	return &positive[int]{value: value, kind: "number", parse: strconv.Atoi, want: "a whole number from 1 up"}
}

func size(value *int64) pflag.Value {
	return &positive[int64]{value: value, kind: "size", parse: func(text string) (int64, error) {
		bytes, err := humanize.ParseBytes(text)
		return int64(min(bytes, math.MaxInt64>>8)), err
	}, want: "a size like 512MiB"}
}

func duration(value *time.Duration) pflag.Value {
	return &positive[time.Duration]{value: value, kind: "duration", parse: func(text string) (time.Duration, error) {
		if days, ok := strings.CutSuffix(text, "d"); ok {
			n, err := strconv.ParseUint(days, 10, 16)
			return time.Duration(n) * 24 * time.Hour, err
		}
		return time.ParseDuration(text)
	}, want: "a duration with its unit, like 500ms, 30s, 5m or 7d"}
}
