package mcp

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/dotcall/dotcall/outbound"
	"github.com/dotcall/dotcall/sources"
	"github.com/dotcall/dotcall/sources/internal/exchange"
)

// A failure is an error with what is needed to decide whether to try again.
type failure struct {
	err       error
	transient bool          // another attempt may go better
	wait      time.Duration // the pause that the server asked for
	limited   bool          // a rate limit refused it
	stale     bool          // the session is over, and a new one may work at once
	arrived   bool          // a tool call may have taken effect
	tryOlder  bool          // the server may speak the older SSE transport
	status    int           // the HTTP status, if that is what went wrong
	wire      *rpcError     // the JSON-RPC error, if the server sent one
}

// code is that of the JSON-RPC error, or 0.
func (f *failure) code() int64 {
	if f.wire == nil {
		return 0
	}
	return f.wire.Code
}

func (f *failure) Error() string { return f.err.Error() }

func (f *failure) Unwrap() error { return f.err }

func failf(name sources.ErrorName, format string, args ...any) *failure {
	return &failure{err: sources.Errorf(name, format, args...)}
}

// transportFailure classifies an error from an outbound.Client.
func transportFailure(err error) *failure {
	switch err := err.(type) { //nolint:errorlint // one inside an Authorizer's error is about another request
	case *outbound.NetworkError:
		_, blocked := errors.AsType[*outbound.BlockedError](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		dns, isDNS := errors.AsType[*net.DNSError](err)
		permanent := blocked || untrusted || isDNS && dns.IsNotFound
		return &failure{err: err, transient: !permanent, arrived: err.MayHaveArrived}
	case *outbound.LimitError:
		return &failure{err: err, arrived: err.MayHaveArrived}
	}
	return &failure{err: err}
}

func (r *remote) bodyFailure(err error) *failure {
	if _, tooLarge := errors.AsType[*outbound.LimitError](err); !tooLarge {
		err = &outbound.NetworkError{Origin: r.origin, MayHaveArrived: true, Err: fmt.Errorf("reading the response: %w", err)}
	}
	return transportFailure(err)
}

func (r *remote) notMCPFailure(resp *http.Response, body []byte) *failure {
	found := "an empty body"
	if len(body) > 0 {
		found = fmt.Sprintf("%d bytes of %q", len(body), exchange.MediaType(resp.Header.Get("Content-Type")))
	}
	fail := failf(sources.SourceError, "%s answered %d with %s, which is no MCP response. Check that the URL is an MCP endpoint, which often ends in /mcp",
		r.origin, resp.StatusCode, found)
	fail.transient, fail.arrived = true, true
	return fail
}

func isTransient(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func (r *remote) statusFailure(req *http.Request, resp *http.Response, body []byte) *failure {
	status := resp.StatusCode
	response := &outbound.Response{Status: status, Header: resp.Header, Body: body}
	namespace, sent := r.server.config.Namespace, outbound.Request{Method: req.Method, URL: r.server.url, Safe: true}
	wait, limited := response.RateLimit()
	fail := &failure{err: exchange.Failure(namespace, sent, response), status: status, transient: limited || isTransient(status), wait: wait, limited: limited, arrived: status/100 != 4}
	inSession := req.Header.Get("Mcp-Session-Id") != "" || r.legacy && req.Method == http.MethodPost
	answer, isMessage := parseMessage(body)
	switch {
	case status == http.StatusUnauthorized,
		status == http.StatusForbidden && strings.Contains(resp.Header.Get("WWW-Authenticate"), "insufficient_scope"):
		fail.err = r.authFailure(req.Context(), sent, response)
	case inSession && isLostSession(status, body):
		fail.stale = true
	case isMessage && answer.Error != nil && (status == http.StatusBadRequest || status == http.StatusNotFound):
		fail.err = rpcFailure(answer.Error).err
	}
	if isMessage {
		fail.wire = answer.Error
	}
	fail.tryOlder = status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusMethodNotAllowed
	return fail
}

// isLostSession knows the protocol's 404, and the 400 that many servers send in its place.
func isLostSession(status int, body []byte) bool {
	if answer, ok := parseMessage(body); ok && answer.Error != nil && answer.Error.Code == jsonrpc.CodeInvalidParams {
		return false
	}
	body = bytes.ToLower(body)
	return status == http.StatusNotFound || status == http.StatusGone ||
		status == http.StatusBadRequest && (bytes.Contains(body, []byte("session")) || bytes.Contains(body, []byte("not initialized")))
}

// rpcFailure is a JSON-RPC error. Only an internal error and a parse error are worth another attempt.
func rpcFailure(wire *rpcError) *failure {
	err := sources.Errorf(sources.ToolError, "the MCP server refused the request: %s (code %d)", wire.Message, wire.Code)
	if wire.Code == jsonrpc.CodeInvalidParams {
		err.Message += ". Compare the arguments with the tool's types"
	}
	err.Details = encode(wire)
	return &failure{err: err, wire: wire, arrived: true, transient: wire.Code == jsonrpc.CodeInternalError || wire.Code == jsonrpc.CodeParseError}
}

// toError returns the error for the caller. It says whether a write may have taken
// effect in any attempt, which the last attempt's error can't know.
func (f *failure) toError(write bool) error {
	const mayHaveActed = "The call may have taken effect: check before you repeat it."
	switch err := f.err.(type) { //nolint:errorlint // as in transportFailure
	case *outbound.NetworkError:
		return &outbound.NetworkError{Origin: err.Origin, MayHaveArrived: f.arrived, Err: err.Err}
	case *outbound.LimitError:
		return &outbound.LimitError{Limit: err.Limit, Message: err.Message, MayHaveArrived: f.arrived}
	case *outbound.BlockedError:
		if write && f.arrived { // an earlier attempt got through
			denied := sources.Errorf(sources.DeniedError, "%v. %s", err, mayHaveActed)
			denied.Hint, denied.MayHaveArrived = err.Hint, true
			return denied
		}
	case *sources.Error:
		own := *err // callers that shared a failed start share its error
		own.MayHaveArrived = write && f.arrived && err.Name != sources.ToolError
		if own.MayHaveArrived {
			own.Message = strings.TrimSuffix(strings.TrimSpace(strings.TrimSuffix(own.Message, ": try again later.")), ".") + ". " + mayHaveActed
		}
		return &own
	}
	return f.err
}
