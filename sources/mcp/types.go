package mcp

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/jsonschema"
)

// A typeTable converts a source's schemas as they are needed. Each of a tool's
// schemas is a document of its own, so its types are named after the tool.
type typeTable struct {
	mu           sync.Mutex
	descriptions map[string]*sources.Description // by the tool's name
	types        map[string]func() *sources.Schema
	names        ident.Set
}

// A scope is one schema, in which $refs resolve.
type scope struct {
	table  *typeTable
	root   jsontext.Value
	prefix string
	named  map[string]string // by $ref
}

func (t *typeTable) describe(tool sources.Tool, d *definition) *sources.Description {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.descriptions[tool.Name]; known != nil {
		return known
	}
	if t.descriptions == nil {
		t.descriptions, t.types, t.names = map[string]*sources.Description{}, map[string]func() *sources.Schema{}, ident.Set{}
	}
	input := &scope{table: t, root: d.InputSchema, prefix: tool.Name, named: map[string]string{}}
	description := &sources.Description{Text: cmp.Or(d.Description, d.Title), Input: input.arguments()}
	if d.OutputSchema.Kind() == '{' {
		output := &scope{table: t, root: d.OutputSchema, prefix: tool.Name + " result", named: map[string]string{}}
		description.Output = jsonschema.Convert(d.OutputSchema, output.typeName)
	}
	t.descriptions[tool.Name] = description
	return description
}

func (t *typeTable) find(name string) *sources.Schema {
	t.mu.Lock()
	defer t.mu.Unlock()
	if convert := t.types[name]; convert != nil {
		return convert()
	}
	return nil
}

// arguments refuses a name that the tool doesn't declare, unless it says that it
// takes others. Most servers would ignore a misspelt filter and act on everything.
func (s *scope) arguments() *sources.Schema {
	type keywords struct {
		Ref        string         `json:"$ref"`
		Additional jsontext.Value `json:"additionalProperties"`
		Patterns   jsontext.Value `json:"patternProperties"`
	}
	raw, top := s.root, keywords{}
	_ = decode(raw, &top) // what can't be read stays open
	if target := s.resolve(top.Ref); target != nil {
		raw, top = target, keywords{}
		_ = decode(raw, &top)
	}
	input := *jsonschema.Convert(raw, s.typeName)
	input.Types, input.Nullable = []string{"object"}, false
	complete := top.Patterns == nil && input.AllOf == nil && input.OneOf == nil && input.Ref == ""
	input.Closed = complete && (top.Additional.Kind() == 'f' || top.Additional == nil && len(input.Properties) > 0)
	return &input
}

func (s *scope) typeName(ref string) string {
	if name, known := s.named[ref]; known {
		return name
	}
	target := s.resolve(ref)
	if target == nil {
		s.named[ref] = ""
		return ""
	}
	name := s.table.names.Claim(ident.Pascal(s.prefix + " " + ref[strings.LastIndex(ref, "/")+1:]))
	s.named[ref] = name
	s.table.types[name] = sync.OnceValue(func() *sources.Schema { return jsonschema.Convert(target, s.typeName) })
	return name
}

// resolve follows a $ref within the schema. It fetches nothing.
func (s *scope) resolve(ref string) jsontext.Value {
	fragment, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	at := s.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		var members map[string]jsontext.Value
		var items []jsontext.Value
		if i, err := strconv.Atoi(token); err == nil && decode(at, &items) == nil && i >= 0 && i < len(items) {
			at = items[i]
		} else if decode(at, &members) == nil {
			at = members[token]
		} else {
			return nil
		}
	}
	return at
}
