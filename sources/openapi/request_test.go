package openapi_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"pgregory.net/rapid"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
)

func post(contentType, media string, top ...string) string {
	return api("post /x", fmt.Sprintf(`"requestBody":{"content":{%q:{%s}}}`, contentType, media), top...)
}

func swagger(fields string) string {
	return `{"swagger":"2.0","host":"api.test","basePath":"/v1","paths":{"/x":{"post":{` + fields + "}}}}"
}

const form = "application/x-www-form-urlencoded"

// Each want is looked for in the preview, or in the error.
var requestCases = []struct{ name, document, args, want string }{
	{"undeclared path variable", api("get /x/{id}.json", ""), `{"id":"a/b:c"}`, "/x/a%2Fb%3Ac.json\n"},
	{"missing path value", api("get /x/{id}", ""), `{}`, "ArgumentError ... id"},
	{"dots from two values", api("get /x/{a}{b}", ""), `{"a":".","b":"."}`, "ArgumentError ... route"},
	{"label of a dot", api("get /x/{a}", params(param("path", "a", `"style":"label"`))), `{"a":"."}`, "ArgumentError ... route"},
	{"many segments", api("get /x/{+p}", ""), `{"p":"a b/c?"}`, "/x/a%20b/c%3F\n"},
	{"many segments climb", api("get /x/{p}", params(param("path", "p", `"x-multi-segment":true`))), `{"p":"a/../b"}`, "ArgumentError ... route"},
	{"query in the template", api("get /x?op=list&q={q}", ""), `{"q":"a&b"}`, "/x?op=list&q=a%26b\n"},
	{"allowReserved", api("get /x", params(param("query", "q", `"allowReserved":true`))), `{"q":"a/b&c#"}`, "?q=a/b%26c%23\n"},
	{"whole query", api("get /x", params(param("querystring", "q", `"content":{"`+form+`":{}}`))), `{"q":{"a":1}}`, "?a=1\n"},
	{"cookie stays one", api("get /x", params(param("cookie", "c"))), `{"c":"a=; b"}`, "Cookie: c=a=%3B%20b"},
	{"only value", api("get /x", params(param("query", "v", `"required":true,"schema":{"enum":["2"]}`))), `{}`, "?v=2\n"},
	{"clash", api("get /x/{id}", params(param("query", "id"))), `{"id":1,"query.id":2}`, "/x/1?id=2\n"},
	{"unknown argument", api("delete /x", ""), `{"filter":1}`, "ArgumentError ... filter"},
	{"GET form", api("get /x", `"requestBody":{"content":{"`+form+`":{"schema":{"properties":{"a":{}}}}}}`), `{"body":{"a":1}}`, "?a=1\n"},
	{"nested form", post(form, ""), `{"body":{"a":{"b":[1]},"c":null}}`, "\n\na%5Bb%5D%5B0%5D=1&c="},
	{"JSON in a form", post(form, `"encoding":{"a":{"contentType":"application/json"}}`), `{"body":{"a":[1]}}`, "\n\na=%5B1%5D"},
	{"array for a form", post(form, ""), `{"body":[1]}`, "ArgumentError ... object"},
	{"wildcard", post("*/*", ""), `{"body":{"a":1}}`, "Content-Type: application/json\n\n{\"a\":1}"},
	{"lines", post("application/x-ndjson", ""), `{"body":[{},1]}`, "\n\n{}\n1\n"},
	{"part names", post("multipart/form-data", ""), `{"body":{"a\"\r\n":{"b":1}}}`, "name=\"a%22%0D%0A\"\r\nContent-Type: application/json\r\n\r\n{\"b\":1}"},
	{"a form that is one file", post("multipart/form-data", `"schema":{"type":"string","format":"binary"}`), `{"body":"a"}`, `name="file"; filename=`},
	{"XML", post("application/xml", `"schema":{"$ref":"#/Pet"}`,
		`"Pet":{"xml":{"namespace":"urn:p"},"properties":{"id":{"xml":{"attribute":true}},"name":{},"tags":{"xml":{"wrapped":true},"items":{"xml":{"name":"tag"}}}}}`),
		`{"body":{"tags":["a"],"name":"<&","id":1}}`, `<Pet xmlns="urn:p" id="1"><name>&lt;&amp;</name><tags><tag>a</tag></tags></Pet>`},
	{"XML keys", post("application/xml", ""), `{"body":{"a><b":1}}`, "ArgumentError ... XML"},
	{"Swagger tabs", swagger(params(param("query", "a", `"type":"array","collectionFormat":"tsv"`))), `{"a":[1,2]}`, "https://api.test/v1/x?a=1%092\n"},
	{"Swagger file", swagger(params(param("formData", "f", `"type":"file"`))), `{"body":{"f":"text"}}`, `multipart/form-data ... name="f"; filename="f"`},
	{"Swagger body", swagger(params(param("body", "pet", `"schema":{}`))), `{"body":"a"}`, "application/json\n\n\"a\""},
}

