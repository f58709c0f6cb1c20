// Package notify tells a webhook that an approval waits, or that a scheduled run has failed.
//
// A message holds ids and counts, and never an argument. Nothing waits for the receiver.
package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	// gatherTime makes one message of a batch, and none of a question that is answered at once.
	gatherTime = 1500 * time.Millisecond
	// closeTime is how long a process that is ending gives its last messages.
	closeTime = time.Second
	// maxOpen bounds the messages that a dead receiver can hold.
	maxOpen = 256
)

// Options are the parts of a [Notifier]. All are required.
type Options struct {
	URL    *url.URL
	Client *outbound.Client
	Logger *slog.Logger
	// Approvals lists a run's approvals, and ConsoleURL gives that of a server that is up, or "".
	Approvals  func(ctx context.Context, runID string) ([]runs.Approval, error)
	ConsoleURL func(context.Context) (string, error)
}

// A Notifier is safe for concurrent use. A nil one does nothing.
type Notifier struct {
	opts    Options
	ctx     context.Context
	cancel  context.CancelFunc
	closing chan struct{}
	sending sync.WaitGroup

	mu        sync.Mutex // guards what follows
	open      int
	closed    bool
	gathering map[string]bool // by run
}

type message struct {
	Text   string `json:"text"`
	Event  string `json:"event"`
	RunID  string `json:"runId"`
	Caller string `json:"caller"`
	Count  int    `json:"count,omitempty"`
	URL    string `json:"url,omitempty"`
}

// New returns a Notifier. Close it to send what is left.
func New(opts Options) *Notifier {
	n := &Notifier{opts: opts, closing: make(chan struct{}), gathering: map[string]bool{}}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	return n
}

// Asked follows the storing of some of a run's questions.
func (n *Notifier) Asked(runID string) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.gathering[runID] && n.spawn(func() error { return n.tellOfApprovals(runID) }) {
		n.gathering[runID] = true
	}
}

func (n *Notifier) tellOfApprovals(runID string) error {
	select {
	case <-time.After(gatherTime):
	case <-n.closing:
	}
	n.mu.Lock()
	delete(n.gathering, runID)
	n.mu.Unlock()
	approvals, err := n.opts.Approvals(n.ctx, runID)
	approvals = slices.DeleteFunc(approvals, func(a runs.Approval) bool { return a.Decision != nil })
	if len(approvals) == 0 {
		return err
	}
	first := approvals[0]
	what := "a call to " + first.Tool
	if len(approvals) > 1 {
		what = fmt.Sprintf("%d calls, the first to %s", len(approvals), first.Tool)
	}
	m := message{Event: "approval", RunID: runID, Caller: first.Caller, Count: len(approvals), Text: fmt.Sprintf("%s waits for approval of %s.", first.Caller, what)}
	return n.post(m, "/approvals/"+first.ID, "Answer with `dotcall approve`.")
}

// Failed tells of a scheduled run that didn't complete.
func (n *Notifier) Failed(run runs.Summary) {
	if n == nil {
		return
	}
	m := message{Event: "failure", RunID: run.ID, Caller: run.Caller, Text: fmt.Sprintf("A run of %s has failed.", run.Caller)}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.spawn(func() error { return n.post(m, "/runs/"+run.ID, "See `dotcall runs "+run.ID+"`.") })
}

// spawn needs n.mu held.
func (n *Notifier) spawn(send func() error) (started bool) {
	if n.closed || n.open >= maxOpen {
		n.opts.Logger.Warn("a notification was dropped, because too many are under way or dotcall is ending")
		return false
	}
	n.open++
	n.sending.Go(func() {
		if err := send(); err != nil {
			n.opts.Logger.Warn("a notification was not delivered", "error", err)
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		n.open--
	})
	return true
}

func (n *Notifier) post(m message, page, command string) error {
	if console, _ := n.opts.ConsoleURL(n.ctx); console != "" { // without one, the command serves
		m.URL = console + page
	}
	// A chat service reads <...> as a mention or a link, and a caller's name can come from an issuer.
	m.Text = "dotcall: " + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.Text) + " " + cmp.Or(m.URL, command)
	body, _ := json.Marshal(m) // it is only text and a number
	resp, err := n.opts.Client.Do(n.ctx, outbound.Request{Method: http.MethodPost, URL: new(*n.opts.URL), Header: http.Header{"Content-Type": {"application/json"}}, Body: body})
	switch _, blocked := errors.AsType[*outbound.BlockedError](err); {
	case blocked:
		return errors.New("the receiver's address is one that dotcall doesn't reach")
	case err != nil: // its text may hold the URL, which is a secret
		return errors.New("the receiver couldn't be reached, or didn't answer in time")
	case resp.Status/100 != 2:
		return fmt.Errorf("the receiver answered with the status %d", resp.Status)
	}
	return nil
}

// Close sends what has gathered, and waits a moment for it.
func (n *Notifier) Close() error {
	n.mu.Lock()
	n.closed = true
	n.mu.Unlock()
	close(n.closing)
	defer time.AfterFunc(closeTime, n.cancel).Stop()
	n.sending.Wait()
	n.cancel()
	return nil
}
