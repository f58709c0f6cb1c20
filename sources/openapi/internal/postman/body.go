package postman

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/dotcall/dotcall/sources/internal/exchange"
	"github.com/dotcall/dotcall/sources/internal/rawjson"
	"github.com/dotcall/dotcall/sources/openapi/internal/draft"
)

const jsonType = "application/json"

var mediaTypeName = pattern(`^(application|audio|image|multipart|text|video)/[\w.+-]+(; ?(charset|version)=[\w.-]{1,12})?$`)

// contentType returns the media type that a list of headers declares, or "".
func (c *converter) contentType(headers rawjson.Value, vars *variables) string {
	for _, e := range entries(headers) {
		if !strings.EqualFold(e.key, "Content-Type") || e.disabled {
			continue
		}
		value := strings.TrimSpace(vars.expand(e.value, c.keys.isOpen))
		for _, name := range []string{value, exchange.MediaType(value)} {
			if mediaTypeName().MatchString(name) && c.keys.remover.Replace(name) == name {
				return name
			}
		}
	}
	return ""
}

func (c *converter) addBody(r *request) {
	body := r.fields["body"].Fields()
	// Postman keeps the body of a GET in the file, but sends it only if told to.
	pruned := (r.method == http.MethodGet || r.method == http.MethodHead) && !r.item["protocolProfileBehavior"].Get("disableBodyPruning").Flag()
	if pruned || body["disabled"].Flag() {
		return
	}
	declared := c.contentType(r.fields["header"], r.variables)
	switch mode := body["mode"].Text(); mode {
	case "raw", "":
		r.op.Body = c.rawBody(body, declared)
	case "urlencoded":
		r.op.Body = c.formBody("application/x-www-form-urlencoded", entries(body[mode]), r.variables)
	case "formdata":
		r.op.Body = c.formBody("multipart/form-data", entries(body[mode]), r.variables)
	case "file", "binary":
		r.op.Body = draft.NewBody(cmp.Or(declared, "*/*"), draft.Binary())
	case "graphql":
		r.op.Body = c.graphQLBody(body[mode])
	}
}

func (c *converter) rawBody(body rawjson.Fields, declared string) *draft.Body {
	text := strings.TrimSpace(body["raw"].Text())
	if body["raw"].IsObject() || body["raw"].IsArray() { // as some generators write it
		text = string(body["raw"])
	}
	if text == "" {
		return nil
	}
	sample := parseSample(text)
	if declared == "" {
		declared = map[string]string{"json": jsonType, "xml": "application/xml", "html": "text/html"}[body["options"].At("raw", "language").Text()]
	}
	switch name := exchange.MediaType(declared); {
	case exchange.IsJSON(name), declared == "" && (sample.IsObject() || sample.IsArray()):
		return draft.NewBody(cmp.Or(declared, jsonType), c.schemaOf([]rawjson.Value{sample}, 0))
	case name == "application/x-www-form-urlencoded" && sample == nil:
		return c.formBody(declared, parseQuery(text), nil)
	}
	return draft.NewBody(cmp.Or(declared, "text/plain"), textSchema())
}

func (c *converter) formBody(contentType string, fields []entry, vars *variables) *draft.Body {
	uses := map[string]int{}
	for _, e := range fields {
		if !e.disabled {
			uses[e.key]++
		}
	}
	var properties rawjson.Value
	done := map[string]bool{}
	for _, e := range enabledFirst(fields) {
		if c.fieldName(e.key) == "" || done[e.key] {
			continue
		}
		done[e.key] = true
		schema := withText(sampleSchema(e.value), "example", c.keys.setting(e.key, e.value, vars))
		if e.fields["type"].Text() == "file" {
			schema = draft.Binary()
		}
		if uses[e.key] > 1 || strings.HasSuffix(e.key, "[]") || e.fields["src"].Get("1") != nil {
			schema = rawjson.Value(`{"type":"array"}`).With("items", schema)
		}
		properties = properties.With(e.key, withText(schema, "description", c.description(e.fields["description"])))
	}
	if properties == nil {
		return nil
	}
	return draft.NewBody(contentType, rawjson.Value(`{"type":"object"}`).With("properties", properties))
}

// graphQLText matches the strings and comments of a query, which is where it can hold a key.
var graphQLText = pattern(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"?|#[^\n]*`)

func (c *converter) graphQLBody(saved rawjson.Value) *draft.Body {
	query := c.keys.prose(graphQLText().ReplaceAllStringFunc(saved.Get("query").Text(), func(text string) string {
		if text[0] == '#' {
			return ""
		}
		return `"..."`
	}))
	variables := saved.Get("variables")
	if variables.IsString() {
		variables = parseSample(variables.Text())
	}
	properties := rawjson.Value("{}").
		With("query", withText(textSchema(), "description", "Like: "+strings.Join(strings.Fields(query), " "))).
		With("variables", c.schemaOf([]rawjson.Value{variables}, 0))
	return draft.NewBody(jsonType, rawjson.Value(`{"type":"object","required":["query"]}`).With("properties", properties))
}

// addResponse takes the type of the result from the saved responses that are successes.
func (c *converter) addResponse(r *request) {
	var samples []rawjson.Value
	var other string
	for response := range r.item["response"].Items() {
		f := response.Fields()
		if code := f["code"].Text(); code != "" && code[0] != '2' {
			continue
		}
		if sample := parseSample(f["body"].Text()); sample.IsObject() || sample.IsArray() {
			samples = append(samples, sample)
		} else if declared := c.contentType(f["header"], nil); f["body"].Text() != "" && !exchange.IsJSON(exchange.MediaType(declared)) {
			other = cmp.Or(other, declared)
		}
	}
	if len(samples) > 0 {
		r.op.Responses = map[string]draft.Body{"200": *draft.NewBody(jsonType, c.schemaOf(samples, 0))}
	} else if other != "" {
		r.op.Responses = map[string]draft.Body{"200": *draft.NewBody(other, nil)}
	}
}
