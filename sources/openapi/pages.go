package openapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/paging"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

// mayPage allows reads, and the POSTs that search or list.
func mayPage(tool sources.Tool, plan paging.Plan) bool {
	return tool.ReadOnly || tool.Method == http.MethodPost && plan.Likely() && !saysItChanges(tool.Name, tool.Path)
}

// paramFields lists what a parameter offers for paging: itself, or the members of an object, as they are sent.
func (s *source) paramFields(p *spec.Param, schema *sources.Schema) (fields []paging.Field) {
	if p.In != "query" && p.In != "header" || schema.Format == "date" || schema.Format == "date-time" {
		return nil
	}
	properties, isObject := s.properties(schema)
	mayBeScalar := slices.ContainsFunc(s.types.Parts(schema), func(part *sources.Schema) bool {
		return slices.Contains(part.Types, "integer") || slices.Contains(part.Types, "string")
	})
	if !isObject || mayBeScalar {
		return []paging.Field{{In: p.In, Name: p.Name, Default: rawjson.Value(schema.Default).Text(), Minimum: p.RawSchema.Get("minimum").Text()}}
	}
	if len(properties) == 0 && p.Name == "page" && p.Style == "deepObject" { // JSON:API's usual spelling
		return []paging.Field{{In: p.In, Name: "page[number]"}}
	}
	for _, property := range properties {
		field := paging.Field{In: p.In, Name: property.Name, Default: rawjson.Value(property.Schema.Default).Text()}
		switch {
		case p.ContentType != "":
			field.Name, field.Path = p.Name, []string{property.Name}
		case p.Style == "deepObject":
			field.Name = p.Name + "[" + property.Name + "]"
		case p.In == "header", p.Explode != nil && !*p.Explode:
			continue
		}
		fields = append(fields, field)
	}
	return fields
}

// bodyFields lists the properties of a body, and those of an object in it that groups the parameters of paging.
func (s *source) bodyFields(properties []sources.Property, format spec.Format, method string, path ...string) (fields []paging.Field) {
	for _, property := range properties {
		here := append(slices.Clip(path), property.Name)
		if len(path) == 0 && paging.IsGroup(property.Name) {
			if inner, isObject := s.properties(property.Schema); isObject {
				fields = append(fields, s.bodyFields(inner, format, method, here...)...)
				continue
			}
		}
		field := paging.Field{In: "form", Name: here[0], Default: rawjson.Value(property.Schema.Default).Text()}
		if len(here) > 1 {
			field.Name += "[" + here[1] + "]"
		}
		switch {
		case format == spec.JSON, format == spec.Anything:
			field.In, field.Name, field.Path = "json", "", here
		case format != spec.Form:
			return nil
		case isBodiless(method):
			field.In = "query"
		}
		fields = append(fields, field)
	}
	return fields
}

// sample makes up a response with every declared member, so that paging can read a schema as it reads a page.
func (s *source) sample(schema *sources.Schema, depth int) sources.Value {
	const maxDepth = 3
	for _, part := range s.types.Parts(schema) {
		if part.Items != nil || slices.Contains(part.Types, "array") {
			item := sources.Value{Kind: sources.String}
			if _, isObject := s.properties(part.Items); isObject {
				item.Kind = sources.Object
			}
			return sources.Value{Kind: sources.Array, Items: []sources.Value{item}}
		}
	}
	properties, isObject := s.properties(schema)
	if !isObject || depth == maxDepth {
		return sources.Value{}
	}
	object := sources.Value{Kind: sources.Object}
	for _, property := range properties {
		object.Members = append(object.Members, sources.Member{Name: property.Name, Value: s.sample(property.Schema, depth+1)})
	}
	return object
}

func (c *call) sendAll(ctx context.Context, observer sources.Observer) (*outbound.Response, *sources.Result, error) {
	plan := c.op.plan
	plan.Sample, plan.BasePath = c.source.sample(c.op.description.Output, 0).JSON(), c.op.server.url.Path
	// What the script sent beyond the document may choose a page too.
	for name := range c.request.URL.Query() {
		isDeclared := func(in input) bool { return in.Name == name }
		if !slices.ContainsFunc(c.op.inputs, isDeclared) || strings.Contains(name, "[") {
			plan.Fields = append(slices.Clip(plan.Fields), paging.Field{Name: name, In: "query"})
		}
	}
	requests, guessed := 0, false
	send := func(req outbound.Request) (*outbound.Response, *sources.Result, error) {
		if requests++; requests > 1 {
			allowed, rerouted, err := c.judgePage(ctx, observer, req)
			if err == nil && c.bare != nil {
				err = c.bare.Check(allowed)
			}
			if err == nil {
				err = observer.Request()
			}
			if err != nil {
				return nil, nil, err
			}
			req, guessed = allowed, guessed || rerouted
			observer.Progress(fmt.Sprintf("reading page %d", requests))
		}
		resp, result, err := c.send(ctx, req)
		if err != nil && resp != nil && !req.Safe && c.waitOutRateLimit(ctx, resp) {
			return c.send(ctx, req)
		}
		return resp, result, err
	}
	resp, result, err := paging.List{ToolID: c.id, Plan: plan, MaxItems: c.opts.MaxItems, MaxBytes: c.source.client.Limits.OrDefault().Response, Send: send}.Read(c.request)
	if err == nil && guessed {
		result.Warnings = append(result.Warnings, "the links to further pages lead to another route, which a condition doesn't allow, so their queries were sent to the first page's route")
	}
	return resp, result, err
}

// waitOutRateLimit waits for the end of a rate limit that refused a page of a POST, if that fits in the time of one request.
// The client repeats no POST by itself, but this one is a search, and it was refused and not carried out.
func (c *call) waitOutRateLimit(ctx context.Context, resp *outbound.Response) bool {
	wait, limited := resp.RateLimit()
	return limited && wait <= c.source.client.Limits.OrDefault().Time && exchange.Sleep(ctx, max(wait, time.Second))
}
