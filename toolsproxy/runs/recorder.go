package runs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
	"github.com/dotcall/dotcall/toolsproxy/runs/internal/journal"
)

type entry = journal.Entry[Batch]

// codeKept is the bytes of a script that its row holds.
const codeKept = 2 << 20

const inputNotKept = "(not kept: it was too large, or held files)"

// A recorder notes what one run does, and hands it to the journal.
type recorder struct {
	run     *activeRun
	journal *journal.Writer[Batch]
	// withCode says that the row may hold the script's text: see [Options.CodeDelay].
	withCode atomic.Bool
	// hasRow says that the store has the run, so other processes can cancel or close it.
	hasRow atomic.Bool
	// shared says that another process may come for the run's end, which is then stored before it is shown.
	shared atomic.Bool
	// withTape says that the run has written or asked, so its whole log is stored.
	withTape atomic.Bool
	// kept says that, as the store has it, the run would go on without this process.
	kept atomic.Bool
	// storeDecides says that once the life's last entry is stored, the reply is read from there.
	storeDecides atomic.Bool

	mu      sync.Mutex // guards what follows
	summary Summary
	logs    []string
	// earlierLogs are shown until a replay has logged as much.
	earlierLogs  []string
	warnings     warnings
	notes        []string                      // warnings about the run itself
	writes       map[int]toolsproxy.CallRecord // by Seq
	intended     map[int]bool                  // the writes that this life has journalled before sending
	earlierBytes map[int]int                   // by Seq, for each call of an earlier life, since this one may make it again
	firstRead    time.Time
	progress     string
}

func newRecorder(r *activeRun) *recorder {
	return &recorder{run: r, journal: r.m.journal, summary: Summary{
		ID: r.id, Caller: r.req.Caller.Name, CallerID: r.req.Caller.Key(), Person: r.req.Caller.Person,
		Status: Running, DryRun: r.req.DryRun, Plan: r.req.Plan, From: r.req.From, Started: time.Now().UTC(),
	}}
}

// resume starts from what the journal has of the run's earlier lives.
func (c *recorder) resume(record Record, calls []RunCall) {
	for _, set := range []*atomic.Bool{&c.withCode, &c.hasRow, &c.shared, &c.withTape, &c.kept} {
		set.Store(true)
	}
	c.summary.Sensitive = record.Sensitive
	c.summary.Started, c.earlierLogs, c.earlierBytes = record.Started, record.Reply.Logs, map[int]int{}
	for _, call := range calls {
		c.count(call.CallRecord)
		c.earlierBytes[call.Seq] = call.Bytes
	}
}

func (c *recorder) note(warning string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.notes, warning) {
		c.notes = append(c.notes, warning)
	}
}

// begin queues the run's row, by which other processes can see and stop it.
func (c *recorder) begin() (stop func()) {
	delay := c.run.m.opts.CodeDelay
	if c.run.life > 0 {
		return func() {}
	}
	c.withCode.Store(delay == 0)
	c.addRow()
	if delay == 0 {
		return func() {}
	}
	timer := time.AfterFunc(delay, c.addCode)
	return func() { timer.Stop() }
}

func (c *recorder) addCode() {
	if !c.withCode.Swap(true) {
		c.addRow()
	}
}

func (c *recorder) addRow() {
	c.journal.Add(entry{Size: rowSize, AddTo: func(b *Batch) {
		if phase, _ := c.run.status(); phase.Active() { // or else its last entry is on its way
			c.putRow(b)
		}
	}})
}

// overwriteRow stores the row again and has its earlier versions wiped. A key that
// is written out in the code is known for one only when the script passes it as a header.
// It waits for a working journal, since the process may be killed as soon as the run has replied.
func (c *recorder) overwriteRow() {
	c.journal.Add(entry{Size: rowSize, AddTo: func(b *Batch) {
		c.putRow(b)
		b.Wipe = true
	}})
	c.flushUnlessStalled()
}

// flushUnlessStalled waits until what is queued is stored. A stalled store isn't waited for, so that runs still end.
func (c *recorder) flushUnlessStalled() {
	if c.run.m.JournalError() == nil {
		_ = c.journal.Flush() // a failure leaves it queued
	}
}

// putRow adds the run as it stands to a batch.
func (c *recorder) putRow(b *Batch) {
	if slices.ContainsFunc(b.Runs, func(r Record) bool { return r.ID == c.run.id }) {
		return
	}
	record := c.record()
	if !c.withCode.Load() {
		record.Code, record.Input, record.Excerpt, record.Reply.Logs = "", "", "", nil
	}
	b.Runs = append(b.Runs, c.run.m.hide(record))
}

