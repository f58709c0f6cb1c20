package worker

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sandbox/internal/wire"
)

// A launched script answers a call of another. It has a runtime of its own, so the two
// share nothing but values that were written out, and it takes the run's clock, logs and calls.
type launched struct {
	*script
	name    string
	answers *call
}

// An answer is a call, and the frame that settles it.
type answer struct {
	call  *call
	frame wire.Frame
}

func (a answer) settle() { a.call.owner.settle(a.call, a.frame) }

func (r *run) launch(c *call, f wire.Frame) {
	s := newScript(r.parent, r.top.limits, r.stopwatch)
	s.readings, s.logs, s.calls.traffic, s.launch = r.top.readings, r.top.logs, r.top.calls.traffic, f.Number
	s.seed = sha256.Sum256(binary.AppendVarint(r.top.seed[:], int64(f.Number)))
	s.installTools()
	name, _, _ := strings.Cut(string(f.Part(1)), "#")
	r.launched = append(r.launched, launched{s, name, c})
	if c.owner.end != nil {
		r.endLaunched(s, &outcome{})
		return
	}
	r.step(s, func() error { return s.start(f.Part(0), nil, wire.Frame{Parts: f.Parts[2:]}) })
}

func (r *run) deliver(a answer) {
	switch s := a.call.owner; {
	case s == r.top:
		r.forTop = append(r.forTop, a)
	case s.end != nil:
		s.calls.outstanding--
	default:
		r.step(s, func() error { return s.runTask(a.settle) })
	}
}

func (r *run) step(s *script, work func() error) {
	if end := s.advance(work); end != nil {
		r.endLaunched(s, end)
	}
}

// endLaunched also ends the scripts that s has started. The parent then cancels their calls.
func (r *run) endLaunched(s *script, end *outcome) {
	s.end, r.retire = end, r.retire || end.retire
	held := len(s.calls.held)
	s.calls.held = slices.DeleteFunc(s.calls.held, func(c *call) bool { return c.owner == s })
	s.calls.outstanding -= held - len(s.calls.held)
	r.parent.buffer(wire.Frame{Kind: wire.Landed, Number: s.launch})
	s.calls.sendHeld()
	for _, l := range r.launched {
		if l.answers.owner == s && l.end == nil {
			r.endLaunched(l.script, &outcome{})
		}
	}
}

// advanceLaunched fires timers, and passes each outcome on once no write of its script can still be in flight.
func (r *run) advanceLaunched() {
	for _, l := range r.launched {
		if l.end == nil && l.timers.Len() > 0 {
			r.step(l.script, l.fireTimers)
		}
	}
	for {
		i := slices.IndexFunc(r.launched, func(l launched) bool { return l.end != nil && l.calls.outstanding == 0 })
		if i < 0 {
			return
		}
		l := r.launched[i]
		r.launched = slices.Delete(r.launched, i, i+1)
		if failure := l.end.failure; failure != nil && failure.Line > 0 {
			failure.Message += fmt.Sprintf(" (in %s, line %d)", l.name, failure.Line)
		} else if failure != nil {
			failure.Message += fmt.Sprintf(" (in %s)", l.name)
		}
		r.deliver(answer{l.answers, l.end.frame(wire.Resolve, wire.Reject, l.launch)})
	}
}
