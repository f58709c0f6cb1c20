package typescript

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/stem"
)

// What speaks for an optional argument. Each further word in its name counts one against it.
const (
	namedByQuery    = 16 // all the words of its name, or one of its values
	partlyNamed     = 8
	used            = 8 // and one more for each doubling of its count
	oftenRequired   = 6
	namedByTool     = 3
	describedAsked  = 3 // its description has a word of the query
	usualName       = 3
	onlyTurnsPages  = -4
	maxWeighed      = 100 // arguments whose schemas are read
	maxWeighedText  = 300 // bytes of a description
	maxWeighedWords = 40  // of a query
)

const (
	// usualNames are what most APIs call the main fields of a thing.
	usualNames = " title name body description content text message email state status q query "
	pageNames  = " page per_page perPage page_size pageSize page_token pageToken cursor offset after before starting_after ending_before "
)

// saysRequired leaves out "required when", which is said of arguments that few calls need.
var saysRequired = regexp.MustCompile(`^\W*required\s*([^\w\s]|$)|required unless`)

// Interest is what is known of the reader of a signature. Its zero value is nothing.
type Interest struct {
	Query   string
	Summary string         // of the tool
	Uses    map[string]int // how often each name has been passed
	Room    Room
}

// sort puts the optional arguments of most interest first.
func (in Interest) sort(optional []*argument, id string, d *sources.Description, resolve Resolver) {
	about := stem.Words(in.Summary + " " + start(d.Text))
	own := stem.Words(id + " " + in.Summary)
	asked := stem.Words(start(in.Query))
	asked = asked[:min(len(asked), maxWeighedWords)]
	// The words that found the tool are in most of its descriptions, so only the others tell arguments apart.
	extra := slices.DeleteFunc(slices.Clone(asked), func(word string) bool { return slices.Contains(own, word) })

	weights := make(map[*argument]int, len(optional))
	for i, arg := range optional {
		name := stem.Words(arg.name)
		weight := 1 - len(name)
		switch {
		case stem.HasAll(asked, name):
			weight += namedByQuery
		case stem.HasAny(extra, name):
			weight += partlyNamed
		case stem.HasAll(about, name):
			weight += namedByTool
		}
		if count := in.Uses[arg.name]; count > 0 {
			weight += used + min(bits.Len(uint(count)), used-1)
		}
		if strings.Contains(usualNames, " "+arg.name+" ") {
			weight += usualName
		}
		if d.Pages && strings.Contains(pageNames, " "+arg.name+" ") { // the option all does that
			weight += onlyTurnsPages
		}
		if i < maxWeighed && arg.schema != nil {
			weight += weighSchema(arg.schema, extra, resolve)
		}
		weights[arg] = weight
	}
	slices.SortStableFunc(optional, func(a, b *argument) int { return weights[b] - weights[a] })
}

// weighSchema weighs what an argument's description and values say.
func weighSchema(s *sources.Schema, asked []string, resolve Resolver) (weight int) {
	text := strings.ToLower(start(s.Description))
	if strings.Contains(text, "required") && saysRequired.MatchString(text) {
		weight += oftenRequired
	}
	if len(asked) == 0 {
		return weight
	}
	if mentions(text, asked) && stem.HasAny(asked, stem.Words(text)) {
		weight += describedAsked
	}
	values := inlined(resolve, s).Enum
	for _, value := range values[:min(len(values), maxWeighed)] {
		if text := strings.ToLower(string(value)); mentions(text, asked) && stem.HasAll(asked, stem.Words(string(value))) {
			return weight + namedByQuery
		}
	}
	return weight
}

// mentions is a quick test that spares splitting most texts into words. The text is in lower case.
func mentions(text string, stems []string) bool {
	return slices.ContainsFunc(stems, func(word string) bool { return strings.Contains(text, word) })
}

func start(text string) string { return text[:min(len(text), maxWeighedText)] }

// isDeprecated also reads the description, since Swagger 2.0 has no flag for a field, and other documents forget it.
func isDeprecated(s *sources.Schema) bool {
	if s == nil {
		return false
	}
	text := start(s.Description)
	if s.Deprecated || !strings.Contains(text, "eprecated") && !strings.Contains(text, "EPRECATED") {
		return s.Deprecated
	}
	for sentence := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(".\n([", r) }) {
		sentence = strings.TrimLeft(sentence, " *_@")
		for _, lead := range [...]string{"note:", "this", "field", "parameter", "property", "is", "has been"} {
			sentence = strings.TrimLeft(strings.TrimPrefix(sentence, lead), " *_")
		}
		// "Deprecated items are left out" and "Deprecated: false" say something else.
		rest, ok := strings.CutPrefix(sentence, "deprecated")
		next := strings.Fields(rest + " ;")[0]
		if ok && !strings.HasPrefix(rest, ": false") && (!unicode.IsLetter(rune(next[0])) || slices.Contains([]string{"in", "since", "and", "use", "as"}, next)) {
			return true
		}
	}
	return false
}

func isBase64(s *sources.Schema) bool {
	if s == nil || s.Format == "" && !strings.Contains(s.Description, "64") {
		return false
	}
	for sentence := range strings.SplitSeq(strings.ToLower(start(s.Description)), ".") {
		mayBePlain := stem.HasAny(strings.Fields(sentence), []string{"not", "or", "if", "unless", "when"})
		if strings.Contains(sentence, "base64") && !mayBePlain {
			return true
		}
	}
	return s.Format == "byte" || strings.HasPrefix(s.Format, "base64")
}
