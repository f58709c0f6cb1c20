package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// slowest reads the p95 of the overview's first source.
func (b *browser) slowest() time.Duration {
	b.t.Helper()
	p95, err := time.ParseDuration(eval[string](b, element(".traffic section > :last-child b:last-of-type")+`.innerText.replace(/[< ]/g, "")`))
	b.must(err)
	return p95
}

func (s *site) report(id string) (report runs.Report) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.person().get("/runs/"+id+"/json").html), &report); err != nil {
		s.t.Fatal(err)
	}
	return report
}

func TestTheOverviewAgreesWithTheAPIsLog(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	var tries [5]atomic.Int32
	s.api.Handle("GET /orders/{id}", func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		if tries[id].Add(1) < 3 {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	s.api.Handle("GET /orders", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		if page < 9 {
			w.Header().Set("Link", fmt.Sprintf(`</orders?page=%d>; rel="next"`, page+1))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `[{"id": %d}]`, page)
	})
	retried := s.agent.Execute(`await Promise.all([0, 1, 2, 3, 4].map((id) => tools.shop.orders.get({id})))`).RunID
	b := s.signedInBrowser()
	b.sees("15 requests, 10 failed")
	call := s.report(retried).Calls[0]
	if p95 := b.slowest(); p95 > 2*time.Second || call.Took < 4*time.Second {
		t.Errorf("the p95 is %v, for calls that took %v with their pauses", p95, call.Took)
	}

	// A built-in tool, a refused call and a missing credential send nothing.
	s.home.Run("source", "add", "keyless", s.api.ShopURL(), "--bearer", "key", "--per-caller")
	paged := s.agent.Execute(`await tools.shop.orders.list({status: "open"}, {all: true});
		await tools.shop.orders.get({id: 0});
		await tools.executor.runs.result({runId: "` + retried + `"});
		await tools.shop.orders.get({}).catch(() => {});
		await tools.keyless.orders.list().catch(() => {})`).RunID
	b.open("/")
	b.sees(fmt.Sprintf("Requests to APIs\n%d 10 failed", len(s.api.Requests())), "26 requests, 10 failed")

	s.home.Run("source", "remove", "shop")
	b.click(".traffic h3 a")
	b.holds("source", "shop")
	b.wantListed(paged, retried)

	b.open("/runs/" + paged)
	b.sees("GET /orders?status=open", "10 pages")
	b.open("/runs/" + retried)
	b.sees("GET /orders/4", "2 retries")
	b.click("#call1 summary")
	b.sees("503 × 2, 200")
	harness.WantWords(t, s.home.Run("runs", paged)+s.home.Run("runs", retried), "10 pages", "2 retries")
	for name, path := range map[string]string{"overview-retries": "/", "run-retries": "/runs/" + retried, "run-pages": "/runs/" + paged} {
		b.inspect(name, path)
	}
}

func TestAPersonsTimeIsNotLatency(t *testing.T) {
	t.Parallel()
	upstream := askingServer(t)
	s := newSite(t)
	s.home.Run("source", "add", "tables", upstream)
	runID, id := s.pause(`return await tools.tables.book()`)
	b := s.signedInBrowser()
	time.Sleep(3 * time.Second)
	s.home.Run("deny", id)
	s.agent.Resume(runID)
	call := s.report(runID).Calls[0]
	b.open("/")
	if p95 := b.slowest(); call.Asked < 3*time.Second || p95 > call.Took-call.Asked {
		t.Errorf("the p95 is %v, for a call of %v in which a person took %v", p95, call.Took, call.Asked)
	}
	b.open("/runs/" + runID)
	b.click("#call1 summary")
	b.sees("a person took")
}

func TestTheOverviewsFailuresLinkToThoseRuns(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.agent.Execute(`throw new Error("long ago")`)
	harness.Eventually(t, "the run is stored", func() bool { return strings.Contains(s.home.Run("runs"), "failed") })
	s.home.Age(72 * time.Hour)
	failed := s.agent.Execute(`throw new Error("x".repeat(3000))`).RunID
	stopped, _ := s.pause(`await tools.shop.orders.delete({id: 1})`)
	s.home.Run("runs", "--cancel", stopped)
	s.agent.Resume(stopped)
	b := s.signedInBrowser()
	b.sees("1 failed", "1 interrupted", "Returned to the model\n3.")
	b.click(`.figures [href*="failed"]`)
	b.sees("Runs that started since")
	b.wantListed(failed)
	b.open("/")
	b.click(`.figures [href*="interrupted"]`)
	b.sees("Runs that started since")
	b.wantListed(stopped)
	b.inspect("overview-failures", "/")
}

func TestTheOverviewsBannerIsLive(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	b := s.signedInBrowser()
	hidden := `!` + element("#banner") + `.checkVisibility()`
	b.until(hidden)
	_, first := s.pause(`await tools.shop.orders.delete({id: 1})`)
	b.sees("Waiting for approval: 1")
	_, second := s.pause(`await tools.shop.orders.delete({id: 2})`)
	b.sees("Waiting for approval: 2")
	s.home.Run("deny", first)
	s.home.Run("deny", second)
	b.until(hidden)
}
