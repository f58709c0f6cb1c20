package flow_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/flow"
)

// These tests are about time, so they run on a fake clock. tests/bounds has those that go through the binary.

const (
	limit = 30 * time.Second
	large = 20 << 20
)

type api func(*http.Request) *http.Response

func (a api) Fetch(r *http.Request) (*http.Response, error) {
	if resp := a(r); r.Context().Err() == nil {
		return resp, nil
	}
	return nil, r.Context().Err()
}

func answer(status int, retryAfter, body string) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}, Body: io.NopCloser(strings.NewReader(body))}
}

func takes(d time.Duration) api {
	return func(r *http.Request) *http.Response {
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		}
		return answer(http.StatusOK, "", "")
	}
}

func newControl() *flow.Control { return flow.New(256<<20, 32<<20) }

var shop = flow.Target{Source: "shop", AtOnce: flow.DefaultAtOnce}

// get makes one call as toolsproxy does. Its answer keeps its room for as long as the script is busy.
func get(run *flow.Run, to flow.Target, fetcher api, busy time.Duration) error {
	call := run.NewCall(to, func(string) {})
	defer call.Close()
	ctx := flow.With(context.Background(), call)
	_, err := call.Enter(ctx, limit)
	if err == nil {
		var resp *outbound.Response
		resp, err = (&outbound.Client{Fetcher: fetcher}).Do(ctx, outbound.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "https", Host: "shop.test"}, Safe: true})
		if err == nil && resp.Status != http.StatusOK {
			err = errors.New(http.StatusText(resp.Status))
		}
	}
	call.Leave()
	time.Sleep(busy)
	return err
}

// getMany makes n calls, 64 at once, and counts the failures.
func getMany(n int64, get func() error) int64 {
	var made, failed atomic.Int64
	var wg sync.WaitGroup
	for range 64 {
		wg.Go(func() {
			for made.Add(1) <= n {
				if get() != nil {
					failed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return failed.Load()
}

func perWindow(most int, window time.Duration) func() bool {
	seen := map[time.Time]int{}
	return func() bool {
		now := time.Now().Truncate(window)
		seen[now]++
		return seen[now] <= most
	}
}

func bucket(rate, burst float64) func() bool {
	tokens, last := burst, time.Now()
	return func() bool {
		tokens, last = min(burst, tokens+time.Since(last).Seconds()*rate), time.Now()
		if tokens < 1 {
			return false
		}
		tokens--
		return true
	}
}

func TestCallsSlowDownTogether(t *testing.T) {
	for name, test := range map[string]struct {
		accepts    func() func() bool
		retryAfter string
		latency    time.Duration
	}{
		"50 a second":             {func() func() bool { return perWindow(50, time.Second) }, "1", time.Millisecond},
		"far away":                {func() func() bool { return perWindow(50, time.Second) }, "1", 300 * time.Millisecond},
		"with no time named":      {func() func() bool { return perWindow(50, time.Second) }, "", time.Millisecond},
		"5 a second":              {func() func() bool { return perWindow(5, time.Second) }, "1", time.Millisecond},
		"100 in ten seconds":      {func() func() bool { return perWindow(100, 10*time.Second) }, "10", time.Millisecond},
		"with no bursts":          {func() func() bool { return bucket(50, 1) }, "1", time.Millisecond},
		"with no bursts nor time": {func() func() bool { return bucket(10, 1) }, "", 20 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				run, accepts, requests, began := newControl().NewRun("ann", false), test.accepts(), 0, time.Now()
				failed := getMany(500, func() error {
					return get(run, shop, func(*http.Request) *http.Response {
						defer time.Sleep(test.latency)
						mu.Lock()
						defer mu.Unlock()
						requests++
						if !accepts() {
							return answer(http.StatusTooManyRequests, test.retryAfter, "")
						}
						return answer(http.StatusOK, "", "")
					}, 0)
				})
				t.Logf("%d requests in %v", requests, time.Since(began))
				if failed > 0 || requests > 800 {
					t.Errorf("%d of 500 failed, in %d requests", failed, requests)
				}
			})
		})
	}
}

func TestWhomARefusalHoldsUp(t *testing.T) {
	own := func(holder string) flow.Target { return flow.Target{Source: "shop", Holder: holder, AtOnce: 8} }
	for name, test := range map[string]struct {
		refused, other flow.Target
		retryAfter     string
		want           time.Duration
	}{
		"the same credentials":     {shop, shop, "2", 2 * time.Second},
		"a long wait":              {shop, shop, "25", 5 * time.Second},
		"a wait that no call has":  {shop, shop, "3600", 0},
		"credentials of their own": {own("ann"), own("bo"), "2", 0},
		"another source":           {shop, flow.Target{Source: "mail", AtOnce: 8}, "2", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var wg sync.WaitGroup
				defer wg.Wait()
				control, began := newControl(), time.Now()
				wg.Go(func() {
					refuse := func(*http.Request) *http.Response { return answer(http.StatusTooManyRequests, test.retryAfter, "") }
					if get(control.NewRun("ann", false), test.refused, refuse, 0) == nil {
						t.Error("a call that was always refused succeeded")
					}
				})
				synctest.Wait()
				if err := get(control.NewRun("bo", false), test.other, takes(0), 0); err != nil || time.Since(began) != test.want {
					t.Errorf("after %v, want %v: %v", time.Since(began), test.want, err)
				}
			})
		})
	}
}

func TestCallersTakeTurnsAtOneSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wg sync.WaitGroup
		defer wg.Wait()
		control, narrow, began := newControl(), flow.Target{Source: "shop", AtOnce: 1}, time.Now()
		greedy := control.NewRun("ann", false)
		wg.Go(func() { getMany(20, func() error { return get(greedy, narrow, takes(time.Second), 0) }) })
		synctest.Wait()
		if err := get(control.NewRun("bo", false), narrow, takes(0), 0); err != nil || time.Since(began) != time.Second {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestTheWaitForASlotCountsAgainstTheCallsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, narrow, began := newControl().NewRun("ann", false), flow.Target{Source: "shop", AtOnce: 1}, time.Now()
		go func() { _ = get(run, narrow, takes(20*time.Second), 0) }()
		synctest.Wait()
		err := get(run, narrow, takes(20*time.Second), 0)
		if err == nil || !strings.Contains(err.Error(), "limit of 30s, of which the call waited 20s") || time.Since(began) != limit {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestTheWaitForRoomDoesNot(t *testing.T) {
	body := strings.Repeat("x", large)
	synctest.Test(t, func(t *testing.T) {
		run, narrow, began := newControl().NewRun("ann", false), flow.Target{Source: "shop", AtOnce: 4}, time.Now()
		failed := getMany(10, func() error {
			return get(run, narrow, func(*http.Request) *http.Response { return answer(http.StatusOK, "", body) }, time.Minute)
		})
		if failed > 0 || time.Since(began) != 5*time.Minute { // two at a time
			t.Errorf("%d failed, after %v", failed, time.Since(began))
		}
	})
}
