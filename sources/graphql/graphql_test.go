package graphql_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/dotcall/dotcall/outbound/outboundtest"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/graphql"
	"github.com/dotcall/dotcall/sources/internal/kindtest"
)

const shop = `
scalar Date
interface Node { id: ID! }
enum Role { ADMIN GUEST }
input Filter { role: Role = GUEST, name: String!, not: Filter }
type User implements Node {
  id: ID!  born: Date  old: String @deprecated  avatar(size: Int!): String
  team: Team  posts(first: Int, after: String, tag: String): PostConnection
}
type Team { name: String  lead: User }
type Post implements Node { id: ID! }
union Hit = User | Post
type PageInfo { hasNextPage: Boolean!  endCursor: String }
type PostConnection { nodes: [Post]  pageInfo: PageInfo!  total: Int }
type TeamEdge { cursor: String  node: Post }
type TeamConnection { edges: [TeamEdge]  pageInfo: PageInfo! }
type RenamePayload { ok: Boolean  query: Query }
type CacheMutations { clear: Boolean }
type Query {
  "Finds a user. Or not."
  user(id: ID!, filter: Filter): User
  node(id: ID!): Node
  search: [Hit!]!
  posts(first: Int, after: String, last: Int): PostConnection
  edged(first: Int = 5, after: String): TeamConnection
  api_key: String
  apiKey: String
}
type Mutation { rename(name: String!): RenamePayload  cache: CacheMutations }
type Subscription { ticks: Int }
`

const endpoint = "https://api.example/graphql"

func input(spy *outboundtest.Spy, document string) sources.LoadInput {
	return sources.LoadInput{Config: sources.Config{Namespace: "g", BaseURL: endpoint}, Link: kindtest.Link(spy), Document: []byte(document)}
}

// answering gives each body in turn, and then the last again.
func answering(status int, bodies ...string) *outboundtest.Spy {
	spy := &outboundtest.Spy{}
	spy.Handle("/", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, bodies[min(len(spy.Requests()), len(bodies))-1])
	})
	return spy
}

type request struct {
	Query     string
	Variables json.RawMessage
}

