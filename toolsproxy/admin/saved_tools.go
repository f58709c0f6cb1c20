package admin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
)

// scriptTools are those under tools.executor.scripts.
func (a *Admin) scriptTools() []toolsproxy.Builtin {
	tool := func(name, summary string, readOnly bool, input, output *sources.Schema, p prepare) toolsproxy.Builtin {
		return toolsproxy.Builtin{
			Tool:        sources.Tool{Name: "scripts." + name, Summary: summary, ReadOnly: readOnly},
			Description: sources.Description{Text: summary, Input: input, Output: output}, Prepare: p,
		}
	}
	name, allowed := field("name", text("Like fileIssues")), object([]string{"pattern"}, field("pattern", text("")), field("when", text("A CEL condition, like args.repo == 'web'")))
	script := object([]string{"name", "version", "description"}, name, field("version", count()), field("description", text("")), field("code", text("")),
		field("input", &sources.Schema{}), field("allow", listOf(text(""))), field("maxWrites", count()))
	save := object([]string{"name", "description"}, name, field("description", text("What it does, for search")),
		field("code", text("It reads its arguments from the global input")), field("runId", text("A completed run, in place of code")),
		field("input", &sources.Schema{Types: []string{"object"}, Description: "A JSON Schema for input"}),
		field("allow", listOf(&sources.Schema{OneOf: []*sources.Schema{text("An id pattern whose calls then need no approval"), allowed}})),
		field("maxWrites", count()))
	return []toolsproxy.Builtin{
		tool("save", "Save a script, to call later as executor.saved.NAME", false, save, object([]string{"id", "version"}, field("id", text("")), field("version", count())), a.planSave),
		tool("list", "List the saved scripts", true, object(nil), listOf(script), a.planScripts),
		tool("get", "Get a saved script with its code", true, object([]string{"name"}, name, field("version", count())), script, a.planGetScript),
		tool("remove", "Remove a saved script", false, object([]string{"name"}, name), nil, a.planRemoveScript),
	}
}

func (a *Admin) planSave(ctx context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
	args.Members = slices.DeleteFunc(slices.Clone(args.Members), func(m sources.Member) bool { return m.Value.Kind == sources.Null })
	_, hasCode := args.Get("code")
	runID, hasRun := args.Get("runId")
	if hasCode == hasRun {
		return nil, sources.Errorf(sources.ArgumentError, "give code or runId, and not both")
	}
	if hasRun { // the question must show the code
		code, err := a.opts.Runs.Code(ctx, toolsproxy.Actor{Agent: &caller}, runID.Text)
		if err != nil {
			return nil, err
		}
		args.Members = append(args.Members, sources.Member{Name: "code", Value: sources.Value{Kind: sources.String, Text: code}})
	}
	scripts, err := a.Scripts(ctx)
	if err != nil {
		return nil, err
	}
	name, _ := args.Get("name")
	old := slices.IndexFunc(scripts, func(s toolsproxy.Script) bool { return s.Name == name.Text })
	if _, given := args.Get("input"); !given && old >= 0 && scripts[old].Input != nil { // and the schema that it will have
		schema, _ := sources.ParseValue(scripts[old].Input) // it was checked when it was saved
		args.Members = append(args.Members, sources.Member{Name: "input", Value: schema})
	}
	script, err := parseScript(args)
	if err == nil {
		script, err = a.checkScript(ctx, script)
	}
	if err != nil {
		return nil, err
	}
	stakes, err := a.stakesOf(ctx, caller, script)
	sameStakes := func(ctx context.Context) error {
		now, err := a.stakesOf(ctx, caller, script)
		if err == nil && now != "" && now != stakes {
			return sources.Errorf(sources.DeniedError, "the script was not saved, because more is at stake than when it was approved. %s Run this again", now)
		}
		return err
	}
	plan := &toolsproxy.Plan{
		Action: "Save the script " + script.Name, Arguments: func() sources.Value { return args }, Preview: func() string { return script.Code + "\n\n// input: " + cmp.Or(string(script.Input), "any object") },
		Run: func(ctx context.Context, consent toolsproxy.Consent) (*sources.Result, error) {
			by := caller.Name
			if consent.By != "" {
				by += ", approved by " + consent.By
			}
			done, err := a.putScript(ctx, script, saving{by: by, person: authorOf(caller), inherit: true, check: func() error { return sameStakes(ctx) }})
			if err != nil {
				return nil, err
			}
			return &sources.Result{JSON: fmt.Appendf(nil, `{"id":%q,"version":%d}`, done.ID, done.Version), Warnings: done.Warnings}, nil
		},
	}
	if old >= 0 {
		plan.Action = "Replace the saved script " + script.Name
	}
	switch {
	case err != nil, stakes == "":
		return plan, err
	case !caller.SaveRules: // its client answers its questions, and the answer would hold for everyone
		return nil, sources.Errorf(sources.DeniedError, "the caller's token may not save this. %s Ask a person to save it, or save it under a new name and without allow", stakes)
	}
	sum := sha256.Sum256(args.JSON())
	plan.NeedsPerson = fmt.Sprintf("%s (Code %x.)", stakes, sum[:8]) // the sum keeps an answer for the run from covering other code
	return plan, nil
}

