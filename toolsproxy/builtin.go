package toolsproxy

import (
	"context"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/arguments"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

const builtinNamespace = "executor"

// A Builtin is a tool under tools.executor. It is checked, approved and journalled like any other.
//
// Deprecated: for use inside dotcall only.
type Builtin struct {
	Tool        sources.Tool
	Description sources.Description
	// Prepare must change nothing and send nothing.
	Prepare func(ctx context.Context, caller Caller, args sources.Value) (*Plan, error)
}

// A Plan is what a built-in tool is about to do.
//
// Deprecated: for use inside dotcall only.
type Plan struct {
	// Action says it in a few words, for the question.
	Action string
	// Origins are those that the question names. Approving lets them be private addresses.
	Origins []string
	// NeedsPerson is [sources.Call.NeedsPerson].
	NeedsPerson string
	// Arguments, if set, are shown in the question in place of the script's own, and Preview is [sources.Call.Preview].
	Arguments func() sources.Value
	Preview   func() string
	Run       func(context.Context, Consent) (*sources.Result, error)
}

// Consent is how a built-in tool came to be allowed.
//
// Deprecated: for use inside dotcall only.
type Consent struct {
	// Confirm asks again, about origins that the first question didn't name.
	// It is nil when a rule allowed the call, and so no person named anything.
	Confirm func(ctx context.Context, action string, origins []string) error
	// Carry says that the tool's answer holds those of other sources.
	Carry func(ctx context.Context, namespaces []string, sensitive bool) error
	// By is who approved the call, if anyone did.
	By string
}

// builtins makes a source of the built-in tools.
type builtins struct {
	byName map[string]*Builtin
	opened *sources.Opened
	// These are set in the copy of a view that has saved scripts.
	scripts     map[string]*savedScript // by the tool's name
	scriptIndex func() *search.Index

	// These are set in the copy that serves one call.
	ctx    context.Context
	caller Caller
}

// Register adds built-in tools. Call it before the Proxy is used.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Register(tools ...Builtin) {
	b := &p.builtins
	var list []sources.Tool
	if b.opened == nil {
		b.byName = map[string]*Builtin{}
	} else {
		list = b.opened.Tools
	}
	for i, builtin := range tools {
		b.byName[builtin.Tool.Name], list = &tools[i], append(list, builtin.Tool)
	}
	b.opened = sources.NewOpened(b, list)
}

func (b *builtins) Describe(tool sources.Tool) (*sources.Description, error) {
	if script := b.scripts[tool.Name]; script != nil {
		return script.describe()
	}
	return &b.byName[tool.Name].Description, nil
}

func (b *builtins) Type(string) *sources.Schema { return nil }

func (b *builtins) forCaller(ctx context.Context, caller Caller) sources.Source {
	return &builtins{byName: b.byName, scripts: b.scripts, ctx: ctx, caller: caller}
}

// Prepare checks the arguments even if the script turned that off, since no API stands behind to refuse them.
func (b *builtins) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	if script := b.scripts[tool.Name]; script != nil {
		return script.prepare(args, opts)
	}
	builtin := b.byName[tool.Name]
	args, err := arguments.Enforce(builtin.Description.Input, b.Type, args)
	if err != nil {
		return nil, err
	}
	plan, err := builtin.Prepare(b.ctx, b.caller, args)
	if err != nil {
		return nil, err
	}
	return &sources.Call{
		ReadOnly: tool.ReadOnly, Action: plan.Action, Origins: plan.Origins, NeedsPerson: plan.NeedsPerson, Arguments: plan.Arguments, Preview: plan.Preview,
		Invoke: func(ctx context.Context, run sources.Observer) (*sources.Result, error) {
			return plan.Run(run.(*call).withAuthor(ctx), run.(*call).consent())
		},
	}, nil
}
