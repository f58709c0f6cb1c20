package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
)

func outcome(result *sources.Result, err error) string {
	if err != nil {
		return describe(err)
	}
	for _, blob := range result.Blobs {
		return fmt.Sprintf("%s %x", blob.Type, blob.Data)
	}
	return string(result.JSON)
}

func TestResponses(t *testing.T) {
	for _, c := range [][3]string{
		{"application/problem+json", "\ufeff{\"a\":1}", `{"a":1}`},
		{"application/json", "oops", `"oops"`},
		{"application/json", "{}\n{}\n", `[{},{}]`},
		{"text/plain", `{"a":1}`, `"{\"a\":1}"`},
		{"text/csv; charset=shift_jis", "\x82\xa0", `"あ"`},
		{"text/plain", "\x89PNG\x00", "text/plain 89504e4700"},
		{"application/x-ndjson", "1\r\n\r\n{}", `[1,{}]`},
		{"text/event-stream", ": hi\n\nevent: a\ndata: {\ndata: }\n\ndata: [DONE]\n\n", "[{\"event\":\"a\",\"data\":{\n}},{\"data\":\"[DONE]\"}]"},
	} {
		f := inline(api("get /x", "")).must(t)
		f.Handle("/x", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c[0])
			_, _ = io.WriteString(w, c[1])
		})
		if got := outcome(f.call("{}", sources.Options{})); got != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[2])
		}
	}
}

func TestPages(t *testing.T) {
	// A page is "query body", or "query body link". A request for any other gets a 404.
	for _, c := range []struct {
		name, param string
		pages       []string
		want        string
	}{
		{"link", "a", []string{` [1] <?p=1,2>;rel="next"`, `p=1,2 [2] <?>;rel="prev"`}, "[1,2]"},
		{"next URL", "a", []string{` {"value":[1],"@odata.nextLink":"/x?s=1"}`, `s=1 {"value":[2]}`}, "[1,2]"},
		{"nested", "a", []string{` {"tracks":{"items":[1],"next":"/x?o=1"}}`, `o=1 {"tracks":{"items":[2],"next":null}}`}, "[1,2]"},
		{"token past an empty page", "pageToken", []string{` {"nextPageToken":"a+"}`, `pageToken=a%2B {"files":[1],"nextPageToken":"b"}`, `pageToken=b {}`}, "[1]"},
		{"one page", "cursor", []string{` {"data":[1]}`}, "[1]"},
		{"last id", "after", []string{` {"data":[{"id":7}],"has_more":true}`, `after=7 {"data":[],"has_more":false}`}, `[{"id":7}]`},
		{"pages until empty", "page", []string{` [1]`, `page=2 [2]`, `page=3 []`}, "[1,2]"},
		{"pages from 0", "page", []string{` {"content":[1],"number":0,"totalPages":2}`, `page=1 {"content":[2],"number":1,"totalPages":2}`}, "[1,2]"},
		{"page with a total", "page", []string{` {"items":[1],"total":2}`, `page=2 {"items":[2],"total":2}`}, "[1,2]"},
		{"offset", "offset", []string{` {"rows":[1,2],"total":3}`, `offset=2 {"rows":[3],"total":3}`}, "[1,2,3]"},
		{"repeated cursor", "cursor", []string{` {"data":[1],"next":"a"}`, `cursor=a {"data":[2],"next":"a"}`}, "[1,2]"},
		{"ignored page", "page", []string{` {"data":[1],"total":9}`, `page=2 {"data":[1],"total":9}`}, "SourceError ... same page"},
		{"no clue", "a", []string{` [1]`}, "SourceError ... can't follow"},
		{"more, but no way", "a", []string{` {"data":[1],"has_more":true}`}, "SourceError"},
		{"cursor ends short of the total", "cursor", []string{` {"data":[1],"total":5}`}, "SourceError"},
		{"two lists", "page", []string{` {"a":[{}],"b":[{}]}`}, "SourceError ... several lists"},
		{"other origin", "a", []string{` [1] <https://other.test/x>;rel=next`}, "DeniedError ... other.test"},
		{"a page fails", "a", []string{` [1] <?p=2>;rel=next`}, "HttpError: page 2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := inline(api("get /x", params(param("query", c.param)))).must(t)
			f.Handle("/x", func(w http.ResponseWriter, r *http.Request) {
				for _, page := range c.pages {
					if parts := strings.Split(page, " "); parts[0] == r.URL.RawQuery {
						w.Header()["Link"] = parts[2:]
						_, _ = io.WriteString(w, parts[1])
						return
					}
				}
				http.NotFound(w, r)
			})
			wantParts(t, outcome(f.call("{}", sources.Options{All: true})), c.want)
		})
	}
}

func TestPagesOfAPOST(t *testing.T) {
	f := inline(post("application/json", `"schema":{"properties":{"start_cursor":{}}}`)).must(t)
	f.Handle("/x", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"results":[%d],"next_cursor":"c%[1]d"}`, len(f.Requests()))
	})
	wantParts(t, outcome(f.call(`{"body":{"q":1}}`, sources.Options{All: true, MaxItems: 2})), "[1,2]")
	wantParts(t, string(f.Requests()[1].Body), `{"q":1,"start_cursor":"c1"}`)
	wantParts(t, outcome(inline(api("delete /x", params(param("query", "page")))).must(t).call("{}", sources.Options{All: true})), "ArgumentError")
}
