package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Setup is the sources and policy that a person wants. A nil list says
// nothing about its subject, so none of that is pruned.
type Setup struct {
	// Sources have only the names of their headers. One with no Location and
	// no Command keeps its stored document, unless Documents has one.
	Sources   []sources.Config
	Rules     []toolsproxy.Rule
	Scripts   []toolsproxy.Script
	Schedules []Schedule
	// Names holds, by namespace and then by name, the [sources.Tool.Operation] of each tool
	// whose name depends on a store's history. With it, an id means the same in every store.
	Names map[string]map[string]string
	// Documents holds, by namespace, the text of the sources that have no Location and no Command.
	Documents map[string][]byte
}

// Export returns the stored sources and policy.
func (a *Admin) Export(ctx context.Context) (Setup, error) {
	setup := Setup{Names: map[string]map[string]string{}, Documents: map[string][]byte{}}
	entries, err := a.Sources(ctx)
	if err != nil {
		return setup, err
	}
	for _, entry := range entries {
		names := map[string]string{}
		for _, tool := range toolsOf(entry) {
			if len(tool.Aliases) > 0 {
				names[tool.Name] = tool.Operation()
			}
		}
		setup.Sources, setup.Names[entry.Config.Namespace] = append(setup.Sources, entry.Config), names
		if isInline(entry.Config) && a.loadsStored(entry.Config.Kind) {
			if document, err := entry.Document(); err == nil { // a source that can't be read is still exported
				setup.Documents[entry.Config.Namespace] = document
			}
		}
	}
	if setup.Scripts, err = a.Scripts(ctx); err != nil {
		return setup, err
	}
	if setup.Schedules, err = a.Schedules(ctx); err != nil {
		return setup, err
	}
	// A person's schedule would run as the owner where it is applied.
	setup.Schedules = slices.DeleteFunc(setup.Schedules, func(s Schedule) bool { return s.Person != "" })
	setup.Rules, err = a.Rules(ctx)
	return setup, err
}

// ApplyOptions say how far [Admin.Apply] goes.
type ApplyOptions struct {
	// DryRun stores nothing. Since the setup may be under review, it also
	// starts no program, and sends no secret where it isn't bound.
	DryRun bool
	// Prune removes what the setup doesn't have.
	Prune bool
}

// A Step is what applying a setup does to one source or rule.
type Step struct {
	Subject  string   `json:"subject"` // "source", "rule", "script" or "schedule"
	Name     string   `json:"name"`
	Action   string   `json:"action"` // "add", "change", "remove" or "keep"
	Detail   string   `json:"detail,omitempty"`
	Warnings []string `json:"warnings,omitempty"`

	do func(context.Context) error
	// tools are those that a source will have. They are nil if that isn't known yet.
	tools []sources.Tool
	// tightens says that the step goes first, so that no moment allows more than the old setup or the new.
	tightens bool
}

// Apply makes the stored sources and policy match a setup. It stores nothing
// until all of the setup has been checked and loaded.
func (a *Admin) Apply(ctx context.Context, setup Setup, opts ApplyOptions) ([]Step, error) {
	if err := a.mayChange(); err != nil {
		return nil, err
	}
	unlock, err := a.opts.Store.Lock(ctx, "setup:")
	if err != nil {
		return nil, err
	}
	defer unlock()
	sourceSteps, sourceErr := a.planSources(ctx, setup, opts)
	ruleSteps, ruleErr := a.planRules(ctx, setup.Rules, opts.Prune)
	savedSteps, savedErr := a.planSaved(ctx, setup, opts.Prune)
	if err := errors.Join(sourceErr, ruleErr, savedErr); err != nil {
		return nil, fmt.Errorf("%w\nNothing was changed", err)
	}
	if ruleSteps, err = a.warnOfDenies(ctx, sourceSteps, ruleSteps, setup.Rules); err != nil {
		return nil, err
	}
	steps := slices.Concat(sourceSteps, ruleSteps, savedSteps)
	if opts.DryRun {
		return steps, nil
	}
	ctx = context.WithoutCancel(ctx) // what is left is quick, and better done whole
	for _, first := range []bool{true, false} {
		for _, step := range steps {
			if step.do == nil || step.tightens != first {
				continue
			}
			if err := step.do(ctx); err != nil {
				return nil, fmt.Errorf("%s %s: %w\nEarlier steps were stored. Apply again to finish", step.Subject, step.Name, err)
			}
		}
	}
	return steps, nil
}

