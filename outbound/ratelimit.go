package outbound

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// limitMessage matches a 403 body that reports a rate limit, and not one that merely mentions rate limits.
	limitMessage = regexp.MustCompile(`(?i)rate.?limit(ed|[\w ]*(exceeded|reached))|exceeded[\w ]*rate.?limit|too many requests`)
	// quotaField matches one quota of the header RateLimit, in both forms that its drafts have had.
	quotaField = regexp.MustCompile(`\b(?:r|remaining)=0\b[^"]*?\b(?:t|reset)=(\d+)|\b(?:t|reset)=(\d+)[^"]*?\b(?:r|remaining)=0\b`)
)

// RateLimit reports whether the response refuses a request because of a rate limit.
// Whether it does or not, wait is how long it asks the caller to stay away, or 0 if it doesn't say.
func (r *Response) RateLimit() (wait time.Duration, limited bool) {
	wait = r.until(r.Header.Get("Retry-After"))
	if r.Status != http.StatusTooManyRequests && r.Status != http.StatusForbidden {
		return wait, false
	}
	const maxSearched = 4 << 10
	body := r.Body[:min(len(r.Body), maxSearched)]
	reset, exhausted := r.quotaReset()
	if r.Status == http.StatusForbidden && !exhausted && r.Header.Get("Retry-After") == "" && !limitMessage.Match(body) {
		return 0, false
	}
	wait = max(wait, reset)
	if wait == 0 && r.Header.Get("Retry-After") == "" && strings.Contains(string(body), "secondary rate limit") {
		wait = time.Minute // GitHub's documented minimum when it names no time
	}
	return wait, true
}

// quotaReset reads headers such as X-RateLimit-Remaining and X-RateLimit-Reset. An API may report
// several quotas, so it returns the latest reset among those that aren't known to have requests left.
func (r *Response) quotaReset() (reset time.Duration, exhausted bool) {
	for name := range r.Header {
		name = strings.ToLower(name)
		switch value := r.Header.Get(name); {
		case !strings.Contains(strings.ReplaceAll(name, "-", ""), "ratelimit"):
		case strings.Contains(name, "remaining"):
			exhausted = exhausted || value == "0"
		case strings.Contains(name, "reset"):
			left := r.Header.Get(strings.Replace(strings.TrimSuffix(name, "-after"), "reset", "remaining", 1))
			if n, _ := strconv.ParseFloat(left, 64); n < 1 {
				reset = max(reset, r.until(value))
			}
		}
	}
	for _, quota := range quotaField.FindAllStringSubmatch(strings.Join(r.Header.Values("RateLimit"), ","), -1) {
		reset, exhausted = max(reset, r.until(quota[1]+quota[2])), true
	}
	return reset, exhausted
}

// until reads seconds, a duration such as "6m0s", a date, or a Unix time in seconds or milliseconds.
// It measures a date against the server's own clock, which may differ from ours.
func (r *Response) until(value string) time.Duration {
	if value == "" {
		return 0
	}
	const unixSeconds, unixMilliseconds, maxWait = 1e9, 1e12, 365 * 24 * time.Hour
	now, err := http.ParseTime(r.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	wait, _ := time.ParseDuration(value)
	switch n, _ := strconv.ParseFloat(value, 64); {
	case n >= unixMilliseconds:
		wait = time.UnixMilli(int64(min(n, 1e15))).Sub(now)
	case n >= unixSeconds:
		wait = time.UnixMilli(int64(n * 1000)).Sub(now)
	case n > 0:
		wait = time.Duration(n * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		wait = at.Sub(now)
	} else if at, err := time.Parse(time.RFC3339, value); err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), maxWait)
}
