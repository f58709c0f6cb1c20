package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/toolsproxy"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"exact":    exact,
		"prose":    prose,
		"when":     when,
		"ago":      ago,
		"span":     span,
		"pretty":   pretty,
		"clip":     clip,
		"numbered": numbered,
		"plural":   plural[int],
		"count":    humanize.Comma,
		"size":     size[int64],
		"length":   size[int],
		"join":     func(list []string) string { return strings.Join(list, ", ") },
		"nameOf":   toolsproxy.NameOf,
		"whose":    whose,
		"segment":  url.PathEscape,
		"list":     func(items ...string) []string { return items },
	}
}

// whose names the person that a caller belongs to, unless that goes without saying.
func whose(caller, holder string) string {
	if name := toolsproxy.NameOf(holder); name != caller && name != toolsproxy.Owner {
		return name
	}
	return ""
}

// exact is for the value of a field, which must come back as it went out. It
// writes unusual characters as references, which [request.show] leaves alone.
func exact(text string) template.HTML {
	var b strings.Builder
	for _, r := range template.HTMLEscapeString(strings.ReplaceAll(text, "\r\n", "\n")) {
		if r == '\n' || r >= ' ' && r < unicode.MaxASCII {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "&#%d;", r)
		}
	}
	return template.HTML(b.String())
}

// prose sets what a message has in backquotes as code, and likewise a last line that a caret points into.
func prose(text string) template.HTML {
	if lines := strings.Split(text, "\n"); len(lines) > 2 && strings.TrimSpace(lines[len(lines)-1]) == "^" {
		quoted := template.HTMLEscapeString(strings.Join(lines[len(lines)-2:], "\n"))
		return prose(strings.Join(lines[:len(lines)-2], "\n")) + template.HTML(`<code class="pointed">`+quoted+`</code>`)
	}
	parts := strings.Split(template.HTMLEscapeString(text), "`")
	if len(parts)%2 == 0 {
		return template.HTML(strings.Join(parts, "`"))
	}
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}

// when writes a time in UTC, which the script turns into the browser's own.
func when(t time.Time) template.HTML {
	t = t.UTC()
	return template.HTML(`<time datetime="` + t.Format(time.RFC3339) + `">` + t.Format("2 Jan 15:04 UTC") + `</time>`)
}

func ago(t time.Time) string {
	if time.Since(t) < time.Second {
		return "a moment ago"
	}
	return humanize.Time(t)
}

func span(d time.Duration) string {
	switch {
	case d < 100*time.Microsecond:
		return "<0.1 ms"
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
	return fmt.Sprintf("%d min %d s", int(d.Minutes()), int(d.Seconds())%60)
}

func size[N int | int64](n N) string { return humanize.IBytes(uint64(max(n, 0))) }

func plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// pretty indents JSON, unless it is so deep that the indentation would dwarf it.
func pretty(value json.RawMessage) string {
	const maxDepth = 24
	var out bytes.Buffer
	if depth(value) > maxDepth || json.Indent(&out, value, "", "  ") != nil {
		return string(value)
	}
	return out.String()
}

func depth(value []byte) (deepest int) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for _, err := dec.ReadToken(); err == nil; _, err = dec.ReadToken() {
		deepest = max(deepest, dec.StackDepth())
	}
	return deepest
}

// clip shortens a text in a run's page, and says so. An approval is never clipped.
func clip(limit int, text string) string {
	if len(text) <= limit {
		return text
	}
	return fmt.Sprintf("%s\n… and %s more, which the run's JSON has.", strings.ToValidUTF8(text[:limit], ""), size(len(text)-limit))
}

// A codeLine is a line of a script.
type codeLine struct {
	Number int
	Text   string
	Failed bool
}

// numbered splits a script into lines, and marks the one that failed. The last of very many holds all the rest.
func numbered(code string, failed int) []codeLine {
	const maxLines = 3000
	var lines []codeLine
	for i, text := range strings.SplitN(strings.TrimRight(strings.ReplaceAll(code, "\r\n", "\n"), "\n"), "\n", maxLines) {
		lines = append(lines, codeLine{i + 1, text, i+1 == failed})
	}
	return lines
}

// words splits a field that holds a list.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
