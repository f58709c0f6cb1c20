package mcp

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sources"
)

// ambiguousAfterCancel is how long after a cancellation a question may still come from the cancelled call.
const ambiguousAfterCancel = time.Minute

// A pendingCall is a script's request that waits for its answer.
type pendingCall struct {
	observer sources.Observer // nil when nobody listens
	timer    *flow.Timer
	warnings *warnings

	// These are set by [session.requestFor].
	ctx    context.Context
	server *upstream
}

// warnings are what a script is told beside a call's result. Questions add to them from other goroutines.
type warnings struct {
	mu    sync.Mutex // guards texts
	texts []string
}

func (w *warnings) add(texts ...string) {
	const most = 10
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range texts {
		if text != "" && len(w.texts) < most && !slices.Contains(w.texts, text) {
			w.texts = append(w.texts, text)
		}
	}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.texts)
}

// A callTable routes a session's progress notifications and questions to the calls that they belong to.
type callTable struct {
	mu             sync.Mutex // guards the fields below
	pending        map[string]*pendingCall
	count          int
	ambiguousUntil time.Time
}

func (c *callTable) add(f *pendingCall) (token string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count++
	token = "call-" + strconv.Itoa(c.count)
	c.pending[token] = f
	return token
}

// remove ends a call. One that was abandoned may still be running on the server.
func (c *callTable) remove(token string, abandoned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, token)
	if abandoned {
		c.ambiguousUntil = time.Now().Add(ambiguousAfterCancel)
	}
}

// find returns the call with a token, or nil. For an empty token it returns a call only if no other can be meant.
func (c *callTable) find(token string) *pendingCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if token == "" && len(c.pending) == 1 && time.Now().After(c.ambiguousUntil) {
		for _, only := range c.pending {
			return only
		}
	}
	return c.pending[token]
}

func (c *callTable) progress(_ context.Context, req *sdk.ProgressNotificationClientRequest) {
	token, _ := req.Params.ProgressToken.(string)
	f := c.find(token)
	if token == "" || f == nil || f.observer == nil {
		return
	}
	amount := strconv.FormatFloat(req.Params.Progress, 'f', -1, 64)
	if req.Params.Total > 0 {
		amount += "/" + strconv.FormatFloat(req.Params.Total, 'f', -1, 64)
	}
	f.observer.Progress(strings.TrimSpace(amount + " " + req.Params.Message))
}
