package tracing

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"

	"github.com/dotcall/dotcall/outbound"
)

const scopeName = "github.com/dotcall/dotcall"

// An Exporter posts spans as OTLP/HTTP in JSON. OpenTelemetry's own brings gRPC
// with it, which every worker would pay for at its start.
type Exporter struct {
	Client *outbound.Client
	URL    *url.URL
	Header http.Header
	Logger *slog.Logger

	failing bool // the SDK exports one batch at a time
}

// ExportSpans implements [sdk.SpanExporter]. It logs the first failure of a series itself, and drops the spans.
func (e *Exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if len(spans) == 0 {
		return nil
	}
	err := e.post(ctx, spans)
	if err != nil && !e.failing {
		e.Logger.Warn("traces couldn't be sent; the collector must take OTLP/HTTP in JSON, usually on port 4318", "error", err)
	}
	e.failing = err != nil
	return nil
}

// Shutdown implements [sdk.SpanExporter].
func (e *Exporter) Shutdown(context.Context) error { return nil }

func (e *Exporter) post(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	var scope scopeSpans
	scope.Scope.Name = scopeName
	for _, s := range spans {
		scope.Spans = append(scope.Spans, spanOf(s))
	}
	batch := resourceSpans{ScopeSpans: []scopeSpans{scope}}
	batch.Resource.Attributes = attributesOf(spans[0].Resource().Attributes())
	body, err := json.Marshal(map[string][]resourceSpans{"resourceSpans": {batch}})
	if err != nil {
		return err
	}
	header := http.Header{}
	if e.Header != nil {
		header = e.Header.Clone()
	}
	header.Set("Content-Type", "application/json")
	resp, err := e.Client.Do(ctx, outbound.Request{Method: http.MethodPost, URL: e.URL, Header: header, Body: body})
	if err == nil && resp.Status/100 != 2 {
		err = fmt.Errorf("%s answered with status %d", outbound.Origin(e.URL), resp.Status)
	}
	return err
}

type resourceSpans struct {
	Resource struct {
		Attributes []keyValue `json:"attributes"`
	} `json:"resource"`
	ScopeSpans []scopeSpans `json:"scopeSpans"`
}

type scopeSpans struct {
	Scope struct {
		Name string `json:"name"`
	} `json:"scope"`
	Spans []span `json:"spans"`
}

type span struct {
	TraceID    string     `json:"traceId"`
	SpanID     string     `json:"spanId"`
	ParentID   string     `json:"parentSpanId,omitempty"`
	Name       string     `json:"name"`
	Kind       int        `json:"kind"`
	Start      int64      `json:"startTimeUnixNano,string"`
	End        int64      `json:"endTimeUnixNano,string"`
	Attributes []keyValue `json:"attributes"`
	Status     struct {
		Code int `json:"code,omitempty"`
	} `json:"status"`
}

type keyValue struct {
	Key   string            `json:"key"`
	Value map[string]string `json:"value"`
}

func spanOf(s sdk.ReadOnlySpan) span {
	const statusError = 2 // OTLP's number, which is not the SDK's
	out := span{
		TraceID: s.SpanContext().TraceID().String(), SpanID: s.SpanContext().SpanID().String(), Name: s.Name(), Kind: int(s.SpanKind()),
		Start: s.StartTime().UnixNano(), End: s.EndTime().UnixNano(), Attributes: attributesOf(s.Attributes()),
	}
	if s.Parent().IsValid() {
		out.ParentID = s.Parent().SpanID().String()
	}
	if s.Status().Code == codes.Error {
		out.Status.Code = statusError
	}
	return out
}

// attributesOf knows strings and integers, which are all that dotcall records.
func attributesOf(attributes []attribute.KeyValue) []keyValue {
	out := make([]keyValue, len(attributes))
	for i, a := range attributes {
		out[i] = keyValue{string(a.Key), map[string]string{"stringValue": a.Value.AsString()}}
		if a.Value.Type() == attribute.INT64 {
			out[i].Value = map[string]string{"intValue": strconv.FormatInt(a.Value.AsInt64(), 10)}
		}
	}
	return out
}
