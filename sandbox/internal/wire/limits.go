package wire

import (
	"fmt"
	"time"
	"unicode/utf8"
)

// Limits mirrors sandbox.Limits, with every field set.
type Limits struct {
	Time, CPU            time.Duration
	Memory, Code, Result int64
	Logs, Calls          int
}

// Limits that aren't configurable.
const (
	MaxSpec      = 128 << 20 // bytes of Script.Spec
	MaxArguments = 64 << 20  // bytes of a run's calls in flight
	MaxID        = 1024      // bytes of a dotted id
	MaxStack     = 5000      // nested function calls
)

// MaxFrame is the size of the largest frame that a correct worker sends.
func (l Limits) MaxFrame() int64 { return max(l.Result, MaxArguments) + 1<<20 }

// A Limit is the name of a limit, as a LimitError gives it.
type Limit string

// The limits that Exceeded explains.
const (
	LimitTime      Limit = "time"
	LimitCPU       Limit = "cpu"
	LimitMemory    Limit = "memory"
	LimitCode      Limit = "code"
	LimitResult    Limit = "result"
	LimitCalls     Limit = "calls"
	LimitStack     Limit = "stack"
	LimitArguments Limit = "arguments"
	LimitSpec      Limit = "spec"
)

// Exceeded returns the LimitError for a limit: its name, its value and the next step.
func (l Limits) Exceeded(limit Limit) *Failure {
	var message string
	switch limit {
	case LimitTime:
		message = fmt.Sprintf("the run passed its time limit of %v. Look for an endless loop or a long wait, overlap calls with Promise.all, or split the work; timeoutMs can only lower the limit", l.Time)
	case LimitCPU:
		message = fmt.Sprintf("the script passed its CPU limit of %v. Look for an endless loop or a slow regular expression, or compute less in one run", l.CPU)
	case LimitMemory:
		message = fmt.Sprintf("the script passed its memory limit of %s. Keep only the fields you need and work a page at a time", byteSize(l.Memory))
	case LimitCode:
		message = fmt.Sprintf("the script is over the code limit of %s. Have a tool fetch large data instead of writing it into the code", byteSize(l.Code))
	case LimitResult:
		message = fmt.Sprintf("the result is over the result limit of %s. Filter or summarise in the script and return less", byteSize(l.Result))
	case LimitCalls:
		message = fmt.Sprintf("the run passed its limit of %d calls. Use larger pages or a bulk operation, or split the work", l.Calls)
	case LimitStack:
		message = fmt.Sprintf("the script passed the stack limit (%d nested calls, or code or data nested too deeply). Look for endless recursion, or use a loop", MaxStack)
	case LimitArguments:
		message = fmt.Sprintf("the call is over the arguments limit of %s, and nothing was sent. Send the data in parts", byteSize(MaxArguments))
	case LimitSpec:
		message = fmt.Sprintf("the document is over the spec limit of %s. Search it by words instead", byteSize(MaxSpec))
	}
	return &Failure{Name: "LimitError", Message: message, Fields: fmt.Appendf(nil, `{"limit":%q}`, limit)}
}

// Busy returns the LimitError for a full queue.
func Busy(workers int) *Failure {
	return &Failure{
		Name:    "LimitError",
		Message: fmt.Sprintf("the server is busy: all %d workers are in use and the queue is full. Nothing ran, so try again in a second", workers),
		Fields:  []byte(`{"limit":"busy","retryAfterMs":1000}`),
	}
}

// OutOfMemory returns the LimitError for the largest run, when all together near their limit.
func OutOfMemory(total, own int64, runs int) *Failure {
	const mib = 1 << 20
	cause := fmt.Sprintf("and with %d MiB this was the largest of %d runs. Try again when the server is less busy, or keep", own/mib, runs)
	if runs == 1 {
		cause = fmt.Sprintf("and this one holds %d MiB. Keep", own/mib)
	}
	return &Failure{
		Name:    "LimitError",
		Message: fmt.Sprintf("the server is short of memory: all scripts together may hold %d MiB, %s only the fields you need and work a page at a time", total/mib, cause),
		Fields:  []byte(`{"limit":"total-memory"}`),
	}
}

// TooManyParked returns the LimitError for a run that has no room to wait.
func TooManyParked(parked int) *Failure {
	return &Failure{
		Name:    "LimitError",
		Message: fmt.Sprintf("the limit of %d runs that wait for a person is reached. Have those approved or denied, then try again", parked),
		Fields:  []byte(`{"limit":"parked"}`),
	}
}

// Diverged returns the error for a replay that didn't go as the earlier run did.
func Diverged(how string) *Failure {
	return &Failure{
		Name:    "InterruptedError",
		Message: "the run couldn't be rebuilt from its log, as may happen after an upgrade of dotcall: " + how + ". Nothing more was sent",
	}
}

func byteSize(n int64) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}

// A LogBudget counts the characters of a run's logs.
type LogBudget struct{ limit, left int }

// NewLogBudget returns a budget of limit characters.
func NewLogBudget(limit int) LogBudget { return LogBudget{limit, limit} }

// Spent reports whether a line has been dropped or cut.
func (b *LogBudget) Spent() bool { return b.left < 0 }

// Admit returns what is kept of a line: all of it while it fits, then what fits
// of one line and a notice, then nothing. An empty line costs a character.
func (b *LogBudget) Admit(line string) []string {
	if b.Spent() {
		return nil
	}
	room := b.left
	b.left -= max(1, utf8.RuneCountInString(line))
	if b.left >= 0 {
		return []string{line}
	}
	notice := fmt.Sprintf("[more logs were dropped: the limit is %d characters]", b.limit)
	if room == 0 {
		return []string{notice}
	}
	return []string{Clip(line, room), notice}
}
