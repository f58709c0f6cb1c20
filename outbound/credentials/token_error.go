package credentials

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/dotcall/dotcall/outbound"
)

// A refusal is a token endpoint's no, as opposed to its silence.
type refusal struct{ code, reason string }

func (r *refusal) Error() string { return r.Unwrap().Error() }
func (r *refusal) Unwrap() error {
	return errorf("%s. A person can check the client's id, secret and scopes", r.reason)
}

// isOfGrant reports whether the server knew the client, and objects only to what it brought.
func (r *refusal) isOfGrant() bool {
	return slices.Contains([]string{"invalid_grant", "authorization_pending", "slow_down", "expired_token"}, r.code)
}

// An outage is a token that couldn't be had just now. Its text says nothing of what was sent, since the
// token endpoint may have had its request. It unwraps to a NetworkError about the call that was waiting.
type outage struct {
	origin, what string
	cause        error
}

func (o *outage) Error() string { return "getting an OAuth token: " + o.what + ". Try again later" }
func (o *outage) Unwrap() error {
	return &outbound.NetworkError{Origin: o.origin, Err: cmp.Or(o.cause, errors.New(o.what))}
}

// transportError returns nil unless err is from an [outbound.Client].
func transportError(origin string, err error) error {
	if blocked, ok := errors.AsType[*outbound.BlockedError](err); ok {
		return fmt.Errorf("getting an OAuth token: %w", blocked)
	}
	if failure, ok := errors.AsType[*outbound.NetworkError](err); ok {
		return &outage{failure.Origin, fmt.Sprintf("no answer from %s: %v", failure.Origin, failure.Err), failure.Err}
	}
	if _, ok := errors.AsType[*outbound.LimitError](err); ok {
		return &outage{origin: origin, what: "the answer from " + origin + " was too slow or too large"}
	}
	return nil
}

// tokenError tells a refusal from an outage. It quotes only the error fields, since the rest of an answer may hold tokens.
func (v *Vault) tokenError(origin string, err error) error {
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	if err := transportError(origin, err); err != nil {
		return err
	}
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return &outage{origin: origin, what: origin + " answered with no access token"}
	}
	status, said := answer.Response.StatusCode, v.quote(answer.ErrorCode, answer.ErrorDescription)
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout ||
		answer.ErrorCode == "temporarily_unavailable" || answer.ErrorCode == "server_error" {
		return &outage{origin: origin, what: fmt.Sprintf("%s failed (status %d, %s)", origin, status, said)}
	}
	return &refusal{answer.ErrorCode, fmt.Sprintf("%s refused to issue a token (status %d, %s)", origin, status, said)}
}

// quote makes an OAuth server's error safe to show.
func (v *Vault) quote(code, description string) string {
	text := strings.Trim(code+": "+description, ": ")
	return fmt.Sprintf("%.300q", v.Mask([]byte(cmp.Or(text, "no reason given"))))
}
