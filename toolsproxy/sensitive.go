package toolsproxy

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// checkSensitive follows the look-up of the call's tool. An id that names no tool may be a sensitive one, misspelt.
func (c *call) checkSensitive(v *view, found bool) {
	namespace, name, _ := strings.Cut(c.from.ID, ".")
	if script := v.builtins.scripts[name]; namespace == builtinNamespace && script != nil && c.session.NamesSensitive(script.Code) {
		c.markSensitive() // its input may be meant for that tool
	}
	if entry := v.Entry(namespace); entry != nil && len(entry.Config.Sensitive) > 0 {
		if !found || policy.Limits(entry.Config.Sensitive, namespace, &c.target.tool) {
			c.markSensitive()
		}
	}
}

func (c *call) markSensitive() {
	c.record.Sensitive = true
	if c.session.Sensitive != nil {
		c.session.Sensitive()
	}
}

// NamesSensitive reports whether code spells out the id of a sensitive tool.
func (s *Session) NamesSensitive(code string) bool {
	outsideID := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._$", r)
	}
	for _, entry := range s.proxy.latest.Load().Entries {
		config := &entry.Config
		if len(config.Sensitive) > 0 && slices.ContainsFunc(strings.FieldsFunc(code, outsideID), func(word string) bool {
			name, inSource := strings.CutPrefix(strings.TrimPrefix(word, "tools."), config.Namespace+".")
			return inSource && policy.Limits(config.Sensitive, config.Namespace, toolNamed(entry, name))
		}) {
			return true
		}
	}
	return false
}

// toolNamed finds a tool, since a pattern may have another of its names. For an unknown one it gives just the name.
func toolNamed(entry *sources.Entry, name string) *sources.Tool {
	if opened, err := entry.Open(); err == nil {
		if tool, ok := opened.Tool(name); ok {
			return &tool
		}
	}
	return &sources.Tool{Name: name}
}
