package results_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dotcall/dotcall/server"
	"github.com/dotcall/dotcall/tests/internal/harness"
)

func linksIn(run harness.Run) (links []*mcp.ResourceLink) {
	for _, content := range run.Raw.Content {
		if link, ok := content.(*mcp.ResourceLink); ok {
			links = append(links, link)
		}
	}
	return links
}

func read(t *testing.T, client *harness.Client, uri string) *mcp.ResourceContents {
	t.Helper()
	result, err := client.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		t.Fatalf("reading %s: %v", uri, err)
	}
	return result.Contents[0]
}

func wantRefused(t *testing.T, client *harness.Client, uri string, words ...string) {
	t.Helper()
	_, err := client.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err == nil {
		t.Fatalf("%s could be read", uri)
	}
	harness.WantWords(t, err.Error(), words...)
}

func TestOnlyItsCallerReadsAFileOnAnyServer(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	first, second := home.Serve(), home.Serve()
	other := harness.ConnectHTTP(t, first.URL, strings.TrimSpace(home.Run("token", "create", "other")), harness.ClientOptions{})
	for _, protocol := range []string{"2025-06-18", harness.NewProtocol} {
		opts := harness.ClientOptions{Protocol: protocol}
		run := first.Connect(opts).Execute(`return {report: new File(["é,b\n"], "report.csv", {type: "text/csv"}), raw: [new Blob([new Uint8Array([255, 0])]), new Blob([])]}`)
		client := second.Connect(opts)
		links := linksIn(run)
		if len(links) != 3 || harness.JSON(links) != harness.JSON(linksIn(client.Resume(run.RunID))) {
			t.Fatalf("got %s", harness.JSON(links))
		}
		harness.WantWords(t, harness.JSON(links), `"mimeType":"text/csv"`, `"name":"report.csv"`, `"size":5`, `"name":"raw-0.bin"`)
		harness.WantWords(t, run.Next, links[0].URI, links[1].URI, links[2].URI)
		for i, want := range []string{`"text":"é,b\n"`, `"blob":"/wA="`, `"blob":""`} {
			harness.WantWords(t, harness.JSON(read(t, client, links[i].URI)), want)
		}
		wantRefused(t, other, links[0].URI, "not found")
		for _, index := range []string{"3", "-1", "x"} {
			wantRefused(t, client, "dotcall://files/"+run.RunID+"/"+index, "not found")
		}
		home.Run("runs", run.RunID, "--delete")
		wantRefused(t, second.Connect(opts), links[0].URI, "not found")
	}
}

func TestAnOldClientGetsTheURIAndNoLink(t *testing.T) {
	t.Parallel()
	client := harness.Embed(t, server.Options{}).Connect(t, harness.ClientOptions{Protocol: "2025-03-26"})
	run := client.Execute(`return new Blob(["hi"])`)
	uri := "dotcall://files/" + run.RunID + "/0"
	if len(run.Raw.Content) != 1 || !strings.Contains(run.Next, uri) || read(t, client, uri).Text != "hi" {
		t.Errorf("got %s", harness.JSON(run.Raw))
	}
}

func TestManyFilesGiveFewLinks(t *testing.T) {
	t.Parallel()
	client := harness.Embed(t, server.Options{}).Connect(t, harness.ClientOptions{})
	run := client.Execute(`return Array.from({length: 100}, (_, i) => new Blob([String(i)]))`)
	last := "dotcall://files/" + run.RunID + "/99"
	if len(linksIn(run)) != 20 || !strings.Contains(run.Next, last) || read(t, client, last).Text != "99" {
		t.Errorf("got %d links and %q", len(linksIn(run)), run.Next)
	}
}

func TestAFileFitsInAMessageOrIsRefused(t *testing.T) {
	t.Parallel()
	client := harness.NewHome(t).Serve().Connect(harness.ClientOptions{})
	escaped := linksIn(client.Execute(`return new Blob(["\x01".repeat(7 << 20)])`))[0]
	if got := read(t, client, escaped.URI); !bytes.Equal(got.Blob, bytes.Repeat([]byte{1}, 7<<20)) {
		t.Errorf("got %d bytes and %d of text", len(got.Blob), len(got.Text))
	}
	run := client.Execute(`return new Blob([new Uint8Array((7 << 20) + 1)])`)
	wantRefused(t, client, linksIn(run)[0].URI, "at most 7 MiB", "slice()", "console")
	client.Want(`return (await tools.executor.runs.result({runId: "`+run.RunID+`"})).slice(7 << 20).size`, "1")
}
