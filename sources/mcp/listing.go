package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

const (
	maxListPages = 1000
	// listingMaxAge is how long a list is trusted, for servers that don't announce changes.
	listingMaxAge = 5 * time.Minute
)

// A definition is a tool as its server lists it. Its digest covers the exported fields.
type definition struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  jsontext.Value `json:"inputSchema,omitzero"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  jsontext.Value `json:"annotations,omitzero"`

	raw    rawjson.Value
	digest string
}

// parseDefinition returns as much as it could read, even with an error.
func parseDefinition(raw jsontext.Value) (*definition, error) {
	d := &definition{}
	d.raw, _ = rawjson.Compact(raw) // it was decoded as part of a list
	if err := rawjson.Unmarshal(raw, d); err != nil {
		return d, fmt.Errorf("its definition can't be read: %w", err)
	}
	if d.Name == "" {
		return d, errors.New("it has no name")
	}
	canonical := jsontext.Value(encode(d))
	err := canonical.Canonicalize(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	sum := sha256.Sum256(canonical)
	d.digest = hex.EncodeToString(sum[:16])
	return d, err
}

// annotated reports whether an annotation is true. One of another type counts as absent.
func (d *definition) annotated(name string) bool {
	return string(d.raw.At("annotations", name)) == "true"
}

// readOnly is false for a tool that also says that it is destructive.
func (d *definition) readOnly() bool {
	return d.annotated("readOnlyHint") && !d.annotated("destructiveHint")
}

func (d *definition) repeatable() bool { return d.readOnly() || d.annotated("idempotentHint") }

// A listing is all the tools of a server at one time.
type listing struct {
	tools   []*definition
	byName  map[string]*definition
	skipped []sources.Skipped

	// since is when the session first gave this list, or when a person loaded
	// the stored one. It is zero for a stored list that no person loaded.
	since    time.Time
	readAt   time.Time
	changes  int64     // the session's count when it was read
	compared sync.Once // with the stored source
}

func newListing(raws []jsontext.Value) *listing {
	l := &listing{byName: make(map[string]*definition, len(raws))}
	for i, raw := range raws {
		d, err := parseDefinition(raw)
		if err == nil && l.byName[d.Name] != nil {
			err = errors.New("another tool has the same name")
		}
		if err != nil {
			l.skipped = append(l.skipped, sources.Skipped{Operation: cmp.Or(d.raw.Get("name").Text(), fmt.Sprintf("tool %d", i+1)), Reason: err.Error()})
			continue
		}
		l.tools, l.byName[d.Name] = append(l.tools, d), d
	}
	return l
}

func (l *listing) equal(other *listing) bool {
	return maps.EqualFunc(l.byName, other.byName, func(a, b *definition) bool { return a.digest == b.digest })
}

// freshListing returns the session's list, or nil if it may have changed.
func (s *session) freshListing() *listing {
	if l := s.listing.Load(); l != nil && l.changes == s.changes.Load() && time.Since(l.readAt) < listingMaxAge {
		return l
	}
	return nil
}

// tools returns the session's list, and reads it if it may have changed or fresh is set.
func (s *session) tools(ctx context.Context, fresh bool) (*listing, *failure) {
	if l := s.freshListing(); l != nil && !fresh {
		return l, nil
	}
	if s.listingLock.Acquire(ctx, 1) != nil {
		return nil, s.server.interruption(ctx)
	}
	defer s.listingLock.Release(1)
	if l := s.freshListing(); l != nil && !fresh {
		return l, nil
	}
	changes := s.changes.Load()
	raws, fail := s.readPages(flow.With(ctx, nil)) // every caller waits for the list, so it must not wait for one run's room
	if fail != nil {
		return nil, fail
	}
	l := newListing(raws)
	l.since, l.readAt, l.changes = time.Now(), time.Now(), changes
	if before := s.listing.Load(); before != nil && before.equal(l) {
		l.since = before.since
	}
	s.listing.Store(l)
	return l, nil
}

func (s *session) readPages(ctx context.Context) ([]jsontext.Value, *failure) {
	var tools []jsontext.Value
	room := s.server.limits().Document
	seen := map[string]bool{}
	for cursor := ""; !seen[cursor] && len(seen) < maxListPages; {
		seen[cursor] = true
		page, fail := s.readPage(ctx, cursor)
		if fail != nil {
			return nil, fail
		}
		for _, tool := range page.Tools {
			room -= int64(len(tool))
		}
		if room < 0 {
			return nil, &failure{err: &outbound.LimitError{Limit: "document", Message: fmt.Sprintf(
				"the list of tools is larger than the limit of %d bytes", s.server.limits().Document)}}
		}
		tools, cursor = append(tools, page.Tools...), page.NextCursor
		if cursor == "" {
			return tools, nil
		}
	}
	return nil, failf(sources.SourceError, "the list of tools from %s doesn't end: it was still going after %d pages. Report it to the server's makers", s.server, len(seen))
}

type toolPage struct {
	Tools      []jsontext.Value `json:"tools"`
	NextCursor string           `json:"nextCursor"`
}

func (s *session) readPage(ctx context.Context, cursor string) (page toolPage, fail *failure) {
	fail = s.request(ctx, "", func(ctx context.Context) error {
		answer, err := s.sdk.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		return unwrap(answer.Meta, &page)
	})
	if offers := s.sdk.InitializeResult().Capabilities; fail != nil && isNamed(fail, sources.ToolError) && (offers == nil || offers.Tools == nil) {
		return toolPage{}, nil // a server with only prompts or resources
	}
	return page, fail
}
