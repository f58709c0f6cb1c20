package graphql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// pageSize is asked for when a call gives none. It is the most that GitHub allows.
const pageSize = 100

// paging says how to follow a Relay connection.
type paging struct {
	path   []string // from the data to the connection
	list   string   // the key of its nodes or edges
	unwrap []string // from an edge to its node, if nothing else of it was selected
	cursor string   // the variable behind its argument after
	total  string   // the key of its count of items, or "" if it has none or the call starts at a cursor
}

// pageable reports whether a field is a connection that can be read forwards.
func (s *schema) pageable(f *field) bool {
	name := f.Type.name()
	if f.Type.isList() || f.arg("after") == nil || s.nodeType(name) == "" {
		return false
	}
	info := s.field(name, "pageInfo").Type.name()
	return s.selectable(info, "hasNextPage") != nil && s.selectable(info, "endCursor") != nil
}

// A connection is a pageable field in a selection.
type connection struct {
	selected *ast.Field
	field    *field
	path     []string
}

// connections finds the outermost connections that are not inside a list.
func (s *schema) connections(set ast.SelectionSet, typeName string, path []string) (found []connection) {
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.InlineFragment:
			found = append(found, s.connections(selection.SelectionSet, cmp.Or(selection.TypeCondition, typeName), path)...)
		case *ast.Field:
			f, inner := s.field(typeName, selection.Name), append(slices.Clone(path), responseKey(selection))
			switch {
			case f == nil || f.Type.isList():
			case s.pageable(f):
				found = append(found, connection{selection, f, inner})
			default:
				found = append(found, s.connections(selection.SelectionSet, f.Type.name(), inner)...)
			}
		}
	}
	return found
}

// preparePaging changes the operation so that it can be sent for one page after another.
func (op *operation) preparePaging(opts sources.Options) (*paging, error) {
	found := op.api.connections(op.def.SelectionSet, op.api.Query, nil)
	switch {
	case op.def.Operation != ast.Query:
		return nil, sources.Errorf(sources.ArgumentError, "the option all would repeat a mutation. Leave it out")
	case len(found) != 1:
		if _, err := op.document(); err != nil { // a misspelt field is the likelier mistake
			return nil, err
		}
		return nil, sources.Errorf(sources.ArgumentError, `the option all follows one Relay connection, and this call has %d. `+
			`Select exactly one, as in {select: "issues { nodes { title } }"}, or page with the field's own arguments`, len(found))
	}
	c := found[0]
	if c.selected.Arguments.ForName("last") != nil {
		return nil, sources.Errorf(sources.ArgumentError, "the option all reads forwards, so use the argument first in the place of last")
	}
	p := &paging{path: c.path}
	if err := op.selectItems(c, p, strings.TrimSpace(opts.Select) == ""); err != nil {
		return nil, err
	}
	c.selected.SelectionSet = append(c.selected.SelectionSet, selectField("pageInfo", selectField("hasNextPage"), selectField("endCursor")))
	if first := c.field.arg("first"); first != nil && first.Default == "" && c.selected.Arguments.ForName("first") == nil {
		size := strconv.Itoa(min(pageSize, cmp.Or(max(opts.MaxItems, 0), pageSize)))
		op.bind(c.selected, first, op.freeVariable("first"), sources.Value{Kind: sources.Number, Text: size})
	}
	p.cursor = op.bindCursor(c)
	if op.variable(p.cursor).Kind == sources.Null {
		p.total = op.selectTotal(c)
	}
	return p, nil
}

// selectTotal adds the connection's count of items to the selection, and returns its name.
func (op *operation) selectTotal(c connection) string {
	name := c.field.Type.name()
	// A search may have a count for each type of result, as GitHub's has issueCount for {type: "ISSUE"}.
	for _, total := range []string{"totalCount", "total", strings.ToLower(op.variable("type").Text) + "Count"} {
		if f := op.api.selectable(name, total); f != nil && f.Type.name() == "Int" && f.Deprecated == "" {
			c.selected.SelectionSet = append(c.selected.SelectionSet, selectField(total))
			return total
		}
	}
	return ""
}

// selectItems finds the items in a connection's selection. A selection that names
// none of the connection's own fields is taken as that of its nodes.
func (op *operation) selectItems(c connection, p *paging, byDefault bool) error {
	name, set := c.field.Type.name(), c.selected.SelectionSet
	if byDefault {
		set = op.api.recordSelection(op.api.nodeType(name))
	}
	isOwn := func(f *ast.Field) bool { return f.Name == "nodes" || f.Name == "edges" || f.Name == "pageInfo" }
	if byDefault || !slices.ContainsFunc(fieldsIn(set), isOwn) {
		if op.api.selectable(name, "nodes") != nil {
			set = ast.SelectionSet{selectField("nodes", set...)}
		} else {
			set = ast.SelectionSet{selectField("edges", selectField("node", set...))}
		}
	}
	c.selected.SelectionSet = set
	var lists []string
	var inside []*ast.Field
	for _, f := range fieldsIn(set) {
		if f.Name == "nodes" || f.Name == "edges" {
			lists = append(lists, responseKey(f))
		}
		if f.Name == "edges" {
			inside = append(inside, fieldsIn(f.SelectionSet)...)
		}
	}
	if lists = slices.Compact(lists); len(lists) != 1 {
		return op.selectError("with the option all, it must have either the connection's nodes or its edges")
	}
	p.list = lists[0]
	if len(inside) == 1 && inside[0].Name == "node" {
		p.unwrap = []string{responseKey(inside[0])}
	}
	return nil
}

