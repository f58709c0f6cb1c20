package server

import (
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/server/internal/metrics"
	"github.com/dotcall/dotcall/server/internal/notify"
	"github.com/dotcall/dotcall/server/internal/tracing"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// Traces says where OpenTelemetry spans go. With the zero value none are made.
type Traces struct {
	// URL takes OTLP/HTTP in JSON, such as http://localhost:4318/v1/traces.
	URL string
	// Header goes with each batch.
	Header http.Header
}

// serviceClient reaches a service that the operator named. Naming it here opens it to no script.
func (s *Server) serviceClient(location string) *outbound.Client {
	own, _ := outbound.ParseOrigin(location) // a bad one names nothing
	return &outbound.Client{
		Fetcher: s.opts.Fetcher, UserAgent: "dotcall/" + Version(),
		Limits: outbound.Limits{Time: 10 * time.Second, Response: 1 << 20, Attempts: 2},
		Named:  func(origin string) bool { return origin == own || s.allowed(origin) },
	}
}

// startTracing puts the tracer before the Fetcher, so it comes before all that use one.
func (s *Server) startTracing() error {
	traces := s.opts.Traces
	if traces.URL == "" {
		return nil
	}
	collector, err := url.Parse(traces.URL)
	if _, notHTTP := outbound.ParseOrigin(traces.URL); err != nil || notHTTP != nil || collector.User != nil {
		return errors.New("the OTLP endpoint is not a URL like http://localhost:4318. A password goes in OTEL_EXPORTER_OTLP_HEADERS")
	}
	exporter, err := tracing.NewExporter(s.serviceClient(traces.URL).HTTPClient(), traces.URL, traces.Header, s.opts.Logger)
	if err != nil {
		return err
	}
	s.tracer = tracing.New(exporter, Version())
	s.onClose(s.tracer.Close)
	s.opts.Fetcher = s.tracer.Fetcher(s.opts.Fetcher)
	return nil
}

func (s *Server) startNotifying() error {
	if s.opts.NotifyURL == "" {
		return nil
	}
	address, err := url.Parse(s.opts.NotifyURL)
	if _, notHTTP := outbound.ParseOrigin(s.opts.NotifyURL); err != nil || notHTTP != nil || address.User != nil {
		return errors.New("--notify-url is not a URL like https://chat.example/hooks/KEY, with no user or password")
	}
	s.notifier = notify.New(notify.Options{
		URL: address, Client: s.serviceClient(s.opts.NotifyURL), Logger: s.opts.Logger, Approvals: s.store.Approvals, ConsoleURL: s.store.ConsoleURL,
	})
	s.onClose(s.notifier.Close)
	return nil
}

// startMetrics also turns on the log of runs. Only the HTTP front has an operator to read either.
func (s *Server) startMetrics() {
	s.metrics.CompareAndSwap(nil, metrics.New(metrics.Options{Version: Version(), Pool: s.pool, Quota: s.runs.QuotaStats, Pending: s.store.CountPending}))
}

func (s *Server) runEnded(run runs.Summary) {
	m := s.metrics.Load()
	if m == nil {
		return
	}
	m.Run(run)
	line := s.opts.Logger.With("run", run.ID, "caller", run.Caller, "status", run.Status)
	if run.Error != "" {
		line = line.With("error", metrics.ErrorName(run))
	}
	line.Info("run ended", "ms", run.Finished.Sub(run.Started).Milliseconds(), "calls", run.Calls,
		"bytesFetched", run.Fetched, "bytesReturned", run.Returned, "dryRun", run.DryRun)
}

func (s *Server) callEnded(call toolsproxy.CallRecord) {
	if m := s.metrics.Load(); m != nil {
		m.Call(call)
	}
}
