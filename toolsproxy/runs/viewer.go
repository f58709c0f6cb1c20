package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Viewer reads and stops runs as one actor. To a member, someone else's run doesn't exist.
type Viewer struct {
	m     *Manager
	actor toolsproxy.Actor
}

// As returns the Viewer of an actor. The Manager's own methods of the same names act for the owner.
func (m *Manager) As(actor toolsproxy.Actor) Viewer { return Viewer{m, actor} }

// Only returns the holder whose runs are all that the actor sees, or "" if they see everyone's.
func (v Viewer) Only() string {
	if v.actor.Is(toolsproxy.ApproverRole) {
		return ""
	}
	return v.actor.Holder()
}

func (v Viewer) sees(holder string) bool { return v.Only() == "" || v.Only() == holder }

// List is [Manager.List].
func (v Viewer) List(ctx context.Context, filter Filter) ([]Summary, error) {
	if only := v.Only(); only != "" {
		filter.Holder = only
	}
	return v.m.List(ctx, filter)
}

// Report is [Manager.Report].
func (v Viewer) Report(ctx context.Context, id string) (*Report, error) {
	report, err := v.m.Report(ctx, id)
	if err == nil && !v.sees(report.holder()) {
		return nil, notFound("run", id, "runs")
	}
	return report, err
}

// Pending is [Manager.Pending].
func (v Viewer) Pending(ctx context.Context) ([]Approval, error) {
	pending, err := v.m.Pending(ctx)
	return slices.DeleteFunc(pending, func(a Approval) bool { return !v.sees(a.Holder) }), err
}

// Approval is [Manager.Approval].
func (v Viewer) Approval(ctx context.Context, id string) (Approval, error) {
	a, err := v.m.Approval(ctx, id)
	if a.ID != "" && !v.sees(a.Holder) {
		return Approval{}, notFound("approval", id, "approvals")
	}
	return a, err
}

// Cancel is [Manager.Cancel].
func (v Viewer) Cancel(ctx context.Context, id string) error {
	_ = v.m.journal.Flush() // what is stored can still be read
	if _, err := v.m.storedAs(ctx, v.actor, id); err != nil {
		return err
	}
	return v.m.Cancel(ctx, id)
}

func (m *Manager) storedAs(ctx context.Context, actor toolsproxy.Actor, id string) (Record, error) {
	if actor.Agent != nil {
		return m.storedFor(ctx, *actor.Agent, id)
	}
	record, err := m.stored(ctx, id)
	if err == nil && !m.As(actor).sees(record.holder()) {
		return Record{}, notFound("run", id, "runs")
	}
	return record, err
}

func notFound(what, id, list string) error {
	return hint.With(fmt.Errorf("%s %q: %w", what, cut(id, 80), ErrNotFound), hint.List, list)
}