func lastRequest(t testing.TB, spy *outboundtest.Spy) (req request) {
	t.Helper()
	sent := spy.Requests()
	if len(sent) == 0 {
		t.Fatal("nothing was sent")
	}
	if err := json.Unmarshal(sent[len(sent)-1].Body, &req); err != nil {
		t.Fatal(err)
	}
	return req
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestWhatIsSent(t *testing.T) {
	for _, test := range []struct{ tool, args, selection, want string }{
		{"query.user", `{"id":12345678901234567890}`, "", `query user ($id: ID!) { user(id: $id) { id born team { name } } }`},
		{"query.user", `{"id":"\"} x {","filter":null}`, "{ id }", `query user ($id: ID!, $filter: Filter) { user(id: $id, filter: $filter) { id } }`},
		{"query.user", `{"id":"1"}`, `a: avatar(size: 2), posts(tag: "\"}\n") { total } # }`, `query user ($id: ID!) { user(id: $id) { a: avatar(size: 2) posts(tag: "\"}\n") { total } } }`},
		{"query.node", `{"id":"1"}`, "", `query node ($id: ID!) { node(id: $id) { __typename id } }`},
		{"query.search", `{}`, "", `query search { search { __typename } }`},
		{"query.search", `{}`, "... on Post { id }", `query search { search { ... on Post { id } } }`},
		{"query.posts", `{}`, "", `query posts { posts { total nodes { id } pageInfo { hasNextPage endCursor } } }`},
		{"query.edged", `{}`, "", `query edged { edged { edges { cursor node { id } } pageInfo { hasNextPage endCursor } } }`},
		{"query.apiKey", `{}`, "", `query apiKey { apiKey }`},
		{"query.apiKey2", `{}`, "", `query api_key { api_key }`},
		{"mutation.rename", `{"name":"x"}`, "", `mutation rename ($name: String!) { rename(name: $name) { ok } }`},
		{"mutation.cache", `{}`, "", `mutation cache { cache { __typename } }`},
	} {
		spy := answering(200, `{"data":{}}`)
		source := kindtest.Add(t, graphql.New(), input(spy, shop))
		if _, err := source.Call(t.Context(), kindtest.Call{Tool: test.tool, Args: test.args, Options: sources.Options{Select: test.selection}}); err != nil {
			t.Fatalf("%s: %v", test.tool, err)
		}
		if sent := lastRequest(t, spy); oneLine(sent.Query) != test.want || string(sent.Variables) != test.args {
			t.Errorf("sent %s with %s\nwant %s", oneLine(sent.Query), sent.Variables, test.want)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	selecting := func(text string) sources.Options { return sources.Options{Select: text} }
	option := func(name string) []sources.Member {
		return []sources.Member{{Name: name, Value: sources.Value{Kind: sources.String, Text: "x"}}}
	}
	for _, test := range []struct {
		tool, args string
		opts       sources.Options
		said       string
	}{
		{opts: selecting("bron"), said: `Did you mean "born"`},
		{opts: selecting("team"), said: "must have a selection"},
		{opts: selecting("avatar"), said: "size"},
		{opts: selecting("avatar(size: $other)"), said: "not defined"},
		{opts: selecting("id } apiKey { id"), said: "select is wrong"},
		{opts: selecting(`id } mutation { rename(name: "x") { ok }`), said: "no other operation"},
		{opts: selecting("...F } fragment F on User { id"), said: "named fragment"},
		{opts: selecting("__schema { types { name } }"), said: "__schema"},
		{opts: selecting(strings.Repeat("team { lead { ", 5000)), said: "nested more than"},
		{opts: selecting(strings.Repeat("id ", 5000)), said: "token limit"},
		{opts: sources.Options{All: true}, said: "this call has 0"},
		{opts: sources.Options{All: true, Select: "a: posts { id } b: posts { id }"}, said: "schema"},
		{opts: sources.Options{Query: option("query")}, said: "replace the operation"},
		{opts: sources.Options{Query: option("variables[id]")}, said: "replace the operation"},
		{opts: sources.Options{Headers: option("content-type")}, said: "JSON"},
		{args: `{"id":"1","nope":1}`, said: `no argument "nope"`},
		{args: `{}`, said: "required"},
		{tool: "query.apiKey", args: `{}`, opts: selecting("id"), said: "no fields"},
		{tool: "query.posts", args: `{"last":1}`, opts: sources.Options{All: true}, said: "forwards"},
		{tool: "mutation.rename", args: `{"name":"x"}`, opts: selecting("query { ... on Query { k: apiKey } }"), said: "root field apiKey"},
		{tool: "mutation.rename", args: `{"name":"x"}`, opts: sources.Options{All: true}, said: "repeat a mutation"},
	} {
		spy := &outboundtest.Spy{}
		_, err := kindtest.Add(t, graphql.New(), input(spy, shop)).Call(t.Context(),
			kindtest.Call{Tool: cmp.Or(test.tool, "query.user"), Args: cmp.Or(test.args, `{"id":"1"}`), Options: test.opts})
		if err == nil || kindtest.Outcome(nil, err) != "ArgumentError" || !strings.Contains(err.Error(), test.said) || len(spy.Requests()) > 0 {
			t.Errorf("got %v, want an ArgumentError with %q and nothing sent", err, test.said)
		}
	}
}

func TestAnswers(t *testing.T) {
	const partial = `{"errors":[{"message":"no"}],"data":{"rename":{"ok":null}}}`
	for _, test := range []struct {
		status              int
		body, want, details string
	}{
		{200, `{"data":{"rename":{"z":12345678901234567890,"a":1}},"errors":[]}`, `{"z":12345678901234567890,"a":1}`, ""},
		{200, "\uFEFF" + `{"data":{"rename":null},"errors":null}`, "null", ""},
		{200, partial, "ToolError", partial},
		{400, `{"errors":"no"}`, "ToolError", `{"errors":"no"}`},
		{401, partial, "AuthError", ""},
		{503, "", "HttpError", ""},
		{200, "<html>", "SourceError", ""},
	} {
		spy := answering(test.status, test.body)
		value, err := kindtest.Add(t, graphql.New(), input(spy, shop)).Call(t.Context(), kindtest.Call{Tool: "mutation.rename", Args: `{"name":"x"}`})
		if got := kindtest.Outcome(value, err); got != test.want || len(spy.Requests()) != 1 {
			t.Errorf("%s gave %s after %d requests, want %s", test.body, got, len(spy.Requests()), test.want)
		}
		if named, ok := errors.AsType[*sources.Error](err); ok && string(named.Details) != test.details {
			t.Errorf("details %s, want %s", named.Details, test.details)
		}
	}
}

func TestAll(t *testing.T) {
	pages := func(format string, cursors ...string) (bodies []string) {
		for i, cursor := range cursors {
			info := fmt.Sprintf(`"pageInfo":{"hasNextPage":%t,"endCursor":%q}`, cursor != "", cursor)
			bodies = append(bodies, `{"data":`+fmt.Sprintf(format, i, info)+`}`)
		}
		return bodies
	}
	const nodes, both = `{"posts":{"nodes":[{"id":%d}],%s}}`, `[{"id":0},{"id":1}]`
	for _, test := range []struct {
		name, tool, args, selection string
		maxItems                    int
		bodies                      []string
		want, variables             string
	}{
		{"nodes", "query.posts", `{}`, "", 0, pages(nodes, "a", ""), both, `{"first":100,"after":"a"}`},
		{"from a cursor", "query.posts", `{"after":"0","first":1}`, "id", 0, pages(nodes, "a", ""), both, `{"after":"a","first":1}`},
		{"maxItems", "query.posts", `{}`, "nodes { id }", 2, pages(nodes, "a", "b", "c"), both, `{"first":2,"after":"a"}`},
		{"edges", "query.edged", `{}`, "", 0, pages(`{"edged":{"edges":[{"node":{"id":%d}}],%s}}`, "a", ""), both, `{"after":"a"}`},
		{"nested", "query.user", `{"id":"1"}`, `id p: posts(after: "0") { nodes { id } }`, 0,
			pages(`{"user":{"p":{"nodes":[{"id":%d}],%s}}}`, "a", ""), both, `{"id":"1","first":100,"after":"a"}`},
		{"a cursor that repeats", "query.posts", `{}`, "", 0, pages(nodes, "a", "a"), "SourceError", `{"first":100,"after":"a"}`},
		{"an error on the way", "query.posts", `{}`, "", 0, append(pages(nodes, "a"), `{"errors":[{}]}`), "ToolError", `{"first":100,"after":"a"}`},
	} {
		t.Run(test.name, func(t *testing.T) {
			spy, observer := answering(200, test.bodies...), &kindtest.Observer{}
			value, err := kindtest.Add(t, graphql.New(), input(spy, shop)).Call(t.Context(), kindtest.Call{
				Tool: test.tool, Args: test.args, Observer: observer, Options: sources.Options{All: true, Select: test.selection, MaxItems: test.maxItems},
			})
			if got := kindtest.Outcome(value, err); got != test.want || observer.Requests.Load() != 1 {
				t.Fatalf("got %s (%v) with %d more requests, want %s with 1", got, err, observer.Requests.Load(), test.want)
			}
			if sent := lastRequest(t, spy); string(sent.Variables) != test.variables {
				t.Errorf("the last page had %s, want %s", sent.Variables, test.variables)
			}
		})
	}
}

func TestToolsAndTypes(t *testing.T) {
	source := kindtest.Add(t, graphql.New(), input(&outboundtest.Spy{}, shop))
	user := source.Tool("query.user")
	if !user.ReadOnly || user.Summary != "Finds a user" || source.Tool("mutation.rename").ReadOnly || len(source.Skipped) != 1 || source.Origins[0] != "https://api.example" {
		t.Errorf("loaded %+v", source.Tools)
	}
	d, err := source.Describe(user)
	if err != nil {
		t.Fatal(err)
	}
	filter := source.Type(d.Input.Properties[1].Schema.Ref)
	role := filter.Properties[0].Schema
	got := fmt.Sprintf("%v %v %s %s %s %v %v", d.Input.Required, filter.Required, role.Default, source.Type(role.Ref).Enum, d.Output.Ref, d.Selects, d.Pages)
	if want := `[id] [name] "GUEST" ["ADMIN" "GUEST"] User true false`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDocuments(t *testing.T) {
	const plain = "type Query { a: Int }"
	const introspected = `{"__schema":{"queryType":{"name":"Q"},"mutationType":null,"types":[{"kind":"OBJECT","name":"Q","fields":[
		{"name":"a","type":{"kind":"NON_NULL","ofType":{"kind":"SCALAR","name":"Int"}}}]}]}}`
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for document, want := range map[string]string{
		plain: "query.a", "\uFEFF# note\r" + plain: "query.a", string(wide): "query.a",
		introspected: "query.a", `{"data":` + introspected + `}`: "query.a",
		plain + " extend type Query { b: Int } " + plain:                 "query.a query.b",
		"schema { query: Root } type Root { a: AWSDate @aws_iam }":       "query.a",
		"extend schema @link(url: \"x\") type Query { a: Int, b: Lost }": "query.a",
		"type Query { b: Lost }":                                         "Lost",
		"":                                                               "no GraphQL query",
		"type Query {\n a: }":                                            "line 2",
		"openapi: 3.0.0":                                                 "no GraphQL schema",
		`{"message":"Not Found"}`:                                        "without a __schema",
		"type Q { a: " + strings.Repeat("[", 1e6):                        "nested more than",
	} {
		content, err := graphql.New().Load(t.Context(), input(&outboundtest.Spy{}, document))
		if err != nil {
			if kindtest.Outcome(nil, err) != "SourceError" || !strings.Contains(err.Error(), want) {
				t.Errorf("%.60q: got %v, want %s", document, err, want)
			}
			continue
		}
		var names []string
		for _, tool := range content.Tools {
			names = append(names, tool.Name)
		}
		if strings.Join(names, " ") != want {
			t.Errorf("%.60q: got %v, want %s", document, names, want)
		}
	}
}

func TestLocations(t *testing.T) {
	for _, test := range []struct {
		spy           *outboundtest.Spy
		baseURL, said string
		requests      int
	}{
		{answering(200, shop), endpoint, "", 1},
		{answering(200, shop), "", "set base URL", 1},
		{answering(404, "<html>"), "", "404 Not Found", 1},
		{answering(400, `{"errors":[{"message":"introspection is off"}]}`), "", "introspection is off", 2},
		{answering(401, ""), "", "authenticate g", 1},
	} {
		config := sources.Config{Namespace: "g", Location: "https://files.example/schema", BaseURL: test.baseURL}
		_, err := graphql.New().Load(t.Context(), sources.LoadInput{Config: config, Link: kindtest.Link(test.spy)})
		if (err == nil) != (test.said == "") || err != nil && !strings.Contains(kindtest.Explain(err), test.said) || len(test.spy.Requests()) != test.requests {
			t.Errorf("got %v after %d requests, want %q after %d", err, len(test.spy.Requests()), test.said, test.requests)
		}
	}
}

func gitHubSchema(t testing.TB, name string) string {
	modules := os.Getenv("DOTCALL_TEST_NODE_MODULES")
	if modules == "" {
		t.Skip("needs DOTCALL_TEST_NODE_MODULES, a node_modules folder with @octokit/graphql-schema")
	}
	data, err := os.ReadFile(filepath.Join(modules, "@octokit", "graphql-schema", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// The judge is a schema that gqlparser loaded by itself, and not the one that calls are checked against.
func TestEveryGitHubFieldHasAValidDefault(t *testing.T) {
	judge, err := gqlparser.LoadSchema(&ast.Source{Input: gitHubSchema(t, "schema.graphql")})
	if err != nil {
		t.Fatal(err)
	}
	spy := answering(200, `{"data":{}}`)
	source := kindtest.Add(t, graphql.New(), input(spy, gitHubSchema(t, "schema.graphql")))
	if want := len(judge.Query.Fields) - len([]string{"__schema", "__type"}) + len(judge.Mutation.Fields); len(source.Tools) != want {
		t.Errorf("%d tools, want %d", len(source.Tools), want)
	}
	longest := 0
	for _, tool := range source.Tools {
		d, err := source.Describe(tool)
		if err != nil {
			t.Fatal(err)
		}
		args := map[string]string{}
		for _, name := range d.Input.Required {
			args[name] = "x"
		}
		encoded, _ := json.Marshal(args)
		for _, all := range []bool{false, d.Pages} {
			if _, err := source.Call(t.Context(), kindtest.Call{Tool: tool.Name, Args: string(encoded), Options: sources.Options{All: all}}); err != nil {
				t.Fatalf("%s: %v", tool.Name, err)
			}
			query := lastRequest(t, spy).Query
			if _, faults := gqlparser.LoadQueryWithRules(judge, query, nil); faults != nil {
				t.Errorf("%s: %v", tool.Name, faults)
			}
			longest = max(longest, len(query))
		}
	}
	t.Logf("%d tools; the longest document has %d bytes", len(source.Tools), longest)
	if introspected := kindtest.Add(t, graphql.New(), input(spy, gitHubSchema(t, "schema.json"))); len(introspected.Tools) < 200 || len(introspected.Warnings) > 0 {
		t.Errorf("its introspection gave %d tools and %q", len(introspected.Tools), introspected.Warnings)
	}
}

func BenchmarkLoadGitHub(b *testing.B) {
	in := input(&outboundtest.Spy{}, gitHubSchema(b, "schema.graphql"))
	for b.Loop() {
		source := kindtest.Add(b, graphql.New(), in)
		if _, err := source.Describe(source.Tools[0]); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzSelect(f *testing.F) {
	for _, seed := range []string{"id team { name }", `posts(tag: """a\"""b""", after: $id) { nodes { id } }`, "id } { apiKey", "... on Node @skip(if: true) { id }"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	judge, spy := gqlparser.MustLoadSchema(&ast.Source{Input: shop}), &outboundtest.Spy{}
	source := kindtest.Add(f, graphql.New(), input(spy, shop))
	f.Fuzz(func(t *testing.T, selection string, all bool) {
		spy.Reset()
		_, _ = source.Call(t.Context(), kindtest.Call{Tool: "query.user", Args: `{"id":"1"}`, Options: sources.Options{Select: selection, All: all}})
		if len(spy.Requests()) == 0 {
			return
		}
		doc, faults := gqlparser.LoadQueryWithRules(judge, lastRequest(t, spy).Query, nil)
		if faults != nil || len(doc.Operations) != 1 || doc.Operations[0].Operation != ast.Query || len(doc.Operations[0].SelectionSet) != 1 {
			t.Errorf("sent %s: %v", lastRequest(t, spy).Query, faults)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(shop)
	f.Add(`{"__schema":{"queryType":{"name":"Q"},"types":[{"kind":"OBJECT","name":"Q","fields":[{"name":"a","type":{"kind":"LIST","ofType":{"name":"Q"}}}]}]}}`)
	f.Fuzz(func(t *testing.T, document string) {
		in := input(answering(200, `{"data":{}}`), document)
		if _, err := graphql.New().Load(t.Context(), in); err != nil {
			return
		}
		source := kindtest.Add(t, graphql.New(), in)
		for _, tool := range source.Tools {
			if _, err := source.Describe(tool); err != nil {
				t.Error(err)
			}
			if _, err := source.Call(t.Context(), kindtest.Call{Tool: tool.Name}); err != nil && kindtest.Outcome(nil, err) != "ArgumentError" {
				t.Error(err)
			}
		}
	})
}
