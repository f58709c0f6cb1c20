package spec

import (
	"slices"
	"strconv"
	"strings"
)

// indexFrom is the number of keys from which a map beats a scan.
const indexFrom = 16

// split finds the members of an object or the items of an array. It only
// matches brackets and quotes: each scalar is checked when it is read.
func (n *node) split() {
	if n.isSplit || !n.is('{') && !n.is('[') {
		return
	}
	n.isSplit = true
	for rest := skipSeparators(n.text[1:]); rest != "" && rest[0] != '}' && rest[0] != ']'; {
		var key, text string
		if n.is('{') {
			key, rest = cutValue(rest)
		}
		text, rest = cutValue(rest)
		if n.is('{') {
			n.addMember(n.doc.unquote(key), text)
		} else {
			n.children = append(n.children, node{doc: n.doc, text: text, parent: n, key: strconv.Itoa(len(n.children))})
		}
	}
}

func (n *node) addMember(key, text string) {
	if i := n.find(key); i >= 0 {
		n.children[i].text = text // the last duplicate wins, as in JSON.parse
		return
	}
	n.keys = append(n.keys, key)
	n.children = append(n.children, node{doc: n.doc, text: text, parent: n, key: key})
	if len(n.keys) == indexFrom {
		n.index = map[string]int{}
	}
	for i := len(n.index); n.index != nil && i < len(n.keys); i++ {
		n.index[n.keys[i]] = i
	}
}

func (n *node) find(key string) int {
	if n.index == nil {
		return slices.Index(n.keys, key)
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

func (d *document) unquote(text string) string {
	if len(text) >= 2 && !strings.Contains(text, `\`) {
		return text[1 : len(text)-1]
	}
	return d.realm.Parse(text).String()
}

func skipSeparators(text string) string {
	for text != "" && (text[0] <= ' ' || text[0] == ',' || text[0] == ':') {
		text = text[1:]
	}
	return text
}

// cutValue returns the value that text starts with, and the text from the next on.
func cutValue(text string) (value, rest string) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return text[:i], text[i:]
			}
		case ',', ':':
			if depth == 0 {
				return strings.TrimSpace(text[:i]), skipSeparators(text[i:])
			}
		}
	}
	return text, ""
}

func closingQuote(text string, opening int) int {
	for i := opening + 1; ; i++ {
		next := strings.IndexByte(text[i:], '"')
		if next < 0 {
			return len(text)
		}
		i += next
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}
