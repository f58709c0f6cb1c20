package toolsproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/outbound/credentials"
	"github.com/dotcall/dotcall/sandbox"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/toolsproxy/internal/carried"
)

// finish completes a call's record, and masks secrets in all that goes back to the script.
func (c *call) finish(ctx context.Context, result *sources.Result, err error) (sandbox.Value, error) {
	r, sent, s := &c.record, !c.sentAt.IsZero(), c.session
	if c.resumed.InFlight == nil {
		r.Waited = time.Since(r.Started)
	}
	if sent {
		r.Waited, r.Took = c.sentAt.Sub(r.Started), time.Since(c.sentAt)
	}
	if err != nil {
		failure := Classify(err)
		if first := c.resumed.InFlight; first != nil { // the first try is what counts
			failure = c.lostInFlight(failure)
			*r, err = *first, failure
		}
		thrown := c.thrown(failure, err)
		r.Status, r.Bytes, r.Error = failure.Status, len(failure.Body), thrown.Name+": "+thrown.Message
		if sent {
			r.Outcome = c.outcomeOf(ctx, failure)
		}
		c.noteRequests(failure)
		if r.Write && r.Outcome != Skipped {
			r.Answer = &carried.Answer{Error: thrown}
		}
		return sandbox.Value{}, thrown
	}
	if sent {
		r.Outcome, r.Status = Done, result.Status
	}
	if result.Refusal != "" {
		r.Outcome, r.Error = Failed, s.maskText(result.Refusal)
		c.warn("the API answered with a success status, but its body says that it refused: " + result.Refusal)
	}
	c.noteRequests(nil)
	c.warn(result.Warnings...)
	value := sandbox.Value{JSON: c.masked(result.JSON, s.vault.MaskJSON), StandIn: c.isStandIn, Program: c.program}
	if result.Masked {
		c.noteMask()
	}
	r.Bytes = int(sizeOf(result))
	for _, blob := range result.Blobs {
		value.Blobs = append(value.Blobs, sandbox.Blob{
			Path: blob.Path, Type: s.maskText(blob.Type), Name: s.maskText(blob.Name), Data: c.masked(blob.Data, s.vault.Mask),
		})
	}
	if r.Write && r.Outcome != Skipped {
		r.Answer = &carried.Answer{Value: value}
	}
	c.learn(value)
	return value, nil
}

func sizeOf(result *sources.Result) int64 {
	size := len(result.JSON)
	for _, blob := range result.Blobs {
		size += len(blob.Data)
	}
	return int64(size)
}

// masked applies a mask to what the script is about to get, and notes whether that changed it.
func (c *call) masked(data []byte, mask func([]byte) []byte) []byte {
	out := mask(data)
	if !bytes.Equal(out, data) {
		c.noteMask()
	}
	return out
}

func (c *call) noteMask() {
	const warning = "the answer held a credential, which reads as " + credentials.Marker
	c.session.sawMask.Store(true)
	if !slices.Contains(c.record.Warnings, warning) {
		c.warn(warning)
	}
}

func (c *call) warn(warnings ...string) {
	for _, warning := range warnings {
		c.record.Warnings = append(c.record.Warnings, c.session.maskText(warning))
	}
}

func (c *call) outcomeOf(ctx context.Context, failure *sources.Error) Outcome {
	switch {
	case failure.MayHaveArrived, ctx.Err() != nil && failure.Name == sources.InterruptedError:
		return Unknown
	case c.record.Write && c.record.Method != "" && failure.Status >= http.StatusInternalServerError:
		return Unknown // the API, or a gateway before it, may have failed after the write was carried out
	}
	return Failed
}

// Classify gives any error of dotcall's the name and fields that a script sees.
func Classify(err error) *sources.Error {
	if failure, ok := errors.AsType[*sources.Error](err); ok {
		return failure
	}
	failure := &sources.Error{Name: "Error", Message: err.Error()}
	network, isNetwork := errors.AsType[*outbound.NetworkError](err)
	if isNetwork {
		failure.Name, failure.MayHaveArrived = sources.NetworkError, network.MayHaveArrived
	}
	if limit, ok := errors.AsType[*outbound.LimitError](err); ok {
		failure.Name, failure.Limit, failure.MayHaveArrived = sources.LimitError, limit.Limit, limit.MayHaveArrived
	} else if blocked, ok := errors.AsType[*outbound.BlockedError](err); ok {
		failure.Name, failure.Message = sources.DeniedError, blocked.Error()
		if failure.MayHaveArrived {
			failure.Message = "a redirect was not followed: " + failure.Message
		}
	} else if auth, ok := errors.AsType[*credentials.Error](err); ok {
		failure.Name, failure.Message = sources.AuthError, auth.Message
	} else if thrown, ok := errors.AsType[*sandbox.Error](err); ok && !isNetwork {
		failure.Name, failure.Message = sources.ErrorName(thrown.Name), thrown.Message
		_ = json.Unmarshal(thrown.Fields, failure) // a script's own error may have any fields, or none
	} else if errors.Is(err, ErrForbidden) {
		failure.Name = sources.DeniedError
	} else if errors.Is(err, context.Canceled) && !isNetwork {
		failure.Name = sources.InterruptedError
	}
	return failure
}

func (c *call) thrown(failure *sources.Error, cause error) *sandbox.Error {
	vault, message := c.session.vault, c.session.Wording.AddSteps(failure.Message, cause)
	thrown := &sandbox.Error{Name: string(failure.Name), Message: string(c.masked([]byte(message), vault.Mask))}
	if fields, err := json.Marshal(failure); err == nil {
		thrown.Fields = c.masked(fields, vault.MaskJSON)
	}
	return thrown
}

func (s *Session) maskText(text string) string { return string(s.vault.Mask([]byte(text))) }
