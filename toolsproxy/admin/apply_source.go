package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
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
		step, err := a.planSource(ctx, config, setup, opts.DryRun)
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

func (a *Admin) planSource(ctx context.Context, config sources.Config, setup Setup, dryRun bool) (step Step, err error) {
	step = Step{Subject: "source", Name: config.Namespace, Action: "add"}
	d, err := a.newDraft(ctx, NewSource{Config: config})
	if err != nil {
		return step, err
	}
	document := d.newDocument(setup.Documents[config.Namespace])
	if err := errors.Join(a.checkSecrets(ctx, d.config), d.keepStored(document)); err != nil {
		return step, err
	}
	d.names = setup.Names[config.Namespace]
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
	mayDiffer := d.isFile() || document != nil // from the stored document
	switch {
	case same && !mayDiffer:
		return keep, nil
	case d.old != nil && !mayDiffer && !slices.ContainsFunc(differing, needsLoad):
		step.tools = toolsOf(d.old)
		step.Warnings = append(step.Warnings, patternWarnings(d.config, step.tools)...)
		step.do = func(ctx context.Context) error {
			_, err := a.SetSource(ctx, config.Namespace, SourceChange{Change: func(c *sources.Config) {
				c.Reads, c.Writes, c.Sensitive, c.PerCaller = config.Reads, config.Writes, config.Sensitive, config.PerCaller
				c.Timeout, c.AtOnce = config.Timeout, config.AtOnce
			}})
			return err
		}
		return step, nil
	case isInline(d.config) && document == nil && !a.loadsStored(d.config.Kind): // what is stored is the kind's own form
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
	return !slices.Contains([]string{"reads", "writes", "sensitive", "timeout", "atOnce", "perCaller"}, setting)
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

// newDocument returns the document that a setup gives a source, or nil if that is the stored one.
func (d *draft) newDocument(document []byte) []byte {
	if document == nil || !isInline(d.config) {
		return nil
	}
	var compact bytes.Buffer
	if d.old != nil && isInline(d.old.Config) && json.Compact(&compact, document) == nil {
		if stored, err := d.old.Document(); err == nil && bytes.Equal(stored, compact.Bytes()) {
			return nil
		}
	}
	return document
}

// keepStored carries over what a setup doesn't hold: sealed headers, and a document that was added as text, unless there is a new one.
func (d *draft) keepStored(document []byte) (err error) {
	d.config.Credentials.Headers = nil
	if d.old != nil {
		d.config.Credentials.Headers = d.old.Config.Credentials.Headers
	}
	d.document = document
	if !isInline(d.config) || document != nil {
		return nil
	}
	if d.old == nil || !isInline(d.old.Config) {
		return errors.New("it needs a location or a command. If it was added as text, export it to a file, which also writes its document")
	}
	d.config.Kind = cmp.Or(d.config.Kind, d.old.Config.Kind)
	d.document, err = d.old.Document()
	return err
}

func (a *Admin) takesDocument(kind string) bool {
	described, ok := a.opts.Catalog.Kind(kind).(sources.Described)
	return ok && described.TakesDocument()
}

// loadsStored reports whether a kind can load the document that it stored.
func (a *Admin) loadsStored(kind string) bool {
	own, ok := a.opts.Catalog.Kind(kind).(interface{ LoadsStored() bool })
	return ok && own.LoadsStored() || a.takesDocument(kind)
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
		"timeout": now.Timeout == was.Timeout, "atOnce": now.AtOnce == was.AtOnce, "perCaller": now.PerCaller == was.PerCaller, "auth": sameAuth, "names": d.keepsNames(),
		"description": now.Description == was.Description, "cwd": now.Dir == was.Dir,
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
