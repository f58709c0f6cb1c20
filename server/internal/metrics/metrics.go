// Package metrics counts what one process does, for Prometheus.
//
// Every label has a bounded set of values. None names a caller or a tool, and
// none holds text that a script chose, but for the names of the first sources.
package metrics

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// maxSources bounds the label source. Later ones are counted together.
const maxSources = 100

// Options say where the gauges are read.
type Options struct {
	Version string
	Pool    *sandbox.Pool
	// Quota counts the runs that wait for their caller's turn, and the refusals by limit.
	Quota func() (waiting int, refused map[string]int)
	// Pending counts the approvals that wait, in all processes.
	Pending func(context.Context) (int, error)
}

// Metrics are safe for concurrent use.
type Metrics struct {
	http.Handler

	runs, calls, unauthorized *prometheus.CounterVec
	runTime, approvalTime     prometheus.Histogram
	callTime                  *prometheus.HistogramVec

	mu      sync.Mutex // guards sources
	sources map[string]bool
}

// New returns metrics in a registry of their own.
func New(opts Options) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	short := []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
	m := &Metrics{
		sources:      map[string]bool{},
		runs:         counter("dotcall_runs_total", "Runs that have ended.", "status", "error"),
		calls:        counter("dotcall_calls_total", "Calls that scripts made.", "source", "decision", "outcome"),
		unauthorized: counter("dotcall_unauthorized_total", "Requests that got a 401.", "token"),
		runTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "dotcall_run_duration_seconds", Help: "A run from start to end, waits included.", Buckets: short,
		}),
		callTime: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "dotcall_call_duration_seconds", Help: "A call from when it was sent.", Buckets: short,
		}, []string{"source"}),
		approvalTime: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "dotcall_approval_wait_seconds", Help: "How long an approved call had waited.", Buckets: []float64{1, 5, 15, 60, 300, 900, 1800},
		}),
	}
	m.runs.WithLabelValues(string(runs.Completed), "")
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.runs, m.calls, m.unauthorized, m.runTime, m.callTime, m.approvalTime, gauges(opts),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	return m
}

// ErrorName returns the name of a run's error, or "Other" for one that a script made up.
func ErrorName(run runs.Summary) string {
	if slices.Contains([]sources.ErrorName{
		"", "Error", "SyntaxError", "TypeError", "ReferenceError", "RangeError",
		sources.ToolNotFoundError, sources.ArgumentError, sources.HTTPError, sources.ToolError, sources.NetworkError,
		sources.DeniedError, sources.AuthError, sources.SourceError, sources.LimitError, sources.InterruptedError,
	}, sources.ErrorName(run.Error)) {
		return run.Error
	}
	return "Other"
}

// Run counts a run that has ended.
func (m *Metrics) Run(run runs.Summary) {
	m.runs.WithLabelValues(string(run.Status), ErrorName(run)).Inc()
	m.runTime.Observe(run.Finished.Sub(run.Started).Seconds())
}

// Call counts a call that has ended.
func (m *Metrics) Call(call toolsproxy.CallRecord) {
	source := m.sourceLabel(call.Source)
	m.calls.WithLabelValues(source, call.Decision, string(call.Outcome)).Inc()
	if call.Outcome != toolsproxy.Skipped {
		m.callTime.WithLabelValues(source).Observe((call.Took - call.Asked).Seconds())
	}
	if call.Decision == "approved" {
		m.approvalTime.Observe(call.Waited.Seconds())
	}
}

// Unauthorized counts a request whose token was "missing" or "invalid".
func (m *Metrics) Unauthorized(token string) { m.unauthorized.WithLabelValues(token).Inc() }

func (m *Metrics) sourceLabel(source string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.sources[source] && len(m.sources) >= maxSources {
		return "_other" // no source can have this name
	}
	m.sources[source] = true
	return source
}

// gauges are read at each scrape.
type gauges Options

// Describe sends nothing, which lets Collect leave out what it can't read.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	send := func(kind prometheus.ValueType, name, help string, value int, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, float64(value))
	}
	const gauge = prometheus.GaugeValue
	pool := g.Pool.Stats()
	waiting, refused := g.Quota()
	send(gauge, "dotcall_build_info", "The version.", 1, prometheus.Labels{"version": g.Version})
	for state, n := range map[string]int{"idle": pool.Idle, "busy": pool.Busy, "parked": pool.Parked} {
		send(gauge, "dotcall_workers", "Worker processes.", n, prometheus.Labels{"state": state})
	}
	send(gauge, "dotcall_queued_runs", "Runs that wait for a worker.", pool.Queued+waiting, nil)
	for limit, n := range refused {
		send(prometheus.CounterValue, "dotcall_refusals_total", "Requests refused for a caller's limits.", n, prometheus.Labels{"limit": limit})
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	up := 0
	if pending, err := g.Pending(ctx); err == nil {
		up = 1
		send(gauge, "dotcall_approvals_pending", "Approvals that wait, on all replicas.", pending, nil)
	}
	send(gauge, "dotcall_database_up", "Whether the database answers.", up, nil)
}
