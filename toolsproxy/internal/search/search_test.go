package search_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/search"
)

// toolsIn reads lines of "NAME METHOD PATH SUMMARY", with "-" for no method or path.
func toolsIn(table string) (tools []sources.Tool) {
	for line := range strings.Lines(strings.TrimSpace(table)) {
		f := strings.Fields(line)
		tools = append(tools, sources.Tool{
			Name: f[0], Method: strings.Trim(f[1], "-"), Path: strings.Trim(f[2], "-"), Summary: strings.Join(f[3:], " "),
			ReadOnly: f[1] == "GET", Deprecated: strings.HasSuffix(f[0], "Old"),
		})
	}
	return tools
}

var shop = search.NewIndex("shop", "Corner Shop", toolsIn(`
orders.list        GET    /orders                 List orders
orders.listOld     GET    /v1/orders              List orders
orders.create      POST   /orders                 Create an order
orders.get         GET    /orders/{id}            Get an order
orders.update      PATCH  /orders/{id}            Update an order
orders.delete      DELETE /orders/{id}            Delete an order
orders.latest      GET    /orders/latest          Get the latest order
orders.refund      POST   /orders/{id}/refund     Refund an order
orders.createNote  POST   /orders/{id}/notes      Create an order note
orders.listNotes   GET    /orders/{id}/notes      List the notes of an order
customers.list     GET    /customers              List customers
customers.search   GET    /customers/search       Search customers
fields.list        GET    /custom_fields          List custom fields
orgs.get           GET    /organizations/{id}     Get an organization
hooks.create       POST   /webhooks               Create a webhook
themes.rollback    POST   /themes/{id}/rollback   Rollback theme
cards.list         GET    /gift_cards             List gift cards
account.get        GET    /account                Get the authenticated account
account.getOther   GET    /accounts/{id}          Get an account`))

var bare = search.NewIndex("vet", "", toolsIn(`
pets.getPets       GET    /pets
pets.postPets      POST   /pets
pets.getPetsId     GET    /pets/{id}
pets.postPetsId    POST   /pets/{id}
pets.deletePetsId  DELETE /pets/{id}
orders.getOrders   GET    /orders
readFile           -      -
listDNSRecords     -      -`))

var abroad = search.NewIndex("abroad", "", toolsIn(`
a.a GET  /a Получить список заказов
a.b POST /b Создать пользователя
a.c GET  /c 获取用户列表
a.d POST /d 创建订单
a.e POST /e ファイルをアップロードする
a.f GET  /f Détails de la réservation
a.g GET  /g 상품 목록을 조회합니다
a.h GET  /h Λίστα παραγγελιών`))

var all = []*search.Index{abroad, shop, bare}

func find(indexes []*search.Index, q search.Query) (ids []string, total int) {
	hits, total := search.Find(indexes, q)
	for _, hit := range hits {
		ids = append(ids, hit.Namespace+"."+hit.Tool.Name)
	}
	return ids, total
}

func TestFirstHit(t *testing.T) {
	for index, cases := range map[*search.Index]map[string]string{
		shop: {
			"make an order": "orders.create", "edit an order": "orders.update", "remove an order": "orders.delete",
			"show an order": "orders.get", "show orders": "orders.list", "orders": "orders.list", "order delete": "orders.delete",
			"how do I get rid of an order": "orders.delete", "refund an order": "orders.refund",
			"add a comment to an order": "orders.createNote", "list clients": "customers.list", "get an org": "orgs.get",
			"craete an ordre": "orders.create", "list custmers": "customers.list", "get organiz": "orgs.get",
			"list the notes of \"latest zebra\"": "orders.listNotes", "reopen an order": "orders.update",
			"roll back": "themes.rollback", "giftcards": "cards.list", "set up a web hook": "hooks.create",
			"show my account": "account.get", "what did the customer Ada Byron buy": "customers.search",
			"shop.orders.listOld": "orders.listOld", "tools.shop.orders.get": "orders.get", "orders.listnotes": "orders.listNotes",
			"DELETE /orders/{id}": "orders.delete", "patch /orders/{order_id}": "orders.update", "GET /orders/latest": "orders.latest",
			"GET https://shop.example/orders/17/notes?page=2": "orders.listNotes",
		},
		bare: {
			"list pets": "pets.getPets", "fetch a pet": "pets.getPetsId", "add a pet": "pets.postPets",
			"change a pet": "pets.postPetsId", "remove a pet": "pets.deletePetsId", "read a file": "readFile", "dns record": "listDNSRecords",
		},
		abroad: {
			"заказы": "a.a", "ПОЛЬЗОВАТЕЛЬ": "a.b", "用户": "a.c", "新订单": "a.d", "アップロード": "a.e",
			"reservations": "a.f", "상품": "a.g", "παραγγελία": "a.h",
		},
	} {
		for text, want := range cases {
			if hits, _ := search.Find([]*search.Index{index}, search.Query{Text: text, Limit: 1}); len(hits) == 0 || hits[0].Tool.Name != want {
				ids, _ := find([]*search.Index{index}, search.Query{Text: text, Limit: 3})
				t.Errorf("%q: got %v, want %s first", text, ids, want)
			}
		}
	}
}

func TestSourceNamedInQuery(t *testing.T) {
	for text, want := range map[string]string{
		"vet orders": "vet.orders.getOrders", "list orders in Shop": "shop.orders.list",
		"corner orders": "shop.orders.list", "vet": "vet.listDNSRecords",
	} {
		if ids, _ := find(all, search.Query{Text: text, Limit: 1}); !slices.Equal(ids, []string{want}) {
			t.Errorf("%q: got %v, want %s", text, ids, want)
		}
	}
}