func TestRequests(t *testing.T) {
	for _, c := range requestCases {
		t.Run(c.name, func(t *testing.T) {
			if call, err := inline(c.document).must(t).prepare(c.args, sources.Options{}); err != nil {
				wantParts(t, describe(err), c.want)
			} else {
				wantParts(t, call.Preview(), c.want)
			}
		})
	}
}

func TestOptionsCannotSetWhatIsOurs(t *testing.T) {
	f := inline(api("get /x", ""))
	f.in.Config.Credentials.Auth = []credentials.Auth{{Type: "apiKey", In: "query", Name: "key"}}
	f.must(t)
	member := func(name, value string) []sources.Member {
		return []sources.Member{{Name: name, Value: sources.Value{Kind: sources.String, Text: value}}}
	}
	for _, opts := range []sources.Options{
		{Query: member("key", "k")}, {Query: member("_method", "delete")}, {Headers: member("authorization", "x")}, {Headers: member("Host", "x")},
		{Headers: member("X_HTTP_Method_Override", "PUT")}, {Headers: member("X-Original-URL", "/y")}, {Headers: member("A", "b\nC: d")},
	} {
		_, err := f.prepare("{}", opts)
		wantParts(t, describe(err), "ArgumentError: the option")
	}
}

func TestAnOverrideMakesACallAWrite(t *testing.T) {
	f := inline(api("get /x", params(param("query", "filter"), param("header", "X-HTTP-Method-Override")))).must(t)
	for args, want := range map[string]bool{`{"filter":{"a":1}}`: true, `{"filter":{"_method":"DELETE"}}`: false, `{"X-HTTP-Method-Override":"PUT"}`: false} {
		if call, err := f.prepare(args, sources.Options{}); err != nil || call.ReadOnly != want {
			t.Errorf("%s: got %v, %v", args, call, err)
		}
	}
}

func TestInputLeavesOutWhatIsSupplied(t *testing.T) {
	const required = `"required":true`
	f := inline(api("get /x", params(param("query", "token", required, `"description":"Authentication token"`), param("header", "x-key", required),
		param("header", "Content-Length", required), param("header", "Accept", required), param("query", "q", required))))
	f.in.Config.Credentials.Auth = []credentials.Auth{{Type: "bearer"}, {Type: "apiKey", In: "header", Name: "X-Key"}}
	description, err := f.must(t).source.Describe(f.content.Tools[0])
	if err != nil || len(description.Input.Properties) != 2 || fmt.Sprint(description.Input.Required) != "[q]" {
		t.Errorf("got %+v, %v", description.Input, err)
	}
}

// The schema allows only the value that was sent, so kin-openapi accepts the request only if it decodes that value.
func TestParametersRoundTripThroughKinOpenAPI(t *testing.T) {
	styles := strings.Fields("path:simple path:label path:matrix query:form query:pipeDelimited query:spaceDelimited query:deepObject header:simple")
	generate := rapid.Custom(func(t *rapid.T) error {
		in, style, _ := strings.Cut(rapid.SampledFrom(styles).Draw(t, "style"), ":")
		explode := rapid.Bool().Draw(t, "explode") || style == "deepObject"
		// kin-openapi unescapes before it splits, so only a lone string may hold a delimiter.
		word, anything := rapid.StringMatching(`[a-zé&?#/%+]{1,6}`), rapid.StringMatching(`[a-z][ -~é]{0,9}[a-z]`)
		a, b := word.Draw(t, "a"), word.Draw(t, "b")
		value, schema := fmt.Sprintf(`[%q,%q]`, a, b), `"type":"array","items":{"type":"string"}`
		switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
		case strings.HasSuffix(style, "Delimited"):
		case shape == 0, style == "deepObject":
			value, schema = fmt.Sprintf(`{"a":%q,"b":%q}`, a, b), `"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string"}}`
		case shape == 1:
			value, schema = fmt.Sprintf("%q", anything.Draw(t, "text")), `"type":"string"`
		}
		return roundTrip(in, param(in, "p", fmt.Sprintf(`"required":true,"style":%q,"explode":%v,"schema":{%s,"enum":[%s]}`, style, explode, schema, value)), value)
	})
	for seed := range 500 {
		if err := generate.Example(seed); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

func roundTrip(in, declared, value string) error {
	f := inline(api(map[bool]string{true: "get /{p}", false: "get /"}[in == "path"], params(declared)))
	if err := f.load(); err != nil {
		return err
	}
	if _, err := f.call(`{"p":`+value+"}", sources.Options{}); err != nil {
		return err
	}
	sent, parameter := f.Requests()[0], &openapi3.Parameter{}
	if err := parameter.UnmarshalJSON([]byte(declared)); err != nil {
		return err
	}
	target, err := url.Parse(sent.URL.String())
	if err != nil {
		return err
	}
	request := &http.Request{URL: target, Header: maps.Clone(sent.Header)}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: map[string]string{"p": target.Path[1:]}}
	if err := openapi3filter.ValidateParameter(request.Context(), input, parameter); err != nil {
		return fmt.Errorf("%s went as %s: %w", declared, target, err)
	}
	return nil
}
