package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A savedStore is a [Store] that keeps saved scripts and schedules.
type savedStore interface {
	// Scripts lists the latest version of each, by name.
	Scripts(context.Context) ([]toolsproxy.Script, error)
	// ScriptVersions lists all that a name has had, oldest first.
	ScriptVersions(ctx context.Context, name string) ([]toolsproxy.Script, error)
	// PutScript stores a version, and makes it the latest.
	PutScript(context.Context, toolsproxy.Script) error
	// DeleteScript keeps its versions.
	DeleteScript(ctx context.Context, name string) (found bool, err error)

	Schedules(context.Context) ([]Schedule, error)
	// PutSchedule adds or replaces one. Unless previous is nil, it replaces the kept result too.
	PutSchedule(ctx context.Context, schedule Schedule, previous []byte) error
	SchedulePrevious(ctx context.Context, name string) ([]byte, error)
	// DeleteSchedule also asks the runs of its caller, given by its id, to stop.
	DeleteSchedule(ctx context.Context, name, caller string) error
}

// savedLock is held for every change to a script or a schedule.
const savedLock = "saved:"

var errNoSavedStore = errors.New("this store keeps no saved scripts")

// Scripts lists the latest version of each saved script, by name. A member gets those that they may call.
func (a *Admin) Scripts(ctx context.Context) ([]toolsproxy.Script, error) {
	if a.saved == nil {
		return nil, nil
	}
	if a.isLimited() {
		return a.opts.Proxy.Scripts(ctx, a.caller())
	}
	return a.saved.Scripts(ctx)
}

// Script returns the latest version of a saved script.
func (a *Admin) Script(ctx context.Context, name string) (toolsproxy.Script, error) {
	scripts, err := a.Scripts(ctx)
	if i := slices.IndexFunc(scripts, func(s toolsproxy.Script) bool { return s.Name == name }); i >= 0 {
		return scripts[i], nil
	}
	return toolsproxy.Script{}, cmp.Or(err, noScript(name))
}

func noScript(name string) error {
	return hint.With(fmt.Errorf("script %.80q: %w", name, ErrNotFound), hint.List, "script")
}

// ScriptVersions lists every version that was saved under a name, oldest first, even after its removal.
func (a *Admin) ScriptVersions(ctx context.Context, name string) ([]toolsproxy.Script, error) {
	if a.saved == nil {
		return nil, errNoSavedStore
	}
	if _, err := a.Script(ctx, name); err != nil && a.isLimited() {
		return nil, err
	}
	versions, err := a.saved.ScriptVersions(ctx, name)
	if err == nil && len(versions) == 0 {
		err = noScript(name)
	}
	return versions, err
}

// A SavedScript is the version that is the latest after a save.
type SavedScript struct {
	toolsproxy.Script
	ID       string   `json:"id"`
	Warnings []string `json:"warnings,omitempty"`
}

// SaveScript saves a new version for a person, unless nothing differs. An empty Description and a nil Input keep
// the old ones. A nil Allow keeps the old grant if the code and the schema are the same, and otherwise ends it.
func (a *Admin) SaveScript(ctx context.Context, script toolsproxy.Script) (SavedScript, error) {
	if err := a.mayChangeOwn(); err != nil {
		return SavedScript{}, err
	}
	script, err := a.checkScript(ctx, script)
	if err != nil {
		return SavedScript{}, err
	}
	return a.putScript(ctx, script, saving{by: a.actor.Name, person: authorOf(a.caller()), inherit: true, check: func() error { return a.checkMember(ctx, script) }})
}

// checkMember holds a member in the console to what their own agent could save or remove.
func (a *Admin) checkMember(ctx context.Context, script toolsproxy.Script) error {
	if !a.isLimited() {
		return nil
	}
	caller := a.caller()
	if caller.ReadOnly || len(caller.Patterns) > 0 || caller.When != "" {
		return toolsproxy.Forbidden("what you may call is limited, and a saved script runs for those who may do more. Ask an admin")
	}
	stakes, err := a.stakesOf(ctx, caller, script)
	if stakes != "" {
		return toolsproxy.Forbidden("only an admin can do this. %s", stakes)
	}
	return err
}

// authorOf returns the [toolsproxy.Script.Person] of what a caller saves.
func authorOf(caller toolsproxy.Caller) string {
	if caller.SaveRules || caller.Holder() == toolsproxy.Owner {
		return ""
	}
	return caller.Holder()
}

