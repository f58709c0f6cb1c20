package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs"
)

// A bar is a call in the waterfall. Whatever part of its Whole has no request in flight is waiting.
type bar struct {
	toolsproxy.CallRecord
	Whole   stretch
	Flights []stretch
	// InFlight adds up its requests, and Statuses lists how they ended.
	InFlight time.Duration
	Statuses string
	Answer   runs.Answer
}

// A stretch is in percent of the run.
type stretch struct {
	Start, Length float64
	Failed        bool
}

func waterfall(calls []toolsproxy.CallRecord, answers map[int]runs.Answer, started time.Time, whole time.Duration) []bar {
	const thinnest = 0.6 // so that the quickest request can be seen
	percent := func(d time.Duration) float64 { return min(max(100*d.Seconds()/max(whole, 1).Seconds(), 0), 100) }
	bars := make([]bar, len(calls))
	for i, call := range calls {
		start, requests := call.Started.Sub(started), call.Requests
		b := bar{CallRecord: call, Whole: stretch{Start: percent(start), Length: percent(call.Waited + call.Took)}, Statuses: statuses(requests), Answer: answers[call.Seq]}
		if requests == nil && call.Outcome != toolsproxy.Skipped && call.Decision != toolsproxy.Reused { // a built-in tool, or a call of an older format
			requests = []outbound.Sent{{Took: call.Took - call.Asked, Failed: call.Outcome != toolsproxy.Done}}
		}
		for _, sent := range requests {
			length := max(percent(sent.Took), thinnest)
			b.Flights = append(b.Flights, stretch{min(percent(start+call.Waited+sent.After), 100-length), length, sent.Failed})
			b.InFlight += sent.Took
		}
		bars[i] = b
	}
	return bars
}

// statuses lists how several requests ended, like "503 × 2, 200".
func statuses(requests []outbound.Sent) string {
	if len(requests) < 2 {
		return ""
	}
	var words []string
	for len(requests) > 0 {
		word, status, n := "no answer", requests[0].Status, 1
		for n < len(requests) && requests[n].Status == status {
			n++
		}
		if status != 0 {
			word = strconv.Itoa(status)
		}
		if n > 1 {
			word = fmt.Sprint(word, " × ", n)
		}
		words, requests = append(words, word), requests[n:]
	}
	return strings.Join(words, ", ")
}