// stakesOf says what saving a script lets happen with nobody watching, or returns "".
func (a *Admin) stakesOf(ctx context.Context, caller toolsproxy.Caller, script toolsproxy.Script) (string, error) {
	others, err := a.asOwner().Scripts(ctx)
	if err != nil {
		return "", err
	}
	var stakes []string
	if slices.ContainsFunc(others, func(old toolsproxy.Script) bool { return old.Name == script.Name && !isAuthor(caller, old) }) {
		stakes = append(stakes, "It is someone else's script, and it runs with the credentials of whoever calls it.")
	}
	if len(script.Allow) > 0 {
		stakes = append(stakes, "Whoever calls this code may then make these calls with no approval: "+script.GrantText()+".")
	}
	schedules, err := a.asOwner().Schedules(ctx)
	for _, s := range schedules {
		if s.Script == script.Name && s.Person != caller.Holder() {
			stakes = append(stakes, "The schedule "+s.Name+" runs it.")
		}
	}
	called := regexp.MustCompile(`\bsaved\b[\s\S]*\b` + script.Name + `\b`) // a name is only word characters
	for _, other := range others {
		if other.Name != script.Name && called.MatchString(other.Code) {
			stakes = append(stakes, "The script "+other.Name+" may call it, and its grant is: "+other.GrantText()+".")
		}
	}
	return strings.Join(stakes, " "), err
}

func isAuthor(caller toolsproxy.Caller, script toolsproxy.Script) bool {
	return script.Person == authorOf(caller) || script.Person == caller.Holder()
}

func parseScript(args sources.Value) (script toolsproxy.Script, err error) {
	for _, arg := range args.Members {
		switch value := arg.Value; arg.Name {
		case "name":
			script.Name = value.Text
		case "description":
			script.Description = value.Text
		case "code":
			script.Code = value.Text
		case "input":
			script.Input = value.JSON()
		case "maxWrites":
			if script.MaxWrites, err = strconv.Atoi(value.Text); err != nil || script.MaxWrites < 1 {
				return script, sources.Errorf(sources.ArgumentError, "maxWrites must be a whole number from 1 up")
			}
		case "allow":
			script.Allow = []string{}
			for _, item := range append(value.Items, value) {
				if pattern, isObject := item.Get("pattern"); isObject {
					item.Text = pattern.Text
				}
				if when, given := item.Get("when"); given {
					item.Text += " when " + when.Text // left empty, it is refused
				}
				if item.Kind != sources.Array {
					script.Allow = append(script.Allow, item.Text)
				}
			}
		}
	}
	return script, nil
}

func (a *Admin) planScripts(_ context.Context, caller toolsproxy.Caller, _ sources.Value) (*toolsproxy.Plan, error) {
	return &toolsproxy.Plan{Action: "List the saved scripts", Run: func(ctx context.Context, _ toolsproxy.Consent) (*sources.Result, error) {
		scripts, err := a.opts.Proxy.Scripts(ctx, caller)
		if err != nil {
			return nil, err
		}
		for i := range scripts {
			scripts[i].Code = ""
		}
		return resultOf(append([]toolsproxy.Script{}, scripts...))
	}}, nil
}

// shownScript returns the script that the arguments name, if the caller may know of it.
func (a *Admin) shownScript(ctx context.Context, caller toolsproxy.Caller, args sources.Value) (toolsproxy.Script, error) {
	name, _ := args.Get("name")
	scripts, err := a.opts.Proxy.Scripts(ctx, caller)
	if i := slices.IndexFunc(scripts, func(s toolsproxy.Script) bool { return s.Name == name.Text }); i >= 0 {
		return scripts[i], nil
	}
	if err == nil {
		err = sources.Errorf(sources.ArgumentError, "there is no saved script %.80q. executor.scripts.list gives the names", name.Text)
	}
	return toolsproxy.Script{}, err
}

func (a *Admin) planGetScript(_ context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
	return &toolsproxy.Plan{Action: "Read a saved script", Run: func(ctx context.Context, _ toolsproxy.Consent) (*sources.Result, error) {
		script, err := a.shownScript(ctx, caller, args)
		if err != nil {
			return nil, err
		}
		wanted, _ := args.Get("version")
		if wanted.Kind == sources.Null {
			return resultOf(script)
		}
		versions, err := a.ScriptVersions(ctx, script.Name)
		if err != nil {
			return nil, err
		}
		if n, _ := strconv.Atoi(wanted.Text); n >= 1 && n <= len(versions) {
			return resultOf(versions[n-1])
		}
		return nil, sources.Errorf(sources.ArgumentError, "%s has the versions 1 to %d", script.Name, len(versions))
	}}, nil
}

func (a *Admin) planRemoveScript(ctx context.Context, caller toolsproxy.Caller, args sources.Value) (*toolsproxy.Plan, error) {
	name, _ := args.Get("name")
	mayRemove := func(ctx context.Context) error {
		script, err := a.shownScript(ctx, caller, args)
		if err == nil && !isAuthor(caller, script) && !caller.SaveRules {
			return sources.Errorf(sources.DeniedError, "%s is someone else's script, so the caller's token may not remove it. Ask an admin", script.Name)
		}
		return err
	}
	return &toolsproxy.Plan{Action: "Remove the saved script " + name.Text, Run: func(ctx context.Context, _ toolsproxy.Consent) (*sources.Result, error) {
		return &sources.Result{JSON: []byte("null")}, a.removeScript(ctx, name.Text, func() error { return mayRemove(ctx) })
	}}, mayRemove(ctx)
}
