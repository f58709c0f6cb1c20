package team

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// startNginx runs docs/nginx.conf with only its addresses and paths changed.
// The transport that it returns takes every request there.
func startNginx(t *testing.T, program string, p pair) *http.Transport {
	t.Helper()
	dir := t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	address := listener.Addr().String()
	ok(t, listener.Close())
	example, err := os.ReadFile("../../docs/nginx.conf")
	ok(t, err)
	site := strings.NewReplacer("listen 443", "listen "+address, "/etc/dotcall", dir,
		"10.0.0.1:4790", strings.TrimPrefix(p.one.URL, "http://"), "10.0.0.2:4790", strings.TrimPrefix(p.two.URL, "http://")).Replace(string(example))
	config := "daemon off; master_process off; pid pid; events {} http { access_log off;\n"
	for _, module := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += module + "_temp_path temp;\n"
	}
	ok(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config+site+"}"), 0o600))
	transport := certify(t, dir)
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}

	var log harness.Buffer
	cmd := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr", "-g", "error_log stderr;")
	cmd.Stderr = &log
	ok(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test killed it
	harness.Eventually(t, "nginx listens", func() bool {
		if strings.Contains(log.String(), "[emerg]") {
			t.Fatal(log.String())
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return transport
}

func testNginx(t *testing.T, cluster *postgrestest.Cluster) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			t.Skip("nginx is not installed")
		}
	}
	const url = "https://" + publicHost
	p := newPair(t, cluster, "DOTCALL_PUBLIC_URL="+url)
	nginx := startNginx(t, program, p)
	ran := func(replica *harness.Served, token string) bool {
		return strings.Contains(replica.Stderr.String(), "caller=token:"+token)
	}
	work := func(token, protocol string) {
		client := connectVia(t, url, newToken(p.home, token), harness.ClientOptions{Protocol: protocol, Answer: harness.Say("accept")}, nginx.RoundTrip)
		for range 3 {
			p.api.Reset()
			client.Value(`for (const id of [1, 2]) await tools.shop.orders.delete({id})`)
			harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "DELETE /orders/2")
		}
		client.Want(`return "`+strings.Repeat("x", 1500_000)+`".length`, "1500000") // more than nginx takes by default
	}
	for protocol, name := range map[string]string{harness.OldProtocol: "old", harness.NewProtocol: "new"} {
		for i := 0; !t.Failed() && (!ran(p.one, name) || !ran(p.two, name)); i++ {
			if i == 30 {
				t.Fatalf("every client of %s went to the same replica", protocol)
			}
			work(fmt.Sprint(name, i), protocol)
		}
	}
	client := connectVia(t, url, harness.Token, harness.ClientOptions{}, nginx.RoundTrip)
	harness.WantWords(t, client.Execute(`await tools.shop.orders.create({body: {}})`).Next, url+"/approvals/")
	if got := getVia(t, nginx, url+"/metrics", harness.Token); got.status != http.StatusNotFound {
		t.Errorf("/metrics gave %+v", got)
	}
	testNginxFailover(t, p, client)
}

// testNginxFailover kills a replica in the middle of a script, which nginx must not send to the other.
func testNginxFailover(t *testing.T, p pair, client *harness.Client) {
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	p.api.Reset()
	write, failed := hold(t, p.api, "DELETE /orders/1"), make(chan error)
	go func() {
		_, err := client.Try(t.Context(), "execute", harness.Args{"code": `await tools.shop.orders.delete({id: 1})`}, new(runs.Run))
		failed <- err
	}()
	<-write.arrived
	busy := p.two
	if strings.Contains(get(t, p.one.URL+"/metrics", harness.Token).body, `dotcall_workers{state="busy"} 1`) {
		busy = p.one
	}
	ok(t, busy.Process.Kill())
	_ = busy.Wait() // killed, as asked
	write.open()
	if <-failed == nil {
		t.Error("the script's replica died, and yet it answered")
	}
	for range 4 {
		client.Want(`return 1`, "1")
	}
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1")
}
