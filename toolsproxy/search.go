package toolsproxy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
	"github.com/dotcall/dotcall/toolsproxy/internal/typescript"
)

const (
	defaultHits = 10
	maxHits     = 50
)

// A Search is the input of the search tool.
type Search struct {
	Query  string   `json:"query"`
	Source string   `json:"source"`
	Method string   `json:"method"`
	Limit  int      `json:"limit"`
	Offset int      `json:"offset"`
	IDs    []string `json:"ids"`
	Code   string   `json:"code"`
	// Queries are the steps of a job. Each gets its best few hits.
	Queries []string `json:"queries"`
}

// Found is the output of the search tool.
type Found struct {
	Items      []Item          `json:"items"`
	Total      int             `json:"total"`
	NextOffset int             `json:"nextOffset,omitempty"`
	Sources    []SourceInfo    `json:"sources,omitzero"`
	Groups     map[string]int  `json:"groups,omitempty"` // a source's tools, counted by group
	Result     json.RawMessage `json:"result,omitempty"`
	Truncated  []Cut           `json:"truncated,omitempty"`
	Hint       string          `json:"hint,omitempty"`
}

// A Cut says where a value was shortened, and by how many items or characters.
type Cut = shorten.Cut

// An Item is one tool that was found.
type Item struct {
	// Query is the index of the one among [Search.Queries] that found it.
	Query       *int   `json:"query,omitempty"`
	ID          string `json:"id"`
	Method      string `json:"method,omitempty"`
	Path        string `json:"path,omitempty"`
	Summary     string `json:"summary"`
	Signature   string `json:"signature"`
	Description string `json:"description,omitempty"`
	Types       string `json:"types,omitempty"`
}

