package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/dotcall/dotcall/outbound/flow"
)

// retry repeats a request while that is both safe and likely to help.
func (c *Client) retry(ctx context.Context, req Request, authorize bool, timer *flow.Timer) (*Response, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	call, renewable, attempts := flow.From(ctx), authorize, c.Limits.OrDefault().Attempts
	if err := call.AwaitPace(ctx); err != nil {
		return nil, &NetworkError{Origin: Origin(req.URL), Err: err}
	}
	for left := attempts - 1; ; left-- {
		resp, sent, err := c.attempt(ctx, req, authorize)
		wait, excused := notePace(call, resp)
		if excused && attempts > 1 {
			left++
		}
		if err == nil && renewable && c.renewed(resp.Status, sent) && req.Safe {
			renewable = false
			continue
		}
		if left <= 0 || !worthRepeating(req, resp, err) {
			return resp, err
		}
		pause := wait
		if !excused { // or else the pace decides, and keeps the call's place in the queue
			pause = max(pause, pauses.NextBackOff())
		}
		if deadline, ok := ctx.Deadline(); timer.Remaining() < pause || ok && time.Until(deadline) < pause {
			return resp, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return resp, err
		}
		if call.AwaitPace(ctx) != nil {
			return resp, err
		}
	}
}

// notePace tells a call's pace of its answer, if it got one, and returns the wait that this asks for.
func notePace(call *flow.Call, resp *Response) (wait time.Duration, excused bool) {
	if resp == nil {
		return 0, false
	}
	wait, limited := resp.RateLimit()
	if limited {
		return wait, call.Refused(wait)
	}
	call.Accepted()
	return wait, false
}

func worthRepeating(req Request, resp *Response, err error) bool {
	if err == nil {
		switch resp.Status {
		case http.StatusRequestTimeout, http.StatusInternalServerError,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return req.Safe
		}
		_, limited := resp.RateLimit()
		return limited && req.Safe
	}
	failure, ok := err.(*NetworkError) //nolint:errorlint // one inside an Authorizer's error is about another request
	return ok && (req.Safe || !failure.MayHaveArrived) && !permanent(err)
}

func permanent(err error) bool {
	_, blocked := errors.AsType[*BlockedError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	return blocked || untrusted || isDNS && dns.IsNotFound || errors.Is(err, errRedirectLoop) || errors.Is(err, errEncoding)
}
