package spec

import "strings"

// A Template is a key of the document's paths, split at its variables.
type Template struct {
	Path  []Part
	Query []Part // what follows a "?", which some documents use to tell operations apart
}

// A Part is literal text, or the name of a variable.
type Part struct {
	Text     string
	Variable bool
	Greedy   bool // written {+name}, {name+}, {*name}, {name*} or {name=**}
}

// ParseTemplate drops a fragment, which only serves to make a key unique.
func ParseTemplate(text string) Template {
	text, _, _ = strings.Cut(strings.TrimSpace(text), "#")
	if before, _, found := strings.Cut(text, "{?"); found { // RFC 6570's list of query parameters
		text = before
	}
	path, query, _ := strings.Cut(text, "?")
	if path != "" && path[0] != '/' {
		path = "/" + path
	}
	return Template{Path: parts(path), Query: parts(query)}
}

func parts(text string) (list []Part) {
	for text != "" {
		before, rest, _ := strings.Cut(text, "{")
		inner, after, closed := strings.Cut(rest, "}")
		name := variableName(inner)
		if !closed || name == "" {
			return append(list, Part{Text: text})
		}
		_, pattern, _ := strings.Cut(inner, "=")
		greedy := strings.Trim(inner, "+*") != inner && pattern != "*" || strings.Contains(pattern, "/")
		list, text = append(list, Part{Text: before}, Part{Text: name, Variable: true, Greedy: greedy}), after
	}
	return list
}

func variableName(text string) string {
	text, _, _ = strings.Cut(text, "=")
	return strings.Trim(text, "+* ")
}
