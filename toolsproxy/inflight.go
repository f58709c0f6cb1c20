package toolsproxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// lastCheck keeps a write from leaving long after the journal stored it. If a process
// stalls in between, others close its run, and the caller may since have repeated the write.
func (c *call) lastCheck(ctx context.Context, journalled time.Time) func() error {
	const fresh = time.Second // well within the time after which a silent process counts as dead
	return func() error {
		stale := max(time.Since(journalled), time.Since(journalled.Round(0))) > fresh // only the wall clock counts a machine's sleep
		if !stale || c.session.StillOpen == nil || ctx.Err() != nil {                 // a source's session may keep ctx after the call
			return nil
		}
		return c.session.StillOpen(ctx)
	}
}

// outlastScript lets a write finish after its script has failed, so that its outcome is known. Cancelling
// the run still stops it at once, and the run's time limit after a moment, since both ask for an end.
func (c *call) outlastScript(ctx context.Context) (context.Context, func()) {
	graced, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		var limit <-chan time.Time
		if c.from.TimedOut() {
			limit = time.After(time.Second)
		}
		select {
		case <-c.session.Cancelled:
		case <-graced.Done():
		case <-limit:
		}
		cancel(context.Cause(ctx))
	})
	return graced, func() { stop(); cancel(nil) }
}

// Request, Progress and Ask make a call the [sources.Observer] of its own request.

func (c *call) Request() error {
	err := c.session.countRequest()
	if err == nil {
		c.furtherPages.Add(1)
	}
	return err
}

func (c *call) Progress(message string) {
	c.session.Journal.Progress(c.target.id + ": " + c.session.maskText(message))
}

func (c *call) Ask(ctx context.Context, message string, schema json.RawMessage) (json.RawMessage, error) {
	q := c.question()
	q.Form = c.session.vault.MaskJSON(schema)
	return c.askForUpstream(ctx, q, message)
}

// AskToOpen makes a call a [sources.LinkAsker].
func (c *call) AskToOpen(ctx context.Context, message, link string) error {
	page, err := url.Parse(link)
	if err != nil || page.Scheme != "http" && page.Scheme != "https" {
		return errors.New("the link is not an http or https URL")
	}
	if c.session.maskText(link) != link {
		const held = "the server's link holds a secret, so it was not shown"
		c.Progress(held)
		return errors.New(held)
	}
	q := c.question()
	q.Link = link
	q.Reason = fmt.Sprintf("The page is on %s. The link comes from the source %s, and dotcall hasn't checked it.", page.Hostname(), c.target.namespace)
	if strings.Contains(strings.ToLower(page.Hostname()), "xn--") {
		q.Reason += " The host's name has letters that may imitate others."
	}
	_, err = c.askForUpstream(ctx, q, message)
	return err
}

func (c *call) askForUpstream(ctx context.Context, q Question, message string) (json.RawMessage, error) {
	q.Action = c.session.maskText(message)
	if len(q.Form) == 0 {
		q.Form = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	ctx, stop := c.whileScriptRuns(ctx)
	defer stop()
	defer c.meter.Pause()()
	c.flow.Shrink()
	answer, err := c.session.Approver.Ask(ctx, q, c.from.Park)
	return answer.Form, err
}

// whileScriptRuns keeps a write that outlasts its script from waiting for a person too.
func (c *call) whileScriptRuns(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.script, func() { cancel(context.Cause(c.script)) })
	return ctx, func() { stop(); cancel(nil) }
}

// consent lets a built-in tool ask again, about what it finds on its way.
func (c *call) consent() Consent {
	if !c.asked {
		return Consent{Carry: c.carry}
	}
	return Consent{Carry: c.carry, By: c.record.DecidedBy, Confirm: func(ctx context.Context, action string, origins []string) error {
		q := c.question()
		q.Action, q.Origins, q.ByOther = action, origins, c.byOther
		ctx, stop := c.whileScriptRuns(ctx)
		defer stop()
		defer c.meter.Pause()()
		if _, err := c.approve(ctx, q); err != nil {
			return err
		}
		v, err := c.lookAgain(ctx)
		if err != nil {
			return err
		}
		return c.judge(ctx, v)
	}}
}

func (c *call) carry(ctx context.Context, namespaces []string, sensitive bool) error {
	if sensitive {
		c.markSensitive()
	}
	c.record.Carried = slices.DeleteFunc(namespaces, func(namespace string) bool { return namespace == builtinNamespace })
	return c.session.noteSources(ctx, c.record.Carried...)
}
