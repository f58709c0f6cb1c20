package runs

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/toolsproxy"
)

// This file keeps what a sensitive tool was given, and what it answered, out of the readable journal.
// Either can be in a script's code, logs and result too, so those are sealed for the whole run.

const (
	hiddenValue = `"(sensitive)"`
	hiddenRun   = "the run called a sensitive tool, so the journal doesn't show its code, logs, result or error"
)

// markSensitive comes before the run's first sensitive call is judged.
func (c *recorder) markSensitive() {
	c.mu.Lock()
	already := c.summary.Sensitive
	c.summary.Sensitive = true
	c.mu.Unlock()
	if !already {
		c.overwriteRow()
	}
}

func hideURL(url string) string {
	origin, err := outbound.ParseOrigin(url)
	if err != nil {
		return ""
	}
	return origin + "/…"
}

func hideCall(call toolsproxy.CallRecord) toolsproxy.CallRecord {
	call.Arguments, call.Options, call.URL, call.Warnings = json.RawMessage(hiddenValue), nil, hideURL(call.URL), nil
	if name, _, found := strings.Cut(call.Error, ": "); found && strings.HasSuffix(name, "Error") && !strings.Contains(name, " ") {
		call.Error = name + ": (sensitive)"
	} else if call.Error != "" {
		call.Error = "(sensitive)"
	}
	return call
}

// plainName keeps an error's name unless the script may have put data in it.
func plainName(name string) string {
	if plain, _ := regexp.MatchString(`^[A-Z][A-Za-z]{0,14}Error$`, name); plain { // the pattern is valid
		return name
	}
	return "Error"
}

func seal[T any](ctx context.Context, m *Manager, name string, value T) (string, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	sealed, err := m.opts.Vault.Wrap(ctx, name, plain)
	return base64.StdEncoding.EncodeToString(sealed), err
}

func unseal[T any](ctx context.Context, m *Manager, name, text string, into *T) error {
	sealed, err := base64.StdEncoding.DecodeString(text)
	if err == nil {
		sealed, err = m.opts.Vault.Unwrap(ctx, name, sealed)
	}
	if err != nil {
		return fmt.Errorf("%s is sensitive, and can't be read here: %w", name, err)
	}
	return json.Unmarshal(sealed, into)
}

// privateRun is the sealed part of a record.
type privateRun struct {
	Code  string         `json:"code"`
	Input string         `json:"input,omitempty"`
	Reply *Run           `json:"reply"`
	Whole *sandbox.Value `json:"whole,omitempty"`
}

// hide returns a record as it is stored. Without a key, the private part of a sensitive one is lost.
func (m *Manager) hide(record Record) Record {
	if !record.Sensitive {
		return record
	}
	ctx, cancel := detached(context.Background())
	defer cancel()
	shown := &Run{Status: record.Reply.Status, RunID: record.ID, Warnings: []string{hiddenRun}}
	if failure := record.Reply.Error; failure != nil {
		shown.Error = &Failure{Name: plainName(failure.Name), Message: "(sensitive)", Line: failure.Line}
	}
	var err error
	if record.Sealed, err = seal(ctx, m, "the reply of "+record.ID, privateRun{record.Code, record.Input, record.Reply, record.Whole}); err != nil {
		shown.Warnings = append(shown.Warnings, "they were not kept at all: "+err.Error())
	}
	if record.Error != "" {
		record.Error = plainName(record.Error)
	}
	record.Code, record.Input, record.Excerpt, record.Reply, record.Whole = "", "", "(sensitive)", shown, nil
	return record
}

// reveal undoes hide, for the run's caller or its next life.
func (m *Manager) reveal(ctx context.Context, record *Record) error {
	if record.Sealed == "" {
		return nil
	}
	var private privateRun
	if err := unseal(ctx, m, "the reply of "+record.ID, record.Sealed, &private); err != nil {
		return err
	}
	record.Code, record.Input, record.Reply, record.Whole, record.Sealed = private.Code, private.Input, private.Reply, private.Whole, ""
	return nil
}

// hideQuestions returns approvals as they are stored. It fails without a key, since nobody could see what they approve.
func (m *Manager) hideQuestions(ctx context.Context, approvals []Approval) (_ []Approval, err error) {
	for i, a := range approvals {
		if !a.Sensitive {
			continue
		}
		if approvals[i].Sealed, err = seal(ctx, m, a.ID, a.Question); err != nil {
			return nil, fmt.Errorf("the tool is sensitive, and there is no key to seal its question with: %w", err)
		}
		approvals[i].Question = toolsproxy.Question{
			Seq: a.Seq, Step: a.Step, Tool: a.Tool, Method: a.Method, URL: hideURL(a.URL), Write: a.Write, Sensitive: true, Arguments: json.RawMessage(hiddenValue),
		}
	}
	return approvals, nil
}

func (m *Manager) revealQuestion(ctx context.Context, a *Approval) error {
	if a.Sealed == "" {
		return nil
	}
	var q toolsproxy.Question
	if err := unseal(ctx, m, a.ID, a.Sealed, &q); err != nil {
		return err
	}
	a.Question, a.Sealed = q, ""
	return nil
}

// approvalsOf is [Store.Approvals], with each question as it was asked.
func (m *Manager) approvalsOf(ctx context.Context, runID string) ([]Approval, error) {
	approvals, err := m.opts.Store.Approvals(ctx, runID)
	for i := range approvals {
		if err == nil {
			err = m.revealQuestion(ctx, &approvals[i])
		}
	}
	return approvals, err
}
