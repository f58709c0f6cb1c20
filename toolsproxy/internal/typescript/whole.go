package typescript

import (
	"regexp"
	"strconv"
	"strings"
)

// Whole declares a subject and every type that it leads to, however long that gets.
func Whole(s Subject) string {
	var out strings.Builder
	p := &printer{resolve: s.Resolve, view: either, detail: fullDetail}
	if s.Tool == nil {
		p.named = []string{s.typeRef()}
	} else {
		output := s.Tool.Output
		if onlyObserved(s.Tool, s.Resolve) {
			output = s.Tool.Observed
		}
		out.WriteString(heading(s.ID, s.Tool, s.Asks) + p.declare("Input", "", s.Tool.Input) + p.declare("Output", "", output))
	}
	p.declareNamed(&out)
	return out.String()
}

// Cuts reads the closing notes of a listing. It reports whether anything was cut, and gives the ids of the types that they name.
func Cuts(listing string) (isCut bool, ids []string) {
	_, note, namesSome := strings.Cut(listing, "\n"+cutTypesNote)
	for _, quoted := range regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).FindAllString(note, -1) {
		if id, err := strconv.Unquote(quoted); err == nil {
			ids = append(ids, id)
		}
	}
	return namesSome || strings.Contains(listing, "\n"+cutPartsNote), ids
}
