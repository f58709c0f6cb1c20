package typescript

import (
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

const (
	// outputBudget keeps a result's types short even where there is room: an
	// agent sees the result itself soon enough, and can ask for more by name.
	outputBudget = 5000
	// noteBudget is kept for the closing notes on what was cut.
	noteBudget = 500
	maxExample = 1000
	maxNoted   = 600 // of where answers differ from the document
)

// inputDetails go from full to bare. Comments are given up before structure is.
var inputDetails = []detail{
	{depth: 12, docDepth: 12, doc: 200, members: unlimited, enum: 60},
	{depth: 12, docDepth: 3, doc: 100, members: unlimited, enum: 30},
	{depth: 12, docDepth: 2, doc: 80, members: unlimited, enum: 16},
	{depth: 12, members: unlimited, enum: 12},
	{depth: 4, members: 200, enum: 8},
	{depth: 3, members: 200, enum: 8},
	{depth: 2, members: 100, enum: 4},
	{depth: 2, members: 15, enum: 3},
	{depth: 1, members: 5, enum: 2},
}

var outputDetails = []detail{
	{depth: 8, docDepth: 1, doc: 60, members: unlimited, enum: 12},
	{depth: 8, members: unlimited, enum: 12},
	{depth: 3, members: 200, enum: 6},
	{depth: 2, members: 200, enum: 6},
	{depth: 1, members: 150, enum: 4},
	{depth: 1, members: 20, enum: 2},
}

// A listing collects declarations until its budget is spent.
type listing struct {
	namespace string
	resolve   Resolver
	bytesLeft int
	text      strings.Builder

	seen    map[string]bool // by this listing
	shared  *shared
	waiting []string // mentioned and not yet shown, nearest first
	left    []string // not shown, or not in full
	cut     bool     // something without a name was left out
}

// showInput starts a tool's listing: an example call, the input and the types that it names.
// It keeps some room for the output.
func (p *listing) showInput(s Subject, details []detail) {
	p.write(heading(s.ID, s.Tool, s.Asks))
	if call := "// Example: await " + callee(s.ID) + "(" + javaScript(Example(s.Tool, p.resolve)) + ")\n"; len(call) <= min(maxExample, p.bytesLeft/3) {
		p.write(call)
	}
	forOutput := p.bytesLeft / 8
	p.bytesLeft -= forOutput
	p.show("Input", "", p.openBody(s.Tool.Input), sent, details, p.bytesLeft)
	p.showWaiting(either, inputDetails[1:4])
	p.bytesLeft += forOutput
}

// showOutput declares a tool's output, and the first type that it names.
func (p *listing) showOutput(d *sources.Description, details []detail) {
	output := d.Output
	p.bytesLeft = min(p.bytesLeft, outputBudget)
	if onlyObserved(d, p.resolve) {
		output = d.Observed
		p.write("// Observed in answers, and not declared, so other answers may differ.\n")
	} else {
		p.write(compare(d, p.resolve).note(min(maxNoted, p.bytesLeft/3)))
	}
	if !p.show("Output", "", output, received, details, p.bytesLeft) {
		p.write("type Output = unknown;\n")
	}
	if len(p.waiting) > 0 && !p.showNamed(p.next(), received, details) {
		p.leaveWaiting()
	}
}

// showType starts the listing of a named type.
func (p *listing) showType(name string) {
	schema := lookUp(p.resolve, name)
	if text := Brief(schema.Description, min(inputDetails[0].doc, p.bytesLeft/4)); text != "" {
		p.write(comment(text) + "\n")
	}
	p.show(typeName(name), name, schema, either, append([]detail{fullDetail}, inputDetails...), p.bytesLeft)
}

func heading(id string, d *sources.Description, asks bool) string {
	text := "// " + callee(id) + "(args: Input): Promise<Output>\n"
	if asks {
		text += "// It asks a person for approval.\n"
	} else {
		text += "// It needs no approval.\n"
	}
	if d.Pages {
		text += "// It pages: a second argument {all: true, maxItems?: number} gives the items of every page in one array.\n"
	}
	if d.Selects {
		text += "// A second argument {select: \"id name owner { id }\"} picks the fields of the result.\n"
	}
	return text
}

// openBody puts a named body in its name's place, so that it is shown as it is
// sent, and is cut last, even if the result has the same type.
func (p *listing) openBody(input *sources.Schema) *sources.Schema {
	if input == nil {
		return &sources.Schema{Types: []string{"object"}, Closed: true}
	}
	i := indexOf(input.Properties, bodyName)
	if i < 0 || input.Properties[i].Schema == nil || input.Properties[i].Schema.Ref == "" {
		return input
	}
	maybeInlined, body := *input, input.Properties[i].Schema
	maybeInlined.Properties = slices.Clone(input.Properties)
	maybeInlined.Properties[i].Schema = &sources.Schema{
		AllOf:       []*sources.Schema{lookUp(p.resolve, body.Ref)},
		Description: body.Description,
		Nullable:    body.Nullable,
	}
	return &maybeInlined
}

func (p *listing) write(text string) {
	p.text.WriteString(text)
	p.bytesLeft -= len(text)
}

// show declares a type in the fullest detail that fits the room, if any does.
func (p *listing) show(name, alias string, s *sources.Schema, v view, details []detail, bytesLeft int) bool {
	for _, level := range details {
		out := printer{resolve: p.resolve, view: v, detail: level, inline: true}
		text := out.declare(name, alias, s)
		if len(text) > bytesLeft {
			continue
		}
		p.write(text)
		p.cut = p.cut || out.cut
		for _, named := range out.named {
			if !p.seen[named] && !p.shared.declared[named] {
				p.seen[named] = true
				p.waiting = append(p.waiting, named)
			}
		}
		return true
	}
	p.cut = p.cut || alias == ""
	return false
}

func (p *listing) next() string {
	name := p.waiting[0]
	p.waiting = p.waiting[1:]
	return name
}

func (p *listing) showNamed(name string, v view, details []detail) bool {
	if p.shared.declared[name] {
		return true
	}
	cut := p.cut
	p.cut = false
	shown := p.show(typeName(name), name, lookUp(p.resolve, name), v, details, p.bytesLeft)
	if !shown || p.cut {
		p.left = append(p.left, name)
	}
	p.shared.declared[name] = shown
	p.shared.whole[name] = shown && !p.cut
	p.cut = cut
	return shown
}

// showWaiting declares the types that were mentioned. It goes breadth first, so the deepest types are the ones left out.
// It gives up after a few that don't fit, since each has to be read to be measured.
func (p *listing) showWaiting(v view, details []detail) {
	for misses := 0; len(p.waiting) > 0 && misses < 2; {
		if len(p.waiting) > p.bytesLeft/400 {
			details = details[len(details)-1:]
		}
		if !p.showNamed(p.next(), v, details) {
			misses++
		}
	}
	p.leaveWaiting()
}

func (p *listing) leaveWaiting() {
	p.left = append(p.left, p.waiting...)
	p.waiting = nil
}

// These start the closing notes.
const (
	cutPartsNote = "// Parts were cut."
	cutTypesNote = "// Cut types can be had by name:"
)

// finish says how to get what was cut.
func (p *listing) finish(budget int) string {
	text := p.text.String()
	if p.cut {
		text += cutPartsNote + " search({source: " + quote(p.namespace) + ", code}) reads the document itself.\n"
	}
	p.left = slices.DeleteFunc(p.left, func(name string) bool { return p.shared.whole[name] || p.shared.noted[name] })
	for _, name := range p.left {
		p.shared.noted[name] = true
	}
	if len(p.left) > 0 {
		text += p.noteLeft(min(budget-len(text), noteBudget))
	}
	if len(text) > budget {
		return text[:strings.LastIndexByte(text[:max(budget, 0)], '\n')+1]
	}
	return text
}

func (p *listing) noteLeft(bytesLeft int) string {
	const start, more, end = cutTypesNote + " search({ids: [", ", …", "]})\n"
	list := quote(p.namespace + "." + typeName(p.left[0]))
	for _, name := range p.left[1:] {
		longer := list + ", " + quote(p.namespace+"."+typeName(name))
		if len(start+more+end)+len(longer) > bytesLeft {
			return start + list + more + end
		}
		list = longer
	}
	return start + list + end
}
