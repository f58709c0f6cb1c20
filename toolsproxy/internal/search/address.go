package search

import (
	"slices"
	"strings"
)

// Scores that no match by words comes near.
const (
	exactScore    = 1e6
	templateScore = 1e5
)

// An address is a query that names an operation outright, by its id or by its route.
type address struct {
	id, method, path string
}

func addressIn(text string) (a address) {
	text = strings.Trim(text, "`\"'")
	first, rest, _ := strings.Cut(text, " ")
	methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"}
	if method := strings.ToUpper(first); rest != "" && slices.Contains(methods, method) {
		a.method, text = method, strings.TrimSpace(rest)
	}
	if _, location, ok := strings.Cut(text, "://"); ok {
		_, path, _ := strings.Cut(location, "/")
		text = "/" + path
	}
	switch {
	case strings.HasPrefix(text, "/"):
		a.path = text
	case strings.Contains(text, " "):
	case a.method != "" && strings.Contains(text, "/"):
		a.path = "/" + text
	case a.method == "":
		a.id = strings.TrimSuffix(strings.TrimPrefix(text, "tools."), "()")
	}
	return a
}

// addressed scores the tools that an address names.
func (x *Index) addressed(a address) map[int]float32 {
	if a.id == "" && a.path == "" {
		return nil
	}
	scores := map[int]float32{}
	name := strings.TrimPrefix(a.id, x.namespace+".")
	path, _, _ := strings.Cut(a.path, "?")
	for i := range x.tools {
		switch tool := &x.tools[i]; {
		case a.id != "" && tool.Name == name && name != a.id:
			scores[i] = 2 * exactScore
		case a.id != "":
			if len(tool.Name) == len(name) && strings.EqualFold(tool.Name, name) {
				scores[i] = exactScore
			}
		case tool.Path == "" || a.method != "" && tool.Method != a.method:
		case tool.Path == a.path:
			scores[i] = exactScore
		default:
			if literals, ok := fills(tool.Path, path); ok {
				scores[i] = templateScore + float32(literals)
			}
		}
	}
	return scores
}

// fills says whether a path is a template with values, or other names, in its
// placeholders, and counts the segments that are the same in both.
func fills(template, path string) (literals int, ok bool) {
	template, path = strings.Trim(template, "/"), strings.Trim(path, "/")
	for template != "" && path != "" {
		var want, got string
		want, template, _ = strings.Cut(template, "/")
		got, path, _ = strings.Cut(path, "/")
		if strings.EqualFold(want, got) {
			literals++
		} else if !strings.HasPrefix(want, "{") {
			return 0, false
		}
	}
	return literals, template == "" && path == "" && literals > 0
}
