package toolsproxy

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
	"github.com/dotcall/dotcall/toolsproxy/internal/saved"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

// A Script is one version of a saved script, which is the tool executor.saved.NAME.
type Script = saved.Script

// A scriptStore is a [RuleStore] that keeps saved scripts.
type scriptStore interface {
	// Scripts lists the latest version of each, by name.
	Scripts(context.Context) ([]Script, error)
}

// A savedScript is a script as a view has it.
type savedScript struct {
	Script
	grant   []policy.Rule
	digest  func() string
	input   func() (*saved.Input, error)
	guessed func() *sources.Schema
}

// withScripts returns the built-in tools with the saved scripts among them.
func (p *Proxy) withScripts(ctx context.Context) (*builtins, error) {
	store, ok := p.opts.Rules.(scriptStore)
	if !ok {
		return &p.builtins, nil
	}
	scripts, err := store.Scripts(ctx)
	if err != nil || len(scripts) == 0 {
		return &p.builtins, err
	}
	b := &builtins{byName: p.builtins.byName, scripts: map[string]*savedScript{}}
	var tools []sources.Tool
	for _, s := range scripts {
		summary, _, _ := strings.Cut(s.Description, "\n")
		// Calling one changes nothing by itself: its own calls are judged.
		tools = append(tools, sources.Tool{Name: saved.Group + s.Name, Summary: summary, ReadOnly: true, Text: sources.Text{Description: s.Description}})
		b.scripts[saved.Group+s.Name] = &savedScript{
			Script: s, grant: s.Grant(), digest: sync.OnceValue(s.Digest), guessed: sync.OnceValue(s.GuessInput),
			input: sync.OnceValues(func() (*saved.Input, error) { return saved.ReadInput(s.Input) }),
		}
	}
	b.opened = sources.NewOpened(b, slices.Concat(p.builtins.opened.Tools, tools))
	b.scriptIndex = sync.OnceValue(func() *search.Index { return p.indexer.Index(scriptVectors, builtinNamespace, "", tools) })
	return b, nil
}

func isSaved(namespace, name string) bool {
	return namespace == builtinNamespace && strings.HasPrefix(name, saved.Group) && name != saved.Group+"addSource" // a kind of source may be named saved
}

func (s *savedScript) describe() (*sources.Description, error) {
	input, err := s.input()
	if err != nil {
		return nil, err
	}
	d := &sources.Description{Text: s.Description, Input: input.Schema}
	if s.Input == nil { // or else its signature would say that it takes nothing
		d.Input = s.guessed()
		d.Text = strings.TrimSpace(d.Text + "\n\nIt has no schema, so its arguments are guessed from its code.")
	}
	return d, nil
}

func (s *savedScript) prepare(args sources.Value, opts sources.Options) (*sources.Call, error) {
	if opts.All || opts.Response || opts.Select != "" || len(opts.Query)+len(opts.Headers) > 0 {
		return nil, sources.Errorf(sources.ArgumentError, "a saved script takes no options. Pass only its input")
	}
	input, err := s.input()
	if err == nil {
		args, err = input.Check(args)
	}
	if err != nil {
		return nil, err
	}
	return &sources.Call{
		ReadOnly: true, Action: "Run the saved script " + s.Title(), Arguments: func() sources.Value { return args },
		Invoke: func(_ context.Context, run sources.Observer) (*sources.Result, error) {
			return run.(*call).launch(s, args.JSON())
		},
	}, nil
}

// launch answers the call with the script's code, for the sandbox to run.
func (c *call) launch(s *savedScript, input []byte) (*sources.Result, error) {
	if c.from.Depth >= saved.MaxDepth {
		failure := sources.Errorf(sources.LimitError, "saved scripts may call each other %d deep, and %s would be deeper. Look for one that calls itself", saved.MaxDepth, s.Name)
		failure.Limit = "nesting"
		return nil, failure
	}
	c.program = &sandbox.Program{Code: s.Code, Label: s.Label(), Input: sandbox.Value{JSON: input, Blobs: c.from.Args.Blobs}}
	if c.from.Depth == 0 {
		c.program.Previous = c.session.Previous
	}
	c.record.Launched = s.Title()
	return &sources.Result{}, nil
}

// Scripts lists the saved scripts that a caller may call.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Scripts(ctx context.Context, caller Caller) (scripts []Script, err error) {
	v, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := v.shown(caller, builtinNamespace)
	for _, tool := range tools {
		if s := v.builtins.scripts[tool.Name]; s != nil {
			scripts = append(scripts, s.Script)
		}
	}
	return scripts, err
}

// callKey holds, in a built-in tool's context, the script's call.
type callKey struct{}

// CheckCode reports a mistake in a script's syntax. For a built-in tool it uses the worker of the run that called.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) CheckCode(ctx context.Context, code string) error {
	parent, _ := ctx.Value(callKey{}).(*sandbox.Call)
	_, err := p.opts.Pool.Run(ctx, sandbox.Script{Code: code, Check: true, Parent: parent}, nil)
	return err
}
