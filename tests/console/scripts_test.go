package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

func TestARunBecomesAScriptWithASchedule(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	v := s.person()
	runID, id := s.pause(`await tools.shop.orders.delete({id: 1}); return "<b>done</b>"`)
	v.submit("/approvals/"+id, form{"choice": "once"})
	s.agent.Resume(runID)
	v.get("/runs/"+runID).want(http.StatusOK, "Save as a script")
	v.post("/runs/"+runID+"/save", form{"name": "tidy up", "description": "Drop an order"}).want(rejected, "can't name a script")
	v.submit("/runs/"+runID+"/save", form{"name": "tidy", "description": "Drop an order", "allow": "shop.orders.delete when args.id == 1\r\n", "maxWrites": "2"}).
		want(http.StatusOK, "tidy@1", "shop.orders.delete when args.id == 1; at most 2 writes")
	v.get("/scripts/tidy@1").want(http.StatusOK, `return "<b>done</b>"`, "owner")
	v.get("/scripts/tidy@2").want(http.StatusNotFound)

	s.home.Run("schedule", "add", "yearly", "tidy", "--cron", "@yearly")
	v.submit("/schedules/yearly", form{"do": "pause"}).want(http.StatusOK, "Paused the schedule", "Resume")
	v.submit("/schedules/yearly", form{"do": "run"}).want(http.StatusOK, "schedule:yearly")
	harness.Eventually(t, "the run has completed", func() bool { return strings.Contains(v.get("/scripts").text(), "completed") })
	harness.WantSent(t, s.api.Spy, "DELETE /orders/1", "DELETE /orders/1")
	v.post("/scripts/remove", form{"which": "tidy"}).want(rejected, "Remove the schedule first")
	v.submit("/schedules/yearly", form{"do": "remove"}).want(http.StatusOK, "There are none")
	v.submit("/scripts/remove", form{"which": "tidy"}).want(http.StatusOK, "No scripts yet")
}
