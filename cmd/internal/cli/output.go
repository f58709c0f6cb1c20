package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dotcall/dotcall/toolsproxy"
)

// printf is for text that may hold anyone's words: it can't move the cursor or reorder a line.
func (a *app) printf(format string, args ...any) {
	fmt.Fprint(a.Stdout, toolsproxy.VisibleLines(fmt.Sprintf(format, args...)))
}

// notef is printf on standard error.
func (a *app) notef(format string, args ...any) {
	fmt.Fprint(a.Stderr, toolsproxy.VisibleLines(fmt.Sprintf(format, args...)))
}

// warnf prints one line on standard error.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.Stderr, a.paint(a.Stderr, yellow, "warning:"), toolsproxy.Visible(fmt.Sprintf(format, args...)))
}

// printExact is for a file's text, which only a terminal gets with its control characters spelt out.
func (a *app) printExact(text []byte) error {
	if _, shown := terminalOf(a.Stdout); shown {
		text = []byte(toolsproxy.VisibleLines(string(text)))
	}
	_, err := a.Stdout.Write(text)
	return err
}

func (a *app) printJSON(value any) error { return a.encodeJSON(value, "  ") }

func (a *app) encodeJSON(value any, indent string) error {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", indent)
	if err := enc.Encode(value); err != nil {
		return err
	}
	a.printedJSON = true
	_, err := fmt.Fprint(a.Stdout, toolsproxy.VisibleLines(out.String()))
	return err
}

// report prints value under --json, and otherwise a sentence.
func (a *app) report(value any, format string, args ...any) error {
	if a.json {
		return a.printJSON(value)
	}
	a.printf(format+"\n", args...)
	return nil
}

// printList prints items as JSON or as a table. header has its columns apart by tabs.
func printList[T any](a *app, items []T, whenEmpty, header string, row func(T) []string) error {
	if a.json {
		return a.printJSON(append([]T{}, items...))
	}
	if len(items) == 0 {
		a.notef("%s\n", whenEmpty)
		return nil
	}
	return printTable(a, items, header, row)
}

func printTable[T any](a *app, items []T, header string, row func(T) []string) error {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = toolsproxy.Visible(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	// The header is styled last, since escapes would count towards its columns' widths.
	titles, rows, _ := strings.Cut(out.String(), "\n")
	if titles != "" {
		rows = a.paint(a.Stdout, bold, titles) + "\n" + rows
	}
	_, err := fmt.Fprint(a.Stdout, rows)
	return err
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}
