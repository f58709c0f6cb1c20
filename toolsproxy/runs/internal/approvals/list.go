// Package approvals keeps the calls of one run that wait for a person.
//
// Once a question is stored, its row alone decides. Whoever answers, in whichever
// process, writes the row, and so does the timer for its expiry. The first to
// write wins, and the call learns the outcome only by reading the row.
package approvals

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
)

const (
	// batchDelay groups the questions of a script that is still busy into one prompt.
	batchDelay = time.Second
	// retryDelay follows a failure to store an expiry.
	retryDelay = 100 * time.Millisecond
)

// An Approval is one question about one call.
type Approval struct {
	ID string
	toolsproxy.Question
	Created, Expires time.Time
	// DataFrom is when the run first read something.
	DataFrom           time.Time
	Reported, Restored bool
}

// The rulings that a List makes by itself. It passes any other on.
const (
	Approved = "approved"
	Expired  = "expired"
	Closed   = "closed"
)

// SourceRemoved is the name on a decision that closes an approval because its source is gone.
const SourceRemoved = "the removal of its source"

// A Decision is how an approval ended.
type Decision struct {
	Ruling string
	// ForRun says that a yes also covers the tool's later calls.
	ForRun bool
	// ForPath says that it covers those with the same path arguments.
	ForPath bool
	// Life is how long the question could wait.
	Life time.Duration
	toolsproxy.Answer
}

// A Row is what the store says of an approval. Its Decision is nil while it is pending.
type Row struct {
	Reported bool
	Decision *Decision
}

// Rows are one run's stored approvals.
type Rows interface {
	Add([]Approval) error
	Read() (byID map[string]Row, err error)
	// Decide settles those that are still pending.
	Decide(ids []string, ruling, by string) error
}

// A List is safe for concurrent use.
type List struct {
	rows    Rows
	changed func()

	mu         sync.Mutex // guards what follows, and the waiters; only Question.Reconsider is called under it
	waiters    []*waiter
	earlier    map[int][]*waiter     // by Seq: those of earlier lives, until their calls ask again
	unfinished map[int]chan struct{} // by Seq: see Join
	batch      *time.Timer
	granted    map[grant]string // to who allowed it for the run
	origins    []string         // those that were approved in this run
}

// A waiter is a call that waits for its approval.
type waiter struct {
	Approval
	stage stage
	done  chan outcome
	// ruling is set once it is settled.
	ruling string
}

type stage int

const (
	gathering stage = iota // it waits for others, to be asked with them
	storing
	stored
)

type outcome struct {
	Decision
	err error
}

// A grant is what a yes for the run covers. One for a read doesn't cover the same tool made into a write.
type grant struct {
	tool, origin, reason string
	narrow               string // if set, the only Question.Narrow that it covers
	write, byOther       bool
}

func grantFor(q toolsproxy.Question) grant {
	origin, _ := outbound.ParseOrigin(q.URL) // a built-in tool or a local program has none
	return grant{tool: q.Tool, origin: origin, reason: q.Reason, write: q.Write, byOther: q.ByOther}
}

// New returns an empty List. changed is called when [List.Pending] may have changed.
func New(rows Rows, changed func()) *List {
	return &List{rows: rows, changed: changed, granted: map[grant]string{}}
}

// Ask returns the decision on an approval. If it has to wait for one, it calls
// park first, and what that returns afterwards. It fails if ctx ends or the question can't be stored.
func (l *List) Ask(ctx context.Context, a Approval, park func() (unpark func())) (Decision, error) {
	w, err := l.adopt(a)
	if err != nil {
		return Decision{Ruling: Closed}, err
	}
	if w == nil {
		w = newWaiter(a)
		if by, granted := l.enqueue(w); granted {
			d := grantedBy(by)
			d.ByOther = a.ByOther
			return d, nil
		}
	}
	if len(w.done) == 0 {
		defer park()()
	}
	for wait := time.Until(w.Expires); ; wait = retryDelay {
		select {
		case o := <-w.done:
			o.Life, o.Granted, o.ByOther = w.Expires.Sub(w.Created), strings.HasSuffix(o.By, forTheRun), w.ByOther
			return o.Decision, o.err
		case <-time.After(wait):
			l.Publish()
			if l.rows.Decide([]string{w.ID}, Expired, "") == nil {
				_ = l.Collect() // the loop tries again
			}
		case <-ctx.Done():
			l.withdraw(w, errors.Is(context.Cause(ctx), sandbox.ErrProgramEnded))
			return Decision{Ruling: Closed}, context.Cause(ctx)
		}
	}
}

func newWaiter(a Approval) *waiter { return &waiter{Approval: a, done: make(chan outcome, 1)} }

// forTheRun ends the name on a decision that an earlier answer made.
const forTheRun = ", for the run"

func grantedBy(by string) Decision {
	return Decision{Ruling: Approved, Answer: toolsproxy.Answer{By: by, Granted: true}}
}

func (l *List) enqueue(w *waiter) (by string, granted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if by, granted = l.covers(w.Approval); granted {
		return by, true
	}
	l.waiters = append(l.waiters, w)
	if l.batch == nil {
		l.batch = time.AfterFunc(batchDelay, l.Publish)
	}
	return "", false
}

