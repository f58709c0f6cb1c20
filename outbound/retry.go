package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// retry repeats a request while that is both safe and likely to help.
func (c *Client) retry(ctx context.Context, req Request, authorize bool) (*Response, error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	renewable := authorize
	for left := c.Limits.OrDefault().Attempts - 1; ; left-- {
		resp, sent, err := c.attempt(ctx, req, authorize)
		if err == nil && renewable && c.renewed(resp.Status, sent) && req.Safe {
			renewable = false
			continue
		}
		if left <= 0 || !worthRepeating(req, resp, err) {
			return resp, err
		}
		pause := pauses.NextBackOff()
		if resp != nil {
			pause = max(pause, retryAfter(resp.Header))
		}
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < pause {
			return resp, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return resp, err
		}
	}
}

func worthRepeating(req Request, resp *Response, err error) bool {
	if err == nil {
		switch resp.Status {
		case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return req.Safe
		}
		return false
	}
	failure, ok := err.(*NetworkError) //nolint:errorlint // one inside an Authorizer's error is about another request
	return ok && (req.Safe || !failure.MayHaveArrived) && !permanent(err)
}

func permanent(err error) bool {
	_, blocked := errors.AsType[*BlockedError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	return blocked || untrusted || isDNS && dns.IsNotFound || errors.Is(err, errRedirectLoop)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
