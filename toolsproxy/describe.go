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

// A pick is a tool that a search has chosen to show.
type pick struct {
	id    string
	words string // of the queries that found it
	room  typescript.Room
}

func (p *Proxy) signature(t target, d *sources.Description, chosen pick) string {
	return typescript.Signature(t.shownID(), d, t.source.Type, typescript.Interest{
		Query: chosen.words, Summary: t.tool.Summary, Uses: p.usage.Of(t.id), Room: chosen.room,
	})
}

// itemsOf shares the work with a second goroutine, since reading operations for their signatures is most of a search.
func (p *Proxy) itemsOf(ctx context.Context, v *view, caller Caller, picks []pick) (_ []Item, err error) {
	targets := make([]target, len(picks))
	for i := range picks {
		if targets[i], err = v.resolve(ctx, caller, picks[i].id); err != nil {
			return nil, err
		}
	}
	p.observe(ctx, caller, targets)
	items := make([]Item, len(targets))
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(targets)); i = taken.Add(1) - 1 {
			items[i], _ = p.item(targets[i], picks[i])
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
	return items, nil
}

// item returns a nil description for a tool whose types can't be read.
func (p *Proxy) item(t target, chosen pick) (Item, *sources.Description) {
	item := Item{ID: t.shownID(), Method: t.tool.Method, Path: t.tool.Path, Summary: typescript.Brief(t.tool.Summary, maxSummary)}
	d, err := t.describe()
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
	item.Signature = p.signature(t, d, chosen)
	return item, d
}

// describe gives the types of tools, or of types that an earlier answer cut short.
func (p *Proxy) describe(ctx context.Context, v *view, caller Caller, ids []string) (*Found, error) {
	if len(ids) > maxDescribed {
		return nil, sources.Errorf(sources.ArgumentError, "ids has %d entries: ask for at most %d at a time", len(ids), maxDescribed)
	}
	found := &Found{Items: make([]Item, len(ids)), Total: len(ids)}
	subjects := make([]typescript.Subject, len(ids))
	for i, id := range ids {
		var err error
		if found.Items[i], subjects[i], err = p.subject(ctx, v, caller, strings.TrimPrefix(id, "tools."), len(ids)); err != nil {
			return nil, err
		}
	}
	for i, types := range typescript.Together(subjects) {
		found.Items[i].Types = types
	}
	return found, nil
}

// subject looks up one of count ids. Its item has all but the types.
func (p *Proxy) subject(ctx context.Context, v *view, caller Caller, id string, count int) (item Item, s typescript.Subject, err error) {
	namespace, name, _ := strings.Cut(id, ".")
	opened, err := v.open(namespace)
	if err != nil {
		return item, s, err
	}
	if opened == nil || !v.showsAny(caller, namespace) {
		return item, s, v.notFound(caller, id)
	}
	s = typescript.Subject{ID: id, Resolve: opened.Type, Budget: min(p.opts.Shown/count, p.opts.Shown*3/4)}
	tool, isTool := opened.Tool(name)
	if !isTool {
		if !typescript.HasType(name, opened.Type) {
			return item, s, v.notFound(caller, id)
		}
		return Item{ID: id, Summary: "A type", Signature: "type " + name}, s, nil
	}
	tool = v.corrected(namespace, tool)
	verdict := v.judge(caller, namespace, &tool, nil)
	if verdict.Action == Deny {
		return item, s, v.notFound(caller, id)
	}
	chosen := pick{}
	if count > 1 {
		chosen.room = typescript.Narrow // the types have the rest
	}
	targets := []target{{id: verdict.ID, namespace: namespace, tool: tool, source: opened.Source, entry: v.Entry(namespace)}}
	p.observe(ctx, caller, targets)
	item, s.Tool = p.item(targets[0], chosen)
	if s.Tool == nil {
		return Item{}, s, sources.Errorf(sources.SourceError, "%s can't be described: %s", id, strings.TrimPrefix(item.Signature, "// "))
	}
	item.Description = cmp.Or(typescript.Brief(s.Tool.Text, min(max(maxDescription/count, maxDescription/5), s.Budget/6)), item.Summary)
	s.ID, s.Asks, s.Budget = item.ID, verdict.Action == Ask, s.Budget-len(item.Description)
	return item, s, nil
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
