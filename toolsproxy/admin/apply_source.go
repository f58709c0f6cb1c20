package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
)

func (a *Admin) planSources(ctx context.Context, setup Setup, opts ApplyOptions) (steps []Step, problems error) {
	wanted := setup.Sources
	entries, err := a.Sources(ctx)
	if err != nil {
		return nil, err
	}
	for _, config := range wanted {
		step, err := a.planSource(ctx, config, setup.Names[config.Namespace], opts.DryRun)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("source %s: %w", config.Namespace, err))
		}
		steps = append(steps, step)
	}
	for _, entry := range entries {
		name := entry.Config.Namespace
		if opts.Prune && wanted != nil && !slices.ContainsFunc(wanted, func(c sources.Config) bool { return c.Namespace == name }) {
			steps = append(steps, Step{
				Subject: "source", Name: name, Action: "remove", Detail: plural(entry.Tools, "tool"), tightens: true,
				do: func(ctx context.Context) error { return a.removeSource(ctx, name) },
			})
		}
	}
	return steps, problems
}

func (a *Admin) planSource(ctx context.Context, config sources.Config, names map[string]string, dryRun bool) (step Step, err error) {
	step = Step{Subject: "source", Name: config.Namespace, Action: "add"}
	d, err := a.newDraft(ctx, NewSource{Config: config})
	if err != nil {
		return step, err
	}
	if err := errors.Join(a.checkSecrets(ctx, d.config), d.keepStored()); err != nil {
		return step, err
	}
	d.names = names
	differing := d.differences()
	if d.old != nil {
		step.Action, step.Detail = "change", strings.Join(differing, ", ")
	}
	step.Warnings = a.missingHeaders(config.Credentials.Headers, d.config.Credentials.Headers)
	if d.old != nil && d.old.Config.PerCaller && !config.PerCaller {
		step.Warnings = append(step.Warnings, droppedMarks(d.old.Config, config)[0])
	}
	keep := Step{Subject: step.Subject, Name: step.Name, Action: "keep", Warnings: step.Warnings}
	same := d.old != nil && len(differing) == 0
	switch {
	case same && !d.isFile():
		return keep, nil
	case d.old != nil && !d.isFile() && !slices.ContainsFunc(differing, needsLoad):
		step.tools = toolsOf(d.old)
		step.Warnings = append(step.Warnings, patternWarnings(d.config, step.tools)...)
		step.do = func(ctx context.Context) error {
			_, err := a.SetSource(ctx, config.Namespace, SourceChange{Change: func(c *sources.Config) {
				c.Reads, c.Writes, c.Sensitive, c.Timeout, c.PerCaller = config.Reads, config.Writes, config.Sensitive, config.Timeout, config.PerCaller
			}})
			return err
		}
		return step, nil
	case isInline(d.config) && !a.takesDocument(d.config.Kind): // what is stored is the kind's own form
		return step, fmt.Errorf("it was added as text, and changing its %s needs that text. Save it in a file, and name that as the location", step.Detail)
	case dryRun && (len(config.Command) > 0 || isURL(config.Location) && len(config.Credentials.Auth) > 0):
		step.Detail = cmp.Or(step.Detail, config.Location, strings.Join(config.Command, " ")) + "; not loaded in a dry run"
		return step, nil
	}
	l, err := a.load(ctx, d, terms{named: d.givenOrigins(), sendSecrets: !dryRun, byPerson: true})
	if err != nil {
		return step, err
	}
	if same {
		if stored, err := d.old.Document(); err == nil && bytes.Equal(stored, l.Document) {
			return keep, nil
		}
		step.Detail = "the document"
	}
	a.describeIn(&step, l)
	step.do = func(ctx context.Context) error {
		_, err := a.storeForPerson(ctx, l)
		return err
	}
	return step, nil
}

func needsLoad(setting string) bool {
	return !slices.Contains([]string{"reads", "writes", "sensitive", "timeout", "perCaller"}, setting)
}

func (a *Admin) checkSecrets(ctx context.Context, config sources.Config) error {
	names := without(secretsOf(config), config.OwnSecrets())
	if len(names) == 0 {
		return nil
	}
	stored, err := a.opts.Vault.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(stored, func(s credentials.Info) bool { return s.Name == name && s.Kind != "damaged" }) {
			_, problem := a.opts.Vault.Reveal(ctx, name) // it fails, and says what to do
			err = errors.Join(err, problem)
		}
	}
	return err
}