// SaveRun is [Admin.SaveScript] with the code of a run that has completed.
func (a *Admin) SaveRun(ctx context.Context, runID string, script toolsproxy.Script) (_ SavedScript, err error) {
	if script.Code, err = a.opts.Runs.Code(ctx, a.actor, runID); err != nil {
		return SavedScript{}, err
	}
	return a.SaveScript(ctx, script)
}

func (a *Admin) checkScript(ctx context.Context, script toolsproxy.Script) (toolsproxy.Script, error) {
	script, err := script.Tidy()
	if err != nil {
		return script, sources.Errorf(sources.ArgumentError, "%v", err)
	}
	err = a.opts.Proxy.CheckCode(ctx, script.Code)
	if failure, ok := errors.AsType[*sandbox.Error](err); ok && failure.Name == "SyntaxError" {
		err = sources.Errorf(sources.ArgumentError, "the code has a mistake on line %d, so it was not saved: %s", failure.Line, failure.Message)
	}
	return script, err
}

func (a *Admin) lockSaved(ctx context.Context) (unlock func(), err error) {
	if a.saved == nil {
		return nil, errNoSavedStore
	}
	return a.opts.Store.Lock(ctx, savedLock)
}

// saving says how a script is stored.
type saving struct {
	by, person string
	// inherit takes what the script leaves out from the version before.
	inherit bool
	// check, if set, runs under the lock, since what a script would replace can change until then.
	check func() error
}

// putScript stores a script whose code was checked.
func (a *Admin) putScript(ctx context.Context, script toolsproxy.Script, how saving) (SavedScript, error) {
	unlock, err := a.lockSaved(ctx)
	if err != nil {
		return SavedScript{}, err
	}
	defer unlock()
	if how.check != nil {
		if err := how.check(); err != nil {
			return SavedScript{}, err
		}
	}
	versions, err := a.saved.ScriptVersions(ctx, script.Name)
	if err != nil {
		return SavedScript{}, err
	}
	old, err := a.asOwner().Script(ctx, script.Name)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return SavedScript{}, err
	}
	done := SavedScript{ID: "executor.saved." + script.Name}
	if how.inherit {
		script.Description = cmp.Or(script.Description, old.Description)
		if script.Input == nil {
			script.Input = old.Input
		}
		if script.Allow == nil && script.Digest() == old.Digest() {
			script.Allow, script.MaxWrites = old.Allow, old.MaxWrites
		} else if script.Allow == nil && len(old.Allow) > 0 {
			done.Warnings = append(done.Warnings, "the code or its schema has changed, so the grant has ended: "+old.GrantText())
		}
	}
	if done.Script = old; !script.Same(old) {
		script.Version, script.By, script.Person, script.Saved = len(versions)+1, how.by, how.person, time.Now().UTC()
		done.Script, err = script, a.saved.PutScript(a.changing(ctx, "save", "script", script.Name, fmt.Sprint("version ", script.Version), "grant: "+script.GrantText()), script)
	}
	done.Warnings = append(done.Warnings, a.grantWarnings(ctx, done.Script)...)
	return done, err
}

func (a *Admin) grantWarnings(ctx context.Context, script toolsproxy.Script) (warnings []string) {
	for _, rule := range script.Grant() {
		if matched, _, err := a.opts.Proxy.Coverage(ctx, rule); err == nil && matched == 0 {
			warnings = append(warnings, rule.Pattern+" matches no tool, so it allows nothing")
		}
		warnings = append(warnings, a.opts.Proxy.Misspelt(ctx, rule)...)
	}
	return warnings
}

// RemoveScript removes a saved script, unless a schedule runs it. Its versions stay on record.
func (a *Admin) RemoveScript(ctx context.Context, name string) error {
	if err := a.mayChangeOwn(); err != nil {
		return err
	}
	return a.removeScript(ctx, name, func() error { return a.checkMember(ctx, toolsproxy.Script{Name: name}) })
}

// removeScript runs check under the lock, like [saving].
func (a *Admin) removeScript(ctx context.Context, name string, check func() error) error {
	unlock, err := a.lockSaved(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := check(); err != nil {
		return err
	}
	schedules, err := a.saved.Schedules(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(schedules, func(s Schedule) bool { return s.Script == name }); i >= 0 {
		return sources.Errorf(sources.ArgumentError, "the schedule %s runs %s, so it was not removed. Remove the schedule first", schedules[i].Name, name)
	}
	found, err := a.saved.DeleteScript(a.changing(ctx, "remove", "script", name), name)
	if err == nil && !found {
		return noScript(name)
	}
	return err
}
