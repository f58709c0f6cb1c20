package people

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func typesOf(client *harness.Client, id string) string {
	item := client.Search(harness.Args{"ids": []string{id}}).Items[0]
	return item.Signature + "\n" + item.Types
}

func wantTypes(t *testing.T, client *harness.Client, id string, words ...string) {
	t.Helper()
	harness.Eventually(t, "a type is learnt", func() bool { return strings.Contains(typesOf(client, id), "Observed") })
	harness.WantWords(t, typesOf(client, id), words...)
}

func wantNothingLearnt(t *testing.T, client *harness.Client, id string) {
	t.Helper()
	if types := typesOf(client, id); strings.Contains(strings.ToLower(types), "observed") {
		t.Error(types)
	}
}

func TestATypeIsLearntForWhoeverSharesTheCredential(t *testing.T) {
	m := newTeam(t)
	m.home.Run("source", "add", "open", m.api.ShopURL(), "--sensitive", "orders.get")
	answer := harness.Args{"rows": []harness.Args{{"invoice": 7, "payer": "a-private-value"}}, "totals": harness.Args{"ann@example.test": 1}}
	m.api.JSON("GET /orders", http.StatusOK, answer)
	m.api.JSON("GET /orders/1", http.StatusOK, answer)
	ann, bo := m.member("ann", "key-of-ann"), m.member("bo", "key-of-bo")
	ann.Value(`await tools.open.orders.get({id: 1})`)
	ann.Value(`await tools.open.orders.list({}, {response: true}); await tools.open.orders.list(); await tools.shop.orders.list()`)
	wantTypes(t, ann, "shop.orders.list", "invoice: number", "/* observed */")
	wantTypes(t, bo, "open.orders.list", "payer: string", "string]: number")
	harness.WantWords(t, harness.JSON(bo.Search(harness.Args{"query": "list orders", "source": "open"})), "rows", "observed")
	wantNothingLearnt(t, bo, "shop.orders.list")
	wantNothingLearnt(t, ann, "open.orders.get")

	var stored string
	if err := m.home.Database().QueryRow(`SELECT group_concat(tool || shape) FROM shapes`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	for _, word := range []string{"private", "example", "orders.get", "status"} {
		if strings.Contains(stored, word) {
			t.Errorf("%q is in %s", word, stored)
		}
	}
	m.home.Run("source", "set", "open", "--sensitive", "orders.*")
	m.home.Run("token", "revoke", "ann")
	if err := m.home.Database().QueryRow(`SELECT COUNT(*) FROM shapes`).Scan(&stored); err != nil || stored != "0" {
		t.Errorf("%s shapes are left: %v", stored, err)
	}
}

func TestAnAnswerThatContradictsItsDocumentIsShown(t *testing.T) {
	m := newTeam(t)
	m.home.Pipe(`{"openapi": "3.0.0", "servers": [{"url": "`+m.api.URL+`"}], "paths": {"/thing": {"get": {"operationId": "get", "tags": ["things"], "responses": {"200": {"content": {"application/json": {"schema":
		{"type": "object", "required": ["size"], "properties": {"id": {"type": "integer"}, "count": {"type": "integer"}, "size": {"type": "integer"}}}}}}}}}}}`, "source", "add", "api", "-")
	m.api.JSON("GET /thing", http.StatusOK, harness.Args{"id": "t1", "count": 2, "colour": "red"})
	client := m.client(m.token("ann"))
	m.home.Run("call", "api.things.get", "--keep-responses=false")
	wantNothingLearnt(t, client, "api.things.get")
	m.home.Run("call", "api.things.get")
	wantTypes(t, client, "api.things.get", "but observed Output.id: string", "unlike the document: Output.id: string; Output.size may be absent; Output.colour: string\n", "id?: number")
}
