package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy"
)

// searchDocument finds a real document. docs/search.md says where each comes from.
func searchDocument(b *testing.B, name string) string {
	b.Helper()
	folder := os.Getenv("DOTCALL_BENCH_DOCUMENTS")
	if folder == "" {
		b.Skip("DOTCALL_BENCH_DOCUMENTS names no folder of API documents")
	}
	path, err := filepath.Abs(filepath.Join(folder, name))
	if err != nil {
		b.Fatal(err)
	}
	return path
}

// addForSearch gives the source a base URL that is never called.
func addForSearch(home *harness.Home, namespace, path string) {
	home.Run("source", "add", namespace, path, "--base-url", "http://127.0.0.1:1")
}

type labelledQuery struct {
	document, kind, text string
	routes               []string
}

func readQueries(b *testing.B, path string) (queries []labelledQuery) {
	b.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		b.Fatal(err)
	}
	var group labelledQuery
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if heading, ok := strings.CutPrefix(line, "@ "); ok {
			group.document, group.kind, _ = strings.Cut(heading, " ")
		} else if query, routes, ok := strings.Cut(line, " = "); ok && line[0] != '#' {
			queries = append(queries, labelledQuery{group.document, group.kind, query, strings.Split(routes, " | ")})
		}
	}
	return queries
}

// BenchmarkSearchQuality reports how often a right operation is first, and among the first five.
func BenchmarkSearchQuality(b *testing.B) {
	queries := readQueries(b, cmp.Or(os.Getenv("DOTCALL_BENCH_QUERIES"), "testdata/search-held-out.txt"))
	model := os.Getenv("DOTCALL_BENCH_MODEL")
	home, namespaces := harness.NewHome(b, "DOTCALL_MODEL="+model), map[string]string{}
	for _, q := range queries {
		if namespaces[q.document] == "" {
			namespaces[q.document] = fmt.Sprint("s", len(namespaces))
			addForSearch(home, namespaces[q.document], searchDocument(b, q.document))
		}
	}
	if model != "" {
		home.Run("model", "index")
	}
	client, _ := home.Stdio(harness.ClientOptions{})
	placeholder := regexp.MustCompile(`\{[^}]*\}`)
	asked, first, five := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for b.Loop() {
		for _, q := range queries {
			found := client.Search(harness.Args{"query": q.text, "source": namespaces[q.document], "limit": 5})
			rank := slices.IndexFunc(found.Items, func(item toolsproxy.Item) bool {
				return slices.Contains(q.routes, item.Method+" "+placeholder.ReplaceAllString(item.Path, "{}"))
			})
			if asked[q.kind]++; rank >= 0 {
				five[q.kind]++
			}
			if rank == 0 {
				first[q.kind]++
			}
		}
	}
	for kind, count := range asked {
		b.ReportMetric(first[kind]/count, kind+"-hit@1")
		b.ReportMetric(five[kind]/count, kind+"-hit@5")
	}
}

// timeSearches calls the tool over stdio, after one round that builds the indexes and fills the caches.
func timeSearches(b *testing.B, client *harness.Client, field string, values ...any) {
	b.Helper()
	size := 0
	for _, value := range values {
		found := client.Search(harness.Args{field: value})
		if len(found.Items) == 0 {
			b.Fatalf("%v gave %s", value, harness.JSON(found))
		}
		size += len(harness.JSON(found))
	}
	for i := 0; b.Loop(); i++ {
		if _, err := client.Session.CallTool(b.Context(), &mcp.CallToolParams{Name: "search", Arguments: harness.Args{field: values[i%len(values)]}}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(size/len(values)), "bytes/reply")
}

func BenchmarkSearchGitHub(b *testing.B) {
	home := harness.NewHome(b)
	addForSearch(home, "github", searchDocument(b, "github.json"))
	client, _ := home.Stdio(harness.ClientOptions{})
	b.Run("words", func(b *testing.B) {
		timeSearches(b, client, "query", "open a PR", "list commits", "add a collaborator", "who starred this repo", "delete a webhok")
	})
	b.Run("ids", func(b *testing.B) {
		timeSearches(b, client, "ids", []string{"github.issues.create"}, []string{"github.pulls.list"}, []string{"github.repos.get"})
	})
}

// BenchmarkSearchCatalog shows how a search, and a start, grow with the catalog.
// Most words of its queries are in a seventh of the operations or more, which is the costly case.
func BenchmarkSearchCatalog(b *testing.B) {
	const perSource = 5000
	home, added := harness.NewHome(b), 0
	path := filepath.Join(home.Dir, "generated.json")
	if err := os.WriteFile(path, []byte(generatedDocument(perSource)), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, size := range []int{10_000, 100_000} {
		for ; added < size; added += perSource {
			addForSearch(home, fmt.Sprint("api", added), path)
		}
		b.Run(fmt.Sprint("start/", size), func(b *testing.B) {
			for b.Loop() {
				home.Run("search")
			}
		})
		client, _ := home.Stdio(harness.ClientOptions{})
		b.Run(fmt.Sprint("words/", size), func(b *testing.B) {
			timeSearches(b, client, "query", "add a comment to my project", "list the labels of thing7", "delete an invoce")
		})
	}
}

func generatedDocument(operations int) string {
	nouns := []string{"invoice", "member", "comment", "label", "project", "key", "event"}
	verbs := map[string]string{"get": "List", "post": "Create", "patch": "Update", "delete": "Delete"}
	paths := harness.Args{}
	for i := range operations / len(verbs) {
		noun, parent := nouns[i%len(nouns)], fmt.Sprint("thing", i/len(nouns))
		item := harness.Args{}
		for method, verb := range verbs {
			item[method] = harness.Args{
				"summary":     fmt.Sprintf("%s a %s of a %s", verb, noun, parent),
				"description": "The user needs access to the project. See the account's settings.",
			}
		}
		paths["/"+parent+"/{id}/"+noun+"s"] = item
	}
	return harness.JSON(harness.Args{"openapi": "3.0.3", "info": harness.Args{"title": "Generated", "version": "1"}, "paths": paths})
}
