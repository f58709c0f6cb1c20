package openapi

import (
	"context"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/paging"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

var emptyDocument = sync.OnceValue(func() *document.Reader {
	text := []byte("{}")
	return document.InMemory(text, document.NewIndexer(text).Bytes(""))
})

// PrepareBare makes up an operation for a call that no document describes. That
// gives the http kind the bodies, pages, results and errors of this one.
//
// Deprecated: for use inside dotcall only.
func PrepareBare(in sources.OpenInput, bare exchange.Bare) (*sources.Call, error) {
	s := &source{namespace: in.Config.Namespace, client: in.Client, credentials: in.Config.Credentials, reader: emptyDocument()}
	s.types = spec.NewTypes(s.reader)
	op := &operation{
		Operation: &spec.Operation{Method: bare.Tool.Method, Template: spec.Template{Path: []spec.Part{{Text: bare.Path}}, Query: []spec.Part{{Text: bare.Query}}}},
		server:    server{url: bare.Base}, accept: accept(nil), plan: paging.Plan{Fields: s.bareFields(bare)},
		media: []wire.Media{
			{Media: spec.Media{Format: spec.Anything}, Text: true},
			{Media: spec.Media{ContentType: "multipart/form-data", Format: spec.Multipart}}, // for an object that holds a file
		},
	}
	args, tool := sources.Value{Kind: sources.Object}, bare.Tool
	if bare.Body.Kind != sources.Null {
		args.Members = []sources.Member{{Name: bodyArgument, Value: bare.Body}}
	}
	tool.Name, tool.Path = "", bare.Path // only the path can say what a POST does
	if isSafeMethod(tool.Method) && !slices.Contains(in.Config.Reads, bare.Tool.Name) && ordersChange(bare) {
		tool.ReadOnly = false
	}
	c := &call{source: s, id: s.namespace + "." + bare.Tool.Name, op: op, opts: bare.Options, adapter: adapt.Adapter{Type: s.Type}, bare: &bare}
	prepared, err := c.prepare(tool, args)
	if err != nil {
		return nil, err
	}
	prepared.Arguments = func() sources.Value { return bare.Arguments(c.request) }
	return prepared, bare.Check(c.request)
}

// ordersChange is saysItChanges for a real path, whose end may be the name of a file, such as install.sh.
func ordersChange(bare exchange.Bare) bool {
	query, _ := url.ParseQuery(bare.Query) // it keeps the pairs that it can read
	for _, option := range bare.Options.Query {
		query.Add(option.Name, option.Value.Text)
	}
	if slices.ContainsFunc(slices.Concat(query["action"], query["Action"]), func(action string) bool { return saysItChanges("", "Action="+action) }) {
		return true
	}
	route, _ := url.PathUnescape(bare.Path) // it was escaped just now
	ending := path.Ext(route)
	return (ending == "" || firstVerb(ident.Words(ending)) >= 0) && saysItChanges("", route)
}

// bareFields takes each name that the script gave, even with null, for one that may choose a page.
func (s *source) bareFields(bare exchange.Bare) (fields []paging.Field) {
	for _, member := range bare.Options.Query {
		fields = append(fields, paging.Field{In: "query", Name: member.Name})
	}
	format := spec.JSON
	for _, member := range bare.Options.Headers {
		fields = append(fields, paging.Field{In: "header", Name: member.Name})
		if strings.EqualFold(member.Name, "Content-Type") {
			format = spec.FormatOf(member.Value.Text)
		}
	}
	if adapt.HasBytes(bare.Body) {
		return fields
	}
	return append(fields, s.bodyFields(shapeOf(bare.Body).Properties, format, bare.Tool.Method)...)
}

// shapeOf returns a schema with the names of a value's members.
func shapeOf(value sources.Value) *sources.Schema {
	schema := &sources.Schema{}
	for _, member := range value.Members {
		schema.Properties = append(schema.Properties, sources.Property{Name: member.Name, Schema: shapeOf(member.Value)})
	}
	return schema
}

// checkRedirect holds a redirect to the rules of the first request. One to another origin carries no credential, and downloads need those.
func (c *call) checkRedirect(ctx context.Context, observer sources.Observer, next outbound.Request) error {
	origin := outbound.Origin(next.URL)
	if origin != outbound.Origin(c.bare.Base) {
		return nil
	}
	err := c.bare.Check(next)
	if judge, ok := observer.(exchange.RedirectJudge); ok && err == nil {
		err = judge.JudgeRedirect(ctx, next.Method, next.URL.String(), func() sources.Value { return c.bare.Arguments(next) })
	}
	if err != nil {
		return &outbound.BlockedError{Origin: origin, Reason: err.Error()}
	}
	return nil
}
