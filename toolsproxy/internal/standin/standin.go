// Package standin makes up the answers of a plan's writes, and finds them again in what the script does next.
//
// A made-up string says what it is: "⟦the id from call 3⟧". A made-up number must stay a
// number, so it has 15 digits that no real one is likely to have, and that name its call and its place.
package standin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/sources"
)

const (
	// A shape has so many values, so deep. The rest of it may be anything.
	maxValues, maxDepth = 2000, 4

	numberForm = "7391%05d%04d50" // the call and the place; the last two digits leave room for small sums
)

var (
	numbers = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+`) })
	// marks also finds a string that was changed or encoded, as long as one of its brackets is left.
	marks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)[⟦⟧]|%E2%9F%A[67]`) })
)

// A Plan holds the stand-ins of one run. It is safe for concurrent use, and its zero value is ready.
type Plan struct {
	mu     sync.Mutex        // guards what follows
	names  map[string]string // the places of the numbers, by their digits
	calls  map[int]bool      // those that have stand-ins
	writes map[string]int    // the first write to each source
	// The plan is sure up to this call, for that reason. The reason is empty while all is sure.
	sureUpTo int
	reason   string
}

// Make returns the JSON shape of the answer to a call. A nil schema may be anything.
func (p *Plan) Make(call int, schema *sources.Schema, resolve func(string) *sources.Schema) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.names == nil {
		p.names, p.calls = map[string]string{}, map[int]bool{}
	}
	p.calls[call%100_000] = true
	m := maker{call: call, resolve: resolve, names: p.names}
	return m.value(schema, "", 0).JSON()
}

type maker struct {
	call, made int
	resolve    func(string) *sources.Schema
	names      map[string]string
}

func label(path string, call int) string {
	return fmt.Sprintf("⟦the %s from call %d⟧", cmp.Or(strings.TrimPrefix(path, "."), "answer"), call)
}

func (m *maker) value(schema *sources.Schema, path string, depth int) sources.Value {
	anything := sources.Value{Kind: sources.Object, Members: []sources.Member{{Name: "⟦"}}}
	var shape sources.Schema
	m.made++
	if m.made > maxValues || !m.merge(&shape, schema, 0) {
		return anything
	}
	switch kinds := slices.Compact(shape.Types); {
	case len(shape.Properties) > 0 && depth < maxDepth:
		object := sources.Value{Kind: sources.Object}
		for _, property := range shape.Properties {
			if _, twice := object.Get(property.Name); !twice && len(object.Members) < maxValues {
				object.Members = append(object.Members, sources.Member{Name: property.Name, Value: m.value(property.Schema, path+"."+property.Name, depth+1)})
			}
		}
		return object
	case len(kinds) != 1:
	case kinds[0] == "array" && depth < maxDepth:
		return sources.Value{Kind: sources.Array, Items: []sources.Value{m.value(shape.Items, path+"[0]", depth+1)}}
	case kinds[0] == "string":
		return sources.Value{Kind: sources.String, Text: label(path, m.call)}
	case kinds[0] == "boolean":
		return sources.Value{Kind: sources.Bool, Text: "true"}
	case kinds[0] == "integer", kinds[0] == "number":
		digits := fmt.Sprintf(numberForm, m.call%100_000, m.made)
		m.names[digits] = label(path, m.call)
		return sources.Value{Kind: sources.Number, Text: digits}
	}
	return anything
}

// merge adds a schema and its parts to shape. It reports false if that has alternatives, or isn't known.
func (m *maker) merge(shape, schema *sources.Schema, nesting int) bool {
	const maxNesting = 8
	switch {
	case schema == nil, nesting > maxNesting, len(schema.OneOf) > 1:
		return false
	case schema.Ref != "":
		return m.merge(shape, m.resolve(schema.Ref), nesting+1)
	}
	shape.Types, shape.Items, shape.Properties = append(shape.Types, schema.Types...), cmp.Or(shape.Items, schema.Items), append(shape.Properties, schema.Properties...)
	return !slices.ContainsFunc(slices.Concat(schema.AllOf, schema.OneOf), func(part *sources.Schema) bool { return !m.merge(shape, part, nesting+1) })
}

// In reports whether text, or JSON, holds a stand-in or a piece of one.
func (p *Plan) In(text []byte) bool {
	return marks().Match(text) || p.Spell(string(text)) != string(text)
}

// Is reports whether a value is one stand-in, which fits whatever type is wanted.
func Is(v sources.Value) bool {
	return v.Kind == sources.String && strings.HasPrefix(v.Text, "⟦") && strings.HasSuffix(v.Text, "⟧")
}

// Spell replaces the made-up numbers in a text with what they stand for.
func (p *Plan) Spell(text string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return numbers().ReplaceAllStringFunc(text, func(digits string) string {
		if len(digits) != 15 || !strings.HasPrefix(digits, "7391") {
			return digits
		}
		call, _ := strconv.Atoi(digits[4:9]) // they are digits
		if !p.calls[call] {
			return digits
		}
		return cmp.Or(p.names[digits], label("number worked out", call))
	})
}

// SpellJSON is [Plan.Spell] for JSON, in which such a number becomes a string.
func (p *Plan) SpellJSON(data []byte) []byte {
	if !p.In(data) {
		return data
	}
	value, err := sources.ParseValue(data)
	if err != nil {
		return data
	}
	var spell func(v *sources.Value)
	spell = func(v *sources.Value) {
		if text := p.Spell(v.Text); text != v.Text {
			v.Kind, v.Text = sources.String, text
		}
		for i := range v.Items {
			spell(&v.Items[i])
		}
		for i := range v.Members {
			spell(&v.Members[i].Value)
		}
	}
	spell(&value)
	return value.JSON()
}

// Used notes that the script looked into a stand-in after so many calls.
func (p *Plan) Used(which string, calls int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.doubt(calls, "the script used "+which+", whose real value isn't known")
}

// Called notes a write that wasn't made, or a read that was, and that doesn't show those writes.
func (p *Plan) Called(call int, source, tool string, write bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch first := p.writes[source]; {
	case write && p.writes == nil:
		p.writes = map[string]int{source: call}
	case write && (first == 0 || call < first):
		p.writes[source] = call
	case !write && first != 0 && first < call:
		p.doubt(call, tool+" read what the writes before it may have changed")
	}
}

func (p *Plan) doubt(after int, reason string) {
	if p.reason == "" || after < p.sureUpTo {
		p.sureUpTo, p.reason = after, reason
	}
}

// Doubt returns the last call that a real run would make as well, and why no more is certain. If all is, the reason is empty.
func (p *Plan) Doubt() (sureUpTo int, reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sureUpTo, p.reason
}
