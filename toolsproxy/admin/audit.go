package admin

import (
	"context"
	"strings"
	"time"

	"github.com/dotcall/dotcall/toolsproxy"
)

// A ChangeFilter picks changes, newest first. Its zero fields pick all.
type ChangeFilter struct {
	Since, Before time.Time
	Limit         int
}

// Changes lists who changed what.
func (a *Admin) Changes(ctx context.Context, filter ChangeFilter) ([]toolsproxy.Change, error) {
	if err := a.mayRead(); err != nil || a.people == nil {
		return nil, err
	}
	return a.people.Changes(ctx, filter)
}

// changing returns the context for the one write that makes a change. See [toolsproxy.Actor.Changing].
func (a *Admin) changing(ctx context.Context, action, subject, name string, details ...string) context.Context {
	if a.holder != "" {
		details = append([]string{"for " + toolsproxy.NameOf(a.holder)}, details...)
	}
	return a.actor.Changing(ctx, toolsproxy.Change{Action: action, Subject: subject, Name: name, Detail: strings.Join(without(details, []string{""}), ", ")})
}

// changingSource names the settings that differ, but not their values.
func (a *Admin) changingSource(ctx context.Context, d draft) context.Context {
	switch name := d.config.Namespace; {
	case d.old == nil:
		return a.changing(ctx, "add", "source", name, d.config.Kind)
	case d.refresh:
		return a.changing(ctx, "refresh", "source", name)
	case !sameJSON(d.config.Credentials.Headers, d.old.Config.Credentials.Headers):
		return a.changing(ctx, "change", "source", name, append(d.differences(), "headers")...)
	default:
		return a.changing(ctx, "change", "source", name, d.differences()...)
	}
}
