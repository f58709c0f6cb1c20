package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestPathsUnderTheBaseURL(t *testing.T) {
	e, client := embed(t, "https://api.example/v1/")
	for path, want := range map[string]string{
		"":                                     "/v1/",
		"items":                                "/v1/items",
		"/items/":                              "/v1/items/",
		"/a%2Fb/é 100%":                        "/v1/a%2Fb/%C3%A9%20100%25",
		"/compare/a...b/.env;v=2":              "/v1/compare/a...b/.env;v=2",
		"/x?sig=a%2Bb+c&url=http://h/../y":     "/v1/x?sig=a%2Bb+c&url=http://h/../y",
		"HTTPS://API.example:443/v1/a%2Fb c#t": "/v1/a%2Fb%20c",
		"https://api.example/%761/x?y=1":       "/v1/x?y=1",
	} {
		e.Spy.Reset()
		client.Value(`await tools.raw.get({path: ` + harness.JSON(path) + `})`)
		harness.WantSent(t, e.Spy, "GET "+want)
	}
	harness.WantWords(t, fmt.Sprint(client.Execute(`await tools.raw.get({path: "/v1/items"})`).Warnings), "twice")
}

func TestNoPathLeavesTheBaseURL(t *testing.T) {
	e, client := embed(t, "https://api.example/v1")
	for _, path := range []string{
		"..", "/../x", "/a/../b", "/./a", "/%2e%2E/x", "/.%2e", "/%252e%252e/x", "/..%2fx", "/a%2f..%2f..%2fx", `/..\x`, `\\other.example`, "/..%5cx", "/..;/x", "/..%3bq/x",
		"/.. /x", "/..%20/x", "/.%09./x", "/.\t./x", "/..%00/x", "/..%3f", "/%c0%ae%c0%ae/x", "/%u002e%u002e/x", "/．．/x", "/‥/x", "/..／x", "/a%0d%0aHost:x", "/a#b",
		"/%" + strings.Repeat("25", 20) + "2e", "/" + strings.Repeat("a", 20000),
		"//other.example/v1", "https://other.example/v1/x", "http://api.example/v1/x", "https://api.example:444/v1/x", "https://api.example.other.example/v1",
		"https://api.example@other.example/v1/x", "https://u:p@api.example/v1/x", `https://api.example\@other.example/v1`, "https:other.example/v1", "file:///v1/x",
		"https://api.example", "https://api.example/v10", "https://api.example/v1-old/x", "https://api.example/v1;x/y", "https://api.example/v1%2fx",
		"https://api.example/v1/../x", "https://api.example/v1/%2e%2e", "https://api.example/x?/v1", "https://api.example#/v1",
	} {
		client.WantError(`await tools.raw.get({path: `+harness.JSON(path)+`}, {validate: false})`, "ArgumentError", "path")
	}
	for _, args := range []string{`{}`, `{path: ["a"]}`, `{path: "/", limit: 1}`, `{path: "/", query: "a=1"}`, `{path: "/", headers: {Host: "x"}}`,
		`{path: "/", headers: {"X-Original-URL": "/x"}}`, `{path: "/", headers: {authorization: "x"}}`} {
		client.WantError(`await tools.raw.get(`+args+`, {validate: false})`, "ArgumentError")
	}
	harness.WantSent(t, e.Spy)
}

func TestNoCallOverridesItsMethod(t *testing.T) {
	e, client := embed(t, "https://api.example")
	const form = `headers: {"Content-Type": "application/x-www-form-urlencoded"}`
	for _, args := range []string{
		`query: {_method: "DELETE"}`, `headers: {"X-HTTP-Method-Override": "DELETE"}`, `path: "/a?%5Fmethod=DELETE"`, `path: "/a?x=1;_method=DELETE"`,
		`body: {_method: "DELETE"}`, `body: {_method: "DELETE", file: new Blob(["x"])}`, form + `, body: {method: "delete"}`, form + `, body: "a=1&%5fmethod=DELETE"`,
		`body: new Blob(['{"\\u005fmethod": "DELETE"}'], {type: "application/json"})`,
		`body: new Blob(['--b\r\nContent-Disposition: form-data; name=_method\r\n\r\nDELETE\r\n--b--'], {type: "multipart/mixed; boundary=b"})`,
	} {
		client.WantError(`await tools.raw.post({path: "/a", `+args+`})`, "ArgumentError", "override the method")
	}
	client.WantError(`await tools.raw.post({path: "/a", body: new Blob(["x"], {type: "multipart/mixed"})})`, "ArgumentError", "can't be checked")
	harness.WantSent(t, e.Spy)
	client.Value(`await tools.raw.post({path: "/monitors", body: {method: "POST", payment_method: "card"}})`)
}

