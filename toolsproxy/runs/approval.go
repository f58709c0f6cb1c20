package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

// An Approval is one question about one call.
type Approval struct {
	ID     string `json:"id"`
	RunID  string `json:"runId"`
	Caller string `json:"caller"`
	toolsproxy.Question
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Reported says that the caller has been told of it.
	Reported bool `json:"-"`
	// Decision is nil while the approval is pending.
	Decision *Decision `json:"decision,omitempty"`
}

// A Ruling is how an approval ended.
type Ruling string

// The rulings.
const (
	Approved Ruling = "approved"
	Denied   Ruling = "denied"
	Declined Ruling = "declined" // by an MCP client, which may not have shown the question
	Expired  Ruling = "expired"
	Closed   Ruling = "closed" // its run or call ended first, or an upstream's question was dismissed
)

// A Span is how far a yes reaches.
type Span string

// The spans.
const (
	Once   Span = "once"
	ForRun Span = "run"    // this tool, for the rest of the run
	Always Span = "always" // and an allow rule is saved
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
	return m.opts.Store.Approvals(ctx, "")
}

// Approval returns one approval, pending or not.
func (m *Manager) Approval(ctx context.Context, id string) (Approval, error) {
	if err := m.closeOrphans(ctx); err != nil {
		return Approval{}, err
	}
	a, err := m.opts.Store.Approval(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return a, fmt.Errorf("approval %q: %w. `dotcall approve` with no id goes through those that wait", cut(id, 80), err)
	}
	return a, err
}

// Decide settles those of the approvals that are still pending, and returns
// their ids. A late or repeated decision therefore changes nothing.
func (m *Manager) Decide(ctx context.Context, approvals []Approval, d Decision) ([]string, error) {
	d.At = time.Now().UTC()
	decided, err := m.opts.Store.Decide(ctx, idsOf(approvals), d)
	if err != nil {
		return nil, err
	}
	seenTools, seenRuns := map[string]bool{}, map[string]bool{}
	for _, a := range approvals {
		if d.Ruling == Approved && d.Span == Always && a.Form == nil && !seenTools[a.Tool] && slices.Contains(decided, a.ID) {
			seenTools[a.Tool] = true
			if err := m.allowAlways(ctx, a.Tool); err != nil {
				return decided, fmt.Errorf("the call was approved, but its rule couldn't be saved: %w", err)
			}
		}
		seenRuns[a.RunID] = true
	}
	for id := range seenRuns {
		if r := m.local(id); r != nil {
			r.collect(ctx)
		}
	}
	return decided, nil
}

// allowAlways saves an allow rule, but not over a deny that was set while the question was open.
func (m *Manager) allowAlways(ctx context.Context, tool string) error {
	rules, err := m.opts.Store.Rules(ctx)
	if err != nil || slices.Contains(rules, toolsproxy.Rule{Pattern: tool, Action: toolsproxy.Deny}) {
		return err
	}
	return m.opts.Store.PutRule(ctx, toolsproxy.Rule{Pattern: tool, Action: toolsproxy.Allow})
}

// MarkReported notes that the caller has been told of a run's pending approvals.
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
