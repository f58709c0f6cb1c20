//go:build unix

package team

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// Another replica has finished the run, so the first must make no more writes when it wakes.
func testStalledReplica(t *testing.T, cluster *postgrestest.Cluster) {
	t.Parallel() // it waits out a lease
	p := newPair(t, cluster, shortWait)
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	one, two := p.clients()
	read := hold(t, p.api, "GET /orders")
	run := one.Execute(`await tools.shop.orders.delete({id: 1}); await tools.shop.orders.list(); await tools.shop.orders.delete({id: 2})`)
	<-read.arrived
	ok(t, p.one.Process.Signal(syscall.SIGSTOP))
	<-read.arrived
	read.open()
	until(t, two, run, runs.Completed)

	ok(t, p.one.Process.Signal(syscall.SIGCONT))
	until(t, one, run, runs.Completed)
	finish(t, one, `await tools.shop.orders.delete({id: 3})`, runs.Completed)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "GET /orders", "GET /orders", "DELETE /orders/2", "DELETE /orders/3")
}

// The write is in the journal already, and waits for its token when the replica stalls.
func testStalledBeforeSending(t *testing.T, cluster *postgrestest.Cluster) {
	t.Parallel() // it waits out a lease
	p := newPair(t, cluster, shortWait)
	provider, asked, stalled := harness.NewUpstream(t), make(chan struct{}, 10), make(chan struct{})
	provider.Handle("POST /token", func(w http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		<-stalled
		fmt.Fprint(w, `{"access_token": "the-access-token"}`)
	})
	p.home.Pipe("the-client-secret", "secret", "set", "client")
	p.home.Pipe(harness.Shop(p.api.URL), "source", "add", "shop", "-", "--oauth-client-id", "app", "--oauth-secret", "client", "--oauth-token-url", provider.URL+"/token")
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	one, two := p.clients()
	run := one.Execute(`await tools.shop.orders.delete({id: 1})`)
	<-asked
	ok(t, p.one.Process.Signal(syscall.SIGSTOP))
	close(stalled)
	wantWrites(t, until(t, two, run, runs.Failed), "NetworkError", "unknown")

	ok(t, p.one.Process.Signal(syscall.SIGCONT))
	until(t, one, run, runs.Failed)
	finish(t, one, `await tools.shop.orders.delete({id: 2})`, runs.Completed)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/2")
}
