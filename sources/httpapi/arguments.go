package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// arguments gives a request as conditions see it, wherever the script wrote each part.
// opts and body are what the script gave. A name whose value isn't certain stands twice.
func (s *source) arguments(req outbound.Request, opts sources.Options, body sources.Value) sources.Value {
	object := func(members ...[]sources.Member) sources.Value {
		return sources.Value{Kind: sources.Object, Members: slices.Concat(members...)}
	}
	path, _ := s.relative(req.URL) // a request that fails here is never sent
	query := withTypes(pairs(req.URL.RawQuery), opts.Query)
	form, _ := formFields(req) // the same
	var headers []sources.Member
	for name, values := range req.Header {
		headers = append(headers, sources.Member{Name: strings.ToLower(name), Value: text(strings.Join(values, ", "))})
	}
	// Many servers merge the query with the body, so a name in one makes it uncertain in the other.
	args := object([]sources.Member{
		{Name: "path", Value: text(cmp.Or(unescape(path), "/"))}, {Name: "query", Value: object(query, form, form)}, {Name: "headers", Value: object(headers)},
	})
	var err error
	switch {
	case len(req.Body) == 0:
		return args
	case isJSON(req):
		body, err = sources.ParseValue(req.Body)
	case exchange.MediaType(req.Header.Get("Content-Type")) == "application/x-www-form-urlencoded":
		body = object(withTypes(form, body.Members))
	}
	if body.Kind == sources.Object {
		body = object(body.Members, query, query)
	}
	args.Members = append(args.Members, sources.Member{Name: "body", Value: body})
	if err != nil {
		args.Members = append(args.Members, sources.Member{Name: "body"})
	}
	return args
}

// withTypes puts back the numbers, booleans and lists that a script gave, where the request still holds just those.
func withTypes(sent, given []sources.Member) (typed []sources.Member) {
	texts := map[string][]string{}
	for _, field := range sent {
		texts[field.Name] = append(texts[field.Name], field.Value.Text)
	}
	for _, member := range given {
		items := member.Value.Items
		if member.Value.Kind != sources.Array {
			items = []sources.Value{member.Value}
		}
		if len(items) > 0 && slices.EqualFunc(items, texts[member.Name], func(item sources.Value, text string) bool { return item.Text == text }) {
			typed = append(typed, member)
			delete(texts, member.Name)
		}
	}
	for _, field := range sent {
		if texts[field.Name] != nil {
			typed = append(typed, field)
		}
	}
	return typed
}
