package openapi

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/memo"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/paging"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
	"github.com/dotcall/dotcall/sources/openapi/internal/wire"
)

type source struct {
	namespace   string
	client      *outbound.Client
	credentials credentials.Profile
	base        *url.URL
	reader      *document.Reader
	types       *spec.Types
	decoder     *spec.Decoder
	operations  *memo.Map[*operation]     // by the tool's method and Key, which is the $ref of its path item
	allTools    *memo.Map[[]sources.Tool] // has one entry
}

func (s *source) Relink(link sources.Link) sources.Source {
	other := *s
	other.client = link.Client
	return &other
}

// An operation is a decoded tool. It doesn't change once it is made.
type operation struct {
	*spec.Operation
	description sources.Description
	server      server
	inputs      []input
	media       []wire.Media
	responses   []spec.Media // of a success
	accept      string
	keyHeader   string // takes an idempotency key
	plan        paging.Plan
}

func (kind) Open(in sources.OpenInput) (sources.Source, error) {
	base, err := baseURL(in.Config)
	if err != nil {
		return nil, err
	}
	addReadableNames(in.Tools)
	reader := document.Open(in.Document, in.Index)
	return &source{
		namespace: in.Config.Namespace, client: in.Client, credentials: in.Config.Credentials, base: base, reader: reader, types: spec.NewTypes(reader),
		decoder: &spec.Decoder{}, operations: &memo.Map[*operation]{}, allTools: &memo.Map[[]sources.Tool]{},
	}, nil
}

func (s *source) Type(name string) *sources.Schema { return s.types.Named(name) }

func (s *source) Describe(tool sources.Tool) (*sources.Description, error) {
	op, err := s.operation(tool)
	if err != nil {
		return nil, err
	}
	return &op.description, nil
}

func (s *source) operation(tool sources.Tool) (*operation, error) {
	return s.operations.Get(tool.Method+" "+tool.Key, func(string) (*operation, error) {
		view := s.reader.View()
		op, err := s.decode(view, tool)
		if view.Err() != nil {
			return nil, sources.Errorf(sources.SourceError, "the stored document can't be read: %v. Try again, and if it lasts, refresh the source", view.Err())
		}
		if err != nil {
			return nil, sources.Errorf(sources.SourceError, "%s %s can't be used: %v", tool.Method, tool.Path, err)
		}
		return op, nil
	})
}

func (s *source) decode(view *document.View, tool sources.Tool) (*operation, error) {
	routes := spec.Routes(view, tool.Path, view.Follow(tool.Key))
	i := slices.IndexFunc(routes, func(route spec.Route) bool { return route.Method == tool.Method })
	if i < 0 {
		return nil, errors.New("it isn't in the stored document. Refresh the source")
	}
	decoded, err := s.decoder.Decode(view, routes[i])
	if err != nil {
		return nil, err
	}
	op := &operation{Operation: decoded, server: server{url: s.base}}
	op.responses, op.plan.Links = decoded.Success()
	op.accept = accept(op.responses)
	if s.base == nil {
		op.server.url, op.server.err = spec.Server(view, routes[i])
	}
	op.description = sources.Description{Text: decoded.Description, Input: s.input(view, op), Output: s.output(view, op.responses)}
	op.description.Pages = op.plan.Likely() && mayPage(tool, op.plan)
	return op, nil
}

// output is the type of what a call resolves to, which for anything but JSON isn't the declared schema.
func (s *source) output(view *document.View, responses []spec.Media) *sources.Schema {
	if len(responses) == 0 {
		return nil
	}
	switch media := responses[0]; {
	case media.Format == spec.JSON, media.Format == spec.Anything:
		if media.Schema == nil {
			return nil
		}
		return s.types.Convert(view, media.Schema)
	case media.Format == spec.Lines, exchange.MediaType(media.ContentType) == exchange.EventStream:
		return &sources.Schema{Types: []string{"array"}}
	case exchange.IsText(exchange.MediaType(media.ContentType)):
		return &sources.Schema{Types: []string{"string"}}
	}
	return &sources.Schema{Types: []string{"bytes"}}
}

// accept returns the Accept header. It allows other types than the preferred one, since a document may be out of date.
func accept(responses []spec.Media) string {
	if len(responses) == 0 || responses[0].Format == spec.Anything || exchange.CheckHeader("Accept", responses[0].ContentType) != nil {
		return "application/json, */*;q=0.8"
	}
	preferred := responses[0]
	if preferred.Format == spec.JSON && !strings.Contains(preferred.ContentType, "*") &&
		!slices.ContainsFunc(responses, func(other spec.Media) bool { return other.Format > spec.XML }) {
		return preferred.ContentType // some servers compare the whole header
	}
	return preferred.ContentType + ", */*;q=0.8"
}
