package globals

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dotcall/dotcall/sandbox/internal/jsvalue"
)

// usualSeparators are those that a file is checked for.
const usualSeparators = ",;\t|"

// A csvTable is the text of one CSV.parse, and how to read it.
type csvTable struct {
	text      []byte
	separator rune
	// chosen says that the script or the file named the separator.
	chosen bool
	// hasHeader says that the first row gives the names. With neither it nor names, rows are arrays.
	hasHeader bool
	names     []string
}

// parseCSV(textOrBytes, separator, headers) gives the rows. js/csv.js has checked the arguments.
func (l *loader) parseCSV(call goja.FunctionCall) goja.Value {
	t := csvTable{separator: ','}
	if data, isBytes := call.Argument(0).(*goja.Object); isBytes {
		t.text = l.BytesOf(data)
	} else {
		t.text = []byte(call.Argument(0).String())
	}
	if separator := call.Argument(1); !goja.IsUndefined(separator) {
		t.separator, t.chosen = []rune(separator.String())[0], true
	}
	if names, isList := call.Argument(2).(*goja.Object); isList {
		t.names = stringItems(names)
	} else {
		t.hasHeader = call.Argument(2).ToBoolean()
	}
	var rows []any
	if err := t.parse(func(cells []string) { rows = append(rows, l.csvRow(t.names, cells)) }); err != nil {
		panic(l.NewError("SyntaxError", "CSV.parse: "+err.Error()))
	}
	return l.VM.NewArray(rows...)
}

func stringItems(list *goja.Object) []string {
	items := make([]string, jsvalue.Length(list))
	for i := range items {
		items[i] = jsvalue.Item(list, int64(i)).String()
	}
	return items
}

// csvRow defines its properties, where assigning would lose a column named __proto__.
func (l *loader) csvRow(names, cells []string) *goja.Object {
	if names == nil {
		items := make([]any, len(cells))
		for i, cell := range cells {
			items[i] = cell
		}
		return l.VM.NewArray(items...)
	}
	row := l.VM.NewObject()
	unnamed := slices.Index(names, "")
	for i, name := range names {
		if name != "" || i == unnamed && cells[i] != "" { // checkRow saw that further unnamed columns are empty
			jsvalue.Define(row, name, l.VM.ToValue(cells[i]))
		}
	}
	return row
}

func (t *csvTable) parse(add func(cells []string)) error {
	if err := t.decode(); err != nil {
		return err
	}
	width, _ := t.sample(t.separator)
	other := t.widerSeparator(width)
	switch {
	case other == 0:
	case !t.chosen && (width <= 1 || t.hasHeader):
		return fmt.Errorf(`the cells seem to be separated by %q. Pass {separator: %[1]q}, or {separator: ","} if they aren't`, string(other))
	case width <= 1 && t.hasHeader && t.separator != ',': // with no header, numbers like 1,5 may well be one column
		return fmt.Errorf("the cells are separated by %q, not by %q. Pass {separator: %[1]q}", string(other), string(t.separator))
	}
	err := t.read(add)
	if err != nil && other != 0 {
		return fmt.Errorf("%w. If the cells are separated by %q, as it seems, pass {separator: %[2]q}", err, string(other))
	}
	return err
}

// decode turns the text into UTF-8 with lines that encoding/csv can read.
func (t *csvTable) decode() error {
	t.text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), t.text) // its decoders never fail
	if !bytes.Contains(t.text, []byte("\n")) {
		t.text = bytes.ReplaceAll(t.text, []byte("\r"), []byte("\n")) // as Excel for Mac wrote them
	}
	first, _, _ := bytes.Cut(t.text, []byte("\n"))
	if bytes.IndexByte(first, 0) >= 0 {
		return errors.New("line 1 has a zero byte, so this may be a workbook or UTF-16. Pass the File itself and not its text, or save it as CSV in UTF-8")
	}
	number := 0
	for line := range bytes.Lines(t.text) {
		number++
		if !utf8.Valid(line) {
			return fmt.Errorf(`line %d is not valid UTF-8. If the file is from Excel, pass new TextDecoder("windows-1252").decode(await file.bytes())`, number)
		}
	}
	// Excel takes a first line like sep=; for the separator. Its line break stays, to keep the lines' numbers.
	if named, ok := bytes.CutPrefix(bytes.TrimSuffix(first, []byte("\r")), []byte("sep=")); ok && len(named) == 1 && bytes.ContainsAny(named, usualSeparators) {
		t.text = t.text[len(first):]
		if !t.chosen {
			t.separator, t.chosen = rune(named[0]), true
		}
	}
	return nil
}

