package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dotcall/dotcall/toolsproxy"
)

// planSaved lists the steps for a setup's scripts and schedules, in an order in which no schedule lacks its script.
func (a *Admin) planSaved(ctx context.Context, setup Setup, prune bool) (steps []Step, err error) {
	if setup.Scripts == nil && setup.Schedules == nil {
		return nil, nil
	}
	scripts, scriptsErr := a.Scripts(ctx)
	schedules, err := a.Schedules(ctx)
	if err := cmp.Or(scriptsErr, err); err != nil {
		return nil, err
	}
	after, removals := map[string]toolsproxy.Script{}, []Step{}
	for _, old := range scripts {
		after[old.Name] = old
		if prune && setup.Scripts != nil && old.Person == "" && !slices.ContainsFunc(setup.Scripts, func(s toolsproxy.Script) bool { return s.Name == old.Name }) {
			delete(after, old.Name)
			removals = append(removals, Step{Subject: "script", Name: old.Name, Action: "remove", do: func(ctx context.Context) error { return a.RemoveScript(ctx, old.Name) }})
		}
	}
	var problems []error
	for _, wanted := range setup.Scripts {
		script, err := a.checkScript(ctx, wanted)
		if err != nil {
			problems = append(problems, fmt.Errorf("script %s: %w", wanted.Name, err))
		}
		old, exists := after[script.Name]
		after[script.Name] = script
		steps = append(steps, changeStep("script", script.Name, "grant: "+script.GrantText(), exists, script.Same(old), func(ctx context.Context) error {
			_, err := a.putScript(ctx, script, saving{by: a.actor.Name})
			return err
		}))
	}
	for _, wanted := range setup.Schedules {
		script, found := after[wanted.Script]
		s, err := wanted.tidy(script)
		if !found {
			err = fmt.Errorf("there is no script %.80q", wanted.Script)
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("schedule %s: %w", wanted.Name, err))
		}
		i := slices.IndexFunc(schedules, func(old Schedule) bool { return old.Name == s.Name })
		steps = append(steps, changeStep("schedule", s.Name, s.Script+" at "+s.Cron+", "+s.Timezone, i >= 0, i >= 0 && s.sameSettings(schedules[i]), func(ctx context.Context) error {
			_, err := a.AddSchedule(ctx, s)
			return err
		}))
	}
	for _, old := range schedules {
		switch _, found := after[old.Script]; {
		case slices.ContainsFunc(setup.Schedules, func(s Schedule) bool { return s.Name == old.Name }):
		case prune && setup.Schedules != nil && old.Person == "":
			steps = append(steps, Step{Subject: "schedule", Name: old.Name, Action: "remove", tightens: true, do: func(ctx context.Context) error { return a.RemoveSchedule(ctx, old.Name) }})
		case !found:
			problems = append(problems, fmt.Errorf("script %s would be removed, but the schedule %s runs it", old.Script, old.Name))
		}
	}
	return append(steps, removals...), errors.Join(problems...)
}

func changeStep(subject, name, detail string, exists, same bool, do func(context.Context) error) Step {
	switch {
	case !exists:
		return Step{Subject: subject, Name: name, Action: "add", Detail: detail, do: do}
	case !same:
		return Step{Subject: subject, Name: name, Action: "change", Detail: detail, do: do}
	}
	return Step{Subject: subject, Name: name, Action: "keep", Detail: detail}
}
