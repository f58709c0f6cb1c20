package toolsproxy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

// A target is the tool that an id names.
type target struct {
	id, namespace string
	tool          sources.Tool
	source        sources.Source
	entry         *sources.Entry  // nil for a built-in tool
	observed      *sources.Schema // set only for a search
}

// A callerSource prepares its calls differently for each caller.
type callerSource interface {
	forCaller(context.Context, Caller) sources.Source
}

// open returns nil, with no error, when there is no such source.
func (v *view) open(namespace string) (*sources.Opened, error) {
	if namespace == builtinNamespace {
		return v.builtins.opened, nil
	}
	if entry := v.Entry(namespace); entry != nil {
		return entry.Open()
	}
	return nil, nil
}

// shownName is the name that search gives for a tool.
func shownName(tool *sources.Tool) string { return cmp.Or(tool.Readable, tool.Name) }

func (t target) shownID() string { return t.namespace + "." + shownName(&t.tool) }

// resolve takes an id in its exact spelling, or a readable one. The target has the former, so policy and the journal see no other.
func (v *view) resolve(ctx context.Context, caller Caller, id string) (target, error) {
	namespace, name, _ := strings.Cut(id, ".")
	opened, err := v.open(namespace)
	if err != nil {
		return target{}, err
	}
	if opened != nil {
		if tool, ok := opened.Tool(name); ok {
			source := opened.Source
			if own, ok := source.(callerSource); ok {
				source = own.forCaller(ctx, caller)
			}
			return target{id: namespace + "." + tool.Name, namespace: namespace, tool: v.corrected(namespace, tool), source: source, entry: v.Entry(namespace)}, nil
		}
	}
	if entry := v.Entry(namespace); entry != nil && entry.AwaitsLogin() && v.shows(caller, namespace, &sources.Tool{Name: name, ReadOnly: true}) {
		return target{}, sources.Errorf(sources.AuthError, "%s shows its tools only after a login", namespace).With(hint.LogIn, namespace)
	}
	return target{}, v.notFound(caller, id)
}

func (v *view) notFound(caller Caller, id string) error {
	const longest = 200
	if len(id) > longest {
		id = strings.ToValidUTF8(id[:longest], "") + "…"
	}
	namespace, _, _ := strings.Cut(id, ".")
	namespaces := []string{namespace}
	if namespace != builtinNamespace && v.Entry(namespace) == nil {
		namespaces = v.namespaces(caller)
	}
	var known []string
	for _, namespace := range namespaces {
		tools, _ := v.shown(caller, namespace) // a source that can't be read offers no suggestions
		for _, tool := range tools {
			known = append(known, namespace+"."+shownName(&tool))
		}
	}
	failure := sources.Errorf(sources.ToolNotFoundError, "there is no tool %s.", id)
	failure.Suggestions = append([]string{}, search.Suggest(id, known)...)
	if len(failure.Suggestions) > 0 {
		failure.Message += fmt.Sprintf(" Did you mean %s?", strings.Join(failure.Suggestions[:min(3, len(failure.Suggestions))], " or "))
	}
	failure.Message += " Find ids with search."
	return failure
}

// namespaces lists the sources in which the caller may know of any tool, and the built-in one.
func (v *view) namespaces(caller Caller) []string {
	var names []string
	for _, info := range v.sources(caller) {
		names = append(names, info.Namespace)
	}
	return append(names, builtinNamespace)
}

// SourceInfo is what a caller may know of a source.
type SourceInfo struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Title     string `json:"title,omitempty"`
	Tools     int    `json:"tools"`
}

func (v *view) sources(caller Caller) []SourceInfo {
	infos, all := []SourceInfo{}, v.hidesNothing(caller)
	for _, entry := range v.Entries {
		info := SourceInfo{Namespace: entry.Config.Namespace, Kind: entry.Config.Kind, Title: entry.Title, Tools: entry.Tools}
		if !all {
			tools, _ := v.shown(caller, info.Namespace) // what can't be judged stays hidden
			info.Tools = len(tools)
		}
		if all || info.Tools > 0 {
			infos = append(infos, info)
		}
	}
	return infos
}

// Sources lists the sources in which the caller may call something.
func (p *Proxy) Sources(ctx context.Context, caller Caller) ([]SourceInfo, error) {
	v, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	return v.sources(caller), nil
}

// HasSource reports whether a source exists now, whoever may see it.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) HasSource(ctx context.Context, namespace string) (bool, error) {
	v, err := p.current(ctx)
	return err == nil && (namespace == builtinNamespace || v.Entry(namespace) != nil), err
}

// Keys lists the next segments of the ids under a dotted prefix; for "", the sources.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Keys(ctx context.Context, caller Caller, prefix string) []string {
	v, err := p.recent(ctx)
	if err != nil {
		return nil
	}
	if prefix == "" {
		return v.namespaces(caller)
	}
	namespace, group, _ := strings.Cut(prefix+".", ".")
	tools, _ := v.shown(caller, namespace) // the call that follows reports why
	var keys []string
	for _, tool := range tools {
		if rest, ok := strings.CutPrefix(shownName(&tool), group); ok {
			key, _, _ := strings.Cut(rest, ".")
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
