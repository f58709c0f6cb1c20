package httpapi

import (
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

const store = `
openapi: 3.0.3
info: {title: Store, version: "1"}
servers: [{url: "https://api.example/v1"}]
paths:
  /orders: {get: {tags: [orders], operationId: list}}
  /orders/export: {get: {tags: [orders], operationId: export}}
  /orders/{id}:
    get: {tags: [orders], operationId: get}
    delete: {tags: [orders], operationId: delete}
  /orders/{id}/notes: {delete: {tags: [orders], operationId: clear}}
`

func setRule(t *testing.T, e *harness.Embedded, rule toolsproxy.Rule) {
	t.Helper()
	if err := e.Admin().SetRule(t.Context(), rule); err != nil {
		t.Fatal(err)
	}
}

func deny(t *testing.T, e *harness.Embedded, pattern, when string) {
	t.Helper()
	setRule(t, e, toolsproxy.Rule{Pattern: pattern, Action: toolsproxy.Deny, When: when})
}

func wantDenied(t *testing.T, e *harness.Embedded, client *harness.Client, tool string, paths ...string) {
	t.Helper()
	e.Spy.Reset()
	for _, path := range paths {
		client.WantError(`await tools.raw.`+tool+`({path: `+harness.JSON(path)+`})`, "DeniedError")
	}
	harness.WantSent(t, e.Spy)
}

func wantAllowed(client *harness.Client, tool string, paths ...string) {
	for _, path := range paths {
		client.Value(`await tools.raw.` + tool + `({path: ` + harness.JSON(path) + `})`)
	}
}

func TestADenyOnAnotherSourceHolds(t *testing.T) {
	e, client := embed(t, "https://api.example")
	add(t, e, sources.Config{Namespace: "store"}, store)
	add(t, e, sources.Config{Namespace: "elsewhere", BaseURL: "https://other.example/v1"}, store)
	deny(t, e, "store.orders.export", "")
	deny(t, e, "store.orders.delete", "")
	deny(t, e, "elsewhere", "")
	wantDenied(t, e, client, "get", "/v1/orders/export", "/v1/orders/export/", "/V1/Orders/EXPORT", "/v1//orders/export", "/v1/orders/%65xport", "/v1/orders/%2565xport",
		"/v1/orders%2Fexport", "/v1/orders%5Cexport", "/v1;a/orders/export;b", "/v1/orders;a%2Fb/export", "/v1/orders/export.json", "/v1/orders/export.", "/v1/orders/export%20",
		"/v1/orders/export%3Fx/y", "/v1/orders/export?x=1", "/v1/orders/ｅxport", "https://api.example/v1/orders/export")
	wantDenied(t, e, client, "head", "/v1/orders/export")
	wantDenied(t, e, client, "delete", "/v1/orders/7", "/v1/orders/7/", "/v1/orders/a/b", "/v1/orders/7%2Fnotes", "/v1/orders/7%3F/notes")
	wantAllowed(client, "get", "/v1/orders", "/v1/orders/7", "/v1/orders/exports", "/files/v1/orders/export")
	wantAllowed(client, "delete", "/v1/orders", "/v1/orders/7/notes", "/v1/carts/7")

	e.Spy.Reset()
	e.Spy.Handle("/old", redirectTo("/v1/orders/export"))
	e.Spy.JSON("/list", http.StatusOK, map[string]any{"items": []int{1}, "next": "/v1/orders/export?page=2"})
	client.WantError(`await tools.raw.get({path: "/old"})`, "DeniedError", "store.orders.export")
	client.WantError(`await tools.raw.post({path: "/old"})`, "DeniedError", "store.orders.export")
	client.WantError(`await tools.raw.get({path: "/list"}, {all: true})`, "DeniedError", "store.orders.export")
	for _, request := range e.Spy.Requests() {
		if request.URL.Path == "/v1/orders/export" {
			t.Errorf("%s was sent", request.URL)
		}
	}
	client.WantError(`await tools.executor.http.addSource({namespace: "again", url: "https://api.example/v1"})`, "DeniedError")
}

func TestDeniesWithAConditionOrACaller(t *testing.T) {
	e, client := embed(t, "http://api.example/v1")
	add(t, e, sources.Config{Namespace: "store"}, store)
	setRule(t, e, toolsproxy.Rule{Pattern: "store.orders.list", Action: toolsproxy.Deny, Caller: "token:ci"})
	wantAllowed(client, "get", "/orders")
	verdict, err := e.Proxy().CheckCall(t.Context(), toolsproxy.Caller{Name: "token:ci"}, "raw.get", []byte(`{"path": "/orders"}`))
	if err != nil || verdict.Action != toolsproxy.Deny {
		t.Errorf("for the rule's caller: %+v, %v", verdict, err)
	}
	deny(t, e, "store.orders.get", `has(args.id) && args.id == "7"`)
	wantDenied(t, e, client, "get", "/orders/7")
	client.WantError(`await tools.raw.get({path: "/orders/8"})`, "DeniedError", "store.orders.get", "Call that tool")
	deny(t, e, "store.orders.delete", `path.endsWith("/7")`)
	wantDenied(t, e, client, "delete", "/orders/7", "/orders/7/", "/orders/7;x")
	wantAllowed(client, "delete", "/orders/8")
}

func TestADenyOnAToolThatWasLeftOutHolds(t *testing.T) {
	e, client := embed(t, "https://api.example/v1")
	add(t, e, sources.Config{Namespace: "store", Exclude: []string{"orders.delete"}}, store)
	deny(t, e, "store.orders.delete", "")
	wantDenied(t, e, client, "delete", "/orders/7")
	wantAllowed(client, "delete", "/orders/7/notes", "/carts/7")
}

func TestADenyOnAnotherHTTPSourceHolds(t *testing.T) {
	e, client := embed(t, "https://api.example")
	add(t, e, sources.Config{Namespace: "admin", Kind: "http", Location: "https://api.example/admin"}, "")
	deny(t, e, "admin.post", "")
	wantDenied(t, e, client, "post", "/admin", "/admin/", "/ADMIN/users/7")
	wantAllowed(client, "post", "/administrators")
	wantAllowed(client, "get", "/admin")
}

func TestADenyThatHasNoRouteClosesTheOrigin(t *testing.T) {
	e, client := embed(t, "https://api.example")
	add(t, e, sources.Config{Namespace: "crm", Kind: "graphql", BaseURL: "https://api.example/graphql"}, "type Query { me: String } type Mutation { wipe: Boolean }")
	deny(t, e, "*.nothing", "")
	wantAllowed(client, "post", "/graphql")
	deny(t, e, "crm.*wipe", "")
	wantDenied(t, e, client, "post", "/graphql", "/api/graphql")
	client.WantError(`await tools.raw.get({path: "/graphql?query=mutation{wipe}"})`, "DeniedError", "crm.*wipe", "can't tell")
}

func TestConditionsSeeTheRequestHoweverItIsSpelt(t *testing.T) {
	e, client := embed(t, "https://api.example/v1")
	deny(t, e, "raw.get", `path.startsWith("/v1/admin/")`)
	deny(t, e, "raw.delete", `args.path == "/all"`)
	wantDenied(t, e, client, "get", "/admin/x", "/;a/admin/x", "/admin;a/x", "/%2561dmin/x", "/%2Fadmin/x", "/Admin/x")
	wantDenied(t, e, client, "delete", "all", "/all/", "/all?x", "/%61ll", "https://api.example/v1/all")
	wantAllowed(client, "get", "/items/", "/items;v=2")

	deny(t, e, "raw.post", `has(args.query.force) || has(args.body) && args.body.amount > 10`)
	const form = `headers: {"Content-Type": "application/x-www-form-urlencoded"}`
	for _, call := range []string{
		`{path: "/a", query: {force: 1}}`, `{path: "/a?force"}`, `{path: "/a?b=1;force=1"}`, `{path: "/a"}, {query: {force: 1}}`, `{path: "/a", body: {amount: 1, force: 1}, ` + form + `}`,
		`{path: "/a", body: {amount: 11}}`, `{path: "/a?amount=11", body: {amount: 1}}`, `{path: "/a", body: '{"amount": 1, "amount": 11}', headers: {"Content-Type": "application/json"}}`,
	} {
		client.WantError(`await tools.raw.post(`+call+`)`, "DeniedError")
	}
	client.Value(`await tools.raw.post({path: "/a", body: {amount: 1}, ` + form + `}); await tools.raw.post({path: "/a", body: '{"amount": 1}', headers: {"Content-Type": "application/json"}})`)
	deny(t, e, "raw.head", `args.query.limit > 10`)
	client.Value(`await tools.raw.head({path: "/a", query: {limit: 5}})`)
}

func TestAGetThatOrdersAChangeAsks(t *testing.T) {
	e, client := embed(t, "https://api.example")
	wantAllowed(client, "get", "/users/7", "/files/install.sh", "/api.php?action=query")
	changes := []string{"/users/7/delete", "/auth.revoke", "/?Action=DeleteQueue"}
	wantAllowed(client, "get", changes...)
	add(t, e, sources.Config{Namespace: "raw", Kind: "http", Location: "https://api.example", Reads: []string{"get"}}, "")
	wantAllowed(client, "get", changes...)
	if asked := client.Questions(); len(asked) != len(changes) {
		t.Errorf("asked %q", asked)
	}
}
