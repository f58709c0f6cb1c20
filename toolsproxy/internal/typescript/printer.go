// Package typescript shows a source's schemas as TypeScript.
//
// There are three sizes: a [Signature] of one line for a search hit, the types
// of tools [Together] within a budget for an agent, and whole [Declarations] for an
// editor. Named types are printed once and referred to by name, so cycles cost
// nothing, and a type is resolved only when there is room to show it.
//
// A document's text only ever lands in a string literal or a comment that it can't end.
package typescript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// A view is the direction in which a value travels.
type view uint8

const (
	sent     view = 1 << iota // leaves out what is read-only
	received                  // leaves out what is write-only
	either   = sent | received
)

// A detail says how much of a type is shown.
type detail struct {
	depth    int // levels of objects
	docDepth int // levels that have comments
	doc      int // length of a comment
	members  int // optional properties of an object, and alternatives
	enum     int // values of an enum
}

const (
	unknownType = "unknown"
	cutObject   = "{ /* … */ }"
	unlimited   = 1 << 30
)

// A printer prints one type, and notes the names that it mentions.
type printer struct {
	resolve Resolver
	view    view
	detail
	prefix string // of every name
	inline bool   // small named types

	named []string
	cut   bool // something without a name was left out
}

// A place is the printer's position within a type.
type place struct {
	depth int
	// alias is the name being declared, until an object or array is entered.
	alias   string
	inAllOf bool
	// parent is the schema whose AllOf or OneOf this is a part of.
	parent *parent
}

// A parent is a schema with parts, to which its required names also apply.
type parent struct {
	schema *sources.Schema
	outer  *parent
}

// An expr is a type's text, with what is needed to decide on parentheses.
type expr struct {
	terms          []string // of a union
	isIntersection bool     // the only term is an intersection
}

func single(text string) expr { return expr{terms: []string{text}} }

func (e expr) String() string {
	if len(e.terms) == 0 {
		return unknownType
	}
	return strings.Join(e.terms, " | ")
}

func (e *expr) add(terms ...string) {
	for _, term := range terms {
		if len(e.terms) > maxParts || !slices.Contains(e.terms, term) {
			e.terms = append(e.terms, term)
		}
	}
}

func (p *printer) declare(name, alias string, s *sources.Schema) string {
	return "type " + name + " = " + p.expr(s, place{alias: alias}).String() + ";\n"
}

// expr gives no terms for a schema that allows anything.
func (p *printer) expr(s *sources.Schema, at place) expr {
	if s == nil {
		return expr{}
	}
	var e expr
	if s = p.maybeInlined(s); s.Ref != "" {
		e = p.ref(s.Ref, at)
	} else {
		e = p.intersection(s, at)
	}
	if s.Nullable && len(e.terms) > 0 {
		e.add("null")
	}
	return e
}

func (p *printer) maybeInlined(s *sources.Schema) *sources.Schema {
	if p.inline {
		return inlined(p.resolve, s)
	}
	return s
}

func (p *printer) ref(name string, at place) expr {
	if at.alias != "" && leadsTo(p.resolve, &sources.Schema{Ref: name}, at.alias, at.inAllOf) {
		// A subtype that its own base lists as an alternative still has the base's properties.
		if base := lookUp(p.resolve, name); at.inAllOf && base != nil && len(base.Properties) > 0 {
			return single(p.object(base, at))
		}
		return expr{}
	}
	p.named = append(p.named, name)
	return single(p.prefix + typeName(name))
}

func (p *printer) intersection(s *sources.Schema, at place) expr {
	if len(s.AllOf)+len(s.OneOf) == 0 {
		return p.own(s, at)
	}
	inner := at
	inner.parent = &parent{s, at.parent}
	base := inner
	base.inAllOf = true
	var factors []expr
	for _, part := range s.AllOf {
		factors = append(factors, p.expr(part, base))
	}
	factors = append(factors, p.union(s.OneOf, inner))
	factors = slices.DeleteFunc(factors, func(e expr) bool { return len(e.terms) == 0 })
	// A bare type beside the parts says nothing that they don't.
	if len(factors) == 0 || len(s.Properties)+len(s.Enum) > 0 || s.Items != nil || len(p.undeclared(s, at)) > 0 {
		if own := p.own(s, at); len(own.terms) > 0 {
			factors = append(factors, own)
		}
	}
	return intersect(factors)
}

func intersect(factors []expr) expr {
	switch len(factors) {
	case 0:
		return expr{}
	case 1:
		return factors[0]
	}
	texts := make([]string, len(factors))
	for i, factor := range factors {
		texts[i] = factor.String()
		if len(factor.terms) > 1 {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	return expr{terms: []string{strings.Join(slices.Compact(texts), " & ")}, isIntersection: true}
}

func (p *printer) union(alternatives []*sources.Schema, at place) (e expr) {
	for i, alternative := range alternatives {
		if i >= p.members {
			p.cut = true
			e.add(fmt.Sprintf("unknown /* %d more */", len(alternatives)-i))
			break
		}
		switch one := p.expr(alternative, at); {
		case len(one.terms) > 0:
			e.add(one.terms...)
			e.isIntersection = e.isIntersection || one.isIntersection
		case alternative != nil && alternative.Nullable:
			e.add("null")
		default:
			e.add(unknownType)
		}
	}
	if len(e.terms) == 1 && e.terms[0] == unknownType {
		return expr{}
	}
	return e
}

// own prints what a schema says itself, apart from AllOf and OneOf.
func (p *printer) own(s *sources.Schema, at place) (e expr) {
	if values := literals(s, p.enum); len(values) > 0 {
		if more := len(s.Enum) - p.enum; more > 0 {
			values = append(values, fmt.Sprintf("%s /* %d more */", typeOfLiteral(values[0]), more))
		}
		e.add(values...)
		return e
	}
	for _, name := range typesOf(s) {
		switch name {
		case "object":
			e.add(p.object(s, at))
		case "array":
			e.add(arrayOf(p.expr(s.Items, place{depth: at.depth})))
		case "bytes":
			e.add("Blob")
			if p.view == sent {
				e.add("Uint8Array", "string")
			}
		default:
			e.add(primitive(name))
		}
	}
	return e
}

func primitive(name string) string {
	switch name {
	case "string", "number", "boolean", "null":
		return name
	case "integer":
		return "number"
	}
	return unknownType
}

func arrayOf(item expr) string {
	if len(item.terms) > 1 || item.isIntersection {
		return "(" + item.String() + ")[]"
	}
	return item.String() + "[]"
}

// literals gives an enum's first values, or none if one of them has no literal type.
func literals(s *sources.Schema, limit int) (texts []string) {
	for _, raw := range s.Enum[:min(len(s.Enum), limit)] {
		text, ok := literal(raw)
		if !ok {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}

func literal(raw []byte) (string, bool) {
	value, err := sources.ParseValue(raw)
	if err != nil || value.Kind == sources.Array || value.Kind == sources.Object {
		return "", false
	}
	return javaScript(value), true
}

func typeOfLiteral(literal string) string {
	if literal[0] == '"' {
		return "string"
	}
	return "number"
}
