package toolsproxy

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dotcall/dotcall/toolsproxy/internal/policy"
)

// checkSensitive follows the look-up of the call's tool. An id that names no tool may be a sensitive one, misspelt.
func (c *call) checkSensitive(v *view, found bool) {
	namespace, name, _ := strings.Cut(c.from.ID, ".")
	if script := v.builtins.scripts[name]; namespace == builtinNamespace && script != nil && c.session.NamesSensitive(script.Code) {
		c.markSensitive() // its input may be meant for that tool
	}
	if entry := v.Entry(namespace); entry != nil && len(entry.Config.Sensitive) > 0 {
		if !found || policy.Names(entry.Config.Sensitive, namespace, name, c.target.tool.Aliases...) {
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
			return inSource && policy.Names(config.Sensitive, config.Namespace, name)
		}) {
			return true
		}
	}
	return false
}
