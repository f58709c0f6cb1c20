package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dotcall/dotcall/toolsproxy/runs"
)

const (
	// minBatch is the fewest approvals that are shown as a table, and maxBatch the most in one.
	minBatch, maxBatch = 4, 100
	// maxColumns is how many fields fit side by side. With more, a row lists its own.
	maxColumns = 6
	// maxCells is how many fields a row lists, and how many of those that all share are listed.
	maxCells = 16
)

// A batch is approvals that are shown as one table of what varies.
type batch struct {
	Shared  cells
	Columns []string // empty if the rows list their fields
	Rows    []row
	// OneTool and OneRun say that the batch's first approval speaks for all in that.
	OneTool, OneRun bool
}

type row struct {
	runs.Approval
	Number int
	Cells  cells
	// More says that its request differs in something that no cell shows.
	More bool
}

type cell struct {
	Name, Text       string
	Odd, Absent, Cut bool
}

// cells are the fields that are listed, and the number of those that are not.
type cells struct {
	List []cell
	Left int
}

// listed keeps the odd ones, if not all fit.
func listed(all []cell) cells {
	all = slices.DeleteFunc(all, func(c cell) bool { return c.Absent && !c.Odd })
	if len(all) <= maxCells {
		return cells{List: all}
	}
	odd := slices.DeleteFunc(slices.Clone(all), func(c cell) bool { return !c.Odd })
	usual := slices.DeleteFunc(slices.Clone(all), func(c cell) bool { return c.Odd })
	return cells{append(odd, usual...)[:maxCells], len(all) - maxCells}
}

func batchOf(approvals []runs.Approval) *batch {
	table, b := runs.Compare(approvals), &batch{OneTool: true, OneRun: true}
	if len(table.Columns) <= maxColumns {
		b.Columns = table.Columns
	}
	for _, c := range table.Shared {
		if c.Name != "(tool)" && c.Name != "(caution)" { // these stand whole above the table
			b.Shared.List = append(b.Shared.List, cell(c))
		}
	}
	b.Shared = listed(b.Shared.List)
	for i, a := range approvals {
		r := row{Approval: a, Number: i + 1, More: table.Rows[i].More}
		for _, c := range table.Rows[i].Cells {
			r.Cells.List = append(r.Cells.List, cell(c))
		}
		if b.Columns == nil {
			r.Cells = listed(r.Cells.List)
		}
		b.Rows = append(b.Rows, r)
		b.OneTool, b.OneRun = b.OneTool && a.Tool == approvals[0].Tool, b.OneRun && a.RunID == approvals[0].RunID
	}
	return b
}

// Width is the number of the table's columns, with the first and the last.
func (b *batch) Width() int { return max(len(b.Columns), 1) + 2 }

// Expires is when the first of the rows does.
func (b *batch) Expires() time.Time {
	return slices.MinFunc(b.Rows, func(x, y row) int { return x.Expires.Compare(y.Expires) }).Expires
}

// Cautions are those that every row has.
func (b *batch) Cautions() []string {
	return slices.DeleteFunc(b.Rows[0].Cautions(), func(caution string) bool {
		return slices.ContainsFunc(b.Rows, func(r row) bool { return !slices.Contains(r.Cautions(), caution) })
	})
}

// grouped puts together a caller's many calls to one tool, and then the many that are left of one run. The others stand alone.
func grouped(approvals []runs.Approval) (groups [][]runs.Approval) {
	type key struct {
		caller, holder, tool, run string
		byOther                   bool // which decides who may approve
	}
	keys := make([]*key, len(approvals))
	for _, byRun := range []bool{false, true} {
		members := map[key][]int{}
		for i, a := range approvals {
			k := key{caller: a.Caller, holder: a.Holder, tool: a.Tool, byOther: a.ByOther}
			if byRun {
				k.tool, k.run = "", a.RunID
			}
			if keys[i] == nil && fitsInTable(a) {
				members[k] = append(members[k], i)
			}
		}
		for k, list := range members {
			for _, i := range list {
				if len(list) >= minBatch {
					keys[i] = &k
				}
			}
		}
	}
	places := map[*key]int{}
	for i, a := range approvals {
		if place, found := places[keys[i]]; found && keys[i] != nil && len(groups[place]) < maxBatch {
			groups[place] = append(groups[place], a)
		} else {
			places[keys[i]], groups = len(groups), append(groups, []runs.Approval{a})
		}
	}
	return groups
}

// fitsInTable is false for what must be read whole, or answered with more than a yes.
func fitsInTable(a runs.Approval) bool {
	return a.Decision == nil && a.Form == nil && !a.Whole && len(a.Origins) == 0
}

// decideMany decides rows of a table. The form names each, so it can't reach one that came after the page was made.
func (req *request) decideMany() error {
	selected := req.r.PostForm["id"]
	var yes, no []string
	switch req.field("choice") {
	case "once":
		yes = selected
	case "deny":
		no = selected
	case "rest":
		yes, no = slices.DeleteFunc(slices.Clone(req.r.PostForm["row"]), func(id string) bool { return slices.Contains(selected, id) }), selected
	}
	if len(yes)+len(no) == 0 {
		return req.retry(errors.New("nothing was decided: tick the rows that you mean, and then choose a button under the table"), (*request).approvals)
	}
	toApprove, err := req.rowsToDecide(yes, runs.Approved)
	toDeny, denyErr := req.rowsToDecide(no, runs.Denied)
	if err != nil || denyErr != nil {
		return cmp.Or(err, denyErr)
	}
	denied, err := req.Runs.DecideAs(req.ctx, req.actor, toDeny, runs.Decision{Ruling: runs.Denied})
	if err != nil {
		return err
	}
	approved, err := req.Runs.DecideAs(req.ctx, req.actor, toApprove, runs.Decision{Ruling: runs.Approved})
	if err != nil {
		return err
	}
	late := ""
	if n := len(yes) + len(no) - len(approved) - len(denied); n > 0 {
		late = fmt.Sprintf(" %d no longer waited, and stayed as they were.", n)
	}
	return req.done("/approvals", "Approved %d and denied %d.%s A run's page shows what became of its calls.", len(approved), len(denied), late)
}

// rowsToDecide checks all of them first, so that a refusal changes nothing.
func (req *request) rowsToDecide(ids []string, ruling runs.Ruling) (rows []runs.Approval, err error) {
	if len(ids) > maxBatch {
		return nil, refuse(http.StatusUnprocessableEntity, fmt.Sprintf("A table has at most %d rows, so nothing was decided.", maxBatch))
	}
	for _, id := range ids {
		a, err := req.journal.Approval(req.ctx, id)
		if err == nil {
			err = runs.MayDecide(req.actor, a, ruling)
		}
		if err != nil {
			return nil, err
		}
		if a.Decision == nil && !fitsInTable(a) {
			return nil, refuse(http.StatusUnprocessableEntity, "One of these must be answered on its own card, so nothing was decided.")
		}
		rows = append(rows, a)
	}
	return rows, nil
}
