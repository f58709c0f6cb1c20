package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dotcall/dotcall/tests/internal/harness"
)

// vitals come from the server's /metrics, but for its workers, which Linux counts so that a lost one shows.
type vitals struct {
	goroutines, descriptors, workers float64
	serverMiB, workersMiB            float64
}

func readVitals(b *testing.B, served *harness.Served) vitals {
	resp, err := (&http.Client{Transport: withToken{harness.Token, http.DefaultTransport}}).Get(served.URL + "/metrics")
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		b.Fatal(err)
	}
	v := vitals{
		goroutines: numberAfter(page, "\ngo_goroutines "), descriptors: numberAfter(page, "\nprocess_open_fds "),
		serverMiB: numberAfter(page, "\nprocess_resident_memory_bytes ") / (1 << 20),
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", served.Process.Pid)) // the pattern is well formed
	if len(lists) == 0 || v.goroutines == 0 || v.descriptors == 0 {
		b.Skip("leaks are counted through Linux's /proc/PID/task/TID/children")
	}
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a thread or a worker may end at any time
		for pid := range strings.FieldsSeq(string(children)) {
			status, _ := os.ReadFile("/proc/" + pid + "/status")
			v.workers, v.workersMiB = v.workers+1, v.workersMiB+numberAfter(status, "\nRssAnon:")/1024
		}
	}
	return v
}

// numberAfter is zero if there is none.
func numberAfter(text []byte, label string) float64 {
	_, rest, _ := strings.Cut(string(text), label)
	for word := range strings.FieldsSeq(rest) {
		n, _ := strconv.ParseFloat(word, 64)
		return n
	}
	return 0
}

func sampleVitals(ctx context.Context, b *testing.B, served *harness.Served) (samples []vitals) {
	for ticker := time.NewTicker(time.Second / 4); ctx.Err() == nil; <-ticker.C {
		samples = append(samples, readVitals(b, served))
	}
	return samples
}

// reportMemory compares the second quarter of the run, when it has warmed up, with the last.
func reportMemory(b *testing.B, samples []vitals) {
	median := func(quarter int, of func(vitals) float64) float64 {
		var values []float64
		for _, v := range samples[len(samples)*(quarter-1)/4 : len(samples)*quarter/4] {
			values = append(values, of(v))
		}
		if slices.Sort(values); len(values) == 0 {
			b.Fatal("the run was too short to measure memory: raise -load.time")
		}
		return values[len(values)/2]
	}
	server := func(v vitals) float64 { return v.serverMiB }
	early, late := median(2, server), median(4, server)
	b.ReportMetric(early, "server-MiB-early")
	b.ReportMetric(late, "server-MiB-late")
	b.ReportMetric(median(4, func(v vitals) float64 { return v.workersMiB }), "workers-MiB")
	b.ReportMetric(median(4, func(v vitals) float64 { return v.workers }), "workers")
	peak := slices.MaxFunc(samples, func(x, y vitals) int { return cmp.Compare(x.workersMiB, y.workersMiB) }).workersMiB
	if b.ReportMetric(peak, "workers-MiB-peak"); peak > loadBudgetMiB {
		b.Errorf("the workers held %.0f MiB", peak)
	}
	if late > early*1.2 {
		b.Errorf("the server grew from %.0f to %.0f MiB", early, late)
	}
}

func wantNothingLeft(b *testing.B, served *harness.Served, before vitals, postgres bool) {
	const slack = 4
	// The store keeps its pool of connections open: four readers with two files each, or 16 sockets.
	pooled := 8.0
	if postgres {
		pooled = 16
	}
	var now vitals
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		if now = readVitals(b, served); now.workers <= 1 && now.goroutines <= before.goroutines+slack && now.descriptors <= before.descriptors+pooled {
			b.Logf("before %+v\nafter %+v", before, now)
			return
		}
	}
	b.Errorf("something leaked:\nbefore %+v\nafter %+v", before, now)
}
