package toolsproxy

import (
	"context"
	"errors"

	"github.com/dotcall/dotcall/sources"
)

const builtinNamespace = "executor"

// A Builtin is a tool under tools.executor. It takes the same road as any other.
type Builtin struct {
	Tool        sources.Tool
	Description sources.Description
	// Prepare must change nothing and send nothing.
	Prepare func(ctx context.Context, caller Caller, args sources.Value) (*Plan, error)
}

// A Plan is what a built-in tool is about to do.
type Plan struct {
	// Action says it in a few words, for the question.
	Action string
	// Origins are those that the question names. Approving lets them be private addresses.
	Origins []string
	Run     func(context.Context, Consent) (*sources.Result, error)
}

// Consent is how a built-in tool came to be allowed.
type Consent struct {
	// Confirm asks again, about origins that the first question didn't name.
	// It is nil when a rule allowed the call, and so no person named anything.
	Confirm func(ctx context.Context, action string, origins []string) error
}

// builtins gives the built-in tools the shape of a source, for search and types.
type builtins struct {
	byName map[string]*Builtin
	opened *sources.Opened
}

// Register adds built-in tools. Call it before the Proxy is used.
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
	return &b.byName[tool.Name].Description, nil
}

func (b *builtins) Type(string) *sources.Schema { return nil }

func (b *builtins) Prepare(sources.Tool, sources.Value, sources.Options) (*sources.Call, error) {
	return nil, errors.New("a built-in tool is prepared for a caller")
}
