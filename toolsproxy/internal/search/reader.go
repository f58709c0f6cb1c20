package search

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources"
)

const (
	maxText   = 1000 // bytes read of any one text
	maxTitle  = 120
	maxParams = 60
)

// A reader turns operations into terms.
type reader struct {
	lex   *lexicon
	words map[string]word // by spelling, since most words come again and again
	ids   map[string]int32
	terms []readTerm
	uses  [][]use // by operation

	current []use
	scratch []word
}

type readTerm struct {
	text  string
	tools int32
	// seenIn and at find the term's use in the current operation.
	seenIn, at int
}

type word struct {
	term   int32
	role   role
	verb   verb
	plural bool
}

// A use is one term in one operation.
type use struct {
	term                  int32
	strength, title, path float32
	marks                 mark
}

func newReader() *reader {
	return &reader{lex: theLexicon(), words: map[string]word{}, ids: map[string]int32{}}
}

// split gives a text's words, which last until the next call.
func (r *reader) split(text string) []word {
	r.scratch = r.scratch[:0]
	eachWord(text[:min(len(text), maxText)], func(spelling string) {
		w, ok := r.words[spelling]
		if !ok {
			w = r.learn(spelling)
			r.words[spelling] = w
		}
		r.scratch = append(r.scratch, w)
	})
	return r.scratch
}

func (r *reader) learn(spelling string) word {
	folded := fold(spelling)
	text := termOf(folded)
	return word{term: r.number(text), role: r.lex.roles[folded], verb: r.lex.verbs[text], plural: isPlural(folded)}
}

func (r *reader) number(text string) int32 {
	id, ok := r.ids[text]
	if !ok {
		id = int32(len(r.terms))
		r.ids[text] = id
		r.terms = append(r.terms, readTerm{text: text})
	}
	return id
}

func (r *reader) note(w word, strength float32) *use {
	t := &r.terms[w.term]
	if tool := len(r.uses) + 1; t.seenIn != tool {
		t.seenIn, t.at = tool, len(r.current)
		t.tools++
		r.current = append(r.current, use{term: w.term})
	}
	u := &r.current[t.at]
	u.strength = max(u.strength, strength)
	return u
}

func (r *reader) noteAll(text string, strength float32) {
	for _, w := range r.split(text) {
		if w.role == content || w.role == vague {
			r.note(w, strength)
		}
	}
}

// noteProse counts a word for a little more each time, up to the strength of a first sentence.
func (r *reader) noteProse(text string) {
	for _, w := range r.split(text) {
		if w.role != content {
			continue
		}
		if u := r.note(w, 0); u.strength < proseStrength {
			u.strength = min(max(textStrength, u.strength+repeatStrength), proseStrength)
		}
	}
}

func (r *reader) read(tool *sources.Tool, sharesSummary bool) traits {
	r.current = r.current[:0]
	lead, rest := firstSentence(withoutLinks(tool.Text.Description))
	group, ownName := splitName(tool)
	title, more := firstSentence(withoutPreamble(withoutLinks(cmp.Or(tool.Summary, lead))))
	if sharesSummary || len(title) > maxTitle || !r.opensWithContent(title) {
		r.noteAll(title, leadStrength)
		title = ownName
	}

	said := r.readTitle(title)
	end := r.readPath(tool)
	r.noteAll(group, nameStrength)
	r.noteAll(ownName, nameStrength)
	for _, tag := range tool.Text.Tags {
		r.noteAll(tag, tagStrength)
	}
	r.noteAll(lead, leadStrength)
	r.noteProse(more)
	r.noteProse(rest)
	for _, param := range tool.Text.Params[:min(len(tool.Text.Params), maxParams)] {
		r.noteAll(param, paramStrength)
	}
	does := actionOf(tool, cmp.Or(said, r.verbIn(ownName)), end)
	r.noteStates(tool.Text.States, does)
	r.uses = append(r.uses, slices.Clone(r.current))

	prior := float32(math.Pow(perSegment, float64(min(end.segments, 12))))
	if tool.Deprecated {
		prior *= deprecated
	}
	return traits{action: does, prior: prior, destroys: does&deleting != 0 || does&writing != 0 && r.nameDestroys(ownName)}
}

// splitName drops the "post" of a name that only repeats its method and path, where it doesn't mean "send".
func splitName(tool *sources.Tool) (group, own string) {
	at := strings.LastIndexByte(tool.Name, '.') + 1
	group, own = tool.Name[:at], tool.Name[at:]
	if rest, ok := strings.CutPrefix(own, "post"); ok && tool.Method == http.MethodPost && rest != "" && rest[0] <= 'Z' {
		own = rest
	}
	return group, own
}

// opensWithContent tells "Creates a refund" from "When you create a refund, …", which is no title.
func (r *reader) opensWithContent(sentence string) bool {
	words := r.split(sentence)
	return len(words) > 0 && words[0].role == content
}

