package console

import (
	"mime"
	"net/http"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestARunsFilesAreDownloads(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	person := s.person()
	id := s.agent.Execute(`return [new File(["<script>1</script>"], '../é"\r\n<b>.html', {type: "text/html"}), new Blob(["x"], {type: "<i>"})]`).RunID
	path := person.get("/runs/"+id).want(http.StatusOK, "é____b_.html text/html", "1.bin application/octet-stream").lacks("<b>.html", "<i>").find(`href="(/runs/\w+/files/0)"`)

	got := person.get(path).want(http.StatusOK)
	kind, params, err := mime.ParseMediaType(got.header.Get("Content-Disposition"))
	if err != nil || kind != "attachment" || params["filename"] != "é____b_.html" || got.html != "<script>1</script>" ||
		got.header.Get("Content-Type") != "application/octet-stream" || got.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("got %q with %v", got.html, got.header)
	}
	if got := s.stranger().get(path); got.status == http.StatusOK || got.header.Get("Content-Disposition") != "" {
		t.Errorf("a stranger got %d: %s", got.status, got.html)
	}
	for _, index := range []string{"2", "-1", "x"} {
		person.get("/runs/" + id + "/files/" + index).want(http.StatusNotFound)
	}
	person.submit("/runs/"+id+"/delete", nil).lacks("/files/")
	person.get(path).want(http.StatusNotFound)
}

func TestASensitiveRunHasNoDownloads(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.Run("source", "add", "shop", s.api.ShopURL(), "--sensitive", "orders.list")
	run := s.agent.Execute(`await tools.shop.orders.list(); return new File(["x"], "private.txt")`)
	harness.WantWords(t, run.Next, "dotcall://files/")
	person := s.person()
	person.get("/runs/"+run.RunID).want(http.StatusOK).lacks("/files/", "private.txt")
	person.get("/runs/" + run.RunID + "/files/0").want(http.StatusNotFound)
}

func TestARunsPageShowsItsInput(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.Run("run", "-e", "return 1", "--input", `{"year": 2026}`)
	person := s.person()
	person.get(person.get("/runs").find(`href="(/runs/run_\w+)"`)).want(http.StatusOK, `Input {"year":2026}`)
}
