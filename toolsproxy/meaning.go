package toolsproxy

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/model"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

// scriptVectors names the file of the saved scripts' vectors. No namespace has a dot.
const scriptVectors = builtinNamespace + ".saved"

// UseModel adds search by meaning, with the model in one folder and the tools' vectors kept in another.
// Call it before any search, and call stop after the last.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) UseModel(folder, vectorFolder string, logger *slog.Logger) (stop func() error, err error) {
	m, err := model.Open(folder)
	if err != nil {
		return nil, fmt.Errorf("the model in %s can't be used: %w", folder, err)
	}
	p.indexer = search.NewIndexer(m, vectorFolder, logger)
	return p.indexer.Close, nil
}

// IndexByMeaning returns once every tool can be found by meaning. Without a model it does nothing.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) IndexByMeaning(ctx context.Context) error {
	if p.indexer == nil {
		return nil
	}
	v, err := p.current(ctx)
	if err != nil {
		return err
	}
	p.indexer.Prune(func(name string) bool {
		return name == builtinNamespace || name == scriptVectors || v.Entry(name) != nil
	})
	var indexes []*search.Index
	if v.builtins.scriptIndex != nil {
		indexes = append(indexes, v.builtins.scriptIndex())
	}
	for _, entry := range append([]*sources.Entry{nil}, v.Entries...) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if index, err := p.lockAndIndex(v, entry); err == nil { // a search names the sources that can't be read
			indexes = append(indexes, index)
		}
	}
	for _, index := range indexes {
		if err := index.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// IndexNewSource starts to index a source by meaning. It waits for a small one, since a search for its tools is likely to come next.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) IndexNewSource(ctx context.Context, namespace string, tools int) {
	const patience = 10 * time.Second
	if p.indexer == nil {
		return
	}
	v, err := p.current(ctx)
	if err != nil || v.Entry(namespace) == nil {
		return
	}
	if index, err := p.lockAndIndex(v, v.Entry(namespace)); err == nil && tools <= search.SmallSource {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = index.Wait(ctx) // the source is stored either way, and the indexer logs a failure
	}
}

// Unindexed counts the tools that are being indexed by meaning. A search that covers one goes by words alone.
//
// Deprecated: for use inside dotcall only.
func (p *Proxy) Unindexed() int { return p.indexer.Waiting() }

func (p *Proxy) lockAndIndex(v *view, entry *sources.Entry) (*search.Index, error) {
	p.indexMu.Lock()
	defer p.indexMu.Unlock()
	p.dropOldIndexes(v)
	return p.index(entry)
}

// dropOldIndexes forgets the sources that were changed or removed. The caller holds indexMu.
func (p *Proxy) dropOldIndexes(v *view) {
	maps.DeleteFunc(p.indexes, func(e *sources.Entry, _ *search.Index) bool { return e != nil && v.Entry(e.Config.Namespace) != e })
}
