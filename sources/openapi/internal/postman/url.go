package postman

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/ident"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

// readURL returns a URL without its query, and the query. As in Postman, its parts count for more than its "raw".
func readURL(raw rawjson.Value) (address string, query []entry) {
	f := raw.Fields()
	address, _, _ = strings.Cut(cmp.Or(raw.Text(), f["raw"].Text()), "#")
	address, rawQuery, _ := strings.Cut(strings.TrimSpace(address), "?")
	if query = parseQuery(rawQuery); f["query"].IsArray() {
		query = entries(f["query"])
	}
	host := strings.Join(f["host"].Texts(), ".")
	if host == "" && (address != "" || f["path"].IsNull()) {
		return address, query
	}
	if protocol := f["protocol"].Text(); protocol != "" {
		host = protocol + "://" + host
	}
	if port := f["port"].Text(); port != "" {
		host += ":" + port
	}
	var segments []string
	for _, segment := range f["path"].List() {
		segments = append(segments, cmp.Or(segment.Text(), segment.Get("value").Text()))
	}
	if path := strings.Join(segments, "/"); path != "" {
		host += "/" + strings.TrimPrefix(path, "/")
	}
	address, _, _ = strings.Cut(strings.TrimSpace(host), "?")
	return address, query
}

var (
	// start matches what a base URL replaces: a leading variable, or else the scheme and the host.
	start = pattern(`^(\{\{[^{}]+\}\})(?:[\w{]|$)|^((?:[^/]*://)?[^/]*)`)
	// pathVariable matches {{name}}, {name} and, at the start of a segment, :name.
	pathVariable = pattern(`\{\{[^{}]+\}\}|\{[^{}]+\}|^:[\w-]+`)
	notInName    = pattern(`[^\pL\d_.-]+`)
)

// splitServer returns a request's server, and the rest of its path. A variable without a value stays in the server as {name}.
func (c *converter) splitServer(address string, vars *variables) (server, path string) {
	match := start().FindStringSubmatch(address)
	server = match[1] + match[2]
	if strings.HasSuffix(vars.value(nameIn(match[1])), "://") { // as in {{scheme}}{{host}}
		server, _, _ = strings.Cut(address, "/")
	}
	path = strings.TrimPrefix(address[len(server):], "/")
	server = vars.expand(server, c.keys.isOpen)
	scheme, rest, hasScheme := strings.Cut(server, "://")
	if !hasScheme {
		scheme, rest = "https", server
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && !strings.Contains(rest[:at], "/") {
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(strings.ReplaceAll(rest, "#", "?"), "?")
	segments := strings.Split(strings.TrimRight(rest, "/"), "/")
	// What has to become an argument can't stay in the server.
	if i := slices.IndexFunc(segments[1:], func(s string) bool { return strings.Contains(s, "{") || c.keys.holds(s) }); i >= 0 {
		segments, path = segments[:i+1], strings.TrimSuffix(strings.Join(segments[i+1:], "/")+"/"+path, "/")
	}
	if host := segments[0]; host == "" || c.keys.remover.Replace(scheme+host) != scheme+host {
		return "{baseUrl}", path
	}
	server = strings.Join(segments, "/")
	if hasScheme || !strings.HasPrefix(server, "{{") {
		server = scheme + "://" + server
	}
	return reference().ReplaceAllStringFunc(server, func(match string) string { return "{" + c.argumentName(match) + "}" }), path
}

func (c *converter) argumentName(variable string) string {
	if name := notInName().ReplaceAllString(variable, ""); name != "" && !c.keys.holds(name) {
		return name
	}
	return "value"
}

// addPath makes a template of a path, and adds its parameters to the request.
func (c *converter) addPath(r *request, path string) {
	// A version or a prefix is a part of the route. Other variables choose a record, so they are arguments.
	path = r.variables.expand(path, func(name string) bool {
		value := c.keys.setting(name, "{{"+name+"}}", r.variables)
		return value != "" && (isVersionName(name) || strings.Contains(value, "/") || strings.HasSuffix(strings.ToLower(name), "version") && strings.ContainsAny(value, "v."))
	})
	samples := map[string]entry{}
	for _, e := range entries(r.fields["url"].Get("variable")) {
		samples[e.key] = e
	}
	taken := ident.Set{}
	for segment := range strings.SplitSeq(path, "/") {
		for _, match := range pathVariable().FindAllString(segment, -1) {
			taken.Claim(c.argumentName(match))
		}
	}
	added := map[string]bool{}
	add := func(name, description string, schema rawjson.Value) string {
		if !added[name] {
			added[name] = true
			r.op.Parameters = append(r.op.Parameters, draft.Parameter{Name: name, In: "path", Required: true, Description: description, Schema: schema})
		}
		return "{" + name + "}"
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		if literal := pathVariable().ReplaceAllString(segment, ""); c.keys.holds(literal) || c.keys.holds(unescape(literal)) {
			r.path += "/" + add(taken.Claim("segment"), "The collection has an id or a key here, which was not kept.", textSchema())
			continue
		}
		r.path += "/" + pathVariable().ReplaceAllStringFunc(segment, func(match string) string {
			name := c.argumentName(match)
			if strings.HasPrefix(match, "{{") {
				return add(name, "", withText(textSchema(), "default", c.keys.setting(name, match, r.variables)))
			}
			sample := samples[name]
			return add(name, c.description(sample.fields["description"]), withText(textSchema(), "example", c.keys.setting(name, sample.value, r.variables)))
		})
	}
}

func isVersionName(name string) bool {
	words := ident.Words(name)
	return slices.Contains([]string{"version", "apiversion", "v"}, strings.Join(words, "")) || len(words) > 1 && words[len(words)-1] == "version" && slices.Contains(words, "api")
}

func textSchema() rawjson.Value { return rawjson.Value(`{"type":"string"}`) }

// withText adds a keyword to a schema, unless its value is empty.
func withText(schema rawjson.Value, keyword, value string) rawjson.Value {
	if value == "" {
		return schema
	}
	return schema.With(keyword, rawjson.Quote(value))
}