// ParseSearch reads a search from JSON.
//
// Deprecated: for use inside dotcall only.
func ParseSearch(input []byte) (Search, error) {
	var s Search
	if len(input) == 0 {
		return s, nil
	}
	dec := json.NewDecoder(bytes.NewReader(input))
	dec.DisallowUnknownFields()
	if err := dec.Decode(&s); err != nil {
		return s, sources.Errorf(sources.ArgumentError,
			"search takes {queries: [...], source, method}, {query, source, method, limit, offset}, {ids: [...]} or {source, code}: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return s, nil
}

// Search finds the tools that the caller may call.
func (p *Proxy) Search(ctx context.Context, caller Caller, s Search) (found *Found, err error) {
	v, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { p.noteLogins(ctx, v, caller, s, found) }()
	s.Query = strings.TrimSpace(s.Query)
	switch {
	case s.Limit < 0 || s.Offset < 0:
		return nil, sources.Errorf(sources.ArgumentError, "limit and offset can't be negative")
	case len(s.Queries) > 0:
		return p.searchForJob(ctx, v, caller, s)
	case len(s.IDs) > 0:
		return p.describe(ctx, v, caller, s.IDs)
	case s.Code != "":
		return p.searchByCode(ctx, v, caller, s)
	case s.Query == "" && s.Source == "" && s.Method == "":
		return v.listSources(caller), nil
	}
	return p.searchByWords(ctx, v, caller, s)
}

func (p *Proxy) searchByWords(ctx context.Context, v *view, caller Caller, s Search) (*Found, error) {
	indexes, unread, err := p.indexesFor(v, caller, s)
	if err != nil {
		return nil, err
	}
	hits, total := search.Find(indexes, v.query(caller, s))
	picks := make([]pick, len(hits))
	for i, hit := range hits {
		picks[i] = pick{id: idOf(hit), words: s.Query}
	}
	if len(hits) > 0 && hits[0].Score > 0 && s.Offset == 0 {
		picks[0].room = typescript.Wide
	}
	found := &Found{Total: total}
	if found.Items, err = p.itemsOf(ctx, v, caller, picks); err != nil {
		return nil, err
	}
	switch {
	case len(hits) == 0:
		found.Hint = p.advise(v, caller, s, total)
	case s.Query == "" && s.Method == "" && s.Offset == 0:
		err = v.listGroups(caller, s.Source, found)
	}
	if next := s.Offset + len(hits); next < total {
		found.NextOffset = next
	}
	found.noteUnread(unread)
	return found, err
}

func (f *Found) noteUnread(namespaces []string) {
	if len(namespaces) > 0 {
		f.Hint = strings.TrimSpace("These sources can't be read, and were not searched: " + strings.Join(namespaces, ", ") + ". " + f.Hint)
	}
}

func idOf(hit search.Hit) string { return hit.Namespace + "." + shownName(hit.Tool) }

// indexedID turns a query that is a tool's readable id into the id that the index has. It leaves any other as it is.
func (v *view) indexedID(caller Caller, query string) string {
	namespace, name, _ := strings.Cut(strings.TrimPrefix(query, "tools."), ".")
	if strings.Contains(name, "_") {
		if opened, _ := v.open(namespace); opened != nil { // the search that follows reports why not
			if tool, ok := opened.Tool(name); ok && tool.Readable == name && v.shows(caller, namespace, &tool) {
				return namespace + "." + tool.Name
			}
		}
	}
	return query
}

func (v *view) query(caller Caller, s Search) search.Query {
	query := search.Query{Text: v.indexedID(caller, s.Query), Method: s.Method, Offset: s.Offset, Limit: min(cmp.Or(s.Limit, defaultHits), maxHits)}
	if prefix, ok := v.groupIn(caller, s); ok {
		source, group, _ := strings.Cut(prefix, ".")
		query.Text, query.Keep = "", func(namespace string, tool *sources.Tool) bool {
			return namespace == source && strings.HasPrefix(tool.Name, group) && v.shows(caller, namespace, tool)
		}
	} else if !v.hidesNothing(caller) {
		query.Keep = func(namespace string, tool *sources.Tool) bool { return v.shows(caller, namespace, tool) }
	}
	return query
}

func (v *view) noSource(caller Caller, namespace string) error {
	return sources.Errorf(sources.ArgumentError, "there is no source %q. The sources are: %s", namespace, strings.Join(v.namespaces(caller), ", "))
}

// indexesFor gives the indexes that a search covers, and names the sources that can't be read.
// A source that the caller may know nothing of is left out, so that it can't sway the ranking.
func (p *Proxy) indexesFor(v *view, caller Caller, s Search) (indexes []*search.Index, unread []string, err error) {
	var entries []*sources.Entry
	for _, entry := range v.Entries {
		if namespace := entry.Config.Namespace; (s.Source == "" || s.Source == namespace) && v.showsAny(caller, namespace) {
			entries = append(entries, entry)
		}
	}
	words := strings.FieldsFunc(s.Query, func(r rune) bool { return r == ' ' || r == '.' })
	if s.Source == builtinNamespace || s.Source == "" && slices.Contains(words, builtinNamespace) {
		entries = append(entries, nil)
	}
	if s.Source != "" && len(entries) == 0 {
		return nil, nil, v.noSource(caller, s.Source)
	}

	if index := v.builtins.scriptIndex; index != nil && (s.Source == "" || s.Source == builtinNamespace) {
		indexes = append(indexes, index())
	}

	p.indexMu.Lock()
	defer p.indexMu.Unlock()
	maps.DeleteFunc(p.indexes, func(e *sources.Entry, _ *search.Index) bool { return e != nil && v.Entry(e.Config.Namespace) != e })
	for _, entry := range entries {
		switch index, err := p.index(entry); {
		case err == nil:
			indexes = append(indexes, index)
		case s.Source != "":
			return nil, nil, err
		default:
			unread = append(unread, entry.Config.Namespace)
		}
	}
	return indexes, unread, nil
}

// index builds a source's index on its first search. The caller holds indexMu.
func (p *Proxy) index(entry *sources.Entry) (*search.Index, error) {
	switch {
	case p.indexes[entry] != nil:
	case entry == nil:
		p.indexes[nil] = search.NewIndex(builtinNamespace, "", p.builtins.opened.Tools)
	default:
		tools, err := entry.ToolsWithText()
		if err != nil {
			return nil, err
		}
		p.indexes[entry] = search.NewIndex(entry.Config.Namespace, entry.Title, tools)
	}
	return p.indexes[entry], nil
}

// showsAny reports whether a caller may know of a source.
func (v *view) showsAny(caller Caller, namespace string) bool {
	if v.hidesNothing(caller) {
		return true
	}
	opened, _ := v.open(namespace) // what can't be judged stays hidden
	return opened != nil && slices.ContainsFunc(opened.Tools, func(tool sources.Tool) bool { return v.shows(caller, namespace, &tool) })
}
