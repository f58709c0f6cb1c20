package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

// An Approval is one question about one call.
type Approval struct {
	ID     string `json:"id"`
	RunID  string `json:"runId"`
	Caller string `json:"caller"`
	// Holder is that of the caller.
	Holder string `json:"holder,omitempty"`
	toolsproxy.Question
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// DataFrom is when the run first read something, on which the call may rest.
	DataFrom time.Time `json:"dataFrom,omitzero"`
	// Sealed holds the question about a sensitive tool, while it is stored.
	Sealed string `json:"sealed,omitempty"`
	// Restored says that it came from a backup.
	Restored bool `json:"restored,omitempty"`
	// Reported says that the caller has been told of it.
	Reported bool `json:"-"`
	// Decision is nil while the approval is pending.
	Decision *Decision `json:"decision,omitempty"`
}

// Headline says in one line what an approval is for. It is safe to print.
func (a Approval) Headline() string {
	if a.Link != "" {
		return toolsproxy.Visible(a.Tool + " asks you to open " + a.Link + " and says: " + a.Action)
	}
	what := cmp.Or(a.Action, strings.TrimSpace(a.Method+" "+a.URL), "a call to a local program")
	return toolsproxy.Visible(what + " (" + a.Tool + ")")
}

// Cautions lists what a person should weigh beside the request.
func (a Approval) Cautions() (cautions []string) {
	if a.Reason != "" {
		cautions = append(cautions, a.Reason)
	}
	if a.Note != "" {
		cautions = append(cautions, a.Note)
	}
	if a.Restored {
		cautions = append(cautions, "This run was restored from a backup. If the original went on after that was made, it may have sent this already.")
	}
	return cautions
}

// A Ruling is how an approval ended.
type Ruling string

// The rulings.
const (
	Approved Ruling = "approved"
	Denied   Ruling = "denied"
	Declined Ruling = "declined" // by an MCP client, which may not have shown the question
	Expired  Ruling = "expired"
	Closed   Ruling = "closed" // its run or call ended first, its source was removed, or an upstream's question was dismissed
)

// A Span is how far a yes reaches.
type Span string

// The spans.
const (
	Once   Span = "once"
	ForRun Span = "run"    // this tool, for the rest of the run
	Always Span = "always" // and an allow rule is saved, for every caller
	// ForCaller saves an allow rule for this tool, this caller and these path arguments.
	ForCaller Span = "caller"
)

// A Decision settles an approval.
type Decision struct {
	Ruling Ruling `json:"ruling"`
	Span   Span   `json:"span,omitempty"`
	By     string `json:"by,omitempty"`
	// Form answers an upstream's question.
	Form json.RawMessage `json:"form,omitempty"`
	At   time.Time       `json:"at"`
}

// Pending lists the approvals that wait, in all processes.
func (m *Manager) Pending(ctx context.Context) ([]Approval, error) {
	if err := m.closeOrphans(ctx); err != nil {
		return nil, err
	}
	return m.approvalsOf(ctx, "")
}

// Approval returns one approval, pending or not.
func (m *Manager) Approval(ctx context.Context, id string) (Approval, error) {
	if err := m.closeOrphans(ctx); err != nil {
		return Approval{}, err
	}
	a, err := m.opts.Store.Approval(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return a, notFound("approval", id, "approvals")
	}
	if err == nil && a.Decision == nil {
		err = m.revealQuestion(ctx, &a)
	}
	a.Sealed = ""
	return a, err
}

// MarkReported notes that the caller has been told of a run's pending approvals.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) MarkReported(ctx context.Context, run *Run) {
	ctx, cancel := detached(ctx)
	defer cancel()
	if err := m.opts.Store.MarkReported(ctx, idsOf(run.Pending)); err != nil {
		m.opts.Logger.Warn("approvals couldn't be marked as reported", "run", run.RunID, "error", err)
	}
}

func idsOf(approvals []Approval) []string {
	ids := make([]string, len(approvals))
	for i, a := range approvals {
		ids[i] = a.ID
	}
	return ids
}
