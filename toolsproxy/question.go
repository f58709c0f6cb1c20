package toolsproxy

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/condition"
)

// A Question is what a person is asked about a call.
//
// Deprecated: for use inside dotcall only.
type Question struct {
	Seq       int             `json:"seq,omitempty"`
	Step      int             `json:"step,omitempty"` // how many approvals the call needed before this one
	Tool      string          `json:"tool"`
	Method    string          `json:"method,omitempty"`
	URL       string          `json:"url,omitempty"`
	Arguments json.RawMessage `json:"arguments"`
	Options   json.RawMessage `json:"options,omitempty"`
	// Write says that the call may change something, even if its tool usually only reads.
	Write bool `json:"write,omitempty"`
	// Sensitive says that only those who are asked may see it.
	Sensitive bool `json:"sensitive,omitempty"`
	// ByOther says that someone other than the caller must approve.
	ByOther bool `json:"byOther,omitempty"`
	// Whole says that nobody may approve it from a shortened question.
	Whole bool `json:"whole,omitempty"`
	// Action says what a built-in tool will do, or holds an upstream's own question.
	Action string `json:"action,omitempty"`
	// Origins are those that approving lets dotcall reach.
	Origins []string `json:"origins,omitempty"`
	// Request is the exact request, without credentials.
	Request string `json:"request,omitempty"`
	// Form is the schema of the answer, when an upstream asks.
	Form json.RawMessage `json:"form,omitempty"`
	// Link is a page that an upstream asks the person to open. Form is then one with no fields.
	Link string `json:"link,omitempty"`
	// Reason says why a person is asked, where that is more than the tool's rule.
	// An answer for the run covers only questions with the same reason, or with none.
	Reason string `json:"reason,omitempty"`
	// Note names the rules that would have allowed the call, had their conditions held.
	Note string `json:"note,omitempty"`
	// Narrow is the condition of a rule that allows the tool with the same path arguments. It is empty if there can be none.
	Narrow string `json:"narrow,omitempty"`

	// Reconsider, if set, is called before a person is asked, since the script's other
	// calls can end the reason. It gives the reason now, and whether to ask at all.
	Reconsider func() (reason string, needed bool) `json:"-"`
}

// NoCondition is the [Question.Narrow] of a tool that has no path arguments.
//
// Deprecated: for use inside dotcall only.
const NoCondition = "true"

// SameRequest reports whether two questions about one call of a script show the same request.
func (q Question) SameRequest(other Question) bool {
	shown := func(q Question) []string {
		form, _ := json.Marshal(q.Form) // it came from JSON
		texts := append([]string{q.Tool, q.Method, q.URL, q.Action, q.Request, q.Link, string(form)}, q.Origins...)
		for i, text := range texts {
			texts[i] = string([]rune(text)) // as storing it does to a stray byte
		}
		return texts
	}
	return q.Write == other.Write && slices.Equal(shown(q), shown(other))
}

// An Answer is a yes, or who said no.
//
// Deprecated: for use inside dotcall only.
type Answer struct {
	By   string
	Form json.RawMessage
	// Needless says that nobody was asked after all: see [Question.Reconsider].
	Needless bool
	// Granted says that an answer to another question covered this one.
	Granted bool
	// ByOther is that of the question that was answered, which may be from an earlier life of the run.
	ByOther bool
	// Unanswered says that the question ended with neither a yes nor a no.
	Unanswered bool
}

func (c *call) question() Question {
	r := &c.record
	q := Question{Seq: r.Seq, Tool: r.Tool, Write: r.Write, Method: r.Method, URL: r.URL, Arguments: r.Arguments, Options: r.Options, Sensitive: r.Sensitive}
	q.Action, q.Origins, q.Whole = c.prepared.Action, c.prepared.Origins, c.prepared.NeedsPerson != ""
	if c.target.entry == nil && c.prepared.Arguments != nil { // a built-in tool may have looked some up
		q.Arguments = c.prepared.Arguments().JSON()
	}
	if c.prepared.Preview != nil {
		q.Request = c.prepared.Preview()
	}
	return q
}

// guard says why the call must be put to a person even after an answer for the run, or returns "".
func (c *call) guard() string {
	return strings.TrimSpace(c.verdict.guard() + " " + c.prepared.NeedsPerson)
}

// approveIfNeeded asks if policy says so, or if the write may be a repeat. A question
// from an earlier life of the run is put again too, since a rule must not overrule its answer.
func (c *call) approveIfNeeded(ctx context.Context) error {
	required, guard := c.verdict.Action == Ask || c.resumed.Asked, c.guard()
	doubt, lasting := c.doubt()
	if !required && doubt == "" {
		return nil
	}
	q := c.question()
	q.Reason, q.Note, q.Narrow = strings.TrimSpace(guard+" "+doubt), c.verdict.Note, c.narrowCondition()
	if q.ByOther = c.verdict.needsOther(); q.ByOther {
		q.Narrow = "" // no allow rule would beat this one
	}
	if doubt != "" && !lasting {
		tool, earlier, both := c.target.id, c.session.Earlier, q.Reason
		q.Reconsider = func() (string, bool) {
			if earlier.Has(tool) {
				return both, true
			}
			return guard, required
		}
	}
	answer, err := c.approve(ctx, q)
	c.grantedFor = nil
	if answer.Granted {
		c.grantedFor = &guard
	}
	if doubt, _ := c.doubt(); err == nil && doubt != "" {
		c.warn("it may repeat an earlier run's write, and was approved by " + answer.By)
	}
	return err
}

func (c *call) approve(ctx context.Context, q Question) (Answer, error) {
	q.Step = c.questions
	answer, err := c.session.Approver.Ask(ctx, q, c.from.Park)
	if answer.Needless {
		return answer, err
	}
	c.questions++
	c.asked, c.byOther, c.record.Decision, c.record.DecidedBy = true, answer.ByOther, "approved", answer.By
	switch {
	case answer.Unanswered:
		c.record.Decision = Unanswered
	case err != nil:
		c.record.Decision = "denied"
	}
	return answer, err
}

// narrowCondition holds for the tool's calls that have the same path arguments as this one.
func (c *call) narrowCondition() string {
	if c.target.entry == nil || c.record.Sensitive { // a rule is readable
		return ""
	}
	var parts []string
	for _, name := range c.prepared.PathArguments {
		value, _ := c.sentArguments().Get(name)
		literal := value.Text
		switch _, err := strconv.ParseInt(value.Text, 10, 64); {
		case value.Kind == sources.String, value.Kind == sources.Number && err != nil:
			literal = strconv.Quote(value.Text)
		case value.Kind != sources.Number && value.Kind != sources.Bool:
			return ""
		}
		parts = append(parts, condition.Argument(name)+" == "+literal)
	}
	if when := strings.Join(parts, " && "); len(when) <= condition.MaxLength {
		return cmp.Or(when, NoCondition)
	}
	return ""
}

// prepareAgain follows a source that was changed while the call waited, unless that changes the request.
func (c *call) prepareAgain(ctx context.Context, now target) error {
	if err := c.useOwn(ctx, &now); err != nil {
		c.target = now
		return err
	}
	again := &call{session: c.session, from: c.from, record: c.record, target: now}
	err := again.prepare()
	if err == nil {
		again.setIdempotencyKey()
	}
	if err != nil || !again.question().SameRequest(c.question()) {
		return sources.Errorf(sources.DeniedError, "%s was not sent: its source has changed, so the request is no longer the one that was approved. Run the script again", c.target.id)
	}
	c.target, c.prepared, c.args = now, again.prepared, again.args
	return nil
}
