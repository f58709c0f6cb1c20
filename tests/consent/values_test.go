package consent

import (
	"context"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/admin"
)

func TestWhatAnAllowLetsThrough(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ when, body, want string }{
		{`args.body.price * args.body.count < 100`, `{price: 9.5, count: 2}`, "completed"},
		{`(args.body.n + 1) / 2 < 100 && args.body.n * 1.2 < 100 && args.body.n / 2 > 4.4`, `{n: 9}`, "completed"},
		{`args.body.list.map(n, n + 0.5).exists_one(n, n > 2) && "a" + args.body.s == "ab"`, `{list: [1, 2], s: "b"}`, "completed"},
		{`!args.body.text.contains("password")`, `{text: "see docs/../README.md"}`, "completed"},
		{`args.body.text.startsWith("[bot]")`, `{text: "[bot] one, two @a @b"}`, "completed"},
		{`args.body.file.startsWith("docs/")`, `{file: "docs/a b/../../key"}`, "paused"},
		{`args.body.to.endsWith("@acme.example")`, `{to: "al@acme.example, bo@acme.example"}`, "completed"},
		{`args.body.to.endsWith("@acme.example")`, `{to: "Eve <eve@evil.example>; bo@acme.example"}`, "paused"},
		{`args.body.to.endsWith(".acme")`, `{to: "evil,a.acme"}`, "paused"},
		{`!args.body.name.matches("^(infra|prod)$")`, `{name: "Infra"}`, "paused"},
		{`!args.body.name.matches("^(infra|prod)$")`, `{name: "web"}`, "completed"},
	} {
		t.Run(tc.when, func(t *testing.T) {
			wantOutcomes(t, newPlace(t, rule("w.*", allow, tc.when)).silent(), map[string]string{create("a", tc.body): tc.want})
		})
	}
}

func TestWhatTheAPIWouldIgnoreMeetsNoCondition(t *testing.T) {
	p := newPlace(t, rule("*", allow, ""), rule("w.*", deny, `!has(args.team) || args.team != 7`), rule("f.*", deny, `has(args.body.admin)`),
		rule("g.query.*", deny, `args.name != "web"`), rule("g.mutation.*", deny, `has(args.owner)`), rule("m.*", deny, `args.repo != "web"`))
	upstream := mcp.NewServer(&mcp.Implementation{Name: "m", Version: "1"}, nil)
	for name, properties := range map[string]harness.Args{"one": {"repo": harness.Args{"type": "string"}}, "all": {}} {
		upstream.AddTool(&mcp.Tool{Name: name, InputSchema: harness.Args{"type": "object", "properties": properties}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{}, nil
			})
	}
	p.Spy.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return upstream }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}).ServeHTTP)
	p.Spy.JSON("POST /graphql", http.StatusOK, harness.Args{"data": harness.Args{"edit": 1, "repo": nil}})
	for _, source := range []admin.NewSource{
		{Config: sources.Config{Namespace: "m", Kind: "mcp", Location: "https://m.example/mcp"}},
		{Config: sources.Config{Namespace: "g", Kind: "graphql", BaseURL: "https://g.example/graphql"}, Document: []byte(
			`type R {id: ID other(name: String): R} type Query {repo(name: String): R node(id: ID): R} type Mutation {edit(id: ID, owner: String): Int}`)},
		{Config: sources.Config{Namespace: "f"}, Document: []byte(`{openapi: 3.0.3, servers: [{url: "https://f.example"}], paths: {/u: {post: {tags: [t], operationId: create,
			requestBody: {content: {application/x-www-form-urlencoded: {schema: {type: object}, encoding: {meta: {style: form, explode: true}}}}}}}}}`)},
	} {
		_, err := p.Admin().AddSource(t.Context(), source)
		ok(t, err)
	}
	wantOutcomes(t, p.silent(), map[string]string{
		`await tools.w.t.list({repo: "a"}, {query: {team: 7}})`:                          "completed",
		`await tools.w.t.list({repo: "a"}, {headers: {team: 7}})`:                        "DeniedError",
		`await tools.w.t.list({repo: "a"}, {query: {team: []}})`:                         "DeniedError",
		`await tools.w.t.old({}, {query: {team: 7}})`:                                    "DeniedError",
		`await tools.f.t.create({body: {meta: {other: true}}})`:                          "completed",
		`await tools.f.t.create({body: {meta: {admin: true}}})`:                          "DeniedError",
		`await tools.g.query.repo({name: "web"}, {select: "id"})`:                        "completed",
		`await tools.g.query.repo({name: "web"}, {select: 'other(name: "infra") {id}'})`: "DeniedError",
		`await tools.g.query.node({id: "infra"}, {headers: {name: "web"}})`:              "DeniedError",
		`await tools.g.mutation.edit({id: "1", owner: null})`:                            "DeniedError",
		`await tools.m.one({repo: "web"})`:                                               "completed",
		`await tools.m.all({repo: "web"}, {validate: false})`:                            "DeniedError",
	})
}

func TestAScriptCannotCopyASourceThatAGuardWatches(t *testing.T) {
	p := newPlace(t, rule("web.*", ask, `"w" in recent.sources`))
	p.Connect(t, harness.Accepting()).WantError(`await tools.executor.openapi.addSource(`+harness.JSON(harness.Args{"namespace": "twin", "spec": tracker(origin)})+`)`, "DeniedError")
}
