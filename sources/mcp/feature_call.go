package mcp

import (
	"context"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
)

// A featureCall is one use of a feature.
type featureCall struct {
	*feature
	target    string            // a resource's URI, or a prompt's name
	arguments map[string]string // of a prompt
	maxItems  int
}

func (s *source) prepareFeature(f *feature, args sources.Value, opts sources.Options) (*sources.Call, error) {
	c := &featureCall{feature: f, maxItems: opts.MaxItems}
	opts.All = opts.All && f.items == "" // a list always has all its pages
	if err := checkOptions(opts); err != nil {
		return nil, err
	}
	sent, err := c.bind(args)
	if err != nil {
		return nil, err
	}
	prepared := s.newCall(f.method, sent.JSON())
	prepared.ReadOnly, prepared.Arguments = true, func() sources.Value { return sent }
	prepared.Invoke = func(ctx context.Context, observer sources.Observer) (*sources.Result, error) {
		var result *sources.Result
		u, notes := s.kind.upstream(s), &warnings{}
		fail := u.run(ctx, operation{limit: s.settings.timeout, attempt: func(ctx context.Context, live *session, timer *flow.Timer) (_ bool, fail *failure) {
			result, fail = c.invoke(ctx, live, pendingCall{observer: observer, timer: timer, warnings: notes})
			return true, fail
		}})
		if fail != nil {
			return nil, fail.toError(false)
		}
		if !utf8.Valid(result.JSON) {
			notes.add(exchange.TextWarnings("it has bytes that are not valid UTF-8")...)
		}
		if opts.Response {
			result = envelope(result)
		}
		result.Warnings = notes.list()
		return result, nil
	}
	return prepared, nil
}

func (c *featureCall) invoke(ctx context.Context, s *session, caller pendingCall) (*sources.Result, *failure) {
	if c.items != "" {
		return c.list(ctx, s, caller)
	}
	answer, fail := c.request(ctx, s, caller, "")
	switch {
	case fail != nil:
		return nil, fail
	case c.method == "resources/read":
		return c.member(s, answer, "contents", contentValue)
	}
	messages, fail := c.member(s, answer, "messages", messageValue)
	if fail != nil {
		return nil, fail
	}
	return withMember(rawjson.Value(nil).With("description", answer.Get("description")), "messages", messages), nil
}

// list reads every page.
func (c *featureCall) list(ctx context.Context, s *session, caller pendingCall) (*sources.Result, *failure) {
	var items []rawjson.Value
	limit, size, seen := s.server.limits().Response, 0, map[string]bool{}
	for cursor := ""; !seen[cursor] && len(seen) < maxListPages; {
		seen[cursor] = true
		page, fail := c.request(ctx, s, caller, cursor)
		switch {
		case fail != nil && fail.code() == jsonrpc.CodeMethodNotFound && c.items == "resourceTemplates" && cursor == "":
			return &sources.Result{JSON: []byte("[]")}, nil // a server can't declare resources without templates
		case fail != nil:
			return nil, fail
		case !isList(page.Get(c.items)):
			return nil, c.malformed(s, c.items)
		}
		items, cursor, size = append(items, page.Get(c.items).List()...), page.Get("nextCursor").Text(), size+len(page)
		if c.maxItems > 0 && len(items) >= c.maxItems {
			items, cursor = items[:c.maxItems], ""
		}
		if cursor == "" {
			return &sources.Result{JSON: rawjson.Array(items)}, nil
		}
		if int64(size) > limit {
			return nil, &failure{err: &outbound.LimitError{Limit: "response", Message: fmt.Sprintf(
				"after %d items the pages are together larger than the limit of %d bytes. Pass {all: true, maxItems}", len(items), limit)}}
		}
		if err := caller.observer.Request(); err != nil {
			return nil, &failure{err: err}
		}
	}
	return nil, failf(sources.SourceError, "the list from %s was still going after %d pages. Pass {all: true, maxItems}", s.server, len(seen))
}

// request sends the feature's request once, and returns the result.
func (c *featureCall) request(ctx context.Context, s *session, caller pendingCall, cursor string) (answer rawjson.Value, fail *failure) {
	fail = s.requestFor(ctx, caller, func(ctx context.Context, meta sdk.Meta) error {
		result, err := c.send(ctx, s.sdk, meta, cursor)
		if err != nil {
			return err
		}
		defer clear(result.GetMeta()) // the SDK keeps the last result for each URI and cursor
		var whole toolResult
		if err := unwrap(result.GetMeta(), &whole); err != nil {
			return err
		}
		raw, _ := wrapped(result.GetMeta()) // unwrap has read it
		if answer, err = rawjson.Compact(raw); err != nil {
			return err
		}
		return whole.incomplete()
	})
	return answer, fail
}

func (c *featureCall) send(ctx context.Context, session *sdk.ClientSession, meta sdk.Meta, cursor string) (sdk.Result, error) {
	switch c.method {
	case "resources/list":
		return session.ListResources(ctx, &sdk.ListResourcesParams{Meta: meta, Cursor: cursor})
	case "resources/templates/list":
		return session.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{Meta: meta, Cursor: cursor})
	case "resources/read":
		return session.ReadResource(ctx, &sdk.ReadResourceParams{Meta: meta, URI: c.target})
	case "prompts/list":
		return session.ListPrompts(ctx, &sdk.ListPromptsParams{Meta: meta, Cursor: cursor})
	}
	return session.GetPrompt(ctx, &sdk.GetPromptParams{Meta: meta, Name: c.target, Arguments: c.arguments})
}

// isList takes null for an empty list, as servers in Go write it.
func isList(v rawjson.Value) bool { return v.IsArray() || string(v) == "null" }

func (c *featureCall) malformed(s *session, member string) *failure {
	return failf(sources.SourceError, "%s answered %s with no list of %s. Report it to the server's makers", s.server, c.method, member)
}

// member converts each item of a list in an answer.
func (c *featureCall) member(s *session, answer rawjson.Value, name string, convert func(rawjson.Value) *sources.Result) (*sources.Result, *failure) {
	if !isList(answer.Get(name)) {
		return nil, c.malformed(s, name)
	}
	result, items := &sources.Result{}, answer.Get(name).List()
	for i, item := range items {
		items[i] = exchange.Nest(result, strconv.Itoa(i), convert(item))
	}
	result.JSON = rawjson.Array(items)
	return result, nil
}

// contentValue gives one of a resource's contents as the server wrote it, but with its bytes as a blob.
func contentValue(content rawjson.Value) *sources.Result {
	encoded := content.Get("blob")
	if !encoded.IsString() {
		return &sources.Result{JSON: content}
	}
	blob := sources.Blob{Type: content.Get("mimeType").Text(), Name: fileName(content.Get("uri").Text())}
	return withMember(content, "blob", blobValue([]byte(encoded), encoded.Text(), blob))
}

// messageValue gives a prompt's message with its content as a tool's would be, but with text left as text.
func messageValue(message rawjson.Value) *sources.Result {
	content := message.Get("content")
	if content == nil {
		return &sources.Result{JSON: message}
	}
	return withMember(message, "content", blockValue([]byte(content), false))
}

// withMember returns a copy of an object in which a member, its last, has a new value.
func withMember(object rawjson.Value, name string, member *sources.Result) *sources.Result {
	var others rawjson.Value
	for other, value := range object.Members() {
		if other != name {
			others = others.With(other, value)
		}
	}
	result := &sources.Result{}
	result.JSON = others.With(name, exchange.Nest(result, name, member))
	return result
}
