package typescript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

const (
	// signatureLimit is the length past which required ones lose their types, and then their place.
	signatureLimit = 260
	// leastOptional arguments are shown past the aim, so that a long id doesn't crowd them all out.
	leastOptional    = 3
	maxShortType     = 50
	maxShortTypeWork = 40
	maxNote          = 130
	ellipsis         = "…"
)

// Room is how long a signature may get by its optional arguments.
type Room int

// The sizes of a signature.
const (
	Usual  Room = iota
	Wide        // for the hit that a script will most likely be written from
	Narrow      // for one that is only an alternative
)

// signatureAims are the lengths up to which optional arguments are added.
var signatureAims = [...]int{Usual: 190, Wide: 380, Narrow: 130}

// An argument is one name in a signature.
type argument struct {
	name     string
	schema   *sources.Schema
	required bool
	text     string // with its type; empty while it isn't shown
}

// A signature is a call's arguments, with the body's fields listed.
type signature struct {
	resolve        Resolver
	params, fields []argument
	bodyRequired   bool
	otherBodies    bool // the fields are those of the first alternative
	work           int
	room           Room
}

// Signature gives one line that is enough for a simple call: every required
// argument, as many optional ones as fit, those of most interest first, and the sort of result.
func Signature(id string, d *sources.Description, resolve Resolver, interest Interest) string {
	s := newSignature(d.Input, resolve)
	s.room = interest.Room
	start, end := callee(id)+"(", "): "
	if onlyObserved(d, resolve) {
		end += s.result(&sources.Description{Output: d.Observed}) + " /* observed */"
	} else if end += s.result(d); d.Observed != nil {
		if against := compare(d, resolve).against; len(against) > 0 {
			end += " /* but observed " + Brief(against[0], maxShortType) + " */"
		}
	}
	if d.Pages {
		end += " // one page" // or a model takes it for the whole list
	}
	line := func() string { return start + s.String() + end }

	required := choose(true, s.params, s.fields)
	required = required[:min(len(required), maxShortTypeWork)]
	for _, arg := range required {
		arg.text = s.withType(arg)
	}
	for i := len(required) - 1; i >= 0 && len(line()) > s.limit(); i-- {
		required[i].text = key(required[i].name)
	}
	for i := len(required) - 1; i >= 0 && s.length() > s.limit(); i-- {
		required[i].text = ""
	}
	optional, length := choose(false, s.fields, s.params), len(line())
	if !s.fill(optional, length, false) {
		interest.sort(optional, id, d, resolve)
		s.fill(optional, length, true)
	}
	return line()
}

func (s *signature) limit() int { return max(signatureLimit, signatureAims[s.room]) }

// fill shows optional arguments while there is room, and says whether all had it.
// When terse, it leaves out the commonest type.
func (s *signature) fill(optional []*argument, length int, terse bool) bool {
	for _, arg := range optional {
		arg.text = ""
	}
	aim, misses := signatureAims[s.room], 0
	for i, arg := range optional {
		text := s.withType(arg)
		if terse {
			text = strings.TrimSuffix(text, ": string")
		}
		if longer := length + len(text) + len(", "); longer <= aim || longer <= s.limit() && i < leastOptional {
			arg.text, length = text, longer
		} else if misses++; !terse || misses > 1 { // after one long type, a short one may still fit
			break
		}
	}
	return misses == 0
}

// choose returns the required arguments, or the optional ones that aren't deprecated.
func choose(required bool, lists ...[]argument) (chosen []*argument) {
	for _, list := range lists {
		for i, arg := range list {
			if arg.required == required && (required || !isDeprecated(arg.schema)) {
				chosen = append(chosen, &list[i])
			}
		}
	}
	return chosen
}

func newSignature(input *sources.Schema, resolve Resolver) *signature {
	s := &signature{resolve: resolve}
	s.params, _ = s.arguments(input)
	i := slices.IndexFunc(s.params, func(arg argument) bool { return arg.name == bodyName })
	if i < 0 {
		return s
	}
	s.fields, s.otherBodies = s.arguments(s.params[i].schema)
	if len(s.fields) > 0 {
		s.bodyRequired = s.params[i].required
		s.params = slices.Delete(s.params, i, i+1)
	}
	return s
}

func (s *signature) arguments(schema *sources.Schema) (list []argument, others bool) {
	m := merge(s.resolve, schema)
	others = m.mergeFirstChoices()
	list = make([]argument, 0, len(m.merged.Properties))
	for _, property := range m.merged.Properties {
		required := slices.Contains(m.merged.Required, property.Name)
		if isReadOnly(s.resolve, &m.merged, property.Schema) {
			continue
		}
		list = append(list, argument{name: property.Name, schema: property.Schema, required: required})
	}
	return list, others
}

func (s *signature) length() (n int) {
	for _, list := range [][]argument{s.fields, s.params} {
		for _, arg := range list {
			if arg.text != "" {
				n += len(arg.text) + len(", ")
			}
		}
	}
	return n
}

func (s *signature) String() string {
	if len(s.fields) == 0 {
		if len(s.params) == 0 {
			return ""
		}
		return braces(s.params, "")
	}
	body := bodyName + "?: "
	if s.bodyRequired {
		body = bodyName + ": "
	}
	body += braces(s.fields, "")
	if s.otherBodies {
		body += " | " + ellipsis
	}
	return braces(s.params, body)
}

func braces(list []argument, body string) string {
	var required, optional []string
	hidden := false
	for _, arg := range list {
		switch {
		case arg.text == "":
			hidden = true
		case arg.required:
			required = append(required, arg.text)
		default:
			optional = append(optional, arg.text)
		}
	}
	if body != "" {
		required = append(required, body)
	}
	if hidden {
		optional = append(optional, ellipsis)
	}
	return "{" + strings.Join(append(required, optional...), ", ") + "}"
}

func (s *signature) withType(arg *argument) string {
	s.work = 0
	text := s.shortType(arg.schema).String()
	if text == "string" && isBase64(inlined(s.resolve, arg.schema)) {
		text += " /* base64 */" // or a model sends plain text
	}
	if s.room == Wide {
		text = s.explain(arg, text)
	}
	if arg.required {
		return key(arg.name) + ": " + text
	}
	return key(arg.name) + "?: " + text
}

// explain makes up for a type that says too little to write a call from: it names all the
// fields of a required object, or else adds the start of the description.
func (s *signature) explain(arg *argument, text string) string {
	item, isList := strings.CutSuffix(text, "[]")
	if item != unknownType && (!arg.required || item != "object" && !strings.HasPrefix(item, "{")) || arg.schema == nil {
		return text
	}
	schema := arg.schema
	if isList {
		schema = merge(s.resolve, schema).merged.Items
	}
	fields, others := s.arguments(schema)
	if len(fields) == 0 || others {
		if note := Brief(cmp.Or(arg.schema.Description, inlined(s.resolve, arg.schema).Description), maxNote); note != "" {
			text += " " + comment(note)
		}
		return text
	}
	length := 0
	for _, field := range slices.Concat(choose(true, fields), choose(false, fields)) {
		if length += len(field.name) + len("?, "); length > maxNote {
			break
		}
		if field.text = key(field.name); !field.required {
			field.text += "?"
		}
		if short := s.shortType(field.schema).String(); short != "string" {
			field.text, length = field.text+": "+short, length+len(short)
		} else if isBase64(field.schema) {
			field.text += " /* base64 */"
		}
	}
	return braces(fields, "") + text[len(item):]
}
