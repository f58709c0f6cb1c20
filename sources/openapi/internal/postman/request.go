package postman

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

var methodName = pattern(`^[A-Z-]{1,20}$`)

// convert fills in a request's operation. It reports false for one that is skipped.
func (c *converter) convert(r *request) bool {
	name := c.keys.name(r.item["name"].Text())
	if strings.Contains(name, "://") || strings.HasPrefix(name, "{{") || strings.HasPrefix(name, "/") {
		name = "" // Postman names a request after its URL, values and all, until someone renames it
	}
	r.method = strings.ToUpper(cmp.Or(strings.TrimSpace(r.fields["method"].Text()), http.MethodGet))
	address, query := readURL(r.fields["url"])
	if address == "" || !methodName().MatchString(r.method) {
		c.Skip(cmp.Or(name, "a request"), "it has no URL, or no method that can be sent")
		return false
	}
	r.op = draft.Operation{
		ID: strings.ReplaceAll(name, removed, ""), Summary: name,
		Description: cmp.Or(c.description(r.fields["description"]), c.description(r.item["description"])),
	}
	server, path := c.splitServer(address, r.variables)
	r.server = server
	c.addPath(r, path)
	c.addQuery(r, query)
	c.addHeaders(r)
	c.addBody(r)
	c.addResponse(r)
	return true
}

// fieldName returns the name of a parameter or a field, or "" if it can't be kept.
func (c *converter) fieldName(name string) string {
	if strings.Contains(name, "{{") || c.keys.holds(name) {
		return ""
	}
	return name
}

// selectors are the query parameters that choose the operation, in APIs that have one path for all.
var selectors = []string{"_method", "action", "cmd", "command", "comp", "function", "method", "op", "operation", "restype", "wsfunction"}

// addQuery makes optional arguments of the query. Its values are samples, and aren't sent, unless they choose the operation or its version.
func (c *converter) addQuery(r *request, query []entry) {
	var fixed []string
	uses, done := map[string]int{}, map[string]bool{}
	for _, e := range query {
		if !e.disabled {
			uses[unescape(e.key)]++
		}
	}
	for _, e := range enabledFirst(query) {
		name := c.fieldName(unescape(e.key))
		if name == "" || done[name] {
			continue
		}
		done[name] = true
		c.addKeyScheme("query", name)
		value := c.keys.setting(name, unescape(e.value), r.variables)
		selects := !e.disabled && slices.Contains(selectors, strings.ToLower(name))
		if selects {
			value = c.keys.words(name, unescape(e.value), r.variables) // an operation may be about keys, as DeleteAccessKey is
		}
		p := draft.Parameter{Name: name, In: "query", Description: c.description(e.fields["description"]), Schema: withText(sampleSchema(e.value), "example", value)}
		switch sent := value != "" && !e.disabled; {
		case sent && selects:
			fixed = append(fixed, url.QueryEscape(name)+"="+url.QueryEscape(value))
			continue
		case selects && e.value != "":
			p.Required = true // without it, the request would be another operation
		case e.bare && !e.disabled && !credentials.IsCredential(name, ""):
			// DELETE /bucket?lifecycle must not become DELETE /bucket. The argument can still give it a value.
			fixed = append(fixed, url.QueryEscape(name))
		case sent && isVersionName(name) && (r.method == http.MethodGet || !strings.EqualFold(name, "version")): // on a write, that is the record's
			p.Required, p.Schema = true, withText(textSchema(), "default", value)
		case uses[name] > 1 || strings.HasSuffix(name, "[]"):
			p.Schema = rawjson.Value(`{"type":"array"}`).With("items", p.Schema)
		}
		r.op.Parameters = append(r.op.Parameters, p)
	}
	if len(fixed) > 0 {
		r.path += "?" + strings.Join(fixed, "&")
	}
}

// enabledFirst keeps a value that was switched off from hiding the one in use.
func enabledFirst(list []entry) []entry {
	off := slices.DeleteFunc(slices.Clone(list), func(e entry) bool { return !e.disabled })
	return append(slices.DeleteFunc(slices.Clone(list), func(e entry) bool { return e.disabled }), off...)
}

var (
	// ownHeader matches the headers that dotcall sets, and those that a browser or Postman added by itself.
	ownHeader = pattern(`^(content-type|authorization|cookie|accept-encoding|user-agent|postman-token|sec-.*|dnt|origin|referer)$`)
	// changingHeader matches those that must differ from call to call.
	changingHeader = pattern(`request-?id|idempot|correlation|trace|nonce|date$|timestamp|^if-|range$`)
)

// addHeaders makes arguments of the headers. One that is plainly a setting, such as an API's version, is sent unless the call replaces it.
func (c *converter) addHeaders(r *request) {
	done := map[string]bool{}
	for _, e := range enabledFirst(entries(r.fields["header"])) {
		name, lower := c.fieldName(e.key), strings.ToLower(e.key)
		if lower == "authorization" {
			c.addAuthorization(e.value)
		}
		if name == "" || done[lower] || ownHeader().MatchString(lower) || exchange.IsTransportHeader(name) || exchange.CheckHeader(name, "") != nil {
			continue
		}
		done[lower] = true
		c.addKeyScheme("header", name)
		value := c.keys.setting(name, e.value, r.variables)
		if lower == "accept" && slices.Contains([]string{"", "*/*", "application/json"}, value) {
			continue
		}
		p := draft.Parameter{Name: name, In: "header", Description: c.description(e.fields["description"]), Schema: textSchema()}
		if value != "" && !e.disabled && !changingHeader().MatchString(lower) {
			p.Required, p.Schema = true, withText(p.Schema, "default", value)
		}
		r.op.Parameters = append(r.op.Parameters, p)
	}
}
