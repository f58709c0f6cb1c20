package typescript

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// reserved holds the words that can't name a type, and the names that our own output uses.
const reserved = " any as asserts await bigint boolean break case catch class const continue debugger declare default delete do else" +
	" enum export extends false finally for function if implements import in infer instanceof interface intrinsic is keyof let" +
	" never new null number object package private protected public readonly return static string super switch symbol" +
	" this throw true try typeof undefined unique unknown var void while with yield abstract globalThis" +
	" Blob Uint8Array Promise Input Output dotcall "

// escapeMark follows a name that is reserved.
const escapeMark = "$"

// typeName is what a type of the source is called in TypeScript.
func typeName(ref string) string {
	if !isIdentifier(ref) {
		return fmt.Sprintf("%s%x", escapeMark, ref)
	}
	if strings.Contains(reserved, " "+ref+" ") {
		return ref + escapeMark
	}
	return ref
}

func isIdentifier(name string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && r != '_' && r != '$' && (i == 0 || !unicode.IsDigit(r)) || r > 0xFFFF {
			return false
		}
	}
	return name != ""
}

func key(name string) string {
	if isIdentifier(name) {
		return name
	}
	return quote(name)
}

// quote writes a string literal in which nothing can end a line or drive a terminal.
func quote(text string) string {
	out := make([]byte, 0, len(text)+2)
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return string(append(out, '"'))
}

// callee is how a script names a tool.
func callee(id string) string {
	for segment := range strings.SplitSeq(id, ".") {
		if !isIdentifier(segment) {
			return "tools[" + quote(id) + "]"
		}
	}
	return "tools." + id
}

// comment keeps text from ending the comment that it is put in.
func comment(text string) string {
	return "/** " + strings.ReplaceAll(text, "*/", `*\/`) + " */"
}

// Brief gives the start of a document's text as one plain line of at most about
// limit bytes: whole sentences if it can, without markup or control characters.
func Brief(text string, limit int) string {
	if limit <= 0 {
		return ""
	}
	line := plain(text, limit)
	if len(line) <= limit {
		return line
	}
	if end := strings.LastIndex(line[:limit+1], ". "); end > limit/4 {
		return line[:end+1]
	}
	end := strings.LastIndexByte(line[:limit], ' ')
	if end < limit/2 {
		end = limit
	}
	return strings.ToValidUTF8(line[:end], "") + "…"
}

// plain stops once it is past limit, so a long text costs no more than a short one.
func plain(text string, limit int) string {
	out := make([]byte, 0, min(len(text), limit+utf8.UTFMax))
	for text != "" && len(out) <= limit+1 {
		r, size := utf8.DecodeRuneInString(text)
		switch skip := markup(text); {
		case skip > 0:
			size = skip
		case r != ' ' && unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		case len(out) > 0 && out[len(out)-1] != ' ':
			out = append(out, ' ')
		}
		text = text[size:]
	}
	return strings.TrimSuffix(string(out), " ")
}

// markup measures the HTML tag, or the bracket or target of a Markdown link, that text starts with.
func markup(text string) int {
	const reach = 300
	near := text[:min(len(text), reach)]
	switch text[0] {
	case '[':
		if end := strings.IndexByte(near, ']'); end > 0 && strings.HasPrefix(near[end:], "](") {
			return 1
		}
	case ']':
		if strings.HasPrefix(near, "](") {
			return strings.IndexByte(near, ')') + 1
		}
	case '<':
		name := strings.TrimPrefix(near[1:], "/")
		if end := strings.IndexAny(name, " />"); end > 0 && strings.Contains(" a b br code div em i li ol p span strong ul ", " "+name[:end]+" ") {
			return strings.IndexByte(near, '>') + 1
		}
	}
	return 0
}