// record returns the run as the journal should hold it. It masks the code and
// the logs each time, since the script may have made a header of something in them.
func (c *recorder) record() Record {
	const excerptLength = 120
	summary, reply, _ := c.soFar()
	for i, line := range reply.Logs {
		reply.Logs[i] = maskText(c.run.session, line)
	}
	code := maskText(c.run.session, cut(c.run.req.Code, codeKept))
	summary.Excerpt = cut(strings.Join(strings.Fields(cut(code, 4*excerptLength)), " "), excerptLength)
	input := inputNotKept
	if given := c.run.req.Input; len(given.JSON) <= codeKept && len(given.Blobs) == 0 {
		input = maskText(c.run.session, string(given.JSON))
	}
	return Record{Summary: summary, Code: code, Input: input, Reply: reply, Lease: Lease{Life: c.run.life, HasLog: c.shared.Load()}}
}

func (c *recorder) soFar() (summary Summary, reply *Run, progress string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	logs := c.logs
	if len(logs) < len(c.earlierLogs) {
		logs = c.earlierLogs
	}
	return c.summary, &Run{Status: Running, RunID: c.run.id, Logs: slices.Clone(logs), Warnings: append(c.warnings.list(), c.notes...)}, c.progress
}

func (c *recorder) log(line string) {
	line = maskText(c.run.m.opts.Vault, line)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs = append(c.logs, line)
}

// commit stores a write or some questions now, with the log that leads to them. It fails if the run has been closed or asked to stop.
func (c *recorder) commit(part Batch) error {
	c.shared.Store(true)
	c.withTape.Store(true)
	if err := c.checkLog(); err != nil && len(part.Approvals) > 0 {
		c.note(c.run.wording().Explain(fmt.Errorf("while it waits, this run ends if its dotcall process does, because %w", err)))
	}
	return c.journal.Commit(entry{Size: part.size() + c.run.log.Size(), AddTo: func(b *Batch) {
		if !c.hasRow.Load() || len(part.Approvals) > 0 { // whoever is asked reads the logs so far
			c.putRow(b)
		}
		b.Calls, b.Approvals = append(b.Calls, part.Calls...), append(b.Approvals, part.Approvals...)
		b.Open, b.Durable = append(b.Open, c.run.id), b.Durable || part.Durable
		if c.run.log.Key() != nil {
			c.putCheckpoint(b)
		}
	}})
}

func (c *recorder) stillOpen(ctx context.Context) error {
	signals, err := c.run.m.opts.Store.Signals(ctx)
	if _, open := signals[c.run.id]; err == nil && !open {
		return errClosedElsewhere
	}
	return err
}

// Progress implements [toolsproxy.Journal].
func (c *recorder) Progress(message string) {
	c.mu.Lock()
	c.progress = cut(message, 500)
	c.mu.Unlock()
	c.run.notify()
}

// end makes the final record. It waits for a working journal if someone may look for the run there.
//
// The reply is final unless the run is kept. Such a run would go on if the record
// were lost, or has gone on elsewhere already, so only the store may say that it has ended.
func (c *recorder) end(value sandbox.Value, err error) (record Record, final bool) {
	r, m := c.run, c.run.m
	c.mu.Lock()
	writes := slices.Collect(maps.Values(c.writes))
	if err == nil {
		c.earlierLogs = nil
	}
	c.mu.Unlock()
	record = c.record()
	record.finish(ending{value: value, err: err, writes: writes, unmatched: r.session.Earlier.Len(), plan: r.session.Plan,
		mask: r.session, shown: m.opts.Shown, wording: r.wording()})
	if record.Whole != nil && m.journalIsFull() {
		record.dropWhole()
	}
	final = !c.kept.Load()
	c.storeDecides.Store(!final)
	c.journal.Add(entryOf(Batch{Runs: []Record{m.hide(record)}, Durable: !final}))
	if c.shared.Load() || len(writes) > 0 || record.Whole != nil {
		c.flushUnlessStalled()
	}
	return record, final
}

// entryOf makes an entry of runs and calls that won't change any more.
func entryOf(part Batch) entry {
	return entry{Size: part.size(), AddTo: func(b *Batch) {
		b.Runs, b.Calls = append(b.Runs, part.Runs...), append(b.Calls, part.Calls...)
		b.Durable = b.Durable || part.Durable
	}}
}
