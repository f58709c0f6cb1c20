package outbound

import "fmt"

// A BlockedError reports a request that the address guard or a redirect rule refused.
type BlockedError struct {
	Origin string
	Reason string
}

func (e *BlockedError) Error() string {
	return fmt.Sprintf("refused to reach %s: %s", e.Origin, e.Reason)
}

// A NetworkError reports a request that got no usable answer.
type NetworkError struct {
	Origin         string
	MayHaveArrived bool
	Err            error
}

func (e *NetworkError) Error() string {
	return fmt.Sprintf("no answer from %s: %v. %s", e.Origin, e.Err, arrival(e.MayHaveArrived))
}

func (e *NetworkError) Unwrap() error { return e.Err }

// A LimitError reports a response that was too slow or too large.
type LimitError struct {
	Limit          string // "upstream-time", "response" or "document", as in the flag --limit-NAME
	Message        string
	MayHaveArrived bool
}

func (e *LimitError) Error() string { return e.Message }

func arrival(mayHaveArrived bool) string {
	if mayHaveArrived {
		return "The request may have arrived: check before you repeat a write."
	}
	return "The request was not sent, so it is safe to try again."
}
