package summary

import (
	"slices"
	"testing"
)

func TestATableHidesNoDifference(t *testing.T) {
	call := func(arguments, request string) Call {
		return Call{Tool: "files.put", Arguments: []byte(arguments), Request: request}
	}
	table := Compare([]Call{call(`{"a":1,"b":2}`, "one"), call(`{"a":1,"b":2}`, "other bytes"), call(`{"a":1,"b":"2"}`, "three"), call(`{"a":1}`, "four")})
	if !slices.Equal(table.Columns, []string{"b"}) || len(table.Shared) != 2 {
		t.Fatalf("got %+v", table)
	}
	for i, want := range []struct {
		text string
		more bool
	}{{"2", true}, {"2", true}, {`"2"`, false}, {absent, false}} {
		if row := table.Rows[i]; row.Cells[0].Text != want.text || row.More != want.more {
			t.Errorf("row %d is %+v, want %+v", i, row, want)
		}
	}
}
