package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dotcall/dotcall/sandbox"
)

// start runs a script in the background. The channel gives its result or error as text.
func start(ctx context.Context, pool *sandbox.Pool, s sandbox.Script, h *host) <-chan string {
	done := make(chan string, 1)
	go func() {
		got, err := pool.Run(ctx, s, h)
		if err != nil {
			got.JSON = []byte(err.Error())
		}
		done <- string(got.JSON)
	}()
	return done
}

func await(t *testing.T, pool *sandbox.Pool, reached func(sandbox.Stats) bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !reached(pool.Stats()); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the pool is stuck at %+v", pool.Stats())
		}
	}
}

func expect(t *testing.T, done <-chan string, want string) {
	t.Helper()
	if got := <-done; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQueueThenBusy(t *testing.T) {
	pool := newPool(t, sandbox.Options{Workers: 1, Queue: 1})
	ctx, cancel := context.WithCancelCause(t.Context())
	first := start(ctx, pool, sandbox.Script{Code: "await tools.hang()"}, &host{})
	await(t, pool, func(s sandbox.Stats) bool { return s.Busy == 1 })
	second := start(t.Context(), pool, sandbox.Script{Code: "2", Timeout: 400 * time.Millisecond}, &host{})
	await(t, pool, func(s sandbox.Stats) bool { return s.Queued == 1 })
	if _, err := pool.Run(t.Context(), sandbox.Script{Code: "3"}, &host{}); limitOf(err) != "busy" {
		t.Errorf("a run past the queue gave %v", err)
	}
	time.Sleep(450 * time.Millisecond) // longer than the second run's timeout
	cancel(errors.New("the client left"))
	expect(t, first, "InterruptedError: the run was stopped: the client left")
	if got := <-second; got != "2" {
		t.Errorf("the queued run gave %s", got)
	}
}

func TestCancellationCannotBeCaught(t *testing.T) {
	for range 10 {
		ctx, cancel := context.WithCancel(t.Context())
		h := &host{call: func(context.Context, *sandbox.Call) (sandbox.Value, error) {
			cancel()
			return sandbox.Value{}, ctx.Err()
		}}
		expect(t, start(ctx, shared, sandbox.Script{Code: "tools.a().catch(() => 'caught')"}, h), "InterruptedError")
	}
}

func TestRunWaitsForItsCalls(t *testing.T) {
	var returned atomic.Bool
	h := &host{call: func(ctx context.Context, _ *sandbox.Call) (sandbox.Value, error) {
		<-ctx.Done()
		time.Sleep(20 * time.Millisecond)
		returned.Store(true)
		return sandbox.Value{}, nil
	}}
	if _, err := shared.Run(t.Context(), sandbox.Script{Code: "tools.a(); throw 1"}, h); err == nil || !returned.Load() {
		t.Errorf("got %v, and the call had returned: %v", err, returned.Load())
	}
}

func TestCloseInterruptsRuns(t *testing.T) {
	pool := newPool(t, sandbox.Options{Workers: 1})
	running := start(t.Context(), pool, sandbox.Script{Code: "await tools.hang()"}, &host{})
	await(t, pool, func(s sandbox.Stats) bool { return s.Busy == 1 })
	queued := start(t.Context(), pool, sandbox.Script{Code: "1"}, &host{})
	await(t, pool, func(s sandbox.Stats) bool { return s.Queued == 1 })
	if err := pool.Close(); err != nil {
		t.Error(err)
	}
	for _, done := range []<-chan string{running, queued, start(t.Context(), pool, sandbox.Script{}, &host{})} {
		expect(t, done, "closed")
	}
}

func TestPoolComesToRestWithOneWorker(t *testing.T) {
	t.Parallel()
	pool := newPool(t, sandbox.Options{Workers: 4})
	if pool.Stats() != (sandbox.Stats{}) {
		t.Errorf("a new pool has %+v", pool.Stats())
	}
	pool.Warm()
	await(t, pool, func(s sandbox.Stats) bool { return s.Idle == 1 })
	var runs sync.WaitGroup
	for i := range 100 {
		// Among honest runs, some end with calls in flight and some are killed.
		script, want := sandbox.Script{Code: fmt.Sprintf("tools.slow(%d)", i)}, fmt.Sprint(i)
		switch i % 10 {
		case 0:
			script, want = sandbox.Script{Code: "for (;;);", Timeout: 20 * time.Millisecond}, "time limit"
		case 1, 2:
			script, want = sandbox.Script{Code: "await Promise.all([tools.missing(), tools.echo(), tools.echo()])"}, "404"
		}
		runs.Go(func() { expect(t, start(t.Context(), pool, script, &host{}), want) })
	}
	runs.Wait()
	await(t, pool, func(s sandbox.Stats) bool { return s == sandbox.Stats{Idle: 1} })
}

// asker is a host whose "write" calls park until approved. It reports how many
// were waiting each time the run parked.
func asker() (h *host, questions chan int64, approve chan struct{}) {
	questions, approve = make(chan int64, 10), make(chan struct{})
	var waiting atomic.Int64
	return &host{
		parked: func() { questions <- waiting.Load() },
		call: func(ctx context.Context, call *sandbox.Call) (sandbox.Value, error) {
			time.Sleep(time.Duration(call.Seq) * time.Millisecond)
			if call.ID == "write" {
				waiting.Add(1)
				defer call.Park()()
				select {
				case <-approve:
				case <-ctx.Done():
				}
			}
			return call.Args, nil
		},
	}, questions, approve
}

func TestParkedRunsStandStill(t *testing.T) {
	t.Parallel()
	pool := newPool(t, sandbox.Options{Workers: 1, Parked: 1})
	h, questions, approve := asker()
	done := start(t.Context(), pool, sandbox.Script{Timeout: time.Second, Code: `
		setInterval(() => {}, 1);
		const writes = Promise.all([tools.write(1), tools.write(2), tools.read(3).then(tools.write)]);
		return Promise.race([writes, new Promise(r => setTimeout(r, 900, "timed out"))])`}, h)
	if n := <-questions; n != 3 || pool.Stats().Parked != 1 {
		t.Errorf("parked with %d writes waiting, and %+v", n, pool.Stats())
	}
	expect(t, start(t.Context(), pool, sandbox.Script{Code: "'not starved'"}, &host{}), "not starved")
	other, _, _ := asker()
	expect(t, start(t.Context(), pool, sandbox.Script{Code: "tools.write()"}, other), "limit of 1 runs that wait")
	time.Sleep(1100 * time.Millisecond)
	close(approve)
	expect(t, done, "[1,2,3]")
	if s := pool.Stats(); s.Busy != 0 || s.Parked != 0 {
		t.Errorf("afterwards the pool has %+v", s)
	}
}

func TestClockRunsAgainAfterParking(t *testing.T) {
	h, questions, approve := asker()
	done := start(t.Context(), shared, sandbox.Script{Timeout: 400 * time.Millisecond, Code: "await tools.write(); await tools.write(); for (;;);"}, h)
	for range 2 {
		<-questions
		approve <- struct{}{}
	}
	expect(t, done, "time limit")
	new(sandbox.Call).Park()()
}

func TestOptionsAreChecked(t *testing.T) {
	for _, options := range []sandbox.Options{{Workers: -1}, {Limits: sandbox.Limits{Memory: 1 << 20}}, {Limits: sandbox.Limits{Result: 1 << 40}}} {
		if _, err := sandbox.NewPool(options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestRequireConfinement(t *testing.T) {
	layers, err := shared.Confinement(t.Context())
	if err != nil || !slices.Contains(layers, "process") {
		t.Fatal(layers, err)
	}
	pool, err := sandbox.NewPool(sandbox.Options{RequireConfinement: true})
	if full := slices.Contains(layers, "landlock") && slices.Contains(layers, "seccomp"); full != (err == nil) {
		t.Errorf("with %v, got %v", layers, err)
	}
	if err == nil {
		_ = pool.Close()
	}
}
