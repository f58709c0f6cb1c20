package server

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/folder"
	"github.com/dotcall/dotcall/sources/graphql"
	"github.com/dotcall/dotcall/sources/httpapi"
	mcpsource "github.com/dotcall/dotcall/sources/mcp"
	"github.com/dotcall/dotcall/sources/openapi"
)

// kinds lists the kinds of source, in the order in which they are tried on an unknown one.
func (s *Server) kinds() []sources.Kind {
	kinds := []sources.Kind{
		openapi.New(),
		mcpsource.New(mcpsource.Options{Timeout: s.opts.Limits.MCPTime, Version: Version(), Logger: s.opts.Logger}),
		graphql.New(),
	}
	// A program may have had a kind of its own by one of these names before dotcall did, so its own wins.
	for _, kind := range []sources.Kind{
		folder.New(func() string { return s.opts.DataDir }), // a temporary one isn't made yet
		httpapi.New(openapi.PrepareBare),
	} {
		if !slices.ContainsFunc(s.opts.Kinds, func(own sources.Kind) bool { return own.Name() == kind.Name() }) {
			kinds = append(kinds, kind)
		}
	}
	return append(kinds, s.opts.Kinds...)
}

func checkKinds(kinds []sources.Kind) error {
	taken := map[string]bool{"sources": true, "runs": true} // the other groups of tools.executor
	for _, kind := range kinds {
		name := kind.Name()
		if taken[name] || !token.IsIdentifier(name) {
			return fmt.Errorf("%q can't name a kind of source: it must be an identifier, and not taken", name)
		}
		taken[name] = true
	}
	return nil
}
