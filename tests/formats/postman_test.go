package formats

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestPostmanCalls(t *testing.T) {
	t.Parallel()
	a := add(t, "postman.json", "--api-key", "own")
	harness.WantWords(t, a.home.Run("source", "show", "w"), "scripts don't run", "2 requests share", "Unfinished: it has no URL")

	sent := a.wantSent(`orders.listOrders()`, "GET /api/v2/acme/orders?api-version=7.1", "Shop-Version: 2026-01-01", "X-Shop-Key: the-owners-own-key")
	if strings.Contains(sent, "X-Debug") || strings.Contains(sent, "X-Loop") {
		t.Errorf("it sent a header that is off or has no value:\n%s", sent)
	}
	a.wantSent(`orders.listOrders({tenant: "b c", limit: 5, tag: ["x", "y"]})`, "GET /api/v2/b%20c/orders?limit=5&tag=x&tag=y&api-version=7.1")
	a.wantSent(`orders.createOrder({body: {count: 2, price: 1.5, other: true}})`, "POST /api/orders", "application/json", `{"count":2,"price":1.5,"other":true}`)
	a.wantSent(`orders.createGift({body: {to: "a b"}})`, "POST /api/orders", "x-www-form-urlencoded", "to=a%20b")
	a.wantSent(`ordersFiles.attach({order: "9", body: {file: new File(["hi"], "a.txt")}})`, "POST /files/9", "multipart/form-data", `name="file"; filename="a.txt"`)
	a.wantSent(`ordersFiles.replace({file: "f", body: new Blob(["hi"], {type: "image/png"})})`, "PUT /files/f", "image/png", "\n\nhi")
	a.wantSent(`other.graph({body: {query: "{ a }", variables: {n: 2}}})`, "POST /api/graphql", `{"query":"{ a }","variables":{"n":2}}`)
	a.wantSent(`other.soap({body: "<b/>"})`, "POST /api/soap", "text/xml", "Soapaction: urn:Ping", "<b/>")
	a.wantSent(`other.purge()`, "PURGE /api/get3dsAvailability")
	a.wantSent(`adminFiles.wipe({id: 2})`, "GET /api/rpc?action=delete&id=2")
	harness.WantWords(t, a.home.Run("policy", "check", "w.adminFiles.wipe"), "ask")
	a.WantError(`await tools.w.ordersFiles.attach({})`, "ArgumentError", "order")

	harness.WantWords(t, a.home.Run("describe", "w.orders.createOrder"), "sku?: string", "price?: number")
	described := a.home.Run("describe", "w.orders.listOrders")
	harness.WantWords(t, described, "id?: number", "note?: string | null", "paid?: boolean")
	if strings.Contains(described, "problem") {
		t.Errorf("a failure's example is in the type:\n%s", described)
	}
}

func TestPostmanKeepsWhatChoosesTheOperation(t *testing.T) {
	t.Parallel()
	a := add(t, "postman_operations.json")
	a.wantSent(`ops.dropLifecycle({bucket: "b"})`, "DELETE /b?lifecycle")
	a.wantSent(`ops.getAcl()`, "GET /b?acl")
	a.wantSent(`ops.getAcl({acl: "full"})`, "GET /b?acl=full")
	a.wantSent(`ops.dropKey()`, "GET /?Action=DeleteAccessKey")
	harness.WantWords(t, a.home.Run("policy", "check", "w.ops.dropKey"), "ask")
	a.wantSent(`ops.dropItem()`, "POST /items/2?_method=DELETE")
	a.WantError(`await tools.w.ops.any({})`, "ArgumentError", "action")
	a.wantSent(`ops.any({action: "list"})`, "GET /rpc?action=list")
	a.wantSent(`ops.café()`, "GET /cafe")
}

func TestPostmanAsksForABaseURL(t *testing.T) {
	t.Parallel()
	out := harness.NewHome(t).Try(`{"info":{},"item":[{"name":"List","request":"{{url}}/notes"}]}`, "source", "add", "w", "-")
	harness.WantWords(t, out.Stdout+out.Stderr, "1 tool", "no value for {url}", "base URL")
}

// Every key in the collection starts with "zebra".
func TestPostmanKeysAreNeitherStoredNorSent(t *testing.T) {
	t.Parallel()
	a := add(t, "postman_keys.json")
	harness.WantWords(t, a.added.Stdout+a.added.Stderr, "6 tools", "may be keys", "awsv4")
	a.home.Run("export", "setup.yaml") // the database holds the document compressed
	seen := map[string]string{
		"the output": a.added.Stdout + a.added.Stderr + a.home.Run("source", "show", "w", "--json"),
		"the types":  a.home.Run("types", "w") + a.home.Run("describe", "w.folder.read"),
		"search":     a.home.Run("search", "--source", "w", "--json"),
		"the request": a.wantSent(`folder.read({segment: "s", apiToken: "t", hidden: "h", secret: "p", segment2: "a", segment3: "b", action: "c"})`,
			"GET /v3/s/bott/h/p/a/b?action=c"),
	}
	files, _ := filepath.Glob(filepath.Join(a.home.Dir, "*"))
	for _, file := range files {
		data, _ := os.ReadFile(file) // a folder has nothing
		seen[filepath.Base(file)] = string(data)
	}
	harness.WantWords(t, seen["setup.w.json"], "https://login.example/token", "access_token", "https://shop.example:8443/keys")
	for place, text := range seen {
		if keys := regexp.MustCompile(`(?i)zebra\w*`).FindAllString(text, -1); keys != nil {
			t.Errorf("%s has %q", place, keys)
		}
	}
}
