package mcp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/jsonschema"
	"github.com/dotcall/dotcall/sources/internal/prose"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/internal/states"
)

// A document is a stored source. Each tool is as its server wrote it. The
// index beside it holds the time of the load, if a person asked for it.
type document struct {
	Name         string           `json:"name,omitzero"`
	Version      string           `json:"version,omitzero"`
	Instructions string           `json:"instructions,omitzero"`
	Tools        []jsontext.Value `json:"tools"`
}

// A tool's Key is one of these prefixes and then its name on the server. Whether it may be
// repeated is kept in the Key, because a refresh is given only the Tools of the previous load.
const (
	keyRepeatable = "repeatable:"
	keyOnce       = "once:"
)

func parseKey(key string) (name string, repeatable bool) {
	if name, ok := strings.CutPrefix(key, keyRepeatable); ok {
		return name, true
	}
	return strings.TrimPrefix(key, keyOnce), false
}

// A serverInfo is what a server says about itself and its tools.
type serverInfo struct {
	about   *sdk.InitializeResult
	listing *listing
}

// readInfo connects if it has to, and reads the list of tools afresh. For probing, see [operation].
func (u *upstream) readInfo(ctx context.Context, probing bool) (found serverInfo, fail *failure) {
	fail = u.run(ctx, operation{limit: u.startLimit(), probing: probing, attempt: func(ctx context.Context, s *session, _ *flow.Timer) (_ bool, fail *failure) {
		found.about = s.sdk.InitializeResult()
		found.listing, fail = s.tools(ctx, true)
		return true, fail
	}})
	return found, fail
}

// loadError turns a refusal into a SourceError, since no tool was called.
func (u *upstream) loadError(fail *failure) error {
	err := fail.toError(false)
	if named, ok := errors.AsType[*sources.Error](err); ok && (named.Name == sources.HTTPError || named.Name == sources.ToolError) {
		said, _, _ := strings.Cut(named.Message, ". ")
		named.Name = sources.SourceError
		if !fail.transient {
			named.Message = u.String() + " didn't answer as an MCP server: " + said + ". Check the location: an MCP endpoint often ends in /mcp or /sse"
		}
	}
	return err
}

// content makes the stored source.
func (found serverInfo) content(in sources.LoadInput, address *url.URL) (*sources.Content, error) {
	content := &sources.Content{Skipped: found.listing.skipped}
	doc := document{Instructions: found.about.Instructions}
	if info := found.about.ServerInfo; info != nil {
		content.Title, doc.Name, doc.Version = cmp.Or(info.Title, info.Name), info.Name, info.Version
	}
	if address != nil {
		content.Origins = []string{outbound.Origin(address)}
	}
	previous, names := map[string]sources.Tool{}, ident.Set{}
	for _, tool := range in.Previous {
		if featureOf(tool) != nil {
			continue
		}
		name, _ := parseKey(tool.Key)
		previous[name] = tool
		names.Claim(tool.Name) // even of one that has gone, since a policy rule may name it
	}
	var untrusted []string
	for _, d := range found.listing.tools {
		before := previous[d.Name]
		tool := newTool(d, before, in.ByPerson)
		wanted := cmp.Or(ident.Camel(d.Name), "tool")
		if tool.Name = before.Name; tool.Name == "" {
			tool.Name = names.Claim(wanted)
		}
		if tool.Name != wanted {
			tool.Aliases = []string{wanted}
		}
		if d.readOnly() && !tool.ReadOnly {
			untrusted = append(untrusted, tool.Name)
		}
		if !utf8.Valid(d.raw) {
			content.Warnings = append(content.Warnings, "the definition of "+tool.Name+" has bytes that are not valid UTF-8, so a name or value in it may not work. Have the server send UTF-8")
		}
		content.Tools, doc.Tools = append(content.Tools, tool), append(doc.Tools, jsontext.Value(d.raw))
	}
	for _, tool := range featureTools(found.about.Capabilities) {
		if !names.Has(tool.Name) { // a setup file can give any name to one of the server's own
			content.Tools = append(content.Tools, tool)
		}
	}
	if len(untrusted) > 0 {
		content.Warnings = append(content.Warnings, "these tools are new or changed, so they count as writes until a person refreshes the source: "+strings.Join(untrusted, ", "))
	}
	if len(content.Tools) == 0 {
		content.Warnings = append(content.Warnings, "the server lists no tools")
	}
	if in.ByPerson {
		content.Index = time.Now().AppendFormat(nil, time.RFC3339Nano)
	}
	content.Document = encode(doc)
	return content, nil
}

// newTool trusts a definition's annotations only if a person is loading it now, or loaded the same definition before.
func newTool(d *definition, before sources.Tool, byPerson bool) sources.Tool {
	_, wasRepeatable := parseKey(before.Key)
	unchanged := before.Digest == d.digest
	title := d.raw.At("annotations", "title").Text()
	tool := sources.Tool{
		Summary:  cmp.Or(prose.Summary(d.Description), d.Title, title),
		ReadOnly: d.readOnly() && (byPerson || unchanged && before.ReadOnly),
		Key:      keyOnce + d.Name,
		Digest:   d.digest,
		Text:     sources.Text{Description: strings.TrimSpace(cmp.Or(d.Title, title) + "\n" + d.Description)},
	}
	if d.repeatable() && (byPerson || unchanged && wasRepeatable) {
		tool.Key = keyRepeatable + d.Name
	}
	for _, property := range jsonschema.Convert(d.raw.Get("inputSchema"), nil).Properties {
		tool.Text.Params = append(tool.Text.Params, property.Name)
	}
	tool.Text.States = states.In(d.raw.Get("inputSchema"))
	return tool
}

func readDocument(in sources.OpenInput) (*listing, error) {
	var doc document
	data, err := io.ReadAll(io.NewSectionReader(in.Document, 0, in.Document.Size()))
	if err == nil {
		err = rawjson.Unmarshal(data, &doc)
	}
	if err != nil {
		return nil, sources.Errorf(sources.SourceError, "the stored list of tools can't be read: %v", err).With(hint.RefreshSource, in.Config.Namespace)
	}
	stored := newListing(doc.Tools)
	if in.Index != nil {
		stamp, _ := io.ReadAll(io.NewSectionReader(in.Index, 0, in.Index.Size())) // without it, no person loaded the list
		stored.since, _ = time.Parse(time.RFC3339Nano, string(stamp))
	}
	return stored, nil
}