// bindCursor gives the argument after a variable of its own, which starts where the call asked.
func (op *operation) bindCursor(c connection) string {
	var start sources.Value
	if given := c.selected.Arguments.ForName("after"); given != nil {
		if c.selected == op.root {
			return given.Value.Raw
		}
		switch given.Value.Kind {
		case ast.StringValue, ast.BlockValue:
			start = sources.Value{Kind: sources.String, Text: given.Value.Raw}
		case ast.IntValue:
			start = sources.Value{Kind: sources.Number, Text: given.Value.Raw}
		case ast.Variable:
			start = op.variable(given.Value.Raw)
		}
		c.selected.Arguments = slices.DeleteFunc(c.selected.Arguments, func(arg *ast.Argument) bool { return arg == given })
	}
	variable := op.freeVariable("after")
	op.bind(c.selected, c.field.arg("after"), variable, start)
	return variable
}

func (op *operation) variable(name string) sources.Value {
	value, _ := sources.Value{Kind: sources.Object, Members: op.variables}.Get(name)
	return value
}

func (op *operation) freeVariable(name string) string {
	for op.def.VariableDefinitions.ForName(name) != nil {
		name += "_"
	}
	return name
}

// A list is what has been read of a connection.
type list struct {
	items    []rawjson.Value
	pages    int
	warnings []string
}

func (c *call) readAll(ctx context.Context, observer sources.Observer) (*outbound.Response, *sources.Result, error) {
	var l list
	resp, err := c.readPages(ctx, observer, &l)
	if err != nil {
		return nil, nil, exchange.PageFailure(err, c.id, l.pages, len(l.items))
	}
	return resp, &sources.Result{JSON: rawjson.Array(l.items), Status: resp.Status, Warnings: slices.Compact(l.warnings)}, nil
}

func (c *call) readPages(ctx context.Context, observer sources.Observer, l *list) (*outbound.Response, error) {
	limit, size, seen := c.source.client.Limits.OrDefault().Response, 0, map[string]bool{}
	for req := c.request; ; {
		l.pages++
		resp, a, err := c.send(ctx, req, l.items)
		if err != nil {
			return nil, err
		}
		page := a.body.Get("data").At(c.paging.path...)
		if page.IsNull() && l.pages > 1 {
			return nil, sources.Errorf(sources.SourceError, "the server promised a further page, and then gave null for the connection. Try again")
		}
		for item := range page.Get(c.paging.list).Items() {
			l.items = append(l.items, orNull(item.At(c.paging.unwrap...)))
		}
		l.warnings = append(l.warnings, a.warnings...)
		if c.opts.MaxItems > 0 && len(l.items) >= c.opts.MaxItems {
			l.items = l.items[:c.opts.MaxItems]
			return resp, nil
		}
		info := page.Get("pageInfo")
		if string(info.Get("hasNextPage")) != "true" {
			if total, _ := strconv.Atoi(string(page.Get(c.paging.total))); total > len(l.items) {
				l.warnings = append(l.warnings, exchange.Shortfall(len(l.items), total))
			}
			return resp, nil
		}
		cursor, _ := sources.ParseValue(info.Get("endCursor")) // an absent one gives null
		if cursor.Text == "" || seen[cursor.Text] {
			return nil, sources.Errorf(sources.SourceError, "the server says that there are more, but gives no new cursor. Set maxItems, or read one page without the option all")
		}
		seen[cursor.Text] = true
		if size += len(resp.Body); int64(size) > limit {
			return nil, &sources.Error{Name: sources.LimitError, Limit: "response", Message: fmt.Sprintf(
				"after %d items the pages are together larger than the limit of %d bytes. Select fewer fields, or set maxItems", len(l.items), limit)}
		}
		if err := c.judgePage(ctx, observer, cursor); err != nil {
			return nil, err
		}
		if err := observer.Request(); err != nil {
			return nil, err
		}
		req.Body = c.bodyAfter(cursor)
	}
}

func (c *call) judgePage(ctx context.Context, observer sources.Observer, cursor sources.Value) error {
	judge, ok := observer.(sources.PageJudge)
	if !ok {
		return nil
	}
	return judge.JudgePage(ctx, c.request.URL.String(), func() sources.Value {
		args := slices.DeleteFunc(slices.Clone(c.args.Members), func(m sources.Member) bool { return m.Name == "after" })
		return c.arguments(append(args, sources.Member{Name: "after", Value: cursor}))
	})
}

func (c *call) bodyAfter(cursor sources.Value) []byte {
	variables := slices.Clone(c.op.variables)
	for i := range variables {
		if variables[i].Name == c.paging.cursor {
			variables[i].Value = cursor
		}
	}
	return requestBody(c.query, c.op.field.Name, variables)
}
