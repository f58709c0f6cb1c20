package globals

import (
	"encoding/csv"
	"regexp"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

var plainNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`) })

// writeCSV(records, separator) gives the text of a list of lists of strings.
func (l *loader) writeCSV(call goja.FunctionCall) goja.Value {
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma = []rune(call.Argument(1).String())[0]
	records := call.Argument(0).ToObject(l.VM)
	for i := range jsvalue.Length(records) {
		cells := stringItems(jsvalue.Item(records, i).ToObject(l.VM))
		for j, cell := range cells {
			cells[j] = keepAsText(cell)
		}
		// encoding/csv leaves such a lone cell bare, and it would be read as a blank line or as several cells.
		if len(cells) == 1 && (cells[0] == "" || strings.ContainsAny(cells[0], usualSeparators)) {
			w.Flush()
			out.WriteString(`"` + strings.ReplaceAll(cells[0], `"`, `""`) + "\"\n")
			continue
		}
		l.throwRange(w.Write(cells))
	}
	w.Flush()
	return l.VM.ToValue(out.String())
}

// keepAsText puts an apostrophe before a cell that a spreadsheet would run as a formula.
func keepAsText(cell string) string {
	if cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") && !plainNumber().MatchString(cell) {
		return "'" + cell
	}
	return cell
}
