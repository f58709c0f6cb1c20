//go:build unix

package team

import (
	"syscall"
	"testing"

	"github.com/dotcall/dotcall/server/postgrestest"
	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// The agent was told which writes the run had made, so it must make no more when its replica wakes.
func testStalledReplica(t *testing.T, cluster *postgrestest.Cluster) {
	t.Parallel() // it waits out a lease
	p := newPair(t, cluster, shortWait)
	p.home.Run("policy", "set", "shop.orders.delete", "allow")
	one, two := p.clients()
	read := hold(t, p.api, "GET /orders")
	run := one.Execute(`await tools.shop.orders.delete({id: 1}); await tools.shop.orders.list(); await tools.shop.orders.delete({id: 2})`)
	<-read.arrived
	ok(t, p.one.Process.Signal(syscall.SIGSTOP))
	wantWrites(t, until(t, two, run, runs.Failed), "InterruptedError", "done")

	read.open()
	ok(t, p.one.Process.Signal(syscall.SIGCONT))
	until(t, one, run, runs.Failed)
	wantWrites(t, two.Resume(run.RunID), "InterruptedError", "done")
	finish(t, one, `await tools.shop.orders.delete({id: 3})`, runs.Completed)
	harness.WantSent(t, p.api.Spy, "DELETE /orders/1", "GET /orders", "DELETE /orders/3")
}
