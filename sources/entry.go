package sources

import (
	"crypto/rand"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The stored parts of a source. They are apart so that a call reads only the
// tools, and a search never reads the document.
const (
	partTools    = "tools"
	partText     = "text"
	partDocument = "document"
	partIndex    = "index"
	partNotes    = "notes"
)

// Notes are what loading a source had to say.
type Notes struct {
	Skipped  []Skipped `json:"skipped"`
	Warnings []string  `json:"warnings"`
}

// setContent fills in the record from content, and returns the parts to store.
func (r *Record) setContent(content *Content) (map[string][]byte, error) {
	tools, texts := slices.Clone(content.Tools), make([]Text, len(content.Tools))
	for i := range tools {
		texts[i], tools[i].Text = tools[i].Text, Text{}
	}
	parts := map[string][]byte{partDocument: content.Document, partIndex: content.Index}
	for name, value := range map[string]any{partTools: tools, partText: texts, partNotes: Notes{content.Skipped, content.Warnings}} {
		var err error
		if parts[name], err = json.Marshal(value, jsontext.AllowInvalidUTF8(true)); err != nil {
			return nil, err
		}
	}
	r.Title, r.Tools, r.Origins, r.Schemes = content.Title, len(tools), content.Origins, content.Schemes
	r.ContentID, r.Sizes = rand.Text(), map[string]int64{}
	for name, data := range parts {
		r.Sizes[name] = int64(len(data))
	}
	return parts, nil
}

// An Entry is one source in a [Snapshot].
type Entry struct {
	Record
	catalog *Catalog

	mu     sync.Mutex // guards opened
	opened *Opened
}

// Opened is a source that is ready for calls.
//
// Deprecated: for use inside dotcall only.
type Opened struct {
	Source
	Tools  []Tool // without their Text
	byName map[string]int
}

// NewOpened pairs a source with its tools.
//
// Deprecated: for use inside dotcall only.
func NewOpened(source Source, tools []Tool) *Opened {
	opened := &Opened{Source: source, Tools: tools, byName: make(map[string]int, len(tools))}
	for i := range tools {
		opened.byName[tools[i].Name] = i
		if tools[i].Readable != "" {
			opened.byName[tools[i].Readable] = i
		}
	}
	return opened
}

// Tool finds a tool by its exact name, or its readable one.
func (o *Opened) Tool(name string) (Tool, bool) {
	if i, ok := o.byName[name]; ok {
		return o.Tools[i], true
	}
	return Tool{}, false
}

// AwaitsLogin reports whether the source was stored before it could be loaded.
func (e *Entry) AwaitsLogin() bool { return e.Sizes[partDocument] == 0 }

// Open reads the source's tools, once.
func (e *Entry) Open() (*Opened, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.opened != nil {
		return e.opened, nil
	}
	namespace, kind := e.Config.Namespace, e.catalog.Kind(e.Config.Kind)
	if kind == nil {
		return nil, Errorf(SourceError, "the source %s is of the kind %q, which this dotcall doesn't have. Upgrade dotcall", namespace, e.Config.Kind)
	}
	if e.AwaitsLogin() {
		return NewOpened(unloaded{}, nil), nil
	}
	tools := make([]Tool, 0, e.Tools)
	if err := e.decode(partTools, &tools); err != nil {
		return nil, err
	}
	source, err := kind.Open(e.openInput(e.Config, e.catalog.opts.Link(e.Record), tools))
	if err != nil {
		return nil, err
	}
	e.opened = NewOpened(source, tools)
	return e.opened, nil
}

func (e *Entry) openInput(config Config, link Link, tools []Tool) OpenInput {
	return OpenInput{
		Config: config, Link: link, Tools: tools, Document: e.part(partDocument), Index: e.part(partIndex),
		Reload: func() { e.catalog.opts.Reload(config.Namespace) },
	}
}

// ToolsWithText reads the tools with all that search needs. They aren't kept.
func (e *Entry) ToolsWithText() ([]Tool, error) {
	opened, err := e.Open()
	if err != nil {
		return nil, err
	}
	var texts []Text
	if err := e.decode(partText, &texts); err != nil {
		return nil, err
	}
	tools := slices.Clone(opened.Tools)
	for i := range min(len(tools), len(texts)) {
		tools[i].Text = texts[i]
	}
	return tools, nil
}

// Notes reads what loading the source had to say.
func (e *Entry) Notes() (notes Notes, err error) {
	err = e.decode(partNotes, &notes)
	return notes, err
}

// Document reads the whole stored document.
func (e *Entry) Document() ([]byte, error) { return e.read(partDocument) }

// Index reads the whole stored index.
func (e *Entry) Index() ([]byte, error) { return e.read(partIndex) }

func (e *Entry) part(name string) *io.SectionReader {
	return io.NewSectionReader(e.catalog.opts.Store.Part(e.ContentID, name), 0, e.Sizes[name])
}

func (e *Entry) read(name string) ([]byte, error) {
	data := make([]byte, e.Sizes[name])
	if _, err := io.ReadFull(e.part(name), data); err != nil {
		return nil, e.unreadable(err)
	}
	return data, nil
}

func (e *Entry) decode(name string, into any) error {
	data, err := e.read(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return e.unreadable(err)
	}
	return nil
}

func (e *Entry) unreadable(err error) error {
	return Errorf(SourceError, "the stored source %s can't be read: %v. Try again, and if it lasts, add the source again", e.Config.Namespace, err)
}

// unloaded is a source that waits for a login before it can be loaded. It has no tools.
type unloaded struct{ Source }

func (unloaded) Type(string) *Schema { return nil }
