package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/dotcall/dotcall/server/internal/store"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A period is how far back the overview looks, and in what steps.
type period struct {
	Name  string
	step  time.Duration
	steps int
}

func periods() []period {
	return []period{{"hour", 2 * time.Minute, 30}, {"day", time.Hour, 24}, {"week", 6 * time.Hour, 28}, {"month", 24 * time.Hour, 30}}
}

type overview struct {
	Periods    []period
	Period     string
	From       time.Time
	Since      string // From, for a link to the period's runs
	HasSources bool
	Recent     []runs.Summary

	*store.Stats
	Requests, Failures int64
	// Share is the bytes returned in percent of those fetched.
	Share   float64
	Bytes   plot
	Sources []sourcePlots
}

type sourcePlots struct {
	store.SourceStats
	Traffic, Latency plot
}

// A plot is a bar chart. Each column can have a part of it in a second colour.
type plot struct {
	Label   string
	Peak    string // the highest column's value, which gives the scale
	Columns []column
}

// A column's heights are in percent of the plot's.
type column struct {
	Whole, Part float64
	// Value is Whole in words, and More is the rest of its tooltip.
	Value, More string
}

// newPlot scales the columns to the highest, and keeps any that isn't zero in sight.
func newPlot[T any](label string, steps []T, measure func(T) column) plot {
	p := plot{Label: label}
	var peak, highest float64
	for _, step := range steps {
		c := measure(step)
		if c.Whole > peak {
			peak, p.Peak = c.Whole, c.Value
		}
		p.Columns, highest = append(p.Columns, c), max(highest, c.Whole, c.Part)
	}
	scale := func(height *float64) {
		if *height > 0 {
			*height = max(100**height/highest, 3)
		}
	}
	for i := range p.Columns {
		scale(&p.Columns[i].Whole)
		scale(&p.Columns[i].Part)
	}
	return p
}

func (req *request) overview() (err error) {
	o := overview{Periods: periods()}
	p := o.Periods[1]
	if i := slices.IndexFunc(o.Periods, func(p period) bool { return p.Name == req.query("period") }); i >= 0 {
		p = o.Periods[i]
	}
	o.Period, o.From = p.Name, time.Now().Truncate(p.step).Add(-p.step*time.Duration(p.steps-1))
	o.Since = o.From.UTC().Format(time.RFC3339)
	if o.Recent, err = req.journal.List(req.ctx, runs.Filter{Limit: 5}); err != nil { // first, as it stores what is still in memory
		return err
	}
	if o.Stats, err = req.Store.Stats(req.ctx, req.journal.Only(), o.From, p.step, p.steps); err != nil {
		return err
	}
	entries, err := req.Proxy.Sources(req.ctx, req.caller())
	if err != nil {
		return err
	}
	o.HasSources = len(entries) > 0
	o.draw()
	return req.show("overview", "Overview", o)
}

func (o *overview) draw() {
	if o.Total.Fetched > 0 {
		o.Share = 100 * float64(o.Total.Returned) / float64(o.Total.Fetched)
	}
	o.Bytes = newPlot("Bytes fetched and returned", o.Steps, func(s store.RunTotals) column {
		return column{float64(s.Fetched), float64(s.Returned), size(s.Fetched), " fetched, " + size(s.Returned) + " returned"}
	})
	for _, s := range o.Stats.Sources {
		o.Requests, o.Failures = o.Requests+s.Total.Requests, o.Failures+s.Total.Failures
		o.Sources = append(o.Sources, sourcePlots{
			SourceStats: s,
			Traffic: newPlot("Requests and failures of "+s.Name, s.Steps, func(s store.RequestTotals) column {
				return column{float64(s.Requests), float64(s.Failures), plural(s.Requests, "request"), fmt.Sprintf(", %d failed", s.Failures)}
			}),
			Latency: newPlot("Mean latency of "+s.Name, s.Steps, func(s store.RequestTotals) column {
				mean := s.Took / time.Duration(max(s.Requests, 1))
				return column{Whole: mean.Seconds(), Value: span(mean), More: " on average"}
			}),
		})
	}
}
