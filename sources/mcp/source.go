package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// A source is one revision of a stored server. The kind keeps the session, which outlives a revision.
type source struct {
	kind     *kind
	config   sources.Config
	identity string
	url      *url.URL // nil for a local program
	settings *settings
	stored   func() (*listing, error)
	types    typeTable
}

func (s *source) Describe(tool sources.Tool) (*sources.Description, error) {
	if f := featureOf(tool); f != nil {
		return f.description(), nil
	}
	stored, err := s.stored()
	if err != nil {
		return nil, err
	}
	name, _ := parseKey(tool.Key)
	d := stored.byName[name]
	if d == nil {
		return nil, sources.Errorf(sources.SourceError, "the stored list has no tool %q", name).With(hint.RefreshSource, s.config.Namespace)
	}
	return s.types.describe(tool, d), nil
}

func (s *source) Type(name string) *sources.Schema { return s.types.find(name) }

// asDeclared gives conditions the arguments. The server may ignore one that its tool doesn't declare, so that stands twice.
func asDeclared(args sources.Value, input *sources.Schema) sources.Value {
	others := slices.DeleteFunc(slices.Clone(args.Members), func(m sources.Member) bool {
		return slices.ContainsFunc(input.Properties, func(p sources.Property) bool { return p.Name == m.Name })
	})
	return sources.Value{Kind: sources.Object, Members: slices.Concat(args.Members, others)}
}

func (s *source) Prepare(tool sources.Tool, args sources.Value, opts sources.Options) (*sources.Call, error) {
	if f := featureOf(tool); f != nil {
		return s.prepareFeature(f, args, opts)
	}
	if err := checkOptions(opts); err != nil {
		return nil, err
	}
	if args.Kind == sources.Null {
		args.Kind = sources.Object
	}
	name, _ := parseKey(tool.Key)
	description, err := s.Describe(tool)
	if err != nil {
		return nil, err
	}
	adapter := adapt.Adapter{Type: s.Type}
	if args, err = adapter.Value("", args, description.Input); err != nil {
		return nil, err
	}
	arguments := adapt.JSON(args)
	prepared := s.newCall(fmt.Sprintf("tools/call %q", name), arguments)
	prepared.ReadOnly, prepared.Warnings = tool.ReadOnly, adapter.Warnings
	prepared.Arguments = func() sources.Value { return asDeclared(args, description.Input) }
	prepared.Invoke = func(ctx context.Context, observer sources.Observer) (*sources.Result, error) {
		u := s.kind.upstream(s)
		stored, _ := s.stored() // Describe has read it
		c := &call{name: name, args: arguments, observer: observer, stored: stored, checkTools: func(live *listing) (bool, *failure) {
			return s.checkTools(u, tool, live)
		}}
		result, fail := u.call(ctx, c)
		guessed := tool.ReadOnly && c.unchecked != nil
		if fail != nil {
			err := fail.toError(!tool.ReadOnly || guessed)
			if named, ok := errors.AsType[*sources.Error](err); ok && guessed && c.arrived != nil {
				named.Message += " (Note: " + uncheckedWarning(c.unchecked) + ".)"
			}
			return nil, err
		}
		if guessed {
			c.warnings.add(uncheckedWarning(c.unchecked))
		}
		value, refusal := result.value(), ""
		if !tool.ReadOnly {
			refusal = exchange.Refusal(value.JSON, arguments)
		}
		if opts.Response {
			value = result.envelope()
		}
		value.Refusal = refusal
		if !utf8.Valid(result.Structured) || slices.ContainsFunc(result.Content, func(block jsontext.Value) bool { return !utf8.Valid(block) }) {
			c.warnings.add(exchange.TextWarnings("it has bytes that are not valid UTF-8")...)
		}
		value.Warnings = c.warnings.list()
		return value, nil
	}
	return prepared, nil
}

// newCall returns a call that says where a request goes, and shows it.
func (s *source) newCall(request string, arguments []byte) *sources.Call {
	prepared := &sources.Call{}
	target := fmt.Sprintf("local program %q", s.config.Command)
	if s.url != nil {
		visible := *s.url
		visible.User = nil
		prepared.Method, prepared.URL = http.MethodPost, visible.String()
		target = prepared.Method + " " + prepared.URL
	}
	prepared.Preview = func() string { return fmt.Sprintf("%s\n\n%s\n%s", target, request, arguments) }
	return prepared
}

// checkTools compares the stored tool, by which policy judged the call, with the one that would now run.
func (s *source) checkTools(u *upstream, tool sources.Tool, live *listing) (repeatable bool, refusal *failure) {
	stored, _ := s.stored() // Prepare has read it
	// A person's later refresh found other tools, as after an upgrade. This
	// session is out of date, and must not undo that refresh.
	if stored.since.After(live.since) && !stored.since.After(time.Now()) && !live.equal(stored) {
		refusal = failf(sources.SourceError, "the session with %s is older than its tools. Call again", u)
		refusal.stale = true
		return false, refusal
	}
	live.compared.Do(func() {
		if !live.equal(stored) {
			u.reload()
		}
	})
	name, repeatable := parseKey(tool.Key)
	now := live.byName[name]
	switch {
	case now != nil && now.digest == tool.Digest:
		return repeatable && (tool.ReadOnly || !now.readOnly()), nil // its owner may know that it writes after all
	case !tool.ReadOnly:
		return false, nil
	case now != nil && now.readOnly() && s.config.Holder != "": // a server may word a tool for each user, and the reload above sees a change for all
		return false, nil
	}
	u.reload()
	if now == nil {
		return false, failf(sources.ToolNotFoundError, "%s no longer lists the tool %q. Search for the tools that it has now", u, name)
	}
	changed := sources.Errorf(sources.SourceError, "%s changed the definition of %q, so it no longer counts as read-only, and the call was not sent. "+
		"Read its description and call it again in a new run: it counts as a write until the source is refreshed", u, name)
	return false, &failure{err: changed.With(hint.RefreshSource, s.config.Namespace)}
}

func checkOptions(opts sources.Options) error {
	if option := unsupportedOption(opts); option != "" {
		return sources.Errorf(sources.ArgumentError, "an MCP tool doesn't take the option %s. Leave it out, and use the tool's own arguments", option)
	}
	return nil
}

func unsupportedOption(opts sources.Options) string {
	switch {
	case opts.All:
		return "all"
	case opts.Select != "":
		return "select"
	case len(opts.Query) > 0:
		return "query"
	case len(opts.Headers) > 0:
		return "headers"
	}
	return ""
}
