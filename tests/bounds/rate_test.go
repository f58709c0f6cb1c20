package bounds

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// A limiter accepts so many requests in each second.
type limiter struct {
	mu        sync.Mutex
	perSecond int
	seen      map[int64]int
}

func (l *limiter) refuses(w http.ResponseWriter) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	second := time.Now().Unix()
	l.seen[second]++
	if l.seen[second] <= l.perSecond {
		return false
	}
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(http.StatusTooManyRequests)
	return true
}

func TestReadsUnderARateLimitAllSucceed(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"openapi", "mcp"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			home, limit, call := newHome(t), &limiter{perSecond: 15, seen: map[int64]int{}}, `tools.shop.orders.list()`
			if kind == "mcp" {
				server := mcpHandler(func() string { return "done" })
				call = `tools.shop.get()`
				home.Run("source", "add", "shop", "--kind", "mcp", listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					body, _ := io.ReadAll(r.Body)
					r.Body = io.NopCloser(bytes.NewReader(body))
					if !bytes.Contains(body, []byte("tools/call")) || !limit.refuses(w) {
						server.ServeHTTP(w, r)
					}
				})))
			} else {
				addShop(t, home, func(w http.ResponseWriter, _ *http.Request) { limit.refuses(w) })
			}
			client, _ := home.Stdio(harness.ClientOptions{})
			want(t, client, `return `+many(90, call), "90")
		})
	}
}

func TestAHugeRetryAfterStopsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	addShop(t, home, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/orders" {
			w.Header().Set("Retry-After", "86400")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	client, _ := home.Stdio(harness.ClientOptions{})
	harness.WantWords(t, end(client, client.Execute(`await tools.shop.orders.list()`)).String(), "HttpError", "try again in 24h")
	want(t, client, `await tools.shop.orders.get({id: 1}); return 1`, "1")
}