// readTitle notes a title's words, and gives the action of its verb, if it starts with one.
func (r *reader) readTitle(title string) (said action) {
	var head *word
	weight := float32(1)
	words := r.split(title)
	for i, w := range words {
		switch {
		case w.role == linker && head != nil:
			weight = contextWeight
		case w.role == possessive:
			r.note(w, titleStrength)
		case w.role != content && w.role != vague:
		case i == 0 && w.verb.plain:
			said = w.verb.action
			r.note(w, titleStrength).marks |= leadVerb
		default:
			u := r.note(w, titleStrength)
			u.title = max(u.title, weight)
			if i == 0 {
				said = w.verb.action
				u.marks |= leadVerb
			}
			if weight == 1 && (i > 0 || said == 0) {
				head = &words[i]
			}
		}
	}
	if head != nil {
		r.note(*head, titleStrength).marks |= titleHead
	}
	if len(words) > 1 && words[1].role != content {
		r.notePhrasal(r.terms[words[0].term].text, r.terms[words[1].term].text)
	}
	return said
}

// notePhrasal keeps the particle of a title's verb, which is all that tells "Power on" from "Power off".
func (r *reader) notePhrasal(first, second string) {
	if v, ok := r.lex.verbs[first+" "+second]; ok && !v.plain {
		r.note(r.learn(first+second), titleStrength).marks |= leadVerb
	}
}

// An ending is how a path ends.
type ending struct {
	segments     int
	item, plural bool
	verb         action
}

// readPath notes a path's words. A tool that has no path has its name read as one.
func (r *reader) readPath(tool *sources.Tool) (end ending) {
	path := tool.Path
	if path == "" {
		path = tool.Name
	}
	var head *word
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/.:#", r) }) {
		end.segments++
		if end.item = strings.HasPrefix(segment, "{"); end.item {
			r.noteAll(segment, placeholderStrength)
			continue
		}
		words := r.split(segment)
		for i, w := range words {
			if w.role != content && w.role != vague && w.role != possessive {
				continue
			}
			u := r.note(w, pathStrength)
			if w.verb.plain && !w.plural && (i == 0 || i == len(words)-1) {
				end.verb = w.verb.action
				continue
			}
			u.path, head, end.plural, end.verb = 1, &w, w.plural, 0
		}
	}
	if head != nil {
		r.note(*head, pathStrength).marks |= pathHead
	}
	return end
}

func (r *reader) verbIn(name string) action {
	for _, w := range r.split(name) {
		if w.verb.plain && !w.plural {
			return w.verb.action
		}
	}
	return 0
}

// actionOf believes an operation's own verb where its method allows, since many APIs read and delete with POST.
func actionOf(tool *sources.Tool, said action, end ending) action {
	if said == 0 {
		said = end.verb
	}
	switch {
	case tool.Method == http.MethodDelete:
		return deleting
	case said == listing || said == searching:
		return said
	case said&reading != 0 || tool.ReadOnly:
		if end.plural && !end.item || end.verb == listing {
			return listing
		}
		return getting
	case said == creating && end.item && tool.Method == http.MethodPatch:
		return updating
	case said != 0:
		return said
	case tool.Method == http.MethodPatch:
		return updating
	case tool.Method == http.MethodPut || end.item:
		return updating | acting
	case end.plural:
		return creating | acting
	}
	return acting
}

// withoutPreamble drops an opening such as "Use this method to" or "This endpoint lets you".
func withoutPreamble(text string) string {
	if !strings.HasPrefix(text, "This ") && !strings.HasPrefix(text, "Use this ") {
		return text
	}
	preamble := strings.Fields("This Use this API endpoint method operation call request route will can be is used allows lets enables you to")
	for {
		word, rest, _ := strings.Cut(text, " ")
		if !slices.Contains(preamble, word) {
			return text
		}
		text = rest
	}
}

func firstSentence(text string) (first, rest string) {
	text = strings.TrimSpace(text)
	for i := range len(text) {
		if text[i] == '\n' && i > 0 && text[i-1] == '\n' || text[i] == '.' && (i+1 == len(text) || text[i+1] <= ' ') {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// withoutLinks drops HTML tags and addresses, whose words say nothing of the operation.
func withoutLinks(text string) string {
	text = text[:min(len(text), maxText)]
	var kept strings.Builder
	for _, span := range [...]struct{ open, ends string }{{"<", ">"}, {"](", ")"}, {"http://", " \n"}, {"https://", " \n"}} {
		if !strings.Contains(text, span.open) {
			continue
		}
		kept.Reset()
		for found := true; found; {
			var before string
			before, text, found = strings.Cut(text, span.open)
			kept.WriteString(before)
			kept.WriteByte(' ')
			text = text[strings.IndexAny(text, span.ends)+1:]
		}
		text = kept.String()
	}
	return text
}
