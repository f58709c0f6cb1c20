package toolsproxy

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/dotcall/dotcall/sources"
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
	// Action says what a built-in tool will do, or holds an upstream's own question.
	Action string `json:"action,omitempty"`
	// Origins are those that approving lets dotcall reach.
	Origins []string `json:"origins,omitempty"`
	// Request is the exact request, without credentials.
	Request string `json:"request,omitempty"`
	// Form is the schema of the answer, when an upstream asks.
	Form json.RawMessage `json:"form,omitempty"`
	// Reason says why a person is asked, where that is more than the tool's rule.
	// An answer for the run covers only questions with the same reason, or with none.
	Reason string `json:"reason,omitempty"`

	// Reconsider, if set, is called before a person is asked, since the script's other
	// calls can end the reason. It gives the reason now, and whether to ask at all.
	Reconsider func() (reason string, needed bool) `json:"-"`
}

// SameRequest reports whether two questions about one call of a script show the same request.
func (q Question) SameRequest(other Question) bool {
	shown := func(q Question) []string {
		form, _ := json.Marshal(q.Form) // it came from JSON
		texts := append([]string{q.Tool, q.Method, q.URL, q.Action, q.Request, string(form)}, q.Origins...)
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
}

func (c *call) question() Question {
	r := &c.record
	q := Question{Seq: r.Seq, Tool: r.Tool, Write: r.Write, Method: r.Method, URL: r.URL, Arguments: r.Arguments, Options: r.Options}
	q.Action, q.Origins = c.prepared.Action, c.prepared.Origins
	if c.prepared.Preview != nil {
		q.Request = c.prepared.Preview()
	}
	return q
}

// approveIfNeeded asks if policy says so, or if the write may be a repeat. A question
// from an earlier life of the run is put again too, since a rule must not overrule its answer.
func (c *call) approveIfNeeded(ctx context.Context, action Action) error {
	required := action == Ask || c.resumed.Asked
	doubt, lasting := c.doubt()
	if !required && doubt == "" {
		return nil
	}
	q := c.question()
	if doubt != "" {
		tool, earlier := c.target.id, c.session.Earlier
		q.Reason, q.Reconsider = doubt, func() (string, bool) {
			if lasting || earlier.Has(tool) {
				return doubt, true
			}
			return "", required
		}
	}
	return c.approve(ctx, q)
}

func (c *call) approve(ctx context.Context, q Question) error {
	q.Step = c.questions
	answer, err := c.session.Approver.Ask(ctx, q, c.from.Park)
	if answer.Needless {
		return err
	}
	c.questions++
	c.asked, c.record.Decision, c.record.DecidedBy = true, "approved", answer.By
	if err != nil {
		c.record.Decision = "denied"
	} else if q.Reason != "" {
		c.warn("it may repeat an earlier run's write, and was approved by " + answer.By)
	}
	return err
}

// prepareAgain follows a source that was changed while the call waited, unless that changes the request.
func (c *call) prepareAgain(now target) error {
	again := &call{session: c.session, from: c.from, record: c.record, target: now}
	err := again.prepare()
	if err == nil {
		again.setIdempotencyKey()
	}
	if err != nil || !again.question().SameRequest(c.question()) {
		return sources.Errorf(sources.DeniedError, "%s was not sent: its source has changed, so the request is no longer the one that was approved. Run the script again", c.target.id)
	}
	c.target, c.prepared = now, again.prepared
	return nil
}
