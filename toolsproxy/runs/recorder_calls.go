package runs

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/internal/shorten"
)

// Intend implements [toolsproxy.Journal].
func (c *recorder) Intend(ctx context.Context, call toolsproxy.CallRecord) error {
	if err := c.run.beginWrite(ctx, call.Seq); err != nil {
		return err
	}
	c.mu.Lock()
	if c.intended == nil {
		c.intended = map[int]bool{}
	}
	c.intended[call.Seq] = true
	c.mu.Unlock()
	return c.commit(Batch{Calls: []RunCall{c.rowOf(call)}, Durable: call.Decision != toolsproxy.Reused})
}

// rowOf returns a call as it is stored.
func (c *recorder) rowOf(call toolsproxy.CallRecord) RunCall {
	if call.Answer != nil || call.Sensitive && call.Digest != "" {
		_ = c.checkLog() // it makes the key, which serves even if the log is too long
	}
	if call.Sensitive {
		call = hideCall(call)
		call.Digest = c.run.log.SealDigest(call.Seq, call.Digest)
	}
	row := RunCall{RunID: c.run.id, Life: c.run.life, CallRecord: fit(call)}
	if call.Answer != nil {
		row.Answer, row.SealedAnswer = nil, c.run.log.SealAnswer(call.Seq, *call.Answer)
	}
	return row
}

// cutShort adjusts the record of a call that ended because its run left, so that the next life takes it up
// where it stood. It reports false if there is nothing to record.
func (c *recorder) cutShort(call *toolsproxy.CallRecord) bool {
	c.mu.Lock()
	intended := c.intended[call.Seq]
	c.mu.Unlock()
	if !intended || call.Answer == nil || call.Answer.Error == nil {
		return intended || call.Outcome == toolsproxy.Done
	}
	if name := sources.ErrorName(call.Answer.Error.Name); name != sources.HTTPError && name != sources.ToolError { // the upstream didn't answer
		call.Answer = nil
		if call.Outcome == toolsproxy.Failed {
			call.Outcome = toolsproxy.Skipped
		}
	}
	return true
}

// Record implements [toolsproxy.Journal].
func (c *recorder) Record(call toolsproxy.CallRecord) {
	if call.Write {
		defer c.run.endWrite(call.Seq)
	}
	if c.run.hasLeft() && !c.cutShort(&call) {
		return
	}
	row, warnings := c.rowOf(call), call.Warnings
	call = row.CallRecord
	dropped := !call.Write && c.run.m.journalIsFull()
	c.mu.Lock()
	c.count(call)
	if call.Sensitive { // the run's own are sealed
		c.warnings.add(call.Tool, warnings...)
	}
	if dropped {
		c.warnings.add(call.Tool, "this read is missing from the journal, because the database is not taking writes")
	}
	c.mu.Unlock()
	if !dropped {
		c.journal.Add(entryOf(Batch{Calls: []RunCall{row}}))
	}
	if call.Write && call.Outcome != toolsproxy.Skipped {
		_ = c.journal.Flush() // so that a crash from here on finds the outcome; a failure leaves it queued
	}
	if onCall := c.run.m.opts.OnCall; onCall != nil && call.Decision != toolsproxy.Reused {
		onCall(call)
	}
}

// count adds a call to the run's totals. It needs c.mu held.
func (c *recorder) count(call toolsproxy.CallRecord) {
	bytes, again := c.earlierBytes[call.Seq]
	if !again {
		c.summary.Calls++
	}
	c.summary.Script = cmp.Or(c.summary.Script, call.Launched)
	c.summary.Fetched += int64(call.Bytes - bytes)
	c.warnings.add(call.Tool, call.Warnings...)
	delete(c.writes, call.Seq)
	switch {
	case call.Write && c.writes == nil:
		c.writes = map[int]toolsproxy.CallRecord{call.Seq: briefWrite(call)}
	case call.Write:
		c.writes[call.Seq] = briefWrite(call)
	case call.Source != "" && call.Outcome == toolsproxy.Done && (c.firstRead.IsZero() || call.Started.Before(c.firstRead)):
		c.firstRead = call.Started
	}
}

func (c *recorder) dataFrom() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.firstRead.UTC()
}

// fit bounds the size of a call's record. A write keeps more, since it is what an owner audits.
func fit(call toolsproxy.CallRecord) toolsproxy.CallRecord {
	limit := 4 << 10
	if call.Write {
		limit = 256 << 10
	}
	call.Arguments, _ = shorten.JSON(call.Arguments, limit)
	call.Options, _ = shorten.JSON(call.Options, limit)
	// They share their memory with any bytes that the call uploaded, which the record must not keep alive.
	call.Arguments, call.Options = bytes.Clone(call.Arguments), bytes.Clone(call.Options)
	call.Tool, call.URL, call.Error = cut(call.Tool, 500), cut(call.URL, 4<<10), cut(call.Error, 1000)
	call.Warnings = slices.Clone(call.Warnings[:min(len(call.Warnings), maxWarnings)])
	for i, warning := range call.Warnings {
		call.Warnings[i] = cut(warning, 1000)
	}
	return call
}
