package toolsproxy

import (
	"cmp"
	"context"
	"io"
	"strings"
	"sync/atomic"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/typescript"
)

const (
	maxDescribed = 20
	// maxSummary keeps ten hits to about 4,000 characters.
	maxSummary     = 100
	maxDescription = 2000
)

func (t target) signature(d *sources.Description) string {
	return typescript.Signature(t.id, d, t.source.Type)
}

// itemsOf shares the work with a second goroutine, since reading operations for their signatures is most of a search.
func itemsOf(targets []target) []Item {
	items := make([]Item, len(targets))
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(targets)); i = taken.Add(1) - 1 {
			items[i], _ = targets[i].item()
		}
	}
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		work()
	}()
	work()
	if cause := <-panicked; cause != nil {
		panic(cause) // here, where the front recovers
	}
	return items
}

// item returns a nil description for a tool whose types can't be read.
func (t target) item() (Item, *sources.Description) {
	item := Item{ID: t.id, Method: t.tool.Method, Path: t.tool.Path, Summary: typescript.Brief(t.tool.Summary, maxSummary)}
	d, err := t.source.Describe(t.tool)
	if err != nil {
		item.Signature = "// " + typescript.Brief(err.Error(), maxDescription)
		return item, nil
	}
	if item.Summary == "" {
		item.Summary = typescript.Brief(d.Text, maxSummary)
	}
	if t.tool.Deprecated {
		item.Summary = strings.TrimSpace("(deprecated) " + item.Summary)
	}
	item.Signature = t.signature(d)
	return item, d
}

// describe gives the types of tools, or of types that an earlier answer cut short.
func (p *Proxy) describe(v *view, caller Caller, ids []string) (*Found, error) {
	if len(ids) > maxDescribed {
		return nil, sources.Errorf(sources.ArgumentError, "ids has %d entries: ask for at most %d at a time", len(ids), maxDescribed)
	}
	found := &Found{Total: len(ids)}
	for _, id := range ids {
		item, err := v.describe(caller, strings.TrimPrefix(id, "tools."), min(p.opts.Shown/len(ids), p.opts.Shown*3/4))
		if err != nil {
			return nil, err
		}
		found.Items = append(found.Items, item)
	}
	return found, nil
}

func (v *view) describe(caller Caller, id string, budget int) (Item, error) {
	namespace, name, _ := strings.Cut(id, ".")
	opened, err := v.open(namespace)
	if err != nil {
		return Item{}, err
	}
	if opened == nil || !v.showsAny(caller, namespace) {
		return Item{}, v.notFound(caller, id)
	}
	tool, isTool := opened.Tool(name)
	if !isTool {
		if types := typescript.Type(namespace, name, opened.Type, budget); types != "" {
			return Item{ID: id, Summary: "A type", Signature: "type " + name, Types: types}, nil
		}
		return Item{}, v.notFound(caller, id)
	}
	tool = v.corrected(namespace, tool)
	verdict := v.judge(caller, namespace, &tool, nil)
	if verdict.Action == Deny {
		return Item{}, v.notFound(caller, id)
	}
	item, d := target{id: id, namespace: namespace, tool: tool, source: opened.Source}.item()
	if d == nil {
		return Item{}, sources.Errorf(sources.SourceError, "%s can't be described: %s", id, strings.TrimPrefix(item.Signature, "// "))
	}
	item.Description = cmp.Or(typescript.Brief(d.Text, min(maxDescription, budget/6)), item.Summary)
	item.Types = typescript.Tool(id, d, opened.Type, verdict.Action == Ask, budget-len(item.Description))
	return item, nil
}

// Declarations writes a .d.ts file for the tools of a source that the caller may call.
func (p *Proxy) Declarations(ctx context.Context, w io.Writer, caller Caller, namespace string) error {
	v, err := p.current(ctx)
	if err != nil {
		return err
	}
	opened, err := v.open(namespace)
	if err != nil {
		return err
	}
	if opened == nil || !v.showsAny(caller, namespace) {
		return v.noSource(caller, namespace)
	}
	tools, err := v.shown(caller, namespace)
	if err != nil {
		return err
	}
	return typescript.Declarations(w, namespace, tools, opened.Source)
}
