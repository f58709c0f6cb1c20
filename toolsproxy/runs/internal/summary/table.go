package summary

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy"
)

// A Table sets calls side by side. Each of their fields is in Shared or in Columns.
type Table struct {
	Shared  []Cell
	Columns []string
	Rows    []Row
}

// A Row is one call, with a cell for each column.
type Row struct {
	Cells []Cell
	// More says that the call's request differs from that of another with the same values.
	More bool
}

// A Cell is a field's value, in JSON if it is an argument. An ellipsis marks each place where the name or the text is cut.
type Cell struct {
	Name, Text string
	// Odd says that the value is unlike most, and Absent that the call has none.
	Odd, Absent, Cut bool
}

// Compare makes a table of one or more calls.
func Compare(calls []Call) Table {
	g := &group{byName: map[string]*field{}}
	for i, call := range calls {
		g.numbers = append(g.numbers, i)
		origin, _ := outbound.ParseOrigin(call.URL) // a local program has none
		g.addText("(tool)", call.Tool)
		g.addText("(method)", call.Method)
		g.addText("(origin)", origin)
		g.addText("(path)", strings.TrimPrefix(call.URL, origin))
		g.addText("(action)", call.Action)
		g.addText("(caution)", call.Caution)
		g.addJSON("", call.Arguments)
		g.addJSON("(option) ", call.Options)
	}
	table, values := Table{Rows: make([]Row, len(calls))}, make([]string, len(calls))
	for _, f := range g.fields {
		cells, varies := f.cells(g.numbers)
		if !varies {
			table.Shared = append(table.Shared, cells[0])
			continue
		}
		table.Columns = append(table.Columns, cells[0].Name)
		for i, cell := range cells {
			table.Rows[i].Cells, values[i] = append(table.Rows[i].Cells, cell), values[i]+"\n"+f.values[i]
		}
	}
	for i := range calls {
		for j := range calls {
			table.Rows[i].More = table.Rows[i].More || values[i] == values[j] && calls[i].Request != calls[j].Request
		}
	}
	return table
}

// addText adds a text of ours, which needs no quotes.
func (g *group) addText(name, text string) {
	if text != "" {
		g.addValue(name, text)
	}
}

// cells needs the calls to be numbered from 0.
func (f *field) cells(numbers []int) (cells []Cell, varies bool) {
	same := f.classes(numbers, func(value string) string { return value })
	for i := range numbers {
		value, like := cmp.Or(f.values[i], absent), same[0].example
		if value == like && len(same) > 1 { // so that it too is shown from where they differ
			like = same[1].example
		}
		text := shown(value, like)
		cells = append(cells, Cell{Name: clip(toolsproxy.Visible(f.name), 60), Text: text, Absent: f.values[i] == "", Cut: text != toolsproxy.Visible(value)})
	}
	for _, c := range slices.Concat(rare(same, len(numbers)), rare(f.classes(numbers, likeness), len(numbers))) {
		for _, i := range c.calls {
			cells[i].Odd = true
		}
	}
	return cells, len(same) > 1
}