func TestNoMatch(t *testing.T) {
	for _, text := range []string{"zebra", "list zebras", "?!", "the"} {
		if ids, total := find(all, search.Query{Text: text, Limit: 5}); total != 0 {
			t.Errorf("%q: got %v", text, ids)
		}
	}
}

func TestFilters(t *testing.T) {
	keep := func(namespace string, tool *sources.Tool) bool {
		return namespace == "shop" && tool.Name != "orders.create"
	}
	for _, text := range []string{"", "order", "shop.orders.create", "POST /orders"} {
		hits, total := search.Find(all, search.Query{Text: text, Method: "post", Keep: keep, Limit: 100})
		if total == 0 || total != len(hits) {
			t.Errorf("%q: %d hits of %d", text, len(hits), total)
		}
		for _, hit := range hits {
			if hit.Tool.Method != http.MethodPost || !keep(hit.Namespace, hit.Tool) {
				t.Errorf("%q: got %s", text, hit.Tool.Name)
			}
		}
	}
}

func TestPagesMakeTheWhole(t *testing.T) {
	indexes := append(catalog(2, 300), all...)
	for _, text := range []string{"", "list orders", "thing7"} {
		whole, total := find(indexes, search.Query{Text: text, Limit: 1 << 62})
		var paged []string
		for offset := 0; offset < total+3; offset += 3 {
			ids, _ := find(indexes, search.Query{Text: text, Offset: offset, Limit: 3})
			paged = append(paged, ids...)
		}
		if total < 4 || !slices.Equal(paged, whole) {
			t.Errorf("%q: pages give %v, want %v", text, paged, whole)
		}
	}
}

func TestIndexKeepsNoText(t *testing.T) {
	tools := []sources.Tool{{Name: "a", Text: sources.Text{Description: "Counts <b>sheep</b>. See https://example.com/wolves", Params: []string{"flockId"}}}}
	indexes := []*search.Index{search.NewIndex("farm", "", tools)}
	for text, want := range map[string]int{"sheep": 1, "flock": 1, "wolves": 0} {
		if hits, total := search.Find(indexes, search.Query{Text: text, Limit: 1}); total != want || want > 0 && hits[0].Tool.Text.Description != "" {
			t.Errorf("%q: got %v", text, hits)
		}
	}
	if tools[0].Text.Description == "" {
		t.Error("the caller's tools lost their text")
	}
}

func TestSuggest(t *testing.T) {
	known, _ := find(append(catalog(2, 600), all...), search.Query{Limit: 1 << 20})
	for id, want := range map[string]string{
		"shop.order.list":         "shop.orders.list",
		"shop.createNote":         "shop.orders.createNote",
		"shop.orders.create_note": "shop.orders.createNote",
		"shop.orders_list_notes":  "shop.orders.listNotes",
		"store.orders.refund":     "shop.orders.refund",
		"orders.refund":           "shop.orders.refund",
		"shop.listCustomers":      "shop.customers.list",
		"shop.orders.remove":      "shop.orders.delete",
		"shop.orders.refnud":      "shop.orders.refund",
		"vet.pets.create":         "vet.pets.postPets",
		"vet.files.readFile":      "vet.readFile",
	} {
		if got := search.Suggest(id, known); len(got) == 0 || len(got) > 5 || got[0] != want {
			t.Errorf("%s: got %v, want %s first", id, got, want)
		}
	}
	if got := search.Suggest("zoo.quux.wxyz", known); len(got) > 0 {
		t.Errorf("got %v for an id that is like none", got)
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"get /orders/{id}", "获取aB\xffー", "<a ](x http://", "the my a", "İǅ ﬁle"} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, text, query string) {
		tool := sources.Tool{Name: text, Method: "GET", Path: text, Summary: text, Text: sources.Text{Description: text}}
		hits, total := search.Find([]*search.Index{search.NewIndex(text, text, []sources.Tool{tool}), shop}, search.Query{Text: query, Limit: 5})
		if len(hits) != min(total, 5) {
			t.Errorf("%d hits of %d", len(hits), total)
		}
		search.Suggest(query, []string{text})
	})
}

// catalog makes sources in which every query word below is common, which is the costly case.
func catalog(count, size int) (indexes []*search.Index) {
	verbs := [][2]string{{"List", "GET"}, {"Create", "POST"}, {"Get", "GET"}, {"Update", "PATCH"}, {"Delete", "DELETE"}}
	nouns := []string{"invoice", "member", "comment", "label", "project", "key", "event"}
	for n := range count {
		tools := make([]sources.Tool, size)
		for i := range tools {
			verb, noun, parent := verbs[i%len(verbs)], nouns[i%len(nouns)], fmt.Sprint("thing", i/35)
			tools[i] = sources.Tool{
				Name: parent + "." + noun + verb[0], Method: verb[1], Path: "/accounts/{id}/" + parent + "/" + noun + "s",
				Summary: verb[0] + " a " + noun + " of a " + parent,
				Text:    sources.Text{Description: "The user needs access to the project. See the account's settings.", Params: []string{"id", "page"}},
			}
		}
		indexes = append(indexes, search.NewIndex(fmt.Sprint("api", n), "", tools))
	}
	return indexes
}

func BenchmarkFind(b *testing.B) {
	for _, count := range []int{1, 10, 100} {
		indexes := catalog(count, 1000)
		b.Run(fmt.Sprint(count*1000), func(b *testing.B) {
			for b.Loop() {
				search.Find(indexes, search.Query{Text: "add a comment to my accuont's project", Limit: 10})
			}
		})
	}
}

func BenchmarkSuggest(b *testing.B) {
	known, _ := find(catalog(1, 1000), search.Query{Limit: 1000})
	for b.Loop() {
		search.Suggest("api0.thing3.create_comment", known)
	}
}
