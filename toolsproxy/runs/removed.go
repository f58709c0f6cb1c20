package runs

import (
	"context"
	"strings"

	"github.com/dotcall/dotcall/toolsproxy/runs/internal/approvals"
)

// CloseForRemovedSources closes the pending approvals whose source is gone, in all processes and in runs that are asleep.
//
// Deprecated: for use inside dotcall only.
func (m *Manager) CloseForRemovedSources(ctx context.Context) error {
	pending, err := m.opts.Store.Approvals(ctx, "")
	if err != nil {
		return err
	}
	return m.closeWithoutSource(ctx, pending)
}

func (m *Manager) closeWithoutSource(ctx context.Context, pending []Approval) error {
	bySource := map[string][]Approval{}
	for _, a := range pending {
		namespace, _, _ := strings.Cut(a.Tool, ".")
		bySource[namespace] = append(bySource[namespace], a)
	}
	for namespace, list := range bySource {
		exists, err := m.opts.Proxy.HasSource(ctx, namespace)
		if err == nil && !exists {
			_, err = m.Decide(ctx, list, Decision{Ruling: Closed, By: approvals.SourceRemoved})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
