package harness

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/outbound/outboundtest"
)

// ShopOrigin is where the shop is when the Spy stands in for it.
const ShopOrigin = "https://shop.example"

// Shop returns a small OpenAPI document for an API at an origin. Its tools are
// orders.list, get, create, replace, update and delete, and approve.approveThing.
func Shop(origin string) string {
	return strings.ReplaceAll(`
openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "ORIGIN"}]
paths:
  /orders:
    get:
      {tags: [orders], operationId: list, summary: List the orders, parameters: [{name: status, in: query, schema: {type: string}}]}
    post:
      tags: [orders]
      operationId: create
      summary: Create an order
      requestBody: &body {content: {application/json: {schema: {type: object}}}}
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {tags: [orders], operationId: get, summary: Get an order}
    put: {tags: [orders], operationId: replace, summary: Replace an order, requestBody: *body}
    patch: {tags: [orders], operationId: update, summary: Update an order, requestBody: *body}
    delete: {tags: [orders], operationId: delete, summary: Delete an order}
  /approve:
    post: {tags: [approve], operationId: approveThing}
`, "ORIGIN", origin)
}

// An Upstream is a real server on loopback. A Spy records and answers its requests.
type Upstream struct {
	*outboundtest.Spy
	URL string
}

// NewUpstream starts a server that has [Shop] at /shop.yaml, which isn't recorded.
func NewUpstream(t testing.TB) *Upstream {
	u := &Upstream{Spy: &outboundtest.Spy{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/shop.yaml" {
			_, _ = io.WriteString(w, Shop("http://"+r.Host))
			return
		}
		resp, err := u.Fetch(r)
		if err != nil {
			return // the caller has gone
		}
		defer resp.Body.Close()
		maps.Copy(w.Header(), resp.Header)
		w.WriteHeader(resp.StatusCode)
		_, _ = io.Copy(w, resp.Body)
	}))
	t.Cleanup(server.Close)
	u.URL = server.URL
	return u
}

// ShopURL is the URL of the server's document.
func (u *Upstream) ShopURL() string { return u.URL + "/shop.yaml" }

// Sent lists requests as "METHOD /path?query".
func Sent(spy *outboundtest.Spy) []string {
	sent := []string{}
	for _, request := range spy.Requests() {
		sent = append(sent, request.Method+" "+request.URL.RequestURI())
	}
	return sent
}

// WantSent checks all that a Spy has recorded.
func WantSent(t testing.TB, spy *outboundtest.Spy, want ...string) {
	t.Helper()
	if got, want := strings.Join(Sent(spy), "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("sent:\n%s\nwant:\n%s", got, want)
	}
}

// ServeText answers every request with the text.
func ServeText(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(text)) }
}
