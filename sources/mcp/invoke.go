package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

const (
	attempts   = 3
	firstPause = time.Second
)

// An operation is work on a session, which may take several attempts.
type operation struct {
	limit time.Duration
	// attempt tries once. It reports whether it may be repeated even if the request reached the server.
	attempt func(context.Context, *session, *flow.Timer) (repeatable bool, fail *failure)
	// probing says that the URL may be no MCP server at all, so only a busy server is asked twice.
	probing bool
}

// run makes the attempts at an operation, all within its limit. A stale
// session is replaced once, with no pause, and that doesn't count as an attempt.
func (u *upstream) run(ctx context.Context, op operation) *failure {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(u.ctx, func() { cancel(context.Cause(u.ctx)) })()
	paced := flow.From(ctx)
	timer := paced.StartTimer(op.limit, func() { cancel(u.timedOut(op.limit, paced.WaitNote())) })
	defer timer.Pause()

	arrived, renewed := false, false
	if paced.AwaitPace(ctx) != nil {
		return u.interruption(ctx)
	}
	for made, pause := 1, firstPause; ; {
		repeatable, fail := u.attempt(ctx, op, timer)
		excused := notePace(paced, fail)
		if fail == nil {
			return nil
		}
		arrived = arrived || fail.arrived
		fail.arrived = arrived
		switch wait := max(pause, fail.wait); {
		case arrived && !repeatable:
			return fail
		case fail.stale && !renewed:
			renewed = true
		case excused:
			if !exchange.Sleep(ctx, fail.wait) {
				return fail
			}
		case !fail.transient || made == attempts || wait >= timer.Remaining() || !exchange.Sleep(ctx, wait):
			return fail
		default:
			made, pause = made+1, 2*pause
		}
		if paced.AwaitPace(ctx) != nil {
			return fail
		}
	}
}

// notePace tells a call's pace how an attempt went, and reports whether a refusal is excused.
func notePace(paced *flow.Call, fail *failure) (excused bool) {
	switch {
	case fail != nil && fail.limited:
		return paced.Refused(fail.wait)
	case fail == nil || fail.arrived:
		paced.Accepted()
	}
	return false
}

func (u *upstream) attempt(ctx context.Context, op operation, timer *flow.Timer) (repeatable bool, fail *failure) {
	s, shared := u.current(ctx)
	if shared != nil {
		own := *shared
		busy := own.status == http.StatusTooManyRequests || own.status > http.StatusNotImplemented
		own.transient = own.transient && (busy || !op.probing)
		return true, &own
	}
	return op.attempt(ctx, s, timer)
}

// A call is one use of a tool.
type call struct {
	name     string
	args     json.RawMessage
	observer sources.Observer
	// checkTools sees the session's own list of tools before anything is sent. It says
	// whether the call may be repeated after it has arrived, or refuses it.
	checkTools func(*listing) (repeatable bool, refusal *failure)
	// stored stands in for a list that the session has never been able to read. It is nil for a Client.
	stored *listing

	warnings  warnings
	unchecked *failure // why the list couldn't be read, if the call was sent without it
	arrived   *failure // of the latest attempt that may have taken effect
}

func (u *upstream) call(ctx context.Context, c *call) (*toolResult, *failure) {
	var result *toolResult
	fail := u.run(ctx, operation{limit: u.settings.Load().timeout, attempt: func(ctx context.Context, s *session, timer *flow.Timer) (bool, *failure) {
		repeatable, fail := c.check(ctx, s, timer)
		if fail != nil {
			return repeatable, fail
		}
		if result, fail = s.call(ctx, c, timer); fail != nil && fail.arrived {
			c.arrived = fail
		}
		return repeatable, fail
	}})
	return result, fail
}

// check compares the call with the session's list of tools, or with the last that is known if that can't be read.
func (c *call) check(ctx context.Context, s *session, timer *flow.Timer) (repeatable bool, refusal *failure) {
	tools, unread := s.toolsForCall(ctx, timer.Remaining()/2)
	switch {
	case unread == nil:
	case unread.stale || ctx.Err() != nil || isBlocked(unread):
		return true, unread
	case c.arrived != nil: // only a list can say that it is safe to send again
		return true, c.arrived
	default:
		if tools, c.unchecked = cmp.Or(s.listing.Load(), c.stored), unread; tools == nil {
			return false, nil
		}
		s.assumeTools(ctx, tools)
	}
	repeatable, refusal = c.checkTools(tools)
	switch {
	case refusal == nil && c.arrived != nil && !repeatable:
		return false, c.arrived
	case refusal != nil && refusal.stale:
		s.retire()
	case refusal == nil && unread == nil:
		c.unchecked = nil
	}
	return repeatable, refusal
}

func isBlocked(err error) bool {
	_, blocked := errors.AsType[*outbound.BlockedError](err)
	return blocked
}

func (s *session) call(ctx context.Context, c *call, timer *flow.Timer) (*toolResult, *failure) {
	result := &toolResult{}
	fail := s.requestFor(ctx, pendingCall{observer: c.observer, timer: timer, warnings: &c.warnings}, func(ctx context.Context, meta sdk.Meta) error {
		answer, err := s.sdk.CallTool(ctx, &sdk.CallToolParams{Meta: meta, Name: c.name, Arguments: c.args})
		if err != nil {
			return err
		}
		if err := unwrap(answer.Meta, result); err != nil {
			return err
		}
		return result.incomplete()
	})
	if fail == nil && result.IsError {
		fail = &failure{err: result.toolError(c.name), arrived: true}
	}
	if fail != nil && isUnknownTool(fail) {
		s.toolsChanged()
	}
	return result, fail
}

// requestFor sends a request whose progress and questions go to a caller. If the server
// refuses it until a link has been opened, it is sent again once a person has agreed to that.
func (s *session) requestFor(ctx context.Context, caller pendingCall, send func(context.Context, sdk.Meta) error) *failure {
	ctx, done := context.WithCancel(ctx)
	defer done() // withdraws a question that the server no longer waits for
	caller.ctx, caller.server = ctx, s.server
	for round := 0; ; round++ {
		token := s.calls.add(&caller)
		fail := s.request(ctx, token, func(ctx context.Context) error { return send(ctx, sdk.Meta{"progressToken": token}) })
		s.calls.remove(token, fail != nil && fail.arrived && !isNamed(fail, sources.ToolError))
		if fail == nil || fail.code() != sdk.CodeURLElicitationRequired {
			return fail
		}
		if fail = caller.followLinks(fail, round); fail != nil {
			return fail
		}
	}
}

// isUnknownTool goes by the words, since servers use the same code for bad arguments.
func isUnknownTool(err error) bool {
	named, ok := errors.AsType[*sources.Error](err)
	if !ok || named.Name != sources.ToolError {
		return false
	}
	said := strings.ToLower(named.Message)
	return strings.Contains(said, "-32601") || strings.Contains(said, "unknown tool") || strings.Contains(said, "no such tool") ||
		strings.Contains(said, "tool ") && (strings.Contains(said, "not found") || strings.Contains(said, "disabled"))
}
