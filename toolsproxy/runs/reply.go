package runs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dotcall/dotcall/outbound/hint"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
	"github.com/dotcall/dotcall/toolsproxy/internal/standin"
)

// Characters that a reply spends on each of its parts, beside the result.
const (
	messageShown   = 4000
	fieldsShown    = 6000
	argumentsShown = 2000
	listShown      = 30000 // all the writes, or all the approvals
)

// A masker hides secrets: the vault, or a session, which knows its script's headers too.
type masker interface {
	Mask([]byte) []byte
	MaskJSON([]byte) []byte
}

// An ending is how a script ended, and what it takes to say so.
type ending struct {
	value  sandbox.Value
	err    error
	writes []toolsproxy.CallRecord
	// unmatched counts the writes of the runs that it continues which it didn't repeat.
	unmatched int
	plan      *standin.Plan // nil unless it is one
	mask      masker
	shown     int // characters of the result
	wording   hint.Wording
}

// finish turns a script's end into the reply that every later resume repeats.
func (r *Record) finish(e ending) {
	slices.SortFunc(e.writes, func(a, b toolsproxy.CallRecord) int { return cmp.Compare(a.Seq, b.Seq) })
	if e.plan != nil {
		r.spellPlan(&e)
	}
	reply, value := r.Reply, e.value
	r.Finished, r.Status, reply.Status = time.Now().UTC(), Completed, Completed
	if e.err != nil {
		reply.setError(e.err, e.mask)
		reply.Error.Message = e.wording.AddSteps(reply.Error.Message, e.err)
		r.Status, r.Error = Failed, reply.Error.Name
		if r.Error == string(sources.InterruptedError) {
			r.Status = Interrupted
		}
	} else if value.JSON != nil {
		for i, blob := range value.Blobs {
			value.Blobs[i].Name, value.Blobs[i].Type, value.Blobs[i].Data = maskText(e.mask, blob.Name), maskText(e.mask, blob.Type), e.mask.Mask(blob.Data)
		}
		value.JSON, reply.Blobs = e.mask.MaskJSON(value.JSON), value.Blobs
		reply.Result, reply.Truncated = shorten.JSON(value.JSON, e.shown)
		if len(reply.Truncated) > 0 || len(value.Blobs) > 0 {
			r.Whole = &value
		}
		if len(reply.Truncated) > 0 {
			reply.Next = fmt.Sprintf("The result was cut to fit. In another script, `await tools.executor.runs.result({runId: %q})` gives all of it: return only the part that you need.", r.ID)
		}
	}
	if r.DryRun || r.From != "" || e.err != nil && len(e.writes) > 0 {
		reply.setWrites(e.writes)
	}
	if r.From != "" {
		reply.Warnings = append(reply.Warnings, reuseNotes(r.From, e)...)
	}
	switch {
	case e.plan != nil:
		reply.Next = strings.TrimSpace(planNext + " " + reply.Next)
	case e.err != nil && r.DryRun && slices.ContainsFunc(e.writes, func(c toolsproxy.CallRecord) bool { return c.Decision == "dry run" }):
		reply.Next = e.wording.Append("In a dry run each write gives null, which may be why the script failed.", hint.Hint{Code: hint.UsePlan})
	case e.err != nil:
		r.setNext(e)
	}
	r.Returned = int64(len(reply.Result))
	if reply.Error != nil {
		failure, _ := reply.Error.MarshalJSON() // its fields were read from JSON
		r.Returned += int64(len(failure))
	}
	for _, line := range reply.Logs {
		r.Returned += int64(len(line))
	}
}

const wholeDropped = "only the part of the result that is in this reply was kept, because the database is not taking writes"

// dropWhole gives up what the reply doesn't show of the result.
func (r *Record) dropWhole() {
	r.Whole, r.Reply.Blobs, r.Reply.Next = nil, nil, ""
	r.Reply.Warnings = append(r.Reply.Warnings, wholeDropped)
}

// Refused returns the reply for a script that never ran.
//
// Deprecated: for use inside dotcall only.
func Refused(err error) *Run {
	reply := &Run{}
	reply.setError(err, nil)
	return reply
}

