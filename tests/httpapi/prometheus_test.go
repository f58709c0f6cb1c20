package httpapi

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// startPrometheus returns the URL of a server on loopback that scrapes only itself.
func startPrometheus(t *testing.T) string {
	t.Helper()
	program, err := exec.LookPath("prometheus")
	if err != nil {
		t.Skip("Prometheus is not installed: prometheus is not on PATH")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	address, dir := listener.Addr().String(), t.TempDir()
	config := fmt.Appendf(nil, "scrape_configs: [{job_name: self, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]", address)
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, log, ended := exec.CommandContext(t.Context(), program, "--web.listen-address", address, "--web.external-url", "http://"+address), &harness.Buffer{}, make(chan struct{})
	cmd.Dir, cmd.Stderr = dir, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // the end of the test kills it
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	harness.Eventually(t, "Prometheus listens", func() bool {
		select {
		case <-ended:
			t.Fatalf("Prometheus stopped:\n%s", log)
		default:
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address
}

func TestPrometheus(t *testing.T) {
	t.Parallel()
	prometheus, home := startPrometheus(t), harness.NewHome(t)
	home.Run("source", "add", "prom", prometheus+"/api/v1", "--kind", "http", "--description", "Prometheus metrics")
	client, _ := home.Stdio(harness.Accepting())
	harness.Eventually(t, "Prometheus has scraped itself", func() bool {
		return string(client.Execute(`return (await tools.prom.get({path: "/query", query: {query: "up == 1"}})).data.result[0].metric.job`).Result) == `"self"`
	})
	client.Want(`return (await tools.prom.get({path: "/series", query: {"match[]": ["up", "go_goroutines"]}})).data.map((s) => s.__name__).sort()`, `["go_goroutines","up"]`)
	if asked := client.Questions(); len(asked) > 0 {
		t.Errorf("a read asked: %q", asked)
	}
	client.Want(`return (await tools.prom.post({path: "/query", body: {query: 'sum(up{job="self"}) + 1'},
		headers: {"Content-Type": "application/x-www-form-urlencoded"}})).data.result[0].value[1]`, `"2"`)
	harness.WantWords(t, client.Questions()[0], "POST "+prometheus+"/api/v1/query")
	client.WantError(`await tools.prom.get({path: "/query", query: {query: "up{"}})`, "HttpError", "400", "parse error")
	client.WantError(`await tools.prom.get({path: "/../../metrics"})`, "ArgumentError")
	run := client.Execute(`await tools.prom.get({path: "/labels"})`)
	harness.WantWords(t, home.Run("runs", run.RunID, "--json"), "prom.get", prometheus+"/api/v1/labels")
	harness.WantWords(t, home.Try("", "source", "add", "guess", prometheus).Stderr, "--kind http")
}