func TestBodiesAndAnswers(t *testing.T) {
	e, client := embed(t, "https://api.example")
	for _, c := range []struct{ args, contentType, body string }{
		{`body: {a: [1, null]}`, "application/json", `{"a":[1,null]}`},
		{`body: "é"`, "text/plain; charset=utf-8", "é"},
		{`body: '{"a": 1}', headers: {"content-type": "application/json"}`, "application/json", `{"a": 1}`},
		{`body: new Blob([new Uint8Array([255])], {type: "image/png"})`, "image/png", "\xff"},
		{`body: {a: "b c"}, headers: {"Content-Type": "application/x-www-form-urlencoded"}`, "application/x-www-form-urlencoded", "a=b%20c"},
		{`body: [{a: 1}, {a: 2}], headers: {"Content-Type": "application/x-ndjson"}`, "application/x-ndjson", "{\"a\":1}\n{\"a\":2}\n"},
		{`body: {a: {b: 1}}, headers: {"Content-Type": "application/xml"}`, "application/xml", "<b>1</b>"},
		{`body: {note: "n", file: new File(["x"], "a.txt")}`, "multipart/form-data; boundary=", `filename="a.txt"`},
	} {
		e.Spy.Reset()
		client.Value(`await tools.raw.put({path: "/a", ` + c.args + `})`)
		if got := e.Spy.Requests()[0]; !strings.HasPrefix(got.Header.Get("Content-Type"), c.contentType) || !strings.Contains(string(got.Body), c.body) {
			t.Errorf("%s was sent as %s: %q", c.args, got.Header.Get("Content-Type"), got.Body)
		}
	}
	var tries atomic.Int32
	e.Spy.Handle("/busy", func(w http.ResponseWriter, _ *http.Request) {
		if tries.Add(1) != 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	client.WantError(`await tools.raw.patch({path: "/busy"})`, "HttpError", "503")
	client.Want(`return (await tools.raw.head({path: "/busy"}, {response: true})).status`, "200")
}

func TestPages(t *testing.T) {
	e, client := embed(t, "https://api.example/v1")
	e.Spy.Handle("/v1/numbered", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"1": "[1,2]", "2": "[3]", "3": "[]"}[r.URL.Query().Get("page")])
	})
	e.Spy.Handle("/v1/cursor", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"": `{"items":[1],"next_cursor":"c"}`, "c": `{"items":[2]}`}[r.URL.Query().Get("cursor")])
	})
	e.Spy.Handle("/v1/linked", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+r.URL.Query().Get("to")+`>; rel="next"`)
		fmt.Fprint(w, "[0]")
	})
	e.Spy.JSON("/v1/last", http.StatusOK, []int{1})
	client.Want(`return tools.raw.get({path: "/numbered", query: {page: 1}}, {all: true})`, "[1,2,3]")
	client.Want(`return tools.raw.get({path: "/cursor", query: {cursor: null}}, {all: true})`, "[1,2]")
	client.WantError(`return tools.raw.get({path: "/cursor"}, {all: true})`, "SourceError", "can't follow")
	client.Want(`return tools.raw.get({path: "/linked", query: {to: "/v1/last"}}, {all: true})`, "[0,1]")
	client.WantError(`return tools.raw.delete({path: "/numbered", query: {page: 1}}, {all: true})`, "ArgumentError")
	for _, link := range []string{"/private", "/v10/x", "/v1/%2e%2e/private", "https://other.example/private"} {
		before := len(e.Spy.Requests())
		client.WantError(`return tools.raw.get({path: "/linked", query: {to: "`+link+`"}}, {all: true})`, "DeniedError", "may not call")
		if sent := harness.Sent(e.Spy)[before:]; len(sent) != 1 {
			t.Errorf("a link to %s led to %q", link, sent)
		}
	}
	e.Spy.Reset()
	e.Spy.JSON("POST /v1/search", http.StatusOK, map[string]any{"items": []int{1}, "next_cursor": "c"})
	client.Value(`await tools.raw.post({path: "/search", body: {q: "x", cursor: null}}, {all: true, maxItems: 2}).catch(() => {})`)
	if body := string(e.Spy.Requests()[1].Body); body != `{"q":"x","cursor":"c"}` {
		t.Errorf("the second page was asked for with %s", body)
	}
}

func TestARedirectTakesNoCredentialOutOfTheBaseURL(t *testing.T) {
	a := newAPI(t, "/v1")
	storage := harness.NewUpstream(t)
	a.home.Run("source", "add", "storage", storage.URL, "--kind", "http") // a loopback address must be named
	storage.Handle("/back", redirectTo(a.URL+"/private"))
	for name, location := range map[string]string{"in": "/v1/moved", "out": "/private", "dots": "/v1/%2e%2e/private", "file": storage.URL + "/file", "round": storage.URL + "/back"} {
		a.Handle("/v1/"+name, redirectTo(location))
	}
	a.Value(`await tools.raw.get({path: "/in"}); await tools.raw.get({path: "/file"})`)
	for _, path := range []string{"/out", "/dots", "/round"} {
		a.WantError(`await tools.raw.get({path: "`+path+`"})`, "DeniedError", "redirect was not followed")
	}
	harness.WantSent(t, a.Spy, "GET /v1/in", "GET /v1/moved", "GET /v1/file", "GET /v1/out", "GET /v1/dots", "GET /v1/round")
	if here, there := a.Requests()[1].Header.Get("Authorization"), storage.Requests()[0].Header.Get("Authorization"); here != "Bearer "+key || there != "" {
		t.Errorf("the credential was %q under the base URL, and %q elsewhere", here, there)
	}
}
