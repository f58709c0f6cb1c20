package openapi

import (
	"context"
	"errors"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/document"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

// This file tells policy where the operations are, so that a deny holds for an http source on the same origin.

// AllTools lists the tools as they were before include and exclude left only those in kept.
func (s *source) AllTools(stored *sources.Entry, kept []sources.Tool) ([]sources.Tool, error) {
	return s.allTools.Get("", func(string) ([]sources.Tool, error) {
		text, textErr := stored.Document() // listing needs all of it in memory
		index, indexErr := stored.Index()
		if err := errors.Join(textErr, indexErr); err != nil {
			return nil, err
		}
		l := &toolLister{view: document.InMemory(text, index).View(), base: s.base, sums: map[string][]byte{}, servers: map[string]server{}}
		for _, section := range []string{"paths", "x-ms-paths"} {
			if err := l.addSection(context.Background(), section); err != nil { // the list outlasts the call that first needs it
				return nil, err
			}
		}
		nameTools(l.Tools, l.wanted, kept)
		return l.Tools, l.view.Err()
	})
}

// Routes returns a tool's origin and its escaped paths, with {} for each variable. A tool with no server has none.
func (s *source) Routes(tool sources.Tool) (origin string, templates []string, err error) {
	op, err := s.operation(tool)
	if err != nil || op.server.url == nil {
		return "", nil, err
	}
	base := strings.TrimRight(op.server.url.EscapedPath(), "/")
	templates = routesOf(base, op.Template)
	if op.Upload != nil {
		templates = append(templates, routesOf(base, *op.Upload)...)
	}
	return outbound.Origin(op.server.url), templates, nil
}

func routesOf(template string, path spec.Template) (templates []string) {
	for i, part := range path.Path {
		if !part.Variable {
			template += exchange.Escape(part.Text, "!$&'()*+,;=:@/%")
			continue
		}
		if i == len(path.Path)-1 && part.Slashes == spec.AnySegments { // it may be empty
			templates = append(templates, template)
		}
		template += "{}"
	}
	return append(templates, template)
}
