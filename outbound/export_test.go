package outbound

import (
	"context"
	"net"
	"net/netip"
)

// NewFetcherOn is NewFetcher with a test's own resolver and dialer.
func NewFetcherOn(opts FetcherOptions,
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error),
	dial func(ctx context.Context, network, address string) (net.Conn, error),
) Fetcher {
	return newNetwork(opts, guard{lookup: lookup, dial: dial})
}