func (t *csvTable) reader(separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(t.text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	return r
}

// sample gives the number of cells in the first row, and whether the next few have as many.
func (t *csvTable) sample(separator rune) (width int, even bool) {
	const rows = 10
	r := t.reader(separator)
	r.FieldsPerRecord = 0 // that of the first row
	for i := range rows {
		cells, err := r.Read()
		if err != nil {
			return width, errors.Is(err, io.EOF)
		}
		if i == 0 {
			width = len(cells)
		}
	}
	return width, true
}

// widerSeparator returns the separator that gives the most columns, if they are more than width, or else 0.
// It must split the first rows evenly, unless they start with a header, whose names seldom hold one.
func (t *csvTable) widerSeparator(width int) (found rune) {
	width = max(width, 1)
	for _, separator := range usualSeparators {
		if n, even := t.sample(separator); n > width && (even || t.hasHeader && n > 2) {
			found, width = separator, n
		}
	}
	return found
}

func (t *csvTable) read(add func(cells []string)) error {
	if name, twice := repeatedName(t.names); twice {
		return fmt.Errorf("headers has %q twice. Give each column its own name", name)
	}
	r := t.reader(t.separator)
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return quoteError(err)
		}
		switch line, _ := r.FieldPos(0); {
		case t.hasHeader && t.names == nil:
			for _, cell := range cells { // or else row.city would be undefined under "name, city"
				t.names = append(t.names, strings.TrimSpace(cell))
			}
			if name, twice := repeatedName(t.names); twice {
				return fmt.Errorf("line %d names the column %q twice, so one would be lost. Pass {headers: false} to get arrays", line, name)
			}
		case len(t.names) > 1 && len(cells) == 1 && strings.TrimSpace(cells[0]) == "": // a blank line with spaces
		default:
			if err := t.checkRow(cells, line); err != nil {
				return err
			}
			add(cells)
		}
	}
}

// checkRow refuses a row that doesn't fit the names. Spreadsheets add empty cells and columns at the end, which lose nothing.
func (t *csvTable) checkRow(cells []string, line int) error {
	if t.names == nil {
		return nil
	}
	if len(cells) < len(t.names) || strings.Join(cells[len(t.names):], "") != "" {
		return fmt.Errorf("line %d has a different number of cells (%d) than there are columns (%d). Mend it, or pass {headers: false} to get arrays of any length", line, len(cells), len(t.names))
	}
	unnamed := slices.Index(t.names, "")
	for i, name := range t.names {
		if name == "" && i > unnamed && cells[i] != "" {
			return fmt.Errorf("line %d has a value in column %d, which is not the only one without a name. Pass {headers: false} to get arrays", line, i+1)
		}
	}
	return nil
}

func repeatedName(names []string) (name string, twice bool) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] && name != "" {
			return name, true
		}
		seen[name] = true
	}
	return "", false
}

func quoteError(err error) error {
	failure, ok := errors.AsType[*csv.ParseError](err)
	switch {
	case !ok:
		return err
	case errors.Is(err, csv.ErrBareQuote):
		return fmt.Errorf(`line %d has a " inside a cell that isn't quoted. Put that cell in quotes, and write its " as ""`, failure.Line)
	}
	return fmt.Errorf(`the row at line %d has a quoted cell that isn't closed, or has text after its closing quote. Write a " inside it as ""`, failure.StartLine)
}