func (r *Run) setError(err error, mask masker) {
	thrown, ok := errors.AsType[*sandbox.Error](err)
	if !ok {
		failure := toolsproxy.Classify(err)
		thrown = &sandbox.Error{Name: string(failure.Name), Message: failure.Message}
		thrown.Fields, _ = json.Marshal(failure) // without them, the name and message still stand
	}
	message, fields := thrown.Message, []byte(thrown.Fields)
	if mask != nil {
		message, fields = maskText(mask, message), mask.MaskJSON(fields)
	}
	r.Status, r.Error = Failed, &Failure{Name: cut(thrown.Name, 100), Message: cut(message, messageShown), Line: thrown.Line}
	if len(fields) > 0 {
		r.Error.setFields(r.shorten("error", fields, fieldsShown))
	}
}

// shorten cuts a value that stands at a path in the reply, and notes the cuts.
func (r *Run) shorten(path string, value []byte, limit int) json.RawMessage {
	const maxNotes = 50
	if len(value) == 0 {
		return nil
	}
	short, cuts := shorten.JSON(value, limit)
	for _, c := range cuts {
		if len(r.Truncated) < maxNotes {
			c.Path = path + strings.TrimPrefix(c.Path, "$")
			r.Truncated = append(r.Truncated, c)
		}
	}
	return short
}

// fitList shares listShown among n entries, and says how many of them can be shown.
func (r *Run) fitList(path string, n int) (count, each int) {
	const least, overhead = 80, 70
	count = min(n, listShown/(least+overhead))
	if count < n {
		r.Truncated = append(r.Truncated, toolsproxy.Cut{Path: path, Omitted: n - count})
	}
	return count, min(argumentsShown, listShown/max(count, 1)-overhead)
}

// briefWrite keeps in memory only what a reply could show of a write.
func briefWrite(call toolsproxy.CallRecord) toolsproxy.CallRecord {
	arguments, _ := shorten.JSON(call.Arguments, 2*argumentsShown)
	return toolsproxy.CallRecord{Seq: call.Seq, Tool: call.Tool, Arguments: arguments, Outcome: call.Outcome, Decision: call.Decision, Repeats: call.Repeats}
}

func (r *Run) setWrites(writes []toolsproxy.CallRecord) {
	count, each := r.fitList("writes", len(writes))
	r.Writes = []Write{}
	for i, call := range writes[:count] {
		write := Write{Tool: call.Tool, Arguments: r.shorten(fmt.Sprintf("writes[%d].arguments", i), call.Arguments, each), Outcome: call.Outcome}
		if call.Decision == toolsproxy.Reused {
			write.Reused, _, _ = strings.Cut(call.Repeats, "/")
		}
		r.Writes = append(r.Writes, write)
	}
}

// setNext says how to go on after a failure without repeating a write.
func (r *Record) setNext(e ending) {
	outcomes := map[toolsproxy.Outcome]int{}
	for _, call := range e.writes {
		outcomes[call.Outcome]++
	}
	var next string
	switch done, unknown := outcomes[toolsproxy.Done], outcomes[toolsproxy.Unknown]; {
	case done+unknown > 0:
		next = fmt.Sprintf("Writes were sent before the run failed (done: %d, unknown: %d). Don't repeat one that is done, and check one that is unknown before you repeat it.", done, unknown)
	case r.From != "":
		next = "The run that this one continues may have sent writes."
	default:
		return
	}
	next = e.wording.Append(next, hint.Hint{Code: hint.ContinueRun, Name: r.ID})
	if len(r.Reply.Writes) < len(e.writes) {
		next = e.wording.Append(next+" The journal lists them all.", hint.Hint{Code: hint.ShowRun, Name: r.ID})
	}
	r.Reply.Next = next
}

// unfinished returns the reply for a run that is still going.
func unfinished(soFar *Run, pending []Approval) *Run {
	r := &Run{Status: Running, RunID: soFar.RunID, Logs: soFar.Logs, Warnings: soFar.Warnings, Pending: pending}
	if len(pending) == 0 {
		return r
	}
	r.Status = Paused
	count, each := r.fitList("approvals", len(pending))
	for i, a := range pending[:count] {
		path := fmt.Sprintf("approvals[%d].", i)
		r.Approvals = append(r.Approvals, Waiting{
			ID: a.ID, Tool: a.Tool, Method: a.Method, URL: cut(a.URL, max(each, 200)), Action: cut(a.Action, argumentsShown), Reason: cut(strings.Join(a.Cautions(), " "), max(each, 60)),
			Arguments: r.shorten(path+"arguments", a.Arguments, each), Options: r.shorten(path+"options", a.Options, each), Link: a.Link,
		})
	}
	return r
}

// cut shortens text to about limit bytes, and marks that it did.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

func maskText(mask masker, text string) string { return string(mask.Mask([]byte(text))) }