// warnOfDenies adds a warning for each deny that will match no tool once the steps are done.
func (a *Admin) warnOfDenies(ctx context.Context, sourceSteps, ruleSteps []Step, wanted []toolsproxy.Rule) ([]Step, error) {
	stored, err := a.Rules(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := a.toolsAfter(ctx, sourceSteps)
	if err != nil {
		return nil, err
	}
	rules := slices.Clone(wanted)
	for _, rule := range stored {
		if !slices.ContainsFunc(ruleSteps, func(s Step) bool { return s.Name == rule.Name() }) {
			rules = append(rules, rule)
		}
	}
	for _, rule := range rules {
		rule = rule.Tidy()
		idle := rule.Action == toolsproxy.Deny && !strings.HasPrefix(rule.Pattern, "executor.saved") // scripts come and go
		for namespace, list := range tools {
			idle = idle && !deniesAny(rule, namespace, list) && (list != nil || !aimsAt(rule, namespace))
		}
		if !idle {
			continue
		}
		i := slices.IndexFunc(ruleSteps, func(s Step) bool { return s.Name == rule.Name() })
		if i < 0 {
			i, ruleSteps = len(ruleSteps), append(ruleSteps, Step{Subject: "rule", Name: rule.Name(), Action: "keep"})
		}
		ruleSteps[i].Warnings = []string{denyWarning(rule)}
	}
	return ruleSteps, nil
}

// toolsAfter lists the tools that each source will have after the steps, or nil where that isn't known.
func (a *Admin) toolsAfter(ctx context.Context, steps []Step) (map[string][]sources.Tool, error) {
	entries, err := a.Sources(ctx)
	tools := map[string][]sources.Tool{"executor": {}}
	for _, builtin := range append(a.builtins(), a.scriptTools()...) {
		tools["executor"] = append(tools["executor"], builtin.Tool)
	}
	for _, entry := range entries {
		tools[entry.Config.Namespace] = toolsOf(entry)
	}
	for _, step := range steps {
		if step.Action == "remove" {
			delete(tools, step.Name)
		} else if step.Action != "keep" {
			tools[step.Name] = step.tools
		}
	}
	return tools, err
}

func (a *Admin) planRules(ctx context.Context, wanted []toolsproxy.Rule, prune bool) (steps []Step, err error) {
	stored, err := a.Rules(ctx)
	if err != nil {
		return nil, err
	}
	left := map[string]toolsproxy.Rule{}
	for _, rule := range stored {
		left[rule.Name()] = rule
	}
	for _, rule := range wanted {
		rule = rule.Tidy()
		if err := rule.Check(); err != nil {
			return nil, err
		}
		step := Step{Subject: "rule", Name: rule.Name(), Action: "add", Detail: rule.Effect()}
		old, exists := left[rule.Name()]
		step.do = func(ctx context.Context) error { return a.SetRule(ctx, rule) }
		step.tightens = rule.Action == toolsproxy.Deny || rule.Action == toolsproxy.Ask && old.Action != toolsproxy.Deny && (rule.ByOther || !old.ByOther)
		if old == rule {
			step.Action, step.do = "keep", nil
		} else if exists {
			step.Action, step.Detail = "change", fmt.Sprintf("%s, was %s", rule.Effect(), old.Effect())
		}
		delete(left, rule.Name())
		steps = append(steps, step)
	}
	if !prune || wanted == nil {
		return steps, nil
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		rule := left[name]
		steps = append(steps, Step{
			Subject: "rule", Name: name, Action: "remove", Detail: rule.Effect(), tightens: rule.Action == toolsproxy.Allow,
			do: func(ctx context.Context) error { return a.RemoveExactRule(ctx, rule) },
		})
	}
	return steps, nil
}
