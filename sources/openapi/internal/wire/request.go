package wire

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/adapt"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/openapi/internal/spec"
)

// A Builder collects the parameters of one request.
type Builder struct {
	// Header gets the header parameters. It must not be nil.
	Header http.Header
	// NoEmptyPath refuses an empty value even for a last parameter that takes any number of segments.
	NoEmptyPath bool

	path    []pathValue
	query   []string
	cookies []pair
}

type pathValue struct {
	param *spec.Param
	how   openapi3.SerializationMethod
	value sources.Value
}

// Add writes one parameter. Its error finishes a sentence about the argument.
func (b *Builder) Add(p *spec.Param, value sources.Value) error {
	if p.In == spec.InQueryString {
		b.query = append(b.query, wholeQuery(p, value))
		return nil
	}
	if p.ContentType != "" && spec.FormatOf(p.ContentType) == spec.JSON {
		value = sources.Value{Kind: sources.String, Text: string(adapt.JSON(value))}
		if p.In == openapi3.ParameterInHeader {
			value.Text = exchange.ASCIIJSON(value.Text)
		}
	}
	how, err := p.SerializationMethod()
	if err != nil {
		return err
	}
	switch p.In {
	case openapi3.ParameterInPath:
		b.path = append(b.path, pathValue{p, *how, value})
		if p.Slashes != spec.AnySegments && strings.Join(flatten(value, "", escapeNothing), "") == "" {
			return errors.New("is empty, which would change the route")
		}
		if !p.Fits(value.Text) {
			return fmt.Errorf("must have the form %s", p.Form)
		}
	case openapi3.ParameterInQuery:
		esc := escapeAll
		if p.AllowReserved {
			esc = escapeUnlessReserved
		}
		b.query = append(b.query, joinPairs(appendPairs(nil, p.Name, value, *how, esc), "&"))
	case openapi3.ParameterInCookie:
		b.cookies = appendPairs(b.cookies, p.Name, value, *how, cookieValue)
	case openapi3.ParameterInHeader:
		line := exchange.HeaderValue(expand(p.Name, value, *how, escapeNothing))
		if err := exchange.CheckHeader(p.Name, line); err != nil {
			return fmt.Errorf("can't be sent: %w", err)
		}
		b.Header.Set(p.Name, line)
	}
	return nil
}

// AddQuery adds pairs that are escaped already.
func (b *Builder) AddQuery(query string) { b.query = append(b.query, query) }

// cookieValue escapes only what a cookie can't hold, since many servers don't decode them.
func cookieValue(text string) string { return exchange.Escape(text, "!#$%&'()*+/:<=>?@[]^`{|}") }

func wholeQuery(p *spec.Param, value sources.Value) string {
	switch format := spec.FormatOf(p.ContentType); {
	case format == spec.JSON:
		return escapeAll(string(adapt.JSON(value)))
	case value.Kind == sources.Object:
		return form(value, spec.Media{})
	case format == spec.Form:
		return exchange.Escape(text(value), "&=+%")
	}
	return escapeAll(text(value))
}

// Finish adds the cookies to Header, and returns the URL made of a server, the filled template and the query.
func (b *Builder) Finish(server *url.URL, template spec.Template) (*url.URL, error) {
	if len(b.cookies) > 0 {
		// A document may also declare the whole header as a parameter.
		b.Header.Set("Cookie", strings.Join(append(b.Header.Values("Cookie"), joinPairs(b.cookies, "; ")), "; "))
	}
	path, err := b.fillPath(template.Path)
	if err != nil {
		return nil, err
	}
	u := &url.URL{Scheme: server.Scheme, Host: server.Host, RawPath: server.EscapedPath()}
	if path != "" || u.RawPath == "" {
		u.RawPath = strings.TrimRight(u.RawPath, "/") + "/" + strings.TrimPrefix(path, "/")
	}
	if u.Path, err = url.PathUnescape(u.RawPath); err != nil {
		return nil, err
	}
	const literal = "!$&'()*+,;=:@/?%"
	query := slices.Concat([]string{exchange.Escape(server.RawQuery, literal)}, b.fixedQuery(template.Query, literal), b.query)
	u.RawQuery = strings.Join(slices.DeleteFunc(query, func(part string) bool { return part == "" }), "&")
	return u, nil
}

// fixedQuery fills the query of a template, less the names that a parameter has set.
func (b *Builder) fixedQuery(parts []spec.Part, literal string) []string {
	var query string
	for _, part := range parts {
		if !part.Variable {
			query += exchange.Escape(part.Text, literal)
		} else if filled, ok := b.variable(part.Text); ok {
			query += strings.Join(flatten(filled.value, ",", escapeAll), ",")
		}
	}
	return slices.DeleteFunc(strings.Split(query, "&"), func(fixed string) bool {
		name, _, _ := strings.Cut(fixed, "=")
		return slices.ContainsFunc(b.query, func(given string) bool { return strings.HasPrefix(given, name+"=") })
	})
}

func (b *Builder) variable(name string) (pathValue, bool) {
	for _, filled := range b.path {
		if filled.param.Name == name {
			return filled, true
		}
	}
	return pathValue{}, false
}

func (b *Builder) fillPath(parts []spec.Part) (string, error) {
	var path strings.Builder
	for i, part := range parts {
		if !part.Variable {
			path.WriteString(exchange.Escape(part.Text, "!$&'()*+,;=:@/%"))
			continue
		}
		filled, ok := b.variable(part.Text)
		if !ok {
			return "", fmt.Errorf("the path parameter %s is missing", part.Text)
		}
		// The whole segments that the value lands in must name something.
		before := path.String()
		value := filled.expand(strings.HasSuffix(before, "/"))
		path.WriteString(value)
		segments := path.String()[strings.LastIndexByte(before, '/')+1:]
		if i+1 < len(parts) {
			rest, _, _ := strings.Cut(parts[i+1].Text, "/")
			segments += rest
		}
		isRoot := value == "" && i == len(parts)-1 && filled.param.Slashes == spec.AnySegments && !b.NoEmptyPath
		if !isRoot && (value == "" || leavesRoute(segments)) {
			return "", fmt.Errorf(`the path parameter %s would change the route: a segment can't be empty, "." or ".."`, part.Text)
		}
	}
	return path.String(), nil
}

func (v pathValue) expand(afterSlash bool) string {
	isURL := strings.Contains(v.value.Text, "://") // which is never a resource name
	if v.param.Slashes == spec.OneSegment || v.param.Slashes == spec.ResourceName && isURL {
		return expand(v.param.Name, v.value, v.how, escapeAll)
	}
	filled := expand(v.param.Name, v.value, v.how, func(text string) string { return exchange.Escape(text, "/") })
	if afterSlash {
		return strings.TrimPrefix(filled, "/")
	}
	return filled
}

func leavesRoute(segments string) bool {
	changesRoute := func(segment string) bool { return segment == "" || segment == "." || segment == ".." }
	return slices.ContainsFunc(strings.Split(strings.TrimSuffix(segments, "/"), "/"), changesRoute)
}