// withdraw takes a question back. An upstream's own, or a saved script's, can end while the run goes
// on, so its row is closed here. The end of the run closes all the others in one step.
func (l *List) withdraw(w *waiter, runGoesOn bool) {
	var hasRow bool
	l.update(func() {
		hasRow = w.stage != gathering
		l.settle(w, outcome{})
	})
	if hasRow && (runGoesOn || w.Form != nil) {
		_ = l.rows.Decide([]string{w.ID}, Closed, "") // or else the end of the run does
	}
}

// Publish stores the questions that have gathered, and only then shows them.
func (l *List) Publish() {
	var fresh []*waiter
	var approvals []Approval
	l.mu.Lock()
	if l.batch != nil {
		l.batch.Stop()
		l.batch = nil
	}
	for _, w := range slices.Clone(l.waiters) {
		if w.stage == gathering && l.stillNeeded(w) {
			w.stage = storing
			fresh, approvals = append(fresh, w), append(approvals, w.Approval)
		}
	}
	l.mu.Unlock()
	if len(fresh) == 0 {
		return
	}
	err := l.rows.Add(approvals)
	var covered bool
	l.update(func() {
		for _, w := range fresh {
			w.stage = stored
			if err != nil {
				l.settle(w, outcome{Decision{Ruling: Closed}, err})
			} else if _, granted := l.covers(w.Approval); granted {
				covered = true // by an answer that came while it was being stored
			}
		}
	})
	if covered {
		_ = l.Collect() // or else a person is asked
	}
}

// Pending lists the questions that are open, in the script's order.
func (l *List) Pending() (pending []Approval) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.waiters {
		if w.stage == stored && time.Now().Before(w.Expires) {
			pending = append(pending, w.Approval)
		}
	}
	slices.SortStableFunc(pending, func(a, b Approval) int { return cmp.Compare(a.Seq, b.Seq) })
	return pending
}

// Open describes the questions that are stored, or being stored, and not known to be settled.
type Open struct {
	Count int
	// Upstream counts those that an upstream asked in the middle of a call, and InWrite those of them whose call is a write.
	Upstream, InWrite int
}

// Open counts the open questions.
func (l *List) Open() (open Open) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.waiters {
		if w.stage == gathering {
			continue
		}
		open.Count++
		if w.Form != nil {
			open.Upstream++
		}
		if w.Form != nil && w.Write {
			open.InWrite++
		}
	}
	return open
}

// Collect hands the stored decisions to the calls that wait for them, and approves those that a yes for the run now covers.
func (l *List) Collect() error {
	rows, err := l.rows.Read()
	if err != nil {
		return err
	}
	covered := map[string][]string{} // ids, by who granted them
	l.update(func() {
		for _, w := range slices.Clone(l.waiters) {
			row := rows[w.ID]
			w.Reported = row.Reported
			if row.Decision != nil {
				l.remember(w.Approval, *row.Decision)
				l.settle(w, outcome{Decision: *row.Decision})
			}
		}
		for _, w := range slices.Clone(l.waiters) {
			switch by, granted := l.covers(w.Approval); {
			case granted && w.stage == gathering:
				l.settle(w, outcome{Decision: grantedBy(by)})
			case granted && w.stage == stored && time.Now().Before(w.Expires):
				covered[by] = append(covered[by], w.ID)
			}
		}
	})
	if len(covered) == 0 {
		return nil
	}
	for by, ids := range covered {
		if err := l.rows.Decide(ids, Approved, by); err != nil {
			return err
		}
	}
	return l.Collect()
}

func (l *List) update(change func()) {
	defer l.changed()
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// The methods below need l.mu held.

func (l *List) settle(w *waiter, o outcome) {
	if i := slices.Index(l.waiters, w); i >= 0 {
		l.waiters, w.ruling = slices.Delete(l.waiters, i, i+1), o.Ruling
		w.done <- o
	}
}

// stillNeeded settles a question whose reason has ended.
func (l *List) stillNeeded(w *waiter) bool {
	if w.Reconsider == nil {
		return true
	}
	reason, needed := w.Reconsider()
	w.Reason = reason
	if !needed {
		l.settle(w, outcome{Decision: Decision{Ruling: Approved, Answer: toolsproxy.Answer{Needless: true}}})
	}
	return needed
}

// remember notes what a decided approval allows for the rest of the run.
func (l *List) remember(a Approval, d Decision) {
	if d.Ruling != Approved || a.Form != nil {
		return
	}
	l.origins = append(l.origins, a.Origins...)
	if d.ForRun || d.ForPath && a.Narrow != "" {
		given := grantFor(a.Question)
		if !d.ForRun {
			given.narrow = a.Narrow
		}
		plain := given
		plain.reason, plain.byOther = "", false
		l.granted[given], l.granted[plain] = d.By+forTheRun, d.By+forTheRun
	}
}

// covers reports whether an earlier answer stands for this question too.
// None does for an upstream's own question, or for an origin that no one has seen.
func (l *List) covers(a Approval) (by string, granted bool) {
	unseen := func(origin string) bool { return !slices.Contains(l.origins, origin) }
	wanted := grantFor(a.Question)
	if by, granted = l.granted[wanted]; !granted {
		wanted.narrow = a.Narrow
		by, granted = l.granted[wanted]
	}
	return by, granted && a.Form == nil && !slices.ContainsFunc(a.Origins, unseen)
}
