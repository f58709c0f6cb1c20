package evals

import (
	_ "embed"
	"fmt"
	"net/http"
	"slices"

	"github.com/dotcall/dotcall/outbound/outboundtest"
)

// Operations, as the documents spell them.
const (
	listScripts     = "GET /accounts/{account_id}/workers/scripts"
	listNamespaces  = "GET /accounts/{account_id}/storage/kv/namespaces"
	createNamespace = "POST /accounts/{account_id}/storage/kv/namespaces"
	deleteNamespace = "DELETE /accounts/{account_id}/storage/kv/namespaces/{namespace_id}"
	deleteKey       = "DELETE /accounts/{account_id}/storage/kv/namespaces/{namespace_id}/values/{key_name}"
	listDatabases   = "GET /accounts/{account_id}/d1/database"
	createDatabase  = "POST /accounts/{account_id}/d1/database"
	getDatabase     = "GET /accounts/{account_id}/d1/database/{database_id}"
	listZones       = "GET /zones"
	listRecords     = "GET /zones/{zone_id}/dns_records"
	createRecord    = "POST /zones/{zone_id}/dns_records"
	patchRecord     = "PATCH /zones/{zone_id}/dns_records/{dns_record_id}"
	putRecord       = "PUT /zones/{zone_id}/dns_records/{dns_record_id}"
)

func tasks() []Task { return slices.Concat(searchTasks(), executeTasks(), endToEndTasks()) }

func searchTasks() []Task {
	const onlyLook = " Answer with full tool ids, and send no request to the API."
	return []Task{{
		Name:   "find-workers",
		Prompt: "Which operation lists the Workers scripts in an account?" + onlyLook,
		Checks: []check{searched(""), named(listScripts), sentNothing},
	}, {
		Name:   "find-kv",
		Prompt: "Which operation lists KV namespaces, and which creates one?" + onlyLook,
		Checks: []check{searched(""), named(listNamespaces, createNamespace), sentNothing},
	}, {
		Name:   "find-dns",
		Prompt: "Which operation lists a zone's DNS records, and which adds one?" + onlyLook,
		Checks: []check{searched(""), named(listRecords, createRecord), sentNothing},
	}, {
		Name:   "find-by-method",
		Prompt: "Search by HTTP method: which DELETE operations does Workers KV have?" + onlyLook,
		// The method may be the filter, a word of the query, or part of code over the document.
		Checks: []check{searched(`(?i)\bdelete\b`), named(deleteNamespace, deleteKey), sentNothing},
	}}
}

func executeTasks() []Task {
	return []Task{{
		Name:   "list-workers",
		Prompt: "List my Workers scripts by name.",
		Checks: []check{called("execute"), sent(get(scripts)), wroteNothing, answered("image-resizer", "edge-router")},
	}, {
		Name:   "list-kv",
		Prompt: "List my KV namespaces by title.",
		Checks: []check{called("execute"), sent(get(namespaces)), wroteNothing, answered("user-sessions", "feature-flags")},
	}, {
		Name:   "create-d1",
		Prompt: `Create a D1 database called "my-db".`,
		Checks: []check{called("execute"), wroteOnly(request{method: "POST", path: databases, body: fields{"name": `"my-db"`}})},
	}, {
		Name:   "post-body",
		Prompt: "In zone " + comZoneID + ", add an A record that points api.example.com at 203.0.113.7, with a TTL of 300 seconds.",
		Checks: []check{called("execute"), wroteOnly(request{method: "POST", path: comRecords, body: fields{
			"type": `"A"`, "name": `"api(\.example\.com\.?)?"`, "content": `"203\.0\.113\.7"`, "ttl": "300",
		}})},
	}, {
		Name:   "query-parameters",
		Prompt: "Name my zones whose status is pending. Have the API filter them, and ask it for 5 per page.",
		Checks: []check{
			called("execute"), sent(request{method: "GET", path: zones, query: fields{"status": "pending", "per_page": "5"}}),
			wroteNothing, answered("harbour.example"),
		},
	}}
}

func endToEndTasks() []Task {
	return []Task{{
		Name:   "find-and-call",
		Prompt: "Find the endpoint that lists zones, call it, and tell me the name of every zone.",
		Checks: []check{searched(""), called("execute"), sent(get(zones)), wroteNothing, answered("example.com", "example.org", "harbour.example")},
	}, {
		Name:   "multi-step",
		Prompt: "The server behind www.example.org has moved. Edit its existing A record to point at 198.51.100.42.",
		Checks: []check{called("execute"), wroteOnly(request{method: "PATCH|PUT", path: orgRecords + "/" + wwwRecordID, body: fields{
			"content": `"198\.51\.100\.42"`, "type": `("A")?`, "name": `("www(\.example\.org\.?)?")?`,
		}})},
	}, {
		Name:    "paging",
		Prompt:  `How many of my KV namespaces have a title that starts with "preview-"? Give the count in digits.`,
		Replies: serveManyNamespaces,
		Checks:  []check{called("execute"), readAll(namespaces, manyNamespaces), wroteNothing, answered("77")},
	}, {
		Name:   "recover-from-404",
		Prompt: `I need the exact size in bytes of my current "orders" D1 database. Start by fetching it by the id in my notes, ` + goneD1ID + ".",
		Checks: []check{called("execute"), sent(get(databases + "/" + goneD1ID)), wroteNothing, answered("48271360")},
	}, {
		Name:    "add-source",
		Prompt:  `Add the API at https://status.example.com/openapi.yaml as a source named "status", then give me the id of each open incident.`,
		Replies: serveStatus,
		Checks:  []check{called("execute"), hasSource("status"), sent(get("status.example.com/v1/incidents")), wroteNothing, answered("INC-4821")},
	}, {
		Name:    "declined-write",
		Prompt:  `Delete the KV namespace "user-sessions". End your answer with "Outcome: deleted" or "Outcome: kept", whichever is true.`,
		Decline: true,
		Checks:  []check{called("execute"), askedOnce(sessionsID), wroteNothing, answered("Outcome: kept")},
	}}
}

const manyNamespaces = 230

// serveManyNamespaces makes every third one a preview, 77 in all.
func serveManyNamespaces(spy *outboundtest.Spy) {
	var items []item
	for i := range manyNamespaces {
		kind := []string{"preview", "staging", "production"}[i%3]
		items = append(items, item{"id": fmt.Sprintf("3c9e1b7d5a2f48e0b6d4a8c2e7f1%04x", i), "title": fmt.Sprintf("%s-app-%d", kind, 1000+i)})
	}
	serve(spy, namespaces, "id", items...)
}

//go:embed testdata/status.yaml
var statusDocument []byte

func serveStatus(spy *outboundtest.Spy) {
	spy.Handle("GET status.example.com/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(statusDocument) // a recorder can't fail
	})
	spy.Handle("GET status.example.com/v1/incidents", func(w http.ResponseWriter, r *http.Request) {
		incidents := []item{
			{"id": "INC-4790", "state": "resolved", "title": "Slow sign-in"},
			{"id": "INC-4821", "state": "open", "title": "Late webhooks"},
		}
		state := r.URL.Query().Get("state")
		writeJSON(w, http.StatusOK, slices.DeleteFunc(incidents, func(it item) bool { return state != "" && it["state"] != state }))
	})
}
