package typescript

import (
	"strings"

	"github.com/dotcall/dotcall/sources"
)

// A Subject is a tool, or a named type, whose types were asked for.
type Subject struct {
	ID      string
	Tool    *sources.Description // nil for a type
	Asks    bool                 // the tool needs approval
	Resolve Resolver
	Budget  int // in bytes
}

// shared is what the listings of one source have done with each named type.
type shared struct {
	declared map[string]bool
	whole    map[string]bool // declared with nothing left out
	noted    map[string]bool // listed as cut
}

// HasType reports whether a source has a type of that name, as TypeScript shows it.
func HasType(name string, resolve Resolver) bool { return lookUp(resolve, refOf(name, resolve)) != nil }

func refOf(name string, resolve Resolver) string {
	if lookUp(resolve, name) == nil {
		return strings.TrimSuffix(name, escapeMark)
	}
	return name
}

// Together gives each subject's types within its budget. A named type is declared in only one of the texts.
//
// A script is written from the inputs, so they all come first, and are cut last. When there are several
// subjects, an output has no comments, and the types below its own are only named.
func Together(subjects []Subject) []string {
	listings := newListings(subjects)
	inputs, outputs := inputDetails, outputDetails
	if len(subjects) > 1 {
		inputs, outputs = inputDetails[1:], outputDetails[1:]
	}
	for i, s := range subjects {
		if s.Tool != nil {
			listings[i].showInput(s, inputs)
		} else if name := s.typeRef(); HasType(name, s.Resolve) {
			listings[i].showType(name)
		}
	}
	for i, s := range subjects {
		if s.Tool != nil {
			listings[i].showOutput(s.Tool, outputs)
		}
	}
	for i, s := range subjects {
		switch p := listings[i]; {
		case s.Tool == nil:
			p.bytesLeft = min(p.bytesLeft, outputBudget/len(subjects))
			p.showWaiting(either, inputDetails[3:4])
		case len(subjects) == 1:
			p.showWaiting(received, outputDetails[1:2])
		default:
			p.leaveWaiting()
		}
	}
	texts := make([]string, len(subjects))
	for i, s := range subjects {
		texts[i] = listings[i].finish(s.Budget)
	}
	return texts
}

func (s Subject) typeRef() string {
	_, name, _ := strings.Cut(s.ID, ".")
	return refOf(name, s.Resolve)
}

func newListings(subjects []Subject) (listings []*listing) {
	bySource := map[string]*shared{}
	for _, s := range subjects {
		namespace, _, _ := strings.Cut(s.ID, ".")
		if bySource[namespace] == nil {
			bySource[namespace] = &shared{declared: map[string]bool{}, whole: map[string]bool{}, noted: map[string]bool{}}
		}
		p := &listing{namespace: namespace, resolve: s.Resolve, bytesLeft: s.Budget - min(noteBudget, s.Budget/3), seen: map[string]bool{}, shared: bySource[namespace]}
		if s.Tool == nil { // a type that was asked for by name stands in its own text
			p.shared.declared[s.typeRef()] = true
		}
		listings = append(listings, p)
	}
	return listings
}
