package toolsproxy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
	"github.com/dotcall/dotcall/toolsproxy/internal/ledger"
)

// This file keeps a write from being made twice: by a run that continues
// another, or by a run whose process stopped while the write was in flight.

// resendWithin is well inside the time for which APIs remember an idempotency key, which is a day for most.
const resendWithin = time.Hour

// digest identifies the call among writes. It is empty if the arguments can't be read.
func (c *call) digest() string {
	args, argsErr := parseObject(c.from.Args, "")
	options, optionsErr := parseObject(c.from.Options, "")
	if argsErr != nil || optionsErr != nil {
		return ""
	}
	var origins []string
	if c.target.entry != nil {
		origins = c.target.entry.Origins
	}
	options.Members = slices.DeleteFunc(options.Members, func(m sources.Member) bool { return m.Name == "validate" })
	return ledger.Digest(c.target.id, origins, args, options)
}

// matchEarlier takes the write that this call repeats, if any, from the ledger.
func (c *call) matchEarlier() {
	if c.resumed.InFlight != nil || !c.session.Earlier.Has(c.target.id) {
		return
	}
	if digest := c.digest(); digest != "" {
		c.earlier = c.session.Earlier.Take(c.target.id, digest)
	}
}

// reuse answers from the record. The journal has that first, since a later life of the run must know which writes are matched.
func (c *call) reuse(ctx context.Context) (*sources.Result, error) {
	r, answer := c.record, c.earlier.Answer
	r.Write, r.Outcome, r.Status, r.Decision, r.DecidedBy, r.Repeats = true, Done, c.earlier.Status, Reused, "", c.earlier.ID()
	r.Answer = &carried.Answer{Value: *answer}
	if err := c.session.Journal.Intend(ctx, r); err != nil {
		return nil, sources.Errorf(sources.DeniedError, "%s was not answered from the record, because that couldn't be written to the journal: %v. Try again shortly", c.target.id, err)
	}
	c.record = r
	result := &sources.Result{JSON: answer.JSON, Masked: bytes.Contains(answer.JSON, []byte(credentials.Marker))}
	for _, blob := range answer.Blobs {
		result.Blobs = append(result.Blobs, sources.Blob(blob))
	}
	return result, nil
}

// releaseEarlier gives the ledger its write back, unless this call took its place.
func (c *call) releaseEarlier() {
	if c.earlier != nil && c.record.Outcome != Done && c.record.Outcome != Unknown {
		c.session.Earlier.PutBack(c.earlier)
	}
}

// doubt says why the write may be a repeat, which makes it ask whatever policy says. Unless that
// is lasting, it ends once the script has matched all of the tool's earlier writes.
func (c *call) doubt() (reason string, lasting bool) {
	if !c.record.Write || c.resumed.InFlight != nil {
		return "", false
	}
	switch e, aside := c.earlier, c.session.Earlier.Aside(c.record.Digest); {
	case e != nil && e.Done:
		return fmt.Sprintf("%s has made this very write (call %d), but its answer was not kept. Approving makes it a second time.", e.RunID, e.Seq), true
	case e != nil:
		return fmt.Sprintf("%s sent this very write (call %d), and it may have taken effect. Check before you approve.", e.RunID, e.Seq), true
	case aside != nil:
		return fmt.Sprintf("%s continued the same run, and has sent this very write. To reuse its answer, continue that run instead.", aside.RunID), true
	case c.session.Earlier.Has(c.target.id):
		return "The run that this one continues made other writes with this tool, which this script hasn't matched. Check that this isn't one of them with a detail changed, such as a time.", false
	}
	return "", false
}

// setIdempotencyKey gives a write the key that it had before, or else one that is the same in every life of its run.
func (c *call) setIdempotencyKey() {
	if c.prepared.SetIdempotencyKey == nil || !c.record.Write {
		return
	}
	if c.earlier != nil && !c.earlier.Done {
		c.record.IdempotencyKey = c.earlier.IdempotencyKey
	}
	if c.record.IdempotencyKey == "" {
		b := sha256.Sum256(fmt.Append(nil, c.session.RunID, "/", c.from.Seq))
		b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // many APIs want a version 4 UUID
		c.record.IdempotencyKey = fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
	}
	c.prepared.SetIdempotencyKey(c.record.IdempotencyKey)
}

// mayResend reports whether a write that was in flight can do no harm by going again.
// A built-in tool that asked a further question was waiting for it, or finds its own change and is refused.
func (c *call) mayResend() bool {
	sent := c.resumed.InFlight
	return sent.IdempotencyKey != "" && time.Since(sent.Started.Add(sent.Waited)) < resendWithin ||
		strings.HasPrefix(sent.Tool, builtinNamespace+".") && c.resumed.AskedAgain
}

// checkResend refuses to send a write again unless it is the same write, with the same key.
func (c *call) checkResend() error {
	sent := c.resumed.InFlight
	if sent != nil && (sent.Digest != c.record.Digest || sent.IdempotencyKey != "" && c.prepared.SetIdempotencyKey == nil) {
		return sources.Errorf(sources.DeniedError, "its source has changed")
	}
	return nil
}

// errLostInFlight stands for a write that is not tried again.
var errLostInFlight = sources.Errorf(sources.NetworkError, "")

// lostInFlight is the error for a write that was in flight, unless sending it again succeeds.
func (c *call) lostInFlight(cause *sources.Error) *sources.Error {
	failure := sources.Errorf(sources.NetworkError, "%s was under way when dotcall stopped, so it may have arrived. ", c.from.ID)
	if errors.Is(cause, errLostInFlight) {
		failure.Message += "It was not sent again: check before you repeat it"
	} else {
		failure.Message += "Check before you repeat it. Trying it again failed: " + cause.Message
	}
	failure.MayHaveArrived = true
	return failure
}