// keepStored carries over what a setup can't hold: sealed headers, and a document that was added as text.
func (d *draft) keepStored() (err error) {
	d.config.Credentials.Headers = nil
	if d.old != nil {
		d.config.Credentials.Headers = d.old.Config.Credentials.Headers
	}
	if !isInline(d.config) {
		return nil
	}
	if d.old == nil || !isInline(d.old.Config) {
		return errors.New("it needs a location or a command. If it was added as text, save its document in a file and name that")
	}
	d.config.Kind = cmp.Or(d.config.Kind, d.old.Config.Kind)
	d.document, err = d.old.Document()
	return err
}

func (a *Admin) takesDocument(kind string) bool {
	described, ok := a.opts.Catalog.Kind(kind).(sources.Described)
	return ok && described.TakesDocument()
}

func isInline(config sources.Config) bool { return config.Location == "" && len(config.Command) == 0 }

func (a *Admin) missingHeaders(wanted, kept *credentials.Headers) (warnings []string) {
	if wanted == nil {
		return nil
	}
	stored := credentials.Profile{Headers: kept}
	for _, name := range wanted.Names {
		if !stored.Fills("header", name) {
			warnings = append(warnings, a.actor.Wording.Append("the header "+name+" has no value here, so it is not sent", hint.Hint{Code: hint.SetHeader}))
		}
	}
	return warnings
}

// differences names the settings in which the wanted source differs from the stored one.
func (d *draft) differences() (names []string) {
	if d.old == nil {
		return nil
	}
	was, now := d.old.Config, d.config
	auth, err := credentials.Complete(now.Credentials.Auth, d.old.Schemes)
	sameAuth := err == nil && slices.EqualFunc(auth, was.Credentials.Auth, sameJSON)
	for name, same := range map[string]bool{
		"kind": cmp.Or(now.Kind, was.Kind) == was.Kind, "location": now.Location == was.Location, "baseUrl": now.BaseURL == was.BaseURL,
		"command": slices.Equal(now.Command, was.Command), "env": maps.Equal(now.Env, was.Env), "secretEnv": maps.Equal(now.SecretEnv, was.SecretEnv),
		"include": slices.Equal(now.Include, was.Include), "exclude": slices.Equal(now.Exclude, was.Exclude),
		"reads": slices.Equal(now.Reads, was.Reads), "writes": slices.Equal(now.Writes, was.Writes), "sensitive": slices.Equal(now.Sensitive, was.Sensitive),
		"timeout": now.Timeout == was.Timeout, "perCaller": now.PerCaller == was.PerCaller, "auth": sameAuth, "names": d.keepsNames(),
	} {
		if !same {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// keepsNames reports whether the stored tools already have the names that the setup gives them.
func (d *draft) keepsNames() bool {
	byOperation := map[string]string{}
	for name, operation := range d.names {
		byOperation[operation] = name
	}
	return !slices.ContainsFunc(toolsOf(d.old), func(t sources.Tool) bool { return cmp.Or(byOperation[t.Operation()], t.Name) != t.Name })
}

// describeIn says what loading found, and above all where the secrets will go.
func (a *Admin) describeIn(step *Step, l *loaded) {
	step.tools = append([]sources.Tool{}, l.Tools...)
	found := plural(len(l.Tools), "tool")
	if len(l.Origins) > 0 {
		found += ", calling " + strings.Join(l.Origins, ", ")
	}
	if secrets := secretsOf(l.config); len(secrets) > 0 {
		found += ", with " + strings.Join(slices.Compact(slices.Sorted(slices.Values(secrets))), ", ")
	}
	step.Detail = strings.TrimPrefix(step.Detail+"; "+found, "; ")
	if n := len(l.Warnings) + len(l.Skipped); n > 0 {
		step.Warnings = append(step.Warnings, a.actor.Wording.Append("loading it left "+plural(n, "note"), hint.Hint{Code: hint.ShowSource, Name: step.Name}))
	}
	if moved := l.movedTo(); len(moved) > 0 && (len(secretsOf(l.config)) > 0 || l.config.Credentials.Headers != nil) {
		step.Warnings = append(step.Warnings, fmt.Sprintf("it now calls %s. Sealed headers don't follow it there, and secrets do only if location or baseUrl changed", strings.Join(moved, ", ")))
	}
}
