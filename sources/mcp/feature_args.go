package mcp

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yosida95/uritemplate/v3"

	"github.com/dotcall/dotcall/sources"
)

// bind reads a script's arguments, and returns them as they are sent. So a rule's condition sees the URI that a template gave.
func (c *featureCall) bind(args sources.Value) (sent sources.Value, err error) {
	sent.Kind = sources.Object
	if c.items != "" {
		return sent, nil
	}
	name, valuesName := c.input.Properties[0].Name, c.input.Properties[1].Name
	target, _ := args.Get(name)
	values, _ := args.Get(valuesName)
	switch {
	case target.Kind != sources.String || target.Text == "" || strings.ContainsFunc(target.Text, unicode.IsControl):
		return sent, sources.Errorf(sources.ArgumentError, "%s must be one line of text", name)
	case values.Kind != sources.Object && values.Kind != sources.Null:
		return sent, sources.Errorf(sources.ArgumentError, "%s must be an object", valuesName)
	case values.Kind == sources.Null:
	case c.method == "resources/read":
		target.Text, err = expand(target.Text, values)
	default:
		c.arguments, err = promptArguments(values)
		sent.Members = []sources.Member{{Name: valuesName, Value: values}}
	}
	c.target, sent.Members = target.Text, slices.Insert(sent.Members, 0, sources.Member{Name: name, Value: target})
	return sent, err
}

func promptArguments(values sources.Value) (map[string]string, error) {
	arguments := map[string]string{}
	for _, m := range values.Members {
		if m.Value.Kind != sources.String {
			return nil, sources.Errorf(sources.ArgumentError, "arguments.%s must be a string", m.Name)
		}
		arguments[m.Name] = m.Value.Text
	}
	return arguments, nil
}

var requiredExpression = regexp.MustCompile(`\{[^?&#][^}]*\}`)

// expand fills in a template of RFC 6570. That drops a variable with no value, which would read
// another resource than the one that was meant. So only one in the query or the fragment may be left out.
func expand(text string, variables sources.Value) (string, error) {
	template, err := uritemplate.New(text)
	if err != nil {
		return "", sources.Errorf(sources.ArgumentError, "uri is not a URI template: %v. Fill it in yourself, and leave out variables", err)
	}
	values := uritemplate.Values{}
	for _, m := range variables.Members {
		if !slices.Contains(template.Varnames(), m.Name) {
			return "", sources.Errorf(sources.ArgumentError, "the template has no variable %q. It has %q", m.Name, template.Varnames())
		}
		items := []sources.Value{m.Value}
		if m.Value.Kind == sources.Array {
			items = m.Value.Items
		}
		var texts []string
		for _, item := range items {
			if !isScalar(item) && m.Value.Kind != sources.Null {
				return "", sources.Errorf(sources.ArgumentError, "variables.%s must be a string, a number or a list of them", m.Name)
			}
			texts = append(texts, bytesAsRunes(item.Text))
			if texts[len(texts)-1] != item.Text && strings.Contains(text, m.Name+":") {
				return "", sources.Errorf(sources.ArgumentError, "variables.%s is not ASCII, so it can't be cut to a length. Fill in the template yourself, and leave out variables", m.Name)
			}
		}
		if m.Value.Kind == sources.Array {
			values.Set(m.Name, uritemplate.List(texts...))
		} else if m.Value.Kind != sources.Null {
			values.Set(m.Name, uritemplate.String(texts[0]))
		}
	}
	for _, expression := range requiredExpression.FindAllString(text, -1) {
		for _, name := range uritemplate.MustNew(expression).Varnames() { // it is part of a valid template
			if !values.Get(name).Valid() {
				return "", sources.Errorf(sources.ArgumentError, "variables.%s is missing", name)
			}
		}
	}
	uri, err := template.Expand(values)
	if err != nil {
		return "", sources.Errorf(sources.ArgumentError, "the template can't be filled in: %v", err)
	}
	return uri, nil
}

// bytesAsRunes makes the library escape UTF-8. By itself it escapes a character's number, so that é becomes %E9.
func bytesAsRunes(text string) string {
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

func isScalar(v sources.Value) bool {
	return v.Kind == sources.String || v.Kind == sources.Number || v.Kind == sources.Bool
}
